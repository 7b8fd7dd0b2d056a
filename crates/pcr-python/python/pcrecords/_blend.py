"""Several datasets, mixed by weight."""

import copy
import os
from collections.abc import Iterable, Mapping, Set
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _native, _selection
from ._dataset import Dataset, as_dataset
from ._types import Bytes, Level, Location, StorageOptions, Subset


class Blend:
    """Datasets that one loader mixes, so that each has its share of every batch.

        blend = Blend(["photos.pcr", "s3://bucket/web.pcr"], weights=[0.7, 0.3])
        for batch in Loader(blend, 256):
            step(batch.images, batch.labels, batch.sources)

    `batch.sources` has each sample's place in `sources`, and `batch.ids` its id in that dataset.
    An epoch has as many draws as the sources have samples, or the loader's `epoch_size`. Sources
    are opened when they are first needed, so that a loader's `storage_options` apply to them.

    Args:
        sources: Locations, or open `Dataset`s.
        weights: Each source's share of a batch. Only the ratios count. The default is its number
            of samples.
        levels: A level for each source, or None for one that follows the loader's `level`.
        subsets: For each source, the keys, ids or mask of the samples to draw, or None for all.
        class_lists: With "shared", classes of the same name are one class, and the first source
            keeps its numbers. With "separate", each source's classes follow those before it.
    """

    def __init__(
        self,
        sources: Iterable[Dataset | Location],
        weights: Iterable[float] | None = None,
        *,
        levels: Iterable[Level | None] | None = None,
        subsets: Iterable[Subset | None] | None = None,
        class_lists: Literal["shared", "separate"] = "shared",
    ) -> None:
        self._sources = _listed("sources", sources)
        if not self._sources:
            raise ValueError("invalid sources: give at least one dataset")
        for source in self._sources:
            if not isinstance(source, Dataset | str | bytes | os.PathLike):
                raise TypeError(f"invalid sources: {source!r} is not a location or a Dataset")
        self._weights = None
        if weights is not None:
            self._weights = [float(weight) for weight in self._for_each("weights", weights)]
            if not (all(0 <= weight < np.inf for weight in self._weights) and any(self._weights)):
                remedy = "give finite values from 0 up, and at least one above 0"
                raise ValueError(f"invalid weights: {self._weights}; {remedy}")
        self._levels = self._for_each("levels", levels)
        self._subsets = self._for_each("subsets", subsets)
        if class_lists not in ("shared", "separate"):
            raise ValueError(f"invalid class_lists: {class_lists!r} is not one of shared, separate")
        self._class_lists = class_lists
        self._subset_ids: list[NDArray[np.uint64] | None] | None = None

    def __len__(self) -> int:
        """The number of samples in all sources, or in their subsets."""
        chosen = zip(self.datasets, self._chosen_ids(), strict=True)
        return sum(len(dataset if ids is None else ids) for dataset, ids in chosen)

    def __repr__(self) -> str:
        return f"<Blend of {len(self._sources)} datasets>"

    @property
    def datasets(self) -> list[Dataset]:
        """The open sources, by their number in `batch.sources`."""
        self._sources = [as_dataset(source) for source in self._sources]
        return list(self._sources)

    @cached_property
    def classes(self) -> list[str]:
        """The class names, by the label that they have in batches."""
        sources = [{"dataset": dataset._native} for dataset in self.datasets]
        return _native.blend_classes({"sources": sources, "class_lists": self._class_lists})

    @property
    def fields(self) -> dict[str, str]:
        """The type of each field that any source has, by name."""
        fields: dict[str, str] = {}
        for dataset in self.datasets:
            fields |= {name: kind for name, kind in dataset.fields.items() if name not in fields}
        return fields

    def _for_each(self, name: str, values: Iterable[Any] | None) -> list[Any]:
        count = len(self._sources)
        listed = [None] * count if values is None else _listed(name, values)
        if len(listed) != count:
            raise ValueError(f"invalid {name}: {len(listed)} given for the blend's {count} sources")
        return listed

    def _chosen_ids(self) -> list[NDArray[np.uint64] | None]:
        """They are found once, since a subset may be a generator."""
        if self._subset_ids is None:
            self._subset_ids = [
                None if subset is None else _selection.subset_ids(dataset, subset)
                for dataset, subset in zip(self.datasets, self._subsets, strict=True)
            ]
        return self._subset_ids

    def _opened(self, storage_options: StorageOptions | None) -> "Blend":
        """This blend with the options given to its URLs or, if it has none, to all its sources."""
        if storage_options is None:
            return self
        is_url = ["://" in _address(source) for source in self._sources]
        opened = copy.copy(self)
        opened._sources = [
            as_dataset(source, storage_options=storage_options if url or not any(is_url) else None)
            for source, url in zip(self._sources, is_url, strict=True)
        ]
        self._subset_ids = opened._chosen_ids()
        return opened

    def _describe(self, cache_dir: Location | None, cache_size: Bytes | None) -> dict[str, Any]:
        """The native loader's option "blend"."""
        each = zip(self.datasets, self._levels, self._chosen_ids(), strict=True)
        folder = None if cache_dir is None else os.path.abspath(os.path.expanduser(cache_dir))
        return {
            "sources": [{"dataset": d._native, "level": n, "subset": ids} for d, n, ids in each],
            "weights": self._weights,
            "class_lists": self._class_lists,
            "cache_dir": folder,
            "cache_size": cache_size,
        }


def open_for_loader(options: dict[str, Any]) -> Dataset | Blend:
    """Opens what a loader's arguments name. A blend's native options are added to them."""
    dataset, storage_options = options.pop("dataset"), options.pop("storage_options")
    cache = {name: options.pop(name) for name in ("cache_dir", "cache_size")}
    if isinstance(dataset, list | tuple):
        raise TypeError("invalid dataset: to mix several, give pcrecords.Blend([...], weights=...)")
    if not isinstance(dataset, Blend):
        return as_dataset(dataset, storage_options=storage_options, **cache)
    for name, own in ("subset", "subsets"), ("weights", "weights"):
        if options[name] is not None:
            remedy = f"give `{own}` to the Blend, with one entry for each source"
            raise ValueError(f"invalid {name}: it is for the samples of one dataset; {remedy}")
    blend = dataset._opened(storage_options)
    options["blend"] = blend._describe(**cache)
    return blend


def _address(source: Dataset | Location) -> str:
    return source._address if isinstance(source, Dataset) else os.fsdecode(source)


def _listed(name: str, values: Any) -> list[Any]:
    # A set's order differs between processes, and a mapping would give only its keys.
    if isinstance(values, str | bytes | Dataset | Mapping | Set) or not isinstance(
        values, Iterable
    ):
        kind = type(values).__name__
        raise TypeError(f"invalid {name}: give a list with one entry for each source, not a {kind}")
    return list(values)
