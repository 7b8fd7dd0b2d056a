"""Packs a folder of images, and loads it at each level. It needs only pcrecords and numpy.

python load_batches.py photos/train
"""

import argparse
import tempfile
import time
from pathlib import Path

import pcrecords


def main() -> None:
    parser = argparse.ArgumentParser(description="Pack images, and load them at each level.")
    parser.add_argument("images", help="a folder with one folder for each class")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        location = Path(scratch, "images.pcr")
        summary = pcrecords.pack(args.images, location)
        data = pcrecords.Dataset(location)
        print(f"{len(data)} samples in {len(data.classes)} classes")

        loader = pcrecords.Loader(data, batch_size=64, tail="keep")
        for level in range(1, data.levels + 1):
            loader.level = level
            start = time.perf_counter()
            images = sum(len(batch.images) for batch in loader)
            speed = images / (time.perf_counter() - start)
            share = data.level_bytes(level) / summary["source_bytes"]
            print(f"level {level}: {share:.2f} of the source's bytes, {speed:.0f} images/s")


if __name__ == "__main__":
    main()
