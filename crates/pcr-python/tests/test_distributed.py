"""Real torchrun jobs, with gloo."""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
from support import EXAMPLES, free_port, ids, linux_only, run, torchrun

import pcrecords

pytestmark = linux_only


@pytest.fixture(scope="module")
def outcomes(location, folder, tmp_path_factory):
    output = tmp_path_factory.mktemp("ranks")
    pcrecords.pack(folder, output / "other.pcr", seed=1)
    script = Path(__file__).with_name("rank_scenarios.py")
    run(torchrun(2, script, location, output / "other.pcr", output))
    ranks = [json.loads((output / f"{rank}.json").read_text()) for rank in range(2)]
    return {name: [rank[name] for rank in ranks] for name in ranks[0]}


def test_ranks_share_the_samples_of_one_process(outcomes, data):
    first, second = outcomes["agreeing"]
    assert len(first) == len(second)
    assert sorted(first + second) == sorted(ids(pcrecords.Loader(data, 8, size=8)))


@pytest.mark.parametrize(
    ("scenario", "named"),
    [
        ("other_seed", "seed is"),
        ("without_a_group", "seed is"),
        ("other_dataset", "dataset is"),
        ("other_batch_size", "global batch size is"),
        ("other_epoch", "epoch is"),
        ("one_rank_restored", "step is"),
        ("one_rank_left_ahead_by_a_peek", "epoch is"),
        ("one_rank_left_ahead_by_two_batches", "rank 0 left an epoch at step 2"),
        ("one_rank_left_ahead_and_late", "rank 0 reached step 2"),
        ("same_share", "both load as rank 0"),
    ],
)
def test_ranks_that_would_overlap_raise(outcomes, scenario, named):
    assert any(named in error for error in outcomes[scenario] if error)


def test_ranks_that_step_together_in_different_epochs_warn(outcomes):
    first, second = outcomes["one_rank_left_ahead_by_an_epoch"]
    assert "rank 0 began epoch 1 while rank 1 began epoch 0" in first
    assert "rank 1 began epoch 0 while rank 0 began epoch 1" in second


@pytest.mark.parametrize(
    "scenario",
    [
        "unchecked",
        "every_rank_peeks",
        "every_rank_breaks",
        "one_rank_retries",
        "one_rank_iterates_alone",
    ],
)
def test_harmless_differences_neither_raise_nor_hang(outcomes, scenario):
    assert outcomes[scenario] == [None, None]


def test_old_votes_are_deleted(outcomes):
    assert all(keys < 12 for keys in outcomes["keys_left_by_a_hundred_votes"])


def test_a_rank_that_died_before_signing_in_learns_of_the_restart(outcomes):
    assert outcomes["restarted_without_a_trace"] == [None, None]


def test_ranks_agree_after_a_restart_that_only_one_node_counts(location, tmp_path):
    meeting = ["--rdzv-backend=c10d", f"--rdzv-endpoint=127.0.0.1:{free_port()}", "--rdzv-id=job"]
    job = ["--nnodes=2", "--max-restarts=1", "--local-addr=127.0.0.1", *meeting]
    script = Path(__file__).with_name("restart_scenario.py")
    command = [sys.executable, "-m", "torch.distributed.run", *job, script, location, tmp_path]
    with ThreadPoolExecutor() as nodes:
        list(nodes.map(run, [command, command]))
    ranks = [json.loads((tmp_path / f"True-{rank}").read_text()) for rank in range(2)]
    assert sorted(rank.pop("restarts") for rank in ranks) == ["0", "1"]
    assert ranks == 2 * [{"steps": [[1, step] for step in range(2, 6)], "level": 4}]


def training(location, checkpoint):
    model = ["--arch=squeezenet1_1", "--size=32", "--batch-size=4", "--repeats=2", "--epochs=3"]
    saving = [f"--checkpoint={checkpoint}", "--save-every=5", "--log-every=1"]
    return [EXAMPLES / "train_imagenet.py", location, location, *model, *saving]


def kill_with_workers(job):
    """torchrun gives each worker a session of its own, so they outlive a kill of its group."""
    threads = Path(f"/proc/{job.pid}/task").iterdir()
    workers = [int(pid) for thread in threads for pid in (thread / "children").read_text().split()]
    for pid in [*workers, job.pid]:
        os.kill(pid, signal.SIGKILL)
    return len(workers)


def test_a_killed_job_resumes_to_the_weights_of_an_unbroken_one(location, tmp_path):
    unbroken, broken = tmp_path / "unbroken.pt", tmp_path / "broken.pt"
    log = run(torchrun(2, *training(location, unbroken)))

    command = torchrun(2, *training(location, broken))
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as job:
        assert any("step 16 of 36" in line for line in job.stdout)
        assert kill_with_workers(job) == 2
    halfway = torch.load(broken)
    assert 0 < halfway["loader"]["step"] <= 12

    resumed_log = run(torchrun(2, *training(location, broken)))
    assert resumed_log and log.endswith(resumed_log) and "step 15 of" not in resumed_log
    ours, expected = torch.load(broken)["model"], torch.load(unbroken)["model"]
    torch.testing.assert_close(ours, expected, rtol=0, atol=0)
    assert not all(map(torch.equal, ours.values(), halfway["model"].values()))


def test_the_training_example_runs_as_one_process(location, tmp_path):
    command = [sys.executable, *training(location, tmp_path / "a.pt"), "--batch-size=16"]
    assert "epoch 2: top-1" in run(command)
