"""The iterator over one epoch."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from . import _native
from ._batch import Batch

Item = TypeVar("Item")
Attributes = dict[str, Any]
Hook = Callable[[], None]


class Epoch(Iterator[Item]):
    """One pass over a loader, as `iter(loader)` gives it. Dropping it stops its threads.

    The epoch begins with its first batch. Until then `set_epoch` and `load_state_dict` apply to
    it, and dropping it uses nothing up. After an error the loader's state stays before the batch
    that failed, and the loader's next iteration starts there.
    """

    def __init__(
        self,
        native: _native.Epoch,
        make_batch: Callable[[Attributes], Batch],
        convert: Callable[[Batch], Item],
        *,
        begin: Callable[[_native.Epoch], Sequence[Hook]] | None = None,
        prepare: Callable[[Batch], None] | None = None,
    ) -> None:
        """Wraps a native iterator.

        Args:
            make_batch: Makes a batch of its native attributes.
            convert: Makes the item that the caller gets.
            begin: Called before the first batch. It returns what to call before each batch.
            prepare: Sees a batch one step before `convert` does, if it is ready by then.
        """
        self._native = native
        self._make_batch = make_batch
        self._convert = convert
        self._begin = begin
        self._prepare = prepare
        self._before_batch: Sequence[Hook] = ()
        self._ahead: tuple[Attributes, Batch] | None = None

    def __next__(self) -> Item:
        if self._begin:
            self._before_batch, self._begin = self._begin(self._native), None
        for call in self._before_batch:
            call()
        item = self._native.next_batch(self._item, self._prepare is not None)
        if item is None:
            raise StopIteration
        return item[0]

    def _item(self, attributes: Attributes, ahead: Attributes | None) -> tuple[Item]:
        """The item is in a tuple, since a user's function may make None of a batch."""
        seen, self._ahead = self._ahead, None
        batch = seen[1] if seen and seen[0] is attributes else self._make_batch(attributes)
        try:
            item = self._convert(batch)
        except StopIteration as error:
            # It would end the caller's loop as if the epoch were over.
            raise RuntimeError("the function given to `map` raised StopIteration") from error
        if ahead is not None and self._prepare:
            self._ahead = ahead, self._make_batch(ahead)
            self._prepare(self._ahead[1])
        return (item,)

    def __len__(self) -> int:
        """The number of batches still to come."""
        return self._native.remaining()

    def __bool__(self) -> bool:
        return True

    def close(self) -> None:
        """Ends the iteration and stops its threads."""
        self._ahead = None
        self._native.close()
