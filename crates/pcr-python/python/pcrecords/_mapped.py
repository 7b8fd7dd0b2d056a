"""A loader whose batches pass through a function."""

from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from ._epoch import Epoch
from ._samplers import Steerable
from ._types import Level
from .policies import Policy

if TYPE_CHECKING:
    from ._base_loader import BaseLoader

Item = TypeVar("Item")


class MappedLoader(Steerable, Generic[Item]):
    """What `loader.map(function)` and `loader.with_details()` give.

    It is the same loader with other items: each iteration is a new epoch, and the length, position,
    state and all other attributes are the loader's.

    Attributes:
        loader: The loader itself.
    """

    def __init__(self, loader: "BaseLoader", function: Callable[..., Item]) -> None:
        if not callable(function):
            raise TypeError(f"give `map` a function, not {function!r}")
        self.loader = loader
        self._function = function
        # The iteration that `next(self)` started, and whether a loop may still take it over.
        self._own: Epoch[Item] | None = None
        self._is_on_offer = False

    def __iter__(self) -> Iterator[Item]:
        """Starts the next epoch. The first loop after `next(self)` goes on with that one."""
        is_on_offer, self._is_on_offer = self._is_on_offer, False
        if is_on_offer and self._own and len(self._own):
            return self._own
        self._own = None
        return self.loader._iterate(self._function)

    def __next__(self) -> Item:
        """Takes the batches of one epoch, as the iterator from `iter(self)` would."""
        self._own = self._own or self.loader._iterate(self._function)
        self._is_on_offer = True
        return next(self._own)

    def close(self) -> None:
        """Ends the iteration that `next(self)` started, and stops its threads."""
        if self._own:
            self._own.close()

    def __len__(self) -> int:
        """The exact number of batches that this rank gets in a whole epoch."""
        return len(self.loader)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.loader!r}>"

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "loader":
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        if name in ("map", "with_details"):
            # The loader's own would silently leave this one's function out.
            raise AttributeError(f"call `{name}` once, on the loader itself")
        return getattr(self.loader, name)

    def peek(self) -> Item:
        """The next item, without using it up."""
        return self.loader._peek(self._function)

    # Frameworks look for these two on the class.
    def state_dict(self) -> dict[str, Any]:
        """The loader's state."""
        return self.loader.state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next iteration go on from `state`."""
        self.loader.load_state_dict(state)
        self._own = None

    def set_epoch(self, epoch: int) -> None:
        """Chooses the next iteration's epoch."""
        self.loader.set_epoch(epoch)
        self._own = None

    @property
    def level(self) -> int:
        """The loader's level, which may be set here too."""
        return self.loader.level

    @level.setter
    def level(self, level: Level | Policy) -> None:
        self.loader.level = level

    @property
    def size(self) -> Any:
        """The loader's size, which may be set here too."""
        return self.loader.size

    @size.setter
    def size(self, size: Any) -> None:
        self.loader.size = size

    def _set_epoch_after_loop(self, epoch: int) -> None:
        self.loader._set_epoch_after_loop(epoch)
        self._own = None

    def _skip_to(self, step: int) -> None:
        self.loader._skip_to(step)
        self._own = None
