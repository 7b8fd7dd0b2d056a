import gc
import io
import pickle

import numpy as np
import pytest
from PIL import Image, ImageOps
from support import SAMPLES, contents, difference, ids

from pcrecords import CenterCrop, Loader, RandomResizedCrop, SampleError


def test_a_batch_has_the_documented_arrays(data):
    batch = next(iter(Loader(data, 8)))
    assert (batch.images.shape, batch.images.dtype) == ((8, 224, 224, 3), np.uint8)
    assert batch.images.flags.c_contiguous and batch.images.flags.writeable
    assert batch.labels.dtype == batch.ids.dtype == np.int64
    assert batch.labels.tolist() == data.labels()[batch.ids].tolist()
    assert (len(batch), batch.level, batch.epoch, batch.step) == (8, data.levels, 0, 0)
    assert contents([pickle.loads(pickle.dumps(batch))]) == contents([batch])


def test_pixels_are_lent_and_stay_valid_while_any_view_is_held(data):
    loader = Loader(data, 2, size=32, prefetch=1)
    held = [(batch.images[1, 3:], batch.images[1, 3:].copy()) for batch in loader]
    for batch in loader:
        batch.images[:] = 0
    del loader, batch
    gc.collect()
    assert all(np.array_equal(view, copy) for view, copy in held)
    owner = held[0][0]
    while isinstance(owner, np.ndarray):
        assert not owner.flags.owndata
        owner = owner.base


@pytest.mark.parametrize(
    ("options", "sizes"),
    [({}, [20, 20]), ({"tail": "pad"}, [20, 20, 20]), ({"task": "eval"}, [20, 20, 11])],
)
def test_len_is_exact(data, options, sizes):
    loader = Loader(data, 20, size=16, **options)
    assert len(loader) == len(iter(loader)) == len(sizes)
    batches = list(loader)
    assert [len(batch) for batch in batches] == sizes
    assert sum(batch.padding.sum() for batch in batches) == max(0, sum(sizes) - SAMPLES)


def test_each_iteration_is_a_new_epoch_unless_one_is_chosen(data):
    loader = Loader(data, 8, size=16, threads=1)
    first, second = list(loader), list(loader)
    assert ids(first) != ids(second)
    assert loader.upcoming_epoch == 2
    loader.set_epoch(0)
    assert contents(loader) == contents(first)
    assert contents(Loader(data, 8, size=16, threads=3)) == contents(first)
    assert ids(Loader(data, 8, size=16, seed=1)) != ids(first)


@pytest.mark.parametrize("interpolation", ["bilinear", "bicubic"])
@pytest.mark.parametrize("oriented", [True, False])
def test_box_flip_and_orientation_let_pillow_make_each_view(data, folder, interpolation, oriented):
    crops = [RandomResizedCrop(48, scale=(0.4, 1)), RandomResizedCrop(24, scale=(0.05, 0.4))]
    options = {"interpolation": interpolation, "apply_orientation": oriented, "reduced_idct": False}
    (batch,) = Loader(data, SAMPLES, transform=crops, **options)
    assert set(batch.orientations) == (set(range(1, 9)) if oriented else {1})
    assert 0 < batch.flips.sum() < SAMPLES
    for at, id in enumerate(batch.ids):
        source = Image.open(folder / data.key(id))
        source = (ImageOps.exif_transpose(source) if oriented else source).convert("RGB")
        assert tuple(batch.source_sizes[at]) == source.size
        for crop, view in zip(crops, batch.views, strict=True):
            x, y, width, height = view.boxes[at]
            expected = source.crop((x, y, x + width, y + height))
            expected = expected.resize([crop.size] * 2, Image.Resampling[interpolation.upper()])
            expected = ImageOps.mirror(expected) if view.flips[at] else expected
            assert difference(view.images[at], expected) < 1


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-5), (np.float16, 4e-3)])
def test_floats_are_normalised(data, dtype, tolerance):
    mean, std = np.array([0.1, 0.5, 0.9]), np.array([0.2, 0.3, 0.4])
    pixels = next(iter(Loader(data, 4, size=17))).images
    options = {"dtype": dtype, "mean": mean, "std": std, "channels_last": False}
    floats = next(iter(Loader(data, 4, size=17, **options))).images
    assert floats.dtype == dtype
    assert np.abs(floats.transpose(0, 2, 3, 1) - (pixels / 255 - mean) / std).max() < tolerance


def test_without_decoding_batches_hold_jpegs_and_the_same_crops(data):
    options = {"size": 32, "level": "standard"}
    batch = next(iter(Loader(data, 8, decode=False, **options)))
    assert batch.jpegs == [data.jpeg(id, "standard") for id in batch.ids]
    assert Image.open(io.BytesIO(batch.jpegs[0])).format == "JPEG"
    assert np.array_equal(batch.boxes, next(iter(Loader(data, 8, **options))).boxes)
    with pytest.raises(AttributeError, match="decode=False"):
        _ = batch.images


def test_level_and_size_change_from_the_next_batch(data):
    loader = Loader(data, 4, size=32)
    epoch = iter(loader)
    next(epoch)
    loader.level, loader.size = "standard", 48
    assert (loader.level, loader.size) == (data.standard_level, 48)
    assert contents(epoch) == contents(Loader(data, 4, size=48, level="standard"))[1:]

    loader = Loader(data, 4, transform=[RandomResizedCrop(32), CenterCrop(16)])
    loader.size = [20, 10]
    assert [view.images.shape[1] for view in next(iter(loader)).views] == loader.size == [20, 10]
    with pytest.raises(ValueError, match="size"):
        loader.size = 20


def test_a_size_above_the_train_size_warns_below_full(data):
    with pytest.warns(UserWarning, match="size 65 is above .* 64") as warnings:
        Loader(data, 4, size=65, level="standard")
    assert warnings[0].filename == __file__
    full, small = Loader(data, 4, size=65), Loader(data, 4, size=64, level="standard")
    with pytest.warns(UserWarning, match="train size"):
        full.level = 1
    with pytest.warns(UserWarning, match="train size"):
        small.size = 128


def test_stats_count_what_was_read(location):
    def after_an_epoch(level):
        loader = Loader(location, 8, task="eval", size=16, level=level)
        list(loader)
        return loader.stats()

    standard, full = after_an_epoch("standard"), after_an_epoch("full")
    assert (full["images"], full["batches"]) == (SAMPLES, 7)
    assert 0 < standard["bytes_read"] < 0.7 * full["bytes_read"]


def test_damage_ends_the_epoch_before_its_batch(damaged):
    location, key = damaged
    loader = Loader(location, 8, task="eval", size=16)
    epoch = iter(loader)
    with pytest.raises(SampleError) as error:
        list(epoch)
    assert (error.value.id, error.value.key) == (20, key)
    assert (loader.state_dict()["step"], list(epoch)) == (2, [])


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"batch_size": 0}, "batch size"),
        ({"batch_size": -1}, "batch_size"),
        ({"batch_size": SAMPLES + 1}, "do not fill"),
        ({"batch_size": "8"}, "batch_size"),
        ({"seed": None}, "seed"),
        ({"task": "test"}, "task"),
        ({"order": "random"}, "order"),
        ({"size": 0}, "size"),
        ({"size": (224, 224, 3)}, "size"),
        ({"size": 32, "transform": CenterCrop(32)}, "not both"),
        ({"transform": lambda image: image}, "ImageDataset"),
        ({"transform": []}, "transform"),
        ({"transform": RandomResizedCrop(scale=(1, 0.5))}, "scale"),
        ({"transform": CenterCrop(64, resize=32)}, "resize"),
        ({"interpolation": "nearest"}, "interpolation"),
        ({"dtype": "bfloat16"}, "dtype"),
        ({"mean": (0.5, 0.5)}, "mean"),
        ({"threads": 0}, "threads"),
        ({"bandwidth": "fast"}, "bandwidth"),
        ({"shuffle": True}, "shuffle"),
    ],
)
def test_a_wrong_option_is_named(data, options, named):
    with pytest.raises((TypeError, ValueError), match=named):
        Loader(data, **{"batch_size": 8, **options})
