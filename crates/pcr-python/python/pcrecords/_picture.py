"""A batch as one picture, to see what a recipe does."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .transforms._stage import Values

if TYPE_CHECKING:
    from PIL.Image import Image

_GAP = 2
_COLUMNS = 8


def sheet(views: list[NDArray[Any]], values: Values, channels_last: bool) -> "Image":
    """The images in a grid, with any normalisation undone."""
    from PIL import Image

    views = [_pixels(v if channels_last else v.transpose(0, 2, 3, 1), values) for v in views]
    samples = len(views[0])
    columns = min(samples, _COLUMNS) if len(views) == 1 else 1
    width = sum(view.shape[2] + _GAP for view in views)
    height = max(view.shape[1] + _GAP for view in views)
    size = columns * width + _GAP, math.ceil(samples / columns) * height + _GAP
    picture = Image.new("RGB", size, "white")
    for sample in range(samples):
        left, top = sample % columns * width + _GAP, sample // columns * height + _GAP
        for view in views:
            rgb = np.broadcast_to(view[sample], (*view.shape[1:3], 3))
            picture.paste(Image.fromarray(rgb), (left, top))
            left += view.shape[2] + _GAP
    return picture


def _pixels(images: NDArray[Any], values: Values) -> NDArray[np.uint8]:
    if images.dtype == np.uint8:
        return images
    if values.dtype == "bfloat16":
        # numpy has no such type, so these are integers: the upper halves of floats.
        images = (images.astype(np.uint32) << 16).view(np.float32)
    mean, std = (np.array([*map(float, numbers)]) for numbers in (values.mean, values.std))
    pixels: NDArray[np.uint8] = (255 * (images * std + mean)).round().clip(0, 255).astype(np.uint8)
    return pixels
