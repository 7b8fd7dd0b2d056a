"""How outputs are cut from images. These only describe the work, which the loader's threads do."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, asdict, dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

Interpolation: TypeAlias = Literal["bilinear", "bicubic"]


@dataclass(frozen=True)
class RandomResizedCrop:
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


@dataclass(frozen=True)
class CenterCrop:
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


Transform: TypeAlias = RandomResizedCrop | CenterCrop


def describe(
    transform: Transform | Sequence[Transform] | None,
    task: str,
    size: int | None,
    interpolation: Interpolation,
) -> list[dict[str, Any]]:
    """The native options of each view."""
    if transform is None:
        if np.ndim(size or 0):
            remedy = "outputs are square, and `transform` takes a list of crops"
            raise TypeError(f"invalid size: {size!r} is not one number; {remedy}")
        crop = CenterCrop if task == "eval" else RandomResizedCrop
        transform = crop() if size is None else crop(size)
    elif size is not None:
        raise ValueError("give `size` or `transform`, not both; a transform has its own size")
    views = transform if isinstance(transform, Sequence) else [transform]
    return [_options(view, interpolation) for view in views]


def _options(transform: object, interpolation: Interpolation) -> dict[str, Any]:
    if not isinstance(transform, RandomResizedCrop | CenterCrop):
        kind = f"{type(transform).__module__}.{type(transform).__name__}"
        raise TypeError(
            f"invalid transform: {kind} is not pcrecords.RandomResizedCrop or "
            "pcrecords.CenterCrop; pcrecords.torch.ImageDataset takes any transform"
        )
    return asdict(transform) | {
        "random": isinstance(transform, RandomResizedCrop),
        "interpolation": transform.interpolation or interpolation,
    }
