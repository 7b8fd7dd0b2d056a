"""Hugging Face datasets and torchvision's ImageFolder as sources, by their files' own bytes.

Neither library is imported here unless one of its objects is given.
"""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _fields
from ._errors import warn

# The image's name, its bytes or path, and the other columns as typed fields.
Row = tuple[str | None, bytes | str | None, list[tuple[str, str, Any]]]


@dataclass
class Rows:
    """One split, as the packer reads it. `open` starts on its rows each time that it is called."""

    name: str
    split: str | None
    image_column: str
    columns: list[str]
    classes: dict[str, list[str]]
    open: Callable[[], Iterator[Row]]


def as_rows(source: Any, image_column: str | None) -> list[Rows] | None:
    """The splits of a dataset or of a dictionary of them. None for anything else."""
    if not isinstance(source, Mapping):
        rows = _one_split(source, None, image_column)
        return None if rows is None else [rows]
    splits = []
    for split, dataset in source.items():
        if (rows := _one_split(dataset, str(split), image_column)) is None:
            kind = type(dataset).__name__
            raise TypeError(f"split {split!r} is a {kind}, and no datasets.Dataset or ImageFolder")
        splits.append(rows)
    return splits


def _one_split(source: Any, split: str | None, image_column: str | None) -> Rows | None:
    if hasattr(source, "features") and hasattr(source, "with_format"):
        return _of_hugging_face(source, split, image_column)
    whole, chosen = source, None
    # A torch Subset, which `random_split` gives.
    while hasattr(whole, "dataset") and hasattr(whole, "indices"):
        chosen = list(whole.indices) if chosen is None else [whole.indices[at] for at in chosen]
        whole = whole.dataset
    if hasattr(whole, "samples") and hasattr(whole, "class_to_idx"):
        return _of_image_folder(whole, chosen, split)
    return None


def _of_image_folder(folder: Any, chosen: list[int] | None, split: str | None) -> Rows:
    if getattr(folder, "target_transform", None) is not None:
        warn("the ImageFolder's target_transform is not applied: labels are its class numbers")
    root = os.fsdecode(getattr(folder, "split_folder", folder.root))
    samples = folder.samples if chosen is None else [folder.samples[at] for at in chosen]
    # torchvision's ImageNet has several names for each class, and one WordNet id.
    numbers = getattr(folder, "wnid_to_idx", folder.class_to_idx)
    names = sorted(numbers, key=numbers.get)
    has_names = [numbers[name] for name in names] == list(range(len(names)))

    def rows() -> Iterator[Row]:
        for path, label in samples:
            key = _key(os.path.relpath(path, root))
            yield key, os.path.abspath(path), [("label", "int", int(label))]

    classes = {"label": [str(name) for name in names]} if has_names else {}
    return Rows(split or "ImageFolder", split, "image", ["label"], classes, rows)


def _of_hugging_face(dataset: Any, split: str | None, image_column: str | None) -> Rows:
    # A stream may not know its columns before its first rows have been read.
    features = dataset.features or dataset._resolve_features().features
    images = [name for name, feature in features.items() if type(feature).__name__ == "Image"]
    if image_column is None and (len(images) == 1 or "image" in images):
        image_column = "image" if "image" in images else images[0]
    if image_column is None or image_column not in features:
        raise ValueError(
            f"pass `image_column` with the column that holds image files or their paths; the "
            f"dataset has {list(features)}"
        )
    column, classes = image_column, {}
    for name, feature in features.items():
        label = feature[0] if isinstance(feature, list) else getattr(feature, "feature", feature)
        if hasattr(label, "names"):
            classes[name] = list(label.names)

    def rows() -> Iterator[Row]:
        # Arrow's own values are neither decoded nor transformed.
        for batch in dataset.with_format("arrow").iter(batch_size=32):
            for row in batch.to_pylist():
                name, image = _file(row.pop(column))
                fields = [f for other, value in row.items() for f in _typed(other, value)]
                yield name, image, fields

    others = [name for name in features if name != column]
    return Rows(split or "dataset", split, column, others, classes, rows)


def _file(cell: Any) -> tuple[str | None, bytes | str | None]:
    """The name of the file in a cell, and its bytes or its path on this machine."""
    if cell is None or isinstance(cell, bytes):
        return None, cell
    if not isinstance(cell, str | dict):
        raise TypeError(f"the image column holds a {type(cell).__name__}, and no files or paths")
    data, path = (None, cell) if isinstance(cell, str) else (cell.get("bytes"), cell.get("path"))
    if path is None or data is not None:
        return path and _key(path), data
    if "://" in path:
        from datasets.utils.file_utils import xopen

        with xopen(path, "rb") as file:
            return _key(path), file.read()
    return _key(path), os.path.abspath(path) if os.path.isfile(path) else None


def _key(path: str) -> str:
    """A relative path as it is. Of any other, only the folder and the name mean much."""
    inner = path.split("::")[0].split("://")[-1].replace(os.sep, "/")
    key = "/".join(inner.split("/")[-2:]).lstrip("/") if os.path.isabs(inner) else inner
    return os.fsencode(key).decode(errors="backslashreplace")


def _typed(name: str, value: Any) -> Iterator[tuple[str, str, Any]]:
    """A cell's fields, as those of a Parquet file: a struct's members are fields of their own."""
    if isinstance(value, dict) and value.keys() == {"bytes", "path"}:
        value = _file(value)[1]
        if isinstance(value, str):
            with open(value, "rb") as file:
                value = file.read()
    if isinstance(value, dict):
        for member, inner in value.items():
            yield from _typed(f"{name}.{member}", inner)
    elif value is not None:
        try:
            yield name, *_fields.typed(value)
        except (TypeError, ValueError):
            yield name, *_fields.typed(_as_json(value))


def _as_json(value: Any) -> Any:
    """Dates and decimals become text, bytes become hex digits, and NaN becomes None."""
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    if isinstance(value, dict):
        return {str(key): _as_json(item) for key, item in value.items()}
    if isinstance(value, float):
        return value if np.isfinite(value) else None
    if isinstance(value, bytes):
        return value.hex()
    return value if value is None or isinstance(value, int | str) else str(value)
