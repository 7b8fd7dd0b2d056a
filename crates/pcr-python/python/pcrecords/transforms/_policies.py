"""Automatic augmentation: torchvision's three policies, and timm's."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from . import _arguments as read
from ._arguments import Fill, Interpolation
from ._stage import Options, Stage, Step

# What timm's `create_transform` fills with, given ImageNet's mean.
_MEAN_COLOR = (124, 116, 104)


class AutoAugmentPolicy(enum.Enum):
    """The dataset that an `AutoAugment` policy was learned on."""

    IMAGENET = "imagenet"
    CIFAR10 = "cifar10"
    SVHN = "svhn"


@dataclass
class TrivialAugmentWide(Step):
    """torchvision's: one of 14 operations, at a random magnitude."""

    num_magnitude_bins: int = 31
    interpolation: Interpolation = "nearest"
    fill: Fill = None

    def _describe(self, stage: Stage) -> Options:
        return _policy(stage, self, step="trivial_augment", bins=self.num_magnitude_bins)


@dataclass
class RandAugment(Step):
    """torchvision's: `num_ops` of 14 operations, all at one magnitude. timm's differs."""

    num_ops: int = 2
    magnitude: int = 9
    num_magnitude_bins: int = 31
    interpolation: Interpolation = "nearest"
    fill: Fill = None

    def _describe(self, stage: Stage) -> Options:
        options = {"num_ops": self.num_ops, "magnitude": self.magnitude}
        return _policy(stage, self, step="rand_augment", bins=self.num_magnitude_bins, **options)


@dataclass
class AutoAugment(Step):
    """torchvision's: one of a policy's 25 sub-policies.

    `policy` may also be your own list of sub-policies, each a list of (name, probability,
    magnitude from 0 to 9), as in torchvision's `policies`.
    """

    policy: AutoAugmentPolicy | str | Sequence[Sequence[tuple[str, float, int | None]]] = "imagenet"
    interpolation: Interpolation = "nearest"
    fill: Fill = None

    def _describe(self, stage: Stage) -> Options:
        policy: Any = getattr(self.policy, "value", self.policy)
        if isinstance(policy, str):
            return _policy(stage, self, step="auto_augment", policy=policy)
        table = [[(name, p, magnitude or 0) for name, p, magnitude in row] for row in policy]
        return _policy(stage, self, step="auto_augment", table=table)


@dataclass
class TimmRandAugment(Step):
    """timm's RandAugment, from a string such as "rand-m9-mstd0.5-inc1".

    `interpolation` may be "random", for a choice between bilinear and bicubic each time.
    """

    config: str
    interpolation: Interpolation = "bilinear"
    fill: Fill = _MEAN_COLOR

    def _describe(self, stage: Stage) -> Options:
        options = timm_options(stage, self.interpolation, self.fill)
        return stage.moves_pixels(step="timm_rand_augment", config=self.config, **options)


@dataclass
class ThreeAugment(Step):
    """timm's "3a": solarise, gray or blur. Its recipes follow that with a `ColorJitter`."""

    def _describe(self, stage: Stage) -> Options:
        return stage.moves_pixels(step="three_augment", **timm_options(stage, "bilinear", 0))


def timm_options(stage: Stage, interpolation: Any, fill: Fill) -> Options:
    if stage.values:
        stage.refuse("timm's operations take PIL images", "move it before the conversion")
    choices = ("bilinear", "bicubic") if interpolation == "random" else interpolation
    choices = choices if isinstance(choices, tuple | list) else [choices]
    filters = [read.warp_filter(stage, choice) for choice in choices]
    return {"filters": filters, "fill": read.color(stage, fill) or [0, 0, 0]}


def _policy(
    stage: Stage, source: TrivialAugmentWide | RandAugment | AutoAugment, **options: Any
) -> Options:
    # The check for floats comes first, as it has the better remedy.
    stage.computes_pixels()
    return stage.computes_pixels(
        interpolation=read.warp_filter(stage, source.interpolation),
        fill=read.color(stage, source.fill),
        v1=stage.library == "v1",
        **options,
    )
