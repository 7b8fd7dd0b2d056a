"""The PyTorch loader under Hugging Face Accelerate.

    train, val = pcrecords.accelerate.prepare(accelerator, train, val)

`accelerator.prepare` passes a loader through untouched, and so knows nothing of where its epochs
end. With this one, `gather_for_metrics` gives each sample once, `accumulate` steps at the end of
each epoch, and `save_state` and `load_state` keep the training loader's position.
"""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias, overload

from accelerate import Accelerator
from accelerate.data_loader import DataLoaderStateMixin
from accelerate.utils import send_to_device

from ._mapped import MappedLoader
from .torch import Loader

__all__ = ["prepare"]

_AnyLoader: TypeAlias = Loader | MappedLoader[Any]


@overload
def prepare(accelerator: Accelerator, loader: _AnyLoader, /) -> MappedLoader[Any]: ...
@overload
def prepare(
    accelerator: Accelerator, first: _AnyLoader, second: _AnyLoader, /, *others: _AnyLoader
) -> tuple[MappedLoader[Any], ...]: ...
def prepare(accelerator: Accelerator, /, *loaders: _AnyLoader) -> Any:
    """Does for loaders what `accelerator.prepare` does for DataLoaders. Use what it returns.

    Batches go to the accelerator's device. A loader for evaluation gets `tail="pad"`, so that all
    ranks have batches of one size to gather. A loader for training is registered for checkpoints.

    Args:
        accelerator: The job's accelerator.
        *loaders: Each a `pcrecords.torch.Loader`, or what its `map` or `with_details` gives.
    """
    prepared = tuple(_Prepared(accelerator, loader, lambda *item: item[:2]) for loader in loaders)
    accelerator.register_for_checkpointing(
        *(one for one in prepared if one.loader._task == "train")
    )
    return prepared[0] if len(prepared) == 1 else prepared


class _Prepared(MappedLoader[Any]):
    """A loader that tells Accelerate where its epochs end. A plain one is mapped by `default`."""

    def __init__(
        self, accelerator: Accelerator, source: _AnyLoader, default: Callable[..., Any]
    ) -> None:
        loader = source.loader if isinstance(source, MappedLoader) else source
        if not isinstance(loader, Loader):
            raise TypeError(f"give a pcrecords.torch.Loader, not {source!r}")
        function = source._function if isinstance(source, MappedLoader) else default
        super().__init__(_with_equal_batches(loader, accelerator.num_processes), function)
        self._accelerator = accelerator

    def __iter__(self) -> Iterator[Any]:
        batches, progress = self.loader._iterate(self._function), _Progress(self)
        progress.start()
        try:
            for item in batches:
                progress.end_of_dataloader = not len(batches)
                yield self._placed(item)
        finally:
            progress.end()

    def peek(self) -> Any:
        return self._placed(super().peek())

    def _placed(self, item: Any) -> Any:
        if not self._accelerator.device_placement:
            return item
        device, non_blocking = self._accelerator.device, self._accelerator.non_blocking
        return send_to_device(item, device, non_blocking=non_blocking)


class _Progress(DataLoaderStateMixin):
    """One iteration, as Accelerate's gradient state sees it."""

    _drop_last = True

    def __init__(self, prepared: _Prepared) -> None:
        self.gradient_state = prepared._accelerator.gradient_state
        self.loader = prepared.loader

    def start(self) -> None:
        """Sets `remainder` to the number of real samples in a last global batch that is short."""
        self.begin()
        state = self.loader.state_dict()
        samples, batch = state["epoch_size"], state["global_batch_size"]
        self.remainder = samples % batch if len(self.loader) * batch > samples else 0


def _with_equal_batches(loader: Loader, processes: int) -> Loader:
    """A loader that gives all ranks as many batches, of one size, with any padding last."""
    if loader.world_size == 1 and processes > 1:
        raise ValueError(
            f"this loader is for one process, but the job has {processes}; build it after the "
            "Accelerator or TrainingArguments, and leave `rank` and `world_size` out"
        )
    state = loader.state_dict()
    is_even = state["epoch_size"] % state["global_batch_size"] == 0
    if loader.world_size == 1 or is_even or state["tail"] == "drop":
        return loader
    if loader._task == "train":
        if state["tail"] == "keep":
            raise ValueError('ranks that train together need equal steps; use tail="drop" or "pad"')
        return loader
    if state["order"] not in ("sequential", "global"):
        raise ValueError(
            f"in the {state['order']} order Accelerate cannot tell padding from samples; leave "
            "`order` out of a loader for evaluation"
        )
    return loader if state["tail"] == "pad" else loader._padded()
