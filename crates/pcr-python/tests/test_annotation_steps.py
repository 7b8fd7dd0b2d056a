"""Annotations under chains of steps, mirrors and SSD's crop, against pixels and torchvision v2."""

import io

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw, ImageOps
from torchvision import tv_tensors
from torchvision.ops import box_iou
from torchvision.transforms import v2

import pcrecords
from pcrecords import transforms as T

WIDTH, HEIGHT = 320, 240
BOXES = np.float32([[90, 70, 170, 120], [180, 130, 220, 170]])
POINTS = np.float32([[[100, 80, 2], [160, 110, 1]], [[190, 140, 2], [210, 160, 2]]])
# The background, the two objects, and padding, whose value in a mask is 255.
COLOURS = np.array([(0, 0, 255), (255, 0, 0), (0, 255, 0), (0, 0, 0)])
VALUES = np.array([0, 1, 2, 255])
ROLES = {"boxes": "boxes", "box_labels": "per_box", "keypoints": "keypoints", "mask": "mask"}
SIZE = (250, 300)


def drawn_mask():
    mask = Image.new("L", (WIDTH, HEIGHT))
    for value, box in enumerate(BOXES, 1):
        ImageDraw.Draw(mask).rectangle([*(box - [0, 0, 1, 1])], value)
    return mask


def encoded(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    """One upright picture, stored in all eight orientations as JPEG, and in two as PNG."""
    location, mask = tmp_path_factory.mktemp("shapes") / "shapes.pcr", drawn_mask()
    fields = {"boxes": BOXES, "box_labels": [1, 2], "keypoints": POINTS.reshape(2, -1)}
    with pcrecords.Writer(location, train_size=320) as writer:
        for tag, kind in [*((tag, "JPEG") for tag in range(1, 9)), (1, "PNG"), (6, "PNG")]:
            image = Image.fromarray(COLOURS[np.asarray(mask)].astype("u1"))
            # Each orientation undoes itself, but for the two quarter turns.
            image.getexif()[0x0112] = {6: 8, 8: 6}.get(tag, tag)
            stored, exif = ImageOps.exif_transpose(image), Image.Exif()
            exif[0x0112] = tag
            file = encoded(stored, kind, quality=100, subsampling=0, exif=exif)
            writer.add(f"{tag}.{kind}", file, fields=fields | {"mask": encoded(mask, "PNG")})
    return pcrecords.Dataset(location)


def samples(data, transform, epochs=1, **options):
    options |= {"annotations": ROLES, "level": "full", "threads": 1}
    loader = pcrecords.Loader(data, len(data), transform=transform, **options)
    for batch in (batch for _ in range(epochs) for batch in loader):
        yield from zip(batch.images, *(batch.annotations[name] for name in ROLES), strict=True)


def policy(*names):
    return T.AutoAugment([[(name, 1, 4)] for name in names], "bilinear")


RANDOM = {
    "reflected crop": T.RandomCrop(SIZE, 30, padding_mode="reflect"),
    "shortest size": T.Compose([T.RandomShortestSize([200, 333]), T.FixedSizeCrop(SIZE)]),
    "random resize": T.Compose([T.RandomResize(200, 400), T.CenterCrop(SIZE)]),
    "rotation": T.RandomRotation(180, "bilinear"),
    "affine": T.RandomAffine(30, (0.05, 0.05), (0.8, 1.1), 10, "bicubic"),
    "policy": policy("ShearX", "ShearY", "TranslateX", "TranslateY", "Rotate"),
}


@pytest.mark.parametrize("name", RANDOM)
def test_annotations_lie_on_the_drawn_objects(shapes, name):
    for image, boxes, labels, keypoints, mask in samples(shapes, RANDOM[name]):
        seen = VALUES[np.where(image.sum(2) < 128, 3, (image.argmax(2) + 1) % 3)]
        assert (seen == mask).mean() >= 0.995
        assert set(labels) >= {value for value in (1, 2) if (seen == value).any(0).sum() > 50}
        for box, label, points in zip(boxes, labels, keypoints, strict=True):
            rows, columns = np.nonzero(seen == label)
            extent = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
            assert np.abs(box - extent).max() <= 1
            for x, y, visibility in points:
                is_inside = 0 <= x < seen.shape[1] and 0 <= y < seen.shape[0]
                assert (visibility > 0) == is_inside
                assert not is_inside or seen[int(y), int(x)] == label


FILL = {tv_tensors.Mask: 255, "others": 0}
FIXED = {
    "crop, then resize": [v2.CenterCrop((101, 111)), v2.Resize(SIZE)],
    "flips": [v2.RandomHorizontalFlip(1), v2.RandomVerticalFlip(1)],
    "crop, then pad": [v2.CenterCrop((90, 120)), v2.Pad((9, 30, 50, 1), FILL)],
    "affine twice": [v2.RandomAffine((20, 20), None, (1.4, 1.4), (9, 9), fill=FILL)] * 2,
    "a box cut away": [v2.Pad((-175, 0, 0, 0)), v2.Pad((175, 0, 0, 0), FILL)],
    "a box too small at one step": [
        v2.Resize((60, 80)),
        v2.SanitizeBoundingBoxes(min_size=11),
        v2.Resize((60, 80)),
        v2.Pad(120, FILL),
    ],
}


@pytest.mark.parametrize("name", FIXED)
def test_annotations_are_torchvisions(shapes, name):
    recipe, frame = v2.Compose([*FIXED[name], v2.SanitizeBoundingBoxes()]), (HEIGHT, WIDTH)
    expected = recipe(
        {
            "image": Image.new("RGB", (WIDTH, HEIGHT)),
            "boxes": tv_tensors.BoundingBoxes(BOXES, format="XYXY", canvas_size=frame),
            "labels": torch.tensor([1, 2]),
            "points": tv_tensors.KeyPoints(POINTS[..., :2].copy(), canvas_size=frame),
            "mask": tv_tensors.Mask(np.array(drawn_mask())),
        }
    )
    for _, boxes, labels, keypoints, mask in samples(shapes, recipe):
        assert labels.tolist() == expected["labels"].tolist()
        assert np.allclose(boxes, expected["boxes"], atol=1e-3)
        # torchvision flips a keypoint about the middle of the pixels' indices.
        points = expected["points"].numpy()[labels - 1] + (name == "flips")
        assert np.allclose(keypoints[..., :2], points, atol=1e-3)
        assert (mask == expected["mask"].numpy()).mean() >= 0.995


def test_a_resized_mask_is_torchvisions_with_the_exact_filter(shapes):
    recipe = v2.Compose([v2.RandomHorizontalFlip(1), v2.Resize((60, 131), "nearest-exact")])
    expected = recipe(tv_tensors.Mask(np.array(drawn_mask()))).numpy()
    assert all(np.array_equal(sample[-1], expected) for sample in samples(shapes, recipe))


def test_only_a_mirror_image_swaps_the_flip_pairs(shapes):
    across, down, turn = T.RandomHorizontalFlip(1), T.RandomVerticalFlip(1), T.RandomRotation(20)
    for steps, swaps in ([across], True), ([down, turn], True), ([across, down], False):
        for *_, keypoints, _ in samples(shapes, T.Compose(steps), flip_pairs=[(0, 1)]):
            assert keypoints[0, :, 2].tolist() == ([1, 2] if swaps else [2, 1])


def test_a_fill_for_masks_is_the_ignore_index(shapes):
    pad = v2.Pad(2, {tv_tensors.Mask: 77, "others": 0})
    assert next(samples(shapes, pad))[-1][0, 0] == 77
    with pytest.raises(ValueError, match="ignore_index=255.*77"):
        next(samples(shapes, pad, ignore_index=255))


def test_the_iou_crop_has_torchvisions_distribution(shapes):
    """It compares how many boxes are kept, and how much of the crop the largest one covers."""

    def summary(draws):
        whole = torch.tensor([[0.0, 0, 16, 16]])
        rows = [(len(b), box_iou(torch.as_tensor(b), whole).max().item()) for b in draws]
        return np.mean(rows, 0), np.var(rows, 0) / len(rows)

    crop = v2.RandomIoUCrop(sampler_options=[0, 0.2, 1], trials=4)
    steps = [crop, v2.SanitizeBoundingBoxes(labels_getter=None), v2.Resize((16, 16))]
    recipe, image = v2.Compose(steps), Image.new("L", (WIDTH, HEIGHT))
    boxes = tv_tensors.BoundingBoxes(BOXES, format="XYXY", canvas_size=(HEIGHT, WIDTH))
    torch.manual_seed(0)
    expected, their_variance = summary([recipe(image, boxes)[1] for _ in range(250)])
    found, variance = summary([sample[1] for sample in samples(shapes, recipe, epochs=40)])
    assert (np.abs(found - expected) < 3 * np.sqrt(variance + their_variance)).all()
    with pytest.raises(ValueError, match="boxes"):
        pcrecords.Loader(shapes, 2, transform=recipe)
