"""Compares `pcr plan` with measured epochs of the locality order, under each bottleneck.

    python benches/cluster/prediction.py DATASET

Ranks are processes that meet after every step. They read from nginx through a proxy that simulates
a shared link, and a sleep stands in for the accelerator. The decoding rate comes from `pcr bench`.
"""

import argparse
import json
import multiprocessing
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

import pcrecords

sys.path.append(str(Path(__file__).parents[1] / "remote"))
from link import Link, nginx

RANKS, BATCH_SIZE = 2, 15
PCR = [sys.executable, "-m", "pcrecords"]


class Run(NamedTuple):
    level: str
    bandwidth: int
    cached_share: float
    train_rate: float
    epochs: int


RUNS = [
    Run("standard", 10_000_000, 0.5, 2000, 3),
    Run("full", 1_000_000_000, 2, 1e9, 7),
    Run("standard", 100_000_000, 2, 300, 3),
]


def decode_rate(dataset: Path, level: str) -> float:
    """One rank's, while the others decode too."""
    options = [f"--level={level}", f"--batch-size={BATCH_SIZE}", "--threads=1", "--epochs=2"]
    command = [*PCR, "bench", str(dataset), *options, "--json"]
    ranks = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(RANKS)]
    return min(float(json.loads(rank.communicate()[0])["images_per_second"]) for rank in ranks)


def predict(dataset: Path, run: Run, cache_size: int) -> dict[str, Any]:
    options = {
        "ranks": RANKS,
        "batch-size": BATCH_SIZE,
        "storage-bandwidth": run.bandwidth,
        "cache-size": cache_size,
        "decode-rate": decode_rate(dataset, run.level),
        "train-rate": run.train_rate,
    }
    flags = [f"--{name}={value}" for name, value in options.items()]
    plan = json.loads(subprocess.check_output([*PCR, "plan", str(dataset), *flags, "--json"]))
    level = plan["standard_level"] if run.level == "standard" else len(plan["levels"])
    return dict(plan["levels"][level - 1]["locality"])


def train(url: str, run: Run, options: dict[str, Any], barrier: Any, times: Any) -> None:
    loader = pcrecords.Loader(url, BATCH_SIZE, level=run.level, order="locality", **options)
    for epoch in range(1 + run.epochs):
        start = time.perf_counter()
        for _ in loader:
            time.sleep(BATCH_SIZE / run.train_rate)
            barrier.wait(timeout=60)
        if epoch > 0 and loader.rank == 0:
            times.put(time.perf_counter() - start)


def measure(url: str, run: Run, cache_size: int) -> float:
    """The median time of the epochs after the first."""
    context = multiprocessing.get_context("fork")
    barrier, times = context.Barrier(RANKS), context.Queue()
    options = {"world_size": RANKS, "cache_size": cache_size, "threads": 1}
    ranks = [
        context.Process(target=train, args=(url, run, options | {"rank": rank}, barrier, times))
        for rank in range(RANKS)
    ]
    for rank in ranks:
        rank.start()
    for rank in ranks:
        rank.join()
    return float(statistics.median(times.get(timeout=1) for _ in range(run.epochs)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    dataset = parser.parse_args().dataset
    with nginx(dataset) as server:
        for run in RUNS:
            level_bytes = pcrecords.Dataset(dataset).level_bytes(run.level)
            cache_size = round(run.cached_share * level_bytes / RANKS)
            plan = predict(dataset, run, cache_size)
            with Link(server.port, run.bandwidth) as link:
                seconds = measure(f"http://127.0.0.1:{link.port}", run, cache_size)
            print(
                f"{plan['bottleneck']}-bound: predicted {plan['epoch_seconds']:.3f} s, measured "
                f"{seconds:.3f} s, error {plan['epoch_seconds'] / seconds - 1:+.1%}",
                flush=True,
            )


if __name__ == "__main__":
    main()
