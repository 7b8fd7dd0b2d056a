"""Making a dataset."""

import os
from collections.abc import Iterable, Sequence
from typing import Literal, TypedDict

from . import _native
from ._errors import warn
from ._types import Bytes, Location, Rejection


class PackedDataset(TypedDict):
    """One of the datasets that `pack` wrote: the whole, a split or a part."""

    path: str
    samples: int


class PackSummary(TypedDict):
    """What `pack` wrote and left out: the object that `pcr pack --json` prints."""

    samples: int
    source_bytes: int
    dataset_bytes: int
    reencoded: int
    added: int
    kept: int
    already_packed: int
    shrunk: int
    dropped_transparency: int
    trailing_data: int
    rejected: list[Rejection]
    ignored: list[str]
    empty_classes: list[str]
    notes: list[str]
    datasets: list[PackedDataset]


def _paths(paths: Location | Iterable[Location]) -> list[str]:
    several = [paths] if isinstance(paths, str | bytes | os.PathLike) else paths
    return [os.fsdecode(path) for path in several]


def colour_text(colour: str | Sequence[int] | None) -> str | None:
    """A colour as the command takes it. The native module checks it."""
    if colour is None or isinstance(colour, str):
        return colour
    return ",".join(map(str, colour)) if isinstance(colour, Iterable) else str(colour)


def pack(
    source: Location | Iterable[Location],
    output: Location,
    *,
    ladder: Location | None = None,
    train_size: int | None = None,
    on_error: Literal["skip", "fail"] | None = None,
    record_size: Bytes = "64MiB",
    threads: int | None = None,
    seed: int | None = None,
    overwrite: bool = False,
    allow_16_bit: bool = False,
    max_side: int | None = None,
    background: str | Sequence[int] | None = None,
    classes_from: Location | None = None,
    part: str | None = None,
    append: bool = False,
    split: str | None = None,
    image_column: str | None = None,
    label_column: str | None = None,
    no_labels: bool = False,
    root: Location | Iterable[Location] = (),
    extension: str | None = None,
    encoding: str | None = None,
    exact_labels: bool = False,
) -> PackSummary:
    """Packs images into a dataset, as `pcr pack` does. It warns of rejected files.

    Args:
        source: A folder, a table, an archive, a TFRecord or a Parquet file; or several.
        output: The folder to write.
        ladder: "adaptive" (the default), "spectral", "libjpeg", or a jpegtran scan script.
        train_size: The side of the crops that training will take. The default is 224.
        on_error: Always skip a bad file, or always fail. The default skips, but fails on losing
            over 5% or a whole class.
        record_size: The size at which a record ends, in bytes or as text.
        threads: Transcoding threads. The default is one for each core.
        seed: The seed of the shuffle that gives samples their ids. The default is 0.
        overwrite: Replace a dataset that is already there.
        allow_16_bit: Scale images of over 8 bits a channel to 8, rather than reject them.
        max_side: Shrink images that have a longer side to this, which is lossy.
        background: Lay transparent images over "white", "black", "gray", "#RRGGBB" or (R, G, B).
            The default drops alpha, as Pillow's `convert("RGB")` does.
        classes_from: A dataset, or a file of names, whose class numbers to use.
        part: Pack only one share for `pcr merge`: "I/N", or "auto" under torchrun or Slurm.
        append: Add to a dataset that is already there, keeping its ids and options.
        split: Pack only this split. Otherwise each gets a folder in `output`.
        image_column: The column that holds the images. The default finds it.
        label_column: The same, for the labels. Other columns become fields.
        no_labels: Take no column for labels.
        root: Where a table's paths start, or several such folders. The default is the table's.
        extension: What to add to a table's bare ids.
        encoding: The encoding of a table that is neither UTF-8 nor UTF-16.
        exact_labels: Take labels that differ only in letter case or the like for two classes.

    Raises:
        PackError: The source cannot be used, or too much of it was rejected.
        FileExistsError: The output is taken.
    """
    options = {
        "ladder": ladder,
        "train_size": train_size,
        "on_error": on_error,
        "record_size": record_size,
        "threads": threads,
        "seed": seed,
        "overwrite": overwrite,
        "allow_16_bit": allow_16_bit,
        "max_side": max_side,
        "background": colour_text(background),
        "classes_from": classes_from,
        "part": part,
        "append": append,
        "split": split,
        "image_column": image_column,
        "label_column": label_column,
        "no_labels": no_labels,
        "root": _paths(root),
        "extension": extension,
        "encoding": encoding,
        "exact_labels": exact_labels,
    }
    summary = _native.pack(_paths(source), os.fsdecode(output), options)
    warn_of_losses(summary)
    return summary


def warn_of_losses(summary: PackSummary) -> None:
    if rejected := summary["rejected"]:
        first = f"{rejected[0]['key']!r}: {rejected[0]['reason']!r}"
        warn(f"{len(rejected)} of the files could not be packed, such as {first}")
    if shrunk := summary["shrunk"]:
        warn(f"{shrunk} of the images were shrunk to max_side, which is lossy")
    if dropped := summary["dropped_transparency"]:
        warn(f'{dropped} of the images lost their transparency; background="white" fills it')
    if empty := summary["empty_classes"]:
        warn(f"these classes have no samples, but keep their indexes: {empty}")
