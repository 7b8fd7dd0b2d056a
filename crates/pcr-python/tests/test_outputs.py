"""Outputs that are not square, that have one channel, or that come from an original."""

import numpy as np
import pytest
import scenes
import torch
from PIL import Image, ImageOps
from support import difference, drawing
from torchvision.transforms import v2

import pcrecords
import pcrecords.torch

SHAPE = 24, 40
VIEWS = [pcrecords.RandomResizedCrop(SHAPE), pcrecords.Letterbox(SHAPE[::-1], (9, 90, 200))]


def pillows_crops(batch, open_image, mode):
    for id, (left, top, width, height), flips in zip(
        batch.ids, batch.boxes, batch.flips, strict=True
    ):
        image = ImageOps.exif_transpose(open_image(id)).convert(mode)
        image = image.crop((left, top, left + width, top + height))
        image = image.resize(SHAPE[::-1], Image.Resampling.BILINEAR)
        yield np.atleast_3d(ImageOps.mirror(image) if flips else image)


@pytest.mark.parametrize(("channels", "mode"), [(3, "RGB"), (1, "L")])
def test_a_crop_of_any_shape_is_pillows(data, folder, channels, mode):
    batch = pcrecords.Loader(data, 32, size=SHAPE, channels=channels, reduced_idct=False).peek()
    crops = pillows_crops(batch, lambda id: Image.open(folder / data.key(id)), mode)
    assert max(map(difference, batch.images, crops)) < 0.7


@pytest.mark.parametrize(("channels", "mode"), [(3, "RGB"), (1, "L")])
def test_a_crop_of_an_original_is_pillows_exactly(tmp_path, channels, mode):
    (source := tmp_path / "images").mkdir()
    for n in range(16):
        image = drawing(n, (32 + 9 * n, 32)).convert(["RGB", "L", "P", "RGBA"][n // 4])
        (exif := Image.Exif())[0x0112] = n % 8 + 1
        image.save(source / f"{n}.png", exif=exif)
    pcrecords.pack(source, tmp_path / "data.pcr")
    data = pcrecords.Dataset(tmp_path / "data.pcr")
    batch = pcrecords.Loader(data, 16, size=SHAPE, channels=channels).peek()
    crops = pillows_crops(batch, lambda id: Image.open(source / data.key(id)), mode)
    assert np.array_equal(batch.images, list(crops))
    files = pcrecords.Loader(data, 16, decode=False).peek()
    assert files.jpegs == [data.jpeg(id) for id in files.ids]


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32, torch.float16, torch.bfloat16])
def test_every_type_and_layout_shows_the_same_views(data, channels, channels_last, dtype):
    common = {"transform": VIEWS, "channels": channels}
    plain = pcrecords.Loader(data, 4, **common).peek()
    options = common | {"dtype": dtype, "channels_last": channels_last}
    options |= {"mean": (0.4,) * channels, "std": (0.25,) * channels}
    loaders = [pcrecords.torch.Loader(data, 4, **options)]
    if dtype != torch.uint8:
        options |= {"device": "cpu", "normalize_on_device": True}
        loaders.append(pcrecords.torch.Loader(data, 4, **options))
    for loader in loaders:
        views, _ = loader.peek()
        assert [view.shape for view in views] == [(4, channels, 24, 40), (4, channels, 40, 24)]
        for view, pixels in zip(views, plain.views, strict=True):
            expected = torch.from_numpy(pixels.images).permute(0, 3, 1, 2)
            expected = expected if dtype == torch.uint8 else (expected / 255 - 0.4) / 0.25
            torch.testing.assert_close(view, expected.to(dtype))


def test_gray_comes_where_the_recipe_puts_it(data):
    def images(*steps, **options):
        return pcrecords.Loader(data, 8, transform=v2.Compose(steps), **options).peek().images

    whole, hue = v2.Resize(SHAPE), v2.ColorJitter(hue=(0.3, 0.3))
    gray = images(whole, channels=1)
    assert np.array_equal(images(v2.Grayscale(), whole), gray)
    assert np.array_equal(images(v2.ToImage(), v2.Grayscale(), whole), gray)
    turned = [np.atleast_3d(Image.fromarray(image).convert("L")) for image in images(whole, hue)]
    assert np.array_equal(images(whole, hue, v2.Grayscale()), turned)
    assert difference(turned, gray) > 5
    assert pcrecords.Loader(data, 4, size=SHAPE, channels=1).show().mode == "RGB"


def test_a_size_changes_in_proportion_and_is_restored(data):
    loader = pcrecords.Loader(data, 4, size=SHAPE)
    assert loader.size == SHAPE
    loader.size = 20
    assert loader.size == (12, 20) and loader.peek().images.shape == (4, 12, 20, 3)
    loader.size = 36, 60
    with pytest.raises(ValueError, match="not in proportion"):
        loader.size = 60, 36
    resumed = pcrecords.Loader(data, 4, size=SHAPE)
    resumed.load_state_dict(loader.state_dict())
    assert resumed.peek().images.shape == (4, 36, 60, 3)


def test_a_letterbox_tells_where_the_image_is(tmp_path):
    data = scenes.pack_orientations(tmp_path / "data.pcr", scale=2, max_side=100)
    batch = pcrecords.Loader(data, 8, transform=pcrecords.Letterbox(64, fill=0)).peek()
    assert batch.valid_regions.tolist() == [[0, 8, 64, 48]] * 8
    assert np.array_equal(scenes.extent(batch.images[0].any(-1)), (0, 8, 64, 56))
    assert np.allclose(batch.affines, [[64 / 622, 0, 0], [0, 48 / 466, 8]])
