"""Sets of very large and very small images, made from the given photographs."""

import random
from pathlib import Path

from PIL import Image, ImageOps


def large(sources: list[Path], folder: Path, count: int = 64) -> None:
    """12-megapixel mosaics. Tiles keep their resolution, so the detail per pixel is real."""
    tiles = [ImageOps.fit(Image.open(path).convert("RGB"), (500, 375)) for path in sources[:256]]
    choose = random.Random(0).choice
    for index in range(count):
        mosaic = Image.new("RGB", (4000, 3000))
        for place in range(64):
            mosaic.paste(choose(tiles), (place % 8 * 500, place // 8 * 375))
        mosaic.save(folder / f"{index}.jpg", quality=90, subsampling="4:2:0")


def small(sources: list[Path], folder: Path) -> None:
    """Eight 64×64 thumbnails of each photograph."""
    for index, path in enumerate(sources):
        thumbnail = ImageOps.fit(Image.open(path).convert("RGB"), (64, 64))
        for turn, image in enumerate([thumbnail, *map(thumbnail.transpose, Image.Transpose)]):
            image.save(folder / f"{index}-{turn}.jpg", quality=90, subsampling="4:2:0")


def derive(kind: str, images: Path, work: Path) -> Path:
    root = work / f"{images.name}-{kind}"
    if not root.exists():
        partial = root.with_name(root.name + ".partial")
        (partial / "all").mkdir(parents=True, exist_ok=True)
        {"large": large, "small": small}[kind](sorted(images.glob("*/*")), partial / "all")
        partial.rename(root)
    return root
