"""Compares `pcr plan` with measured epochs of the locality order, under each bottleneck.

    python benches/cluster/prediction.py DATASET

Ranks are processes that meet after every step. They read from nginx through a proxy that simulates
a shared link, and a sleep stands in for the accelerator. A machine's speed drifts, so the decoding
rate is taken between those epochs, from a plain loader of the local files.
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

RANKS = 2
PCR = [sys.executable, "-m", "pcrecords"]


class Run(NamedTuple):
    level: str
    batch_size: int
    bandwidth: int
    cached_share: float
    train_rate: float
    epochs: int


RUNS = {
    "storage": Run("standard", 15, 10_000_000, 0.5, 2000, 2),
    "decode": Run("full", 75, 1_000_000_000, 2, 1e9, 7),
    "training": Run("standard", 15, 100_000_000, 2, 300, 2),
}


def predict(dataset: Path, run: Run, cache_size: int, decode_rate: float) -> dict[str, Any]:
    options = {
        "ranks": RANKS,
        "batch-size": run.batch_size,
        "storage-bandwidth": run.bandwidth,
        "cache-size": cache_size,
        "decode-rate": decode_rate,
        "train-rate": run.train_rate,
    }
    flags = [f"--{name}={value}" for name, value in options.items()]
    plan = json.loads(subprocess.check_output([*PCR, "plan", str(dataset), *flags, "--json"]))
    level = plan["standard_level"] if run.level == "standard" else len(plan["levels"])
    return dict(plan["levels"][level - 1]["locality"])


def train(dataset: Path, url: str, run: Run, cache_size: int, rank: int, shared: Any) -> None:
    barrier, results = shared
    options: dict[str, Any] = {"level": run.level, "rank": rank, "world_size": RANKS, "threads": 1}
    plain = pcrecords.Loader(dataset, run.batch_size, **options)
    loader = pcrecords.Loader(
        url, run.batch_size, order="locality", cache_size=cache_size, **options
    )
    for epoch in range(1 + run.epochs):
        start = time.perf_counter()
        rate = sum(len(batch.ids) for batch in plain) / (time.perf_counter() - start)
        barrier.wait(timeout=60)
        start = time.perf_counter()
        for _ in loader:
            time.sleep(run.batch_size / run.train_rate)
            barrier.wait(timeout=60)
        if epoch > 0:
            results.put((rate, time.perf_counter() - start))


def measure(dataset: Path, url: str, run: Run, cache_size: int) -> tuple[float, float]:
    """The median decoding rate and epoch time, after the first epoch."""
    context = multiprocessing.get_context("fork")
    barrier, results = context.Barrier(RANKS), context.Queue()
    ranks = [
        context.Process(target=train, args=(dataset, url, run, cache_size, n, (barrier, results)))
        for n in range(RANKS)
    ]
    for rank in ranks:
        rank.start()
    for rank in ranks:
        rank.join()
    rates, times = zip(*(results.get(timeout=1) for _ in range(RANKS * run.epochs)), strict=True)
    return statistics.median(rates), statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--only", choices=RUNS)
    args = parser.parse_args()
    dataset = args.dataset
    with nginx(dataset) as server:
        for run in [RUNS[args.only]] if args.only else RUNS.values():
            level_bytes = pcrecords.Dataset(dataset).level_bytes(run.level)
            cache_size = round(run.cached_share * level_bytes / RANKS)
            with Link(server.port, run.bandwidth) as link:
                rate, seconds = measure(dataset, f"http://127.0.0.1:{link.port}", run, cache_size)
            plan = predict(dataset, run, cache_size, rate)
            print(
                f"{plan['bottleneck']}-bound: predicted {plan['epoch_seconds']:.3f} s, measured "
                f"{seconds:.3f} s, error {plan['epoch_seconds'] / seconds - 1:+.1%}",
                flush=True,
            )


if __name__ == "__main__":
    main()
