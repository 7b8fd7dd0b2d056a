"""The iterator over one epoch."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from . import _fields, _native
from ._batch import Batch, View

Item = TypeVar("Item")


class Epoch(Iterator[Item]):
    """One pass over a loader, as `iter(loader)` gives it. Dropping it stops its threads.

    After an error the loader's state stays before the batch that failed, and the loader's next
    iteration starts there.
    """

    def __init__(
        self,
        native: _native.Epoch,
        convert: Callable[[Batch], Item],
        *before_batch: Callable[[], None] | None,
    ) -> None:
        self._native = native
        self._convert = convert
        self._before_batch = before_batch

    def __next__(self) -> Item:
        for call in filter(None, self._before_batch):
            call()
        item = self._native.next_batch(self._item)
        if item is None:
            raise StopIteration
        return item

    def _item(self, parts: dict[str, Any]) -> Item:
        views = [View(*view) for view in parts["views"]]
        fields = {name: _fields.column(*column) for name, column in parts["fields"].items()}
        parts = dict(parts, views=views, fields=fields)
        return self._convert(Batch(**parts))

    def __len__(self) -> int:
        """The number of batches still to come."""
        return self._native.remaining()

    def __bool__(self) -> bool:
        return True

    def close(self) -> None:
        """Ends the iteration and stops its threads."""
        self._native.close()
