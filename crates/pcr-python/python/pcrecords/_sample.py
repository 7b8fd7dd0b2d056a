"""One sample of a dataset."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ._card import card
from ._columns import class_name
from ._types import Level

if TYPE_CHECKING:
    from ._dataset import Dataset


@dataclass(frozen=True, repr=False)
class Sample:
    """What `data[id]` and `data[key]` give. In a notebook it shows its image, label and fields.

    It reads each part when that is asked for, with the `Dataset` method of the same name.

    Attributes:
        dataset: The dataset that it belongs to.
        id: Its index there.
    """

    dataset: "Dataset"
    id: int

    @property
    def key(self) -> str:
        """Its name in the source."""
        return self.dataset.key(self.id)

    @property
    def label(self) -> int | None:
        """Its class index, or None if it has none."""
        return self.dataset.label(self.id)

    @property
    def class_name(self) -> str | None:
        """The name of its class, or None if it has none."""
        return class_name(self.dataset, self.label)

    @property
    def size(self) -> tuple[int, int]:
        """The image's width and height after its EXIF orientation."""
        return self.dataset.size(self.id)

    @property
    def source_size(self) -> tuple[int, int]:
        """As `size`, before `max_side` shrank the image."""
        return self.dataset.source_size(self.id)

    @property
    def orientation(self) -> int:
        """Its EXIF orientation, from 1 to 8. 1 is upright."""
        return self.dataset.orientation(self.id)

    @property
    def fields(self) -> dict[str, Any]:
        """Its value of every field, by name. None is no value."""
        return {name: self.field(name) for name in self.dataset.fields}

    @property
    def has_original(self) -> bool:
        """Whether `original` can give its source file."""
        return self.dataset.has_original(self.id)

    def field(self, name: str) -> Any:
        """Its value of one field, or None."""
        return self.dataset.field(self.id, name)

    def image(
        self,
        level: Level = "full",
        *,
        apply_orientation: bool = False,
        midpoint: bool | None = None,
    ) -> NDArray[np.uint8]:
        """The whole image, as H×W×3 RGB. `apply_orientation` turns it as its EXIF says."""
        return self.dataset.image(
            self.id, level, apply_orientation=apply_orientation, midpoint=midpoint
        )

    def jpeg(self, level: Level = "full") -> bytes:
        """The image as a JPEG file, without EXIF or other metadata."""
        return self.dataset.jpeg(self.id, level)

    def original(self) -> bytes:
        """The source file, bit for bit."""
        return self.dataset.original(self.id)

    def __repr__(self) -> str:
        (width, height), label, name = self.size, self.label, self.class_name
        labelled = "" if label is None else f", label {label}"
        named = "" if name is None else f" ({name!r})"
        return f"<Sample {self.id} {self.key!r}: {width}×{height}{labelled}{named}>"

    def _repr_html_(self) -> str:
        facts = {"key": self.key, "id": self.id, "label": self.label, "class": self.class_name}
        rows = [(name, value) for name, value in facts.items() if value is not None]
        rows += [("size", "{}×{}".format(*self.size)), *self.fields.items()]
        return card(self.image(apply_orientation=True), rows)
