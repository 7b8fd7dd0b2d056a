"""What an image is at each point of a recipe, since that decides what a step means there."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal, NoReturn, TypeAlias

from .. import _native

Options: TypeAlias = dict[str, Any]
Channels: TypeAlias = tuple[float, ...]
Library: TypeAlias = Literal["pcrecords", "v1", "v2", "timm"]

ANY_TRANSFORM = "pcrecords.torch.ImageDataset takes any transform"
NOTHING: Options = {"step": "sequence", "steps": []}


@dataclass(frozen=True)
class Values:
    """The type of an image's values. Each is `(pixel / 255 - mean) / std`."""

    dtype: str
    mean: Channels
    std: Channels


PIXELS = Values("uint8", (0.0,) * 3, (1 / 255,) * 3)


class Step:
    """A step of a recipe. It only describes the work, which the loader's threads do."""

    def __call__(self, *images: object) -> NoReturn:
        raise TypeError(f"{name_of(self)} runs only in a Loader; pass it as `transform`")

    def _describe(self, stage: "Stage") -> Options:
        """The native step. It updates `stage` to what follows it."""
        raise NotImplementedError


class Stage:
    """Follows an image through a recipe, and turns each step into its native description.

    Attributes:
        values: What the tensor holds, or None while the image is a PIL image.
        starts_from_tensor: Whether the recipe is taken to be given a tensor, not a PIL image.
        is_plain_tensor: Whether it is known to be a `torch.Tensor`, not a `tv_tensors.Image`.
        is_tv_image: Whether it is known to be a `tv_tensors.Image`.
        channels: 1 after `Grayscale(1)`, and otherwise 3.
        bucket: Which bucket the recipe is being described for.
        buckets: How many there are, once the recipe has named any.
        mask_fill: The value that a step's `fill` gives masks, if one does.
        library: Whose step is being described.
        erasings: Each erasing's description, with the values that its numbers are on the scale of.
            None stands for the loader's output.
        filters: The interpolations that resizing steps have named.
    """

    def __init__(
        self,
        translate: Callable[[Any], tuple[Step, Library]],
        interpolation: str,
        values: Values | None,
        bucket: int = 0,
    ) -> None:
        self.values = values
        self.starts_from_tensor = values is not None
        self.is_plain_tensor = self.is_tv_image = False
        self.channels = 3
        self.bucket = bucket
        self.buckets: int | None = None
        self.mask_fill: int | None = None
        self.interpolation = interpolation
        self.library: Library = "pcrecords"
        self.erasings: list[tuple[Options, Values | None]] = []
        self.filters: set[str] = set()
        self._translate = translate
        self._source: object = None

    @property
    def is_float(self) -> bool:
        return self.values is not None and self.values.dtype != "uint8"

    def describe(self, source: object) -> Options:
        outer = self._source, self.library
        self._source = source
        step, self.library = self._translate(source)
        options = step._describe(self)
        try:
            _native.check_step({"steps": [options]})
        except (TypeError, ValueError) as error:
            raise type(error)(f"{error}, in {name_of(source)}") from None
        self._source, self.library = outer
        return options

    def describe_random(self, sources: Iterable[object]) -> list[Options]:
        """Steps that may not run, or may run in another order."""
        before, steps = (self.values, self.channels), []
        for source in sources:
            steps.append(self.describe(source))
            if (self.values, self.channels) != before:
                self.refuse("it converts or normalises inside a random step", "do that after it")
        return steps

    def moves_pixels(self, **options: Any) -> Options:
        """A step that means the same on a PIL image and on any tensor."""
        if self.erasings:
            self.refuse("it comes after erasing", "erase last")
        # The other libraries' steps may unwrap it.
        self.is_tv_image &= self.library in ("v2", "pcrecords")
        return options

    def computes_pixels(self, **options: Any) -> Options:
        """A step whose arithmetic depends on the kind of image."""
        if self.is_float:
            remedy = "move it before ToTensor or ToDtype"
            self.refuse("it comes after the conversion to floats, and PCR runs it on bytes", remedy)
        options = self.moves_pixels(**options)
        if self.values is None:
            return options
        return following("v1" if self.library == "v1" else "v2", options)

    def invalid(self, name: str, value: object, expected: str) -> NoReturn:
        step = name_of(self._source)
        raise ValueError(f"invalid transform: {name}={value!r} in {step} is not {expected}")

    def refuse(self, reason: str, remedy: str) -> NoReturn:
        refuse(self._source, reason, remedy)


def following(convention: str, step: Options) -> Options:
    """The step, with Pillow's arithmetic or with that of torchvision's v1 or v2 on a tensor."""
    return {"step": "sequence", "steps": [{"step": "follow", "convention": convention}, step]}


def refuse(source: object, reason: str, remedy: str) -> NoReturn:
    raise TypeError(
        f"invalid transform: the loader cannot run {name_of(source)} exactly, since {reason}; "
        f"{remedy}. {ANY_TRANSFORM}, more slowly"
    )


def name_of(source: object) -> str:
    """The name that a user would import it by."""
    named = source if hasattr(source, "__qualname__") else type(source)
    parts = (getattr(named, "__module__", None) or "builtins").split(".")
    public = [part for part in parts if part == "__main__" or not part.startswith("_")]
    return ".".join([*dict.fromkeys(public), named.__qualname__])
