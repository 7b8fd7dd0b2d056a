"""Random access to a dataset."""

import operator
import os
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._errors import DatasetError
from ._types import Bytes, Level, Location, StorageOptions


class Dataset:
    """An open dataset. It works after a fork, and is pickled as its location and options.

    A sample's *key* is its name in the source, and its *id* is its index here. Packing shuffles
    the samples, so ids do not follow the source's order.

    Args:
        location: A folder, or an http, https, s3, gs or az URL.
        storage_options: How to reach it, such as `{"endpoint": ..., "anonymous": True}`.
        cache_dir: Keep what is read in this folder, which processes on one machine may share.
        cache_size: The cache's limit, in bytes or as text such as "10GB". The default is half of
            the folder's free space. Without `cache_dir`, the cache is in this process's memory.

    Attributes:
        location: The absolute path, or the URL without its user, password and query.
        id: A digest of the content, which copies share.
        classes: The class names, by label.
        fields: The type of each field, by name: "int", "float", "ints", "floats", "text", "json" or
            "bytes".
        levels: The number of levels. The last is "full".
        standard_level: The number of the level "standard".
        train_size: The side of the crops that the levels were fitted to.
    """

    def __init__(
        self,
        location: Location,
        *,
        storage_options: StorageOptions | None = None,
        cache_dir: Location | None = None,
        cache_size: Bytes | None = None,
    ) -> None:
        self._options: dict[str, Any] = {
            "storage_options": [
                (key, str(value))
                for key, value in (storage_options or {}).items()
                if value is not None
            ],
            "cache_dir": None
            if cache_dir is None
            else os.path.abspath(os.path.expanduser(cache_dir)),
            "cache_size": cache_size,
        }
        location = os.fsdecode(location)
        is_url = "://" in location
        # This may hold secrets, so it is never shown.
        self._address = location if is_url else os.path.join(os.getcwd(), location)
        self._native = _native.Dataset(self._address, self._options)
        self.location: str = self._native.shown_location() if is_url else self._address
        manifest = self._native.manifest()
        self.id: str = manifest["id"]
        self.classes: list[str] = manifest["classes"]
        self.fields: dict[str, str] = dict(manifest["fields"])
        self.levels: int = manifest["levels"]
        self.standard_level: int = manifest["standard_level"]
        self.train_size: int = manifest["train_size"]
        self._samples: int = manifest["samples"]

    def __len__(self) -> int:
        return self._samples

    def __repr__(self) -> str:
        return f"<Dataset {self.location!r}: {len(self)} samples, {len(self.classes)} classes>"

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_native"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._native = _native.Dataset(self._address, self._options)
        self._check_id(self._native.manifest()["id"])

    def key(self, id: int) -> str:
        """The sample's name in its source."""
        return self._native.key(self._checked(id))

    def label(self, id: int) -> int | None:
        """The sample's class index, or None if it has none."""
        return self._native.label(self._checked(id))

    def orientation(self, id: int) -> int:
        """The sample's EXIF orientation, from 1 to 8. 1 is upright."""
        return self._native.orientation(self._checked(id))

    def field(self, id: int, name: str) -> Any:
        """The sample's value of a field, or None. Number lists are arrays, and JSON is parsed."""
        return self._native.field(self._checked(id), name)

    def jpeg(self, id: int, level: Level = "full") -> bytes:
        """The sample as a JPEG file that any decoder opens, without EXIF or other metadata."""
        return self._native.jpeg(self._checked(id), level)

    def image(
        self, id: int, level: Level = "full", *, apply_orientation: bool = False
    ) -> NDArray[np.uint8]:
        """The whole image, as H×W×3 RGB. `apply_orientation` turns it as its EXIF says."""
        image = self._native.image(self._checked(id), level)
        return _upright(image, self.orientation(id)) if apply_orientation else image

    def keys(self) -> list[str]:
        """Every sample's key, by id."""
        return self._native.keys()

    def labels(self) -> NDArray[np.int64]:
        """Every sample's label, by id. A sample without one has -1."""
        return self._native.labels()

    def ids(self, keys: Iterable[str]) -> NDArray[np.int64]:
        """The id of each key. It reads every key of the dataset, so ask for many at once."""
        if isinstance(keys, str):
            raise TypeError(f"give a list of keys, such as [{keys!r}]")
        return self._native.ids(list(keys))

    def source_order(self) -> NDArray[np.int64]:
        """Every id, in the order that the samples had in their source."""
        return self._native.source_order()

    def level_bytes(self, level: Level) -> int:
        """The bytes that reading every sample at this level takes."""
        return self._native.level_bytes(level)

    def _check_id(self, found: str) -> None:
        if found != self.id:
            raise DatasetError(f"{self.location} has changed since it was opened; open it again")

    def _checked(self, id: int) -> int:
        if not 0 <= operator.index(id) < self._samples:
            raise IndexError(f"{self.location} has no id {id}; it has {self._samples} samples")
        return id


def as_dataset(dataset: Dataset | Location, **options: Any) -> Dataset:
    """Opens a location with the options of `Dataset`, or opens a dataset again if any are given."""
    if not isinstance(dataset, Dataset):
        return Dataset(dataset, **options)
    options = {name: value for name, value in options.items() if value is not None}
    if not options:
        return dataset
    own: dict[str, Any] = dict(dataset._options)
    own["storage_options"] = dict(own["storage_options"])
    reopened = Dataset(dataset._address, **(own | options))
    dataset._check_id(reopened.id)
    return reopened


def _upright(image: NDArray[np.uint8], orientation: int) -> NDArray[np.uint8]:
    if orientation in (2, 3, 7, 8):
        image = image[:, ::-1]
    if orientation in (3, 4, 6, 7):
        image = image[::-1]
    return np.ascontiguousarray(image.transpose(1, 0, 2) if orientation >= 5 else image)
