"""Getting batches onto the device: pinning, sending ahead of the step, and normalising there."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import torch

from .._errors import warn

# The kinds of device whose copies can run on a stream of their own.
_WITH_STREAMS = ("cuda", "xpu")


class Tensors(NamedTuple):
    """What is sent of a batch. Each view is N×C×H×W, in either memory format."""

    views: list[torch.Tensor]
    labels: torch.Tensor
    annotations: list[torch.Tensor]


class Normalization:
    """Turns uint8 images into the bits that the loader's threads would have made of them."""

    def __init__(self, mean: Sequence[float], std: Sequence[float], dtype: torch.dtype) -> None:
        means, stds = (
            torch.tensor([float(value) for value in values], dtype=torch.float32, device="cpu")
            for values in (mean, std)
        )
        factors = torch.stack([1 / (255 * stds), -means / stds]).view(2, -1, 1, 1)
        self._factors: dict[torch.device, torch.Tensor] = {factors.device: factors}
        self._dtype = dtype

    def __call__(self, images: torch.Tensor) -> torch.Tensor:
        if images.device not in self._factors:
            self._factors[images.device] = self._factors[torch.device("cpu")].to(images.device)
        scale, bias = self._factors[images.device].unbind()
        # Two operations, as in the loader. A fused one would round differently.
        return (images * scale).add_(bias).to(self._dtype)


@dataclass(frozen=True)
class Transfer:
    """Where a loader's batches go, and how."""

    device: torch.device | None
    pins: bool
    normalize: Normalization | None

    def send(self, tensors: Tensors, device: torch.device | None) -> Tensors:
        """Every copy is in new memory, so no batch that the caller holds is ever written to."""

        def send(tensor: torch.Tensor) -> torch.Tensor:
            # torch keeps its own pinned memory until a copy ends. It would not keep the loader's.
            tensor = tensor.pin_memory() if self.pins else tensor
            return tensor if device is None else tensor.to(device, non_blocking=self.pins)

        views = map(send, tensors.views)
        views = map(self.normalize, views) if self.normalize else views
        return Tensors(list(views), send(tensors.labels), [*map(send, tensors.annotations)])


class Sender:
    """Sends one iteration's batches.

    With pinned memory, a thread pins the next batch while the trainer works on this one, and
    copies it on a side stream. The trainer's stream waits for that copy only when its turn comes.
    """

    def __init__(self, transfer: Transfer) -> None:
        self._transfer = transfer
        # It starts its thread at the first batch, and ends it when it is dropped.
        self._thread = ThreadPoolExecutor(1, "pcr-transfer")
        self._ahead: tuple[object, Future[tuple[Tensors, Any]]] | None = None

    def send_ahead(self, batch: object, tensors: Tensors) -> None:
        """Starts on `batch`, which comes next unless the level or size changes first."""
        self._ahead = (
            batch,
            self._thread.submit(_pin_and_send, self._transfer, tensors, self._gpu()),
        )

    def take(self, batch: object, tensors: Tensors) -> Tensors:
        """The tensors of `batch` on the device, safe to use on the caller's current stream."""
        if not self._transfer.pins:
            return self._transfer.send(tensors, self._transfer.device)
        ahead, self._ahead = self._ahead, None
        if ahead and ahead[0] is batch:
            sent, arrival = ahead[1].result()
        else:
            sent, arrival = _pin_and_send(self._transfer, tensors, self._gpu())
        if arrival is not None:
            gpu, event = arrival
            stream = torch.get_device_module(gpu).current_stream(gpu)
            stream.wait_event(event)
            for tensor in (*sent.views, sent.labels, *sent.annotations):
                # Otherwise its memory would go to a later copy while the step still reads it.
                tensor.record_stream(stream)
        return sent

    def _gpu(self) -> torch.device | None:
        """The device to pin for, by number, since each thread has a current device of its own."""
        device = self._transfer.device
        if device is None or device.type not in _WITH_STREAMS:
            device = torch.accelerator.current_accelerator()
        if device is None or device.type not in _WITH_STREAMS:
            return None
        if device.index is None:
            return torch.device(device.type, torch.get_device_module(device).current_device())
        return device


def _pin_and_send(
    transfer: Transfer, tensors: Tensors, gpu: torch.device | None
) -> tuple[Tensors, tuple[torch.device, Any] | None]:
    """The tensors and, if they go on a side stream, the device and the event of their arrival."""
    if gpu is None:
        return transfer.send(tensors, transfer.device), None
    module = torch.get_device_module(gpu)
    with module.device(gpu):
        if transfer.device is None or transfer.device.type != gpu.type:
            return transfer.send(tensors, transfer.device), None
        stream = _side_stream(gpu)
        with module.stream(stream):
            return transfer.send(tensors, gpu), (gpu, stream.record_event())


@cache
def _side_stream(gpu: torch.device) -> Any:
    """One for each device, since torch's allocator keeps memory apart for each stream."""
    return torch.get_device_module(gpu).Stream(gpu)


def can_pin(device: torch.device | None) -> bool:
    """Whether pinning can help. If not, it warns."""
    accelerator = (
        torch.accelerator.current_accelerator() if torch.accelerator.is_available() else None
    )
    if any(each is not None and each.type == "mps" for each in (device, accelerator)):
        warn("pin_memory=True has no effect on MPS, which shares its memory with the CPU")
        return False
    if accelerator is None:
        warn("pin_memory=True has no effect, since there is no accelerator")
        return False
    return True
