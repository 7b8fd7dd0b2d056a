"""At "full", an image that was not a JPEG has exactly Pillow's pixels, however it is read."""

import io
import json
import sys

import image_files as make
import numpy as np
import pytest
from image_files import RGB, RGBA, exif, samples, saved, tiff
from PIL import Image, ImageOps
from support import drawing, run

import pcrecords
from pcrecords import transforms

pytestmark = pytest.mark.filterwarnings("ignore")


def write(files, location, **options):
    with pcrecords.Writer(location, **options) as writer:
        for key, file in files.items():
            writer.add(key.replace("<", "II").replace(">", "MM"), file, 0)
    data = pcrecords.Dataset(location)
    return data, dict(zip(data.source_order().tolist(), files.values(), strict=True))


def loaded(data, size, **options):
    """Each sample's whole image by id, from the loader."""
    crop = transforms.Compose([transforms.CenterCrop(size[::-1])])
    loader = pcrecords.Loader(data, 8, task="eval", transform=crop, **options)
    return {
        id: image for batch in loader for id, image in zip(batch.ids, batch.images, strict=True)
    }


def pillows(file):
    return Image.open(io.BytesIO(file)).convert("RGB")


def test_every_kind_of_file_has_pillows_pixels_and_comes_back(tmp_path):
    kinds = [make.pngs, make.gifs, make.bmps, make.webps, make.pnms, make.tiffs]
    files = {f"{kind.__name__} {name}": file for kind in kinds for name, file in kind().items()}
    # JPEG decoders differ, and Pillow does not convert a raw YCbCr TIFF as libtiff does.
    rounded = make.rounded_differently().items()
    files |= {name: file for name, file in rounded if "JPEG" not in name and "YCbCr" not in name}
    rgb565 = (samples(3, 6) >> [1, 0, 1] << [11, 5, 0]).sum(-1)
    masks = np.array([0xF800, 0x07E0, 0x001F], "<u4").tobytes()
    files["BMP 565"] = make.bmp(make.bmp_rows(rgb565, 16), 16, 3, masks)
    deep = np.random.default_rng(0).integers(0, 1 << 16, (make.HEIGHT, make.WIDTH, 4))
    for colour, count in [(4, 2), (2, 3), (6, 4)]:
        files[f"deep PNG {colour}"] = make.png(deep[..., :count], colour, 16)
    files["deep TIFF"] = tiff(deep[..., :3], 2, 16)
    files["deep PPM"] = b"P6 43 37 65535\n" + deep[..., :3].astype(">u2").tobytes()
    data, files = write(files, tmp_path / "out", allow_16_bit=True)
    wrong = [id for id, file in files.items() if not np.array_equal(data.image(id), pillows(file))]
    assert [data.key(id) for id in wrong] == []
    assert all(data.original(id) == file for id, file in files.items())
    images = loaded(data, RGB.size, apply_orientation=False)
    whole = [id for id in files if data.image(id).shape[1::-1] == RGB.size]
    assert len(whole) > 100
    assert [data.key(id) for id in whole if not np.array_equal(images[id], data.image(id))] == []


def test_orientation_and_resizing_are_pillows(tmp_path):
    picture = drawing(3, (40, 40))
    files = {str(turn): saved(picture, "PNG", exif=exif(turn)) for turn in range(1, 9)}
    data, files = write(files, tmp_path / "out")
    for batch in pcrecords.Loader(data, 8, size=24):
        samples = zip(batch.ids, batch.images, batch.boxes, batch.flips, strict=True)
        for id, image, (x, y, width, height), is_flipped in samples:
            upright = ImageOps.exif_transpose(Image.open(io.BytesIO(files[id])))
            crop = upright.crop((x, y, x + width, y + height))
            expected = crop.resize((24, 24), Image.Resampling.BILINEAR)
            assert np.array_equal(image, ImageOps.mirror(expected) if is_flipped else expected)


def test_the_background_and_the_window_apply(tmp_path):
    scan = np.arange(RGB.width * RGB.height, dtype=np.uint16).reshape(RGB.size[::-1]) * 3
    files = {"logo": saved(RGBA, "PNG"), "scan": saved(Image.fromarray(scan), "PNG")}
    data, _ = write(files, tmp_path / "out", background=(200, 10, 90), window=(1000, 3041))
    logo = Image.new("RGB", RGB.size, (200, 10, 90))
    logo.paste(RGBA, mask=RGBA)
    gray = ((scan - 1000.0) / 2041).clip(0, 1) * 255
    images = loaded(data, RGB.size)
    for key, expected in {"logo": logo, "scan": np.dstack([gray.round()] * 3)}.items():
        assert np.array_equal(data[key].image(), expected)
        assert np.array_equal(images[data[key].id], expected)


def test_a_mixed_dataset_reads_what_level_bytes_says(tmp_path):
    from pcrecords.torch import ImageDataset

    files = {str(n): saved(drawing(n, (40, 40)), "PNG" if n % 3 else "JPEG") for n in range(24)}
    data, files = write(files, tmp_path / "out", record_size="20kB")
    for level in "full", "standard":
        for order in "global", "streaming":
            loader = pcrecords.Loader(tmp_path / "out", 4, size=16, level=level, order=order)
            assert len(list(loader)) == 6
            assert loader.stats()["bytes_read"] == data.level_bytes(level)
    exact, lossy = ImageDataset(data), ImageDataset(data, level=1)
    for index, file in enumerate(files.values()):
        assert np.array_equal(exact[index][0], pillows(file))
        # A JPEG this small is whole at level 1.
        if file.startswith(b"\x89PNG"):
            assert not np.array_equal(lossy[index][0], pillows(file))


def test_jpegs_come_back_and_a_dataset_without_originals_says_so(data, folder, tmp_path):
    for sample in data:
        assert sample.has_original and sample.original() == (folder / sample.key).read_bytes()
    dropped, _ = write({"a": saved(RGB, "PNG")}, tmp_path / "out", originals="drop")
    assert not dropped[0].has_original and not np.array_equal(dropped.image(0), RGB)
    with pytest.raises(ValueError, match="holds no originals"):
        dropped.original(0)


def test_sizes_are_upright_and_remember_the_source(tmp_path):
    files = {"turned": saved(RGB, "JPEG", exif=exif(6)), "fits": saved(RGB.resize((20, 9)), "PNG")}
    data, _ = write(files, tmp_path / "out", max_side=20)
    assert (data["turned"].size, data["turned"].source_size) == ((17, 20), (37, 43))
    assert data["fits"].size == data["fits"].source_size == (20, 9)
    assert data.sizes().tolist() == [list(sample.size) for sample in data]


def test_a_plan_takes_a_full_level_that_is_smaller_than_the_one_below(tmp_path):
    data, _ = write({"flat": saved(Image.new("1", (64, 64)), "PNG")}, tmp_path / "out")
    assert data.level_bytes("full") < data.level_bytes(data.levels - 1)
    options = "--ranks 1 --batch-size 1 --storage-bandwidth 1kB/s --train-rate 10 --json".split()
    plan = json.loads(run([sys.executable, "-m", "pcrecords", "plan", data.location, *options]))
    assert plan["levels"][-1]["no_cache"]["storage_bytes"] == data.level_bytes("full")


def test_masks_of_every_depth_have_pillows_values(tmp_path):
    masks = {name: file for name, file in make.pngs().items() if name.startswith(("gray", "pal"))}
    masks |= {f"deep {on}": make.png(samples(1, 16), 0, 16, b"", on) for on in (False, True)}
    with pcrecords.Writer(tmp_path / "out") as writer:
        for key, file in masks.items():
            writer.add(key, saved(RGB, "JPEG"), fields={"mask": file})
    data, whole = pcrecords.Dataset(tmp_path / "out"), transforms.CenterCrop(RGB.size[::-1])
    options = {"transform": transforms.Compose([whole]), "annotations": {"mask": "mask"}}
    (batch,) = pcrecords.Loader(data, len(masks), **options)
    for id, mask in zip(batch.ids, batch.annotations["mask"], strict=True):
        assert np.array_equal(mask, Image.open(io.BytesIO(masks[data.key(id)]))), data.key(id)
