"""torchvision's steps, v1's and v2's, as PCR's. Nothing here imports torchvision."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any

from . import _color, _containers, _detection, _geometry, _output, _policies
from ._arguments import by_input_type
from ._containers import Compose
from ._stage import NOTHING, Options, Stage, Step, refuse

# torchvision keeps each argument of these in an attribute of the same name.
_ALIKE: list[type[Any]] = [
    _containers.Compose,
    _containers.RandomApply,
    _containers.RandomChoice,
    _containers.RandomOrder,
    _geometry.CenterCrop,
    _geometry.Pad,
    _geometry.RandomAffine,
    _geometry.RandomHorizontalFlip,
    _geometry.RandomResizedCrop,
    _geometry.RandomRotation,
    _geometry.RandomVerticalFlip,
    _geometry.Resize,
    _detection.ClampBoundingBoxes,
    _detection.RandomChannelPermutation,
    _detection.RandomPhotometricDistort,
    _detection.RandomResize,
    _detection.RandomShortestSize,
    _detection.RandomZoomOut,
    _detection.SanitizeBoundingBoxes,
    _detection.ScaleJitter,
    _color.RGB,
    _color.ColorJitter,
    _color.GaussianBlur,
    _color.Grayscale,
    _color.RandomAdjustSharpness,
    _color.RandomAutocontrast,
    _color.RandomEqualize,
    _color.RandomGrayscale,
    _color.RandomInvert,
    _color.RandomPosterize,
    _color.RandomSolarize,
    _output.ConvertImageDtype,
    _output.Normalize,
    _output.PILToTensor,
    _output.ToImage,
    _output.ToPILImage,
    _output.ToPureTensor,
    _output.ToTensor,
]

# How many operations each policy has, and how many of them take a random sign.
_OPERATIONS, _SIGNED = 14, 9


def _alike(ours: type[Any]) -> Callable[[Any], Any]:
    names = [field.name for field in fields(ours) if not field.kw_only]
    return lambda theirs: ours(*(getattr(theirs, name) for name in names))


def _policy(ours: type[Any]) -> Callable[[Any], Any]:
    def translate(theirs: Any) -> Any:
        # v2 keeps its operations in a dictionary, which people edit.
        if (space := getattr(theirs, "_AUGMENTATION_SPACE", None)) is not None:
            names = [getattr(magnitudes, "__qualname__", "") for magnitudes, _ in space.values()]
            signed = sum(is_signed for _, is_signed in space.values())
            if (names, signed) != ([f"{ours.__name__}.<lambda>"] * _OPERATIONS, _SIGNED):
                refuse(theirs, "its set of operations has been changed", "use RandomChoice")
        return _alike(ours)(theirs)

    return translate


def _auto_augment(theirs: Any) -> Step:
    table = theirs._policies if hasattr(theirs, "_policies") else theirs.policies
    step: Step = replace(_policy(_policies.AutoAugment)(theirs), policy=table)
    return step


def _random_crop(theirs: Any) -> Step:
    crop: _geometry.RandomCrop = _alike(_geometry.RandomCrop)(theirs)
    if hasattr(theirs, "_fill") and theirs.padding is not None:
        # v2 has put the sides in another order.
        left, right, top, bottom = theirs.padding
        crop.padding = (left, top, right, bottom)
    return crop


def _random_erasing(theirs: Any) -> Step:
    value: Any = "random" if theirs.value is None else theirs.value
    return _output.RandomErasing(theirs.p, theirs.scale, theirs.ratio, value)


def _iou_crop(theirs: Any) -> Step:
    limits = theirs.min_scale, theirs.max_scale, theirs.min_aspect_ratio, theirs.max_aspect_ratio
    return _detection.RandomIoUCrop(*limits, theirs.options, theirs.trials)


def _box_format(theirs: Any) -> Step:
    if str(getattr(theirs.format, "name", theirs.format)).upper() != "XYXY":
        refuse(theirs, "boxes are always x1, y1, x2, y2", "convert them after the loader")
    return Compose([])


@dataclass
class _ToDtype(Step):
    theirs: Any

    def _describe(self, stage: Stage) -> Options:
        dtype = self.theirs.dtype
        if isinstance(dtype, dict):
            dtypes = by_input_type(dtype)
            dtype = dtypes.get("Tensor", dtypes.get("others"))
            if not stage.is_plain_tensor:
                dtype = dtypes.get("Image", dtype)
                if dtypes.get("Tensor", dtype) != dtype:
                    stage.refuse("its type depends on the kind of tensor", "give one dtype")
        if dtype is None:
            return NOTHING
        return _output.ToDtype(dtype, self.theirs.scale)._describe(stage)


def _preset(theirs: Any) -> Step:
    """What a classifier's `weights.transforms()` returns."""
    resize = _geometry.Resize(theirs.resize_size, theirs.interpolation, None, theirs.antialias)
    to_floats = [_output.PILToTensor(), _output.ConvertImageDtype()]
    normalize = _output.Normalize(theirs.mean, theirs.std)
    return Compose([resize, _geometry.CenterCrop(theirs.crop_size), *to_floats, normalize])


TORCHVISION: dict[str, Callable[[Any], Step]] = {
    **{ours.__name__: _alike(ours) for ours in _ALIKE},
    "AutoAugment": _auto_augment,
    "ConvertBoundingBoxFormat": _box_format,
    "Identity": lambda _: Compose([]),
    "ImageClassification": _preset,
    "RandAugment": _policy(_policies.RandAugment),
    "RandomCrop": _random_crop,
    "RandomErasing": _random_erasing,
    "RandomIoUCrop": _iou_crop,
    "ToDtype": _ToDtype,
    "TrivialAugmentWide": _policy(_policies.TrivialAugmentWide),
}

TORCH: dict[str, Callable[[Any], Step]] = {
    "Identity": lambda _: Compose([]),
    "Sequential": lambda theirs: Compose(list(theirs)),
}
