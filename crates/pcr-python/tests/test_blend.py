"""Blends of datasets, through both loaders."""

import io
import json
import pickle
import subprocess
from collections import Counter
from itertools import islice

import numpy as np
import pytest
import torch
from PIL import Image
from support import CLASSES, SAMPLES, drawing, python
from test_remote import SERVER

import pcrecords
import pcrecords.torch
from pcrecords import Blend

OTHER_CLASSES = ["bee", "fox"]
OTHER_SAMPLES = 20


def write(location, count, classes, fields, **options):
    with pcrecords.Writer(location, classes=classes, train_size=64, **options) as writer:
        for number in range(count):
            file = io.BytesIO()
            drawing(100 + number, (80, 72)).save(file, "JPEG", quality=92)
            label = number % len(classes) if classes else number % 2
            writer.add(str(number), file.getvalue(), label, fields=fields(number))
    return pcrecords.Dataset(location)


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    def fields(number):
        return {
            "caption": f"picture {number}",
            "blob": bytes([number]) * 3000,
            "labels": [number % 2],
        }

    location = tmp_path_factory.mktemp("blend") / "other.pcr"
    return write(location, OTHER_SAMPLES, OTHER_CLASSES, fields, record_size="30kB")


@pytest.fixture(scope="module")
def url(other):
    command = python(SERVER, other.location)
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        yield f"http://127.0.0.1:{int(server.stdout.readline())}/bucket"
        server.kill()


def make(blend, batch_size=10, **options):
    return pcrecords.Loader(blend, batch_size, **{"size": 16, "threads": 2, **options})


def contents(batches):
    return [
        (b.epoch, b.step, b.sources.tolist(), b.ids.tolist(), b.levels.tolist(), b.images.tobytes())
        for b in batches
    ]


def pairs(batches):
    return [pair for b in batches for pair in zip(b.sources.tolist(), b.ids.tolist(), strict=True)]


def test_a_local_and_a_remote_dataset_resume_exactly_on_four_ranks(location, url):
    def ranks(world_size=4):
        blend = Blend([location, url], weights=[0.7, 0.3], levels=["standard", 2])
        options = {"world_size": world_size, "epoch_size": 240, "window": "100kB"}
        return [make(blend, 40 // world_size, rank=rank, **options) for rank in range(world_size)]

    unbroken = [[*loader, *loader] for loader in ranks()]
    assert [len(batches) for batches in unbroken] == [12] * 4
    assert all(np.bincount(b.sources).tolist() == [7, 3] for rank in unbroken for b in rank)
    states = []
    for loader, again, batches in zip(ranks(), ranks(), unbroken, strict=True):
        assert contents(islice(loader, 2)) == contents(batches[:2])
        states.append(json.loads(json.dumps(loader.state_dict())))
        again.load_state_dict(states[0])
        assert contents([*again, *again]) == contents(batches[2:])
    assert states == [states[0]] * 4
    assert [source["order"] for source in states[0]["sources"]] == ["global", "streaming"]

    rest = []
    for loader in ranks(2):
        loader.load_state_dict(states[0])
        rest += pairs(loader)
    assert Counter(rest) == Counter(pairs(b for rank in unbroken for b in rank[2:6]))


def test_each_sample_has_the_pixels_of_its_own_dataset_at_its_own_level(data, other, url):
    levels = [2, other.levels]
    loader = make(Blend([data, url], levels=[None, "full"]), task="eval", level=2)
    expected = [
        np.concatenate([batch.images for batch in make(dataset, task="eval", level=level)])
        for dataset, level in zip([data, other], levels, strict=True)
    ]
    with pytest.warns(UserWarning, match="small reads"):
        make(loader.dataset, order="global")
    batches = list(loader)
    assert len(batches) == len(loader) == 8
    assert sorted(pairs(batches)) == [(s, i) for s in (0, 1) for i in range(len(expected[s]))]
    for batch in batches:
        assert batch.levels.tolist() == [levels[source] for source in batch.sources]
        for (source, id), image in zip(pairs([batch]), batch.images, strict=True):
            assert np.array_equal(image, expected[source][id])

    batches = iter(loader)
    next(batches)
    loader.level = 1
    batch = next(batches)
    assert batch.levels.tolist() == [[1, other.levels][source] for source in batch.sources]


@pytest.mark.parametrize(
    ("class_lists", "classes"),
    [("shared", [*CLASSES, "fox"]), ("separate", CLASSES + OTHER_CLASSES)],
)
def test_labels_keep_their_names(data, other, class_lists, classes):
    loader = make(Blend([data, other], class_lists=class_lists), task="eval", fields="labels")
    assert loader.dataset.classes == classes
    assert len(loader.dataset) == SAMPLES + OTHER_SAMPLES
    used = set()
    for batch in loader:
        rows = zip(pairs([batch]), batch.labels, batch.fields["labels"], strict=True)
        for (source, id), label, labels in rows:
            dataset = loader.dataset.datasets[source]
            assert classes[label] == dataset.classes[dataset.label(id)]
            assert labels is None if source == 0 else labels.tolist() == [label]
            used.add(label)
    assert used == set(range(len(classes)))


def test_plain_numbers_stay_under_shared_classes_and_are_refused_under_separate(data, tmp_path):
    plain = write(tmp_path / "plain.pcr", 4, None, lambda number: {})
    (batch,) = make(Blend([data, plain], [0, 1]), 4)
    assert batch.labels.tolist() == plain.labels()[batch.ids].tolist()
    with pytest.raises(ValueError, match="plain.pcr has the label ., which is not among"):
        make(Blend([data, plain], class_lists="separate"))


@pytest.mark.parametrize("options", [{}, {"cache_size": "10MB"}, {"order": "streaming"}])
def test_a_source_that_lacks_a_field_gives_none(data, other, options):
    for sources in [data, other], [other, data]:
        for batch in make(Blend(sources), fields=["blob", "caption"], **options):
            for index, (source, id) in enumerate(pairs([batch])):
                for name, column in batch.fields.items():
                    has_it = sources[source] is other
                    assert column[index] == (other.field(id, name) if has_it else None)


def test_annotations_follow_each_source_and_get_the_blends_class_numbers(data, other, tmp_path):
    def annotations(name):
        def fields(number):
            mask = io.BytesIO()
            Image.new("L", (80, 72), number % 2).save(mask, "PNG")
            box = [[0.0, 0.0, 40.0 if name == "a" else 20.0, 36.0]]
            own = {"mask": mask.getvalue(), "boxes": box, "box_labels": [number % 2]}
            # The fields of the two datasets get other numbers.
            return own if name == "a" else {"area": 1} | own

        return fields

    sources = [
        write(tmp_path / f"{name}.pcr", 6, classes, annotations(name))
        for name, classes in [("a", ["cat", "dog"]), ("b", ["owl", "cat"])]
    ]
    roles = {"boxes": "boxes", "box_labels": "per_box", "mask": "mask"}
    options = {"annotations": roles, "transform": pcrecords.Resize((18, 20)), "size": None}
    (batch,) = make(Blend(sources), 12, task="eval", **options)
    for index, (source, id) in enumerate(pairs([batch])):
        label = [[0, 1], [2, 0]][source][sources[source].label(id)]
        found = {name: column[index] for name, column in batch.annotations.items()}
        assert found["boxes"].tolist() == [[0, 0, [10, 5][source], 9]]
        assert found["box_labels"].tolist() == np.unique(found["mask"]).tolist() == [label]
    with pytest.raises(ValueError, match="ignore_index.*b.pcr the number 2"):
        make(Blend(sources), ignore_index=2, **options)
    with pytest.raises(ValueError, match='images.pcr: there is no field "boxes"'):
        make(Blend([sources[0], data]), **options)


def test_stats_and_the_cache_are_by_source(location, other, url):
    loader = make(Blend([location, url], [3, 2]), epoch_size=50, cache_size="10MB")
    for _ in range(2):
        assert len(list(loader)) == 5
    stats = loader.stats()
    local, remote = stats["sources"]
    assert (stats["images"], local["images"], remote["images"]) == (100, 60, 40)
    assert remote["bytes_read"] == other.level_bytes("full") == remote["bytes_from_cache"]
    assert local["bytes_from_cache"] == local["requests"] == 0 < remote["requests"]
    assert stats["bytes_read"] == local["bytes_read"] + remote["bytes_read"]
    assert "sources" not in make(location).stats()


def test_subsets_choose_from_each_source(data, other):
    keys = ["3", "5", "8"]
    blend = Blend([data, other], [1, 1], subsets=[range(9), iter(keys)])
    for _ in range(2):
        counts = Counter(pairs(make(blend, 6, storage_options={}, epoch_size=18)))
        assert counts == {(0, id): 1 for id in range(9)} | {(1, id): 3 for id in other.ids(keys)}
    assert len(blend) == 12


def test_a_state_of_another_blend_is_refused_with_the_difference(data, other):
    state = make(Blend([data, other], [0.7, 0.3])).state_dict()
    make(Blend([data, other], [7, 3], levels=[1, 2])).load_state_dict(state)
    for source, difference in [
        (Blend([data, other], [0.6, 0.4]), "weight of the blend's source 0 was 0.7 and is now 0.6"),
        (Blend([other, data], [0.7, 0.3]), "dataset of the blend's source 1 was"),
        (Blend([data, other, other]), "dataset was a blend of 2 and is now a blend of 3"),
        (Blend([data, other], [7, 3], class_lists="separate"), "numbering of classes"),
        (Blend([data, other], [7, 3], subsets=[None, [1, 2]]), "subset of the blend's source 1"),
        (data, "dataset was a blend of 2"),
    ]:
        with pytest.raises(ValueError, match=difference):
            make(source).load_state_dict(state)
    with pytest.raises(ValueError, match="is now a blend of 1"):
        make(Blend([data])).load_state_dict(make(data).state_dict())


def test_a_job_goes_on_after_its_remote_source_is_copied_to_a_local_disk(data, other, url):
    loader = make(Blend([data, url], [1, 1]))
    batches = iter(loader)
    next(batches)
    again = make(Blend([data, other], [1, 1]))
    again.load_state_dict(loader.state_dict())
    assert contents([*again, *again]) == contents([*batches, *loader])


def test_a_damaged_sample_is_replaced_from_its_own_source(other, damaged):
    location, key = damaged
    blend = Blend([other, location])
    with pytest.raises(pcrecords.SampleError, match=key):
        list(make(blend, task="eval"))
    with pytest.warns(UserWarning, match="skipping"):
        (batch,) = [b for b in make(blend, task="eval", on_damage="skip") if len(b.skipped)]
    assert (batch.skipped.tolist(), batch.sources[batch.padding].tolist()) == ([20], [1])


def test_the_torch_loader_gives_the_same_batches(data, other):
    blend = pickle.loads(pickle.dumps(Blend([data, other], [0.7, 0.3])))
    loader = pcrecords.torch.Loader(blend, 10, size=16, dtype=torch.uint8)
    first = loader.peek()
    for (images, labels, details), batch in zip(loader.with_details(), make(blend), strict=True):
        assert np.array_equal(images.permute(0, 2, 3, 1), batch.images)
        assert (labels.tolist(), pairs([details])) == (batch.labels.tolist(), pairs([batch]))
        assert batch.step or torch.equal(images, first[0])
    assert loader.stats()["sources"][1]["images"] == 21
    assert "2 datasets" in repr(loader)


def test_what_a_blend_cannot_do_is_refused_by_name(data, other):
    both = [data, other]
    for build, named in [
        (lambda: Blend([]), "invalid sources"),
        (lambda: Blend("a.pcr"), "invalid sources"),
        (lambda: Blend(both, [1]), "1 given for the blend's 2 sources"),
        (lambda: Blend(both, [1, -1]), "invalid weights"),
        (lambda: Blend(both, [0, 0]), "invalid weights"),
        (lambda: Blend(both, levels="full"), "invalid levels"),
        (lambda: Blend(both, class_lists="own"), "invalid class_lists"),
        (lambda: make(both), "pcrecords.Blend"),
        (lambda: make(Blend(both, [1, 1e-6])), "source 1 would get none"),
        (lambda: make(Blend(both, levels=[1, 99])), "other.pcr: there is no level 99"),
        (lambda: make(Blend(both, levels=[1, 2]), level=pcrecords.policies.ByLoss()), "of their"),
        (lambda: make(Blend(both), level="auto"), "auto"),
        (lambda: make(Blend(both), order="locality"), "locality"),
        (lambda: make(Blend(both), subset=[1]), "`subsets`"),
        (lambda: make(Blend(both), weights=[1, 2]), "to the Blend"),
        (lambda: make(Blend(both), fields="title"), 'no source of the blend has "title"'),
    ]:
        with pytest.raises((ValueError, TypeError), match=named):
            build()
