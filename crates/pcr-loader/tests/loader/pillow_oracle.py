"""What the loader should give, by libjpeg-turbo and Pillow.

Reads a list of cases from the JSON file named, and writes each view's RGB bytes to standard output.
"""

import io
import json
import subprocess
import sys
from pathlib import Path

from PIL import ExifTags, Image, ImageOps


def decode(case):
    # jpegtran makes a prefix a complete file, so that djpeg does not smooth it.
    complete = subprocess.run(["jpegtran", case["jpeg"]], stdout=subprocess.PIPE, check=True)
    pixels = subprocess.run(["djpeg"], input=complete.stdout, stdout=subprocess.PIPE, check=True)
    image = Image.open(io.BytesIO(pixels.stdout)).convert("RGB")
    try:
        with Image.open(case["source"]) as source:
            orientation = source.getexif().get(ExifTags.Base.Orientation, 1)
    except OSError:
        orientation = 1
    image.getexif()[ExifTags.Base.Orientation] = orientation
    return ImageOps.exif_transpose(image)


def render(image, view):
    size, resample = view["size"], Image.Resampling[view["filter"]]
    if "resize" in view:
        short = min(image.size)
        width, height = (int(view["resize"] * side / short) for side in image.size)
        left, top = round((width - size) / 2), round((height - size) / 2)
        return image.resize((width, height), resample).crop((left, top, left + size, top + size))
    image = image.crop(view["box"]).resize((size, size), resample)
    return ImageOps.mirror(image) if view["flip"] else image


for case in json.loads(Path(sys.argv[1]).read_text()):
    image = decode(case)
    for view in case["views"]:
        sys.stdout.buffer.write(render(image, view).tobytes())
