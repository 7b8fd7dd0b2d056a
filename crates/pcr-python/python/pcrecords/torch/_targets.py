"""Annotations as tensors, and as the targets that torchvision's models take."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch

from .._batch import View

# The fields that torchvision knows under another name, as the packer names them.
_BOX_LABELS, _INSTANCE_MASK = "box_labels", "instance_mask"


def flatten(view: View) -> list[torch.Tensor]:
    """One tensor for each column of numbers, so that a batch takes few copies to a device."""
    tensors = []
    for column in filter(_has_numbers, (*view.annotations.values(), view.box_indices)):
        if isinstance(column, list):
            column = np.concatenate([array.ravel() for array in column])
        # Models compute in single precision, and some devices have nothing wider.
        is_double = column.dtype == np.float64
        tensors.append(torch.from_numpy(column.astype(np.float32) if is_double else column))
    return tensors


def put_back(view: View, tensors: Iterator[torch.Tensor]) -> None:
    """Replaces the view's arrays with the next of `tensors`, which `flatten` made of them."""

    def shaped(column: Any) -> Any:
        if not _has_numbers(column):
            return column
        if not isinstance(column, list):
            return next(tensors)
        parts = next(tensors).split([array.size for array in column])
        return [part.view(array.shape) for part, array in zip(parts, column, strict=True)]

    view.annotations = {name: shaped(column) for name, column in view.annotations.items()}
    view.box_indices = shaped(view.box_indices)


def targets(view: View, roles: Mapping[str, str]) -> Any:
    """A dictionary for each sample if there are objects, and otherwise the masks."""
    columns = dict(view.annotations)
    if set(roles.values()) == {"mask"}:
        return columns if len(columns) > 1 else next(iter(columns.values()))
    for name, role in roles.items():
        if role in ("boxes", "keypoints"):
            columns.setdefault(role, columns[name])
    if roles.get(_BOX_LABELS) == "per_box":
        columns.setdefault("labels", columns[_BOX_LABELS])
    if roles.get(_INSTANCE_MASK) == "mask" and view.box_indices and "masks" not in columns:
        pairs = zip(columns[_INSTANCE_MASK], view.box_indices, strict=True)
        columns["masks"] = [(mask == kept[:, None, None] + 1).byte() for mask, kept in pairs]
    return [dict(zip(columns, items, strict=True)) for items in zip(*columns.values(), strict=True)]


def _has_numbers(column: Any) -> bool:
    return isinstance(column[0] if isinstance(column, list) else column, np.ndarray)
