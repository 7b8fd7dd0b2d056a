"""Buckets, spread repeats and the order of a saved state, through both loaders."""

import io
import json
from itertools import islice

import numpy as np
import pytest
from support import SAMPLES, contents, drawing, ids

import pcrecords
import pcrecords.torch

SHAPES = [(24, 16), (20, 20), (16, 24)]


def bucketed(data, batch_size, loader=pcrecords.Loader, **options):
    return loader(data, batch_size, transform=pcrecords.Buckets(SHAPES), threads=1, **options)


def nearest(sizes):
    """The shape for each width and height."""
    aspects = np.log([width / height for height, width in SHAPES])
    return [SHAPES[np.abs(aspects - np.log(width / height)).argmin()] for width, height in sizes]


@pytest.mark.parametrize("order", ["global", "streaming"])
def test_ranks_share_each_shape_and_resume_on_other_ranks(data, order):
    def ranks(count):
        options = {"order": order, "window": "60kB", "world_size": count}
        return [bucketed(data, 4 // count, rank=rank, **options) for rank in range(count)]

    (everything,) = pcrecords.Loader(data, SAMPLES, task="eval", size=8)
    shapes = nearest(everything.source_sizes)
    first, second = unbroken = [list(loader) for loader in ranks(2)]
    assert len(first) == len(second) == len(ranks(2)[0])
    assert len(first) == sum(shapes.count(shape) // 4 for shape in SHAPES)
    for ours, theirs in zip(first, second, strict=True):
        assert {shapes[id] for id in ids([ours, theirs])} == {ours.images.shape[1:3]}
        assert ours.images.shape == theirs.images.shape
    assert len(set(ids(first + second))) == 4 * len(first)

    saved = ranks(2)[0]
    list(islice(saved, 3))
    state = json.loads(json.dumps(saved.state_dict()))
    for count in 2, 4:
        loaders = ranks(count)
        for loader in loaders:
            loader.load_state_dict(state)
        resumed = [list(loader) for loader in loaders]
        assert sorted(ids(sum(resumed, []))) == sorted(ids(first[3:] + second[3:]))
        assert count == 4 or list(map(contents, resumed)) == [contents(r[3:]) for r in unbroken]


def test_an_evaluation_in_buckets_has_each_sample_once(data):
    loader = bucketed(data, 8, pcrecords.torch.Loader, task="eval").with_details()
    batches = list(loader)
    assert len(batches) == len(loader)
    assert sorted(ids(batch for *_, batch in batches)) == list(range(SAMPLES))
    for images, _, batch in batches:
        assert set(nearest(batch.source_sizes)) == {tuple(images.shape[2:])}


def test_a_bucket_that_is_never_loaded_gives_a_warning(data):
    (everything,) = pcrecords.Loader(data, SAMPLES, task="eval", size=8)
    shapes = nearest(everything.source_sizes)
    wide = [id for id, shape in enumerate(shapes) if shape == (16, 24)]
    subset = sorted(set(range(SAMPLES)) - set(wide[3:]))
    with pytest.warns(UserWarning, match="never loaded: 3 in the one 16 high and 24 wide"):
        bucketed(data, 4, subset=subset)
    assert set(ids(bucketed(data, 4, subset=subset, tail="pad"))) == set(subset)


def test_a_blend_refuses_buckets(data):
    with pytest.raises(ValueError, match="invalid buckets: they cannot be used with a blend"):
        bucketed(pcrecords.Blend([data, data]), 4)


def test_the_balancing_recipe_gives_90_distinct_rare_images_a_batch_under_streaming(tmp_path):
    file = io.BytesIO()
    drawing(0, (8, 8)).convert("L").save(file, "JPEG")
    with pcrecords.Writer(tmp_path / "rare.pcr", record_size="500kB") as writer:
        for number in range(20_000):
            writer.add(str(number), file.getvalue(), int(number % 100 == 0))
    data = pcrecords.Dataset(tmp_path / "rare.pcr")
    labels = data.labels()
    options = {"order": "streaming", "window": data.level_bytes("full") // 22, "decode": False}

    def distinct(loader):
        return [len(set(batch.ids[batch.labels == 1])) for batch in loader]

    loader = pcrecords.Loader(data, 256, weights=1 / np.bincount(labels)[labels], **options)
    state = loader.state_dict()
    assert min(distinct(loader)) >= 90
    # As version 0.1 saved it.
    loader.load_state_dict(state | {"generator": 1})
    assert np.mean(distinct(islice(loader, 20))) < 30


@pytest.mark.parametrize("kind", [pcrecords.Loader, pcrecords.torch.Loader])
def test_a_loader_that_was_given_no_order_takes_that_of_the_state(data, kind):
    def epoch(loader):
        return ids(loader.map(lambda *item: item[-1]))

    saved = kind(data, 4, size=8, order="streaming")
    whole = epoch(saved)
    saved.set_epoch(0)
    list(islice(saved, 2))
    loader = kind(data, 4, size=8)
    loader.load_state_dict(saved.state_dict())
    assert epoch(loader) == whole[8:]
    assert epoch(loader) == epoch(saved)
    assert loader.state_dict() == saved.state_dict()
