"""The loader that gives numpy batches."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, TypeVar

from . import _mistakes
from ._base_loader import BaseLoader, arguments
from ._batch import Batch
from ._blend import Blend
from ._dataset import Dataset
from ._epoch import Epoch
from ._mapped import MappedLoader
from ._transforms import Interpolation, Transform
from ._types import Bytes, Level, Location, StorageOptions, Subset, Weights
from .policies import Policy

Item = TypeVar("Item")


def _unchanged(batch: Batch) -> Batch:
    return batch


class Loader(BaseLoader):
    """Turns a dataset into batches of numpy arrays, on threads that do not hold the GIL.

        loader = Loader("train.pcr", batch_size=256, level="standard")
        for epoch in range(90):
            for batch in loader:
                step(batch.images, batch.labels)

    Each iteration is a new epoch. Batches depend on the dataset, the options and the epoch, and
    never on the threads. A new `level` or `size` applies from the next batch delivered.
    """

    @_mistakes.explains_data_loader_options
    def __init__(
        self,
        dataset: Dataset | Location | Blend,
        batch_size: int = 64,
        *,
        task: Literal["train", "eval"] = "train",
        size: int | Sequence[int] | None = None,
        level: Level | Policy = "full",
        seed: int = 0,
        order: str | None = None,
        tail: Literal["drop", "pad", "keep"] | None = None,
        rank: int | None = None,
        world_size: int | None = None,
        subset: Subset | None = None,
        weights: Weights | None = None,
        epoch_size: int | None = None,
        steps_per_epoch: int | None = None,
        fields: str | Iterable[str] = (),
        multi_hot: bool | int = False,
        annotations: Mapping[str, str] | None = None,
        min_box_size: float = 1.0,
        flip_pairs: Sequence[Sequence[int]] = (),
        ignore_index: int | None = None,
        on_damage: Literal["fail", "skip"] = "fail",
        transform: Transform | Sequence[Transform] | None = None,
        interpolation: Interpolation | None = None,
        apply_orientation: bool = True,
        decode: bool = True,
        reduced_idct: bool = True,
        midpoint: bool | None = None,
        dtype: Any = None,
        mean: Sequence[float] | None = None,
        std: Sequence[float] | None = None,
        channels: Literal[1, 3] | None = None,
        channels_last: bool = True,
        threads: int | None = None,
        prefetch: int | None = None,
        bandwidth: Bytes | None = None,
        window: Bytes | None = None,
        read_across_epochs: bool | None = None,
        agreement: Callable[[int, int, int], int] | None = None,
        storage_options: StorageOptions | None = None,
        cache_dir: Location | None = None,
        cache_size: Bytes | None = None,
    ) -> None:
        """Opens the dataset and checks the options. It reads no images.

        Args:
            dataset: Its location, an open `Dataset`, or a `Blend` of several.
            batch_size: Samples in each rank's batch.
            task: "train" takes random crops and flips, shuffled, and drops the tail. "eval" takes
                centre crops, and each sample exactly once over all ranks.
            size: The output's (height, width), or the side of a square. The default is 224.
            level: How much of each image to read: "standard", "full" or a number from 1. "auto" is
                the highest that keeps the trainer fed, and `pcrecords.policies` has other ways.
            seed: The source of all random choices. It must be equal on all ranks.
            order: "global", "streaming", "locality" or "sequential". The default is the task's,
                except that remote data is streamed for training.
            tail: What becomes of a last, incomplete global batch. The default is the task's.
            rank: This process's share of each global batch. The default comes from
                torch.distributed or torchrun's variables.
            world_size: The number of shares, with the same default.
            subset: Load only these: keys, ids, or a boolean mask by id.
            weights: Draw samples in proportion to these: a mapping from keys or ids, or an array
                by id.
            epoch_size: The number of draws in an epoch, with `weights` or a blend. The default is
                the sample count.
            steps_per_epoch: End each epoch after this many batches. Unlike with `islice`, a resumed
                job knows where its epochs end.
            fields: The names of the fields that batches carry. Large ones that are not named cost
                no reads.
            multi_hot: Give the labels of a multi-label dataset as float32 rows of 0 and 1, with a
                column for each class. A dataset without class names needs the number of classes.
            annotations: The fields that follow the image, each with its role: "boxes", "per_box",
                "keypoints" or "mask". They are stored in pixels of the upright source image, and
                `batch.annotations` has them in the output's.
            min_box_size: Drop a box that ends up narrower or lower than this many output pixels,
                along with its per-box values and keypoints.
            flip_pairs: The keypoints that change places in a mirrored output, counted from 0.
            ignore_index: What a mask holds where the image is padding, and for a sample without
                one. The default is the recipe's fill for masks, or else 255.
            on_damage: With "skip", another sample takes the place of a damaged or missing one, and
                is flagged as padding. `batch.skipped` and `stats()` count them.
            transform: In place of the task's crop and flip: a torchvision `Compose`, what timm's
                `create_transform` returns, a `pcrecords.transforms.Compose`, or a plain
                `RandomResizedCrop`, `CenterCrop`, `Resize`, `Letterbox`, `ScaleJitter` or
                `Buckets`. Its conversions and `Normalize` set `dtype`, `mean` and `std`. A list
                gives several views, which all come from one decode.
            interpolation: "bilinear", the default, or "bicubic", for transforms that name none.
            apply_orientation: Turn images as their EXIF says, before cropping.
            decode: With False, batches hold JPEG files and crop boxes, and no pixels.
            reduced_idct: Let the inverse DCT do part of the shrinking, which is faster.
            midpoint: Restore the bits that a level holds back to the middle of their interval.
                Images whose levels were fitted for it also get grain, a faint synthetic noise in
                place of missing detail. The default does so for just those images. False gives
                the pixels of other JPEG decoders.
            dtype: "uint8", the default, or "float32" or "float16", which are
                `(value / 255 - mean) / std`.
            mean: Of each channel, on a scale from 0 to 1. The default is ImageNet's.
            std: Likewise.
            channels: 3 for RGB, or 1 for gray, which saves decoding the colours. The default is 3,
                unless the transform has `Grayscale(1)`.
            channels_last: N×H×W×C, or with False N×C×H×W.
            threads: Decoding threads. The default is this rank's share of the usable CPUs.
            prefetch: Batches decoded ahead. The default is 2, or more where batches are small.
            bandwidth: A limit on reads, in bytes a second or as text such as "20MB/s".
            window: How much "streaming" mixes at a time, in bytes at full fidelity.
            read_across_epochs: Stream the next epoch's first window while this epoch ends, which
                wastes a window after the last. The default is to do so only under "auto".
            agreement: How ranks settle on one level under "auto". All call it at the same steps,
                as `agreement(epoch, step, vote)`, and it must give them the same level, such as the
                lowest vote. The PyTorch loader has one of its own.
            storage_options: How to reach a URL, as for `Dataset`.
            cache_dir: Keep what is read in this folder, which processes on one machine may share.
            cache_size: The cache's limit, such as "10GB". Without `cache_dir` it is in memory.
        """
        self._build(arguments(locals()))

    def __iter__(self) -> Epoch[Batch]:
        """Gives the next epoch, or goes on from a restored state or a batch that failed."""
        return self._iterate(_unchanged)

    def peek(self) -> Batch:
        """The next batch, without using it up."""
        return self._peek(_unchanged)

    def map(self, function: Callable[[Batch], Item]) -> MappedLoader[Item]:
        """This loader, with `function(batch)` in place of each batch. It runs on your thread."""
        return MappedLoader(self, function)
