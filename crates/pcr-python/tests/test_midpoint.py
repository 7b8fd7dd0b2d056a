"""Every way of getting pixels restores held-back bits in just the images fitted for it."""

import io
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import difference, drawing

import pcrecords
import pcrecords.torch

RELEASED = Path(__file__).parents[2] / "pcr-loader/tests/data/v1/dataset.pcr"
NEW = 3


def write(location, **options):
    with pcrecords.Writer(location, **options) as writer:
        for number in range(NEW):
            file = io.BytesIO()
            drawing(number, (320, 240)).save(file, "JPEG", quality=95)
            writer.add(f"new/{number}", file.getvalue(), label="a")
    return pcrecords.Dataset(location)


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """The released dataset, with new samples appended."""
    location = shutil.copytree(RELEASED, tmp_path_factory.mktemp("mixed") / "mixed.pcr")
    return write(location, append=True)


def from_loader(data, **options):
    (batch,) = pcrecords.Loader(data, 64, task="eval", size=64, level="standard", **options)
    return list(batch.images)


def from_torch_loader(data, **options):
    loader = pcrecords.torch.Loader(data, 64, task="eval", size=64, level="standard", **options)
    return list(next(iter(loader))[0].numpy())


def from_dataset(data, **options):
    return [data.image(id, "standard", **options) for id in range(len(data))]


def from_samples(data, **options):
    return [sample.image("standard", **options) for sample in data]


def from_image_dataset(data, **options):
    images = pcrecords.torch.ImageDataset(data, level="standard", **options)
    return [np.asarray(images[index][0]) for index in np.argsort(images.ids)]


def same(ours, theirs):
    return [np.array_equal(a, b) for a, b in zip(ours, theirs, strict=True)]


@pytest.mark.parametrize(
    "pixels", [from_loader, from_torch_loader, from_dataset, from_samples, from_image_dataset]
)
def test_old_and_new_samples_of_one_dataset_each_get_their_own_default(mixed, pixels):
    old = len(mixed) - NEW
    assert (mixed.fitted_for_midpoint, pcrecords.Dataset(RELEASED).fitted_for_midpoint) == (NEW, 0)
    on, off = pixels(mixed, midpoint=True), pixels(mixed, midpoint=False)
    assert not all(same(on, off)[:old]) and not any(same(on, off)[old:])
    assert all(same(pixels(mixed), off[:old] + on[old:]))


def test_a_blend_follows_each_source(tmp_path):
    sources = [write(tmp_path / name, ladder=name) for name in ("adaptive", "libjpeg")]
    blend = pcrecords.Blend(sources)
    on, off = from_loader(blend, midpoint=True), from_loader(blend, midpoint=False)
    assert not any(same(on, off))
    assert all(same(from_loader(blend), on[:NEW] + off[NEW:]))


def test_the_default_is_closer_to_the_source(mixed):
    for id in range(len(mixed) - NEW, len(mixed)):
        zeros, full = mixed.image(id, "standard", midpoint=False), mixed.image(id)
        assert difference(mixed.image(id, "standard"), full) < difference(zeros, full)
