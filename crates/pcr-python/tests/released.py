"""What the released datasets and states give, in a form that JSON holds.

`make.py`, beside the fixtures of version 0.2, recorded these values. `test_released.py` compares.
"""

import zlib
from pathlib import Path

import numpy as np

import pcrecords
from pcrecords import transforms as T

CRATES = Path(__file__).parents[2]
DATA = CRATES / "pcr-loader/tests/data"
FOLDER = DATA / "v0.2"
DATASETS = {
    "v1": DATA / "v1/dataset.pcr",
    "originals": CRATES / "pcr-pack/tests/data/originals/dataset.pcr",
    "fitted": FOLDER / "fitted.pcr",
    "annotated": FOLDER / "annotated.pcr",
}
ROLES = {"boxes": "boxes", "box_labels": "per_box", "keypoints": "keypoints", "mask": "mask"}


def crc(data):
    return f"{zlib.crc32(data if isinstance(data, bytes) else data.tobytes()):08x}"


def samples(data):
    """All that is stored of each sample."""

    def plain(value):
        return crc(value) if isinstance(value, bytes) else np.asarray(value).tolist()

    return [
        {
            "key": sample.key,
            "class": sample.class_name,
            "source_size": list(sample.source_size),
            "fields": {name: plain(value) for name, value in sample.fields.items()},
            "original": crc(sample.original()) if sample.has_original else None,
            "jpegs": " ".join(crc(sample.jpeg(level)) for level in range(1, data.levels + 1)),
        }
        for sample in data
    ]


def pixels(data):
    """For each level: the whole images, and a loader's large and small crops for each `midpoint`.

    The small crops take the reduced IDCT.
    """
    found = {}
    for level in range(1, data.levels + 1):
        found[f"{level} whole"] = " ".join(crc(sample.image(level)) for sample in data)
        for options in {}, {"midpoint": False}, {"midpoint": True}:
            for size in 64, 12:
                (batch,) = pcrecords.Loader(data, len(data), level=level, size=size, **options)
                name = f"{level} size={size} midpoint={options.get('midpoint')}"
                found[name] = crc(batch.images)
    return found


def loaders():
    """The loaders whose states are kept, by name."""
    fitted, annotated = DATASETS["fitted"], DATASETS["annotated"]

    def recipe(*steps):
        crop = [T.RandomResizedCrop(32), T.RandomHorizontalFlip()]
        return T.Compose([*crop, *steps, T.PILToTensor(), T.RandomErasing()])

    colours = [
        T.RandomApply([T.ColorJitter(0.4, 0.4, 0.2, 0.1)], p=0.8),
        T.RandomGrayscale(0.2),
        T.PillowGaussianBlur((0.1, 2.0), p=0.5),
        T.RandomSolarize(128, p=0.2),
    ]
    policies = [
        T.TrivialAugmentWide(),
        T.RandAugment(),
        T.AutoAugment(),
        T.TimmRandAugment("rand-m9-mstd0.5-inc1"),
        T.ThreeAugment(),
    ]
    views = [recipe(*colours), *map(recipe, policies)]
    detection = [T.RandomZoomOut(), T.RandomIoUCrop(), T.RandomRotation(20), T.Resize((24, 32))]
    shapes = [
        pcrecords.Letterbox((24, 32), flip=0.5),
        pcrecords.ScaleJitter(32),
        T.Compose(detection),
    ]
    blend = pcrecords.Blend([DATASETS["v1"], fitted], [1, 2], levels=[None, 3])
    return {
        "recipes": pcrecords.Loader(fitted, 2, seed=7, level="standard", transform=views),
        "annotations": pcrecords.Loader(
            annotated, 2, seed=7, transform=shapes, annotations=ROLES, flip_pairs=[(0, 1)]
        ),
        "blend-classes": pcrecords.Loader(blend, 3, seed=7, size=16, epoch_size=9, level=2),
    }


def batches(delivered):
    """Some batches, as one flat row of numbers for each name.

    An image is given by the mean of each channel, since a step may round otherwise one day.
    """
    rows = {}

    def add(name, values, decimals=2):
        rows.setdefault(name, []).extend(np.round(np.ravel(values), decimals).tolist())

    for batch in delivered:
        for name in "ids", "labels", "levels", "sources":
            add(name, getattr(batch, name))
        for view in batch.views:
            add("affines", view.affines.astype(float))
            add("means", view.images.mean((1, 2)), 1)
            for name, values in view.annotations.items():
                for value in values:
                    add(name, value.mean() if name == "mask" else value.astype(float))
    return rows
