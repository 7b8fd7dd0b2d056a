"""What a loader delivers."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(eq=False, repr=False, slots=True)
class View:
    """What one transform made of a batch's samples.

    Attributes:
        boxes: N×4: each crop's left, top, width and height in the oriented image.
        flips: Whether each crop was mirrored left to right.
        affines: N×2×3: each sample's exact map from the upright source image, before any shrinking
            by the packer, to the output. `affines[n] @ (x, y, 1)` is where a point lands.
        valid_regions: N×4: the left, top, width and height of the part of each output that shows
            the image. All around it is padding.
        box_indices: If a field has the role "boxes", for each sample the positions that the boxes
            which are left had when they were packed.
        annotations: Each annotated field, in the output's pixels. Masks are N×H×W integers. The
            others are a list with an item for each sample: K×4 boxes as x1, y1, x2, y2, K per-box
            values or rows, or K×P×3 keypoints. The PyTorch loader gives tensors, on its device.
    """

    _images: NDArray[Any] | None
    boxes: NDArray[np.int64]
    flips: NDArray[np.bool_]
    affines: NDArray[np.float64] = field(default_factory=lambda: np.empty((0, 2, 3)))
    valid_regions: NDArray[np.int64] = field(default_factory=lambda: np.empty((0, 4), np.int64))
    box_indices: Any = None
    annotations: dict[str, Any] = field(default_factory=dict)

    @property
    def images(self) -> NDArray[Any]:
        """The pixels: N×H×W×C, or N×C×H×W with `channels_last=False`. C is 3, or 1 for gray."""
        if self._images is None:
            raise AttributeError("with decode=False a batch has `jpegs`, and no images")
        return self._images


@dataclass(eq=False, repr=False, kw_only=True, slots=True)
class Batch:
    """One step's samples. Its arrays are writable, and valid for as long as you hold them.

    Attributes:
        views: One for each transform. The batch also has the first one's attributes, such as
            `images` and `annotations`.
        labels: Each sample's class index, or -1 if it has none. With `multi_hot`, N×classes of
            float32.
        fields: Each field that was asked for. Integers and floats are an array, which is masked if
            some samples have no value. Other types are a list, with None for no value.
        ids: Each sample's index in the dataset.
        sources: Each sample's dataset, by its place in a `Blend`. With one dataset they are all 0.
        level: The highest level in the batch, as a number.
        levels: The level at which each sample was read.
        padding: Which samples are repeats that only fill the last batch, or a damaged one's place.
        skipped: The ids of the damaged samples that `on_damage="skip"` left out.
        orientations: The EXIF orientation, from 1 to 8, that was applied before cropping.
        source_sizes: N×2: each image's width and height after orientation.
        jpegs: With `decode=False`, each sample as a JPEG file without EXIF.
        epoch: The epoch that the batch belongs to.
        step: Its index in that epoch.
    """

    views: list[View]
    labels: NDArray[Any]
    fields: dict[str, Any]
    ids: NDArray[np.int64]
    sources: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    level: int
    levels: NDArray[np.uint8]
    padding: NDArray[np.bool_]
    skipped: NDArray[np.int64]
    orientations: NDArray[np.uint8]
    source_sizes: NDArray[np.int64]
    jpegs: list[bytes]
    epoch: int
    step: int

    @property
    def images(self) -> NDArray[Any]:
        """The pixels: N×H×W×C, or N×C×H×W with `channels_last=False`. C is 3, or 1 for gray."""
        return self.views[0].images

    @property
    def boxes(self) -> NDArray[np.int64]:
        """N×4: each crop's left, top, width and height in the oriented image."""
        return self.views[0].boxes

    @property
    def flips(self) -> NDArray[np.bool_]:
        """Whether each crop was mirrored left to right."""
        return self.views[0].flips

    @property
    def affines(self) -> NDArray[np.float64]:
        """N×2×3: each sample's exact map from its source to the output."""
        return self.views[0].affines

    @property
    def valid_regions(self) -> NDArray[np.int64]:
        """N×4: the left, top, width and height of the part of each output that is not padding."""
        return self.views[0].valid_regions

    @property
    def box_indices(self) -> Any:
        """For each sample, the positions that its boxes had when they were packed."""
        return self.views[0].box_indices

    @property
    def annotations(self) -> dict[str, Any]:
        """Each annotated field, in the output's pixels."""
        return self.views[0].annotations

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        place = f"epoch {self.epoch}, step {self.step}"
        return f"<Batch of {len(self)} samples at level {self.level}: {place}>"
