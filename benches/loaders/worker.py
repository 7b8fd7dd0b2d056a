"""Runs one contender in a process of its own, and times it whenever it is asked to."""

import multiprocessing
import os
import time
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection

import psutil
from contenders import contenders_for
from job import Job


@dataclass(frozen=True)
class Run:
    images_per_second: float
    cpu_ms_per_image: float
    memory_mb: float
    first_batch_seconds: float


def family() -> list[psutil.Process]:
    children = psutil.Process().children(recursive=True)
    return [psutil.Process(), *(c for c in children if c.status() != psutil.STATUS_ZOMBIE)]


def cpu_seconds() -> float:
    return time.process_time() + sum(sum(child.cpu_times()[:2]) for child in family()[1:])


def own_memory() -> int:
    """Resident bytes that no file backs, with pages shared between workers counted once."""
    total = 0
    for process in family():
        with open(f"/proc/{process.pid}/smaps_rollup") as lines:
            total += sum(
                int(line.split()[1]) for line in lines if line.startswith(("Pss_Anon", "Pss_Shmem"))
            )
    return total << 10


def wait_until_idle() -> None:
    """Lets any prefetching end, so that it takes no time from the next contender."""
    for _ in range(100):
        before = cpu_seconds()
        time.sleep(0.1)
        if cpu_seconds() - before < 0.025:
            return


def serve(name: str, job: Job, seconds: float, pipe: Connection) -> None:
    # This process was spawned, but the loaders expect Linux's usual fork for their own workers.
    multiprocessing.set_start_method("fork", force=True)
    contender = contenders_for(job)[name]
    if contender.isa:
        os.environ["PCR_ISA"] = contender.isa
    open_loader = contender.prepare(replace(job, threads=contender.threads or job.threads))
    idle = own_memory()
    pipe.send(None)

    pipe.recv()
    start = time.perf_counter()
    one_pass = open_loader()
    batches = one_pass()
    next(batches)
    first_batch = time.perf_counter() - start
    # Looking at memory is slow, so it is done in this pass, which also warms up.
    looks = (own_memory() for step, _ in enumerate(batches) if step < 24 or step % 16 == 0)
    peak = max(looks, default=idle)
    wait_until_idle()
    pipe.send(None)

    while pipe.recv():
        # Batches that were made before the clock starts must not count.
        for _ in range(contender.batches_ahead):
            next(one_pass())
        images, cpu, start = 0, cpu_seconds(), time.perf_counter()
        while (elapsed := time.perf_counter() - start) < seconds:
            images += sum(one_pass())
        cpu = cpu_seconds() - cpu
        peak = max(peak, own_memory())
        wait_until_idle()
        pipe.send(Run(images / elapsed, 1e3 * cpu / images, (peak - idle) / 1e6, first_batch))
