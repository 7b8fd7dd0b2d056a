"""Noticing ranks whose batches would overlap, without ever waiting for one.

Ranks number what they iterate over, and offer its description to the job's key-value store under
that number. The first offer stands, and a rank that differs from it raises. No collective is
used, so a rank may iterate alone.

Equal offers can hide a rank that is ahead. So ranks also offer the step at which they left each
epoch, and look which epoch the next rank begins while they begin theirs.
"""

import json
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from .._errors import warn
from .._ranks import Ranks, job_ranks
from . import _store

# The fields of a state that decide which samples are in which global batch, apart from the epoch.
_RUN = ("generator", "dataset", "seed", "order", "tail", "subset", "weights", "epoch_size")
# Likewise, but only the states of some loaders have them.
_OPTIONAL = ("buckets", "sources")
_REMEDY = (
    "Call set_epoch before each epoch, or give a rank that iterates alone a loader of its own, "
    "with rank=0 and world_size=1. check_ranks=False turns this check off"
)

# What this process has offered under each name, in order.
_offers: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)


class RankCheck:
    """Compares one iteration with those of the other ranks. It outlives an error and the retry."""

    def __init__(
        self, task: str, job: Ranks, run: dict[str, Any], left: tuple[str, int] | None
    ) -> None:
        self._task, self._job, self._run, self._left = task, job, run, left
        self._asked = 0
        self._next_rank = (job.rank + 1) % job.world_size
        self._its_entry = None
        # The key of this epoch's offer, once that is made.
        self.key: str | None = None

    def offer(self) -> None:
        self.key = _check_epoch(self._task, self._run, self._job)
        # Only now is it certain that this rank has gone on.
        if self._left:
            key, step = self._left
            other, theirs = _store.first_offer(f"{key}/left", [self._job.rank, step])
            if theirs != step:
                raise _left_early(other, theirs, self._job.rank, step)

    def before_batch(self, end: int, remaining: Callable[[], int]) -> None:
        """The next step is `end - remaining()`. It asks the store ever more rarely."""
        step = end - remaining()
        self._asked += 1
        # One rank's `next(iter(loader))` does no harm, unless it leaves that rank an epoch ahead.
        if self._asked == 2 and self.key is None:
            self.offer()
        if "epoch" not in self._run:
            return
        if self._asked <= 3:
            self._compare_epochs_in_progress()
        if self.key and (step == end or self._asked.bit_count() == 1):
            other, theirs = _store.read(f"{self.key}/left") or (None, step)
            if theirs < step:
                raise _left_early(other, theirs, self._job.rank, step)

    def _compare_epochs_in_progress(self) -> None:
        """Ranks that step together each ask for a second batch between another's first and third.

        So might ranks that never wait for each other and have drifted apart, so this only warns.
        """
        prefix, epoch = f"{self._task}/entered", self._run["epoch"]
        if self._asked == 1:
            self._its_entry = _store.read(f"{prefix}/{self._next_rank}")
        elif self._asked == 2:
            entry = json.dumps([self.key, epoch])
            _store.ask(lambda store, key: store.set(key, entry), f"{prefix}/{self._job.rank}")
        elif (entry := _store.read(f"{prefix}/{self._next_rank}")) and entry != self._its_entry:
            if entry[1] != epoch:
                warn(
                    f"rank {self._job.rank} began epoch {epoch} while rank {self._next_rank} began "
                    f"epoch {entry[1]}; if they train together, their samples overlap. {_REMEDY}"
                )


def begin(
    task: str,
    ranks: Ranks,
    state: dict[str, Any],
    epoch_was_chosen: bool,
    previous: RankCheck | None,
    previous_step: int,
) -> RankCheck | None:
    """Checks an iteration that starts at `state`, after one that reached `previous_step`."""
    job = job_ranks()
    # With another world size there may be several groups, which need not agree.
    if job is None or job.world_size != ranks.world_size or job.world_size == 1:
        return None
    run = {name: state[name] for name in _RUN} | {name: state.get(name) for name in _OPTIONAL}
    _check_loader(f"{task}/batch{state['global_batch_size']}", run, ranks, job)

    run["global_batch_size"] = state["global_batch_size"]
    left = None
    # Every sequential epoch has the same samples, so one rank may evaluate more often.
    if state["order"] != "sequential" or state["weights"]:
        run |= {"epoch": state["epoch"], "step": state["step"], "splits": state.get("splits")}
        if previous and previous.key and not epoch_was_chosen:
            left = previous.key, previous_step
    check = RankCheck(task, job, run, left)
    if epoch_was_chosen:
        check.offer()
    return check


def _left_early(other: int | None, theirs: int, rank: int, step: int) -> RuntimeError:
    return RuntimeError(
        f"ranks disagree, so their samples would overlap: rank {other} left an epoch at step "
        f"{theirs}, in which rank {rank} reached step {step}. {_REMEDY}"
    )


def _check_loader(name: str, run: dict[str, Any], ranks: Ranks, job: Ranks) -> None:
    seen = _offers[name]
    if run in seen:
        return
    key = f"{name}/{len(seen)}"
    _agree(key, run, job)
    holder = _store.first_offer(f"{key}/share{ranks.rank}", job.rank)
    if holder != job.rank:
        raise RuntimeError(
            f"processes {holder} and {job.rank} both load as rank {ranks.rank} of "
            f"{ranks.world_size}, so they would get the same samples; leave `rank` out"
        )
    seen.append(run)


def _check_epoch(task: str, run: dict[str, Any], job: Ranks) -> str:
    seen = _offers[f"{task}/epochs"]
    if seen[-1:] != [run]:
        _agree(f"{task}/epochs/{len(seen)}", run, job)
        seen.append(run)
    return f"{task}/epochs/{len(seen) - 1}"


def _agree(key: str, ours: dict[str, Any], job: Ranks) -> None:
    attempt = _store.sign_in()
    other, theirs = _store.first_offer(key, [job.rank, ours])
    differences = [
        f"{name.replace('_', ' ')} is {value!r} on rank {job.rank} "
        f"and {theirs.get(name)!r} on rank {other}"
        for name, value in ours.items()
        if value != theirs.get(name)
    ]
    if differences and _store.is_superseded(attempt):
        _agree(key, ours, job)
    elif differences:
        raise RuntimeError(
            f"ranks disagree, so their samples would overlap: {'; '.join(differences)}. Give all "
            "ranks the same options, epoch and state. A loader that one rank uses alone needs "
            "rank=0 and world_size=1, and check_ranks=False turns this check off"
        )
