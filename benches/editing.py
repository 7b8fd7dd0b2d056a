"""Times `pcrecords.edit` on a dataset of generated 32x32 JPEGs, and counts the records it replaces.

Usage: editing.py DATASET [COUNT] [RECORD_SIZE]

The first run packs COUNT samples (a million) into DATASET, and later ones reuse it. Needs Pillow.
"""

import os
import random
import sys
import tempfile
import time
from pathlib import Path

from scale import CLASSES, drawn

import pcrecords

CHANGED = 10


def generate(location: Path, count: int, record_size: str) -> None:
    """Each class is one image under many names."""
    images = [drawn(label) for label in range(CLASSES)]
    with pcrecords.Writer(location, record_size=record_size) as writer:
        for n in range(count):
            writer.add(f"{n % CLASSES}/{n}.jpg", images[n % CLASSES], n % CLASSES)


def records(location: Path) -> dict[str, int]:
    return {path.name: path.stat().st_size for path in location.glob("*.rec")}


def copying_time(location: Path, names: set[str]) -> float:
    """The time to read, write and sync these records, which is the least that rewriting takes."""
    start = time.perf_counter()
    for name in names:
        with tempfile.TemporaryFile(dir=location.parent) as copy:
            copy.write((location / name).read_bytes())
            copy.flush()
            os.fsync(copy.fileno())
    return time.perf_counter() - start


def measure(location: Path) -> None:
    data = pcrecords.Dataset(location)
    ids = random.sample(range(len(data)), CHANGED)
    labels = {data.key(id): ((data.label(id) or 0) + 1) % CLASSES for id in ids}
    before, start = records(location), time.perf_counter()
    pcrecords.edit(location, set=labels, dry_run=True)
    checked = time.perf_counter()
    pcrecords.edit(location, set=labels)
    seconds, after = time.perf_counter() - checked, records(location)

    data = pcrecords.Dataset(location)
    assert {data.key(id): data.label(id) for id in ids} == labels
    new = after.keys() - before.keys()
    assert len(new) <= CHANGED and len(after) == len(before)
    print(
        f"{CHANGED} of {len(data):,} samples: {len(new)} of {len(after)} records rewritten, "
        f"{sum(after[name] for name in new) / 1e6:.0f} of {sum(after.values()) / 1e6:.0f} MB, in "
        f"{seconds:.2f} s; a plain copy of them takes {copying_time(location, new):.2f} s, and a "
        f"dry run {checked - start:.2f} s"
    )


if __name__ == "__main__":
    location, count, record_size = [*sys.argv[1:], *["1000000", "64MiB"][len(sys.argv) - 2 :]]
    if not Path(location, "manifest.pcr").exists():
        start = time.perf_counter()
        generate(Path(location), int(count), record_size)
        print(f"packed in {time.perf_counter() - start:.0f} s")
    for _ in range(3):
        measure(Path(location))
