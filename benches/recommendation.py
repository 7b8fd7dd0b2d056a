"""Checks the level that `pcr report` recommends against pretrained models.

    pip install ./crates/pcr-python torch timm
    python benches/recommendation.py imagenet --labels labels.csv
    python benches/recommendation.py flowers

It packs some of the images with each ladder, and gives the models the training crops that the
report measured, at the recommended level and the one below it. Without --labels, the images lie in
class folders, and a linear classifier on each model's outputs tells those classes apart.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from accuracy import read_labels
from accuracy_models import MODELS, Model
from accuracy_scores import Logits, Score
from numpy.typing import NDArray

import pcrecords

PCR = [sys.executable, "-m", "pcrecords"]
BATCH_SIZE = 8
FOLDS = 10


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("images", type=Path, help="a folder of folders of JPEGs")
    add("--labels", type=Path, help="columns: path (from this file) and label (0 to 999)")
    add("--ladders", nargs="*", default=["adaptive", "spectral", "libjpeg"])
    add("--earlier", metavar="PROGRAM", help="also pack `adaptive` with this older build of pcr")
    add("--models", nargs="+", choices=MODELS, default=["resnet18", "resnet50"])
    add("--limit", type=int, default=200, metavar="N", help="how many images (default: 200)")
    add("--threads", type=int, metavar="N", help="for the models")
    add("--cache", type=Path, default=Path(__file__).parents[1] / "target/accuracy.sqlite")
    args = parser.parse_args()
    if args.limit < FOLDS:
        parser.error(f"--limit must be at least {FOLDS}")
    return args


def pcr(program: list[str], *words: object) -> dict[str, Any]:
    ran = subprocess.run([*program, *map(str, words), "--json"], capture_output=True, text=True)
    if ran.returncode:
        sys.exit(ran.stderr)
    return dict(json.loads(ran.stdout))


def copy_some(images: Path, count: int, folder: Path) -> None:
    """Copies evenly spaced images, under the same names."""
    files = sorted(images.glob("*/*"))
    if len(files) < count:
        sys.exit(f"{images} has only {len(files)} files in its folders; give a lower --limit")
    for file in (files[number * len(files) // count] for number in range(count)):
        (folder / file.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, folder / file.relative_to(images))


def logits(model: Model, data: pcrecords.Dataset, level: int) -> Logits:
    options: dict[str, Any] = {"order": "sequential", "tail": "keep", "rank": 0, "world_size": 1}
    loader = pcrecords.Loader(data, BATCH_SIZE, level=level, threads=1, **options)
    return np.concatenate([model.logits(batch.images) for batch in loader])


def probe(source: Logits, labels: NDArray[np.int64], other: Logits) -> Logits:
    """Each row of `other`, classified by ridge regression on the other folds of `source`."""
    targets, folds = np.eye(labels.max() + 1)[labels], np.arange(len(labels)) % FOLDS
    scores = np.empty(targets.shape, np.float32)
    for held in (folds == fold for fold in range(FOLDS)):
        mean = source[~held].mean(0)
        known = source[~held] - mean
        gram = known @ known.T
        ridge = 0.3 * gram.diagonal().mean() * np.eye(len(gram))
        weights = known.T @ np.linalg.solve(gram + ridge, targets[~held])
        scores[held] = (other[held] - mean) @ weights
    return scores


def cells(source: Logits, found: Logits, labels: NDArray[np.int64], is_imagenet: bool) -> list[str]:
    score = answers = Score(found, source, labels)
    if not is_imagenet:
        answers = Score(probe(source, labels, found), probe(source, labels, source), labels)
    change = f"{answers.top1_change():+.1f}"
    return [f"{score.kl.mean():.3f}", f"{100 * answers.right.mean():.1f}", change]


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def check(args: argparse.Namespace, folder: Path) -> None:
    copy_some(args.images, args.limit, folder / "images")
    models = [Model(name, args.cache, False, args.threads) for name in args.models]
    ladders = [(ladder, ladder, PCR) for ladder in args.ladders]
    if args.earlier:
        ladders.append(("earlier adaptive", "adaptive", [args.earlier]))
    columns = [cell for name in args.models for cell in (f"{name}: KL", "top-1", "− source")]
    row("ladder", "level", "bytes", "detail lost", "MS-SSIM", *columns)
    row("---", "---", *["--:"] * (3 + len(columns)))
    for number, (name, ladder, program) in enumerate(ladders):
        path = folder / f"{number}.pcr"
        pcr(program, "pack", folder / "images", "-o", path, "--ladder", ladder, "--format=folder")
        report = pcr(PCR, "report", path, "--samples", args.limit, "--examples", 0)
        data, recommended = pcrecords.Dataset(path), report["recommended_level"]
        labels = data.labels()
        if args.labels:
            labels = np.array(read_labels(args.labels, args.images, data.keys()))
        sources = [logits(model, data, data.levels) for model in models]
        for figures in report["levels"][max(recommended - 2, 0) : recommended]:
            level, scores = figures["level"], []
            for model, source in zip(models, sources, strict=True):
                scores += cells(source, logits(model, data, level), labels, bool(args.labels))
            row(
                name,
                f"{level}, recommended" if level == recommended else level,
                f"{figures['bytes'] / report['source_bytes']:.3f}",
                f"{figures['training']['detail_loss']:.1%}",
                f"{figures['ms_ssim']:.3f}",
                *scores,
            )


def main() -> None:
    args = arguments()
    try:
        with tempfile.TemporaryDirectory() as folder:
            check(args, Path(folder))
    except OSError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
