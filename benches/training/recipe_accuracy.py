"""Fine-tunes ResNet-18 with one timm recipe, run by PCR and by timm itself, and compares accuracy.

    python benches/training/recipe_accuracy.py flowers --seeds 0 1 2

The folder has `train` and `val`, each of class folders. Only the last stage and the classifier
learn, so that a CPU is enough. Both models are scored on the same centre crops of the source files.
"""

import argparse
import random
import statistics
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from torch.utils.data import DataLoader
from torchvision.datasets import ImageFolder

import pcrecords.torch

BATCH_SIZE = 32
RECIPE = {
    "auto_augment": "rand-m9-mstd0.5-inc1",
    "interpolation": "bicubic",
    "re_prob": 0.25,
    "re_mode": "pixel",
}


def fine_tune(loader: Any, classes: int, epochs: int) -> torch.nn.Module:
    model = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=classes)
    model.to(memory_format=torch.channels_last).requires_grad_(False).eval()
    learning = torch.nn.ModuleList([model.layer4, model.fc]).requires_grad_().train()
    optimizer = torch.optim.AdamW(learning.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 2e-3, epochs * len(loader))
    for _ in range(epochs):
        for images, labels in loader:
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(images), labels).backward()
            optimizer.step()
            schedule.step()
    return model.eval()


@torch.no_grad()
def accuracy(model: torch.nn.Module, batches: Iterable[Any]) -> float:
    hits = [model(images).argmax(1) == labels for images, labels in batches]
    return 100 * torch.cat(hits).float().mean().item()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--size", type=int, default=96)
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--level", default="standard")
    args = parser.parse_args()

    recipe = timm.data.create_transform(args.size, is_training=True, **RECIPE)
    centre = timm.data.create_transform(args.size, interpolation="bicubic")
    val = list(DataLoader(ImageFolder(args.folder / "val", centre), BATCH_SIZE))
    files = ImageFolder(args.folder / "train", recipe)
    results: dict[str, list[float]] = {"timm": [], "PCR": []}
    with tempfile.TemporaryDirectory() as work:
        packed = Path(work, "train.pcr")
        pcrecords.pack(args.folder / "train", packed, train_size=args.size)
        for seed in args.seeds:
            native = {"transform": recipe, "level": args.level, "seed": seed}
            loaders = {
                "timm": DataLoader(files, BATCH_SIZE, shuffle=True, drop_last=True),
                "PCR": pcrecords.torch.Loader(packed, BATCH_SIZE, **native),
            }
            for name, loader in loaders.items():
                for seed_with in (torch.manual_seed, random.seed, np.random.seed):
                    seed_with(seed)
                model = fine_tune(loader, len(files.classes), args.epochs)
                results[name].append(accuracy(model, val))
                print(f"seed {seed}, run by {name}: {results[name][-1]:.2f}%", flush=True)
    for name, scores in results.items():
        spread = f"from {min(scores):.2f} to {max(scores):.2f}"
        print(f"{name}: mean {statistics.mean(scores):.2f}%, {spread}")


if __name__ == "__main__":
    main()
