"""Opens a dataset in a new process, and gives the time, memory and files that loading takes.

Usage: scale_loading.py DATASET...      Linux only; needs pcrecords. scale.py makes the datasets.
"""

import multiprocessing
import os
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

import pcrecords


def own_memory() -> int:
    """Without mapped files."""
    return 1024 * int(Path("/proc/self/status").read_text().split("RssAnon:")[1].split()[0])


def measure(location: str, variant: str) -> None:
    samples, options = len(pcrecords.Dataset(location)), dict[str, Any]()
    if variant == "weighted subset":
        options = {"subset": np.arange(samples), "weights": np.ones(samples)}
    elif variant == "streaming":
        options = {"order": "streaming"}
    before, start = own_memory(), time.perf_counter()
    batches = iter(pcrecords.Loader(location, 256, size=32, **options))
    next(batches)
    first, memory, files = time.perf_counter() - start, 0, 0
    for batch in batches:
        if batch.step % 32 == 1:
            memory = max(memory, own_memory() - before)
            files = max(files, len(os.listdir("/proc/self/fd")))
    each = (time.perf_counter() - start) / samples
    records = len(list(Path(location).glob("*.rec")))
    print(
        f"{samples} samples in {records} records, {variant}: first batch {first * 1e3:.0f} ms, "
        f"{each * 1e6:.1f} µs a sample, {memory / 1e6:.1f} MB, {files} open files"
    )


if __name__ == "__main__":
    for location in sys.argv[1:]:
        for variant in "global", "weighted subset", "streaming":
            process = multiprocessing.get_context("spawn").Process(
                target=measure, args=(location, variant)
            )
            process.start()
            process.join()
