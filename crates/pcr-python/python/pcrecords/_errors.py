"""The package's own exceptions, and its warnings. Wrong options raise ValueError or TypeError."""

import inspect
import warnings
from collections.abc import Sequence

from ._types import Rejection


class DatasetError(RuntimeError):
    """A dataset is damaged, or needs a newer release."""


class SampleError(DatasetError):
    """One sample could not be loaded. `id` and `key` say which, and `__cause__` says why."""

    def __init__(self, message: str, id: int | None = None, key: str | None = None) -> None:
        super().__init__(message)
        self.id = id
        self.key = key


class SamplePermissionError(PermissionError, SampleError):
    """Access to a sample's record was refused."""

    __init__ = SampleError.__init__


class SampleTimeoutError(TimeoutError, SampleError):
    """The storage did not answer in time."""

    __init__ = SampleError.__init__


class SampleConnectionError(ConnectionError, SampleError):
    """The server could not be reached, or kept closing the connection."""

    __init__ = SampleError.__init__


def sample_error(message: str, id: int, key: str | None, cause: BaseException) -> SampleError:
    """A `SampleError` that is also the built-in error of its cause, if the storage is at fault.

    The class carries this, since `__cause__` does not cross from a DataLoader's worker process.
    """
    classes: dict[type[OSError], type[SampleError]] = {
        PermissionError: SamplePermissionError,
        TimeoutError: SampleTimeoutError,
        ConnectionError: SampleConnectionError,
    }
    chosen = next((own for kind, own in classes.items() if isinstance(cause, kind)), SampleError)
    error = chosen(message, id, key)
    error.__cause__ = cause
    return error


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
