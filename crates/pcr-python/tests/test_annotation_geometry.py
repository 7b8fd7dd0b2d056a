"""Annotations land on their objects, and where torchvision v2 puts them."""

import numpy as np
import pytest
import scenes
import torch
from scenes import BOXES, IGNORE, LABELS, ROLES, SIZE
from torchvision import tv_tensors
from torchvision.transforms import v2

import pcrecords

BILINEAR = {"interpolation": v2.InterpolationMode.BILINEAR}
FILL = {"fill": {tv_tensors.Mask: IGNORE, "others": 0}}
WHOLE = v2.Resize((241, 283))

# Each takes the same parameters whenever it runs.
FIXED = {
    "stretch": [WHOLE],
    "resize and centre crop": [v2.Resize(257), v2.CenterCrop((139, 201))],
    "horizontal flip": [v2.RandomHorizontalFlip(1), WHOLE],
    "vertical flip": [WHOLE, v2.RandomVerticalFlip(1)],
    "pad": [v2.Pad((7, 30, 19, 2), **FILL), WHOLE],
    "rotation": [WHOLE, v2.RandomRotation((23, 23), **BILINEAR, **FILL)],
    "expanding": [v2.RandomRotation((-71, -71), expand=True, **BILINEAR, **FILL), WHOLE],
    "affine": [WHOLE, v2.RandomAffine((9, 9), None, (0.9, 0.9), (7, 7), **BILINEAR, **FILL)],
    "scale jitter": [v2.ScaleJitter((300, 300), (1.3, 1.3)), v2.CenterCrop((190, 230))],
    "shortest size": [v2.RandomShortestSize(290, 380), v2.CenterCrop(210)],
}
RANDOM = {
    "resized crop": [v2.RandomResizedCrop((230, 290), (0.3, 1)), v2.RandomHorizontalFlip()],
    "padded crop": [v2.RandomCrop((260, 240), 40, **FILL)],
    "translation": [WHOLE, v2.RandomAffine(0, (0.3, 0.3), **BILINEAR, **FILL)],
    "zoom out": [v2.RandomZoomOut(side_range=(1, 1.5), p=1, **FILL), WHOLE],
    "IoU crop": [v2.RandomIoUCrop(min_scale=0.8), v2.SanitizeBoundingBoxes(), WHOLE],
}
TRANSFORMS = {name: v2.Compose(steps) for name, steps in (FIXED | RANDOM).items()} | {
    "own crop": pcrecords.RandomResizedCrop((230, 290), (0.3, 1)),
    "own centre crop": pcrecords.CenterCrop((170, 230)),
    "letterbox": pcrecords.Letterbox((290, 270), fill=0, flip=0.5),
    "own scale jitter": pcrecords.ScaleJitter((250, 290), (0.7, 1.6), fill=0),
    "buckets": pcrecords.Buckets([(190, 290), (290, 190)], crop="random", flip=0.5),
}


@pytest.fixture(scope="module")
def datasets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes")
    return {
        "jpeg": scenes.pack_orientations(folder / "jpeg"),
        "png": scenes.pack_orientations(folder / "png", "PNG"),
        "shrunk": scenes.pack_orientations(folder / "shrunk", scale=2, max_side=SIZE[0]),
    }


def samples(data, transform, **options):
    """Each sample's image, annotations, map and valid region."""
    options |= {"transform": transform, "annotations": ROLES, "flip_pairs": [(0, 1)]}
    found = []
    for batch in pcrecords.Loader(data, 4, threads=1, **options):
        for n, image in enumerate(batch.images):
            annotations = {name: column[n] for name, column in batch.annotations.items()}
            found.append((image, annotations, batch.affines[n], batch.valid_regions[n]))
    assert len(found) == 8
    return found


CASES = [(name, *how) for name in TRANSFORMS for how in [("jpeg", True), ("shrunk", False)]] + [
    (name, *how)
    for name in ("letterbox", "rotation", "IoU crop")
    for how in [("png", True), ("png", False), ("shrunk", True)]
]


@pytest.mark.parametrize(("name", "source", "turns"), CASES)
def test_annotations_lie_on_the_drawn_shapes(datasets, name, source, turns):
    boxes_seen = 0
    for image, found, affine, valid in samples(
        datasets[source], TRANSFORMS[name], apply_orientation=turns
    ):
        seen = scenes.classes_seen(image)
        assert (seen == found["mask"]).mean() >= 0.995
        kept = found["box_labels"].tolist()
        assert set(kept) <= set(LABELS)
        if name != "IoU crop":
            assert all(label in kept for label in LABELS if (seen == label).sum() > 150)
        mirrors = np.linalg.det(affine[:, :2]) < 0
        for box, label, points in zip(found["boxes"], kept, found["keypoints"], strict=True):
            boxes_seen += 1
            assert np.abs(box - scenes.extent(seen == label)).max() <= 1
            source_points = scenes.keypoints(2 if source == "shrunk" else 1)[label - 1]
            for (x, y, visibility), stored in zip(
                points, source_points[::-1] if mirrors else source_points, strict=True
            ):
                assert np.allclose(affine @ [*stored[:2], 1], (x, y), atol=1e-3)
                is_inside = 0 <= x <= image.shape[1] and 0 <= y <= image.shape[0]
                assert visibility == (stored[2] if is_inside else 0)
                assert not is_inside or seen[int(y - 0.5), int(x - 0.5)] == label
        left, top, width, height = valid
        shown = scenes.extent(found["mask"] != IGNORE)
        if not affine[0, 1] * affine[0, 0]:
            assert np.abs(shown - (left, top, left + width, top + height)).max() <= 1
    assert boxes_seen >= 8


def as_torchvision_takes_them():
    mask, canvas = scenes.mask(), SIZE[::-1]
    return {
        "image": scenes.palette_image(mask).convert("RGB"),
        "boxes": tv_tensors.BoundingBoxes(BOXES * 1.0, format="XYXY", canvas_size=canvas),
        "mask": tv_tensors.Mask(torch.from_numpy(mask)),
    }


@pytest.fixture(params=[0.995, 0.98], ids=["nearest-exact", "nearest"])
def agreement(request, monkeypatch):
    """The share of mask pixels that must be torchvision's.

    Its default for masks takes the pixel under each corner, not each centre, which moves edges by
    up to a pixel against its own image. No argument changes that beside a bilinear image.
    """
    if request.param == 0.995:
        resize_mask = v2.functional.resize_mask

        def exact(mask, size, interpolation=None, max_size=None):
            return resize_mask(mask, size, v2.InterpolationMode.NEAREST_EXACT, max_size)

        monkeypatch.setattr(v2.functional._geometry, "resize_mask", exact)
    return request.param


def assert_matches(found, theirs, agreement):
    boxes = v2.functional.clamp_bounding_boxes(theirs["boxes"], clamping_mode="hard").numpy()
    is_kept = (boxes[:, 2:] - boxes[:, :2]).min(1) >= 1
    assert found["box_labels"].tolist() == np.array(LABELS)[is_kept].tolist()
    assert np.allclose(found["boxes"], boxes[is_kept], atol=0.51)
    assert (found["mask"] == theirs["mask"].numpy()).mean() >= agreement


@pytest.mark.parametrize("name", FIXED)
def test_fixed_parameters_give_what_torchvision_gives(datasets, name, agreement):
    theirs = TRANSFORMS[name](as_torchvision_takes_them())
    for _, found, _, _ in samples(datasets["jpeg"], TRANSFORMS[name]):
        assert_matches(found, theirs, agreement)


def test_a_random_resized_crop_gives_what_torchvision_gives_for_its_box(datasets, agreement):
    options = {"transform": TRANSFORMS["resized crop"], "annotations": ROLES}
    batch = pcrecords.Loader(datasets["jpeg"], 8, **options).peek()
    for n, ((left, top, width, height), flips) in enumerate(
        zip(batch.boxes.tolist(), batch.flips, strict=True)
    ):
        theirs = {}
        for name, value in as_torchvision_takes_them().items():
            value = v2.functional.resized_crop(value, top, left, height, width, (230, 290))
            theirs[name] = v2.functional.horizontal_flip(value) if flips else value
        found = {name: column[n] for name, column in batch.annotations.items()}
        assert_matches(found, theirs, agreement)


def test_a_padded_crop_gives_what_torchvision_gives_for_its_offset(datasets):
    padded = v2.Pad(40, **FILL)(as_torchvision_takes_them())
    for _, found, affine, _ in samples(datasets["jpeg"], TRANSFORMS["padded crop"]):
        left, top = (40 - affine[:, 2]).astype(int).tolist()
        crop = {name: v2.functional.crop(v, top, left, 260, 240) for name, v in padded.items()}
        assert_matches(found, crop, 1)


def test_a_policys_warps_move_the_mask_with_the_image(datasets):
    # The policy also changes colours, so the mask is checked against the map.
    recipe = v2.Compose([WHOLE, v2.TrivialAugmentWide()])
    source, warped = np.pad(scenes.mask(), 1, constant_values=IGNORE), 0
    for seed in range(3):
        for _, found, affine, _ in samples(datasets["jpeg"], recipe, seed=seed):
            centres = np.stack([*np.mgrid[:241, :283][::-1] + 0.5, np.ones((241, 283))], -1)
            x, y, _ = np.moveaxis(centres @ np.linalg.inv([*affine, [0, 0, 1]]).T, -1, 0)
            rows, columns = np.floor(y).clip(-1, SIZE[1]), np.floor(x).clip(-1, SIZE[0])
            expected = source[rows.astype(int) + 1, columns.astype(int) + 1]
            assert (found["mask"] == expected).mean() >= 0.995
            warped += bool(affine[0, 1] or affine[1, 0] or affine[:, 2].any())
    assert warped
