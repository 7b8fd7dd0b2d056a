"""The attributes of a DataLoader through which training frameworks steer it."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

# DataLoader calls `collate_fn` right after taking a list from `batch_sampler`, on the same thread.
_due = threading.local()


class Steerable(ABC):
    """Gives a loader `sampler`, `batch_sampler` and `collate_fn`.

    A loader is no DataLoader, since frameworks would share its batches among ranks a second time.
    """

    # `skip_first_batches` copies these to a DataLoader, and its own defaults contradict each other.
    num_workers = 0
    prefetch_factor = None

    @abstractmethod
    def __iter__(self) -> Iterator[Any]: ...

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def _set_epoch_after_loop(self, epoch: int) -> None: ...

    @abstractmethod
    def _skip_to(self, step: int) -> None: ...

    @property
    def sampler(self) -> "Sampler":
        """Takes `set_epoch` from Lightning, timm and scripts written for DistributedSampler."""
        return Sampler(self)

    @property
    def batch_sampler(self) -> "BatchSampler":
        """Takes `set_epoch` too, and lets Accelerate's `skip_first_batches` work."""
        return BatchSampler(self)

    @property
    def collate_fn(self) -> Callable[[list[int]], Any]:
        """What `skip_first_batches` needs beside `batch_sampler`. To change batches, use `map`."""
        return _take_due_batch


class Sampler:
    """Chooses a loader's epoch. It has no indices, since the loader plans its own order."""

    def __init__(self, loader: Steerable) -> None:
        self._loader = loader

    def set_epoch(self, epoch: int) -> None:
        """As the loader's `set_epoch`, but an epoch that was cut short gives no warning."""
        self._loader._set_epoch_after_loop(epoch)


class BatchSampler(Sampler):
    """Has an empty list of indices for each step.

    `skip_first_batches` builds a DataLoader of a loader's `dataset`, `collate_fn`, and
    `batch_sampler` less its first lists. That DataLoader reads no samples itself, and `collate_fn`
    gives it the loader's batch for the step of the last list. Skipped steps are never read.
    """

    def __len__(self) -> int:
        return len(self._loader)

    def __iter__(self) -> Iterator[list[int]]:
        batches: Iterator[Any] | None = None

        def take(step: int) -> Any:
            nonlocal batches
            if batches is None:
                self._loader._skip_to(step)
                batches = iter(self._loader)
            return next(batches)

        for step in range(len(self)):
            _due.take = partial(take, step)
            try:
                yield []
            finally:
                _due.take = None
        if batches is None:
            # Every step was skipped. The epoch still counts, or the next loop would repeat it.
            self._loader._skip_to(len(self))
            next(iter(self._loader), None)


def _take_due_batch(indices: list[int]) -> Any:
    take, _due.take = getattr(_due, "take", None), None
    if take is None or indices:
        raise TypeError("this `collate_fn` works only with its loader's own `batch_sampler`")
    return take()
