"""The steps that timm's `create_transform` uses, as PCR's. Nothing here imports timm."""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from . import _arguments as read
from ._containers import Compose, RandomChoice, choice, sequence
from ._geometry import CenterCrop, Pad, RandomCrop, RandomResizedCrop
from ._output import PILToTensor, RandomErasing, ToDtype, ToTensor
from ._policies import timm_options
from ._stage import Options, Stage, Step


@dataclass
class _AugmentOp(Step):
    theirs: Any

    def _describe(self, stage: Stage) -> Options:
        op, tables = self.theirs, sys.modules["timm.data.auto_augment"]
        functions = tables.NAME_TO_OP.get(op.name), tables.LEVEL_TO_ARG.get(op.name)
        modules = {getattr(f, "func", f).__module__ for f in functions if f}
        if (op.aug_fn, op.level_fn) != functions or modules != {tables.__name__}:
            stage.refuse(f"its {op.name} is not timm's own", "use timm's operations")
        if set(op.kwargs) != {"resample", "fillcolor"}:
            stage.refuse(f"its {op.name} has other arguments for Pillow", "remove them")
        fill = op.kwargs["fillcolor"]
        if isinstance(fill, int):
            # Pillow reads one number as the three bytes of a colour, red lowest.
            fill = [fill >> shift & 255 for shift in (0, 8, 16)]
        return stage.moves_pixels(
            step="timm_op",
            name=op.name,
            p=min(op.prob, 1),
            magnitude=op.magnitude,
            magnitude_std=max(op.magnitude_std, 0),
            magnitude_max=op.magnitude_max,
            translate_pixels=op.hparams.get("translate_const"),
            translate_part=op.hparams.get("translate_pct"),
            **timm_options(stage, op.kwargs["resample"], fill),
        )


@dataclass
class _RandAugment(Step):
    theirs: Any

    def _describe(self, stage: Stage) -> Options:
        ops, weights = stage.describe_random(self.theirs.ops), self.theirs.choice_weights
        if weights is None:
            return {"step": "repeat", "count": self.theirs.num_layers, "steps": [choice(ops, None)]}
        weights = read.numbers(stage, "choice_weights", weights, len(ops))
        return sequence([choice(ops, weights, self.theirs.num_layers)])


@dataclass
class _ResizeKeepRatio(Step):
    theirs: Any

    def _describe(self, stage: Stage) -> Options:
        theirs = self.theirs
        return read.resizes(
            stage,
            theirs.interpolation,
            antialias=True,
            step="resize_keep_ratio",
            size=read.width_and_height(stage, theirs.size),
            longest=theirs.longest,
            scale=(theirs.random_scale_prob, theirs.random_scale_range),
            scales_area=bool(theirs.random_scale_area),
            aspect=(theirs.random_aspect_prob, theirs.random_aspect_range),
        )


def _random_erasing(theirs: Any) -> Step:
    # `num_splits` only matters to timm when it erases a whole batch.
    value: Any = "random" if theirs.per_pixel else "color" if theirs.rand_color else 0
    scale, ratio = (theirs.min_area, theirs.max_area), [*map(math.exp, theirs.log_aspect_ratio)]
    count = theirs.min_count, theirs.max_count
    return RandomErasing(min(theirs.probability, 1), scale, ratio, value, count=count)


TIMM: dict[str, Callable[[Any], Step]] = {
    "AugmentOp": _AugmentOp,
    "AutoAugment": lambda t: RandomChoice([Compose(ops) for ops in t.policy]),
    "CenterCropOrPad": lambda t: CenterCrop(t.size, fill=t.fill, padding_mode=t.padding_mode),
    "MaybePILToTensor": lambda _: PILToTensor(),
    "MaybeToTensor": lambda _: ToTensor(),
    "RandAugment": _RandAugment,
    "RandomCropOrPad": lambda t: RandomCrop(t.size, None, True, t.fill, t.padding_mode),
    "RandomErasing": _random_erasing,
    "RandomResizedCropAndInterpolation": lambda t: RandomResizedCrop(
        t.size, t.scale, t.ratio, t.interpolation
    ),
    "ResizeKeepRatio": _ResizeKeepRatio,
    "ToNumpy": lambda _: PILToTensor(),
    "ToTensor": lambda t: Compose([PILToTensor(), ToDtype(t.dtype)]),
    "TrimBorder": lambda t: Pad(-t.border_size, padding_mode="edge"),
}
