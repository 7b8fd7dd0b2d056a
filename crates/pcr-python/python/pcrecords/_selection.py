"""Subsets and weights, from keys or ids to the arrays that the native loader takes."""

from collections.abc import Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._dataset import Dataset
from ._types import Subset, Weights


def subset_ids(dataset: Dataset, subset: Subset) -> NDArray[np.uint64]:
    """The ids of some keys or ids, or of a mask by id."""
    return _ids(dataset, subset, "subset").astype(np.uint64)


def weights_by_id(
    dataset: Dataset, weights: Weights, subset: NDArray[np.uint64] | None
) -> NDArray[np.float64]:
    """One weight for each id. A mapping must cover every sample that can be drawn."""
    # A pandas Series is no Mapping, but its index says which sample each weight is for.
    if not hasattr(weights, "items"):
        by_id = np.asarray(weights, np.float64)
        if by_id.ndim != 1:
            raise ValueError("invalid weights: give one number for each id, or a mapping")
        return by_id
    by_sample = dict(weights.items())
    ids = _ids(dataset, list(by_sample), "weights")
    missing = np.zeros(len(dataset), np.bool_)
    missing[slice(None) if subset is None else subset] = True
    missing[ids] = False
    if missing.any():
        example = dataset.key(int(missing.argmax()))
        raise ValueError(
            f"invalid weights: {missing.sum()} samples have none, such as {example!r}; "
            "give 0 to leave a sample out"
        )
    by_id = np.zeros(len(dataset))
    by_id[ids] = list(by_sample.values())
    return by_id


def _ids(dataset: Dataset, samples: Any, option: str) -> NDArray[np.int64]:
    if isinstance(samples, str | bytes):
        raise TypeError(f"invalid {option}: give a list of keys or ids, not {samples!r}")
    if hasattr(samples, "__array__"):
        samples = np.asarray(samples)
    else:
        # A set's order differs between processes.
        samples = sorted(samples) if isinstance(samples, Set) else list(samples)
    if len(samples) == 0:
        return np.zeros(0, np.int64)
    if all(isinstance(sample, str) for sample in samples):
        return dataset.ids(samples)
    ids = np.asarray(samples)
    if ids.ndim != 1 or ids.dtype.kind not in "biu":
        raise TypeError(f"invalid {option}: give only keys (str) or only ids (int), in one list")
    if ids.dtype.kind == "b":
        if len(ids) != len(dataset):
            raise ValueError(f"invalid {option}: a mask of {len(ids)} for {len(dataset)} samples")
        return np.flatnonzero(ids)
    if len(strays := ids[(ids < 0) | (ids >= len(dataset))]):
        raise ValueError(f"invalid {option}: id {strays[0]} is not from 0 to {len(dataset) - 1}")
    return ids.astype(np.int64)
