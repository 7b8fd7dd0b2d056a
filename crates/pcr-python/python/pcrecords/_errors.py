"""The package's own exceptions, and its warnings. Wrong options raise ValueError or TypeError."""

import inspect
import warnings
from collections.abc import Sequence

from ._types import Rejection


class DatasetError(RuntimeError):
    """A dataset is damaged, or needs a newer release."""


class SampleError(DatasetError):
    """One sample could not be loaded. `id` and `key` say which."""

    def __init__(self, message: str, id: int | None = None, key: str | None = None) -> None:
        super().__init__(message)
        self.id = id
        self.key = key


class PackError(RuntimeError):
    """No dataset was written. `rejected` has the `key` and `reason` of each bad file so far."""

    def __init__(self, message: str, rejected: Sequence[Rejection] = ()) -> None:
        super().__init__(message)
        self.rejected = list(rejected)


def warn(message: str) -> None:
    """Warns at the user's line that called into this package."""
    frame, depth = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == __package__:
        frame, depth = frame.f_back, depth + 1
    warnings.warn(message, stacklevel=depth)
