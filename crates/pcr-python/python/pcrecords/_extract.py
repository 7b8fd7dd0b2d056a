"""Writing a dataset's images to a folder."""

import os
from typing import TypedDict

from . import _native
from ._dataset import Dataset
from ._errors import warn
from ._types import Level, Location


class ExtractSummary(TypedDict):
    """What `extract` wrote.

    Attributes:
        renamed: The path in the folder of each sample that could not be written at its key.
        missing: The keys of the samples that were left out, since they have no original.
        inventory: The list of labels and fields, unless the folders alone say all of it.
    """

    files: int
    bytes: int
    renamed: dict[str, str]
    missing: list[str]
    inventory: str | None


def extract(
    dataset: Dataset | Location,
    output: Location,
    *,
    originals: bool = False,
    level: Level | None = None,
) -> ExtractSummary:
    """Writes one file for each sample, at its key, as `pcr extract` does.

    Args:
        dataset: A dataset, or its path or URL. To give storage options, open a `Dataset` first.
        output: A new or empty folder.
        originals: Write the source files, bit for bit. It warns of samples that have none.
        level: Otherwise, the level to write as JPEG files. The default is "full".

    Raises:
        PackError: Originals were asked for, and the dataset holds none.
        FileExistsError: The folder is not empty.
    """
    if originals and level is not None:
        raise ValueError("give `originals` or `level`, and not both")
    opened = dataset if isinstance(dataset, Dataset) else Dataset(dataset)
    if level is None and not originals:
        level = "full"
    summary = _native.extract(opened._native, os.fsdecode(output), level)
    if missing := summary["missing"]:
        warn(f"{len(missing)} of the samples have no original and were left out: {missing[:3]}")
    if renamed := summary["renamed"]:
        warn(f'{len(renamed)} of the keys are taken or no safe paths; "renamed" has their files')
    return summary
