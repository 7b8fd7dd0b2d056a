import json
from itertools import islice

import numpy as np
import pytest
from support import contents

import pcrecords

STEPS, EPOCHS = 6, 3


def make(data, batch_size=8, **options):
    return pcrecords.Loader(data, batch_size, size=16, prefetch=4, **options)


def restored(loader, *args, **options):
    fresh = make(loader.dataset, *args, **options)
    fresh.load_state_dict(json.loads(json.dumps(loader.state_dict())))
    return fresh


def rest(loader, choose_epochs=False):
    for epoch in range(loader.upcoming_epoch, EPOCHS):
        if choose_epochs:
            loader.set_epoch(epoch)
        yield from loader


@pytest.mark.parametrize("choose_epochs", [False, True])
@pytest.mark.parametrize("first", [0, 1, 3, STEPS - 1, STEPS, STEPS + 2])
@pytest.mark.parametrize("second", [0, 1, STEPS])
def test_resuming_twice_gives_the_batches_of_an_unbroken_run(data, first, second, choose_epochs):
    loader, batches = make(data), []
    for steps in (first, second):
        batches += islice(rest(loader, choose_epochs), steps)
        loader = restored(loader)
    batches += rest(loader, choose_epochs)
    assert len(batches) == STEPS * EPOCHS
    assert contents(batches) == contents(rest(make(data)))


def test_the_state_after_a_break_or_a_whole_epoch(data):
    unbroken, loader = contents(rest(make(data))), make(data)
    for batch in loader:
        if batch.step == 2:
            break
    assert len(json.dumps(loader.state_dict())) < 400
    loader = restored(loader)
    assert contents(loader) == unbroken[3:STEPS]
    assert contents(restored(loader)) == unbroken[STEPS : 2 * STEPS]


def test_another_world_size_gives_the_same_global_batches(data):
    loader = make(data, 4, rank=1, world_size=2)
    list(islice(loader, 2))
    ranks = [restored(loader, 2, rank=rank, world_size=4) for rank in range(4)]
    for whole, *parts in zip(list(make(data))[2:], *ranks, strict=True):
        assert np.array_equal(np.concatenate([part.ids for part in parts]), whole.ids)
        assert np.array_equal(np.concatenate([part.images for part in parts]), whole.images)


def test_a_level_and_size_that_were_set_are_restored(data):
    loader = make(data)
    loader.level, loader.size = 2, 24
    loader = restored(loader)
    assert (loader.level, loader.size) == (2, 24)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"seed": 1}, "seed was 0 and is now 1"),
        ({"order": "sequential"}, "order was global and is now sequential"),
        ({"subset": range(20)}, "subset was none"),
        ({"batch_size": 4}, "global batch size was 8 and is now 4"),
    ],
)
def test_another_runs_state_is_refused(data, options, named):
    with pytest.raises(ValueError, match=named):
        restored(make(data), **options)


def test_another_datasets_state_and_nonsense_are_refused(data, folder, tmp_path):
    pcrecords.pack(folder, tmp_path / "other.pcr", seed=1)
    with pytest.raises(ValueError, match=f"dataset was {data.id}"):
        make(tmp_path / "other.pcr").load_state_dict(make(data).state_dict())
    with pytest.raises(ValueError, match="not a loader state"):
        make(data).load_state_dict({"model": 1})


def test_rolling_back_undoes_later_changes_of_level_and_size(data):
    loader = make(data, level=3)
    state = loader.state_dict()
    loader.level, loader.size = 1, 24
    loader.load_state_dict(state)
    assert (loader.level, loader.size, loader.state_dict()) == (3, 16, state)
    assert contents(loader) == contents(make(data, level=3))


def test_iterating_after_an_error_tries_the_same_batch_again(damaged):
    loader = make(damaged[0], task="eval")
    for _ in range(2):
        with pytest.raises(pcrecords.SampleError):
            list(loader)
        assert (loader.upcoming_epoch, loader.state_dict()["step"]) == (0, 2)


@pytest.mark.parametrize("error", [KeyboardInterrupt, MemoryError])
def test_a_batch_that_was_not_handed_over_is_not_counted(data, error):
    def fail(batch):
        raise error

    loader = make(data)
    epoch = iter(loader)
    batches = list(islice(epoch, STEPS - 1))
    convert, epoch._convert = epoch._convert, fail
    with pytest.raises(error):
        next(epoch)
    assert (loader.state_dict()["step"], len(epoch)) == (STEPS - 1, 1)
    epoch._convert = convert
    batches += epoch if error is KeyboardInterrupt else loader
    assert contents(batches) == contents(make(data))
