"""Packing on one core, beside jpegtran."""

import resource
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

from job import Job
from PIL import Image


def cpu_seconds(commands: list[list[str | Path]]) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    for command in commands:
        subprocess.run(command, check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def compare(job: Job, rounds: int) -> None:
    files, out, tiny = job.files(), job.copy("packing.pcr"), job.work / "tiny.jpg"
    Image.new("RGB", (8, 8)).save(tiny)
    jpegtran: list[str | Path] = [
        "jpegtran",
        "-progressive",
        "-optimize",
        "-outfile",
        job.work / "out.jpg",
    ]
    pack: list[str | Path] = [
        sys.executable,
        "-m",
        "pcrecords",
        "pack",
        job.images,
        "-o",
        out,
        "--threads",
        "1",
    ]
    ours, theirs = [], []
    for _ in range(rounds):
        shutil.rmtree(out, ignore_errors=True)
        ours.append(cpu_seconds([pack]))
        # jpegtran takes one file a process. It is not charged for starting them.
        starting = cpu_seconds([[*jpegtran, tiny]] * len(files))
        theirs.append(cpu_seconds([[*jpegtran, file] for file in files]) - starting)
    ours_ms, theirs_ms = (1e3 * statistics.median(runs) / len(files) for runs in (ours, theirs))
    print(
        f"CPU ms per image: pcr pack {ours_ms:.2f}, jpegtran {theirs_ms:.2f} "
        f"({theirs_ms / ours_ms:.1f}×)"
    )
