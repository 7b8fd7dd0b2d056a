"""Every image is decoded as Pillow decodes it, or rejected under its true format and reason."""

import io
import json
import sys
import warnings
import zlib

import image_files as make
import numpy as np
import pytest
from image_files import ALPHA, RGB, RGBA, exif, in_mode, samples, saved, tiff
from PIL import Image, ImageOps
from support import difference, run

import pcrecords

pytestmark = pytest.mark.filterwarnings(
    "ignore:Palette images with Transparency", "ignore:.* are re-encoded as JPEG"
)


def pack(files, folder, **options):
    """Each packed file's pixels by name, and the summary."""
    (folder / "source").mkdir(parents=True)
    for name, file in files.items():
        (folder / "source" / name.replace("<", "II").replace(">", "MM")).write_bytes(file)
    (folder / "source" / "good").write_bytes(saved(RGB, "JPEG"))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        summary = pcrecords.pack(folder / "source", folder / "out", on_error="skip", **options)
    data = pcrecords.Dataset(folder / "out")
    keys = [(id, key) for id, key in enumerate(data.keys()) if key != "good"]
    return {key: data.image(id, apply_orientation=True) for id, key in keys}, summary


def compare(files, folder, expect=lambda image: image.convert("RGB"), **options):
    """How far each file is from what Pillow makes of it, and the summary.

    Pillow's pixels are packed too, so that both sides have the same loss to JPEG.
    """
    ours, summary = pack(files, folder / "ours", **options)
    assert summary["rejected"] == []
    plain = {name: expect(Image.open(io.BytesIO(file))) for name, file in files.items()}
    plain = {name: saved(Image.fromarray(np.asarray(rgb)), "PNG") for name, rgb in plain.items()}
    theirs, _ = pack(plain, folder / "theirs")
    assert ours.keys() == theirs.keys() and len(ours) == len(files)
    return {name: difference(ours[name], theirs[name]) for name in ours}, summary


def over(limit, differences):
    return {name: value for name, value in differences.items() if value > limit}


@pytest.mark.parametrize(
    "files", [make.tiffs, make.pngs, make.gifs, make.bmps, make.webps, make.pnms]
)
def test_pixels_are_pillows(files, tmp_path):
    assert over(0, compare(files(), tmp_path)[0]) == {}


def test_converted_colours_are_pillows_but_for_rounding(tmp_path):
    # Pixels that differ by 1 are quantised differently, which makes a difference of about 2.
    assert over(2.5, compare(make.rounded_differently(), tmp_path)[0]) == {}


def test_a_jpeg_may_end_in_padding(tmp_path):
    files = {}
    for progressive in [False, True]:
        whole = saved(RGB, "JPEG", progressive=progressive)
        ends = {"whole": whole[-2:], "bare": b"", "zeros": bytes(300), "half": b"\xff"}
        files |= {f"{progressive} {name}": whole[:-2] + end for name, end in ends.items()}
    ours, summary = pack(files, tmp_path)
    assert summary["rejected"] == [] and summary["reencoded"] == 0
    assert all(np.array_equal(pixels, ours["False whole"]) for pixels in ours.values())


def test_orientation_is_found_wherever_the_file_has_it(tmp_path):
    files, plain = {}, saved(RGB, "PNG")
    for turn in range(1, 9):
        late = make.chunk(b"eXIf", exif(turn)[6:])
        text = f"\nexif\n{len(exif(turn)):8}\n{exif(turn).hex()}\n".encode()
        text = make.chunk(b"zTXt", b"Raw profile type exif\0\0" + zlib.compress(text))
        files[f"{turn} early"] = saved(RGB, "PNG", exif=exif(turn))
        files[f"{turn} late"] = make.before_iend(plain, late)
        files[f"{turn} late and no IEND"] = plain[:-12] + late
        files[f"{turn} in text"] = make.before_iend(plain, text)
        files[f"{turn} WebP"] = saved(RGB, "WEBP", lossless=True, exif=exif(turn))
    ours, _ = pack(files, tmp_path)
    for name, file in files.items():
        assert difference(ours[name], ImageOps.exif_transpose(Image.open(io.BytesIO(file)))) < 5


def test_image_dataset_turns_what_image_folder_turns(tmp_path):
    from torchvision.datasets import ImageFolder

    from pcrecords.torch import ImageDataset

    (tmp_path / "source/cat").mkdir(parents=True)
    for turn in range(1, 9):
        for ending in ["tif", "png", "webp", "jpg"]:
            RGB.save(tmp_path / f"source/cat/{turn}.{ending}", exif=exif(turn))
    pcrecords.pack(tmp_path / "source", tmp_path / "out")
    theirs = ImageFolder(tmp_path / "source")
    ours, upright = (ImageDataset(tmp_path / "out", apply_orientation=on) for on in [False, True])
    for index, (path, _) in enumerate(theirs.samples):
        assert difference(ours[index][0], theirs[index][0]) < 5
        assert difference(upright[index][0], ImageOps.exif_transpose(Image.open(path))) < 5


def test_a_writer_turns_an_open_tiff_once(tmp_path):
    file = saved(RGB, "TIFF", tiffinfo={make.ORIENTATION: 6})
    with pcrecords.Writer(tmp_path / "out") as writer:
        writer.add("turned", Image.open(io.BytesIO(file)))
    ours = pcrecords.Dataset(tmp_path / "out").image(0, apply_orientation=True)
    assert difference(ours, Image.open(io.BytesIO(file)).convert("RGB")) < 5


def transparent_files():
    return {
        "PNG": saved(RGBA, "PNG"),
        "gray PNG": saved(in_mode("LA"), "PNG"),
        "palette PNG": saved(RGBA.quantize(), "PNG"),
        "colour key": saved(RGB, "PNG", transparency=RGB.getpixel((3, 3))),
        "GIF": make.gif((60, 50), (5, 9), transparency=5),
        "WebP": saved(RGBA, "WEBP", lossless=True),
        "TIFF": saved(RGBA, "TIFF"),
        "premultiplied": tiff(make.premultiplied(3), 2, tags={338: [1]}),
    }


def opaque_files():
    return {
        "opaque alpha": saved(RGB.convert("RGBA"), "PNG"),
        "opaque GIF": make.gif((60, 50), (5, 9)),
        "infrared": tiff(samples(4), 2, tags={338: [0]}),
    }


def test_dropped_transparency_is_counted(tmp_path):
    differences, summary = compare(transparent_files() | opaque_files(), tmp_path)
    assert over(0, differences) == {}
    assert summary["dropped_transparency"] == len(transparent_files())
    with pytest.warns(UserWarning, match="8 of the images .* background"):
        pcrecords.pack(tmp_path / "ours/source", tmp_path / "again")


@pytest.mark.parametrize("background", ["white", "#20a0FF", (200, 10, 90)])
def test_a_background_shows_through(background, tmp_path):
    def laid_over(image):
        canvas, image = Image.new("RGB", image.size, background), image.convert("RGBA")
        canvas.paste(image, mask=image)
        return canvas

    files = transparent_files() | opaque_files()
    differences, summary = compare(files, tmp_path, laid_over, background=background)
    assert over(0, differences) == {} and summary["dropped_transparency"] == 0


def test_a_writer_takes_a_background(tmp_path):
    ink = Image.merge("RGBA", [Image.new("L", RGB.size)] * 3 + [ALPHA])
    with pcrecords.Writer(tmp_path / "out", background="white") as writer:
        for key, image in [("file", saved(ink, "PNG")), ("PIL", ink)]:
            writer.add(key, image)
    data = pcrecords.Dataset(tmp_path / "out")
    for id in range(2):
        assert difference(data.image(id), ImageOps.invert(ALPHA).convert("RGB")) < 1


@pytest.mark.parametrize("background", ["pale", "#fffff", (1, 2), (1, 2, 256), (0.5, 0.5, 0.5)])
def test_a_background_must_be_a_colour(background, tmp_path):
    with pytest.raises(ValueError, match="not a colour"):
        pcrecords.Writer(tmp_path / "out", background=background)


def test_deep_images_are_scaled_on_request(tmp_path):
    files = {
        "PNG": make.png(samples(3, 16), 2, 16, interlaced=True),
        "PPM": b"P6 43 37 65535\n" + samples(3, 16).astype(">u2").tobytes(),
        "TIFF": tiff(samples(3, 16), 2, 16, order=">", planar=True, tiled=True, deflated=True),
        "floats": tiff(samples(3) / 255, 2, 32, tags={339: [3] * 3}),
        "plain": make.png(samples(3), 2, 8),
    }
    _, summary = pack(files, tmp_path / "refused")
    assert ["allow_16_bit" in rejection["reason"] for rejection in summary["rejected"]] == [
        True
    ] * 4
    files["bytes as floats"] = tiff(samples(3) * 1.0, 2, 32, tags={339: [3] * 3})
    ours, summary = pack(files, tmp_path / "scaled", allow_16_bit=True)
    assert [np.array_equal(pixels, ours["plain"]) for pixels in ours.values()] == [True] * 5
    assert "mostly over 1" in summary["rejected"][0]["reason"]


def test_what_cannot_be_read_is_named(tmp_path, capfd):
    def box(brand):
        return b"\0\0\0\x18ftyp" + brand + b"\0\0\0\0mif1miaf" + bytes(200)

    damaged = bytearray(make.png(samples(3), 2, 8))
    damaged[-14] ^= 1
    cases = [
        (box(b"avif"), "AVIF"),
        (box(b"heic"), "HEIC"),
        (saved(RGB, "JPEG2000"), "JPEG 2000"),
        (saved(RGB, "JPEG2000", no_jp2=True), "JPEG 2000"),
        (b"\xff\x0a" + bytes(200), "JPEG XL"),
        (b"\0\0\0\x0cJXL \r\n\x87\n" + bytes(200), "JPEG XL"),
        (bytes(128) + b"DICM" + bytes(200), "DICOM"),
        *[(saved(RGB, name), name) for name in ["ICO", "TGA", "PCX", "SGI", "DDS"]],
        (b"<!DOCTYPE html><title>404</title>", "HTML"),
        (b'<?xml version="1.0"?>\n<svg/>', "SVG"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (tiff(samples(3), 8), "Lab colour"),
        (tiff(samples(3), 6, tags={530: [2, 2]}), "subsampled YCbCr"),
        (tiff(samples(3), 2, tags={259: [34925]}), "LZMA compression"),
        (tiff(samples(3), 2, tags={259: [6]}), "old-style JPEG"),
        (tiff(samples(3), 2, tags={50706: [1]}), "camera raw"),
        (tiff(samples(3), 2, tags={273: [8, 0, 0, 0]}), "missing strips"),
        (tiff(samples(3, 4), 2, 4), "several 4-bit samples"),
        (tiff(samples(5), 5, tags={338: [1]}), "premultiplied alpha"),
        (tiff(samples(5), 1, tags={338: [0] * 4}), "5 bands"),
        (tiff(samples(1), 1, 16, tags={339: [2]}), "16-bit signed integers"),
        (saved(in_mode("F"), "TIFF"), "32-bit floating-point numbers"),
        (bytes(damaged[:-60]) + bytes(44), "PNG file cannot be decoded: it is truncated"),
        (bytes(damaged), "PNG file cannot be decoded: it is damaged"),
    ]
    files = {f"{index}.jpg": file for index, (file, _) in enumerate(cases)}
    _, summary = pack(files, tmp_path, allow_16_bit=True)
    reasons = {rejection["key"]: rejection["reason"] for rejection in summary["rejected"]}
    for index, (_, words) in enumerate(cases):
        assert words in reasons[f"{index}.jpg"]
    assert capfd.readouterr().err == ""


def test_a_cut_file_is_never_packed(tmp_path, capfd):
    whole = [make.pngs()["type 6 True"], make.gifs()["P"], make.bmps()["RLE8"], make.pnms()["RGB"]]
    whole += [*make.webps().values()][::3]
    whole += [saved(RGB, "TIFF"), saved(RGB, "TIFF", compression="jpeg")]
    files = {
        f"{index} {tenths}": file[: len(file) * tenths // 10]
        for index, file in enumerate(whole)
        for tenths in range(1, 10)
    }
    ours, _ = pack(files, tmp_path)
    assert [*ours] == [] and capfd.readouterr().err == ""


def test_the_command_says_what_to_do_about_transparency(tmp_path):
    (tmp_path / "source").mkdir()
    RGBA.save(tmp_path / "source/logo.png")

    def pcr(line):
        return run([sys.executable, "-m", "pcrecords", *line.split()], cwd=tmp_path)

    assert "dropped; --background white" in pcr("pack source -o dropped")
    assert "transparency" not in pcr("pack source -o filled --background ff8000")
    assert json.loads(pcr("info filled --json"))["background"] == [255, 128, 0]
    pcr("verify filled --against source")
