"""Changing a dataset without packing it again."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypedDict

import numpy as np

from . import _fields, _native
from ._dataset import Dataset
from ._errors import warn
from ._pack import _texts
from ._types import Location, StorageOptions


class EditSummary(TypedDict):
    """What `edit` changed, or would change: the object that `pcr edit --json` prints."""

    samples: int
    removed: int
    relabelled: int
    changed_values: int
    new_classes: list[str]
    renamed_classes: dict[str, str]
    new_fields: dict[str, str]
    dropped_fields: list[str]
    records: int
    rewritten_records: int
    rewritten_bytes: int
    already_committed: bool
    dry_run: bool
    warnings: list[str]


def edit(
    dataset: Location,
    *,
    set: Location | Mapping[str, Any] | Iterable[Mapping[str, Any]] | Any = None,
    remove: Location | Iterable[str] = (),
    drop_field: str | Iterable[str] = (),
    rename_class: Mapping[str, str] | None = None,
    dry_run: bool = False,
    clear_empty: bool = False,
    file_column: str | Iterable[str] = (),
    exact_labels: bool = False,
    encoding: str | None = None,
    storage_options: StorageOptions | None = None,
) -> EditSummary:
    """Changes labels, fields and class names, and removes samples, as `pcr edit` does.

        pcrecords.edit("train.pcr", set={"cat/7.jpg": "dog"}, remove=["cat/9.jpg"])

    Only the records that change are rewritten, and all changes take effect together. A `Dataset`
    or `Loader` that is already open does not see them: open it again.

    Args:
        dataset: The dataset's folder or URL.
        set: New labels and values. It is a mapping from each key to its label, or to a mapping
            with "label" and fields; or rows of such mappings that also have "key"; or a pandas
            `DataFrame` with those columns; or the path of such a table. A label is a class name,
            an integer, or a list of those in a multi-label dataset. In a mapping, None takes a
            label or value away.
        remove: A list of the keys of samples to remove, or the path of a file with one on each
            line. The samples after them get lower ids.
        drop_field: Fields to drop, with all their values.
        rename_class: Each class's old name and its new one. It keeps its number.
        dry_run: Check the changes and tell what they would do, without writing anything.
        clear_empty: Let a gap in a table or `DataFrame` take the label or value away. By default
            it changes nothing.
        file_column: A table's columns whose files are stored as bytes, each as "NAME" or
            "NAME=FOLDER".
        exact_labels: Take a table's label that differs from a class only in letter case or the
            like for a new class.
        encoding: The encoding of a file that is neither UTF-8 nor UTF-16.
        storage_options: How to reach a URL, as for `Dataset`.

    Raises:
        ValueError: A key is unknown, or a change does not fit. The dataset is as it was.
        PackError: The same, for a row of a file.
    """
    options: dict[str, Any] = {
        "drop_field": _texts(drop_field),
        "rename_class": list((rename_class or {}).items()),
        "dry_run": dry_run,
        "clear_empty": clear_empty,
        "file_column": _texts(file_column),
        "exact_labels": exact_labels,
        "encoding": encoding,
        "storage_options": storage_options,
        "remove": [],
    }
    if not isinstance(remove, str | os.PathLike):
        options["remove"] = [_key(key) for key in remove]
    elif os.path.exists(remove):
        options["removal_list"] = os.fsdecode(remove)
    else:
        path = os.fsdecode(remove)
        raise FileNotFoundError(f"there is no file {path!r}; to remove one key, give it in a list")
    labels, fields = [], []
    if isinstance(set, str | os.PathLike):
        options["table"] = os.fsdecode(set)
    elif set is not None:
        for key, name, value in _cells(set, clear_empty):
            try:
                if str(name).lower() == "label":
                    labels.append((key, _label(value)))
                else:
                    fields.append((key, name, None if value is None else _fields.typed(value)))
            except (TypeError, ValueError) as error:
                raise type(error)(f"key {key!r}, {name!r}: {error}") from None
    if any(isinstance(label, int) for _, label in labels):
        _refuse_ambiguous(labels, Dataset(dataset, storage_options=storage_options).classes)
    if any(name == "class" for _, name, _ in fields):
        warn('"class" is set as a field; a label comes from "label"')
    summary = _native.edit(os.fsdecode(dataset), labels, fields, options)
    for warning in summary["warnings"]:
        warn(warning)
    return summary


def _refuse_ambiguous(labels: list[tuple[str, Any]], classes: list[str]) -> None:
    """Classes that are named 1, 2 and 10 have the numbers 0, 2 and 1, and a loader gives those."""
    if not all(name.lstrip("+-").isdecimal() for name in classes):
        return
    for key, label in labels:
        if isinstance(label, int) and 0 <= label < len(classes) and int(classes[label]) != label:
            raise ValueError(
                f"key {key!r}: the label {label} could be the class {str(label)!r}, or the number "
                f"of the class {classes[label]!r}; give the name as text"
            )


def _cells(changes: Any, clear_empty: bool) -> Iterator[tuple[str, str, Any]]:
    """The key, column and value of each change."""
    rows: Iterable[tuple[Any, Any]]
    if hasattr(changes, "columns") and hasattr(changes, "isna"):
        rows = _frame_rows(changes, clear_empty)
    elif hasattr(changes, "items"):
        rows = changes.items()
    else:
        rows = (_without_key(row) for row in changes)
    for key, row in rows:
        for name, value in row.items() if isinstance(row, Mapping) else [("label", row)]:
            yield _key(key), name, None if value is np.ma.masked else value


def _frame_rows(frame: Any, clear_empty: bool) -> Iterator[tuple[Any, Any]]:
    if "key" not in frame.columns and frame.index.name == "key":
        frame = frame.reset_index()
    for row, gaps in zip(frame.to_dict("records"), frame.isna().to_dict("records"), strict=True):
        filled = {name: value for name, value in row.items() if not gaps[name]}
        yield _without_key({**dict.fromkeys(row), **filled} if clear_empty else filled)


def _without_key(row: Any) -> tuple[Any, Any]:
    if not isinstance(row, Mapping) or "key" not in row:
        raise ValueError(f'each row needs a "key", and this one has none: {row!r:.200}')
    return row["key"], {name: value for name, value in row.items() if name != "key"}


def _key(key: Any) -> str:
    if not isinstance(key, str):
        raise TypeError(
            f"a key is text, and {key!r} is not; `Dataset.key` gives an id's key, and pandas "
            "keeps one such as 007 with dtype=str"
        )
    return key


def _label(value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple | set | frozenset):
        return [_label(item) for item in value]
    # pandas has the integers of a column with gaps as floats.
    if isinstance(value, float) and math.isfinite(value) and value == int(value):
        return int(value)
    if value is None or isinstance(value, str | int):
        return value
    raise TypeError(f"{value!r:.200} is no label; give a class name, an integer or a list of them")
