"""Noticing ranks whose batches would overlap, without ever waiting for one.

Ranks number what they iterate over, and offer its description to the job's key-value store under
that number. The first offer stands, and a rank that differs from it raises. No collective is
used, so a rank may iterate alone.
"""

import json
import os
from collections import defaultdict
from collections.abc import Callable
from datetime import timedelta
from functools import cache
from typing import Any

import torch.distributed

from .._errors import warn
from .._ranks import Ranks, distributed, job_ranks

# The fields of a state that decide which samples are in which global batch, apart from the epoch.
_RUN = ("generator", "dataset", "seed", "order", "tail", "subset", "weights", "epoch_size")
_CONNECT_TIMEOUT = timedelta(seconds=10)

# What this process has offered under each name, in order.
_offers: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)
# A connection to the store does not survive a fork.
_store_is_the_parents = False


def begin(
    task: str, ranks: Ranks, state: dict[str, Any], epoch_was_chosen: bool
) -> Callable[[], None] | None:
    """Checks an iteration that starts at `state`. Returns what to call before each batch."""
    job = job_ranks()
    # With another world size there may be several groups, which need not agree.
    if job is None or job.world_size != ranks.world_size or job.world_size == 1:
        return None
    run = {name: state[name] for name in _RUN}
    _check_loader(f"{task}/batch{state['global_batch_size']}", run, ranks, job)

    run["global_batch_size"] = state["global_batch_size"]
    # Every sequential epoch has the same samples, so one rank may evaluate more often.
    if state["order"] != "sequential" or state["weights"]:
        run |= {"epoch": state["epoch"], "step": state["step"], "splits": state.get("splits")}
    if epoch_was_chosen:
        _check_epoch(task, run, job)
        return None
    asked = 0

    def before_batch() -> None:
        # One rank's `next(iter(loader))` does no harm, unless it leaves that rank an epoch ahead.
        nonlocal asked
        asked += 1
        if asked == 2:
            _check_epoch(task, run, job)

    return before_batch


def _check_loader(name: str, run: dict[str, Any], ranks: Ranks, job: Ranks) -> None:
    seen = _offers[name]
    if run in seen:
        return
    key = f"{name}/{len(seen)}"
    _agree(key, run, job)
    holder = _first_offer(f"{key}/share{ranks.rank}", job.rank)
    if holder != job.rank:
        raise RuntimeError(
            f"processes {holder} and {job.rank} both load as rank {ranks.rank} of "
            f"{ranks.world_size}, so they would get the same samples; leave `rank` out"
        )
    seen.append(run)


def _check_epoch(task: str, run: dict[str, Any], job: Ranks) -> None:
    seen = _offers[f"{task}/epochs"]
    if seen[-1:] != [run]:
        _agree(f"{task}/epochs/{len(seen)}", run, job)
        seen.append(run)


def _agree(key: str, ours: dict[str, Any], job: Ranks) -> None:
    other, theirs = _first_offer(key, [job.rank, ours])
    differences = [
        f"{name.replace('_', ' ')} is {value!r} on rank {job.rank} "
        f"and {theirs.get(name)!r} on rank {other}"
        for name, value in ours.items()
        if value != theirs.get(name)
    ]
    if differences:
        raise RuntimeError(
            f"ranks disagree, so their samples would overlap: {'; '.join(differences)}. Give all "
            "ranks the same options, epoch and state. A loader that one rank uses alone needs "
            "rank=0 and world_size=1, and check_ranks=False turns this check off"
        )


def _first_offer(key: str, value: Any) -> Any:
    """Stores `value` unless another rank was first, and returns the one that stands."""
    # torchrun's store outlives the workers that it restarts.
    attempt = os.environ.get("TORCHELASTIC_RESTART_COUNT", "0")
    try:
        if (store := _store()) is None:
            return value
        return json.loads(store.compare_set(f"pcrecords/{attempt}/{key}", "", json.dumps(value)))
    except RuntimeError as error:
        warn(f"cannot check that the ranks agree, since the job's store does not answer: {error}")
        return value


def _store() -> Any:
    if _store_is_the_parents:
        return None
    if distributed():
        return torch.distributed.distributed_c10d._get_default_store()
    if os.environ.get("TORCHELASTIC_USE_AGENT_STORE") == "True":
        return _torchrun_store(os.getpid())
    return None


@cache
def _torchrun_store(process: int) -> Any:
    """One connection for each process, for ranks that have joined no group."""
    host, port = os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"])
    return torch.distributed.TCPStore(host, port, is_master=False, timeout=_CONNECT_TIMEOUT)


def _after_fork() -> None:
    global _store_is_the_parents
    _store_is_the_parents = distributed() is not None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
