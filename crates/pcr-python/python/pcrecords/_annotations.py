"""The `annotations` option, and a view's annotations as columns."""

from collections.abc import Mapping
from typing import Any

import numpy as np


def roles(given: object) -> dict[str, str]:
    """Each annotated field's role. The binding checks the names."""
    given = {} if given is None else given
    if not isinstance(given, Mapping):
        example = '{"boxes": "boxes", "box_labels": "per_box"}'
        raise TypeError(f"invalid annotations: give each field's role, as in {example}")
    return dict(given)


def column(native: Any) -> Any:
    """Gives a sample without objects the same kind of rows as the others, so that they join."""
    if not isinstance(native, list) or not isinstance(native[0], np.ndarray):
        return native
    row = max((array.shape[1:] for array in native), default=())
    return [array if len(array) else array.reshape(0, *row) for array in native]
