"""Arguments in the forms that torchvision takes, such as one number or a pair."""

import enum
from collections.abc import Sequence
from typing import Any, TypeAlias

from ._stage import Channels, Options, Stage, following

Size: TypeAlias = int | Sequence[int]
Numbers: TypeAlias = float | Sequence[float]
Fill: TypeAlias = Numbers | dict[Any, Numbers | None] | None


class InterpolationMode(enum.Enum):
    """How to sample. Steps also take the names, and torchvision's and Pillow's own constants."""

    NEAREST = "nearest"
    BILINEAR = "bilinear"
    BICUBIC = "bicubic"


Interpolation: TypeAlias = InterpolationMode | str | int

_PILLOW_FILTERS = {0: "nearest", 1: "lanczos", 2: "bilinear", 3: "bicubic", 4: "box", 5: "hamming"}


def numbers(stage: Stage, name: str, value: Any, *lengths: int) -> list[float]:
    """A number, sequence, array or tensor as a list, which must have one of these lengths."""
    plain = value.tolist() if hasattr(value, "tolist") else value
    try:
        found = [float(item) for item in (plain if isinstance(plain, Sequence) else [plain])]
    except (TypeError, ValueError):
        found = []
    if len(found) not in lengths or isinstance(value, str):
        counts = " or ".join(map(str, lengths))
        stage.invalid(name, value, "a number" if counts == "1" else f"{counts} numbers")
    return found


def whole(stage: Stage, name: str, value: Any, *lengths: int) -> list[int]:
    found = numbers(stage, name, value, *lengths)
    if not all(number.is_integer() for number in found):
        stage.invalid(name, value, "in whole numbers")
    return [int(number) for number in found]


def pair(stage: Stage, name: str, value: Any) -> tuple[int, int]:
    """One whole number twice, or two."""
    found = whole(stage, name, value, 1, 2)
    return found[0], found[-1]


def width_and_height(stage: Stage, size: Any) -> tuple[int, int]:
    return pair(stage, "size", size)[::-1]


def channels(stage: Stage, name: str, value: Any) -> Channels:
    if getattr(value, "shape", None) == (3, 1, 1):
        value = value.ravel()
    return tuple((numbers(stage, name, value, 1, 3) * 3)[:3])


def either_way(stage: Stage, name: str, value: Any, *lengths: int) -> list[float]:
    """A range. One number stands for the range from its negative up to itself."""
    found = numbers(stage, name, value, 1, *lengths)
    return found if len(found) > 1 else [-found[0], found[0]]


def sides(stage: Stage, padding: Any) -> list[int]:
    """Left, top, right and bottom."""
    return (whole(stage, "padding", padding, 1, 2, 4) * 4)[:4]


def by_input_type(table: dict[Any, Any]) -> dict[str, Any]:
    """A v2 argument that has a value for each type of input, by its name or "PIL"."""

    def name(kind: Any) -> str:
        is_pil = getattr(kind, "__module__", "").startswith("PIL.")
        return "PIL" if is_pil else getattr(kind, "__name__", kind)

    return {name(kind): value for kind, value in table.items()}


def _images_fill(stage: Stage, fills: dict[str, Any]) -> Any:
    """The image's entry of a v2 fill. The mask's entry is noted in `stage`."""
    if fills.get("Mask") is not None:
        [value] = whole(stage, "fill", fills["Mask"], 1)
        if stage.mask_fill not in (None, value):
            stage.refuse(f"an earlier step fills masks with {stage.mask_fill}", "give one value")
        stage.mask_fill = value
    if stage.values is None:
        # With no entry that fits a PIL image, the recipe was written for `tv_tensors.Image`.
        return fills.get("PIL", fills.get("others", fills.get("Image")))
    plain, wrapped = (fills.get(kind, fills.get("others")) for kind in ("Tensor", "Image"))
    if stage.is_plain_tensor:
        return plain
    is_wrapped = stage.is_tv_image or (stage.starts_from_tensor and "Tensor" not in fills)
    if plain != wrapped and not is_wrapped:
        stage.refuse("its fill depends on the type of the tensor", "give one fill")
    return wrapped


def color(stage: Stage, fill: Any) -> list[int] | None:
    """A fill as bytes. On a tensor, torchvision takes it on the scale of the tensor's values."""
    if isinstance(fill, dict):
        fill = _images_fill(stage, by_input_type(fill))
    if fill is None and not stage.is_float:
        return None
    levels = channels(stage, "fill", 0 if fill is None else fill)
    if stage.values and stage.is_float:
        scales = zip(levels, stage.values.mean, stage.values.std, strict=True)
        levels = tuple(round(255 * (value * std + mean), 4) for value, mean, std in scales)
    if stage.values and not all(level.is_integer() and 0 <= level <= 255 for level in levels):
        stage.refuse("its fill is no 8-bit colour", "move it before the conversion to a tensor")
    if not all(0 <= level < 256 for level in levels):
        stage.invalid("fill", fill, "from 0 to 255")
    return [int(level) for level in levels]


def border(stage: Stage, fill: Fill, mode: str) -> Options:
    if mode not in ("constant", "edge", "reflect", "symmetric"):
        stage.invalid("padding_mode", mode, "constant, edge, reflect or symmetric")
    return {"mode": mode, "fill": color(stage, fill) if mode == "constant" else None}


def filter_name(stage: Stage, interpolation: Any) -> str:
    value = getattr(interpolation, "value", interpolation)
    name = _PILLOW_FILTERS.get(value, "") if isinstance(value, int) else str(value)
    if name in ("lanczos", "box", "hamming"):
        stage.refuse(f"PCR has no {name} filter", "use bicubic, bilinear or nearest")
    if name not in ("nearest", "nearest-exact", "bilinear", "bicubic"):
        stage.invalid("interpolation", interpolation, "nearest, bilinear or bicubic")
    return name


def resizes(stage: Stage, interpolation: Any, antialias: bool | None, **options: Any) -> Options:
    """A step that resizes, with the `filters` that it draws from."""
    if interpolation is None:
        interpolation = stage.interpolation
    elif interpolation == "random":
        interpolation = ("bilinear", "bicubic")
    choices = interpolation if isinstance(interpolation, tuple | list) else [interpolation]
    names = [filter_name(stage, choice) for choice in choices]
    earlier = "move it before the conversion to a tensor"
    if stage.values and not antialias and {"bilinear", "bicubic"} & set(names):
        stage.refuse("on a tensor it does not antialias", f"pass antialias=True, or {earlier}")
    if stage.is_float and "bicubic" in names:
        stage.refuse("on floats, bicubic overshoots the range of a pixel", earlier)
    filters = [name.removesuffix("-exact") for name in names]
    stage.filters.update(filters)
    options = stage.moves_pixels(filters=filters, **options)
    if stage.values and "nearest" in filters:
        # On a tensor, only nearest-exact takes the pixel that Pillow takes.
        return following("v2" if "nearest" in names else "pillow", options)
    return options


def resizes_with_one_filter(
    stage: Stage, interpolation: Any, antialias: bool | None, **options: Any
) -> Options:
    if interpolation == "random" or isinstance(interpolation, tuple | list):
        stage.invalid("interpolation", interpolation, "one filter")
    return resizes(stage, interpolation, antialias, **options)


def warp_filter(stage: Stage, interpolation: Any) -> str:
    name = filter_name(stage, interpolation)
    if stage.values and name not in ("nearest", "bilinear"):
        stage.refuse(f"torchvision has no {name} warp for tensors", "use bilinear or nearest")
    return name.removesuffix("-exact")
