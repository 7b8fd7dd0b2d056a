"""Names for what several functions accept."""

import os
from collections.abc import Iterable, Mapping
from typing import TypeAlias, TypedDict

from numpy.typing import ArrayLike

Location: TypeAlias = str | os.PathLike[str]
Level: TypeAlias = int | str
Bytes: TypeAlias = int | str
StorageOptions: TypeAlias = Mapping[str, str | float | bool | None]
Subset: TypeAlias = Iterable[str] | Iterable[int]
Weights: TypeAlias = Mapping[str, float] | Mapping[int, float] | ArrayLike


class Rejection(TypedDict):
    """A file that could not be packed."""

    key: str
    reason: str
