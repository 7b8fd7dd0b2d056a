"""The PyTorch loader under the Trainer of Hugging Face Transformers.

    trainer = pcrecords.huggingface.Trainer(model, args, train_dataset=train, eval_dataset=val)

For a loop of your own under Accelerate, see `pcrecords.accelerate`.
"""

from collections.abc import Mapping
from typing import Any

import torch
import transformers
from transformers.trainer_callback import ExportableState

from ._batch import Batch
from ._mapped import MappedLoader
from .accelerate import _Prepared, _Progress
from .torch import Loader

__all__ = ["Trainer"]


class Trainer(transformers.Trainer):
    """`transformers.Trainer`, which also takes loaders wherever it takes datasets.

    A `pcrecords.torch.Loader` gives the model `pixel_values` and `labels`. For other inputs, give
    `loader.map(function)`, with a function that returns a dictionary. The batch size is the
    loader's. Checkpoints hold the training loader's state, and evaluation scores each sample once.

    To combine it with another subclass, name it first: `class Mine(Trainer, Seq2SeqTrainer)`.
    """

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.add_callback(PcrLoaderState())

    def get_train_dataloader(self) -> Any:
        if (loader := self._prepared(self.train_dataset)) is None:
            return super().get_train_dataloader()
        if self.args.auto_find_batch_size:
            raise ValueError("auto_find_batch_size cannot change a loader's batch size")
        self._train_batch_size = loader.batch_size
        return loader

    def get_eval_dataloader(self, eval_dataset: Any = None) -> Any:
        source: Any = self.eval_dataset
        if eval_dataset is not None:
            source = source[eval_dataset] if isinstance(eval_dataset, str) else eval_dataset
        loader = self._for_evaluation(source)
        return super().get_eval_dataloader(eval_dataset) if loader is None else loader

    def get_test_dataloader(self, test_dataset: Any) -> Any:
        loader = self._for_evaluation(test_dataset)
        return super().get_test_dataloader(test_dataset) if loader is None else loader

    def prediction_step(self, model: Any, inputs: Any, *args: Any, **options: Any) -> Any:
        """The loss is a batch's mean, so that of a padded batch is taken again without padding."""
        loss, *outputs = super().prediction_step(model, inputs, *args, **options)
        progress = self.accelerator.gradient_state.active_dataloader
        is_last = isinstance(progress, _Progress) and progress.end_of_dataloader
        if loss is not None and is_last and progress.remainder and progress.loader.world_size > 1:
            size = progress.loader.batch_size
            # A rank with padding alone takes part too. Its loss is dropped when it is gathered.
            real = max(1, progress.remainder - progress.loader.rank * size)
            inputs = _first(inputs, real, size)
            # Each rank's loss must be its own mean, since it is weighted by its real samples.
            averages = self.args.average_tokens_across_devices
            self.args.average_tokens_across_devices = False
            try:
                loss, *_ = super().prediction_step(model, inputs, *args, **options)
            finally:
                self.args.average_tokens_across_devices = averages
        return loss, *outputs

    def _for_evaluation(self, source: Any) -> _Prepared | None:
        loader = self._prepared(source)
        if loader is not None:
            # Evaluation weights each batch's loss by this argument.
            self.args.per_device_eval_batch_size = -(-loader.batch_size // max(1, self.args.n_gpu))
        return loader

    def _prepared(self, source: Any) -> _Prepared | None:
        if not isinstance(source, Loader | MappedLoader):
            return None
        return _Prepared(self.accelerator, source, _model_inputs)


class PcrLoaderState(transformers.TrainerCallback, ExportableState):
    """Keeps the training loader's state, with its level and policy, in `trainer_state.json`."""

    _loader: _Prepared | None = None

    def state(self) -> dict[str, Any]:
        loader = None if self._loader is None else self._loader.state_dict()
        return {"args": {}, "attributes": {}, "loader": loader}

    def on_train_begin(self, args: Any, state: Any, control: Any, **others: Any) -> None:
        loader = others["train_dataloader"]
        self._loader = loader if isinstance(loader, _Prepared) else None
        saved = state.stateful_callbacks.get(type(self).__name__, {}).get("loader")
        # With `ignore_data_skip` the user asks for the data to start afresh.
        if self._loader is not None and saved and state.global_step and not args.ignore_data_skip:
            self._loader.load_state_dict(saved)


def _model_inputs(images: Any, labels: torch.Tensor, batch: Batch) -> dict[str, Any]:
    return {"pixel_values": images, "labels": labels}


def _first(inputs: Any, count: int, batch_size: int) -> Any:
    """The first `count` samples of whatever has one entry for each sample."""
    if isinstance(inputs, Mapping):
        return {name: _first(value, count, batch_size) for name, value in inputs.items()}
    has_rows = isinstance(inputs, list) or (isinstance(inputs, torch.Tensor) and inputs.ndim > 0)
    return inputs[:count] if has_rows and len(inputs) == batch_size else inputs
