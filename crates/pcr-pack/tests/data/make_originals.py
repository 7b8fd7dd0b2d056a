"""Draws the files in originals/sources, apart from odd-*.jpg. Needs Pillow and jpegtran.

Those come from `odd_jpeg` in pcr-jpeg's tests, with the seeds in their names. The dataset was made
once, by `pcr pack sources -o dataset.pcr --window 0,4095`, and must never be made again.
"""

import io
import subprocess
from pathlib import Path

from PIL import Image, ImageDraw

picture = Image.merge("RGB", [Image.radial_gradient("L"), *[Image.linear_gradient("L")] * 2])
picture = picture.resize((53, 37))
ImageDraw.Draw(picture).line([(3, 30), (20, 2), (50, 33)], fill=(250, 30, 10), width=2)


def saved(image, format, **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def jpegtran(*arguments):
    return subprocess.check_output(["jpegtran", *arguments], input=plain)


plain = saved(picture, "JPEG", quality=95)
tables = plain.index(b"\xff\xc4")
stuffed = plain.rindex(b"\xff\x00")
files = {
    "plain.jpg": plain,
    "optimised.jpg": saved(picture, "JPEG", optimize=True, comment="drawn for the tests"),
    "progressive.jpg": jpegtran("-progressive", "-restart", "5B"),
    "gray.jpg": saved(picture.convert("L"), "JPEG", progressive=True),
    "cmyk.jpg": saved(picture.convert("CMYK"), "JPEG"),
    "no-tables.jpg": plain[:tables] + plain[tables + 432 :],
    "no-end.jpg": plain[:-2],
    "trailing.jpg": plain + b"a motion clip",
    "whole.jpg": plain[:stuffed] + b"\xff" + plain[stuffed:],
    "arithmetic.jpg": jpegtran("-arithmetic"),
    "drawing.png": saved(picture.quantize(16), "PNG"),
    "deep.png": saved(Image.new("I;16", (9, 7), 1234), "PNG"),
}
folder = Path(__file__).parent / "originals" / "sources"
folder.mkdir(parents=True, exist_ok=True)
for name, file in files.items():
    (folder / name).write_bytes(file)
