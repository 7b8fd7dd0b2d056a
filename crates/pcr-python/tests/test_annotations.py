"""The forms that annotations take, what is dropped, and what is refused."""

import numpy as np
import pytest
import scenes
import torch
from PIL import Image
from scenes import BOXES, IGNORE, LABELS, ROLES, SIZE
from torchvision.transforms import v2

import pcrecords
import pcrecords.torch

AS_IT_IS = pcrecords.Resize(SIZE[::-1])
NAMES = ["red", "green", {"name": "blue"}]


def one(tmp_path, **changes):
    values = scenes.fields() | changes
    return scenes.pack(tmp_path / "one.pcr", {"a.jpg": (scenes.photograph(), values)})


def first(data, transform=AS_IT_IS, annotations=ROLES, **options):
    options |= {"transform": transform, "annotations": annotations}
    return pcrecords.Loader(data, len(data), task="eval", **options).peek()


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """A sample with objects, one with empty lists, and one with no values at all."""
    full = scenes.fields() | {"names": NAMES, "rows": [[0.5, 1], [2, 3], [4, 5]]}
    full["instance_mask"] = full["mask"]
    empty = {"boxes": np.zeros((0, 4)), "box_labels": [], "keypoints": []}
    samples = {"full": full, "empty": empty, "none": {}}
    samples = {key: (scenes.photograph(), values) for key, values in samples.items()}
    return scenes.pack(tmp_path_factory.mktemp("mixed") / "mixed.pcr", samples)


def in_order(data):
    return {"subset": data.ids(["full", "empty", "none"])}


def test_samples_without_objects_or_a_mask_keep_their_place(mixed):
    roles = ROLES | {"names": "per_box", "rows": "per_box"}
    batch = first(mixed, annotations=roles, fields="boxes", ignore_index=-100, **in_order(mixed))
    found = batch.annotations
    assert list(found) == list(roles) and list(batch.fields) == ["boxes"]
    for name, dtype, row in [
        ("boxes", "float32", (4,)),
        ("box_labels", "int64", ()),
        ("keypoints", "float32", (2, 3)),
        ("rows", "float64", (2,)),
    ]:
        assert [(a.dtype, a.shape) for a in found[name]] == [(dtype, (k, *row)) for k in (3, 0, 0)]
    assert found["names"] == [NAMES, [], []]
    assert np.array_equal(found["boxes"][0], BOXES)
    assert np.array_equal(found["keypoints"][0], scenes.keypoints())
    assert found["mask"].dtype == "int64" and np.array_equal(found["mask"][0], scenes.mask())
    assert (found["mask"][1:] == -100).all()


@pytest.mark.parametrize(("least", "kept"), [(None, [0, 1, 2]), (3, [1, 2]), (40, [1])])
def test_a_small_box_is_dropped_with_all_its_values(mixed, least, kept):
    # It leaves 2 pixels of the first box's width.
    crop = v2.Compose([v2.Pad((-137, 0, 0, 0)), v2.Resize((233, 174))])
    roles = ROLES | {"names": "per_box", "rows": "per_box"}
    options = {} if least is None else {"min_box_size": least}
    batch = first(mixed, crop, roles, **options, **in_order(mixed))
    found = {name: column[0] for name, column in batch.annotations.items()}
    assert batch.box_indices[0].tolist() == kept
    assert np.array_equal(found["boxes"], (BOXES - (137, 0, 137, 0)).clip(0)[kept])
    assert found["box_labels"].tolist() == [LABELS[n] for n in kept]
    assert found["names"] == [NAMES[n] for n in kept]
    assert found["rows"][:, 1].tolist() == [2 * n + 1 for n in kept]
    assert np.array_equal(found["keypoints"][:, :, 1], scenes.keypoints()[kept, :, 1])


def test_keypoints_change_places_only_if_given_the_pairs(mixed):
    mirror, roles = pcrecords.Resize(SIZE[::-1], flip=1), {"keypoints": "keypoints"}
    expected = scenes.keypoints() * (-1, 1, 1) + (SIZE[0], 0, 0)
    for pairs, order in ((), [0, 1]), (np.array([[0, 1]]), [1, 0]):
        batch = first(mixed, mirror, roles, flip_pairs=pairs, **in_order(mixed))
        assert np.array_equal(batch.annotations["keypoints"][0], expected[:, order])


def test_masks_of_every_kind_keep_their_numbers(tmp_path):
    narrow = scenes.mask()
    wide = narrow.astype(np.uint16) * 20_000
    kinds = {
        "two_bits": (scenes.encode(scenes.palette_image(narrow), bits=2), narrow),
        "gray": (scenes.encode(Image.fromarray(narrow)), narrow),
        "one_bit": (scenes.encode(Image.fromarray(narrow > 0)), narrow > 0),
        "sixteen_bits": (scenes.encode(Image.fromarray(wide)), wide),
        "lists": ((-narrow.astype(int)).tolist(), -narrow.astype(int)),
    }
    data = one(tmp_path, **{name: stored for name, (stored, _) in kinds.items()})
    found = first(data, annotations=dict.fromkeys(kinds, "mask")).annotations
    for name, (_, expected) in kinds.items():
        assert np.array_equal(found[name][0], expected), name


def test_each_view_has_its_own_annotations_and_follows_the_size(mixed):
    views = [pcrecords.Letterbox((64, 96)), pcrecords.Resize(48, flip=1)]
    roles = ROLES | {"instance_mask": "mask"}
    options = {"task": "eval", "annotations": roles, **in_order(mixed)}
    loader = pcrecords.Loader(mixed, 3, transform=views, **options)
    assert loader.size == [(64, 96), 48]
    loader.size = [(32, 48), 24]
    smaller = [pcrecords.Letterbox((32, 48)), pcrecords.Resize(24, flip=1)]
    for view, alone in zip(loader.peek().views, smaller, strict=True):
        expected = pcrecords.Loader(mixed, 3, transform=alone, **options).peek()
        for name in roles:
            assert np.array_equal(view.annotations[name][0], expected.annotations[name][0])
        assert np.array_equal(view.affines, expected.affines)
    assert (loader.peek().annotations["mask"][0, :, 0] == IGNORE).all()


def test_every_box_needs_its_own_number_in_an_instance_mask(mixed, tmp_path):
    roles = ROLES | {"instance_mask": "mask"}
    with pytest.raises(pcrecords.SampleError, match='"full".*object 2 has the number of ignored'):
        first(mixed, annotations=roles, ignore_index=2)
    values = scenes.fields()
    samples = {"has": values | {"instance_mask": values["mask"]}, "lacks": values}
    data = scenes.pack(tmp_path / "a", {k: (scenes.photograph(), v) for k, v in samples.items()})
    with pytest.raises(pcrecords.SampleError, match='"lacks".*no value for 3 boxes'):
        first(data, annotations=roles)


def test_annotations_follow_the_crops_of_undecoded_files(mixed):
    crop = pcrecords.RandomResizedCrop((40, 56), (0.5, 1))
    files, pixels = (first(mixed, crop, decode=decode) for decode in (False, True))
    assert len(files.jpegs) == 3
    for name in ROLES:
        assert all(map(np.array_equal, files.annotations[name], pixels.annotations[name]))


def test_repeats_and_stand_ins_bring_their_own_annotations(tmp_path):
    def values(n):
        mask = scenes.encode(Image.new("L", SIZE, n))
        return {"boxes": [[0, 0, n + 1, 9]], "mask": mask[:-40] if n == 2 else mask}

    samples = {str(n): (scenes.photograph(), values(n)) for n in range(5)}
    data = scenes.pack(tmp_path / "data.pcr", samples)
    options = {"transform": AS_IT_IS, "annotations": {"boxes": "boxes", "mask": "mask"}}
    with pytest.raises(pcrecords.SampleError, match='"2".*"mask".*truncated'):
        list(pcrecords.Loader(data, 4, tail="pad", **options))
    with pytest.warns(UserWarning, match="skipping damaged samples"):
        batches = list(pcrecords.Loader(data, 4, tail="pad", on_damage="skip", **options))
    assert sum(batch.padding.sum() for batch in batches) == 4
    for batch in batches:
        for id, boxes, mask in zip(batch.ids, *batch.annotations.values(), strict=True):
            n = int(data.key(id))
            assert n != 2 and boxes[0, 2] == n + 1 and (mask == n).all()


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("mask", scenes.encode(Image.new("L", (10, 20))), "10×20.*311×233.*resize it"),
        ("mask", scenes.encode(Image.new("L", SIZE[::-1])), "turn it.*EXIF"),
        ("mask", scenes.encode(Image.new("RGB", SIZE)), "RGB.*class numbers"),
        ("mask", scenes.photograph(), "not a PNG.*save it"),
        ("box_labels", [1, 2], "2 items for 3 boxes; pack one"),
        ("keypoints", [[1, 2, 2] * 2], "1 items for 3 boxes; pack a row"),
        ("keypoints", [[1, 2]] * 3, "rows of 2 numbers.*visibility"),
        ("keypoints", [[1, 2, 2]] * 3, "1 points.*name point 1.*from 0"),
        ("boxes", [[1, 2, 3, 4, 5]], "rows of 5 numbers.*x1, y1, x2, y2"),
        ("boxes", [[50, 60, 10, 10]], "box 0.*not as a corner and a size"),
        ("boxes", [[0, 0, np.nan, 9]], "box 0 is.*NaN"),
        ("boxes", [{"x": 1}], "not rows of numbers; pack"),
    ],
    ids=lambda value: "file" if isinstance(value, bytes) else None,
)
def test_a_wrong_value_names_the_sample_the_field_and_the_remedy(tmp_path, field, value, message):
    # Under another name, since the packer itself checks the usual ones.
    data = one(tmp_path, other=value)
    roles = {"other" if name == field else name: role for name, role in ROLES.items()}
    with pytest.raises(pcrecords.SampleError, match=f'"a.jpg".*field "other": .*{message}'):
        first(data, annotations=roles, flip_pairs=[(0, 1)], on_damage="skip")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"annotations": {"boxes": "bbox"}}, '"boxes".*"bbox".*boxes, per_box, keypoints, mask'),
        ({"annotations": {"box": "boxes"}}, '"box".*"boxes"'),
        ({"annotations": {"mask": "boxes"}}, '"mask" holds bytes.*rows of x1'),
        ({"annotations": {"box_labels": "per_box"}}, "follow boxes"),
        ({"annotations": ROLES | {"rows": "boxes"}}, "one field of boxes"),
        ({"annotations": ["boxes"]}, "each field's role"),
        ({"annotations": {"boxes": "boxes"}, "flip_pairs": [(0, 1)]}, "swap keypoints"),
        ({"annotations": ROLES, "flip_pairs": [(0, 1), (1, 0)]}, "point 1 only once"),
        ({"annotations": ROLES, "min_box_size": -1}, "0 or more"),
        ({"transform": v2.Compose([v2.RandomIoUCrop(), v2.Resize((8, 8))])}, "`annotations`"),
    ],
)
def test_wrong_options_are_refused_at_once(mixed, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        pcrecords.Loader(mixed, 1, **options)


def tensors(data, annotations, transform=AS_IT_IS, **options):
    options |= {"transform": transform, "annotations": annotations, **in_order(data)}
    return pcrecords.torch.Loader(data, 3, task="eval", **options).with_details().peek()


def test_a_detector_gets_a_dictionary_for_each_image_and_pixels_from_0_to_1(mixed):
    roles = ROLES | {"instance_mask": "mask", "rows": "per_box", "names": "per_box"}
    images, targets, batch = tensors(mixed, roles)
    assert (images.min(), images.max()) == (0, pytest.approx(1))
    assert [len(target["boxes"]) for target in targets] == [3, 0, 0]
    expected = {
        "boxes": torch.tensor(BOXES, dtype=torch.float32),
        "labels": torch.tensor(LABELS),
        "keypoints": torch.tensor(scenes.keypoints(), dtype=torch.float32),
        "masks": torch.tensor(scenes.mask() == np.reshape(LABELS, (3, 1, 1))).byte(),
        "rows": torch.tensor([[0.5, 1], [2, 3], [4, 5]]),
    }
    torch.testing.assert_close({name: targets[0][name] for name in expected}, expected)
    assert targets[0]["names"] == NAMES and targets[1]["masks"].shape == (0, *SIZE[::-1])
    assert batch.annotations["boxes"][0] is targets[0]["boxes"]
    normalized = tensors(mixed, roles, mean=(0.5,) * 3, std=(0.5,) * 3)[0]
    torch.testing.assert_close(normalized, 2 * images - 1)


def test_a_segmenter_gets_one_tensor_and_normalised_pixels(mixed):
    images, masks, _ = tensors(mixed, {"mask": "mask"})
    assert images.min() < 0 and masks.dtype == torch.int64 and masks.shape == (3, *SIZE[::-1])
    assert np.array_equal(masks[0], scenes.mask())
    _, both, _ = tensors(mixed, {"mask": "mask", "instance_mask": "mask"})
    assert torch.equal(both["instance_mask"], masks)
    _, by_view, _ = tensors(mixed, {"mask": "mask"}, [AS_IT_IS, pcrecords.Resize(8)])
    assert [view.shape for view in by_view] == [masks.shape, (3, 8, 8)]
