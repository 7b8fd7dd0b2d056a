"""Joining parts or whole datasets."""

import os
from collections.abc import Iterable
from typing import TypedDict

from . import _native
from ._pack import _paths, _texts
from ._types import Location, StorageOptions


class MergeSummary(TypedDict):
    """The dataset that `merge` wrote: the object that `pcr merge --json` prints."""

    samples: int
    source_bytes: int
    dataset_bytes: int
    reencoded: int


def merge(
    inputs: Location | Iterable[Location],
    output: Location,
    *,
    overwrite: bool = False,
    key_prefix: Iterable[str] = (),
    storage_options: StorageOptions | None = None,
    output_storage_options: StorageOptions | None = None,
) -> MergeSummary:
    """Joins whole datasets, or what `pack` wrote with `part`, as `pcr merge` does.

    Whole datasets follow one another. The first one's ids, class numbers and ladder stay, and all
    are left as they are.

    Args:
        inputs: The folders or URLs of the datasets, or of the parts, or that hold the parts.
        output: The folder or URL to write. Parts that lie in it are removed once it is whole.
        overwrite: Replace a dataset that is already there.
        key_prefix: Text to put before the keys of each dataset in turn, for keys that collide.
        storage_options: How to reach URLs, as for `Dataset`.
        output_storage_options: How to reach the output, in place of `storage_options`.

    Raises:
        ValueError, PackError: The inputs do not fit together.
        FileExistsError: The output is taken.
    """
    options = {
        "overwrite": overwrite,
        "key_prefix": _texts(key_prefix),
        "storage_options": storage_options,
        "output_storage_options": output_storage_options,
    }
    return _native.merge(_paths(inputs), os.fsdecode(output), options)
