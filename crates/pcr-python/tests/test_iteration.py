"""When an epoch begins, which iterator the state follows, and loaders with other items."""

import json
from itertools import islice

import pytest
import torch
from support import contents

import pcrecords
import pcrecords.torch

STEPS = 6


def make(data, kind=pcrecords.Loader, **options):
    return kind(data, 8, size=8, **options)


def places(batches):
    return [(batch.epoch, batch.step) for batch in batches]


def epoch(number, first=0, end=STEPS):
    return [(number, step) for step in range(first, end)]


def details(items):
    return places(batch for *_, batch in items)


def at(data, number, step):
    loader = make(data)
    loader.load_state_dict(loader.state_dict() | {"epoch": number, "step": step})
    return loader


def test_an_epoch_begins_with_its_first_batch(data):
    loader, fresh = make(data), make(data)
    unused, first = iter(loader), iter(loader)
    assert loader.state_dict() == fresh.state_dict()
    assert contents(first) == contents(fresh)
    assert contents(unused) == contents(fresh)


@pytest.mark.parametrize("order", ["global", "streaming"])
def test_an_epoch_or_state_that_is_set_after_iter_applies(data, order):
    loader, expected = make(data, order=order), make(data, order=order)
    expected.set_epoch(3)
    expected, batches = contents(expected), iter(loader)
    loader.set_epoch(3)
    assert contents(islice(batches, 2)) == expected[:2]
    resumed = make(data, order=order)
    batches = iter(resumed)
    resumed.load_state_dict(loader.state_dict())
    assert len(batches) == STEPS - 2 and contents(batches) == expected[2:]


@pytest.mark.parametrize("look_at", [2, STEPS - 1])
def test_the_state_follows_the_iterator_that_delivered_last(data, look_at):
    loader, states = make(data), []
    for batch in loader:
        states.append(loader.state_dict())
        if batch.step == look_at:
            assert next(iter(loader)).epoch == 1
    assert [(state["epoch"], state["step"] - 1) for state in states] == epoch(0)
    assert places(loader) == epoch(1)


def test_a_peek_uses_nothing_up(data):
    loader, expected = make(data), make(data)
    expected = contents(expected) + contents(expected)
    peeked = [loader.peek(), *(loader.peek() for _ in loader)]
    assert contents(peeked) == expected[: STEPS + 1]
    assert contents(loader) == expected[STEPS:] and loader.stats()["batches"] == 2 * STEPS
    assert places([at(data, 2, 3).peek()]) == [(2, 3)]
    with pytest.raises(IndexError, match="rank 1 of 2 has no batch"):
        make(data, task="eval", subset=[0], rank=1, world_size=2).peek()


def test_the_torch_loader_peeks_at_what_it_gives(data):
    loader = make(data, pcrecords.torch.Loader)
    peeked, with_details = loader.peek(), loader.with_details().peek()
    torch.testing.assert_close([peeked, with_details[:2]], [next(iter(loader))] * 2, rtol=0, atol=0)


@pytest.mark.parametrize(("step", "chosen"), [(3, 0), (3, 4), (STEPS, 0)])
def test_choosing_another_epoch_than_the_restored_one_warns(data, step, chosen):
    loader = at(data, 2, step)
    with pytest.warns(UserWarning, match=rf"\(epoch 2, step {step}\) is being thrown") as caught:
        loader.set_epoch(chosen)
    assert caught[0].filename == __file__ and places(loader) == epoch(chosen)
    with pytest.warns(UserWarning, match="thrown away"):
        at(data, 2, step).sampler.set_epoch(chosen)


@pytest.mark.parametrize("closes", [False, True])
def test_looking_at_a_restored_batch_without_peek_warns(data, closes):
    loader = at(data, 2, 3)
    batches = iter(loader)
    next(batches)
    if closes:
        batches.close()
    with pytest.warns(UserWarning, match="thrown away.*peek"):
        assert places(loader) == epoch(3)


@pytest.mark.parametrize("loads", [False, True])
def test_moving_a_loader_under_a_running_loop_warns_and_applies_to_the_next(data, loads):
    loader, seen = make(data), []
    for batch in loader:
        seen.append(batch)
        if batch.step == 1:
            with pytest.warns(UserWarning, match="running loop over epoch 0 will not follow"):
                if loads:
                    loader.load_state_dict(at(data, 5, 0).state_dict())
                else:
                    loader.set_epoch(5)
    assert places(seen) == epoch(0) and loader.state_dict()["epoch"] == 0
    assert places(loader) == epoch(5)


@pytest.mark.parametrize("order", ["global", "streaming"])
@pytest.mark.parametrize("stop", [3, 4, 5])
def test_short_epochs_resume_as_they_would_have_run(data, stop, order):
    def run(loader):
        for _ in range(loader.upcoming_epoch, 3):
            yield from loader

    whole = make(data, order=order)
    expected = [batch for _ in range(3) for batch in islice(whole, 4)]
    loader, resumed = (make(data, order=order, steps_per_epoch=4) for _ in range(2))
    batches = list(islice(run(loader), stop))
    resumed.load_state_dict(json.loads(json.dumps(loader.state_dict())))
    assert len(loader) == 4 and contents([*batches, *run(resumed)]) == contents(expected)


def test_a_job_that_takes_a_slice_resumes_if_it_sets_the_next_epoch_before_saving(data):
    loader, resumed = make(data), make(data)
    list(islice(loader, 4))
    loader.set_epoch(1)
    resumed.load_state_dict(loader.state_dict())
    assert places(islice(resumed, 4)) == places(islice(loader, 4)) == epoch(1, 0, 4)


def test_details_can_be_iterated_again_and_have_the_loaders_length_and_state(data):
    loader = make(data, pcrecords.torch.Loader)
    mapped = loader.with_details()
    assert details(mapped) + details(islice(mapped, 2)) == epoch(0) + epoch(1, 0, 2)
    assert (len(mapped), mapped.batch_size, mapped.upcoming_epoch) == (STEPS, 8, 2)
    mapped.level = 3
    resumed = make(data, pcrecords.torch.Loader).with_details()
    resumed.load_state_dict(mapped.state_dict())
    assert (loader.level, resumed.level, details(resumed)) == (3, 3, epoch(1, 2))


def test_details_still_work_as_an_iterator(data):
    mapped = make(data, pcrecords.torch.Loader).with_details()
    taken = [next(mapped), next(mapped), *islice(mapped, 1), next(mapped), *mapped]
    assert details(taken) == epoch(0) and next(mapped, None) is None
    assert details(mapped) == epoch(1)


def test_an_error_in_a_users_function_loses_no_batch(data):
    errors = [StopIteration, KeyError]

    def flaky(batch):
        if batch.step == 2 and errors:
            raise errors.pop()
        return None if batch.step == 3 else batch.step

    mapped, seen = make(data).map(flaky), []
    for error in KeyError, RuntimeError:
        with pytest.raises(error):
            seen.extend(mapped)
    assert [*seen, *mapped] == [0, 1, 2, None, 4, 5]
    with pytest.raises(AttributeError, match="on the loader itself"):
        mapped.map(str)
