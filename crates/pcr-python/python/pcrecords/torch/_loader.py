"""The loader that gives tensors."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, Literal, TypeVar

import torch
from numpy.typing import NDArray

from .._batch import Batch
from .._dataset import Dataset
from .._epoch import Epoch
from .._errors import warn
from .._loader import BaseLoader, arguments
from .._mistakes import explains_data_loader_options
from .._ranks import distributed, job_ranks
from .._transforms import Interpolation, Transform
from .._types import Bytes, Level, Location, StorageOptions, Subset, Weights
from ..policies import Policy
from . import _rank_check, _store
from ._level_vote import LevelVote
from ._peers import Peers

Item = TypeVar("Item")


class Loader(BaseLoader):
    """Gives `(images, labels)` tensors, in place of ImageFolder, its transforms and DataLoader.

        loader = Loader("train.pcr", batch_size=256, level="standard", device="cuda")
        for epoch in range(90):
            for images, labels in loader:
                step(images, labels)

    `images` is N×3×H×W, or a list of such tensors if `transform` is a list. Under
    torch.distributed or torchrun each rank gets its own share, with no sampler or `set_epoch`.
    """

    _dtypes = (*BaseLoader._dtypes, "bfloat16")
    _default_dtype = "float32"

    @explains_data_loader_options
    def __init__(
        self,
        dataset: Dataset | Location,
        batch_size: int = 64,
        *,
        task: Literal["train", "eval"] = "train",
        size: int | None = None,
        level: Level | Policy = "full",
        seed: int = 0,
        order: str | None = None,
        tail: Literal["drop", "pad", "keep"] | None = None,
        rank: int | None = None,
        world_size: int | None = None,
        subset: Subset | None = None,
        weights: Weights | None = None,
        epoch_size: int | None = None,
        fields: str | Iterable[str] = (),
        on_damage: Literal["fail", "skip"] = "fail",
        transform: Transform | Sequence[Transform] | None = None,
        interpolation: Interpolation | None = None,
        apply_orientation: bool = True,
        decode: bool = True,
        reduced_idct: bool = True,
        midpoint: bool = False,
        dtype: torch.dtype | str | None = None,
        mean: Sequence[float] | None = None,
        std: Sequence[float] | None = None,
        channels_last: bool = False,
        threads: int | None = None,
        prefetch: int | None = None,
        bandwidth: Bytes | None = None,
        window: Bytes | None = None,
        read_across_epochs: bool | None = None,
        agreement: Callable[[int, int, int], int] | None = None,
        storage_options: StorageOptions | None = None,
        cache_dir: Location | None = None,
        cache_size: Bytes | None = None,
        device: torch.device | str | int | None = None,
        pin_memory: bool = False,
        check_ranks: bool = True,
        peer_exchange: bool = False,
        peer_timeout: float = 10,
    ) -> None:
        """Opens the dataset and checks the options. It reads no images.

        The options that are not described here are those of `pcrecords.Loader`.

        Args:
            dtype: float32, the default, float16 or bfloat16, which are normalised, or uint8.
            channels_last: Use `torch.channels_last` memory. The shape stays N×3×H×W.
            device: Where images and labels are sent.
            pin_memory: Copy them to page-locked memory, so that sending them does not wait.
            decode: With False, `images` is a list of JPEG files, each a uint8 tensor on the CPU.
            check_ranks: Raise if another rank has another dataset, seed or epoch.
            peer_exchange: In the "locality" order, get moved samples from their owners instead of
                from storage. It makes a process group, so all ranks must build the loader.
            peer_timeout: The seconds that a batch waits for its peers before it reads storage.
        """
        options = arguments(locals())
        for name in ("device", "pin_memory", "check_ranks", "peer_exchange"):
            del options[name]
        options["peer_timeout"] = float(peer_timeout) if peer_exchange else None
        self._build(options)
        self._dtype: torch.dtype = getattr(torch, options["dtype"])
        self._channels_last = channels_last
        self._device = None if device is None else torch.device(device)
        self._pin_memory = pin_memory and _can_pin()
        self._decode = decode
        self._check_ranks = check_ranks
        self._epoch_was_chosen = False
        self._watch: _rank_check.RankCheck | None = None
        self._peers = Peers(self._ranks) if peer_exchange and self.world_size > 1 else None

    def __iter__(self) -> Epoch[tuple[Any, torch.Tensor]]:
        """Starts the next epoch, or goes on from a restored state or a batch that failed."""
        return self._iterate(self._tensors)

    def with_details(self) -> Epoch[tuple[Any, torch.Tensor, Batch]]:
        """As iterating, but gives `(images, labels, batch)`, for fields, ids and the rest."""
        return self._iterate(lambda batch: (*self._tensors(batch), batch))

    def set_epoch(self, epoch: int) -> None:
        super().set_epoch(epoch)
        self._epoch_was_chosen = True

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        super().load_state_dict(state)
        self._epoch_was_chosen = True

    def _iterate(self, convert: Callable[[Batch], Item]) -> Epoch[Item]:
        start = self.state_dict()
        reached, is_retry = start["step"], self._native.is_retrying()
        if start["epoch"] != self.upcoming_epoch:
            start |= {"epoch": self.upcoming_epoch, "step": 0}
        native = self._next_epoch()
        chosen, self._epoch_was_chosen = self._epoch_was_chosen, False
        check: Callable[[], None] | None = None
        exchange = None
        if self._check_ranks and not is_retry:
            self._watch = _rank_check.begin(
                self._task, self._ranks, start, chosen, self._watch, reached
            )
        if watch := self._watch:
            end = start["step"] + native.remaining()
            check = partial(watch.before_batch, end, native.remaining)
        if self._peers:
            if is_retry:
                self._peers.give_up()
            exchange = self._peers.begin(native, start["epoch"], start["step"])
        return self._epoch(native, convert, check, exchange)

    def _own_agreement(self) -> LevelVote | None:
        if self.world_size > 1 and job_ranks() == self._ranks and _store.exists():
            return LevelVote(f"{self._task}/{self.dataset.id}/{self.batch_size}")
        return None

    def _spans_the_group(self) -> bool:
        return self.world_size > 1 and distributed() is not None and job_ranks() == self._ranks

    def _mean_over_ranks(self, value: float) -> float:
        if not self._spans_the_group():
            return value
        values = [value] * self.world_size
        torch.distributed.all_gather_object(values, value)
        return sum(values) / len(values)

    def _tensors(self, batch: Batch) -> tuple[Any, torch.Tensor]:
        labels = self._send(torch.from_numpy(batch.labels))
        if not self._decode:
            files = [torch.frombuffer(bytearray(jpeg), dtype=torch.uint8) for jpeg in batch.jpegs]
            return files, labels
        views = [self._images(view.images) for view in batch.views]
        return views if self._several_views else views[0], labels

    def _images(self, array: NDArray[Any]) -> torch.Tensor:
        images = self._send(torch.from_numpy(array).view(self._dtype))
        return images.permute(0, 3, 1, 2) if self._channels_last else images

    def _send(self, tensor: torch.Tensor) -> torch.Tensor:
        # torch keeps its own pinned memory until a transfer ends. It would not keep the loader's.
        if self._pin_memory:
            tensor = tensor.pin_memory()
        if self._device is None:
            return tensor
        return tensor.to(self._device, non_blocking=self._pin_memory)


def _can_pin() -> bool:
    if not getattr(torch, "accelerator", torch.cuda).is_available():
        warn("pin_memory=True has no effect, since there is no accelerator")
        return False
    return True
