"""The labels of a multi-label dataset, as rows of 0 and 1."""

import operator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._blend import Blend
from ._dataset import Dataset

# The field in which `pack(multi_label=True)` stores each sample's class numbers.
FIELD = "labels"


def width(dataset: Dataset | Blend, multi_hot: bool | int) -> int | None:
    """The number of columns that a loader's `multi_hot` asks for, or None if it is off."""
    if multi_hot is False:
        return None
    if dataset.fields.get(FIELD) != "ints":
        raise ValueError(
            f"multi_hot needs lists of class numbers in the field {FIELD!r}; pack the dataset with "
            "multi_label=True, or --multi-label"
        )
    if multi_hot is True and not dataset.classes:
        raise ValueError("this dataset has no class names; give multi_hot the number of classes")
    count = len(dataset.classes) if multi_hot is True else operator.index(multi_hot)
    if count < max(len(dataset.classes), 1):
        raise ValueError(f"invalid multi_hot: {count} is fewer than the dataset's classes")
    return count


def encode(lists: list[Any], classes: int) -> NDArray[np.float32]:
    """A row for each list of class numbers. None is a sample without classes."""
    rows = np.zeros((len(lists), classes), np.float32)
    for row, numbers in zip(rows, lists, strict=True):
        if numbers is not None and len(numbers):
            if numbers.min() < 0 or numbers.max() >= classes:
                raise ValueError(f"the labels {numbers} do not fit multi_hot's {classes} classes")
            row[numbers] = 1
    return rows
