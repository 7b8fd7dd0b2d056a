"""Two ranks run this under torchrun, and each writes down how every scenario ended."""

import json
import os
import sys
import time
import warnings
from contextlib import suppress
from itertools import islice
from pathlib import Path
from unittest import mock

import torch.distributed as dist

from pcrecords.torch import Loader, _rank_check, _store

LOCATION, OTHER, OUTPUT = sys.argv[1:]
RANK = int(os.environ["RANK"])


def make(location=LOCATION, batch_size=4, **options):
    return Loader(location, batch_size, size=8, **options)


def drain(loader, epoch=None):
    if epoch is not None:
        loader.set_epoch(epoch)
    return [id for *_, batch in loader.with_details() for id in batch.ids.tolist()]


def agreeing():
    return drain(make())


def other_seed():
    next(iter(make(seed=RANK)))


def other_dataset():
    drain(make([LOCATION, OTHER][RANK]))


def other_batch_size():
    drain(make(batch_size=4 + RANK))


def other_epoch():
    drain(make(), epoch=RANK)


def one_rank_restored():
    loader = make()
    if RANK == 0:
        loader.load_state_dict(loader.state_dict() | {"step": 2})
    drain(loader)


def one_rank_left_ahead_by_a_peek():
    loader = make()
    if RANK == 0:
        next(iter(loader))
    drain(loader)


def one_rank_left_ahead_by_two_batches():
    loader = make()
    if RANK == 0:
        list(islice(loader, 2))
        drain(loader)
    dist.barrier()
    if RANK == 1:
        drain(loader)


def one_rank_left_ahead_and_late():
    loader = make()
    if RANK == 1:
        drain(loader)
        drain(loader)
    dist.barrier()
    if RANK == 0:
        list(islice(loader, 2))
        drain(loader)


def train_together(loader):
    """The warnings of two epochs in which the ranks wait for each other at each step."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(2):
            for _ in loader:
                dist.barrier()
    return " ".join(str(warning.message) for warning in caught) or None


def one_rank_left_ahead_by_an_epoch():
    loader = make()
    if RANK == 0:
        drain(loader)
    return train_together(loader)


def every_rank_breaks():
    loader = make()
    list(islice(loader, 2))
    dist.barrier()
    return train_together(loader)


def one_rank_retries():
    def fail(batch):
        raise MemoryError

    loader = make()
    epoch = iter(loader)
    list(islice(epoch, 3))
    if RANK == 0:
        epoch._convert = fail
        with suppress(MemoryError):
            next(epoch)
        epoch = iter(loader)
    assert len(list(epoch)) == len(loader) - 3
    dist.barrier()
    return train_together(loader)


def same_share():
    drain(make(rank=0, world_size=2))


def unchecked():
    drain(make(seed=RANK, check_ranks=False))


def every_rank_peeks():
    loader = make()
    next(iter(loader))
    drain(loader)


def one_rank_iterates_alone():
    train, val = make(), make(task="eval")
    if RANK == 0:
        next(iter(train))
        drain(train, epoch=0)
        drain(make(OTHER, rank=0, world_size=1))
    for epoch in range(3):
        # The other rank waits here while the first iterates.
        dist.barrier()
        drain(train, epoch)
        drain(val)
        if RANK == 0:
            drain(val)


def keys_left_by_a_hundred_votes():
    vote, store = make()._own_agreement(), _store._store()
    dist.barrier()
    before = store.num_keys()
    dist.barrier()
    for step in range(100):
        vote(0, step, 4 + RANK)
    dist.barrier()
    keys = store.num_keys() - before
    dist.barrier()
    return keys


def restarted_without_a_trace():
    """Only the first rank got as far as loading in the first attempt, and it is restarted last."""
    if RANK == 0:
        drain(make(seed=1))
        _store._SIGNATURE = "another process"
        _store._attempts.clear()
        _rank_check._offers.clear()
    dist.barrier()
    time.sleep(0.5 if RANK == 0 else 0)
    with mock.patch.dict(os.environ, TORCHELASTIC_MAX_RESTARTS="1"):
        drain(make(seed=2))


def outcome(name, scenario):
    # Each scenario stands for a job of its own.
    _store._PREFIX = name
    _rank_check._offers.clear()
    try:
        return scenario()
    except RuntimeError as error:
        return str(error)


outcomes = {"without_a_group": outcome("without_a_group", other_seed)}
dist.init_process_group("gloo")
# From here on only the group tells the rank.
del os.environ["RANK"], os.environ["WORLD_SIZE"]
for scenario in [
    agreeing,
    other_seed,
    other_dataset,
    other_batch_size,
    other_epoch,
    one_rank_restored,
    one_rank_left_ahead_by_a_peek,
    one_rank_left_ahead_by_two_batches,
    one_rank_left_ahead_and_late,
    one_rank_left_ahead_by_an_epoch,
    every_rank_breaks,
    one_rank_retries,
    same_share,
    unchecked,
    every_rank_peeks,
    one_rank_iterates_alone,
    keys_left_by_a_hundred_votes,
    restarted_without_a_trace,
]:
    outcomes[scenario.__name__] = outcome(scenario.__name__, scenario)
Path(OUTPUT, f"{RANK}.json").write_text(json.dumps(outcomes))
dist.barrier()
dist.destroy_process_group()
