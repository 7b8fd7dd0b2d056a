"""Each step with fixed parameters, against torchvision and timm on the same image."""

# ruff: noqa: F811 (fixtures are imported)

import numpy as np
import pytest
import timm.data
import torch
import torchvision
from PIL import Image, ImageFilter
from recipe_support import MEAN, SIDE, STD, oblong, square, worst_match  # noqa: F401
from timm.data import auto_augment
from torchvision import transforms as v1
from torchvision.transforms import v2

from pcrecords import transforms as ours

NEAREST, BILINEAR, BICUBIC = (v1.InterpolationMode(n) for n in ("nearest", "bilinear", "bicubic"))
EXACT, CLOSE = 0, 0.5
FILL = (10, 200, 90)


def fixed(value):
    return value, value


STEPS = {
    "horizontal flip": (EXACT, lambda T: T.RandomHorizontalFlip(1)),
    "vertical flip": (EXACT, lambda T: T.RandomVerticalFlip(1)),
    "pad": (EXACT, lambda T: T.Pad((1, 9, 3, 6), 77)),
    "pad, edge": (EXACT, lambda T: T.Pad((4, 7), padding_mode="edge")),
    "pad, reflect": (EXACT, lambda T: T.Pad((-3, 9, 2, 6), padding_mode="reflect")),
    "pad, symmetric": (EXACT, lambda T: T.Pad(9, padding_mode="symmetric")),
    "invert": (EXACT, lambda T: T.RandomInvert(1)),
    "solarize": (EXACT, lambda T: T.RandomSolarize(128, 1)),
    "posterize": (EXACT, lambda T: T.RandomPosterize(3, 1)),
    "equalize": (EXACT, lambda T: T.RandomEqualize(1)),
    "autocontrast": (EXACT, lambda T: T.RandomAutocontrast(1)),
    "darker": (EXACT, lambda T: T.ColorJitter(brightness=fixed(0.625))),
    "brighter": (EXACT, lambda T: T.ColorJitter(brightness=fixed(1.375))),
    "contrast": (CLOSE, lambda T: T.ColorJitter(contrast=fixed(1.7))),
    "saturation": (CLOSE, lambda T: T.ColorJitter(saturation=fixed(0.3))),
    "hue": (CLOSE, lambda T: T.ColorJitter(hue=fixed(-0.13))),
    "grayscale": (CLOSE, lambda T: T.Grayscale(3)),
    "random grayscale": (CLOSE, lambda T: T.RandomGrayscale(1)),
    "sharper": (CLOSE, lambda T: T.RandomAdjustSharpness(1.9, 1)),
    "smoother": (CLOSE, lambda T: T.RandomAdjustSharpness(0.2, 1)),
    "blur": (CLOSE, lambda T: T.GaussianBlur((3, 9), 1.6)),
    "rotation": (CLOSE, lambda T: T.RandomRotation(fixed(31))),
    "rotation, options": (
        CLOSE,
        lambda T: T.RandomRotation(fixed(-20), BILINEAR, False, (9, 30), FILL),
    ),
    "affine": (CLOSE, lambda T: T.RandomAffine(fixed(12), None, fixed(1.2), (7, 7, -5, -5))),
    "affine, options": (
        CLOSE,
        lambda T: T.RandomAffine(0, None, fixed(0.8), fixed(9), BILINEAR, 99, (3, 5)),
    ),
    "resize": (CLOSE, lambda T: T.Resize(70, max_size=90)),
    "resize, bicubic": (CLOSE, lambda T: T.Resize((61, 64), BICUBIC)),
    "resize, nearest": (EXACT, lambda T: T.Resize(67, NEAREST)),
    "resize, nearest-exact": (
        CLOSE,
        lambda T: T.Compose(
            [T.RandomInvert(1), T.Resize((61, 67), v1.InterpolationMode.NEAREST_EXACT)]
        ),
    ),
    "two resizes": (CLOSE, lambda T: T.Compose([T.RandomInvert(1), T.Resize(40), T.Resize(64)])),
    "crop, flip, resize": (
        CLOSE,
        lambda T: T.Compose([T.RandomHorizontalFlip(1), T.CenterCrop((41, 50)), T.Resize(67)]),
    ),
}

ONLY_ON_PIL_IMAGES = {
    "rotation, bicubic": (CLOSE, lambda T: T.RandomRotation(fixed(40), BICUBIC, fill=FILL)),
    "rotation, expanded": (CLOSE, lambda T: T.RandomRotation(fixed(25), expand=True)),
    "quarter turn, expanded": (EXACT, lambda T: T.RandomRotation(fixed(90), expand=True)),
}


@pytest.mark.parametrize("library", [v1, v2], ids=["v1", "v2"])
@pytest.mark.parametrize(
    ("name", "on_tensor"),
    [(name, False) for name in STEPS | ONLY_ON_PIL_IMAGES] + [(name, True) for name in STEPS],
)
def test_a_step_gives_torchvisions_pixels(oblong, library, name, on_tensor):
    tolerance, step = (STEPS | ONLY_ON_PIL_IMAGES)[name]

    def recipe(T):
        return T.Compose([T.PILToTensor()] * on_tensor + [step(T), T.CenterCrop(60)])

    translated = oblong.ours(recipe(library))
    assert worst_match(translated, oblong.theirs(recipe(library))) <= tolerance
    if library is v2:
        assert np.array_equal(oblong.ours(recipe(ours)), translated)


@pytest.mark.parametrize("library", [v1, v2], ids=["v1", "v2"])
@pytest.mark.parametrize("on_tensor", [False, True])
@pytest.mark.parametrize("name", v2.AutoAugment._AUGMENTATION_SPACE)
def test_an_operation_of_a_policy_gives_torchvisions_pixels(oblong, library, on_tensor, name):
    is_table = name in ("Posterize", "Solarize", "AutoContrast", "Equalize", "Invert")
    for magnitude, options in (3, {}), (6, {"interpolation": BILINEAR, "fill": FILL}):
        policy = library.AutoAugment(**options)
        entry = name, 1.0, None if name in ("AutoContrast", "Equalize", "Invert") else magnitude
        setattr(policy, "policies" if library is v1 else "_policies", [[entry]])
        recipe = library.Compose(
            [library.PILToTensor()] * on_tensor + [policy, library.CenterCrop(75)]
        )
        error = worst_match(oblong.ours(recipe, 12), oblong.theirs(recipe, 12))
        assert error <= (EXACT if is_table else CLOSE)


@pytest.mark.parametrize("library", [v1, v2], ids=["v1", "v2"])
def test_trivial_augment_has_the_same_outcomes(square, library):
    policy = library.TrivialAugmentWide(num_magnitude_bins=4, interpolation=BILINEAR)
    assert worst_match(square.ours(policy, 1000), square.theirs(policy, 1000)) <= CLOSE


@pytest.mark.parametrize("name", sorted(auto_augment.NAME_TO_OP.keys() - {"GaussianBlurRand"}))
def test_an_operation_gives_timms_pixels(oblong, name):
    is_table = name.startswith(("Posterize", "Solarize", "AutoContrast", "Equalize", "Invert"))
    for magnitude, resample in (3, Image.BILINEAR), (9, Image.BICUBIC), (14, Image.NEAREST):
        options = {"interpolation": resample, "img_mean": FILL, "magnitude_max": 12}
        op = auto_augment.AugmentOp(name, 1, magnitude, options | {"translate_const": 21})
        recipe = v1.Compose([op, v1.CenterCrop(75)])
        error = worst_match(oblong.ours(recipe, 12), oblong.theirs(recipe, 12))
        assert error <= (EXACT if is_table else CLOSE)


def test_steps_that_torchvision_lacks(square):
    blurred = square.theirs(lambda image: image.filter(ImageFilter.GaussianBlur(1.3)))
    assert worst_match(square.ours(ours.PillowGaussianBlur(1.3)), blurred) <= CLOSE
    added = square.theirs(lambda image: auto_augment.solarize_add(image, 150, 120))
    assert worst_match(square.ours(ours.RandomSolarizeAdd(150, 120, p=1)), added) == EXACT


@pytest.mark.parametrize("library", [v1, v2], ids=["v1", "v2"])
@pytest.mark.parametrize(
    "options",
    [
        {"size": SIDE, "padding": 2},
        {"size": SIDE, "padding": (0, 1, 2, 3), "padding_mode": "reflect"},
        {"size": SIDE + 3, "pad_if_needed": True, "fill": FILL},
        {"size": SIDE + 4, "padding": 1, "pad_if_needed": True, "padding_mode": "symmetric"},
        {"size": SIDE - 3},
    ],
    ids=str,
)
def test_cifars_padded_crop_has_the_same_outcomes(square, library, options):
    recipe = library.Compose([library.RandomHorizontalFlip(), library.RandomCrop(**options)])
    assert worst_match(square.ours(recipe, 500), square.theirs(recipe, 500)) == EXACT


def timm_evaluation(**options):
    return timm.data.create_transform(40, **options)


NORMALIZE = v2.Normalize(MEAN, STD)
WHOLE_RECIPES = {
    "v1": v1.Compose(
        [v1.Resize(46), v1.CenterCrop(40), v1.ToTensor(), v1.Normalize([0.5], [0.25])]
    ),
    "v2": v2.Compose(
        [
            v2.ToImage(),
            v2.Resize((40, 40)),
            v2.ToDtype(torch.float32, scale=True),
            NORMALIZE,
            v2.ToPureTensor(),
        ]
    ),
    "unscaled": v2.Compose(
        [
            v2.CenterCrop(40),
            v2.PILToTensor(),
            v2.ToDtype(torch.float32),
            v2.Normalize([120, 110, 100], [60, 61, 62]),
        ]
    ),
    "twice normalised": v1.Compose(
        [v1.CenterCrop(40), v1.ToTensor(), NORMALIZE, v1.Normalize(0.1, 0.9)]
    ),
    "geometry on floats": v1.Compose(
        [
            v1.ToTensor(),
            v1.Resize(36),
            v1.Pad(5, 1),
            v1.CenterCrop(40),
            NORMALIZE,
            v1.RandomVerticalFlip(1),
        ]
    ),
    "back to PIL": v1.Compose(
        [
            v1.PILToTensor(),
            v1.Grayscale(3),
            v1.ToPILImage(),
            v1.RandomRotation(fixed(9), BICUBIC),
            v1.CenterCrop(40),
            v1.ToTensor(),
        ]
    ),
    "preset": torchvision.models.ResNet18_Weights.DEFAULT.transforms(crop_size=40, resize_size=46),
    "timm": timm_evaluation(interpolation="bicubic", crop_pct=0.95),
    "timm, squash": timm_evaluation(crop_mode="squash", crop_border_pixels=3),
    "timm, border": timm_evaluation(crop_mode="border", mean=(0.5,) * 3, std=(0.5,) * 3),
    "timm, no_aug": timm_evaluation(is_training=True, no_aug=True),
}


@pytest.mark.parametrize("name", WHOLE_RECIPES)
def test_a_whole_recipe_gives_the_librarys_floats(oblong, name):
    recipe = WHOLE_RECIPES[name]
    std = {"back to PIL": 1, "v1": 0.25, "timm, border": 0.5}.get(name, 0.229)
    # The decoder resizes before it converts colours, and is held to 1.0 as for the plain crops.
    assert worst_match(oblong.ours(recipe), oblong.theirs(recipe)) * 255 * std <= 1


def test_a_v2_recipe_without_a_conversion_is_taken_to_start_from_a_tensor(oblong):
    steps = [v2.Grayscale(3), v2.CenterCrop(40), v2.ToDtype(torch.float32, scale=True)]
    expected = oblong.theirs(v2.Compose([v2.PILToTensor(), *steps]))
    assert worst_match(oblong.ours(v2.Compose(steps)), expected) < 0.01 / 255


@pytest.mark.parametrize("position", [0, 1, 2, 3])
def test_erasing_writes_its_value_on_the_scale_of_its_place_in_the_recipe(square, position):
    steps = [v2.ToImage(), v2.ToDtype(torch.float32, scale=True), NORMALIZE]
    steps.insert(position, v2.RandomErasing(1, fixed(0.88), fixed(1), value=(0, 1, 2)))
    recipe = v2.Compose(steps)
    assert worst_match(square.ours(recipe, 100), square.theirs(recipe, 100)) < 1e-5
