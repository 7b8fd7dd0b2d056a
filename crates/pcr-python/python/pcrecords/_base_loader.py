"""What the numpy loader and the PyTorch loader share."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, SupportsFloat, TypeVar, cast

from . import (
    _annotations,
    _fields,
    _levels,
    _multi_hot,
    _native,
    _picture,
    _ranks,
    _selection,
    _sizes,
    _views,
)
from ._batch import Batch, View
from ._blend import Blend, open_for_loader
from ._dataset import Dataset
from ._epoch import Epoch, Hook
from ._errors import warn
from ._samplers import Steerable
from ._types import Level, Location
from .policies import Choice, Policy

if TYPE_CHECKING:
    from PIL.Image import Image

Item = TypeVar("Item")


class BaseLoader(Steerable):
    """Options, epochs and saved states. A subclass adds `__init__` and `__iter__`."""

    _dtypes: tuple[str, ...] = ("uint8", "float32", "float16")
    _default_dtype = "uint8"

    def _build(self, options: dict[str, Any]) -> None:
        """Builds the native loader from a constructor's arguments, by name.

        An option that needs no conversion passes straight through, so a new one needs only a
        parameter in both constructors and a line in the binding. The binding refuses any other.
        """
        self._source = source = open_for_loader(options)
        self._datasets = source.datasets if isinstance(source, Blend) else [source]
        self._dataset = self._datasets[0]
        self._ranks = _ranks.resolve(options["rank"], options["world_size"])
        self._assumes_alone = options["world_size"] is None and _ranks.job_ranks() is None
        self._batch_size: int = options["batch_size"]
        self._task: str = options["task"]
        self._several_views = isinstance(options["transform"], Sequence)
        fields = options["fields"]
        self._fields = [fields] if isinstance(fields, str) else list(fields)
        options.update(self._ranks._asdict(), fields=self._fields)
        self._multi_hot = _multi_hot.width(source, options.pop("multi_hot"))
        if self._multi_hot and _multi_hot.FIELD not in self._fields:
            options["fields"] = [*self._fields, _multi_hot.FIELD]
        self._roles = _annotations.roles(options["annotations"])
        options["annotations"] = list(self._roles.items())
        if policy := _levels.describe(options["level"]):
            options.update(level=None, policy=policy)
        options["agreement"] = options["agreement"] or self._own_agreement()
        if options["threads"] is None:
            options["threads"] = _ranks.default_threads()
        self._describe_selection(options)
        self._describe_output(options)
        self._native = _native.Loader(self._dataset._native, options)
        self._built_shapes = self._native.output_sizes()
        self._first_state = self.state_dict()
        self._was_positioned = False
        self._announced = 0
        self._announce()
        self._warn_of_upscaling()

    def _describe_selection(self, options: dict[str, Any]) -> None:
        """Turns `subset` and `weights` into arrays by id."""
        if options["subset"] is not None:
            options["subset"] = _selection.subset_ids(self._dataset, options["subset"])
        if (weights := options["weights"]) is not None:
            options["weights"] = _selection.weights_by_id(self._dataset, weights, options["subset"])

    def _describe_output(self, options: dict[str, Any]) -> None:
        """Settles the native "transforms" and the form of the values. None means not given."""
        views = _views.describe(options, self._dataset, self._default_dtype, self._normalizes())
        for name in ("transform", "size", "interpolation"):
            del options[name]
        if (dtype := views.values.dtype) not in self._dtypes:
            raise ValueError(f"invalid dtype: {dtype!r} is not one of {', '.join(self._dtypes)}")
        self._values, self._erases = views.values, views.erases
        self._channels_last: bool = options["channels_last"]
        options.update(vars(views.values), transforms=views.transforms, channels=views.channels)
        if options["ignore_index"] is None:
            options["ignore_index"] = views.mask_fill

    def _normalizes(self) -> bool:
        """Whether floats take ImageNet's mean and std, if nothing names others."""
        return True

    def __len__(self) -> int:
        """The exact number of batches that this rank gets in a whole epoch."""
        return self._native.steps()

    def __repr__(self) -> str:
        source = self._source if isinstance(self._source, Blend) else self._source.location
        return (
            f"<{type(self).__name__} of {source!r}: {len(self)} batches of "
            f"{self.batch_size} at level {self.level}, rank {self.rank} of {self.world_size}>"
        )

    def __reduce__(self) -> NoReturn:
        raise TypeError("a loader cannot be copied; build another, and give it `state_dict()`")

    # With `Blend` in place of `Any`, type checkers would refuse `loader.dataset.key(id)`.
    @property
    def dataset(self) -> Dataset | Any:
        """The `Dataset` or the `Blend` that it reads."""
        return self._source

    @property
    def batch_size(self) -> int:
        """The number of samples in each rank's batch."""
        return self._batch_size

    @property
    def rank(self) -> int:
        """This process's share of each global batch."""
        return self._ranks.rank

    @property
    def world_size(self) -> int:
        """The number of shares."""
        return self._ranks.world_size

    @property
    def threads(self) -> int:
        """The number of decoding threads."""
        return self._native.threads()

    @property
    def level(self) -> int:
        """The level of the next batch, as a number. Set it to a level, "auto" or a policy."""
        return self._native.level()

    @level.setter
    def level(self, level: Level | Policy) -> None:
        if policy := _levels.describe(level):
            self._native.set_policy(policy)
        else:
            self._native.set_level(cast(Level, level))
        self._announce()
        self._warn_of_upscaling()

    @property
    def choices(self) -> list[Choice]:
        """What a policy or a tuner has chosen so far, and why. `policies.Replay` repeats it."""
        return self._choices_from(0)

    def report_loss(self, loss: SupportsFloat) -> None:
        """Tells `policies.ByLoss` a loss, such as an epoch's mean. Other policies ignore it.

        All ranks call it after the same step. The PyTorch loader takes the mean over its process
        group; elsewhere all must give the same value.
        """
        self._native.report_loss(self._mean_over_ranks(float(loss)))
        self._announce()

    @property
    def size(self) -> Any:
        """The next batch's (height, width), the side of a square, or the longest side of `Buckets`.

        For a list of transforms it is a list of those. Set it to another size of the same shape,
        or to the longest side, and all lengths change in proportion.
        """
        sizes = [_sizes.shown(shapes) for shapes in self._native.output_sizes()]
        return sizes if self._several_views else sizes[0]

    @size.setter
    def size(self, size: Any) -> None:
        self._native.set_sizes(_sizes.longest_sides(size, self._built_shapes, self._several_views))
        self._warn_of_upscaling()

    @property
    def upcoming_epoch(self) -> int:
        """The epoch that the next iteration would give."""
        return self._native.upcoming_epoch()

    def set_epoch(self, epoch: int) -> None:
        """Chooses the next iteration's epoch. A restored or failed epoch keeps its position.

        It applies to an iterator that has given no batch yet. It warns if it throws a restored
        position away, or if a loop is in the middle of an epoch, since that loop goes on as it was.
        """
        self._was_positioned = True
        self._native.set_epoch(epoch)

    def state_dict(self) -> dict[str, Any]:
        """The position after the last batch delivered. It is JSON, and equal on all ranks.

        Of several iterators, it follows the one that delivered last.
        """
        state: dict[str, Any] = json.loads(self._native.state_json())
        return state

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next iteration go on from `state`, with its level, policy and size.

        The world size may differ from the saved run's, if the global batch size does not. A loader
        that was given no `order` takes the state's. Labels and fields may have been edited since.
        If samples have been appended, the loader leaves them out from now on.

        Raises:
            ValueError: The state is of another run. The message names the difference.
        """
        if not isinstance(state, Mapping):
            raise TypeError(f"give what `state_dict()` returned, not a {type(state).__name__}")
        self._native.load_state_json(json.dumps(dict(state)))
        self._was_positioned = True
        self._announced = len(self.choices)
        now = json.loads(self._native.state_json())
        _levels.note_surprises(self._first_state, now, self._native.samples_left_out())
        self._warn_of_upscaling()

    def show(self, path: Location | None = None, *, count: int = 32) -> "Image":
        """The next batch as one picture, without using it up. It needs Pillow.

        A notebook displays the result. With several views, each row is one sample.

        Args:
            path: Also save it to this file, such as "batch.png".
            count: The most samples to show.
        """
        for batch in Epoch(self._native.peek(), self._make_batch, lambda batch: batch):
            views = [view.images[: max(count, 1)] for view in batch.views]
            picture = _picture.sheet(views, self._values, self._channels_last)
            if path is not None:
                picture.save(path)
            return picture
        raise IndexError(f"rank {self.rank} of {self.world_size} has no batch to show")

    def stats(self) -> dict[str, Any]:
        """Totals so far, such as "images", "bytes_read" and the seconds spent waiting.

        Reads are counted by the `Dataset`, so they include those of other loaders that share it.
        For a blend, "sources" has the figures of each source.
        """
        stats: dict[str, Any] = json.loads(self._native.stats_json())
        return stats

    def _set_epoch_after_loop(self, epoch: int) -> None:
        self._was_positioned = True
        self._native.set_epoch_after_loop(epoch)

    def _skip_to(self, step: int) -> None:
        self._was_positioned = True
        self._native.skip_to(step)

    def _iterate(self, function: Callable[..., Item]) -> Epoch[Item]:
        if self._assumes_alone and (job := _ranks.job_ranks()) and job.world_size > 1:
            raise RuntimeError(
                f"this loader was built before its process became rank {job.rank} of "
                f"{job.world_size}, so all ranks would load the same samples; build it after "
                "init_process_group, or pass rank and world_size"
            )
        return self._epoch(self._native.iter(), function, self._begin)

    def _peek(self, function: Callable[..., Item]) -> Item:
        for item in self._epoch(self._native.peek(), function):
            return item
        raise IndexError(f"rank {self.rank} of {self.world_size} has no batch at the next step")

    def _epoch(
        self,
        native: _native.Epoch,
        function: Callable[..., Item],
        begin: Callable[[_native.Epoch], Sequence[Hook]] | None = None,
    ) -> Epoch[Item]:
        """The iterator that gives what `function` makes of each of the batches of `native`."""
        return Epoch(native, self._make_batch, function, begin=begin)

    def _begin(self, native: _native.Epoch) -> Sequence[Hook]:
        """Runs before an iteration's first batch. It returns what to call before each."""
        return ()

    def _make_batch(self, attributes: dict[str, Any]) -> Batch:
        self._announce()
        views = [self._make_view(*view) for view in attributes["views"]]
        columns = [_fields.column(*column) for column in attributes["fields"]]
        if self._multi_hot:
            is_asked_for = _multi_hot.FIELD in self._fields
            lists = columns[self._fields.index(_multi_hot.FIELD)] if is_asked_for else columns.pop()
            attributes["labels"] = _multi_hot.encode(lists, self._multi_hot)
        fields = dict(zip(self._fields, columns, strict=True))
        return Batch(**cast(Any, attributes | {"views": views, "fields": fields}))

    def _make_view(self, *attributes: Any) -> View:
        *others, columns = attributes
        view = View(*others)
        view.annotations = dict(zip(self._roles, map(_annotations.column, columns), strict=True))
        return view

    def _own_agreement(self) -> Callable[[int, int, int], int] | None:
        return None

    def _mean_over_ranks(self, value: float) -> float:
        return value

    def _choices_from(self, count: int) -> list[Choice]:
        return [
            {"epoch": epoch, "step": step, "level": level, "mixed": mixed, "reason": reason}
            for epoch, step, level, mixed, reason in self._native.choices_from(count)
        ]

    def _announce(self) -> None:
        for choice in self._choices_from(self._announced):
            self._announced += 1
            _levels.log(choice)
            self._warn_of_upscaling()

    def _warn_of_upscaling(self) -> None:
        size = max(min(shape) for view in self._native.output_sizes() for shape in view)
        for dataset, level in zip(self._datasets, self._native.source_levels(), strict=True):
            if size <= dataset.train_size or level == dataset.levels:
                continue
            whose = "this dataset" if dataset is self._source else dataset.location
            warn(
                f"size {size} is above {whose}'s train size of {dataset.train_size}, so level "
                f"{level} lacks detail that the output could show; use level 'full', or pack "
                f"with --train-size {size}"
            )


def arguments(local_variables: dict[str, Any]) -> dict[str, Any]:
    """A constructor's arguments by name, from the `locals()` of its first line."""
    return {name: value for name, value in local_variables.items() if name != "self"}
