"""A level or policy, in the form that the native loader takes."""

import logging
from collections.abc import Mapping
from dataclasses import fields
from typing import Any, get_args

from ._types import Level
from .policies import BySupply, Choice, Mixture, Policy, Replay, Schedule

_LOGGER = logging.getLogger("pcrecords")
# What a policy learns on the way, as against its options.
_PROGRESS = ("best", "stalled", "floor")


def describe(level: Level | Policy) -> dict[str, Any] | None:
    """The options of a policy, or None for a plain level."""
    if isinstance(level, str) and level == "auto":
        level = BySupply()
    if isinstance(level, Mapping | list | tuple):
        raise TypeError(
            "invalid level: give several in a Schedule or Mixture of pcrecords.policies"
        )
    kind = next((kind for kind in get_args(Policy) if isinstance(level, kind)), None)
    if kind is None:
        return None
    options = {field.name: getattr(level, field.name) for field in fields(kind)}
    options["kind"] = kind.__name__
    if isinstance(level, Schedule):
        if isinstance(level.levels, str):
            raise TypeError(f"invalid schedule: give a list of levels, not {level.levels!r}")
        levels = level.levels
        by_epoch = levels.items() if isinstance(levels, Mapping) else enumerate(levels)
        options["levels"] = [(level, epoch) for epoch, level in by_epoch]
    elif isinstance(level, Mixture):
        options["weights"] = list(dict(level.weights).items())
    elif isinstance(level, Replay):
        options["choices"] = [
            (each["epoch"], each["step"], each["level"], each.get("mixed", False))
            for each in level.choices
        ]
    return options


def note_surprises(built: dict[str, Any], now: dict[str, Any], samples_left_out: int) -> None:
    """Says what a loaded state has overridden. Both are the loader's own states."""

    def options(state: dict[str, Any]) -> dict[str, Any]:
        return {k: v for k, v in state.get("policy", {}).items() if k not in _PROGRESS}

    if options(now) != options(built):
        report = _LOGGER.warning if options(built) else _LOGGER.info
        report(
            "the state's policy %s replaces %s; set `level` to change it",
            options(now),
            options(built),
        )
    if samples_left_out:
        _LOGGER.warning(
            "samples have been appended since this state was saved; the job leaves them out, and "
            "keeps to its %d an epoch",
            now["epoch_size"],
        )


def log(choice: Choice) -> None:
    _LOGGER.info("level %(level)d from epoch %(epoch)d, step %(step)d: %(reason)s", choice)
