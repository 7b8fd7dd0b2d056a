"""Recognising a step by its class, and making sure that it still does what that class does."""

import inspect
from collections.abc import Callable
from typing import Any

from ._from_timm import TIMM
from ._from_torchvision import TORCH, TORCHVISION
from ._stage import Library, Step, refuse

_LIBRARIES: list[tuple[str, Library, dict[str, Callable[[Any], Step]]]] = [
    ("torchvision.transforms.v2.", "v2", TORCHVISION),
    ("torchvision.transforms.", "v1", TORCHVISION),
    ("torch.nn.modules.", "v1", TORCH),
    ("timm.data.", "timm", TIMM),
]

# A subclass may define these and still behave as its base does.
_HARMLESS = {
    *("__init__", "__repr__", "__str__", "extra_repr", "__eq__", "__hash__", "__match_args__"),
    *("__module__", "__doc__", "__dict__", "__weakref__", "__annotations__", "__annotate_func__"),
    *("__firstlineno__", "__static_attributes__", "__dataclass_fields__", "__dataclass_params__"),
    "__init_subclass__",
}

_ON_BATCHES = "apply it to each batch, after the loader"
_REMEDIES = {
    **dict.fromkeys(["MixUp", "CutMix", "Mixup"], _ON_BATCHES),
    **dict.fromkeys(
        ["RandomPerspective", "ElasticTransform"],
        "every view has an affine map, so use RandomAffine",
    ),
    **dict.fromkeys(
        ["ClampKeyPoints", "SanitizeKeyPoints"],
        "leave it out: a point outside the output gets visibility 0",
    ),
    "SetClampingMode": "leave it out: boxes are clipped after every step",
}


def translate(source: Any) -> tuple[Step, Library]:
    """PCR's step for `source`, and whose it is. The steps inside a container stay as they are."""
    for base in type(source).__mro__:
        if found := _known(base):
            _check_unpatched(source, base)
            _check_unchanged(source, base)
            return found[0](source), found[1]
    remedy = "replace it with steps from pcrecords.transforms, or leave it out"
    remedy = _REMEDIES.get(type(source).__name__, remedy)
    refuse(source, "it is not a step that PCR knows, and its threads run no Python", remedy)


def _known(kind: type) -> tuple[Callable[[Any], Step], Library] | None:
    if kind is not Step and issubclass(kind, Step) and kind.__module__.startswith("pcrecords"):
        return (lambda step: step), "pcrecords"
    for prefix, library, table in _LIBRARIES:
        if kind.__module__.startswith(prefix):
            return (table[kind.__name__], library) if kind.__name__ in table else None
    return None


def _check_unpatched(source: Any, base: type) -> None:
    """Refuses a library's class if the program has put a method of its own in it."""
    packages = ("torchvision.", "timm.")
    for kind in (kind for kind in base.__mro__ if kind.__module__.startswith(packages)):
        for name in vars(kind).keys() - _HARMLESS:
            method = getattr(kind, name, None)
            # A wrapper copies `__module__` from what it wraps, but has its own globals.
            if inspect.isfunction(method) and not method.__globals__.get("__name__", "").startswith(
                packages
            ):
                refuse(
                    source, f"`{kind.__name__}.{name}` has been replaced", "leave that as it was"
                )


def _check_unchanged(source: Any, base: type) -> None:
    remedy = f"use {base.__name__} itself"
    # A mixin that is listed after `base` still comes before the classes that both derive from.
    for subclass in (kind for kind in type(source).__mro__ if kind not in base.__mro__):
        for name, value in vars(subclass).items():
            # v2 copies `get_params` into each subclass, and `forward` may be new beside `__call__`.
            is_inherited = getattr(type(source), name, None) is getattr(base, name, object())
            is_override = hasattr(base, name) or name == "forward" or isinstance(value, property)
            if is_override and not is_inherited and name not in _HARMLESS:
                refuse(source, f"it overrides `{name}` of {base.__name__}", remedy)
    for name, value in getattr(source, "__dict__", {}).items():
        replaced = getattr(base, name, None)
        if callable(replaced) or isinstance(replaced, dict) or name == "_transformed_types":
            refuse(source, f"its `{name}` has been replaced", "leave that as it was")
        if name in ("_forward_hooks", "_forward_pre_hooks") and value:
            refuse(source, "it has a hook", "remove the hook")
