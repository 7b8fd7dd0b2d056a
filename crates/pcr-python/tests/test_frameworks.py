"""The real Lightning, Transformers and Accelerate, in one torchrun job of two gloo ranks."""

import json
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from support import EXAMPLES, drawing, linux_only, run, torchrun

import pcrecords

pytestmark = linux_only

SAMPLES, STEPS, EPOCHS = 67, 8, 3


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    """A folder with `train.pcr` and `val.pcr`."""
    work = tmp_path_factory.mktemp("frameworks")
    for index in range(SAMPLES):
        path = work / "images" / "abc"[index % 3] / f"{index}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        drawing(index, (48, 40)).save(path)
    for name in "train.pcr", "val.pcr":
        pcrecords.pack(work / "images", work / name, train_size=32)
    return work


@pytest.fixture(scope="module")
def ranks(work):
    script = Path(__file__).with_name("framework_scenarios.py")
    run(["env", "HF_HUB_OFFLINE=1", *torchrun(2, script, work)], timeout=900)
    return [json.loads((work / f"{rank}.json").read_text()) for rank in range(2)]


def steps_before(name):
    """Where a run starts: "step-11" is after 11 steps, and "end-0" after epoch 0."""
    if match := re.search(r"end-(\d+)", name):
        return (int(match[1]) + 1) * STEPS
    match = re.search(r"-(\d+)", name)
    return int(match[1]) if match else 0


def evaluated(runs):
    return sorted(image for run in runs for batch in run["val"] for image in batch)


def test_the_hand_written_loop_has_no_image_twice(ranks):
    images = [image for rank in ranks for batch in rank["hand_written"] for image in batch]
    assert len(set(images)) == len(images) == (EPOCHS + 1) * STEPS * 8
    assert len(set(ranks[0]["hand_written_evaluation"])) == SAMPLES


@pytest.mark.parametrize("framework", ["lightning", "trainer", "accelerate"])
def test_the_documented_lines_train_on_the_batches_of_a_hand_written_loop(ranks, framework):
    for rank in ranks:
        assert rank[f"{framework}_docs"]["train"] == rank["hand_written"][: EPOCHS * STEPS]


@pytest.mark.parametrize(
    "scenario", ["lightning_resumed", "lightning_variants", "trainer_resumed", "accelerate_resumed"]
)
def test_unbroken_and_resumed_runs_see_the_batches_of_a_hand_written_loop(ranks, scenario):
    for rank in ranks:
        steps = {tuple(batch): step for step, batch in enumerate(rank["hand_written"])}
        runs = rank[scenario].items()
        seen = {name: [steps.get(tuple(batch)) for batch in run["train"]] for name, run in runs}
        assert seen == {name: list(range(steps_before(name), EPOCHS * STEPS)) for name in seen}


def test_lightnings_epoch_n_has_the_data_of_epoch_n(ranks):
    for rank in ranks:
        for outcome in *rank["lightning_resumed"].values(), *rank["lightning_variants"].values():
            assert outcome["train"] == [rank["hand_written"][step] for step in outcome["steps"]]


def test_lightning_with_max_steps_skips_an_epochs_order_as_the_docs_say(ranks):
    for rank in ranks:
        assert rank["lightning_skipping_an_epoch"]["train"] == rank["hand_written"][2 * STEPS :]


def test_lightning_with_limited_batches_takes_the_first_of_each_epoch(ranks):
    for rank in ranks:
        expected = [batch for step, batch in enumerate(rank["hand_written"]) if step % STEPS < 3]
        for name, outcome in rank["lightning_limited"].items():
            assert outcome["train"] == expected[steps_before(name) : EPOCHS * 3]


def test_lightning_scores_each_sample_once(ranks, work):
    expected = sorted(EPOCHS * ranks[0]["hand_written_evaluation"])
    assert evaluated(rank["lightning_docs"] for rank in ranks) == expected
    for name in "reloading", "details", "uneven":
        runs = [rank["lightning_variants"][name] for rank in ranks]
        assert evaluated(runs) == expected
        mean = np.mean(pcrecords.Dataset(work / "val.pcr").labels())
        assert runs[0]["label"] == pytest.approx(mean)


def test_the_trainer_scores_each_sample_once(ranks):
    for rank in ranks:
        assert rank["trainer_evaluation"] == [[True, pytest.approx(1, abs=1e-4)]] * 5


def test_accelerate_gathers_each_sample_once(ranks):
    for rank in ranks:
        assert rank["accelerate_docs"]["scored"] == SAMPLES
        assert rank["accelerate_evaluation"] == [*[list(range(SAMPLES))] * 3, list(range(5, 28))]


def test_accelerate_ends_each_epoch_with_an_optimizer_step(ranks):
    synced = ranks[0]["accelerate_resumed"]["unbroken"]["synced"]
    assert synced == [step in (2, 5, 7) for step in range(STEPS)] * EPOCHS


def test_accelerate_refuses_loaders_that_would_overlap_or_hang(ranks):
    alone, uneven, streaming = ranks[0]["accelerate_refusals"]
    assert "the job has 2" in alone and "equal steps" in uneven and "streaming" in streaming


def test_a_level_that_was_set_survives_a_checkpoint(ranks):
    for rank in ranks:
        assert rank["trainer_keeps_the_level"] == rank["lightning_keeps_the_level"]["level"] == 2
        assert len(rank["lightning_keeps_the_level"]["train"]) == STEPS


def test_timms_script_can_choose_the_epoch_mix_batches_and_step_its_ranks_together(ranks):
    for rank in ranks:
        training, evaluation = rank["timm_docs"]
        assert training == [[epoch, STEPS, [4, 3, 32, 32, 4, 3]] for epoch in (7, 6, 5)]
        assert evaluation == [4] * 9


def test_no_framework_draws_a_warning_from_the_loader(ranks):
    assert [rank["warnings"] for rank in ranks] == [[], []]


def test_the_jax_example_learns(work):
    example = [sys.executable, EXAMPLES / "train_jax.py", work / "train.pcr"]
    log = run(["env", "JAX_PLATFORMS=cpu", *example, "--size=32", "--batch-size=16", "--epochs=40"])
    losses = [float(line.split()[-1]) for line in log.splitlines()]
    assert len(losses) == 40 and np.mean(losses[-5:]) < np.mean(losses[:5])
