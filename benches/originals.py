"""What keeping originals costs, and whether every file comes back.

Usage: python benches/originals.py FOLDER... [--rounds N]. Each folder holds images, without splits.
It needs jpegtran, and a release build of pcrecords. Times are CPU time on one thread.
"""

import argparse
import hashlib
import json
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

PCR = [sys.executable, "-m", "pcrecords"]
JPEGTRAN = ["jpegtran", "-progressive", "-optimize", "-outfile", "/dev/null"]
TINY = Path(__file__).parents[1] / "crates/pcr-pack/tests/data/originals/sources/plain.jpg"


def run(*command: object) -> bytes:
    return subprocess.run(list(map(str, command)), check=True, capture_output=True).stdout


def cpu_seconds(commands: list[list[object]]) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    for command in commands:
        run(*command)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def pack(folder: Path, output: Path, originals: str) -> list[object]:
    options = ["--originals", originals, "--threads", 1, "--on-error", "skip", "--overwrite"]
    return [*PCR, "pack", folder, "-o", output, *options]


def measure(folder: Path, work: Path, rounds: int) -> None:
    info = {}
    for originals in ("keep", "drop"):
        run(*pack(folder, work / originals, originals))
        info[originals] = json.loads(run(*PCR, "info", work / originals, "--json"))
    run(*PCR, "extract", work / "keep", "-o", work / "back", "--originals")
    names = [path.relative_to(work / "back") for path in sorted((work / "back").rglob("*"))]
    names = [name for name in names if (folder / name).is_file()]
    digests = [
        [hashlib.sha256((root / name).read_bytes()).digest() for root in (folder, work / "back")]
        for name in names
    ]
    kept, dropped = info["keep"], info["drop"]
    print(f"{folder}: {sum(a == b for a, b in digests)} of {kept['samples']} files came back")
    for name, one in info.items():
        print(f"  {name}: {one['dataset_bytes'] / one['source_bytes']:.4f} of the sources")
    print(f"  originals: {kept['original_bytes'] / kept['samples']:.0f} bytes a sample")
    levels = zip(kept["levels"], dropped["levels"], strict=True)
    print("  levels grew by", *(f"{a['bytes'] / b['bytes'] - 1:.2%}" for a, b in levels))

    times: dict[str, list[float]] = {"keep": [], "drop": [], "jpegtran": []}
    for number in range(rounds):
        # Neither side is charged for starting its processes.
        start = cpu_seconds([[*PCR, "--version"]])
        for name in ("keep", "drop"):
            times[name].append(cpu_seconds([pack(folder, work / f"{name}{number}", name)]) - start)
        start = cpu_seconds([[*JPEGTRAN, TINY]] * len(names))
        times["jpegtran"].append(cpu_seconds([[*JPEGTRAN, folder / n] for n in names]) - start)
    for name, seconds in times.items() if rounds else ():
        ratio = statistics.median(times["jpegtran"]) / statistics.median(seconds)
        each = 1000 * statistics.median(seconds) / len(names)
        print(f"  {name}: {each:.2f} ms a file, {ratio:.2f} times as fast as jpegtran")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--rounds", type=int, default=3, help="0 leaves out the timing")
    arguments = parser.parse_args()
    for source in arguments.folders:
        with tempfile.TemporaryDirectory() as scratch:
            measure(source, Path(scratch), arguments.rounds)
