"""A loader's `transform`, and the arguments that it settles, as native options."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from . import _mistakes, _native
from ._dataset import Dataset
from ._transforms import CenterCrop, RandomResizedCrop
from .transforms._containers import sequence
from .transforms._output import WrittenForTensors, dtype_name, rescale_erasing
from .transforms._stage import PIXELS, Options, Stage, Values, refuse
from .transforms._translate import translate

_IMAGENET_MEAN = (0.485, 0.456, 0.406)
_IMAGENET_STD = (0.229, 0.224, 0.225)


@dataclass(frozen=True)
class Views:
    """What a loader makes of each sample.

    Attributes:
        transforms: The native options of each view.
        values: The type and normalisation that all views have.
        erases: Whether any view is changed after normalising.
    """

    transforms: list[Options]
    values: Values
    erases: bool


def describe(options: dict[str, Any], dataset: Dataset, default_dtype: str) -> Views:
    """Reads a loader's arguments, in which None means not given."""
    transform, size, interpolation = (options[n] for n in ("transform", "size", "interpolation"))
    if np.ndim(size or 0):
        remedy = "outputs are square, and `transform` takes a list of crops"
        raise TypeError(f"invalid size: {size!r} is not one number; {remedy}")
    if transform is None:
        crop = CenterCrop if options["task"] == "eval" else RandomResizedCrop
        transform, size = crop() if size is None else crop(size), None
    transforms, stages = [], []
    for view in transform if isinstance(transform, Sequence) else [transform]:
        if isinstance(view, RandomResizedCrop | CenterCrop):
            if size is not None:
                raise ValueError("give `size` or `transform`, not both; a crop has its own size")
            transforms.append(_describe_crop(view, interpolation or "bilinear"))
            continue
        steps, stage = _describe_recipe(view, interpolation or "bilinear")
        side = _side(view, steps, dataset)
        if size not in (None, side):
            raise _contradiction("size", size, side, "set `loader.size` later to change it")
        if interpolation is not None and stage.filters != {interpolation}:
            named = " or ".join(sorted(stage.filters)) or "no resize"
            raise _contradiction("interpolation", interpolation, named, "set it in the resize")
        transforms.append(steps | {"size": side})
        stages.append(stage)
    if stages and not options["decode"]:
        remedy = "use pcrecords.RandomResizedCrop or pcrecords.CenterCrop"
        raise ValueError(f"with decode=False there are no pixels to run a recipe on; {remedy}")
    values = _values(options, [stage.values for stage in stages if stage.values], default_dtype)
    erasings = [erasing for stage in stages for erasing in stage.erasings]
    for erasing, scale in erasings:
        rescale_erasing(erasing, scale, PIXELS if values.dtype == "uint8" else values)
    return Views(transforms, values, erases=bool(erasings))


def _describe_crop(crop: RandomResizedCrop | CenterCrop, interpolation: str) -> Options:
    is_random = isinstance(crop, RandomResizedCrop)
    return asdict(crop) | {
        "random": is_random,
        "interpolation": crop.interpolation or interpolation,
    }


def _describe_recipe(recipe: object, interpolation: str) -> tuple[Options, Stage]:
    # Most recipes start from a PIL image. v2's may start from what `decode_image` gives.
    for start in None, PIXELS:
        stage = Stage(translate, interpolation, start)
        try:
            return sequence([stage.describe(recipe)]), stage
        except WrittenForTensors:
            continue
    refuse(recipe, "it sets the dtype of a PIL image", "put ToImage before ToDtype")


def _side(recipe: object, steps: Options, dataset: Dataset) -> int:
    sizes = set(_native.output_sizes(steps, dataset._native))
    size = sizes.pop() if len(sizes) == 1 else None
    if size is None:
        remedy = "give one Compose of all the steps, with a crop or a resize to a fixed size"
        refuse(recipe, "it does not give all images one size", remedy)
    if size[0] != size[1]:
        refuse(recipe, f"its output is {size[0]} wide and {size[1]} high", "make that square")
    return size[0]


def _values(options: dict[str, Any], of_recipes: list[Values], default_dtype: str) -> Values:
    dtype, mean, std = (options[name] for name in ("dtype", "mean", "std"))
    dtype = None if dtype is None else dtype_name(dtype)
    if not of_recipes:
        mean = _IMAGENET_MEAN if mean is None else mean
        std = _IMAGENET_STD if std is None else std
        _mistakes.warn_of_byte_scale(mean, std)
        return Values(dtype or default_dtype, mean, std)
    values, *others = of_recipes
    if not all(_same(values, other) for other in others):
        remedy = "end them all with the same conversion and Normalize"
        raise ValueError(f"invalid transform: its views differ in their output; {remedy}")
    if dtype not in (None, values.dtype):
        raise _contradiction("dtype", dtype, values.dtype, "end the transform with ToDtype")
    for name, given, own in ("mean", mean, values.mean), ("std", std, values.std):
        if given is not None and (values == PIXELS or not _close(given, own)):
            shown = "no normalisation" if values == PIXELS else tuple(np.round(own, 6).tolist())
            raise _contradiction(name, given, shown, "change its Normalize")
    _mistakes.warn_of_byte_scale(values.mean, values.std)
    return values


def _same(a: Values, b: Values) -> bool:
    return a.dtype == b.dtype and _close(a.mean, b.mean) and _close(a.std, b.std)


def _close(a: Sequence[float], b: Sequence[float]) -> bool:
    """Equal but for single precision, in which timm keeps its mean and std."""
    return len(a) == len(b) and np.allclose([*map(float, a)], b, rtol=1e-6, atol=0)


def _contradiction(name: str, given: object, own: object, remedy: str) -> ValueError:
    return ValueError(
        f"{name}={given!r} contradicts the transform, which has {own}; leave `{name}` out, or "
        f"{remedy}"
    )
