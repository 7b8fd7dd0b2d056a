"""The steps of detection and segmentation recipes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from . import _arguments as read
from ._arguments import Fill, Interpolation, Size
from ._containers import sometimes
from ._stage import NOTHING, Options, Stage, Step


@dataclass
class ScaleJitter(Step):
    """Resizes to a random multiple of the size at which the image just fits `target_size`.

    As in torchvision, `target_size` is (width, height). A crop to one size has to follow, which
    `pcrecords.ScaleJitter` has built in.
    """

    target_size: Size
    scale_range: Sequence[float] = (0.1, 2.0)
    interpolation: Interpolation | None = None
    antialias: bool | None = True

    def _describe(self, stage: Stage) -> Options:
        return read.resizes_with_one_filter(
            stage,
            self.interpolation,
            self.antialias,
            step="scale_jitter",
            size=read.pair(stage, "target_size", self.target_size),
            scale=read.numbers(stage, "scale_range", self.scale_range, 2),
        )


@dataclass
class RandomShortestSize(Step):
    """Gives the short side one of the lengths `min_size`, but the long side at most `max_size`."""

    min_size: Size
    max_size: int | None = None
    interpolation: Interpolation | None = None
    antialias: bool | None = True

    def _describe(self, stage: Stage) -> Options:
        lengths = self.min_size if isinstance(self.min_size, Sequence) else [self.min_size]
        return read.resizes_with_one_filter(
            stage,
            self.interpolation,
            self.antialias,
            step="random_shortest_size",
            sides=[read.whole(stage, "min_size", length, 1)[0] for length in lengths],
            max_size=self.max_size,
        )


@dataclass
class RandomResize(Step):
    """Gives the short side a length from `min_size` up to, but not including, `max_size`."""

    min_size: int
    max_size: int
    interpolation: Interpolation | None = None
    antialias: bool | None = True

    def _describe(self, stage: Stage) -> Options:
        options = {"step": "random_resize", "min_size": self.min_size, "max_size": self.max_size}
        return read.resizes_with_one_filter(stage, self.interpolation, self.antialias, **options)


@dataclass
class FixedSizeCrop(Step):
    """Cuts a longer side at a random position, and pads a shorter one on the right or below."""

    size: Size
    fill: Fill = 0
    padding_mode: str = "constant"

    def _describe(self, stage: Stage) -> Options:
        size = read.width_and_height(stage, self.size)
        border = read.border(stage, self.fill, self.padding_mode)
        return stage.moves_pixels(step="fixed_size_crop", size=size, **border)


@dataclass
class RandomZoomOut(Step):
    """With probability `p`, puts the image on a canvas `side_range` times as wide and high."""

    fill: Fill = 0
    side_range: Sequence[float] = (1.0, 4.0)
    p: float = 0.5

    def _describe(self, stage: Stage) -> Options:
        factors = read.numbers(stage, "side_range", self.side_range, 2)
        fill = read.color(stage, self.fill)
        return sometimes(self.p, stage.moves_pixels(step="zoom_out", factors=factors, fill=fill))


@dataclass
class RandomIoUCrop(Step):
    """SSD's crop, which overlaps a box well enough and drops those whose centres it leaves out.

    The loader's `annotations` must name the boxes. An image that has none stays whole.
    """

    min_scale: float = 0.3
    max_scale: float = 1.0
    min_aspect_ratio: float = 0.5
    max_aspect_ratio: float = 2.0
    sampler_options: Sequence[float] | None = None
    trials: int = 40

    def _describe(self, stage: Stage) -> Options:
        return stage.moves_pixels(
            step="iou_crop",
            scale=(self.min_scale, self.max_scale),
            ratio=(self.min_aspect_ratio, self.max_aspect_ratio),
            overlaps=self.sampler_options,
            trials=self.trials,
        )


@dataclass
class SanitizeBoundingBoxes(Step):
    """Drops the boxes that are too small at this point of the recipe.

    The loader drops their "per_box" values with them, so `labels_getter` is not used.
    """

    min_size: float = 1.0
    min_area: float = 1.0
    labels_getter: Any = "default"

    def _describe(self, stage: Stage) -> Options:
        return {"step": "sanitize_boxes", "min_size": self.min_size, "min_area": self.min_area}


@dataclass
class ClampBoundingBoxes(Step):
    """Does nothing more, since the loader clips boxes after every step."""

    def _describe(self, stage: Stage) -> Options:
        return NOTHING


@dataclass
class RandomPhotometricDistort(Step):
    """SSD's four colour jitters and shuffle of the channels, each with probability `p`."""

    brightness: Sequence[float] = (0.875, 1.125)
    contrast: Sequence[float] = (0.5, 1.5)
    saturation: Sequence[float] = (0.5, 1.5)
    hue: Sequence[float] = (-0.05, 0.05)
    p: float = 0.5

    def _describe(self, stage: Stage) -> Options:
        names = "brightness", "contrast", "saturation", "hue"
        ranges = {name: read.numbers(stage, name, getattr(self, name), 2) for name in names}
        return stage.computes_pixels(step="photometric", p=self.p, **ranges)


@dataclass
class RandomChannelPermutation(Step):
    """Puts the channels in a random order."""

    def _describe(self, stage: Stage) -> Options:
        return stage.computes_pixels(step="photometric", p=1.0)
