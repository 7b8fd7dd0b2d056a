"""Copying a dataset."""

import json
import os
from typing import TypedDict

from . import _native
from ._types import Location, StorageOptions


class CopySummary(TypedDict):
    """What `copy` did: the object that `pcr copy --json` prints."""

    samples: int
    dataset_bytes: int
    copied_records: int
    copied_bytes: int
    skipped_records: int


def copy(
    source: Location,
    output: Location,
    *,
    overwrite: bool = False,
    storage_options: StorageOptions | None = None,
    output_storage_options: StorageOptions | None = None,
) -> CopySummary:
    """Copies a dataset between folders and buckets, as `pcr copy` does.

    It checks every record against its digest, and skips those that are already there and intact.

    Args:
        source: The dataset's folder or URL.
        output: The folder or URL to write.
        overwrite: Replace a different dataset that is already there.
        storage_options: How to reach URLs, as for `Dataset`.
        output_storage_options: How to reach the output, in place of `storage_options`.

    Raises:
        DatasetError: The source is damaged.
        FileExistsError: The output is taken.
    """
    options = {name: value for name, value in locals().items() if name not in ("source", "output")}
    summary: CopySummary = json.loads(
        _native.copy(os.fsdecode(source), os.fsdecode(output), options)
    )
    return summary
