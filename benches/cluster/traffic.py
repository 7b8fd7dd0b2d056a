"""Counts the bytes that nginx sends in each epoch, headers included, for each way of loading.

torchrun --nproc-per-node 4 benches/cluster/traffic.py DATASET
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch.distributed as dist
from job import Nginx, say, served

import pcrecords.torch


def traffic(url: str, server: Nginx | None, epochs: int, **options: Any) -> list[float]:
    """The bytes for each sample delivered, epoch by epoch."""
    loader = pcrecords.torch.Loader(url, 64, decode=False, threads=1, **options)
    sent = []
    for _ in range(epochs):
        samples = sum(len(labels) for _, labels in loader) * loader.world_size
        dist.barrier()
        sent.append(server.take_log()[0] / samples if server else 0)
        dist.barrier()
    return sent


def report(name: str, sent: list[float], uncached: float, source: float) -> None:
    mean, worst = sum(sent[1:]) / len(sent[1:]), max(sent[1:])
    line = f"  {name:<22}first epoch {sent[0]:>7.0f}, later {mean:>6.0f}"
    if mean:
        line += f": {uncached / mean:.1f}× below uncached (worst epoch {uncached / worst:.1f}×),"
        line += f" {source / mean:.1f}× below the source (worst epoch {source / worst:.1f}×)"
    say(line)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--epochs", type=int, default=11, choices=range(2, 1000), metavar="N")
    args = parser.parse_args()
    command = [sys.executable, "-m", "pcrecords", "info", str(args.dataset), "--json"]
    info = json.loads(subprocess.check_output(command))
    source = info["source_bytes"] / info["samples"]
    with served(args.dataset) as (url, server), tempfile.TemporaryDirectory() as folder:
        say(f"Bytes from storage for each sample. The sources have {source:.0f}.")
        for level in ("standard", "full"):
            uncached = traffic(url, server, 1, level=level, order="streaming")[0]
            say(f"{level}: uncached, in the streaming order, {uncached:.0f}")
            share = pcrecords.Dataset(args.dataset).level_bytes(level) // dist.get_world_size()
            ways: dict[str, dict[str, Any]] = {
                "in memory": {"cache_size": 2 * share},
                "on disk": {"cache_dir": Path(folder, level)},
                "with peer exchange": {"cache_size": 2 * share, "peer_exchange": True},
                "half cached": {"cache_size": share // 2},
            }
            for name, options in ways.items():
                sent = traffic(url, server, args.epochs, level=level, order="locality", **options)
                report(name, sent, uncached, source)


if __name__ == "__main__":
    main()
