"""Measures bytes against a pretrained model's accuracy, for levels of several ladders.

    pip install ./crates/pcr-python torch timm transformers matplotlib
    python benches/accuracy.py IMAGES labels.csv adaptive libjpeg:2,5,6 --plot accuracy.svg

Every crop comes from the real loader, and is the same for one key under every ladder. "Source" is
level `full`, which has the source's coefficients. The Markdown tables go to standard output.
"""

import argparse
import csv
import json
import math
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from accuracy_models import MODELS, Model, Pixels, digest
from accuracy_scores import Logits, Point, Score, plot, table

import pcrecords

TASKS = {"centre": "eval", "random": "train"}
MIDPOINTS: dict[str, list[bool | None]] = {
    "default": [None],
    "off": [False],
    "on": [True],
    "both": [False, True],
}
BATCH_SIZE = 16


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("images", type=Path, help="a folder of JPEGs")
    add("labels", type=Path, help="columns: path (from this file) and label (0 to 999)")
    add(
        "points",
        nargs="*",
        default=["adaptive", "spectral", "libjpeg"],
        metavar="LADDER[:LEVEL,...]",
        help="a ladder's name, its file, or a dataset packed from the images; "
        "a level is a number, standard or full (default: all levels of the built-in ladders)",
    )
    add("--models", nargs="+", choices=MODELS, default=["resnet18"], help="default: resnet18")
    add("--crops", nargs="+", choices=TASKS, default=list(TASKS), help="default: both")
    add("--midpoint", choices=MIDPOINTS, default="default", help="the loader's option")
    add("--baseline", metavar="LADDER:LEVEL", help="compare each row with this level")
    add("--limit", type=int, metavar="N", help="give the models only N of the images")
    add("--seed", type=int, default=0, help="of the random crops")
    add("--threads", type=int, metavar="N", help="for packing and for the models")
    add("--float32", action="store_true", help="even where the processor has bfloat16")
    add("--cache", type=Path, default=Path(__file__).parents[1] / "target/accuracy.sqlite")
    add("--pcr", metavar="PROGRAM", help="pack with this build (default: the Python package's)")
    add("--plot", type=Path, metavar="FILE.svg")
    args = parser.parse_intermixed_args()
    if args.limit is not None and args.limit < 2:
        parser.error("--limit must be at least 2")
    if args.threads is not None and args.threads < 1:
        parser.error("--threads must be at least 1")
    if args.plot and not args.plot.parent.is_dir():
        parser.error(f"there is no folder {args.plot.parent} for the plot")
    if args.baseline and (":" not in args.baseline or "," in args.baseline.rpartition(":")[2]):
        parser.error("--baseline takes one level, such as libjpeg:5")
    return args


@dataclass
class Packed:
    dataset: pcrecords.Dataset
    info: dict[str, Any]


class Datasets:
    """The images under each ladder that was asked for."""

    def __init__(self, args: argparse.Namespace, folder: Path) -> None:
        self.args, self.folder = args, folder
        self.ladders: dict[str, Packed] = {}

    def points(self, text: str) -> list[Point]:
        """The levels that `LADDER[:LEVEL,...]` names, with the loader's default for `midpoint`."""
        ladder, _, levels = text.rpartition(":") if ":" in text else (text, "", "")
        if ladder not in self.ladders:
            self.ladders[ladder] = self._pack(ladder)
        info = self.ladders[ladder].info
        rows = {str(row["level"]): row for row in info["levels"]}
        names = levels.split(",") if levels else list(rows)
        rows |= {"standard": rows[str(info["standard_level"])], "full": info["levels"][-1]}
        if unknown := [name for name in names if name not in rows]:
            sys.exit(f"{ladder} has no level {unknown[0]!r}; give one of {', '.join(rows)}")
        source, fitted = info["source_bytes"], bool(info["fitted_for_midpoint"])
        return [
            Point(ladder, row["level"], row["bytes"] / source, row is rows["standard"], fitted)
            for row in map(rows.__getitem__, names)
        ]

    def crops(self, point: Point, crop: str) -> Iterator[Pixels]:
        """Batches in the order of ids, which the packer has shuffled by key."""
        dataset = self.ladders[point.ladder].dataset
        options: dict[str, Any] = {"task": TASKS[crop], "order": "sequential", "tail": "keep"}
        loader = pcrecords.Loader(
            dataset,
            BATCH_SIZE,
            level=point.level,
            midpoint=point.midpoint,
            seed=self.args.seed,
            subset=np.arange(len(dataset))[: self.args.limit],
            threads=1,
            rank=0,
            world_size=1,
            **options,
        )
        return (batch.images for batch in loader)

    def source(self, crop: str) -> Point:
        """One ladder's last level, after checking that all the others give the same pixels."""
        fulls = [self.points(f"{ladder}:full")[0] for ladder in self.ladders]
        pixels = [
            [digest(image) for batch in self.crops(full, crop) for image in batch] for full in fulls
        ]
        for full, found in zip(fulls, pixels, strict=True):
            if found != pixels[0]:
                sys.exit(
                    f"{full.ladder} and {fulls[0].ladder} give different {crop} crops at full; "
                    "pack both from the same images with the same seed"
                )
        return fulls[0]

    def _pack(self, ladder: str) -> Packed:
        path = Path(ladder)
        if not (path / "manifest.pcr").is_file():
            path = self.folder / f"{len(self.ladders)}.pcr"
            threads = [f"--threads={self.args.threads}"] if self.args.threads else []
            options = [f"--ladder={ladder}", "--on-error=fail", *threads]
            self._pcr("pack", str(self.args.images.absolute()), "-o", str(path), *options)
        info = self._pcr("info", str(path.absolute()))
        if info["reencoded"]:
            note(f"{info['reencoded']} images were re-encoded, so full is not quite their source")
        return Packed(pcrecords.Dataset(path), info)

    def _pcr(self, *words: str) -> dict[str, Any]:
        program = [self.args.pcr] if self.args.pcr else [sys.executable, "-m", "pcrecords"]
        ran = subprocess.run([*program, *words, "--json"], stdout=subprocess.PIPE)
        if ran.returncode:
            sys.exit(ran.returncode)
        return dict(json.loads(ran.stdout))


def read_labels(labels: Path, images: Path, keys: list[str]) -> list[int]:
    with labels.open(newline="", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file, restval=""))
    if not all("path" in row and row.get("label", "").isdecimal() for row in rows):
        sys.exit(f"{labels} needs the columns path and label, with a number for each label")
    by_path = {(labels.parent / row["path"]).resolve(): int(row["label"]) for row in rows}
    paths = [(images / key).resolve() for key in keys]
    if missing := [path for path in paths if by_path.get(path, math.inf) >= 1000]:
        sys.exit(f"{labels} has no label from 0 to 999 for {str(missing[0])!r}; add one")
    return [by_path[path] for path in paths]


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def measure(args: argparse.Namespace, datasets: Datasets) -> None:
    baseline = datasets.points(args.baseline)[0] if args.baseline else None
    points = [baseline] if baseline else []
    for point in (point for text in args.points for point in datasets.points(text)):
        points += [
            point if midpoint is None else replace(point, midpoint=midpoint)
            for midpoint in MIDPOINTS[args.midpoint]
        ]
    points = sorted(set(points))
    sources = {crop: datasets.source(crop) for crop in args.crops}
    keys = datasets.ladders[points[0].ladder].dataset.keys()[: args.limit]
    labels = np.array(read_labels(args.labels, args.images, keys))

    def logits(model: Model, point: Point, crop: str) -> Logits:
        before = model.inferred
        found = np.concatenate([model.logits(batch) for batch in datasets.crops(point, crop)])
        note(f"{model.name}, {crop}, {point}: {model.inferred - before} new of {len(found)} crops")
        return found

    panels = {}
    for name in args.models:
        model = Model(name, args.cache, args.float32, args.threads)
        for crop, full in sources.items():
            source = logits(model, full, crop)
            scores = {point: Score(logits(model, point, crop), source, labels) for point in points}
            panels[f"{model.name}, {crop} crops"] = scores
            print(f"### {model.name} ({model.precision}), {crop} crops of {len(keys)} images\n")
            print(table(scores, baseline), end="\n\n", flush=True)
    print("Bytes are a share of the source files, index included. Intervals are paired, at 95%.")
    if args.plot:
        plot(panels, args.plot)


def main() -> None:
    args = arguments()
    try:
        with tempfile.TemporaryDirectory() as folder:
            measure(args, Datasets(args, Path(folder)))
    except OSError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
