"""Drawn shapes with their annotations, and ways to find the shapes again in an output."""

import io
import warnings

import numpy as np
from PIL import Image

import pcrecords

IGNORE = 255
# Each class's colour. Padding is black.
COLOURS = {0: (255, 255, 255), 1: (255, 0, 0), 2: (0, 255, 0), 3: (0, 0, 255), IGNORE: (0, 0, 0)}
SIZE = 311, 233
# Near the middle, so that a rotation does not clip them.
BOXES = np.array([[93, 71, 139, 107], [161, 63, 211, 119], [113, 131, 187, 163]])
LABELS = [1, 2, 3]
ROLES = {"boxes": "boxes", "box_labels": "per_box", "keypoints": "keypoints", "mask": "mask"}
# What turns an upright image into the one that is stored under each EXIF orientation.
_STORE = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def mask(scale=1):
    values = np.zeros((SIZE[1] * scale, SIZE[0] * scale), np.uint8)
    for (x1, y1, x2, y2), label in zip(BOXES * scale, LABELS, strict=True):
        values[y1:y2, x1:x2] = label
    return values


def palette_image(values):
    image = Image.fromarray(values)
    image.putpalette([level for label in range(256) for level in COLOURS.get(label, (9, 9, 9))])
    return image


def keypoints(scale=1):
    """For each box, a visible point on its left and a hidden one on its right."""
    points = [[[x1 + 8, y1 + 9, 2], [x2 - 8, y2 - 9, 1]] for x1, y1, x2, y2 in BOXES]
    return np.array(points, np.float64) * [scale, scale, 1]


def encode(image, format="PNG", **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def photograph(orientation=1, format="JPEG", scale=1):
    """A file that shows the scene once it is turned upright."""
    image = palette_image(mask(scale)).convert("RGB")
    image = image.transpose(_STORE[orientation]) if orientation > 1 else image
    exif = Image.Exif()
    exif[0x0112] = orientation
    return encode(image, format, exif=exif, quality=100, subsampling=0)


def fields(scale=1):
    return {
        "boxes": BOXES * float(scale),
        "box_labels": LABELS,
        "keypoints": keypoints(scale).reshape(len(BOXES), -1),
        "mask": encode(palette_image(mask(scale))),
    }


def pack(location, samples, **options):
    """`samples` has each key's file and fields."""
    with warnings.catch_warnings(), pcrecords.Writer(location, **options) as writer:
        warnings.filterwarnings("ignore", ".*which is lossy")
        for key, (file, values) in samples.items():
            writer.add(key, file, fields=values)
    return pcrecords.Dataset(location)


def pack_orientations(location, format="JPEG", scale=1, **options):
    samples = {str(n): (photograph(n, format, scale), fields(scale)) for n in range(1, 9)}
    return pack(location, samples, **options)


def classes_seen(image):
    """The class whose colour is nearest to each pixel of an H×W×3 image."""
    colours = np.array(list(COLOURS.values()), np.float32)
    distances = (colours**2).sum(1) - 2 * np.asarray(image, np.float32) @ colours.T
    return np.array(list(COLOURS))[distances.argmin(-1)]


def extent(found):
    """The x1, y1, x2, y2 around the true pixels."""
    (across,), (down,) = found.any(0).nonzero(), found.any(1).nonzero()
    return np.array([across[0], down[0], across[-1] + 1, down[-1] + 1])
