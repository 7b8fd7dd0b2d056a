"""Which share of the data, and of the CPUs, this process takes."""

import os
import re
import sys
from types import ModuleType
from typing import NamedTuple

from . import _native

# Slurm gives its batch, extern and interactive steps ids from here up.
_FIRST_SPECIAL_STEP = 0xFFFF_FFF0
# Each launcher's count of tasks on this machine, which the native default heeds, and in all.
_TASK_COUNTS = {
    "SLURM_STEP_TASKS_PER_NODE": "SLURM_STEP_NUM_TASKS",
    "OMPI_COMM_WORLD_LOCAL_SIZE": "OMPI_COMM_WORLD_SIZE",
    "MPI_LOCALNRANKS": "PMI_SIZE",
}


class Ranks(NamedTuple):
    rank: int
    world_size: int


ALONE = Ranks(0, 1)


def distributed() -> ModuleType | None:
    """torch.distributed, if this process has joined a group. It never imports torch."""
    module = sys.modules.get("torch.distributed")
    return module if module and module.is_available() and module.is_initialized() else None


def job_ranks() -> Ranks | None:
    """This process's place by torch.distributed, or else by torchrun's variables."""
    if group := distributed():
        return Ranks(group.get_rank(), group.get_world_size())
    rank, world_size = _number("RANK"), _number("WORLD_SIZE")
    if rank is not None and world_size is not None:
        return Ranks(rank, world_size)
    return None


def resolve(rank: int | None, world_size: int | None) -> Ranks:
    """Fills in what the caller left out, and refuses to guess where ranks could overlap."""
    if rank is not None and world_size is not None:
        return Ranks(rank, world_size)
    if world_size == 1:
        return ALONE
    job = job_ranks()
    if job is None and (sign := _sign_of_peers()):
        raise RuntimeError(
            f"this process is one of several ({sign}) but has no known rank, so all would load "
            "the same samples; call torch.distributed.init_process_group first, set RANK and "
            "WORLD_SIZE, or pass rank and world_size (0 and 1 for independent tasks)"
        )
    if world_size is not None and (job is None or world_size != job.world_size):
        raise ValueError(f"world_size={world_size} needs a rank as well")
    if rank is not None and job is None and rank != 0:
        raise ValueError(f"rank={rank} needs a world_size as well")
    job = job or ALONE
    return Ranks(job.rank if rank is None else rank, job.world_size)


def default_threads() -> int | None:
    """The share of a rank that no launcher started, as under `torch.multiprocessing.spawn`."""
    job = job_ranks()
    if job is None or "LOCAL_WORLD_SIZE" in os.environ:
        return None
    sharers = _ranks_in_task(job.world_size)
    return max(1, _native.default_threads() // sharers) if sharers > 1 else None


def _ranks_in_task(world_size: int) -> int:
    """How many ranks share this launcher's task, or with no launcher, this machine."""
    for local, total in _TASK_COUNTS.items():
        if local in os.environ:
            tasks = _number(total)
            if not tasks and local.startswith("SLURM"):
                # Slurm writes counts like "4(x2),3".
                counts = re.findall(r"(\d+)(?:\(x(\d+)\))?", os.environ[local])
                tasks = sum(int(count) * int(machines or 1) for count, machines in counts)
            return -(-world_size // tasks) if tasks else 1
    master = os.environ.get("MASTER_ADDR", "localhost")
    if master in ("localhost", "::1") or master.startswith("127."):
        return world_size
    # The job may span machines, which then run one rank for each GPU.
    torch = sys.modules.get("torch")
    return min(world_size, torch.cuda.device_count() if torch else 1)


def _sign_of_peers() -> str | None:
    """A variable that says that other processes were started with this one."""
    counts = ["WORLD_SIZE", "SLURM_STEP_NUM_TASKS", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE"]
    # A batch script has its job's task count too, but runs once.
    step = os.environ.get("SLURM_STEP_ID", "")
    if step.isdecimal() and int(step) < _FIRST_SPECIAL_STEP:
        counts += [] if "SLURM_STEP_NUM_TASKS" in os.environ else ["SLURM_NTASKS"]
    for name, least in [*((name, 2) for name in counts), ("RANK", 1), ("LOCAL_RANK", 1)]:
        if (_number(name) or 0) >= least:
            return f"{name}={os.environ[name]}"
    return None


def _number(variable: str) -> int | None:
    text = os.environ.get(variable, "")
    try:
        return int(text) if text else None
    except ValueError:
        raise ValueError(f"the variable {variable} is {text!r}, which is not a number") from None
