"""Level policies and the gradient tuner, in one process and under torchrun."""

import copy
import json
import logging
import random
import re
from pathlib import Path

import numpy as np
import pytest
import torch
from policy_scenarios import linear_model
from support import contents, linux_only, run, torchrun
from torch import nn

import pcrecords
import pcrecords.torch
from pcrecords import policies
from pcrecords.torch import GradientTuner


def levels(loader):
    return {level for batch in loader for level in batch.levels.tolist()}


def cosines(choice):
    return [float(text) for text in re.findall(r"has (-?[\d.]+)", choice["reason"])]


def model(dropout=0.5):
    torch.manual_seed(0)
    features = [nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.Dropout(dropout)]
    return nn.Sequential(*features, nn.AdaptiveAvgPool2d(4), nn.Flatten(), nn.Linear(128, 3))


@pytest.mark.parametrize("plan", [[2, 2, "standard"], {2: "standard", 0: 2}])
def test_a_schedule_is_followed_logged_and_saved(data, plan, caplog):
    caplog.set_level(logging.INFO, "pcrecords")
    loader = pcrecords.Loader(data, 8, size=8, level=policies.Schedule(plan))
    assert [levels(loader) for _ in range(4)] == [{2}, {2}, {4}, {4}]
    assert caplog.messages == [
        "level 2 from epoch 0, step 0: as scheduled",
        "level 4 from epoch 2, step 0: as scheduled",
    ]
    resumed = pcrecords.Loader(data, 8, size=8)
    resumed.load_state_dict(json.loads(json.dumps(loader.state_dict())))
    resumed.set_epoch(1)
    assert levels(resumed) == {2}
    other = pcrecords.Loader(data, 8, size=8, level=policies.Schedule([1]))
    other.load_state_dict(loader.state_dict())
    assert caplog.records[-1].levelname == "WARNING" and other.level == 4


def test_a_mixture_and_the_loss_can_be_set_later(data):
    loader = pcrecords.Loader(data, 8, size=8)
    loader.level = policies.Mixture({1: 1, "full": 1})
    assert levels(loader) == {1, 6}
    loader.level = policies.ByLoss(start=3, patience=1)
    seen = []
    for loss in torch.tensor([2.0, 1.0, 1.0, 5.0]):
        seen.append(levels(loader))
        loader.report_loss(loss)
    assert seen == [{3}, {3}, {3}, {4}]
    with pytest.raises(ValueError, match="mixture cannot be replayed"):
        loader.level = policies.Replay(loader.state_dict()["choices"])


def test_auto_falls_to_its_floor_and_can_be_replayed(location):
    options = {"size": 8, "prefetch": 1}
    loader = pcrecords.Loader(location, 2, level="auto", bandwidth="2MB/s", **options)
    epochs = []
    while loader.level > 4:
        epochs.append(contents(loader))
        assert len(epochs) < 100
    assert epochs[0][0][2] == 6 and "the trainer waited" in loader.choices[1]["reason"]
    for choices in loader.choices, loader.state_dict()["choices"]:
        replay = pcrecords.Loader(location, 2, level=policies.Replay(choices), **options)
        assert [contents(replay) for _ in epochs] == epochs


def test_auto_on_several_ranks_needs_an_agreement_whose_errors_pass_through(data):
    options = {"size": 8, "level": "auto", "rank": 1, "world_size": 2}
    for kind in pcrecords.Loader, pcrecords.torch.Loader:
        with pytest.raises(ValueError, match="must agree"):
            kind(data, 2, **options)
    answers = {0: 5, 4: 4}
    loader = pcrecords.Loader(data, 2, agreement=lambda _, step, vote: answers[step], **options)
    seen = []
    with pytest.raises(KeyError):
        for batch in loader:
            seen.append(batch.level)
    answers[8] = 6
    assert seen + [batch.level for batch in loader] == [5] * 4 + [4] * 4 + [6] * 4


@pytest.mark.parametrize(
    ("level", "error"),
    [
        ([1, 2], TypeError),
        (policies.Schedule("full"), TypeError),
        (policies.Schedule({1: 2}), ValueError),
        (policies.Schedule({0: "auto"}), ValueError),
        (policies.Mixture({1: 1}, per="batch"), ValueError),
        (policies.BySupply(floor=9), ValueError),
        (policies.ByLoss(patience=-1), ValueError),
    ],
)
def test_a_wrong_policy_is_refused(data, level, error):
    with pytest.raises(error):
        pcrecords.Loader(data, 8, size=8, level=level)


def test_the_tuner_takes_the_lowest_level_whose_cosine_passes(data):
    def gradient(level):
        net, options = model(0), {"task": "eval", "size": 64, "level": level}
        for images, labels in pcrecords.torch.Loader(data, 17, **options):
            nn.functional.cross_entropy(net(images), labels).backward()
        return torch.cat([weight.grad.flatten() for weight in net.parameters()])

    expected = [float(torch.cosine_similarity(gradient(n), gradient(6), 0)) for n in range(1, 6)]
    assert expected[0] < expected[3] - 0.01
    threshold = (expected[0] + expected[3]) / 2
    level = 1 + next(at for at, cosine in enumerate(expected) if cosine >= threshold)
    loader = pcrecords.torch.Loader(data, 17, task="eval", size=64)
    assert GradientTuner(loader, model(0), threshold=threshold, warm_up=0, samples=51).step()
    assert loader.level == level
    assert cosines(loader.choices[-1]) == pytest.approx(expected[:level], abs=1e-3)


def test_probing_leaves_the_model_and_the_random_state_as_they_were(data):
    def noisy(net, images, labels):
        scale = random.random() + np.random.random() + torch.rand(())
        calls.append((float(scale), net.training))
        return scale * nn.functional.cross_entropy(net(images), labels)

    def snapshot():
        tensors = [*net.state_dict().values(), *(weight.grad for weight in net.parameters())]
        states = random.getstate(), np.random.get_state()[1:3], torch.get_rng_state().tolist()
        modes = [module.training for module in net.modules()]
        return [tensor.tolist() for tensor in tensors], repr(states), modes

    net, calls, loader = model(), [], pcrecords.torch.Loader(data, 8, size=32)
    tuner = GradientTuner(loader, net, noisy, threshold=1, samples=8, warm_up=1)
    assert not tuner.step() and not calls
    for images, labels in loader:
        nn.functional.cross_entropy(net(images), labels).backward()
    net.eval()
    before, position = copy.deepcopy(snapshot()), loader.upcoming_epoch
    with torch.no_grad():
        assert tuner.step() and not tuner.step()
    assert snapshot() == before and loader.upcoming_epoch == position
    assert len(calls) == 6 and set(calls) == {(calls[0][0], True)}


@linux_only
def test_every_rank_makes_the_same_choices(location, tmp_path):
    run(torchrun(2, Path(__file__).with_name("policy_scenarios.py"), location, tmp_path))
    first, second = (json.loads((tmp_path / f"{rank}.json").read_text()) for rank in range(2))
    assert first == second
    assert first["auto"][0] == 6 and first["auto"][-1] == 4
    assert first["loss"] == [2, 2, 2, 3]
    assert first["compiled"] == ["Sequential", first["gradient"]]

    alone = pcrecords.torch.Loader(location, 8, size=32)
    GradientTuner(alone, linear_model(), threshold=1, warm_up=0, samples=16).step()
    assert len(cosines(first["gradient"])) == 5
    assert cosines(first["gradient"]) == pytest.approx(cosines(alone.choices[-1]), abs=1.1e-3)
