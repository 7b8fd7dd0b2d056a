"""Compares the Python loaders' images per second with `pcr bench`, in interleaved rounds."""

import argparse
import json
import statistics
import subprocess
import sys
import time
from typing import Any

import pcrecords.torch

EPOCHS = 5


def command_speed(dataset: str, level: str, dtype: str) -> float:
    flags = [f"--level={level}", f"--dtype={dtype}", f"--epochs={EPOCHS}", "--json"]
    printed = subprocess.check_output([sys.executable, "-m", "pcrecords", "bench", dataset, *flags])
    return json.loads(printed)["images_per_second"]


def python_speed(kind: Any, dataset: str, level: str, dtype: str) -> float:
    loader = kind(dataset, 64, level=level, dtype=dtype, channels_last=True, tail="keep")
    for epochs in (1, EPOCHS):  # The first warms up.
        start = time.perf_counter()
        for _ in range(epochs):
            for _batch in loader:
                pass
    return EPOCHS * len(loader.dataset) / (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("--level", default="standard")
    parser.add_argument("--rounds", type=int, default=9)
    args = parser.parse_args()
    for name, kind, dtype in [
        ("pcrecords.Loader", pcrecords.Loader, "uint8"),
        ("pcrecords.torch.Loader", pcrecords.torch.Loader, "float32"),
    ]:
        job = (args.dataset, args.level, dtype)
        rounds = [(python_speed(kind, *job), command_speed(*job)) for _ in range(args.rounds)]
        python, command = map(statistics.median, zip(*rounds, strict=True))
        print(f"{name}, {dtype}: {python:.0f} of {command:.0f} images/s ({python / command:.1%})")


if __name__ == "__main__":
    main()
