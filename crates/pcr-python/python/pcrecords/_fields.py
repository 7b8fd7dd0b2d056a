"""Python values as fields, and a batch's values as columns."""

import json
from typing import Any

import numpy as np

_NUMBERS = {"int": np.int64, "float": np.float64}
_INT64 = np.iinfo(np.int64)
# What lies under a mask. Torch drops masks, and these cannot pass for values.
_BLANKS = {"int": _INT64.min, "float": np.nan}


def typed(value: Any) -> tuple[str, Any]:
    """The narrowest type that holds `value` exactly, and the value in the form of that type."""
    if hasattr(value, "__array__"):
        array = np.asarray(value)
        is_list = array.ndim == 1 or (array.ndim == 2 and array.shape[1] > 0)
        if is_list and np.can_cast(array.dtype, np.int64):
            return "ints", array.astype(np.int64)
        if is_list and array.dtype.kind == "f":
            return "floats", array.astype(np.float64)
        if array.ndim > 2:
            raise TypeError(f"a field has no {array.ndim} dimensions; give it as bytes")
        value = array.tolist()
    if isinstance(value, str):
        return "text", value
    if isinstance(value, bytes | bytearray | memoryview):
        return "bytes", bytes(value)
    if _is_int(value):
        return "int", value
    if isinstance(value, float):
        return "float", value
    if isinstance(value, list | tuple) and (kind := _list_type(value)):
        return f"{kind}s", np.array(value, _NUMBERS[kind])
    return "json", json.dumps(value, allow_nan=False, default=_plain)


def column(kind: str, values: list[Any]) -> Any:
    """Numbers become an array, which is masked if some samples lack one. The rest stay a list."""
    if kind not in _NUMBERS:
        return values
    missing = [value is None for value in values]
    array = np.array(
        [_BLANKS[kind] if value is None else value for value in values], _NUMBERS[kind]
    )
    return np.ma.masked_array(array, missing) if any(missing) else array


def _is_int(value: Any) -> bool:
    is_int = isinstance(value, int | np.integer) and not isinstance(value, bool)
    return is_int and _INT64.min <= int(value) <= _INT64.max


def _list_type(items: Any) -> str | None:
    """What a flat list of numbers holds, or a list of rows of one width."""
    if items and all(isinstance(row, list | tuple | np.ndarray) for row in items):
        if {len(row) for row in items} != {max(len(items[0]), 1)}:
            return None
        items = [item for row in items for item in row]
    if all(map(_is_int, items)):
        return "int"
    exact = (
        isinstance(item, float | np.floating) or (_is_int(item) and abs(int(item)) <= 2**53)
        for item in items
    )
    return "float" if all(exact) else None


def _plain(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise TypeError(f"a field cannot hold a {type(value).__name__}; give it as bytes or text")
    return value.tolist()
