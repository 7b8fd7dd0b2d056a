"""Applies torchvision, timm and Pillow to some images, for libraries.rs.

Each argument after the first is a Python expression in `x`, the image. `F` is torchvision's
functional module. For each image and each form of it, this writes the image and then every result:
a width and a height of four bytes each, then three planes.
"""

import struct
import sys
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageFilter
from timm.data import auto_augment
from torchvision.transforms import InterpolationMode
from torchvision.transforms import functional as v1
from torchvision.transforms.v2 import functional as v2


def images(folder):
    random = np.random.default_rng(0)
    yield random.integers(0, 256, (61, 83, 3), dtype=np.uint8)
    # Every pure hue, fading to black in the lower half.
    y, x = np.mgrid[:64, :255]
    hsv = np.dstack([x, np.full_like(x, 255), np.minimum(255, 504 - 8 * y)]).astype(np.uint8)
    yield np.asarray(Image.frombytes("HSV", (255, 64), hsv.tobytes()).convert("RGB"))
    yield np.full((40, 40, 3), (200, 17, 90), dtype=np.uint8)
    yield random.integers(90, 140, (47, 33, 1), dtype=np.uint8).repeat(3, axis=2)
    photographs = sorted(Path(folder).rglob("*.[jJ][pP]*[gG]")) if folder else []
    for path, size in zip(photographs[::97], [(224, 224), (96, 150)], strict=False):
        yield np.asarray(Image.open(path).convert("RGB").resize(size))


def write(image):
    planes = image if isinstance(image, torch.Tensor) else v1.pil_to_tensor(image.convert("RGB"))
    sys.stdout.buffer.write(struct.pack("<II", planes.shape[2], planes.shape[1]))
    sys.stdout.buffer.write(planes.contiguous().numpy().tobytes())


def main():
    torch.set_num_threads(1)
    names = {"timm": auto_augment, "Image": Image, "ImageFilter": ImageFilter}
    names |= InterpolationMode.__members__
    for pixels in images(sys.argv[1]):
        image = Image.fromarray(pixels)
        tensor = v1.pil_to_tensor(image)
        for x, functional in [(image, v1), (image, v2), (tensor, v1), (tensor, v2)]:
            write(x)
            for expression in sys.argv[2:]:
                pil_only = (
                    "F." not in expression or "affine" in expression and "CUBIC" in expression
                )
                skipped = pil_only and x is tensor
                write(x if skipped else eval(expression, {**names, "x": x, "F": functional}))


main()
