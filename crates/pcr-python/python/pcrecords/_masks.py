"""A writer's fields, of which masks become PNG."""

import io
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import _fields
from ._errors import warn

_Shape = Callable[[], tuple[int, int] | None]
_MAX_VALUE = np.iinfo(np.uint16).max


def typed(
    key: str, name: str, value: Any, masks: Sequence[str] | None, shape: _Shape
) -> tuple[str, Any]:
    """As `_fields.typed`. `shape` gives the upright image's height and width, if they are known."""
    is_named = name == "mask" if masks is None else name in masks
    if hasattr(value, "getexif"):
        if value.mode in ("I", "F") or value.mode.startswith("I;"):
            return _of_array(np.asarray(value), shape if is_named else lambda: None)
        if is_named:
            if value.mode not in ("P", "L", "1"):
                raise ValueError(
                    f"a mask has one number for each pixel, and this image is {value.mode}; turn "
                    "its colours into class numbers"
                )
            _check_shape((value.height, value.width), shape())
        if value.mode == "P":
            # Pillow would give a short palette fewer bits, and lose an index such as 255.
            value, palette = value.copy(), value.getpalette() or []
            value.putpalette(palette + [0] * (3 * 256 - len(palette)))
        file = io.BytesIO()
        value.save(file, "PNG")
        return "bytes", file.getvalue()
    if hasattr(value, "__array__"):
        array = np.asarray(value)
        if is_named and array.ndim > 1 and (masks is not None or array.dtype.kind in "biu"):
            try:
                return _of_array(array, shape)
            except ValueError as error:
                if masks is not None or array.ndim > 2:
                    raise
                # Programs for version 0.1 may keep any rows of numbers under this name.
                warn(f"sample {key!r}, field {name!r} is stored as rows of numbers: {error}")
        if name == "keypoints" and array.ndim == 3:
            value = array.reshape(len(array), array.shape[1] * array.shape[2])
        # `np.array([])` holds floats, and would make floats of every other sample's labels.
        elif array.shape == (0,):
            value = []
    return _fields.typed(value)


def _of_array(array: np.ndarray, shape: _Shape) -> tuple[str, Any]:
    if array.ndim == 3 and 1 in (array.shape[0], array.shape[2]):
        array = array[0] if array.shape[0] == 1 else array[:, :, 0]
    if array.ndim != 2 or array.size == 0:
        raise ValueError(f"a mask is an H×W array of class numbers, and not {array.shape}")
    _check_shape((array.shape[0], array.shape[1]), shape())
    is_whole = array.dtype.kind in "biu" or (array.dtype.kind == "f" and not (array % 1).any())
    if not is_whole or array.min() < 0 or array.max() > _MAX_VALUE:
        raise ValueError(
            f"a mask holds whole numbers from 0 to {_MAX_VALUE}, and this has {array.min()} to "
            f"{array.max()}; use 255 for pixels to ignore, or leave the field out of `masks`"
        )
    return "mask", np.ascontiguousarray(array, np.uint16)


def _check_shape(mask: tuple[int, int], image: tuple[int, int] | None) -> None:
    if image is not None and mask != image:
        remedy = "turn it as a viewer turns the image" if mask == image[::-1] else "resize it"
        raise ValueError(
            f"the mask is {mask[1]}×{mask[0]}, and the upright image is {image[1]}×{image[0]}; "
            f"{remedy}, or pass `masks=()` if it is no mask"
        )
