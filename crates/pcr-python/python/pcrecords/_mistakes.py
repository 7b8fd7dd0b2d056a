"""Plain answers to the mistakes that people bring from other loaders."""

import functools
from collections.abc import Callable, Sequence
from numbers import Real
from typing import ParamSpec

from ._errors import warn

Parameters = ParamSpec("Parameters")

_NO_WORKERS = "the loader decodes on threads, not in worker processes; leave it out"
_NO_SAMPLER = (
    "each rank finds its own share, so leave a DistributedSampler out; use subset= to load some "
    "samples, and weights= to draw some more often"
)
_EQUIVALENTS = {
    "num_workers": "use threads=, or leave it out to use this rank's share of the CPUs",
    "shuffle": (
        'task="train" shuffles and task="eval" does not; order="global" or order="sequential" '
        "overrides that"
    ),
    "drop_last": 'use tail="drop", "keep" or "pad"; training drops the tail by default',
    "sampler": _NO_SAMPLER,
    "batch_sampler": _NO_SAMPLER,
    "collate_fn": "batches come collated; use loader.map(function) to change each one",
    "target_transform": "use loader.map(function) to change each batch's labels",
    "prefetch_factor": "use prefetch=, the number of batches decoded ahead",
    "generator": "use seed=, with the same number on all ranks",
    "persistent_workers": _NO_WORKERS,
    "worker_init_fn": _NO_WORKERS,
    "multiprocessing_context": _NO_WORKERS,
}


def explains_data_loader_options(init: Callable[Parameters, None]) -> Callable[Parameters, None]:
    """Makes a constructor name the equivalent of each DataLoader option that it is given.

    The signature stays as it is, so that editors and type checkers still refuse those options.
    """

    @functools.wraps(init)
    def checked(*args: Parameters.args, **options: Parameters.kwargs) -> None:
        answers = [f"`{name}`: {_EQUIVALENTS[name]}" for name in options if name in _EQUIVALENTS]
        if answers:
            raise TypeError(f"Loader has no option {'. It has no option '.join(answers)}")
        init(*args, **options)

    return checked


def warn_of_byte_scale(mean: Sequence[float], std: Sequence[float]) -> None:
    """Warns of statistics that were taken of values from 0 to 255. The binding checks types."""
    for name, values, limit in ("mean", mean, 1), ("std", std, 8):
        numbers = values.tolist() if hasattr(values, "tolist") else values
        if isinstance(numbers, Sequence) and any(
            isinstance(number, Real) and float(number) > limit for number in numbers
        ):
            warn(
                f"{name}={numbers} looks as if it is on a scale from 0 to 255, but images are "
                "normalised as (value / 255 - mean) / std; divide mean and std by 255"
            )
            return
