"""Warm loading speed against another build of the package, such as the last release.

    python benches/versus_release.py DATASET OTHER

OTHER is the folder that holds the other build's `pcrecords`. Both must be release builds. The
contenders take turns, one epoch each, so that a change in the machine's speed affects all alike.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
from contextlib import ExitStack

# Loads one epoch for each line of its input, and prints the images a second.
WORKER = """
import json, sys, time
import pcrecords

loader = pcrecords.Loader(sys.argv[1], 64, **json.loads(sys.argv[2]))
for _ in sys.stdin:
    start = time.perf_counter()
    images = sum(len(batch.ids) for batch in loader)
    print(images / (time.perf_counter() - start), flush=True)
"""


def start(dataset: str, options: dict[str, object], package: str | None) -> subprocess.Popen[str]:
    command = [sys.executable, "-c", WORKER, dataset, json.dumps(options)]
    variables = os.environ | ({"PYTHONPATH": package} if package else {})
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=variables)


def epoch_speed(worker: subprocess.Popen[str]) -> float:
    assert worker.stdin and worker.stdout
    print(file=worker.stdin, flush=True)
    return float(worker.stdout.readline())


def speed_ratios(dataset: str, other: str, options: dict[str, object], rounds: int) -> list[float]:
    """This build's speed over the other's in each round, with a new process for each build."""
    with ExitStack() as stack:
        workers = [stack.enter_context(start(dataset, options, build)) for build in (other, None)]
        speeds = [[epoch_speed(worker) for worker in workers] for _ in range(rounds + 1)]
    # The first round warms up.
    return [ours / theirs for theirs, ours in speeds[1:]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("dataset")
    parser.add_argument("other")
    parser.add_argument("--size", type=int, default=224)
    parser.add_argument("--rounds", type=int, default=5, help="of each launch")
    # A process keeps a speed of its own, a few percent from the mean, for as long as it runs.
    parser.add_argument("--launches", type=int, default=5)
    args = parser.parse_args()
    for level in ("standard", "full"):
        for threads in (1, 2):
            options: dict[str, object] = {"level": level, "threads": threads, "size": args.size}
            ratios = [
                ratio
                for _ in range(args.launches)
                for ratio in speed_ratios(args.dataset, args.other, options, args.rounds)
            ]
            low, median, high = statistics.quantiles(ratios)
            outcome = f"{median:.3f}× (quartiles {low:.3f} and {high:.3f})"
            print(f"{level}, threads={threads}: {outcome}", flush=True)


if __name__ == "__main__":
    main()
