"""The stand-in for torchvision's ImageFolder."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import torch.utils.data

from .._dataset import Dataset, as_dataset
from .._types import Bytes, Level, Location, StorageOptions


class ImageDataset(torch.utils.data.Dataset[tuple[Any, ...]]):
    """Gives `(image, target)` as ImageFolder does, for a stock DataLoader and any transform.

    Index `i` is the source's `i`th sample, so splits by index keep their meaning. The image is an
    RGB `PIL.Image`. Workers may be forked or spawned.

    Args:
        dataset: Its location, or an open `Dataset`.
        transform: Applied to each image.
        target_transform: Applied to each label.
        level: How much of each image to read: "standard", "full" or a number from 1.
        fields: The names of fields to give. Each item is then `(image, target, fields)`, with a
            dictionary by name, in which None is no value.
        apply_orientation: Turn images as their EXIF says. ImageFolder does not.
        midpoint: Restore the bits that a level holds back and add grain, as `Loader` does. The
            default does so for the images whose levels were fitted for it.
        storage_options: How to reach a URL, as for `Dataset`.
        cache_dir: Keep what is read in this folder, which processes on one machine may share.
        cache_size: The cache's limit, such as "10GB". Without `cache_dir` it is in memory, and
            each worker has a cache of that size.

    Attributes:
        classes: The class names, by label.
        class_to_idx: The label of each class name.
        targets: Each index's label, or -1 if it has none.
        ids: Each index's id in `dataset`.
    """

    def __init__(
        self,
        dataset: Dataset | Location,
        transform: Callable[[Any], Any] | None = None,
        target_transform: Callable[[Any], Any] | None = None,
        *,
        level: Level = "full",
        fields: str | Iterable[str] = (),
        apply_orientation: bool = False,
        midpoint: bool | None = None,
        storage_options: StorageOptions | None = None,
        cache_dir: Location | None = None,
        cache_size: Bytes | None = None,
    ) -> None:
        self.dataset = as_dataset(
            dataset, storage_options=storage_options, cache_dir=cache_dir, cache_size=cache_size
        )
        self.dataset._native.resolve(level)
        self.fields = [fields] if isinstance(fields, str) else list(fields)
        for name in self.fields if len(self.dataset) else ():
            # A wrong name raises here, and not in a worker.
            self.dataset.field(0, name)
        self.transform = transform
        self.target_transform = target_transform
        self.level = level
        self.apply_orientation = apply_orientation
        self.midpoint = midpoint
        self.root = self.dataset.location
        self.classes = list(self.dataset.classes)
        self.class_to_idx = {name: label for label, name in enumerate(self.classes)}
        self.ids = self.dataset.source_order()
        self.targets: list[int] = self.dataset.labels()[self.ids].tolist()

    @property
    def samples(self) -> tuple[tuple[str, int], ...]:
        """Each index's key and label. It is read-only: use `torch.utils.data.Subset` for fewer."""
        return self._samples

    @cached_property
    def _samples(self) -> tuple[tuple[str, int], ...]:
        keys = self.dataset.keys()
        return tuple((keys[id], target) for id, target in zip(self.ids, self.targets, strict=True))

    @property
    def imgs(self) -> tuple[tuple[str, int], ...]:
        """ImageFolder's other name for `samples`."""
        return self.samples

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, index: int) -> tuple[Any, ...]:
        # Pillow is needed only here, and `Loader` must work without it.
        from PIL import Image

        target = self.targets[index]
        id = int(self.ids[index])
        image = Image.fromarray(
            self.dataset.image(
                id, self.level, apply_orientation=self.apply_orientation, midpoint=self.midpoint
            )
        )
        item = (
            image if self.transform is None else self.transform(image),
            target if self.target_transform is None else self.target_transform(target),
        )
        if not self.fields:
            return item
        return *item, {name: self.dataset.field(id, name) for name in self.fields}

    def __repr__(self) -> str:
        return f"<ImageDataset {self.root!r}: {len(self)} samples at level {self.level!r}>"
