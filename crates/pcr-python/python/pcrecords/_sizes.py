"""`loader.size`: each view's output size, as Python shows and takes it."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

# The side of a square, the longest side among buckets, or (height, width).
Size: TypeAlias = int | tuple[int, int]
# One view's width and height in each bucket, as the binding gives them.
Shapes: TypeAlias = Sequence[tuple[int, int]]


def shown(shapes: Shapes) -> Size:
    (width, height), *others = shapes
    return max(map(max, shapes)) if others or width == height else (height, width)


def longest_sides(given: Any, built: Sequence[Shapes], several_views: bool) -> list[int]:
    """What the binding takes for `loader.size = given`. It checks the numbers and their count."""
    is_one = np.isscalar(given) or getattr(given, "ndim", 1) == 0
    sizes = [given] if is_one or (not several_views and len(given) == 2) else list(given)
    return [_longest(size, built[min(view, len(built) - 1)]) for view, size in enumerate(sizes)]


def _longest(size: Any, built: Shapes) -> Any:
    size = np.asarray(size).tolist()
    if not isinstance(size, list):
        return size
    (width, height), longest = built[0], max(size, default=0)
    scaled = [max(side * longest // max(width, height), 1) for side in (height, width)]
    if len(built) > 1 or size != scaled:
        raise ValueError(
            f"invalid size: {tuple(size)} is not in proportion to what the loader was built with; "
            "give the longest side, or build another loader"
        )
    return longest
