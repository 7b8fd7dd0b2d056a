"""Making a dataset."""

import os
from collections.abc import Iterable, Sequence
from typing import Any, Literal, TypedDict

from . import _native, _sources
from ._errors import warn
from ._types import Bytes, Location, Rejection, StorageOptions


class PackedDataset(TypedDict):
    """One of the datasets that `pack` wrote: the whole, a split or a part."""

    path: str
    samples: int


class Duplicate(TypedDict):
    """An appended sample whose image the dataset already had under another key."""

    key: str
    earlier_key: str
    labels_differ: bool


class Example(TypedDict):
    """One sample of a source. Its label is a class name, an integer, a list of either, or None."""

    split: str | None
    key: str
    label: Any


class SourceDescription(TypedDict):
    """How a source was understood, from its first `listed` samples, which are all if `complete`."""

    formats: list[str]
    evidence: list[str]
    splits: list[str]
    image_column: str | None
    label_column: str | None
    classes: list[str]
    fields: dict[str, str]
    samples: list[Example]
    listed: int
    complete: bool


class _Described(TypedDict, total=False):
    """A `Writer` has no source to describe."""

    source: SourceDescription


class PackSummary(_Described):
    """What `pack` wrote and left out: the object that `pcr pack --json` prints."""

    samples: int
    source_bytes: int
    dataset_bytes: int
    reencoded: int
    lossy: int
    originals: int
    original_bytes: int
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
    warnings: list[str]
    duplicates: list[Duplicate]
    datasets: list[PackedDataset]


def _paths(paths: Location | Iterable[Location]) -> list[str]:
    several = [paths] if isinstance(paths, str | bytes | os.PathLike) else paths
    return [os.fsdecode(path) for path in several]


def comma_text(numbers: str | Sequence[int] | None) -> str | None:
    """A colour or a window as the command takes it. The native module checks it."""
    if numbers is None or isinstance(numbers, str):
        return numbers
    return ",".join(map(str, numbers)) if isinstance(numbers, Iterable) else str(numbers)


def _texts(texts: str | Iterable[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)


def pack(
    source: Location | Iterable[Location] | Any,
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
    window: Sequence[int] | None = None,
    originals: Literal["keep", "drop"] | None = None,
    max_side: int | None = None,
    background: str | Sequence[int] | None = None,
    classes_from: Location | None = None,
    part: str | None = None,
    append: bool = False,
    storage_options: StorageOptions | None = None,
    output_storage_options: StorageOptions | None = None,
    split: str | None = None,
    image_column: str | None = None,
    label_column: str | None = None,
    no_labels: bool = False,
    root: Location | Iterable[Location] = (),
    extension: str | None = None,
    encoding: str | None = None,
    exact_labels: bool = False,
    format: str | None = None,
    dry_run: bool = False,
    split_names: str | Iterable[str] = (),
    split_column: str | None = None,
    split_list: Location | None = None,
    no_splits: bool = False,
    labels_from_folders: bool = False,
    one_hot: bool = False,
    multi_label: bool = False,
    label_separator: str | None = None,
    one_based: bool = False,
    first_word: bool = False,
    labels_as_names: bool = False,
    file_column: str | Iterable[str] = (),
    key_prefix: str | Iterable[str] = (),
    prefix_keys: bool = False,
    masks: Location | None = None,
    clip_boxes: bool = False,
    stored_frame: bool = False,
) -> PackSummary:
    """Packs images into a dataset, as `pcr pack` does.

    It warns of rejected files, of images that are lossy even at "full", and
    of labels that may be wrong.

    Args:
        source: A folder, a table, an archive, a TFRecord, a Parquet file, a COCO file or YOLO's
            data.yaml; or several; or a brace pattern. Or a Hugging Face `datasets.Dataset`, a
            torchvision `ImageFolder`, or a dictionary of those by split. Their files are packed
            as they are, without transforms.
        output: The folder or URL to write.
        ladder: "adaptive" (the default), "spectral", "libjpeg", or a jpegtran scan script.
        train_size: The side of the crops that training will take. The default is 224.
        on_error: Always skip a bad file, or always fail. The default skips, but fails on losing
            over 5% or a whole class.
        record_size: The size at which a record ends, in bytes or as text.
        threads: Transcoding threads. The default is one for each core.
        seed: The seed of the shuffle that gives samples their ids. The default is 0.
        overwrite: Replace a dataset that is already there.
        allow_16_bit: Scale images of over 8 bits a channel to 8, rather than reject them.
        window: Accept 16-bit images, and scale the values from LOW to HIGH, a pair, to 8 bits.
        originals: "keep" (the default) stores what gives each source file back bit for bit, and
            makes a PNG or the like exact at "full". "drop" stores only the levels.
        max_side: Shrink images that have a longer side to this. That is lossy, and drops originals.
        background: Lay transparent images over "white", "black", "gray", "#RRGGBB" or (R, G, B).
            The default drops alpha, as Pillow's `convert("RGB")` does.
        classes_from: A dataset, or a file of names, whose class numbers to use.
        part: Pack only one share for `pcr merge`: "I/N", or "auto" under torchrun or Slurm.
        append: Add to a dataset that is already there, keeping its ids and options.
        storage_options: How to reach URLs, as for `Dataset`.
        output_storage_options: How to reach the output, in place of `storage_options`.
        split: Pack only this split. Otherwise each gets a folder in `output`.
        image_column: The column that holds the images. The default finds it.
        label_column: The same, for the labels. Other columns become fields.
        no_labels: Give the samples no labels, and keep every column as a field.
        root: Where the paths in a table or COCO file start, or several such folders. The default
            is its own folder.
        extension: What to add to a table's bare ids.
        encoding: The encoding of a table that is neither UTF-8 nor UTF-16.
        exact_labels: Take labels that differ only in letter case or the like for two classes.
        format: "folder", "class-folders", "table", "webdataset", "tfrecord", "parquet",
            "extracted", "coco", "voc", "yolo", "masks" or "dataset". The default finds it.
        dry_run: Write nothing. The summary's "source" tells how the source is understood.
        split_names: Make each source a split, with these names in the same order.
        split_column: Make a split of each value in this column of a table.
        split_list: A file that gives each row of a table its split. `split_names` then names the
            splits 0, 1 and so on.
        no_splits: Merge all splits into one dataset.
        labels_from_folders: Take each image's class from the folder in its path.
        one_hot: Make one label of the 0/1 columns, or of those in `label_column="a,b,c"`.
        multi_label: Give each sample a list of class numbers, for a loader's `multi_hot`.
        label_separator: What stands between the classes in a multi-label cell.
        one_based: The source's integer labels start at 1: count them from 0.
        first_word: Take only the first word of each label.
        labels_as_names: Take integer labels for class names, and number those from 0.
        file_column: Columns whose files are packed as bytes, each as "NAME" or "NAME=FOLDER".
        key_prefix: Text to put before the keys: one for each source, or one for all.
        prefix_keys: Put the name of its shard or source before each key.
        masks: The folder of masks for a folder of images. The default finds it.
        clip_boxes: Clip a box that lies outside its image, rather than reject the image.
        stored_frame: The annotations are of the images as stored, before their EXIF orientation.

    Raises:
        PackError: The source cannot be used, or too much of it was rejected.
        FileExistsError: The output is taken.
    """
    options = {name: value for name, value in locals().items() if name not in ("source", "output")}
    options["root"], options["background"] = _paths(root), comma_text(background)
    options["window"] = comma_text(window)
    options["split_names"] = [name for names in _texts(split_names) for name in names.split(",")]
    options["file_column"], options["key_prefix"] = _texts(file_column), _texts(key_prefix)
    datasets = _sources.as_rows(source, image_column)
    paths = _paths(source) if datasets is None else []
    summary = _native.pack(paths, datasets or [], os.fsdecode(output), options)
    warn_of_losses(summary)
    # Shrunk images have a warning of their own.
    reencoded = summary["lossy"] - summary["shrunk"]
    if reencoded > 0 and summary["added"] > 0:
        warn(f"{reencoded} of the dataset's images are re-encoded as JPEG, which is lossy")
    return summary


def warn_of_losses(summary: PackSummary) -> None:
    if rejected := summary["rejected"]:
        first = f"{rejected[0]['key']!r}: {rejected[0]['reason']!r}"
        warn(f"{len(rejected)} of the files could not be packed, such as {first}")
    for warning in summary["warnings"]:
        warn(warning)
    if shrunk := summary["shrunk"]:
        warn(f"{shrunk} of the images were shrunk to max_side, which is lossy")
    if dropped := summary["dropped_transparency"]:
        warn(f'{dropped} of the images lost their transparency; background="white" fills it')
    if empty := summary["empty_classes"]:
        warn(f"these classes have no samples, but keep their indexes: {empty}")
