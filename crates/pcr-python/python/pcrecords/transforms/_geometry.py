"""Steps that move pixels. Sizes are (height, width), as in torchvision."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from . import _arguments as read
from ._arguments import Fill, Interpolation, Numbers, Size
from ._containers import sequence, sometimes
from ._stage import Options, Stage, Step


@dataclass
class RandomResizedCrop(Step):
    """Cuts out a random part and resizes it. Unlike `pcrecords.RandomResizedCrop`, it never flips.

    `interpolation` may be "random", for timm's choice between bilinear and bicubic. The default
    is the loader's.
    """

    size: Size
    scale: Sequence[float] = (0.08, 1.0)
    ratio: Sequence[float] = (3 / 4, 4 / 3)
    interpolation: Interpolation | None = None
    antialias: bool | None = True

    def _describe(self, stage: Stage) -> Options:
        return read.resizes(
            stage,
            self.interpolation,
            self.antialias,
            step="random_resized_crop",
            size=read.width_and_height(stage, self.size),
            scale=read.numbers(stage, "scale", self.scale, 2),
            ratio=read.numbers(stage, "ratio", self.ratio, 2),
        )


@dataclass
class Resize(Step):
    """Resizes the short side to one number, or the whole image to a pair."""

    size: Size | None
    interpolation: Interpolation | None = None
    max_size: int | None = None
    antialias: bool | None = True

    def _describe(self, stage: Stage) -> Options:
        size = [] if self.size is None else read.whole(stage, "size", self.size, 1, 2)
        is_limited = self.max_size is not None
        if len(size) == (2 if is_limited else 0):
            stage.invalid("size", self.size, "one number")
        options = {"step": "resize", "size": size[::-1], "max_size": self.max_size}
        return read.resizes_with_one_filter(stage, self.interpolation, self.antialias, **options)


@dataclass
class CenterCrop(Step):
    """Cuts out the middle, padding if it must. Unlike `pcrecords.CenterCrop`, it never resizes."""

    size: Size
    _: KW_ONLY
    fill: Fill = 0
    padding_mode: str = "constant"

    def _describe(self, stage: Stage) -> Options:
        size = read.width_and_height(stage, self.size)
        border = read.border(stage, self.fill, self.padding_mode)
        return stage.moves_pixels(step="center_crop", size=size, **border)


@dataclass
class RandomCrop(Step):
    """Pads, then cuts out a part at a random position."""

    size: Size
    padding: Size | None = None
    pad_if_needed: bool = False
    fill: Fill = 0
    padding_mode: str = "constant"

    def _describe(self, stage: Stage) -> Options:
        sides = read.sides(stage, 0 if self.padding is None else self.padding)
        pads = any(sides) or self.pad_if_needed
        border = read.border(stage, self.fill, self.padding_mode) if pads else {"mode": "edge"}
        steps = []
        # v1 pads twice, so its second padding reflects the first.
        if min(sides) < 0 or (stage.library == "v1" and self.pad_if_needed and any(sides)):
            steps, sides = [{"step": "pad", "padding": sides, **border}], [0] * 4
        crop = stage.moves_pixels(
            step="random_crop",
            size=read.width_and_height(stage, self.size),
            padding=sides,
            pad_if_needed=bool(self.pad_if_needed),
            **border,
        )
        return sequence([*steps, crop])


@dataclass
class Pad(Step):
    """Adds a border: one number, or (across, down), or (left, top, right, bottom)."""

    padding: Size
    fill: Fill = 0
    padding_mode: str = "constant"

    def _describe(self, stage: Stage) -> Options:
        border = read.border(stage, self.fill, self.padding_mode)
        return stage.moves_pixels(step="pad", padding=read.sides(stage, self.padding), **border)


@dataclass
class RandomHorizontalFlip(Step):
    """Mirrors left to right with probability `p`."""

    p: float = 0.5

    def _describe(self, stage: Stage) -> Options:
        return sometimes(self.p, stage.moves_pixels(step="horizontal_flip"))


@dataclass
class RandomVerticalFlip(Step):
    """Mirrors top to bottom with probability `p`."""

    p: float = 0.5

    def _describe(self, stage: Stage) -> Options:
        return sometimes(self.p, stage.moves_pixels(step="vertical_flip"))


@dataclass
class RandomRotation(Step):
    """Turns counter-clockwise by a random angle, from a range or up to `degrees` either way."""

    degrees: Numbers
    interpolation: Interpolation = "nearest"
    expand: bool = False
    center: Sequence[float] | None = None
    fill: Fill = 0

    def _describe(self, stage: Stage) -> Options:
        if self.expand and stage.values:
            remedy = "move it before the conversion to a tensor"
            stage.refuse("on a tensor, `expand` rounds the size another way", remedy)
        return _warp(stage, self, step="rotation", expand=bool(self.expand))


@dataclass
class RandomAffine(Step):
    """Shears, scales, turns and translates at random, in one resampling."""

    degrees: Numbers
    translate: Sequence[float] | None = None
    scale: Sequence[float] | None = None
    shear: Numbers | None = None
    interpolation: Interpolation = "nearest"
    fill: Fill = 0
    center: Sequence[float] | None = None

    def _describe(self, stage: Stage) -> Options:
        shear = read.either_way(stage, "shear", 0 if self.shear is None else self.shear, 2, 4)
        return _warp(
            stage,
            self,
            step="affine",
            translate=_optional_pair(stage, "translate", self.translate),
            scale=_optional_pair(stage, "scale", self.scale),
            shear=(*shear, 0, 0)[:4],
        )


def _optional_pair(stage: Stage, name: str, value: Any) -> tuple[float, ...] | None:
    return None if value is None else tuple(read.numbers(stage, name, value, 2))


def _warp(stage: Stage, source: RandomRotation | RandomAffine, **options: Any) -> Options:
    # The check for floats comes first, as it has the better remedy.
    stage.computes_pixels()
    return stage.computes_pixels(
        degrees=read.either_way(stage, "degrees", source.degrees, 2),
        interpolation=read.warp_filter(stage, source.interpolation),
        center=_optional_pair(stage, "center", source.center),
        fill=read.color(stage, source.fill),
        **options,
    )


def cover(stage: Stage, size: tuple[int, int], interpolation: Interpolation | None) -> Options:
    """The resize that keeps the aspect, and just covers this width and height."""
    return read.resizes_with_one_filter(stage, interpolation, True, step="cover", size=size)
