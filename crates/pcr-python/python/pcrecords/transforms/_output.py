"""Steps that set the type and scale of the output, and erasing, which acts on it."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Literal

import numpy as np

from . import _arguments as read
from ._arguments import Numbers
from ._stage import NOTHING, PIXELS, Options, Stage, Step, Values

_UNIT = Values("float32", (0.0,) * 3, (1.0,) * 3)


class WrittenForTensors(Exception):
    """The recipe changes a tensor's type without having made one, so its input was a tensor."""


@dataclass
class ToTensor(Step):
    """Makes the output float32, from 0 to 1."""

    def _describe(self, stage: Stage) -> Options:
        if stage.values and stage.library == "v1":
            stage.refuse("the image is a tensor already", "remove it")
        return _make_tensor(stage, _UNIT)


@dataclass
class PILToTensor(Step):
    """Makes the output uint8. Later steps round as torchvision's do on a tensor."""

    def _describe(self, stage: Stage) -> Options:
        return _make_tensor(stage, PIXELS)


@dataclass
class ToImage(PILToTensor):
    """The same as `PILToTensor`."""

    def _describe(self, stage: Stage) -> Options:
        options = super()._describe(stage)
        stage.is_plain_tensor, stage.is_tv_image = False, True
        return options


@dataclass
class ToPureTensor(Step):
    """Changes nothing, since outputs are plain arrays or tensors."""

    def _describe(self, stage: Stage) -> Options:
        stage.is_plain_tensor, stage.is_tv_image = stage.values is not None, False
        return NOTHING


def _make_tensor(stage: Stage, values: Values) -> Options:
    if stage.starts_from_tensor and stage.is_float:
        reason = "it follows a ToDtype, which converts a tensor but leaves a PIL image as it is"
        stage.refuse(reason, "put it before ToDtype")
    if stage.values is None:
        stage.values, stage.is_plain_tensor, stage.is_tv_image = values, True, False
    return NOTHING


@dataclass
class ToPILImage(Step):
    """Makes later steps round as Pillow does again."""

    mode: str | None = None

    def _describe(self, stage: Stage) -> Options:
        if stage.is_float or self.mode not in (None, "RGB"):
            stage.refuse("it is given floats, or a mode other than RGB", "remove it")
        was_tensor, stage.values = stage.values is not None, None
        return stage.moves_pixels(step="follow", convention="pillow") if was_tensor else NOTHING


@dataclass
class ToDtype(Step):
    """Sets the output's type: float32, float16, bfloat16 or uint8.

    With `scale`, bytes become floats from 0 to 1, and without it from 0 to 255.
    """

    dtype: Any
    scale: bool = False

    def _describe(self, stage: Stage) -> Options:
        if stage.values is None:
            raise WrittenForTensors
        before, after = stage.values.dtype, dtype_name(self.dtype)
        if after not in ("uint8", "float32", "float16", "bfloat16"):
            stage.refuse(f"outputs cannot be {after}", "use float32, float16, bfloat16 or uint8")
        if before not in (after, "uint8") and (before != "float32" or after == "uint8"):
            stage.refuse(f"it turns {before} into {after}", "convert from bytes only once")
        is_scaled = self.scale and before == "uint8" != after
        stage.values = replace(_UNIT if is_scaled else stage.values, dtype=after)
        return NOTHING


@dataclass
class ConvertImageDtype(Step):
    """The same as `ToDtype(dtype, scale=True)`."""

    dtype: Any = "float32"

    def _describe(self, stage: Stage) -> Options:
        return ToDtype(self.dtype, scale=True)._describe(stage)


@dataclass
class Normalize(Step):
    """Makes each float `(value - mean) / std`, with one number or three in each."""

    mean: Numbers
    std: Numbers
    inplace: bool = False

    def _describe(self, stage: Stage) -> Options:
        if not stage.values or not stage.is_float:
            stage.refuse("it needs floats", "put ToTensor, or ToImage and ToDtype, before it")
        mean, std = (np.array(read.channels(stage, n, getattr(self, n))) for n in ("mean", "std"))
        if not (std > 0).all():
            stage.invalid("std", self.std, "above 0")
        mean, std = stage.values.mean + mean * stage.values.std, std * stage.values.std
        stage.values = Values(stage.values.dtype, tuple(mean.tolist()), tuple(std.tolist()))
        return NOTHING


@dataclass
class RandomErasing(Step):
    """Overwrites a random rectangle with probability `p`. Only conversions may follow it.

    `value` is one number or three, on the scale of the values at that point of the recipe, or of
    the output if nothing has converted the image. "random" is normal noise, timm's `pixel` mode,
    and "color" is one normal value for each channel, timm's `rand` mode. `count` is the least and
    the most rectangles, which share the area.
    """

    p: float = 0.5
    scale: Sequence[float] = (0.02, 0.33)
    ratio: Sequence[float] = (0.3, 3.3)
    value: Numbers | Literal["random", "color"] = 0.0
    inplace: bool = False
    _: KW_ONLY
    count: int | Sequence[int] = 1

    def _describe(self, stage: Stage) -> Options:
        values = stage.values or (None if stage.library == "pcrecords" else PIXELS)
        fill = self.value if isinstance(self.value, str) else "constant"
        if fill not in ("constant", "random", "color"):
            stage.invalid("value", fill, '"random", "color" or numbers')
        mean = read.channels(stage, "value", self.value if fill == "constant" else 0)
        if values == PIXELS:
            if fill != "constant" or not all(0 <= level < 256 for level in mean):
                stage.refuse("its value does not fit in bytes", "move it after Normalize")
            mean = tuple(map(int, mean))
        options = {
            "step": "erasing",
            "p": self.p,
            "scale": read.numbers(stage, "scale", self.scale, 2),
            "ratio": read.numbers(stage, "ratio", self.ratio, 2),
            "count": read.pair(stage, "count", self.count),
            "fill": fill,
            "mean": mean,
            "std": (1.0,) * 3,
        }
        stage.erasings.append((options, values))
        return options


def rescale_erasing(options: Options, values: Values | None, output: Values) -> None:
    """Puts an erasing's numbers, which were on the scale of `values`, on the output's scale."""
    if values is None:
        is_byte = options["fill"] == "constant" and all(0 <= v <= 255 for v in options["mean"])
        if output.dtype == "uint8" and not is_byte:
            remedy = "add ToTensor and Normalize before it"
            raise ValueError(f"invalid transform: RandomErasing's value needs floats; {remedy}")
    else:
        mean, std = (np.array([*map(float, numbers)]) for numbers in (output.mean, output.std))
        options["std"] = (values.std / std).tolist()
        shift = (values.mean - mean) / std
        options["mean"] = (np.multiply(options["mean"], options["std"]) + shift).tolist()


def dtype_name(dtype: Any) -> str:
    """The name of a numpy, JAX or torch type."""
    return str(np.dtype(dtype) if isinstance(dtype, type) else dtype).removeprefix("torch.")
