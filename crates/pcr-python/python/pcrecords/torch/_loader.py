"""The loader that gives tensors."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, Literal, TypeVar

import torch

from .. import _native
from .._base_loader import BaseLoader, arguments
from .._batch import Batch
from .._blend import Blend
from .._dataset import Dataset
from .._epoch import Epoch, Hook
from .._mapped import MappedLoader
from .._mistakes import explains_data_loader_options
from .._ranks import distributed, job_ranks
from .._transforms import Interpolation, Transform
from .._types import Bytes, Level, Location, StorageOptions, Subset, Weights
from ..policies import Policy
from . import _rank_check, _store, _targets
from ._level_vote import LevelVote
from ._peers import Peers
from ._transfer import Normalization, Sender, Tensors, Transfer, can_pin

Item = TypeVar("Item")


class Loader(BaseLoader):
    """Gives `(images, labels)` tensors, in place of ImageFolder, its transforms and DataLoader.

        loader = Loader("train.pcr", batch_size=256, level="standard", device="cuda")
        for epoch in range(90):
            for images, labels in loader:
                step(images, labels)

    `images` is N×3×H×W, or a list of such tensors if `transform` is a list. Under
    torch.distributed or torchrun each rank gets its own share, with no sampler or `set_epoch`.

    With `annotations`, targets take the place of the labels, as torchvision's models want them:
    for boxes or keypoints a dictionary for each image, and for a mask alone an N×H×W tensor.
    """

    _dtypes = (*BaseLoader._dtypes, "bfloat16")
    _default_dtype = "float32"

    @explains_data_loader_options
    def __init__(
        self,
        dataset: Dataset | Location | Blend,
        batch_size: int = 64,
        *,
        task: Literal["train", "eval"] = "train",
        size: int | Sequence[int] | None = None,
        level: Level | Policy = "full",
        seed: int = 0,
        order: str | None = None,
        tail: Literal["drop", "pad", "keep"] | None = None,
        rank: int | None = None,
        world_size: int | None = None,
        subset: Subset | None = None,
        weights: Weights | None = None,
        epoch_size: int | None = None,
        steps_per_epoch: int | None = None,
        fields: str | Iterable[str] = (),
        multi_hot: bool | int = False,
        annotations: Mapping[str, str] | None = None,
        min_box_size: float = 1.0,
        flip_pairs: Sequence[Sequence[int]] = (),
        ignore_index: int | None = None,
        on_damage: Literal["fail", "skip"] = "fail",
        transform: Transform | Sequence[Transform] | None = None,
        interpolation: Interpolation | None = None,
        apply_orientation: bool = True,
        decode: bool = True,
        reduced_idct: bool = True,
        midpoint: bool | None = None,
        dtype: torch.dtype | str | None = None,
        mean: Sequence[float] | None = None,
        std: Sequence[float] | None = None,
        channels: Literal[1, 3] | None = None,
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
        normalize_on_device: bool = False,
        check_ranks: bool = True,
        peer_exchange: bool = False,
        peer_timeout: float = 10,
    ) -> None:
        """Opens the dataset and checks the options. It reads no images.

        The options that are not described here are those of `pcrecords.Loader`.

        Args:
            dtype: float32, the default, float16 or bfloat16, which are normalised, or uint8.
            mean: As in `pcrecords.Loader`. With boxes, and no mean or std, floats run from 0 to 1,
                since torchvision's detectors normalise their input themselves.
            channels_last: Use `torch.channels_last` memory. The shape stays N×3×H×W.
            device: Where images, labels and annotations are sent.
            pin_memory: Copy them to page-locked memory. The next batch is pinned on another thread
                and sent on a side stream, while the trainer works on this one.
            normalize_on_device: Send images as uint8, a quarter of the bytes of float32, and
                normalise them on `device`. The values are the same.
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
        if normalize_on_device and (device is None or not decode):
            raise ValueError("normalize_on_device=True needs a `device`, and decoded images")
        self._normalizes_on_device = options.pop("normalize_on_device")
        self._build(options)
        # Only an evaluation is ever rebuilt, and a training loader's weights can be large.
        self._native_options = options if task == "eval" else {}
        self._native_dtype: torch.dtype = getattr(torch, options["dtype"])
        self._decode = decode
        normalize = None
        if normalize_on_device:
            mean, std = (options[name][: options["channels"]] for name in ("mean", "std"))
            normalize = Normalization(mean, std, self._dtype)
        device = None if device is None else torch.device(device)
        self._transfer = Transfer(device, pin_memory and can_pin(device), normalize)
        self._check_ranks = check_ranks
        self._check: _rank_check.RankCheck | None = None
        self._peers = Peers(self._ranks) if peer_exchange and self.world_size > 1 else None
        if check_ranks and self._spans_the_job():
            _store.sign_in()

    def __iter__(self) -> Epoch[tuple[Any, Any]]:
        """Gives the next epoch, or goes on from a restored state or a batch that failed."""
        return self._iterate(_without_details)

    def peek(self) -> tuple[Any, Any]:
        """The next `(images, labels)`, without using them up."""
        return self._peek(_without_details)

    def with_details(self) -> MappedLoader[tuple[Any, Any, Batch]]:
        """This loader, giving `(images, labels, batch)`, for fields, ids and the rest."""
        return self.map(lambda images, labels, batch: (images, labels, batch))

    def map(self, function: Callable[[Any, Any, Batch], Item]) -> MappedLoader[Item]:
        """This loader, giving `function(images, labels, batch)`. It runs on your thread.

        Use it to tokenise captions, or to build the dictionary that a model takes.
        """
        return MappedLoader(self, function)

    def _normalizes(self) -> bool:
        return "boxes" not in self._roles.values()

    def _describe_output(self, options: dict[str, Any]) -> None:
        super()._describe_output(options)
        self._dtype: torch.dtype = getattr(torch, options["dtype"])
        if not self._normalizes_on_device:
            return
        if self._dtype == torch.uint8:
            raise ValueError("normalize_on_device=True needs a floating-point dtype, not uint8")
        if self._erases:
            raise ValueError(
                "normalize_on_device=True cannot give the same images, since this recipe erases "
                "with values that uint8 does not hold; leave the option out, and use a 16-bit "
                "dtype to send fewer bytes"
            )
        options["dtype"] = "uint8"

    def _epoch(
        self,
        native: _native.Epoch,
        function: Callable[..., Item],
        begin: Callable[[_native.Epoch], Sequence[Hook]] | None = None,
    ) -> Epoch[Item]:
        sender = Sender(self._transfer)

        def convert(batch: Batch) -> Item:
            views, labels, annotations = sender.take(batch, self._tensors(batch))
            labels = self._targets(batch, annotations) if self._roles else labels
            if not self._decode:
                files = [
                    torch.frombuffer(bytearray(jpeg), dtype=torch.uint8) for jpeg in batch.jpegs
                ]
                return function(files, labels, batch)
            return function(views if self._several_views else views[0], labels, batch)

        def send_ahead(batch: Batch) -> None:
            sender.send_ahead(batch, self._tensors(batch))

        prepare = send_ahead if self._transfer.pins else None
        return Epoch(native, self._make_batch, convert, begin=begin, prepare=prepare)

    def _tensors(self, batch: Batch) -> Tensors:
        """They share the batch's memory."""
        arrays = [view.images for view in batch.views] if self._decode else []
        views = [torch.from_numpy(array).view(self._native_dtype) for array in arrays]
        if self._channels_last:
            views = [view.permute(0, 3, 1, 2) for view in views]
        annotations = [tensor for view in batch.views for tensor in _targets.flatten(view)]
        return Tensors(views, torch.from_numpy(batch.labels), annotations)

    def _targets(self, batch: Batch, annotations: list[torch.Tensor]) -> Any:
        """It also puts the tensors in the place of the batch's arrays."""
        tensors = iter(annotations)
        for view in batch.views:
            _targets.put_back(view, tensors)
        targets = [_targets.targets(view, self._roles) for view in batch.views]
        return targets if self._several_views else targets[0]

    def _begin(self, native: _native.Epoch) -> Sequence[Hook]:
        reached = self.state_dict()["step"]
        if (start := native.begin()) is None:
            return ()
        epoch, step, is_retry = start
        was_positioned, self._was_positioned = self._was_positioned, False
        hooks: list[Hook] = []
        if self._check_ranks and not is_retry:
            # A rank that gets no batches at all is already at the epoch's end.
            state = self.state_dict() | {"epoch": epoch, "step": step if len(self) else 0}
            self._check = _rank_check.begin(
                self._task, self._ranks, state, was_positioned, self._check, reached
            )
        if self._check:
            end = step + native.remaining()
            hooks.append(partial(self._check.before_batch, end, native.remaining))
        if self._peers:
            if is_retry:
                self._peers.give_up()
            hooks.append(self._peers.begin(native, epoch, step))
        return hooks

    def _padded(self) -> "Loader":
        """A copy of a loader for evaluation, with `tail="pad"`."""
        padded = object.__new__(type(self))
        vars(padded).update(vars(self))
        options = self._native_options | {"tail": "pad"}
        padded._native = _native.Loader(self._dataset._native, options)
        start = {"tail": "pad", "epoch": self.upcoming_epoch, "step": 0}
        padded._native.load_state_json(json.dumps(self.state_dict() | start))
        return padded

    def _own_agreement(self) -> LevelVote | None:
        if self._spans_the_job() and _store.exists():
            name = f"{self._task}/{self._dataset.id}/{self.batch_size}"
            return LevelVote(name, self._dataset.levels, self.world_size)
        return None

    def _spans_the_job(self) -> bool:
        return self.world_size > 1 and job_ranks() == self._ranks

    def _spans_the_group(self) -> bool:
        return self._spans_the_job() and distributed() is not None

    def _mean_over_ranks(self, value: float) -> float:
        if not self._spans_the_group():
            return value
        values = [value] * self.world_size
        torch.distributed.all_gather_object(values, value)
        return sum(values) / len(values)


def _without_details(images: Any, labels: Any, batch: Batch) -> tuple[Any, Any]:
    return images, labels
