"""Drawn boxes and masks for any photographs, about as many and as detailed as COCO's and VOC's."""

import io
import zlib
from pathlib import Path

import numpy as np
from job import Job
from numpy.typing import NDArray
from PIL import Image, ImageDraw

OBJECTS, CLASSES, CORNERS = 7, 20, 60
BORDER = 255


def outlines(path: Path) -> tuple[tuple[int, int], NDArray[np.float64], NDArray[np.int64]]:
    """The image's size, and each object's ragged outline and class."""
    size, random = Image.open(path).size, np.random.default_rng(zlib.crc32(path.name.encode()))
    angles = np.linspace(0, 2 * np.pi, CORNERS, endpoint=False)
    circle = np.stack([np.cos(angles), np.sin(angles)], 1)
    radii = random.uniform(0.05, 0.3, (OBJECTS, 1, 2)) * random.uniform(
        0.8, 1, (OBJECTS, CORNERS, 1)
    )
    points = random.uniform(0.1, 0.9, (OBJECTS, 1, 2)) + radii * circle
    return size, points.clip(0, 1) * size, random.integers(1, CLASSES + 1, OBJECTS)


def boxes(path: Path) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    _, points, classes = outlines(path)
    return np.hstack([points.min(1), points.max(1)]).astype(np.float32), classes


def mask(job: Job, path: Path) -> bytes:
    """A palette PNG, with a border around each object as VOC has."""
    kept = job.work / f"{job.images.name}-masks" / f"{path.parent.name}-{path.name}.png"
    if not kept.exists():
        size, points, classes = outlines(path)
        image, file = Image.new("P", size), io.BytesIO()
        image.putpalette(np.random.default_rng(0).bytes(3 * 256))
        pen = ImageDraw.Draw(image)
        for outline, value in zip(points, classes.tolist(), strict=True):
            pen.polygon(outline.ravel().tolist(), value)
            pen.line([*outline.ravel(), *outline[0]], BORDER, width=3)
        image.save(file, "PNG")
        kept.parent.mkdir(exist_ok=True)
        kept.write_bytes(file.getvalue())
    return kept.read_bytes()


def packed(job: Job, ladder: str) -> Path:
    import pcrecords

    output = job.copy(f"{ladder}-annotated.pcr")
    if not output.exists():
        with pcrecords.Writer(output, ladder=ladder, train_size=job.size) as writer:
            for path in job.files():
                edges, classes = boxes(path)
                fields = {"boxes": edges, "box_labels": classes, "mask": mask(job, path)}
                writer.add(f"{path.parent.name}/{path.name}", path, fields=fields)
    return output
