"""A recipe in a loader: what it sets, what is refused, and what stays the same."""

import re
import warnings
from pathlib import Path

import numpy as np
import pytest
import timm.data
import torch
from PIL import Image
from recipe_support import MEAN, STD
from support import SAMPLES, contents, python, run
from torchvision import transforms as v1
from torchvision import tv_tensors
from torchvision.transforms import v2

import pcrecords
import pcrecords.torch
from pcrecords import transforms as ours

CROP = v1.RandomResizedCrop(32)
FLOATS = [v1.ToTensor(), v1.Normalize(MEAN, STD)]
ONLY_IMAGES = v2.ToDtype({tv_tensors.Image: torch.float32, "others": None}, scale=True)
TRIVIAL = v1.Compose(
    [
        CROP,
        v1.RandomHorizontalFlip(),
        v1.TrivialAugmentWide(),
        *FLOATS,
        v1.RandomErasing(value="random"),
    ]
)


def first(data, **options):
    return next(iter(pcrecords.torch.Loader(data, 16, **options)))[0]


@pytest.mark.parametrize("T", [v1, v2, ours], ids=["v1", "v2", "ours"])
def test_a_recipe_of_crops_and_flips_gives_the_plain_loaders_bytes(data, T):
    floats = [T.PILToTensor(), T.ConvertImageDtype(torch.float32), T.Normalize(MEAN, STD)]
    train = T.Compose([T.RandomResizedCrop(32), T.RandomHorizontalFlip(), *floats])
    assert torch.equal(first(data, transform=train), first(data, size=32))
    val = T.Compose([T.Resize(32), T.CenterCrop(28), *floats])
    assert torch.equal(first(data, task="eval", transform=val), first(data, task="eval", size=28))


def test_the_recipe_says_whether_to_flip(data):
    def flips(*steps):
        return next(iter(pcrecords.Loader(data, SAMPLES, transform=v1.Compose(steps)))).flips

    assert not flips(CROP).any()
    assert flips(CROP, v1.RandomInvert(1), v1.RandomHorizontalFlip(1)).all()


@pytest.mark.parametrize(
    ("steps", "options", "dtype", "scale"),
    [
        ([], {"dtype": torch.uint8}, torch.uint8, 1),
        ([], {"mean": [0] * 3, "std": [0.5] * 3}, torch.float32, 2 / 255),
        ([v1.PILToTensor()], {}, torch.uint8, 1),
        (
            [v2.ToImage()],
            {"dtype": "uint8", "size": 32, "interpolation": "bilinear"},
            torch.uint8,
            1,
        ),
        ([v1.ToTensor()], {"mean": [0] * 3}, torch.float32, 1 / 255),
        ([v2.ToImage(), v2.ToDtype(torch.float16)], {}, torch.float16, 1),
        (
            [v2.ToImage(), v2.ToDtype({"others": torch.float32}, scale=True)],
            {},
            torch.float32,
            1 / 255,
        ),
        ([v1.ToTensor(), v2.ToDtype(torch.bfloat16)], {}, torch.bfloat16, 1 / 255),
        ([v2.ToImage(), ONLY_IMAGES], {}, torch.float32, 1 / 255),
        ([v2.PILToTensor(), ONLY_IMAGES], {}, torch.uint8, 1),
        ([v1.ToTensor(), v1.Normalize(0, torch.ones(3, 1, 1) / 2)], {}, torch.float32, 2 / 255),
    ],
)
def test_conversions_set_the_output(data, steps, options, dtype, scale):
    images = first(data, transform=v1.Compose([CROP, *steps]), **options)
    pixels = first(data, transform=pcrecords.RandomResizedCrop(32, flip=0), dtype="uint8")
    torch.testing.assert_close(images, (pixels * scale).to(dtype))


@pytest.mark.parametrize(
    "options",
    [
        {"dtype": torch.uint8},
        {"dtype": torch.float16},
        {"mean": (0.5, 0.5, 0.5)},
        {"std": (1, 1, 1)},
        {"size": 48},
        {"interpolation": "bicubic"},
        {"decode": False},
    ],
    ids=str,
)
def test_an_argument_that_contradicts_the_recipe_is_an_error(data, options):
    with pytest.raises(ValueError, match=f"{next(iter(options))}="):
        pcrecords.torch.Loader(data, transform=TRIVIAL, **options)


def test_arguments_may_repeat_what_timm_keeps_in_single_precision(data):
    recipe = timm.data.create_transform(32)
    assert torch.equal(
        first(data, transform=recipe, mean=MEAN, std=STD), first(data, transform=recipe)
    )


class Preset(v2.RandomResizedCrop):
    def __init__(self):
        super().__init__(32)


class Forward(v1.RandomInvert):
    def forward(self, image):
        return image


class Parameters(v1.ColorJitter):
    @staticmethod
    def get_params(*ranges):
        return [0], 1, 1, 1, 0


class Scheduled(v2.RandomInvert):
    p = property(lambda self: 0.5, lambda self, p: None)


class Twice(v1.Compose):
    def __call__(self, image):
        return [super().__call__(image), super().__call__(image)]


class Skipping(v2.Transform):
    def forward(self, image):
        return image


class Mixed(v2.CenterCrop, Skipping):
    pass


def changed(step, **attributes):
    vars(step).update(attributes)
    return step


def hooked(step):
    step.register_forward_hook(lambda *_: None)
    return step


def timm_op(**attributes):
    return changed(timm.data.auto_augment.AugmentOp("Invert"), **attributes)


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ([CROP, lambda image: image], "<lambda>"),
        ([CROP, v1.Lambda(abs)], "torchvision.transforms.Lambda"),
        ([CROP, v2.RandomApply([v2.RandomPerspective()])], "v2.RandomPerspective"),
        ([CROP, v2.AugMix()], "AugMix"),
        ([CROP, v2.MixUp(num_classes=3)], "MixUp.*each batch"),
        ([CROP, v1.RandomInvert], "RandomInvert"),
        ([CROP, Forward()], "Forward.*`forward`"),
        ([CROP, Parameters()], "Parameters.*`get_params`"),
        ([CROP, Scheduled()], "Scheduled.*`p`"),
        ([Mixed(32)], "Mixed.*`forward`"),
        ([CROP, v2.ToDtype(torch.float32), v2.ToImage()], "ToImage.*before ToDtype"),
        ([v2.ToImage(), CROP, v2.Pad(1, {tv_tensors.Image: 9})], "Pad.*one fill"),
        ([CROP, *(v2.Pad(1, {tv_tensors.Mask: n}) for n in (0, 255))], "Pad.*masks with 0"),
        ([CROP, v2.ElasticTransform()], "ElasticTransform.*RandomAffine"),
        ([CROP, v2.ConvertBoundingBoxFormat("CXCYWH")], "BoxFormat.*x1, y1"),
        ([CROP, v2.SanitizeKeyPoints()], "SanitizeKeyPoints.*visibility"),
        ([v2.ScaleJitter((32, 32))], "one size"),
        ([Twice([CROP])], "Twice.*`__call__`"),
        ([CROP, changed(v1.RandomInvert(), forward=abs)], "RandomInvert.*`forward`"),
        ([CROP, changed(v2.RandAugment(), _AUGMENTATION_SPACE={})], "RandAugment"),
        ([CROP, hooked(v2.RandomInvert())], "RandomInvert.*hook"),
        ([CROP, timm_op(aug_fn=abs)], "AugmentOp.*Invert"),
        ([CROP, v1.ToTensor(), v1.ColorJitter(0.4)], "ColorJitter.*before ToTensor"),
        ([CROP, *FLOATS, v1.RandomRotation(5)], "RandomRotation.*before ToTensor"),
        ([CROP, *FLOATS, v1.Pad(2)], "Pad.*8-bit"),
        ([CROP, *FLOATS, v1.RandomErasing(), v1.RandomVerticalFlip()], "VerticalFlip.*erase last"),
        ([CROP, v2.RandomOrder([v2.RandomInvert(), v2.RandomErasing()])], "Invert.*erase last"),
        ([CROP, v2.ToImage(), v2.RandomErasing(value="random")], "Erasing.*after Normalize"),
        ([CROP, v1.RandomApply(FLOATS)], "RandomApply.*inside a random step"),
        ([CROP, v1.Normalize(MEAN, STD)], "Normalize.*ToTensor"),
        ([CROP, v1.ToTensor(), v1.ToPILImage()], "ToPILImage"),
        ([CROP, v1.ToTensor(), v2.ToDtype(torch.uint8, scale=True)], "ToDtype"),
        ([CROP, v2.ToImage(), v2.ToDtype(torch.float64)], "ToDtype.*float64"),
        ([CROP, v1.RandomApply([v1.Grayscale()])], "RandomApply.*inside a random step"),
        ([CROP, v1.PILToTensor(), timm_op()], "AugmentOp.*PIL"),
        ([v2.ToImage(), v2.Resize((32, 32), antialias=False)], "Resize.*antialias=True"),
        ([v1.ToTensor(), v1.Resize((32, 32), 3)], "Resize.*bicubic"),
        ([v1.Resize((32, 32), v1.InterpolationMode.LANCZOS)], "Resize.*lanczos"),
        ([v1.Resize(32)], "one size"),
        ([v1.RandomChoice([CROP, v1.CenterCrop(30)])], "one size"),
        (timm.data.create_transform(32, True, auto_augment="augmix-m5").transforms, "AugMix"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_step_that_cannot_be_run_exactly_is_refused_by_name(data, steps, words):
    with pytest.raises(TypeError, match=f"{words}.*ImageDataset"):
        pcrecords.torch.Loader(data, transform=v1.Compose(steps))


def test_a_library_class_that_has_been_edited_is_refused(data, monkeypatch):
    policy = v2.RandAugment()
    monkeypatch.setitem(policy._AUGMENTATION_SPACE, "Rotate", (lambda *_: torch.zeros(31), True))
    with pytest.raises(TypeError, match="RandAugment.*operations has been changed"):
        first(data, transform=v2.Compose([CROP, policy]))
    monkeypatch.setattr(v1.RandomResizedCrop, "get_params", staticmethod(lambda *_: (0, 0, 9, 9)))
    with pytest.raises(TypeError, match="`RandomResizedCrop.get_params` has been replaced"):
        first(data, transform=CROP)


@pytest.mark.parametrize(("before", "fill"), [([], 1), ([v2.PILToTensor()], 3)])
def test_a_fill_for_each_type_of_input_follows_the_images_type(data, before, fill):
    pad = v2.Pad(1, {Image.Image: 1, tv_tensors.Image: 2, "others": 3})
    images = first(data, transform=v2.Compose([CROP, *before, pad]), dtype="uint8")
    assert (images[:, :, 0] == fill).all()


def test_normalising_unit_values_on_the_scale_of_bytes_warns(data):
    normalize = v2.Normalize((124, 116, 104), (58, 57, 57))
    with pytest.warns(UserWarning, match="0 to 255"):
        first(data, transform=v2.Compose([CROP, v1.ToTensor(), normalize]))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        unscaled = [v2.ToImage(), v2.ToDtype(torch.float32)]
        first(data, transform=v2.Compose([CROP, *unscaled, normalize]))


def test_a_list_of_steps_is_not_taken_for_a_recipe(data):
    with pytest.raises(TypeError, match="RandomHorizontalFlip.*one Compose"):
        pcrecords.torch.Loader(data, transform=[CROP, v1.RandomHorizontalFlip()])


@pytest.mark.parametrize(
    "step",
    [
        ours.RandomInvert(1.5),
        ours.RandomPosterize(9),
        ours.ColorJitter(hue=0.6),
        ours.GaussianBlur(4),
        ours.RandomRotation((1, 2, 3)),
        ours.RandomRotation(5, fill=300),
        ours.RandAugment(magnitude=31),
        ours.TimmRandAugment("rand-q3"),
        ours.Pad(1, padding_mode="wrap"),
        ours.RandomErasing(scale=(0.5, 0.1)),
    ],
    ids=str,
)
def test_a_bad_parameter_names_its_step(data, step):
    with pytest.raises(ValueError, match=f"in pcrecords.transforms.{type(step).__name__}"):
        pcrecords.Loader(data, transform=ours.Compose([CROP, step]))


def test_nesting_and_subclasses_that_only_set_options_change_nothing(data):
    nested = v2.Compose(
        [Preset(), torch.nn.Identity(), torch.nn.Sequential(*TRIVIAL.transforms[1:3])]
    )
    recipe = ours.Compose([nested, *TRIVIAL.transforms[3:]])
    assert torch.equal(first(data, transform=recipe), first(data, transform=TRIVIAL))


def test_an_image_too_small_for_its_crop_is_named(data):
    loader = pcrecords.Loader(data, SAMPLES, transform=v1.RandomCrop(100), on_damage="skip")
    with pytest.raises(pcrecords.SampleError, match=r"\.jpg.*pad_if_needed"):
        next(iter(loader))


def test_views_come_from_one_decode_and_each_draws_its_own(data):
    small = v1.Compose([v1.RandomResizedCrop(16), v1.ColorJitter(0.4), *FLOATS])
    # With the reduced IDCT, the one decode is as large as the most demanding view needs.
    transforms = [TRIVIAL, TRIVIAL, small, pcrecords.CenterCrop(8)]
    views = first(data, transform=transforms, reduced_idct=False)
    assert [view.shape[-1] for view in views] == [32, 32, 16, 8]
    assert torch.equal(views[0], first(data, transform=TRIVIAL, reduced_idct=False))
    assert (views[0] != views[1]).flatten(1).any(1).all()
    with pytest.raises(ValueError, match="views differ"):
        first(data, transform=[TRIVIAL, v1.Compose([CROP, v1.ToTensor()])])


def test_a_new_size_is_the_recipe_written_for_that_size(data):
    def recipe(size):
        crop = [v1.Resize(size * 5 // 4), v1.RandomCrop(size)]
        return v1.Compose([*crop, v1.RandAugment(), *FLOATS, v1.RandomErasing()])

    loader = pcrecords.torch.Loader(data, 16, transform=recipe(32))
    loader.size = 48
    assert loader.size == 48
    assert torch.equal(next(iter(loader))[0], first(data, transform=recipe(48)))


def test_resuming_is_exact_and_may_change_the_recipe(data):
    def build(transform, threads):
        return pcrecords.Loader(data, 8, transform=transform, threads=threads)

    whole, broken = contents(build(TRIVIAL, 1)), build(TRIVIAL, 2)
    next(iter(broken))
    same, plain = build(TRIVIAL, 3), build(CROP, 1)
    same.load_state_dict(broken.state_dict())
    plain.load_state_dict(broken.state_dict())
    assert contents(same) == whole[1:]
    assert contents(plain) == contents(build(CROP, 1))[1:]


def test_needs_no_torch_and_every_instruction_set_gives_the_same_batch(location):
    code = """
        import hashlib, sys
        from pcrecords import Loader, transforms as T
        colors = [T.ColorJitter(0.4, 0.4, 0.2, 0.1), T.GaussianBlur(5), T.PillowGaussianBlur()]
        policies = [T.TrivialAugmentWide(), T.TimmRandAugment("rand-m9-n4", "random")]
        last = [T.ToTensor(), T.Normalize(0.5, 0.25), T.RandomErasing(value="random")]
        recipe = T.Compose([T.RandomResizedCrop(45), *colors, *policies, *last])
        batch = next(iter(Loader(sys.argv[1], 48, transform=recipe)))
        assert "torch" not in sys.modules and batch.images.dtype == "float32"
        print(hashlib.sha256(batch.images).hexdigest())
    """
    command = python(code, location)
    names = "portable", "sse4.1", "neon", "avx2", "avx512"
    assert len({run(["env", f"PCR_ISA={isa}", *command]) for isa in names}) == 1


@pytest.mark.parametrize("kind", [pcrecords.Loader, pcrecords.torch.Loader])
@pytest.mark.parametrize("channels_last", [False, True])
def test_show_draws_the_next_batch_without_using_it_up(data, tmp_path, kind, channels_last):
    steps = [CROP, v1.TrivialAugmentWide()]
    views = [v1.Compose([*steps, *FLOATS]), pcrecords.CenterCrop(16)]
    loader = kind(data, 4, transform=views, channels_last=channels_last)
    picture = loader.show(tmp_path / "batch.png")
    assert np.array_equal(Image.open(tmp_path / "batch.png"), picture) and picture._repr_png_()
    expected = next(iter(pcrecords.Loader(data, 4, transform=v1.Compose(steps)))).images
    assert np.array_equal(picture.crop((2, 2, 34, 34)), expected[0])
    assert len(list(loader)) == len(loader)


@pytest.mark.parametrize("page", ["recipes.md", "migrating.md"])
def test_the_manuals_examples_run(location, tmp_path, monkeypatch, page):
    monkeypatch.chdir(tmp_path)
    for name in ("train.pcr", "val.pcr"):
        Path(name).symlink_to(location)
    text = (Path(__file__).parents[3] / "docs" / page).read_text()
    examples = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    assert examples
    names = {}
    for example in examples:
        # The test set is small, and was packed for small crops.
        exec(re.sub(r'(\.pcr", )\d+', r"\g<1>4", example).replace('"standard"', '"full"'), names)
    if page == "recipes.md":
        assert names["soft_labels"].shape == (4, 3) and (names["soft_labels"] > 0).sum() > 4
        assert names["repeated_images"].shape == (12, 3, 224, 224)
        assert torch.equal(names["repeated_labels"][:4], names["repeated_labels"][4:8])
