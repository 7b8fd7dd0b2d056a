"""Steps that hold other steps."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ._arguments import numbers
from ._stage import Options, Stage, Step


@dataclass
class Compose(Step):
    """Runs steps one after another. They may be PCR's, torchvision's and timm's, mixed."""

    transforms: Sequence[Any]

    def _describe(self, stage: Stage) -> Options:
        return sequence([stage.describe(step) for step in self.transforms])


@dataclass
class RandomApply(Step):
    """Runs all the steps with probability `p`, and otherwise none."""

    transforms: Sequence[Any]
    p: float = 0.5

    def _describe(self, stage: Stage) -> Options:
        return sometimes(self.p, sequence(stage.describe_random(self.transforms)))


@dataclass
class RandomChoice(Step):
    """Runs one of the steps, in proportion to the weights `p`."""

    transforms: Sequence[Any]
    p: Sequence[float] | None = None

    def _describe(self, stage: Stage) -> Options:
        # Erasing in one branch does not come before the other branches.
        before, steps = len(stage.erasings), []
        erasings = stage.erasings[:]
        for step in self.transforms:
            steps += stage.describe_random([step])
            erasings += stage.erasings[before:]
            del stage.erasings[before:]
        stage.erasings = erasings
        weights = None if self.p is None else numbers(stage, "p", self.p, len(steps))
        return choice(steps, weights)


@dataclass
class RandomOrder(Step):
    """Runs all the steps, in a random order."""

    transforms: Sequence[Any]

    def _describe(self, stage: Stage) -> Options:
        # The first pass finds any erasing, which the other steps could then follow.
        stage.describe_random(self.transforms)
        return {"step": "order", "steps": stage.describe_random(self.transforms)}


def sequence(steps: list[Options]) -> Options:
    """One flat list, so that a step draws the same however its recipe is nested."""
    flat = [s for step in steps for s in (step["steps"] if step["step"] == "sequence" else [step])]
    return {"step": "sequence", "steps": flat}


def sometimes(probability: float, step: Options) -> Options:
    return {"step": "sometimes", "p": probability, "steps": [step]}


def choice(steps: list[Options], weights: list[float] | None, count: int = 1) -> Options:
    if count == 1 and weights and min(weights) == max(weights) > 0:
        weights = None
    return {"step": "choice", "steps": steps, "weights": weights, "count": count}
