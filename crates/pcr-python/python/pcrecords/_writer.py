"""Making a dataset from any loop."""

import functools
import io
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

from . import _masks, _native
from ._errors import warn
from ._pack import PackSummary, comma_text, warn_of_losses
from ._types import Bytes, Location, StorageOptions


class Writer:
    """Packs samples that you hand over one at a time.

        with pcrecords.Writer("train.pcr") as writer:
            for row in rows:
                writer.add(row.name, row.jpeg, row.species, fields={"boxes": row.boxes})

    Samples wait on the output's disk. `finish`, or the end of the `with` block, shuffles and
    transcodes them. After an exception in the block, the output is as it was.

    Args:
        output: The folder or URL to write.
        classes: The class names, in the order of their labels. The default is to sort the names.
        masks: The fields whose arrays are masks, to be stored as PNG. The default is "mask".

    The other options are those of `pack`.

    Attributes:
        summary: What `finish` returned, or None until then.
    """

    def __init__(
        self,
        output: Location,
        *,
        classes: Sequence[str] | None = None,
        masks: str | Sequence[str] | None = None,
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
    ) -> None:
        options = dict(locals())
        del options["self"], options["output"], options["masks"]
        self._masks = [masks] if isinstance(masks, str) else masks
        options["background"] = comma_text(background)
        options["window"] = comma_text(window)
        if classes is not None and classes_from is not None:
            raise ValueError("give `classes` or `classes_from`, and not both")
        self._native = _native.Writer(_absolute(os.fsdecode(output)), options)
        self._is_open = True
        self._decoded_jpegs = 0
        self.summary: PackSummary | None = None

    def __enter__(self) -> "Writer":
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if error is None and self._is_open:
            self.finish()
        self.abort()

    def add(
        self,
        key: str,
        image: Any,
        label: int | str | None = None,
        *,
        fields: Mapping[str, Any] | None = None,
    ) -> None:
        """Adds a sample. A bad image or a repeated key is rejected later, by `finish`.

        Args:
            key: Its name, which is unique in the dataset.
            image: An image file's bytes; its path; or a PIL image or an H×W or H×W×3 uint8 array,
                which are packed as a PNG file is, exact at "full". A file that was just written is
                copied at once, so its path can be used again. An older one is read by `finish`,
                which fails if it has changed.
            label: A class name or an integer.
            fields: Numbers, lists or arrays of numbers (flat, or in rows), text, bytes, or anything
                that JSON holds. None is no value. A PIL image or a mask's H×W array is stored as
                PNG, with its values or palette indices. Boxes, keypoints and masks are in the
                pixels of the image as a viewer shows it, after its EXIF orientation.

        Raises:
            TypeError, ValueError: This sample cannot be added. The writer can go on.
        """
        file, typed = _file_or_pixels(key, image), []
        shape = functools.cache(lambda: _upright_shape(file))
        for name, value in (fields or {}).items():
            try:
                if value is not None and value is not np.ma.masked:
                    typed.append((name, *_masks.typed(key, name, value, self._masks, shape)))
            except (TypeError, ValueError) as error:
                raise type(error)(f"sample {key!r}, field {name!r}: {error}") from None
        self._native.add(key, file, label, typed)
        self._decoded_jpegs += getattr(image, "format", None) == "JPEG"

    def finish(self) -> PackSummary:
        """Writes the dataset. It warns of rejected samples, and raises as `pack` does."""
        self._is_open = False
        self.summary = self._native.finish()
        warn_of_losses(self.summary)
        if self._decoded_jpegs:
            warn(
                f"{self._decoded_jpegs} of the images were JPEGs that Pillow had opened, and are "
                "re-encoded, which is larger or lossy; add each file's bytes or path instead"
            )
        return self.summary

    def abort(self) -> None:
        """Leaves the output as it was, unless the writer has finished."""
        self._is_open = False
        self._native.abort()


def _absolute(output: str) -> str:
    """A URL is left as it is, so that the packer knows it for one."""
    return output if re.match(r"[A-Za-z0-9]{2,}:/", output) else os.path.abspath(output)


def _upright_shape(file: Any) -> tuple[int, int] | None:
    """The image's height and width. None if it cannot be read, which `finish` reports."""
    if isinstance(file, np.ndarray):
        return file.shape[0], file.shape[1]
    size = _native.Writer.upright_size(file)
    return None if size is None else (size[1], size[0])


def _file_or_pixels(key: str, image: Any) -> Any:
    if isinstance(image, bytes | bytearray | memoryview):
        return bytes(image)
    if isinstance(image, str | os.PathLike):
        return os.path.abspath(os.fsdecode(image))
    # An array of a PIL image would lose its palette, its colour space and its orientation.
    if hasattr(image, "getexif"):
        if image.mode == "F":
            raise TypeError(f"sample {key!r}: scale this image of floats to uint8 first")
        if image.mode in ("PA", "RGBa"):
            image = image.convert("RGBA")
        if image.mode in ("CMYK", "YCbCr", "LAB", "HSV", "RGBX"):
            image = image.convert("RGB")
            image.info.pop("icc_profile", None)
        file = io.BytesIO()
        image.save(file, "PNG", compress_level=1, exif=image.getexif() or b"")
        return file.getvalue()
    pixels = np.asarray(image)
    if pixels.dtype != np.uint8 or pixels.ndim < 2 or pixels.shape[2:] not in ((), (1,), (3,)):
        raise TypeError(
            f"sample {key!r}: give an image file's bytes or path, a PIL image, or an H×W or H×W×3 "
            f"uint8 array, not a {type(image).__name__} of {pixels.dtype} {pixels.shape}"
        )
    return np.ascontiguousarray(np.atleast_3d(pixels))
