"""PNGs at `full` against ImageFolder on the same files: photographs, and 32×32 thumbnails.

python benches/loaders/exact_png.py JPEG_FOLDER WORK

Every contender runs on one core, from the page cache, to batches of uint8 tensors. ImageFolder
has no worker process, which on one core is its fastest. The rounds are interleaved.
"""

import argparse
import os
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torchvision import transforms as tv
from torchvision.datasets import ImageFolder

import pcrecords.torch

BATCH = 50
CLASSES = 10


def prepare(jpegs: list[Path], folder: Path, count: int, side: int | None) -> None:
    if (folder / "packed").exists():
        return
    for index, path in enumerate(jpegs[:count]):
        image = Image.open(path).convert("RGB")
        image = image.resize((side, side), Image.Resampling.BICUBIC) if side else image
        for copy in range(index, count, len(jpegs)):
            target = folder / "png" / f"class{copy % CLASSES}" / f"{copy}.png"
            target.parent.mkdir(parents=True, exist_ok=True)
            image.save(target)
    pcrecords.pack(folder / "png", folder / "packed", train_size=side or 224)


def compare(folder: Path, crop: Any, rounds: int) -> None:
    recipe = tv.Compose([crop, tv.RandomHorizontalFlip(), tv.PILToTensor()])

    def stock(dataset: Any) -> Iterable[Any]:
        return torch.utils.data.DataLoader(dataset, BATCH, shuffle=True)

    contenders = {
        "ImageFolder": stock(ImageFolder(folder / "png", recipe)),
        "ImageDataset": stock(pcrecords.torch.ImageDataset(folder / "packed", recipe)),
        "Loader": pcrecords.torch.Loader(folder / "packed", BATCH, transform=recipe, threads=1),
    }
    best = dict.fromkeys(contenders, 0.0)
    for _ in range(rounds):
        for name, batches in contenders.items():
            start = time.perf_counter()
            images = sum(len(labels) for _, labels in batches)
            best[name] = max(best[name], images / (time.perf_counter() - start))
    for name, rate in best.items():
        print(f"| {folder.name} | {name} | {rate:,.0f} | {rate / best['ImageFolder']:.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("jpegs", type=Path, help="class folders of photographs")
    parser.add_argument("work", type=Path, help="for the PNGs and their packed copies")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    jpegs = sorted(args.jpegs.glob("*/*"))
    prepare(jpegs, args.work / "photographs", 200, None)
    prepare(jpegs[:200], args.work / "32x32", 5000, 32)
    if args.rounds:
        os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
        torch.set_num_threads(1)
        print("| images | read by | images a second | ÷ ImageFolder |\n|---|---|--:|--:|")
        compare(args.work / "photographs", tv.RandomResizedCrop(224), args.rounds)
        compare(args.work / "32x32", tv.RandomCrop(32, padding=4), args.rounds)


if __name__ == "__main__":
    main()
