"""Random access to a dataset."""

import operator
import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._columns import columns
from ._errors import DatasetError
from ._sample import Sample
from ._types import Bytes, Level, Location, StorageOptions


class Dataset:
    """An open dataset. It works after a fork, and is pickled as its location and options.

    A sample's *key* is its name in the source, and its *id* is its index here. Packing shuffles
    the samples, so ids do not follow the source's order.

    `data[id]` and `data[key]` give a `Sample`.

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
        fitted_for_midpoint: How many samples have levels that were fitted for `midpoint`, which
            loaders and `image` then use unless told otherwise.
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
        self.fitted_for_midpoint: int = manifest["fitted_for_midpoint"]
        self._samples: int = manifest["samples"]

    def __len__(self) -> int:
        return self._samples

    def __getitem__(self, id_or_key: int | str) -> Sample:
        """The sample with this id or key. The first use of a key reads all keys."""
        if not isinstance(id_or_key, str):
            id = operator.index(id_or_key)
            return Sample(self, self._checked(id + len(self) if -len(self) <= id < 0 else id))
        ids = self._ids_of(id_or_key)
        if len(ids) > 1:
            raise KeyError(f"several samples are {id_or_key!r}; use one of the ids {ids}")
        if not ids:
            raise KeyError(f"{self.location} has no {id_or_key!r}")
        return Sample(self, ids[0])

    def __iter__(self) -> Iterator[Sample]:
        return (Sample(self, id) for id in range(len(self)))

    def __contains__(self, key: object) -> bool:
        """Whether a sample has this key."""
        if isinstance(key, Sample):
            return key.dataset.id == self.id
        return isinstance(key, str) and bool(self._ids_of(key))

    def __repr__(self) -> str:
        return f"<Dataset {self.location!r}: {len(self)} samples, {len(self.classes)} classes>"

    def __getstate__(self) -> dict[str, Any]:
        # Each process hashes text in its own way.
        left_out = "_native", "_ids_by_hash"
        return {name: value for name, value in vars(self).items() if name not in left_out}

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

    def size(self, id: int) -> tuple[int, int]:
        """The image's width and height after its EXIF orientation. Nothing is decoded."""
        return self._native.size(self._checked(id))

    def source_size(self, id: int) -> tuple[int, int]:
        """As `size`, before `max_side` shrank the image. Annotations are in these pixels."""
        return self._native.source_size(self._checked(id))

    def has_original(self, id: int) -> bool:
        """Whether `original` can give the sample's source file."""
        return self._native.has_original(self._checked(id))

    def original(self, id: int) -> bytes:
        """The sample's source file, bit for bit. It raises if the dataset does not hold that."""
        return self._native.original(self._checked(id))

    def field(self, id: int, name: str) -> Any:
        """The sample's value of a field, or None. Number lists are arrays, and JSON is parsed."""
        return self._native.field(self._checked(id), name)

    def jpeg(self, id: int, level: Level = "full") -> bytes:
        """The sample as a JPEG file that any decoder opens, without EXIF or other metadata.

        If its source was in another format, this is lossy even at "full", unlike `image`.
        """
        return self._native.jpeg(self._checked(id), level)

    def image(
        self,
        id: int,
        level: Level = "full",
        *,
        apply_orientation: bool = False,
        midpoint: bool | None = None,
    ) -> NDArray[np.uint8]:
        """The whole image, as H×W×3 RGB. `apply_orientation` turns it as its EXIF says.

        At "full", an image that was not a JPEG is decoded from its original. Below it,
        `midpoint` is as for `Loader`: False gives the pixels that other decoders get from `jpeg`.
        """
        image = self._native.image(self._checked(id), level, midpoint)
        return _upright(image, self.orientation(id)) if apply_orientation else image

    def keys(self) -> list[str]:
        """Every sample's key, by id."""
        return self._native.keys()

    def labels(self) -> NDArray[np.int64]:
        """Every sample's label, by id. A sample without one has -1."""
        return self._native.labels()

    def sizes(self) -> NDArray[np.int64]:
        """N×2: every sample's `size`, by id. It reads only the records' indexes."""
        return self._native.sizes()

    def columns(self, fields: str | Iterable[str] | None = None) -> dict[str, Any]:
        """A table with a row for each id, as columns that `pandas.DataFrame` takes.

        They are "key", "label", "class" if the dataset names its classes, "width", "height", and
        then the fields. If a field has one of those names, the other column gets "pcr_" in front.

        Args:
            fields: The names of fields to give. The default leaves out those of bytes, and those
                that take over 1 kB for the average sample.
        """
        return columns(self, fields)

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

    @cached_property
    def _ids_by_hash(self) -> tuple[NDArray[np.int64], NDArray[np.intp]]:
        """The keys' hashes in order, and their ids. It is a tenth the size of a dictionary."""
        hashes = np.fromiter(map(hash, self.keys()), np.int64, len(self))
        ids = hashes.argsort(kind="stable")
        return hashes[ids], ids

    def _ids_of(self, key: str) -> list[int]:
        (hashes, ids), wanted = self._ids_by_hash, hash(str(key))
        found = ids[hashes.searchsorted(wanted) : hashes.searchsorted(wanted, "right")]
        return [id for id in found.tolist() if self.key(id) == key]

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
