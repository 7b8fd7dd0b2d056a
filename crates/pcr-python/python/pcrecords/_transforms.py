"""The two plain crops. They only describe the work, which the loader's threads do."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, TypeAlias

from . import transforms
from .transforms._stage import Options, Stage, Step

Interpolation: TypeAlias = Literal["bilinear", "bicubic"]


@dataclass(frozen=True)
class RandomResizedCrop(Step):
    """torchvision's `RandomResizedCrop(size, scale, ratio)`, then `RandomHorizontalFlip(flip)`.

    Attributes:
        size: The side of the square output.
        scale: The least and greatest share of the image's area.
        ratio: The least and greatest width over height.
        flip: How often the output is mirrored left to right.
        interpolation: "bilinear" or "bicubic", both antialiased. The default is the loader's.
    """

    size: int = 224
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
        size: The side of the square output.
        resize: The short side before cropping. The default is `size * 256 // 224`.
        flip: How often the output is mirrored left to right.
        interpolation: "bilinear" or "bicubic", both antialiased. The default is the loader's.
    """

    size: int = 224
    _: KW_ONLY
    resize: int | None = None
    flip: float = 0.0
    interpolation: Interpolation | None = None

    def _describe(self, stage: Stage) -> Options:
        short_side = self.size * 256 // 224 if self.resize is None else self.resize
        crop = [transforms.Resize(short_side, self.interpolation), transforms.CenterCrop(self.size)]
        return transforms.Compose([*crop, transforms.RandomHorizontalFlip(self.flip)])._describe(
            stage
        )


# A crop, a step of `pcrecords.transforms`, or one of torchvision's or timm's, which are callable.
Transform: TypeAlias = Step | Callable[..., Any]
