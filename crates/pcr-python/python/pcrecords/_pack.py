"""Making a dataset."""

import os
from collections.abc import Iterable
from typing import Literal, TypedDict

from . import _native
from ._errors import warn
from ._types import Bytes, Location, Rejection


class PackSummary(TypedDict):
    """What `pack` wrote and left out: the object that `pcr pack --json` prints."""

    samples: int
    source_bytes: int
    dataset_bytes: int
    reencoded: int
    trailing_data: int
    rejected: list[Rejection]
    ignored: list[str]
    empty_classes: list[str]


def pack(
    source: Location | Iterable[Location],
    output: Location,
    *,
    ladder: Location = "adaptive",
    train_size: int = 224,
    on_error: Literal["skip", "fail"] | None = None,
    record_size: Bytes = "64MiB",
    threads: int | None = None,
    seed: int = 0,
    overwrite: bool = False,
    allow_16_bit: bool = False,
) -> PackSummary:
    """Packs folders of images into a dataset, as `pcr pack` does. It warns of rejected files.

    Args:
        source: A folder with one folder for each class, a flat folder, or several folders.
        output: The folder to write.
        ladder: "adaptive", "spectral", "libjpeg", or a file in jpegtran's -scans syntax.
        train_size: The side of the crops that training will take.
        on_error: Always skip a bad file, or always fail. The default skips, but fails on losing
            over 5% or a whole class.
        record_size: The size at which a record ends, in bytes or as text.
        threads: Transcoding threads. The default is one for each core.
        seed: The seed of the shuffle that gives samples their ids.
        overwrite: Replace a dataset that is already there.
        allow_16_bit: Scale images of over 8 bits a channel to 8, rather than reject them.

    Raises:
        PackError: The source cannot be used, or too much of it was rejected.
        FileExistsError: The output is taken.
    """
    sources = [source] if isinstance(source, str | bytes | os.PathLike) else source
    options = {
        "ladder": ladder,
        "train_size": train_size,
        "on_error": on_error,
        "record_size": record_size,
        "threads": threads,
        "seed": seed,
        "overwrite": overwrite,
        "allow_16_bit": allow_16_bit,
    }
    summary = _native.pack([os.fsdecode(path) for path in sources], os.fsdecode(output), options)
    if rejected := summary["rejected"]:
        first = f"{rejected[0]['key']!r}: {rejected[0]['reason']!r}"
        warn(f"{len(rejected)} of the files could not be packed, such as {first}")
    if empty := summary["empty_classes"]:
        warn(f"these classes have no samples, but keep their indexes: {empty}")
    return summary
