"""Steps that change colours or sharpness."""

from dataclasses import dataclass
from typing import Any

from . import _arguments as read
from ._arguments import Numbers, Size
from ._containers import sometimes
from ._stage import NOTHING, Options, Stage, Step


@dataclass
class ColorJitter(Step):
    """Changes four things by random amounts, in a random order.

    Each is a range, or one number for that much either side of no change.
    """

    brightness: Numbers | None = None
    contrast: Numbers | None = None
    saturation: Numbers | None = None
    hue: Numbers | None = None

    def _describe(self, stage: Stage) -> Options:
        ranges = {}
        for name, neutral in {"brightness": 1, "contrast": 1, "saturation": 1, "hue": 0}.items():
            value = getattr(self, name)
            found = read.numbers(stage, name, 0 if value is None else value, 1, 2)
            if len(found) == 1:
                low = neutral - found[0]
                found = [max(low, 0) if neutral else low, neutral + found[0]]
            ranges[name] = None if found == [neutral, neutral] else found
        return stage.computes_pixels(step="jitter", **ranges)


@dataclass
class Grayscale(Step):
    """Makes the output one channel of luma, or puts the luma in all three."""

    num_output_channels: int = 1

    def _describe(self, stage: Stage) -> Options:
        if self.num_output_channels not in (1, 3):
            stage.invalid("num_output_channels", self.num_output_channels, "1 or 3")
        was_gray, stage.channels = stage.channels == 1, self.num_output_channels
        return NOTHING if was_gray else stage.computes_pixels(step="grayscale")


@dataclass
class RGB(Step):
    """Gives the output three channels again, after `Grayscale(1)`."""

    def _describe(self, stage: Stage) -> Options:
        stage.channels = 3
        return NOTHING


@dataclass
class RandomGrayscale(Step):
    """Turns the image gray with probability `p`."""

    p: float = 0.1

    def _describe(self, stage: Stage) -> Options:
        return _sometimes(stage, self.p, "grayscale")


@dataclass
class RandomInvert(Step):
    """Takes each value from 255, with probability `p`."""

    p: float = 0.5

    def _describe(self, stage: Stage) -> Options:
        return _sometimes(stage, self.p, "invert")


@dataclass
class RandomSolarize(Step):
    """Inverts the values at or above `threshold`, which is from 0 to 255, with probability `p`."""

    threshold: float
    p: float = 0.5

    def _describe(self, stage: Stage) -> Options:
        return _sometimes(stage, self.p, "solarize", threshold=self.threshold)


@dataclass
class RandomSolarizeAdd(Step):
    """timm's `SolarizeAdd`: adds to the values below `threshold`, with probability `p`."""

    add: int
    threshold: int = 128
    p: float = 0.5

    def _describe(self, stage: Stage) -> Options:
        return _sometimes(stage, self.p, "solarize_add", add=self.add, threshold=self.threshold)


@dataclass
class RandomPosterize(Step):
    """Keeps the high `bits` of each value, with probability `p`."""

    bits: int
    p: float = 0.5

    def _describe(self, stage: Stage) -> Options:
        return _sometimes(stage, self.p, "posterize", bits=self.bits)


@dataclass
class RandomEqualize(Step):
    """Flattens each channel's histogram, with probability `p`."""

    p: float = 0.5

    def _describe(self, stage: Stage) -> Options:
        return _sometimes(stage, self.p, "equalize")


@dataclass
class RandomAutocontrast(Step):
    """Stretches each channel to run from 0 to 255, with probability `p`."""

    p: float = 0.5

    def _describe(self, stage: Stage) -> Options:
        return _sometimes(stage, self.p, "autocontrast")


@dataclass
class RandomAdjustSharpness(Step):
    """Smooths with a factor below 1 and sharpens with one above, with probability `p`."""

    sharpness_factor: float
    p: float = 0.5

    def _describe(self, stage: Stage) -> Options:
        return _sometimes(stage, self.p, "sharpness", factor=self.sharpness_factor)


@dataclass
class GaussianBlur(Step):
    """torchvision's blur: an odd `kernel_size`, across then down, and a `sigma` from a range."""

    kernel_size: Size
    sigma: Numbers = (0.1, 2.0)

    def _describe(self, stage: Stage) -> Options:
        kernel = read.pair(stage, "kernel_size", self.kernel_size)
        sigma = read.numbers(stage, "sigma", self.sigma, 1, 2)
        return stage.computes_pixels(step="blur", kernel=kernel, sigma=(sigma * 2)[:2])


@dataclass
class PillowGaussianBlur(Step):
    """Pillow's `ImageFilter.GaussianBlur` with a `radius` from a range, with probability `p`.

    DINO, MoCo and DeiT each define a class of their own that does this.
    """

    radius: Numbers = (0.1, 2.0)
    p: float = 1.0

    def _describe(self, stage: Stage) -> Options:
        radius = read.numbers(stage, "radius", self.radius, 1, 2)
        return _sometimes(stage, self.p, "pillow_blur", radius=(radius * 2)[:2])


def _sometimes(stage: Stage, probability: float, step: str, **options: Any) -> Options:
    return sometimes(probability, stage.computes_pixels(step=step, **options))
