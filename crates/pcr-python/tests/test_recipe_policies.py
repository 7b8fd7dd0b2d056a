"""Each random step's distribution of outputs, against its library's. All draws are seeded.

Both sides augment one image many times. Statistics of each output, such as its brightness and how
far it has moved, are then compared by the two-sample Kolmogorov-Smirnov test.
"""

# ruff: noqa: F811 (fixtures are imported)

import math

import numpy as np
import pytest
import timm.data
from recipe_support import MEAN, SIDE, STD, oblong, square  # noqa: F401
from timm.data.auto_augment import auto_augment_transform, rand_augment_transform
from timm.data.random_erasing import RandomErasing as TimmErasing
from torchvision import transforms as v1
from torchvision.transforms import v2

from pcrecords import transforms as ours

THEIR_DRAWS, OUR_DRAWS = 1200, 4000
# Equal distributions pass this gap once in 100,000 statistics.
LIMIT = math.sqrt(-math.log(1e-5 / 2) / 2 * (1 / THEIR_DRAWS + 1 / OUR_DRAWS))
BILINEAR = v1.InterpolationMode.BILINEAR


def statistics(images):
    """Of each image, in steps of an 8-bit value."""
    x = images.astype(np.float32) * (1 if images.dtype == np.uint8 else 255 * 0.225)
    ramp, gray = np.linspace(-1, 1, x.shape[-1], dtype=np.float32), x.mean(1)
    masks = [ramp[None, :], ramp[:, None], np.outer(ramp, ramp)]
    return [
        *x.mean((2, 3)).T,
        *((gray * mask).mean((1, 2)) * 4 for mask in masks),
        gray.std((1, 2)),
        np.abs(x[:, 0] - x[:, 1]).mean((1, 2)),
        np.abs(np.diff(x, axis=2)).mean((1, 2, 3)) * 2,
        np.abs(np.diff(x, axis=3)).mean((1, 2, 3)) * 2,
        *(gray[:, y : y + 4, at : at + 4].mean((1, 2)) for y, at in [(0, 0), (14, 14), (28, 6)]),
    ]


def gap(images, expected, slack=0.5):
    """The largest distance between two statistics' distributions, beyond rounding."""

    def distance(a, b):
        a, b = np.sort(a), np.sort(b)
        return (
            np.arange(1, len(a) + 1) / len(a) - b.searchsorted(a + slack, "right") / len(b)
        ).max()

    pairs = zip(statistics(images), statistics(expected), strict=True)
    return max(max(distance(a, b), distance(b, a)) for a, b in pairs)


def erased(T, erasing):
    return T.Compose([v1.ToTensor(), T.Normalize(MEAN, STD), erasing])


def timm_rand(config, **options):
    return rand_augment_transform(config, {"img_mean": (124, 116, 104), **options})


# Each has the library's transform, and one that differs a little and must fail the same test.
STEPS = {
    "TrivialAugmentWide": (v2.TrivialAugmentWide(interpolation=BILINEAR), v2.RandAugment(1, 15)),
    "RandAugment": (v1.RandAugment(), v1.RandAugment(magnitude=14)),
    "AutoAugment": (v2.AutoAugment(), v2.AutoAugment(v2.AutoAugmentPolicy.SVHN)),
    "AutoAugment for CIFAR": (v1.AutoAugment(v1.AutoAugmentPolicy.CIFAR10), v1.AutoAugment()),
    "jitter": (v1.ColorJitter(0.4, 0.4, 0.2, 0.1), v1.ColorJitter(0.3, 0.3, 0.2, 0.1)),
    "rotation": (v2.RandomRotation(30), v2.RandomRotation((0, 30))),
    "affine": (
        v1.RandomAffine(5, (0.3, 0.1), (0.8, 1.1), 9),
        v1.RandomAffine(5, (0.1, 0.3), (0.8, 1.1), 9),
    ),
    "blur": (v1.GaussianBlur(5), v1.GaussianBlur(5, (0.1, 1.0))),
    "apply": (v2.RandomApply([v2.RandomInvert(0.6)], 0.5), v2.RandomInvert(0.4)),
    "choice": (
        v1.RandomChoice([v1.RandomInvert(1), v1.Grayscale(3)], [3, 1]),
        v1.RandomChoice([v1.RandomInvert(1), v1.Grayscale(3)]),
    ),
    "order": (
        v2.RandomOrder([v2.RandomInvert(1), v2.RandomSolarize(90, 1), v2.RandomPosterize(2, 1)]),
        v2.Compose([v2.RandomInvert(1), v2.RandomSolarize(90, 1), v2.RandomPosterize(2, 1)]),
    ),
    "erasing": (
        erased(v1, v1.RandomErasing(0.8, value=2)),
        erased(v1, v1.RandomErasing(0.8, (0.02, 0.2), value=2)),
    ),
    "erasing with noise": (
        erased(v2, v2.RandomErasing(value="random")),
        erased(v2, v2.RandomErasing()),
    ),
    "timm's pixel erasing": (
        erased(v1, TimmErasing(0.9, mode="pixel", max_count=3, device="cpu")),
        erased(v1, TimmErasing(0.9, mode="rand", max_count=3)),
    ),
    "timm's rand erasing": (
        erased(v1, TimmErasing(1, mode="rand", device="cpu")),
        erased(v1, TimmErasing(1)),
    ),
    "timm's RandAugment": (
        timm_rand("rand-m9-mstd0.5-inc1"),
        timm_rand("rand-m9-mstd0.5-inc1-p0.8"),
    ),
    "timm's noisy RandAugment": (
        timm_rand("rand-m6-mstd4-n1-p1-mmax15"),
        timm_rand("rand-m6-n1-p1-inc1"),
    ),
    "timm's weighted RandAugment": (
        timm_rand("rand-m12-mstd101-n3-t3aw"),
        timm_rand("rand-m12-mstd101-n3-t3a"),
    ),
    "timm's AutoAugment": (
        auto_augment_transform("v0-mstd0.5"),
        auto_augment_transform("original"),
    ),
    "timm's 3-Augment": (auto_augment_transform("3a"), timm_rand("rand-n1-p1-t3a")),
}


@pytest.mark.parametrize("name", STEPS)
def test_a_random_step_has_its_librarys_distribution(square, name):
    step, different = STEPS[name]
    expected = square.theirs(step, THEIR_DRAWS)
    assert gap(square.ours(step, OUR_DRAWS), expected) < LIMIT
    assert gap(square.ours(different, OUR_DRAWS), expected) > LIMIT


def timm_training(**options):
    return timm.data.create_transform(SIDE, is_training=True, **options)


def dino(T):
    jitter = T.RandomApply([T.ColorJitter(0.4, 0.4, 0.2, 0.1)], 0.8)
    colors = [jitter, T.RandomGrayscale(0.2), T.RandomApply([T.GaussianBlur(9)], 0.1)]
    crop = T.RandomResizedCrop(SIDE, (0.4, 1), interpolation=v1.InterpolationMode.BICUBIC)
    last = [T.RandomSolarize(128, 0.2), v1.ToTensor(), T.Normalize(MEAN, STD)]
    return T.Compose([crop, T.RandomHorizontalFlip(), *colors, *last])


RECIPES = {
    "timm's default": timm_training(interpolation="random", vflip=0.3),
    "DeiT": timm_training(
        auto_augment="rand-m9-mstd0.5-inc1", interpolation="bicubic", re_prob=0.25, re_mode="pixel"
    ),
    "3-Augment": timm_training(
        auto_augment="3a", color_jitter=0.3, grayscale_prob=0.2, use_prefetcher=True
    ),
    "timm's rkrc": timm_training(train_crop_mode="rkrc", color_jitter=None),
    "timm's rkrr": timm_training(train_crop_mode="rkrr", color_jitter=None, scale=(0.5, 3)),
    "DINO": dino(v1),
}


@pytest.mark.parametrize("name", RECIPES)
def test_a_whole_recipe_has_its_librarys_distribution(oblong, name):
    recipe = RECIPES[name]
    assert gap(oblong.ours(recipe, OUR_DRAWS), oblong.theirs(recipe, THEIR_DRAWS)) < LIMIT


def test_random_interpolation_takes_each_filter_half_of_the_time(square):
    def crop(interpolation):
        return timm.data.RandomResizedCropAndInterpolation(48, (1, 1), (1, 1), interpolation)

    images = square.ours(crop("random"), 1000)
    counts = [
        (images == square.ours(crop(n))).all((1, 2, 3)).sum() for n in ("bilinear", "bicubic")
    ]
    assert sum(counts) == 1000 and abs(counts[0] - 500) < 60


CONFIGS = [
    "rand-m9-mstd0.5-inc1",
    "rand-m7-n3-p0.8-mmax5",
    "rand-mstd101-tweights",
    "rand-t3aw",
    "rand-t3a",
]


@pytest.mark.parametrize(
    ("own", "theirs"),
    [
        *((ours.TimmRandAugment(config, "random"), timm_rand(config)) for config in CONFIGS),
        *((ours.AutoAugment(p.value), v2.AutoAugment(p)) for p in v2.AutoAugmentPolicy),
        (ours.ThreeAugment(), auto_augment_transform("3a")),
        (ours.RandAugment(3, 5, 11, "bilinear", 7), v2.RandAugment(3, 5, 11, BILINEAR, 7)),
        (ours.TrivialAugmentWide(), v2.TrivialAugmentWide()),
    ],
)
def test_a_policy_without_torch_gives_the_same_batches_as_the_librarys(square, own, theirs):
    assert np.array_equal(square.ours(own, 1000), square.ours(theirs, 1000))
