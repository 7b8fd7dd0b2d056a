"""Measures training from nginx on loopback, beside WebDataset on tars of the source JPEGs.

pip install -r benches/remote/requirements.txt ./crates/pcr-python
python benches/remote/measure.py IMAGE_FOLDER [link] [bytes] [cache] [faults] [mixing]
"""

import argparse
import itertools
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from link import Link, Nginx, nginx
from shards import SHARDS, write_shards

import pcrecords

BATCH = 50
# With the packer's default record size, and with enough records for several ranks.
DATASETS = {"default.pcr": "64MiB", "small.pcr": "5MiB"}


@dataclass(frozen=True)
class Bench:
    work: Path
    server: Nginx
    rate: float
    latency: float
    rounds: int
    workers: int

    def loader(self, name: str, port: int | None = None, **options: Any) -> pcrecords.Loader:
        url = f"http://127.0.0.1:{port or self.server.port}/{name}"
        return pcrecords.Loader(url, **{"batch_size": BATCH, "tail": "pad"} | options)


def prepare(images: Path, work: Path) -> None:
    for name, record_size in DATASETS.items():
        if not (work / name / "manifest.pcr").exists():
            pcrecords.pack(images, work / name, record_size=record_size)
    write_shards(images, pcrecords.Dataset(work / "default.pcr"), work)


def webdataset_epoch(port: int, workers: int) -> Callable[[], int]:
    """Several workers each stream a shard, which hides the latency of starting the next."""
    import torch
    import webdataset
    from torchvision import transforms

    crop = [transforms.RandomResizedCrop(224), transforms.RandomHorizontalFlip()]
    transform = transforms.Compose([*crop, transforms.PILToTensor()])
    urls = [f"http://127.0.0.1:{port}/{shard}.tar" for shard in range(SHARDS)]
    samples = webdataset.WebDataset(urls, shardshuffle=SHARDS).shuffle(BATCH, initial=BATCH // 5)
    batches = samples.decode("pil").to_tuple("jpg", "cls").map_tuple(transform, None).batched(BATCH)
    loader = torch.utils.data.DataLoader(
        batches, None, num_workers=workers, persistent_workers=True, prefetch_factor=8
    )
    return lambda: sum(len(images) for images, _ in loader)


def drain(loader: pcrecords.Loader) -> int:
    return sum(len(batch.ids) for batch in loader)


def link(bench: Bench) -> None:
    print(f"one link of {bench.rate / 1e6:g} MB/s, {bench.latency * 1e3:g} ms for each request")
    with Link(bench.server.port, bench.rate, bench.latency) as slow:
        epochs = {"WebDataset": webdataset_epoch(slow.port, bench.workers)}
        for name, level in [(name, "standard") for name in DATASETS] + [("default.pcr", "full")]:
            loader = bench.loader(name, slow.port, level=level)
            epochs[f"{name} at {level}"] = lambda loader=loader: drain(loader)
        # Workers start and connections open before the clock does.
        slow.rate.value = 1e12
        for epoch in epochs.values():
            epoch()
        slow.rate.value = bench.rate
        runs: dict[str, list[tuple[float, float]]] = {name: [] for name in epochs}
        for _, (name, epoch) in itertools.product(range(bench.rounds), epochs.items()):
            bench.server.take_log()
            start = time.perf_counter()
            images, seconds = epoch(), time.perf_counter() - start
            runs[name].append((images / seconds, bench.server.take_log()[0] / seconds / bench.rate))
    rival = statistics.median(speed for speed, _ in runs["WebDataset"])
    for name, results in runs.items():
        speed, fill = map(statistics.median, zip(*results, strict=True))
        print(f"  {name:24} {speed:6.1f} images/s  {speed / rival:4.2f}x  link {fill:5.1%} full")


def transfers(bench: Bench) -> None:
    print("bytes in nginx's log for one epoch, headers included, over the level's bytes")
    for name, ranks in [(name, 1) for name in DATASETS] + [("small.pcr", 4)]:
        data, cells = pcrecords.Dataset(bench.work / name), []
        for level in range(1, data.levels + 1):
            bench.server.take_log()
            for rank in range(ranks):
                drain(bench.loader(name, level=level, rank=rank, world_size=ranks, decode=False))
            sent, requests = bench.server.take_log()
            cells.append(f"{sent / data.level_bytes(level):.3f} in {requests}")
        records = len(list((bench.work / name).glob("*.rec")))
        print(f"  {records} records, {ranks} ranks, by level: {', '.join(cells)} requests")


def cache(bench: Bench) -> None:
    print("bytes in nginx's log for three epochs at standard, over the level's bytes")
    needed = pcrecords.Dataset(bench.work / "default.pcr").level_bytes("standard")
    for order, place, share in itertools.product(
        ("streaming", "global"), ("disk", "memory"), (2, 0.5)
    ):
        folder = bench.work / "cache"
        shutil.rmtree(folder, ignore_errors=True)
        options = {
            "cache_size": int(share * needed),
            "cache_dir": folder if place == "disk" else None,
        }
        loader = bench.loader("default.pcr", level="standard", order=order, decode=False, **options)
        cells = []
        for _ in range(3):
            bench.server.take_log()
            sum(1 for _ in loader)
            cells.append(f"{bench.server.take_log()[0] / needed:.3f}")
        print(f"  {order:9} {place:6} cache of {share:3}x: {', '.join(cells)}")


def faults(bench: Bench) -> None:
    def batches(loader: pcrecords.Loader) -> list[tuple[bytes, bytes]]:
        return [(batch.ids.tobytes(), batch.images.tobytes()) for batch in loader]

    with Link(bench.server.port, 1e12, fail_every=10) as faulty:
        loader = bench.loader("small.pcr", faulty.port, level="standard")
        equal = batches(loader) == batches(bench.loader("small.pcr", level="standard"))
    stats = loader.stats()
    print(f"{stats['retries']} of {stats['requests']} requests failed; batches are equal: {equal}")


def share_alike(samples: Any) -> float:
    """Of the others in a sample's batch, the mean share whose column equals its own."""
    counts = np.unique(samples, axis=1, return_counts=True)[1]
    return float((counts * (counts - 1)).sum() / counts.sum() / (BATCH - 1))


def mixing(bench: Bench) -> None:
    print("share of a sample's batch that has its class, and that is with it again next epoch")
    for name, order in [("default.pcr", "global")] + [(name, "streaming") for name in DATASETS]:
        loader = pcrecords.Loader(bench.work / name, BATCH, order=order, level=1, decode=False)
        classes, steps = [], np.full((20, len(loader.dataset)), -1)
        for epoch in steps:
            for batch in loader:
                epoch[batch.ids] = batch.step
                classes.append(share_alike(batch.labels[None]))
        again = []
        for first, second in itertools.pairwise(steps):
            pairs = np.stack([first, second])[:, (first >= 0) & (second >= 0)]
            again.append(share_alike(pairs))
        print(f"  {order:9} {name:12} {np.mean(classes):5.1%}  {np.mean(again):5.1%}")


PARTS = {"link": link, "bytes": transfers, "cache": cache, "faults": faults, "mixing": mixing}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("images", type=Path, help="a folder of class folders")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--work", type=Path, help="keep the packed copies in this folder")
    parser.add_argument("--rate", type=float, default=10, help="of the link, in MB/s")
    parser.add_argument("--latency", type=float, default=50, help="of each request, in ms")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--workers", type=int, default=4, help="of WebDataset")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"there is no part {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as scratch:
        work = args.work or Path(scratch)
        work.mkdir(parents=True, exist_ok=True)
        prepare(args.images, work)
        with nginx(work) as server:
            bench = Bench(
                work, server, args.rate * 1e6, args.latency / 1e3, args.rounds, args.workers
            )
            for part in args.parts or PARTS:
                PARTS[part](bench)


if __name__ == "__main__":
    main()
