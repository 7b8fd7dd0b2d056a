"""Transforms that bring the whole image to a shape. The loader's threads do the work."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from . import transforms
from ._transforms import Interpolation, Size
from .transforms import _arguments as read
from .transforms._containers import sequence
from .transforms._geometry import cover
from .transforms._stage import Options, Stage, Step


@dataclass(frozen=True)
class Resize(Step):
    """Stretches the whole image to one size. It does not keep the aspect.

    Attributes:
        size: The output's (height, width), or the side of a square.
        flip: How often the output is mirrored left to right.
        interpolation: "bilinear" or "bicubic", both antialiased. The default is the loader's.
    """

    size: Size
    _: KW_ONLY
    flip: float = 0.0
    interpolation: Interpolation | None = None

    def _describe(self, stage: Stage) -> Options:
        resize = transforms.Resize(read.pair(stage, "size", self.size), self.interpolation)
        return _flipped(stage, self.flip, resize._describe(stage))


@dataclass(frozen=True)
class Letterbox(Step):
    """Resizes the whole image to fit inside one size, keeping its aspect, and pads the rest.

    Attributes:
        size: The output's (height, width), or the side of a square.
        fill: The padding's gray level, or its red, green and blue, from 0 to 255.
        enlarge: Whether a smaller image is enlarged to fit, or only padded.
        centered: Whether the image lies in the middle, or at the top left.
        flip: How often the image is mirrored left to right.
        interpolation: "bilinear" or "bicubic", both antialiased. The default is the loader's.
    """

    size: Size
    fill: int | Sequence[int] = 114
    _: KW_ONLY
    enlarge: bool = True
    centered: bool = True
    flip: float = 0.0
    interpolation: Interpolation | None = None

    def _describe(self, stage: Stage) -> Options:
        letterbox = read.resizes_with_one_filter(
            stage,
            self.interpolation,
            antialias=True,
            step="letterbox",
            size=read.width_and_height(stage, self.size),
            fill=_fill(stage, self.fill),
            enlarge=bool(self.enlarge),
            centered=bool(self.centered),
        )
        return _flipped(stage, self.flip, letterbox)


@dataclass(frozen=True)
class ScaleJitter(Step):
    """Large-scale jitter: a resize to a random scale, then a random crop or padding to one size.

    Padding goes on the right and below.

    Attributes:
        size: The output's (height, width), or the side of a square.
        scale: The least and greatest multiple of the size at which the image just fits.
        fill: The padding's gray level, or its red, green and blue, from 0 to 255.
        flip: How often the image is mirrored left to right.
        interpolation: "bilinear" or "bicubic", both antialiased. The default is the loader's.
    """

    size: Size
    scale: tuple[float, float] = (0.1, 2.0)
    _: KW_ONLY
    fill: int | Sequence[int] = 114
    flip: float = 0.5
    interpolation: Interpolation | None = None

    def _describe(self, stage: Stage) -> Options:
        size = read.width_and_height(stage, self.size)
        jitter = transforms.ScaleJitter(size, self.scale, self.interpolation)._describe(stage)
        fill = _fill(stage, self.fill)
        crop = stage.moves_pixels(step="fixed_size_crop", size=size, mode="constant", fill=fill)
        return _flipped(stage, self.flip, jitter, crop)


@dataclass(frozen=True)
class Buckets(Step):
    """Gives each sample the size that is nearest to it in aspect ratio.

    The image is resized to just cover that size, and then cropped to it. All samples of a global
    batch come from one bucket, so each batch has one shape, the same on all ranks.

    Attributes:
        sizes: Each bucket's (height, width).
        crop: Whether the crop is in the "center", or at a "random" position.
        flip: How often the output is mirrored left to right.
        interpolation: "bilinear" or "bicubic", both antialiased. The default is the loader's.
    """

    sizes: Sequence[Size]
    _: KW_ONLY
    crop: Literal["center", "random"] = "center"
    flip: float = 0.0
    interpolation: Interpolation | None = None

    def _describe(self, stage: Stage) -> Options:
        given = self.sizes.tolist() if hasattr(self.sizes, "tolist") else self.sizes
        # Two bare numbers would be one (height, width) to some readers, and two squares to others.
        if not isinstance(given, Sequence) or not any(isinstance(s, Sequence) for s in given):
            stage.invalid("sizes", self.sizes, "a list of (height, width)")
        if self.crop not in ("center", "random"):
            stage.invalid("crop", self.crop, '"center" or "random"')
        if stage.buckets not in (None, len(given)):
            stage.refuse("the recipe has other buckets before it", "keep one Buckets")
        stage.buckets, size = len(given), given[stage.bucket]
        resize = cover(stage, read.width_and_height(stage, size), self.interpolation)
        middle = transforms.CenterCrop(size, padding_mode="edge")
        crop = transforms.RandomCrop(size) if self.crop == "random" else middle
        return _flipped(stage, self.flip, resize, crop._describe(stage))


def _flipped(stage: Stage, probability: float, *steps: Options) -> Options:
    """The flip comes first, so that padding stays on its side."""
    return sequence([transforms.RandomHorizontalFlip(probability)._describe(stage), *steps])


def _fill(stage: Stage, fill: int | Sequence[int]) -> list[int]:
    """These fills are bytes at any point of a recipe, unlike torchvision's."""
    levels = (read.whole(stage, "fill", fill, 1, 3) * 3)[:3]
    if not all(0 <= level <= 255 for level in levels):
        stage.invalid("fill", fill, "from 0 to 255")
    return levels
