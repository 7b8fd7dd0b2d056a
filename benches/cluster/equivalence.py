"""Trains one small model in the global and the locality order, and compares batches and weights.

torchrun --nproc-per-node 4 benches/cluster/equivalence.py DATASET
"""

import argparse
import hashlib
from pathlib import Path
from typing import Any

import torch
from job import gathered, say, served
from torch import nn

import pcrecords.torch

Batches = list[list[tuple[int, bytes]]]


def train(url: str, args: argparse.Namespace, **options: Any) -> tuple[Batches, torch.Tensor]:
    """Each global batch's ids and pixel digests, and how far each weight moved."""
    loader = pcrecords.torch.Loader(
        url, args.batch_size, size=32, level="standard", cache_size="2GB", threads=1, **options
    )
    torch.manual_seed(0)
    layers = [nn.Conv2d(3, 8, 4, 4), nn.GroupNorm(2, 8), nn.GELU(), nn.Flatten()]
    model = nn.Sequential(*layers, nn.Linear(8 * 8 * 8, len(loader.dataset.classes)))
    start = nn.utils.parameters_to_vector(model.parameters()).detach()
    parallel = nn.parallel.DistributedDataParallel(model)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    steps = []
    for _ in range(args.epochs):
        for images, labels, batch in loader.with_details():
            optimizer.zero_grad()
            nn.functional.cross_entropy(parallel(images), labels).backward()
            optimizer.step()
            digests = [hashlib.sha256(image.numpy()).digest() for image in images]
            steps.append(list(zip(batch.ids.tolist(), digests, strict=True)))
    by_step = zip(*gathered(steps), strict=True)
    batches = [sorted(sample for part in step for sample in part) for step in by_step]
    return batches, nn.utils.parameters_to_vector(model.parameters()).detach() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--batch-size", type=int, default=16)
    parser.add_argument("--epochs", type=int, default=3)
    args = parser.parse_args()
    with served(args.dataset) as (url, _):
        expected, change = train(url, args, order="global")
        say(f"global: the largest change of a weight is {change.abs().max():.2g}")
        for peers in (False, True):
            batches, ours = train(url, args, order="locality", peer_exchange=peers)
            equal = sum(a == b for a, b in zip(batches, expected, strict=True))
            difference = (ours - change).abs().max()
            say(
                f"locality, peer_exchange={peers}: {equal} of {len(expected)} global batches are "
                f"equal, and weights differ by at most {difference:.2g}"
            )
            assert equal == len(expected) and difference < 1e-4 * change.abs().max()


if __name__ == "__main__":
    main()
