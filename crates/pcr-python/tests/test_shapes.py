"""Outputs of any shape, and the steps of detection recipes, against torchvision and Pillow."""

# ruff: noqa: F811 (fixtures are imported)

import pytest
import torch
from PIL import Image, ImageOps
from recipe_support import oblong, worst_match  # noqa: F401
from torchvision import tv_tensors
from torchvision.transforms import v2

import pcrecords
from pcrecords import transforms as ours

CLOSE = 0.5
# The decoder shrinks an image before it converts its colours, and so rounds differently.
RESIZED = 0.7
# The image is 75 wide and 52 high, and sizes are (height, width).
WIDE, TALL = (24, 60), (90, 40)


def letterbox(size, fill=(114,) * 3, centering=(0.5, 0.5)):
    return lambda image: ImageOps.pad(
        image, size[::-1], Image.Resampling.BILINEAR, fill, centering=centering
    )


def then_crop(step, size=(70, 110)):
    return v2.Compose([step, v2.CenterCrop(size)])


SAME = {
    "resize": (pcrecords.Resize(TALL), v2.Resize(TALL)),
    "square resize": (pcrecords.Resize(30), v2.Resize((30, 30))),
    "centre crop": (pcrecords.CenterCrop(WIDE), then_crop(v2.Resize((47, 68)), WIDE)),
    "centre crop in a recipe": (
        v2.Compose([pcrecords.CenterCrop(WIDE)]),
        then_crop(v2.Resize((47, 68)), WIDE),
    ),
    "random crop": (
        pcrecords.RandomResizedCrop(WIDE, (1, 1), (75 / 52, 75 / 52), flip=1),
        v2.Compose([v2.Resize(WIDE), v2.RandomHorizontalFlip(1)]),
    ),
    "wide letterbox": (pcrecords.Letterbox(WIDE), letterbox(WIDE)),
    "tall letterbox": (pcrecords.Letterbox(TALL, (1, 2, 250)), letterbox(TALL, (1, 2, 250))),
    "letterbox in the corner": (
        pcrecords.Letterbox(100, centered=False, flip=1),
        v2.Compose([ImageOps.mirror, letterbox((100, 100), centering=(0, 0))]),
    ),
    "letterbox that only pads": (
        pcrecords.Letterbox((60, 81), 0, enlarge=False),
        v2.Pad((3, 4)),
    ),
    "scale jitter that pads": (
        pcrecords.ScaleJitter((40, 100), (0.5, 0.5), flip=0),
        v2.Compose([v2.Resize((20, 28)), v2.Pad((0, 0, 72, 20), 114)]),
    ),
    "scale jitter that crops": (
        pcrecords.ScaleJitter((26, 38), (1.1, 1.1), flip=0),
        v2.Compose([v2.Resize((28, 41)), v2.RandomCrop((26, 38))]),
    ),
    "one bucket": (pcrecords.Buckets([WIDE]), then_crop(v2.Resize((41, 60)), WIDE)),
    "a bucket with a random crop": (
        pcrecords.Buckets([(39, 60)], crop="random"),
        v2.Compose([v2.Resize((41, 60)), v2.RandomCrop((39, 60))]),
    ),
}


@pytest.mark.parametrize("name", SAME)
def test_a_shape_gives_what_the_libraries_give(oblong, name):
    own, theirs = SAME[name]
    assert worst_match(oblong.ours(own, 100), oblong.theirs(theirs, 100)) <= RESIZED


FILL = {tv_tensors.Image: (9, 99, 199), tv_tensors.Mask: 255}
STEPS = {
    "scale jitter": lambda T: then_crop(T.ScaleJitter((60, 30), (1.3, 1.3))),
    "shortest size": lambda T: then_crop(T.RandomShortestSize([20, 33, 64], 85)),
    "random resize": lambda T: then_crop(T.RandomResize(40, 43)),
    "zoom out": lambda T: then_crop(T.RandomZoomOut(77, (1.04, 1.04), 0.7)),
    "channels": lambda T: T.RandomChannelPermutation(),
    "photometric": lambda T: T.RandomPhotometricDistort((1.2, 1.2), (0.6, 0.6), (1, 1), (0, 0), 1),
    "fills by type": lambda T: T.Compose(
        [T.ToImage(), T.RandomCrop((54, 74), pad_if_needed=True, fill=dict(FILL)), T.ToPureTensor()]
    ),
}


@pytest.mark.parametrize("name", STEPS)
def test_a_step_has_torchvisions_outcomes(oblong, name):
    expected = oblong.theirs(STEPS[name](v2), 150)
    for library in v2, ours:
        assert worst_match(oblong.ours(STEPS[name](library), 150), expected) <= CLOSE


def test_steps_for_boxes_change_no_pixel(oblong):
    dtypes = {tv_tensors.Image: torch.float32, tv_tensors.Mask: torch.int64, "others": None}
    floats = [v2.ToImage(), v2.ToDtype(dtypes, scale=True), v2.RandomErasing(0)]
    boxes = [
        v2.ClampBoundingBoxes(),
        v2.SanitizeBoundingBoxes(),
        v2.ConvertBoundingBoxFormat("XYXY"),
    ]
    images = oblong.ours(v2.Compose([*floats, *boxes, v2.ToPureTensor()]))
    assert worst_match(images, oblong.theirs(v2.Compose(floats))) < 1e-6


def test_size_takes_a_height_and_a_width_and_keeps_their_proportion(data):
    for options in {"size": (24, 60)}, {"transform": pcrecords.Letterbox(WIDE), "size": WIDE}:
        loader = pcrecords.Loader(data, 4, **options)
        assert loader.peek().images.shape == (4, 24, 60, 3)
        loader.size = 30
        assert loader.peek().images.shape == (4, 12, 30, 3)


@pytest.mark.parametrize(
    ("transform", "named"),
    [
        (pcrecords.Resize((0, 5)), "resize"),
        (pcrecords.Letterbox((3, 4, 5)), "size"),
        (pcrecords.Letterbox(32, 300), "fill"),
        (pcrecords.Letterbox(32, flip=2), "probability"),
        (pcrecords.ScaleJitter(32, (2, 1)), "scale"),
        (pcrecords.Buckets([]), "sizes"),
        (pcrecords.Buckets((512, 768)), "sizes"),
        (pcrecords.Buckets([WIDE], crop="middle"), "crop"),
        (ours.Compose([ours.RandomResize(9, 9), ours.FixedSizeCrop(8)]), "RandomResize"),
        (ours.Compose([pcrecords.Buckets([WIDE]), pcrecords.Buckets([WIDE, TALL])]), "one Buckets"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_argument_is_named(data, transform, named):
    with pytest.raises((TypeError, ValueError), match=named):
        pcrecords.Loader(data, 4, transform=transform)


GRAY = {
    "alone": [v2.Grayscale()],
    "first": [v2.Grayscale(), v2.Resize(WIDE), v2.Pad(2, 200), v2.RandomAutocontrast(1)],
    "on a tensor": [v2.ToImage(), v2.Grayscale(), v2.ColorJitter(0, (0.5, 0.5), (2, 2))],
    "after colour steps": [v2.RandomSolarize(100, 1), v2.Grayscale(), v2.RandomRotation((9, 9))],
    "and back": [v2.Grayscale(), v2.RGB()],
}


@pytest.mark.parametrize("name", GRAY)
def test_one_channel_is_torchvisions(oblong, name):
    recipe = v2.Compose([*GRAY[name], v2.ToImage()])
    # On a tensor, torchvision rounds the luma down, and a JPEG's own is rounded to the nearest.
    limit = 1 if name == "on a tensor" else RESIZED
    assert worst_match(oblong.ours(recipe), oblong.theirs(recipe)) <= limit


def test_one_channel_takes_one_mean_and_std(oblong):
    recipe = v2.Compose([v2.Grayscale(), v2.ToImage(), v2.ToDtype(torch.float32, scale=True)])
    expected, whole = oblong.theirs(recipe), pcrecords.Resize((52, 75))
    for options, mean, std in ({}, 0.449, 0.226), ({"mean": 0.2, "std": [2]}, 0.2, 2):
        images = oblong.ours(whole, channels=1, dtype="float32", **options)
        assert worst_match(images * std + mean, expected) < 0.1 / 255
    for transform, options, named in [
        (whole, {"channels": 1, "mean": (0.1, 0.2, 0.3)}, "mean"),
        (v2.Compose([recipe, v2.Normalize((0.5,) * 3, (1, 2, 3))]), {}, "std in Normalize"),
        (recipe, {"channels": 3}, "channels=3"),
        ([recipe, whole], {}, "only some"),
    ]:
        with pytest.raises(ValueError, match=named):
            oblong.ours(transform, **options)
