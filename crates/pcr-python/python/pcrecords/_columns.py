"""A dataset's labels and fields as a table."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from ._fields import column

if TYPE_CHECKING:
    from ._dataset import Dataset

_MAX_MEAN_BYTES = 1000
_MAX_EXACT_FLOAT = 2**53


def columns(dataset: "Dataset", fields: str | Iterable[str] | None) -> dict[str, Any]:
    native = dataset._native
    if fields is None:
        limit = _MAX_MEAN_BYTES * len(dataset)
        known = zip(dataset.fields.items(), native.field_bytes(), strict=True)
        fields = [name for (name, kind), size in known if kind != "bytes" and size <= limit]
    names = [fields] if isinstance(fields, str) else fields
    of_fields = {name: _column(*native.column(name)) for name in names}

    labels = native.optional_labels()
    own = {"key": dataset.keys(), "label": _column("int", labels)}
    if dataset.classes:
        own["class"] = [class_name(dataset, label) for label in labels]
    own["width"], own["height"] = dataset.sizes().T
    table = {}
    for name, values in own.items():
        while name in dataset.fields or name in of_fields:
            name = f"pcr_{name}"
        table[name] = values
    return table | of_fields


def class_name(dataset: "Dataset", label: int | None) -> str | None:
    if label is None or not 0 <= label < len(dataset.classes):
        return None
    return dataset.classes[label]


def _column(kind: str, values: list[Any]) -> Any:
    # pandas makes floats of integers with gaps, which would change large ones such as tweets' ids.
    has_gaps = kind == "int" and None in values
    if has_gaps and any(abs(value or 0) > _MAX_EXACT_FLOAT for value in values):
        return np.array(values, object)
    return column(kind, values)
