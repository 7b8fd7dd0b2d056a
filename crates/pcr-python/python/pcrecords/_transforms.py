"""The two plain crops. They only describe the work, which the loader's threads do."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, TypeAlias

from . import transforms
from .transforms import _arguments as read
from .transforms._containers import sequence
from .transforms._geometry import cover
from .transforms._stage import Options, Stage, Step

Interpolation: TypeAlias = Literal["bilinear", "bicubic"]
# (height, width), or the side of a square.
Size: TypeAlias = int | Sequence[int]


@dataclass(frozen=True)
class RandomResizedCrop(Step):
    """torchvision's `RandomResizedCrop(size, scale, ratio)`, then `RandomHorizontalFlip(flip)`.

    Attributes:
        size: The output's (height, width), or the side of a square.
        scale: The least and greatest share of the image's area.
        ratio: The least and greatest width over height.
        flip: How often the output is mirrored left to right.
        interpolation: "bilinear" or "bicubic", both antialiased. The default is the loader's.
    """

    size: Size = 224
    scale: tuple[float, float] = (0.08, 1.0)
    ratio: tuple[float, float] = (3 / 4, 4 / 3)
    _: KW_ONLY
    flip: float = 0.5
    interpolation: Interpolation | None = None

    def _describe(self, stage: Stage) -> Options:
        crop = transforms.RandomResizedCrop(self.size, self.scale, self.ratio, self.interpolation)
        return transforms.Compose([crop, transforms.RandomHorizontalFlip(self.flip)])._describe(
            stage
        )


@dataclass(frozen=True)
class CenterCrop(Step):
    """torchvision's `Resize(resize)`, then `CenterCrop(size)`.

    Attributes:
        size: The output's (height, width), or the side of a square.
        resize: The short side before cropping. By default the image is resized to just cover
            256/224 of `size`.
        flip: How often the output is mirrored left to right.
        interpolation: "bilinear" or "bicubic", both antialiased. The default is the loader's.
    """

    size: Size = 224
    _: KW_ONLY
    resize: int | None = None
    flip: float = 0.0
    interpolation: Interpolation | None = None

    def _describe(self, stage: Stage) -> Options:
        if self.resize is None:
            width, height = (side * 256 // 224 for side in read.width_and_height(stage, self.size))
            resize = cover(stage, (width, height), self.interpolation)
        else:
            resize = stage.describe(transforms.Resize(self.resize, self.interpolation))
        rest = transforms.CenterCrop(self.size), transforms.RandomHorizontalFlip(self.flip)
        return sequence([resize, *map(stage.describe, rest)])


# A crop, a step of `pcrecords.transforms`, or one of torchvision's or timm's, which are callable.
Transform: TypeAlias = Step | Callable[..., Any]
