"""The part of the gradient tuner that touches a model."""

import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import nn

from .. import _native
from ._loader import Loader

Loss = Callable[..., torch.Tensor]


class GradientTuner:
    """Gives a loader the lowest level whose gradient still points the way that of "full" does.

        tuner = GradientTuner(loader, model)
        for epoch in range(90):
            tuner.step()
            for images, labels in loader:
                ...

    Under `level="auto"` it sets the floor instead. Its progress is in the loader's `state_dict()`.
    """

    def __init__(
        self,
        loader: Loader,
        model: nn.Module,
        loss: Loss | None = None,
        *,
        with_details: bool = False,
        threshold: float | None = None,
        warm_up: int | None = None,
        every: int | None = None,
        samples: int | None = None,
    ) -> None:
        """Checks the options. It reads no images.

        Args:
            loader: The training loader. It keeps its own level until the first probe.
            model: The model, which may be wrapped in DistributedDataParallel, and compiled.
            loss: `loss(model, images, labels)` gives a batch's mean loss, for batches as the loader
                gives them. The default is the cross-entropy of `model(images)`.
            with_details: Call `loss(model, images, labels, batch)`, for targets that are fields.
            threshold: The least cosine that a level must reach. The default is 0.9.
            warm_up: The epochs before the first probe. The default is 1.
            every: The epochs from one probe to the next. The default is 5.
            samples: The size of the probe, rounded up to whole batches. The default is a sixteenth
                of an epoch, from 64 to 1,280.
        """
        if not isinstance(loader, Loader):
            raise TypeError(f"give a pcrecords.torch.Loader, not {loader!r}")
        self._model: Any = _unwrapped(model)
        self._loader, self._loss = loader, loss or _cross_entropy
        self._with_details = with_details and loss is not None
        self._is_split = loader._spans_the_group()
        options = {"threshold": threshold, "warm_up": warm_up, "every": every, "samples": samples}
        self._native = _native.Tuner(options | {"split": self._is_split})

    def step(self) -> bool:
        """Probes if that is due, and says whether it was. All ranks call it before each epoch.

        Weights, gradients, buffers, the model's mode and the random state stay as they were.
        """
        probe = self._loader._native.probe(self._native)
        if probe is None:
            return False
        full = self._gradient(probe, "full")
        while level := probe.next_level():
            lower = self._gradient(probe, level)
            cosine = _dot(full, lower) / (_dot(full, full) * _dot(lower, lower)).sqrt()
            if self._is_split:
                # Rounding must not part the ranks.
                torch.distributed.broadcast(cosine, 0)
            probe.report(float(cosine))
        self._loader._native.adopt(probe)
        self._loader._announce()
        return True

    def _gradient(self, probe: _native.Probe, level: str) -> list[torch.Tensor]:
        """Every level sees the same random numbers, so dropout does not count against it."""
        weights = [weight for weight in self._model.parameters() if weight.requires_grad]
        if not weights:
            raise ValueError("the model has no parameters that require a gradient")
        totals = [
            torch.zeros(weight.shape, dtype=torch.float32, device=weight.device)
            for weight in weights
        ]
        with _undone(self._model), torch.enable_grad():
            for item in self._loader._epoch(probe.batches(level), lambda *item: item):
                loss = self._loss(self._model, *(item if self._with_details else item[:2]))
                parts = torch.autograd.grad(loss, weights, allow_unused=True)
                for total, part in zip(totals, parts, strict=True):
                    if part is not None:
                        total += part
        for total in totals if self._is_split else ():
            torch.distributed.all_reduce(total)
        return totals


def _unwrapped(model: Any) -> Any:
    """DistributedDataParallel would take a probe for a training step, compiled or not."""
    while True:
        if isinstance(model, nn.parallel.DistributedDataParallel):
            model = model.module
        elif hasattr(model, "_orig_mod"):
            model = model._orig_mod
        else:
            return model


def _cross_entropy(model: nn.Module, images: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    device = next(model.parameters()).device
    return nn.functional.cross_entropy(model(images.to(device)), labels.to(device))


def _dot(a: list[torch.Tensor], b: list[torch.Tensor]) -> torch.Tensor:
    return torch.stack([(x * y).sum().to(a[0].device) for x, y in zip(a, b, strict=True)]).sum()


@contextmanager
def _undone(model: nn.Module) -> Iterator[None]:
    """Runs the model as in training, and then puts back all that a forward pass changes."""
    modes = [(module, module.training) for module in model.modules()]
    buffers = [
        (module, name, buffer, buffer.clone())
        for module in model.modules()
        for name, buffer in module.named_buffers(recurse=False)
    ]
    states = random.getstate(), np.random.get_state()
    devices = list({weight.device for weight in model.parameters()} - {torch.device("cpu")})
    try:
        with torch.random.fork_rng(devices, device_type=devices[0].type if devices else "cuda"):
            # A model that is being trained may hold some layers frozen on purpose.
            if not model.training:
                model.train()
            yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])
        for module, mode in modes:
            module.training = mode
        with torch.no_grad():
            for module, name, buffer, values in buffers:
                setattr(module, name, buffer.copy_(values))
