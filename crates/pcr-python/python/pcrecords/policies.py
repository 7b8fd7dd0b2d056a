"""Ways to choose the level while training. Give one as a loader's `level`.

    loader = pcrecords.Loader("train.pcr", level=policies.Schedule({0: "standard", 80: "full"}))

Each choice goes to `loader.choices`, and to the logger "pcrecords" at the level INFO. The policy
and its progress are part of `state_dict()`. `pcrecords.torch.GradientTuner` chooses by gradient.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, TypedDict

from ._types import Level

__all__ = ["ByLoss", "BySupply", "Choice", "Mixture", "Policy", "Replay", "Schedule"]


class Choice(TypedDict):
    """`level` applies from `epoch` and `step` on. If `mixed`, it is the highest of a mixture.

    A choice from a saved state has no `reason`.
    """

    epoch: int
    step: int
    level: int
    mixed: bool
    reason: str


@dataclass(frozen=True)
class Schedule:
    """A level for each epoch: a list whose last entry holds for good, or a mapping from epochs."""

    levels: Sequence[Level] | Mapping[int, Level]


@dataclass(frozen=True)
class Mixture:
    """Draws levels in proportion to their weights, anew in each epoch, from the loader's seed.

    Attributes:
        per: What gets a level of its own. "record" keeps the reads of remote data large.
    """

    weights: Mapping[Any, float]
    per: Literal["sample", "record"] = "sample"


@dataclass(frozen=True, kw_only=True)
class BySupply:
    """The highest level that keeps the trainer fed. `level="auto"` is this with its defaults.

    Attributes:
        floor: The lowest level that it may take. A `GradientTuner` replaces it.
        interval: The steps between reviews.
    """

    floor: Level = "standard"
    interval: int = 4


@dataclass(frozen=True, kw_only=True)
class ByLoss:
    """Starts low, and goes up a level whenever what you give to `loader.report_loss` stalls.

    Attributes:
        start: The first level. The default is 2.
        patience: How many reports in a row must fail to improve.
        min_improvement: The share by which a loss must beat the level's best.
    """

    start: Level | None = None
    patience: int = 2
    min_improvement: float = 0.01


@dataclass(frozen=True)
class Replay:
    """Repeats an earlier run's `loader.choices`, or the "choices" of its last state."""

    choices: Iterable[Mapping[str, Any]]


Policy: TypeAlias = Schedule | Mixture | BySupply | ByLoss | Replay
