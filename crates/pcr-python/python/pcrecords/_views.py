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

_IMAGENET = Values("float32", (0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
# The means of those, as models that are adapted to one channel use them.
_IMAGENET_GRAY = Values("float32", (0.449,) * 3, (0.226,) * 3)


@dataclass(frozen=True)
class Views:
    """What a loader makes of each sample.

    Attributes:
        transforms: The native options of each view.
        values: The type and normalisation that all views have.
        erases: Whether any view is changed after normalising.
        channels: 1 or 3. `values` has three equal numbers for one channel.
        mask_fill: The ignore value that a recipe gives masks, if one does.
    """

    transforms: list[Options]
    values: Values
    erases: bool
    channels: int
    mask_fill: int | None


def describe(
    options: dict[str, Any], dataset: Dataset, default_dtype: str, normalizes: bool
) -> Views:
    """Reads a loader's arguments, in which None means not given.

    Unless it `normalizes`, floats run from 0 to 1 when nothing names a mean or a std.
    """
    transform, size, interpolation = (options[n] for n in ("transform", "size", "interpolation"))
    if transform is None:
        crop = CenterCrop if options["task"] == "eval" else RandomResizedCrop
        transform, size = crop() if size is None else crop(size), None
    transforms, stages, channels = [], [], set()
    for view in transform if isinstance(transform, Sequence) else [transform]:
        if isinstance(view, RandomResizedCrop | CenterCrop):
            if size is not None:
                raise ValueError("give `size` or `transform`, not both; a crop has its own size")
            transforms.append(_describe_crop(view, interpolation or "bilinear"))
            channels.add(3)
            continue
        described = [_describe_recipe(view, options, dataset)]
        stage = described[0][1]
        others = range(1, stage.buckets or 1)
        described += [_describe_recipe(view, options, dataset, bucket) for bucket in others]
        buckets = [steps for steps, _ in described]
        transforms.append({"buckets": buckets} if stage.buckets else buckets[0])
        stages += [stage for _, stage in described]
        channels.add(stage.channels)
    if stages and not options["decode"]:
        remedy = "use pcrecords.RandomResizedCrop or pcrecords.CenterCrop"
        raise ValueError(f"with decode=False there are no pixels to run a recipe on; {remedy}")
    count = _channels(options.get("channels"), channels)
    of_recipes = [stage.values for stage in stages if stage.values]
    if not (normalizes or of_recipes) and options["mean"] is None and options["std"] is None:
        options = options | {"mean": (0.0,) * 3, "std": (1.0,) * 3}
    values = _values(options, of_recipes, default_dtype, count)
    erasings = [erasing for stage in stages for erasing in stage.erasings]
    for erasing, scale in erasings:
        rescale_erasing(erasing, scale, PIXELS if values.dtype == "uint8" else values)
    return Views(transforms, values, bool(erasings), count, _mask_fill(options, stages))


def _width_and_height(size: Any) -> tuple[Any, Any]:
    """The binding checks the numbers."""
    if np.shape(size) not in ((), (1,), (2,)):
        raise TypeError(f"invalid size: {size!r} is not one number, or (height, width)")
    return (size[-1], size[0]) if np.ndim(size) else (size, size)


def _describe_crop(crop: RandomResizedCrop | CenterCrop, interpolation: str) -> Options:
    return asdict(crop) | {
        "size": _width_and_height(crop.size),
        "random": isinstance(crop, RandomResizedCrop),
        "interpolation": crop.interpolation or interpolation,
    }


def _describe_recipe(
    recipe: object, options: dict[str, Any], dataset: Dataset, bucket: int = 0
) -> tuple[Options, Stage]:
    size, interpolation = options["size"], options["interpolation"]
    steps, stage = _translate_recipe(recipe, interpolation or "bilinear", bucket)
    turns = {"apply_orientation": options["apply_orientation"]}
    width, height = _output_size(recipe, steps | turns, dataset)
    if size is not None and _width_and_height(size) != (width, height):
        own = width if width == height else (height, width)
        raise _contradiction("size", size, own, "set `loader.size` later to change it")
    if interpolation is not None and stage.filters != {interpolation}:
        named = " or ".join(sorted(stage.filters)) or "no resize"
        raise _contradiction("interpolation", interpolation, named, "set it in the resize")
    return steps | {"size": (width, height)}, stage


def _translate_recipe(recipe: object, interpolation: str, bucket: int) -> tuple[Options, Stage]:
    # Most recipes start from a PIL image. v2's may start from what `decode_image` gives.
    for start in None, PIXELS:
        stage = Stage(translate, interpolation, start, bucket)
        try:
            return sequence([stage.describe(recipe)]), stage
        except WrittenForTensors:
            continue
    refuse(recipe, "it sets the dtype of a PIL image", "put ToImage before ToDtype")


def _output_size(recipe: object, steps: Options, dataset: Dataset) -> tuple[int, int]:
    sizes = set(_native.output_sizes(steps, dataset._native))
    size = sizes.pop() if len(sizes) == 1 else None
    if size is None:
        remedy = (
            "give one Compose of all the steps, with a crop, a resize or a pcrecords.Letterbox "
            "to a fixed size"
        )
        refuse(recipe, "it does not give all images one size", remedy)
    return size


def _channels(given: object, of_views: set[int]) -> int:
    if given not in (None, 1, 3):
        raise ValueError(f"invalid channels: {given!r} is not 1 or 3")
    if given == 3 and 1 in of_views:
        raise _contradiction("channels", given, "Grayscale(1)", "use Grayscale(3)")
    if given is None and len(of_views) > 1:
        remedy = "pass channels=1 to make them all gray, or use Grayscale(3)"
        raise ValueError(f"invalid transform: only some of its views have one channel; {remedy}")
    return 1 if given == 1 or 1 in of_views else 3


def _mask_fill(options: dict[str, Any], stages: list[Stage]) -> int | None:
    fills = sorted({stage.mask_fill for stage in stages if stage.mask_fill is not None})
    if len(fills) > 1:
        raise ValueError(f"invalid transform: its views fill masks with {fills}; give one value")
    if fills and (given := options.get("ignore_index")) not in (None, fills[0]):
        own = f"a fill of {fills[0]} for masks"
        raise _contradiction("ignore_index", given, own, "change that fill")
    return fills[0] if fills else None


def _values(
    options: dict[str, Any], of_recipes: list[Values], default_dtype: str, channels: int
) -> Values:
    dtype, mean, std = (options[name] for name in ("dtype", "mean", "std"))
    dtype = None if dtype is None else dtype_name(dtype)
    if channels == 1:
        mean, std = _for_one_channel("mean", mean), _for_one_channel("std", std)
    if not of_recipes:
        defaults = _IMAGENET_GRAY if channels == 1 else _IMAGENET
        mean = defaults.mean if mean is None else mean
        std = defaults.std if std is None else std
        _mistakes.warn_of_byte_scale(mean, std)
        return Values(dtype or default_dtype, mean, std)
    values, *others = of_recipes
    if not all(_same(values, other) for other in others):
        remedy = "end them all with the same conversion and Normalize"
        raise ValueError(f"invalid transform: its views differ in their output; {remedy}")
    if channels == 1:
        _for_one_channel("mean in Normalize", values.mean)
        _for_one_channel("std in Normalize", values.std)
    if dtype not in (None, values.dtype):
        raise _contradiction("dtype", dtype, values.dtype, "end the transform with ToDtype")
    for name, given, own in ("mean", mean, values.mean), ("std", std, values.std):
        if given is not None and (values == PIXELS or not _close(given, own)):
            shown = "no normalisation" if values == PIXELS else tuple(np.round(own, 6).tolist())
            raise _contradiction(name, given, shown, "change its Normalize")
    _mistakes.warn_of_byte_scale(values.mean, values.std)
    return values


def _for_one_channel(name: str, given: Any) -> tuple[float, ...] | None:
    """One number, three times over, as `Values` holds it."""
    if given is None:
        return None
    if len(numbers := set(np.ravel(given).tolist())) != 1:
        raise ValueError(f"invalid {name}: the output has one channel, so give one number")
    return (*numbers,) * 3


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
