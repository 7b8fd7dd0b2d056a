"""Sets of large and very small images, made from the given photographs."""

import random
from functools import partial
from itertools import product
from pathlib import Path

from PIL import Image, ImageOps


def mosaics(sizes: list[tuple[int, int]], sources: list[Path], folder: Path) -> None:
    """Tiles keep their resolution, so the detail per pixel is real."""
    tiles = [ImageOps.fit(Image.open(path).convert("RGB"), (500, 375)) for path in sources[:256]]
    choose = random.Random(0).choice
    for index, (width, height) in enumerate(sizes):
        mosaic = Image.new("RGB", (width, height))
        for y, x in product(range(0, height, 375), range(0, width, 500)):
            mosaic.paste(choose(tiles), (x, y))
        mosaic.save(folder / f"{index}.jpg", quality=90, subsampling="4:2:0")


def small(sources: list[Path], folder: Path) -> None:
    """Eight 64×64 thumbnails of each photograph."""
    for index, path in enumerate(sources):
        thumbnail = ImageOps.fit(Image.open(path).convert("RGB"), (64, 64))
        for turn, image in enumerate([thumbnail, *map(thumbnail.transpose, Image.Transpose)]):
            image.save(folder / f"{index}-{turn}.jpg", quality=90, subsampling="4:2:0")


KINDS = {
    "large": partial(mosaics, [(4000, 3000)] * 64),
    "shaped": partial(mosaics, [(4000, 3000), (3000, 4000), (4240, 2832), (3464, 3464)] * 8),
    "2mp": partial(mosaics, [(1632, 1224), (1920, 1080), (1224, 1632)] * 32),
    "small": small,
}


def derive(kind: str, images: Path, work: Path) -> Path:
    root = work / f"{images.name}-{kind}"
    if not root.exists():
        unfinished = root.with_name(root.name + ".partial")
        (unfinished / "all").mkdir(parents=True, exist_ok=True)
        KINDS[kind](sorted(images.glob("*/*")), unfinished / "all")
        unfinished.rename(root)
    return root
