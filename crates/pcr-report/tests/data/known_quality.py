"""Prints side, damage, scales, MS-SSIM and PSNR as pytorch_msssim and NumPy find them.

    python -O known_quality.py > known_quality.txt

-O drops pytorch_msssim's assertion that a picture holds five scales.
"""

import numpy as np
import torch
from pytorch_msssim import ms_ssim

WEIGHTS = np.array([0.0448, 0.2856, 0.3001, 0.2363, 0.1333])
SCALES = {224: 5, 299: 5, 161: 5, 160: 4, 64: 3, 21: 2, 20: 1, 11: 1, 8: 1}


def value(c, y, x):
    return (
        x * (c + 2) + y * y // 37 + (x // 9 + y // 13) % 2 * 60 + (x * x + 7 * y * x) % 23
    ) % 256


for side, scales in SCALES.items():
    c, y, x = np.indices((3, side, side))
    a = value(c, y, x)
    blocks = value(c, y // 4 * 4, x // 4 * 4)
    damaged = {"coarse": a // 32 * 32, "blocks": blocks, "dark": a // 2, "negative": 255 - a}
    weights = list(WEIGHTS[:scales] * WEIGHTS.sum() / WEIGHTS[:scales].sum())
    for damage, b in damaged.items():
        pair = [torch.tensor(picture[None], dtype=torch.float64) for picture in (a, b)]
        similarity = ms_ssim(*pair, weights=weights, win_size=11 if side >= 11 else 7)
        psnr = 10 * np.log10(255**2 / np.mean((a - b) ** 2))
        print(f"{side} {damage} {scales} {similarity:.7f} {psnr:.7f}")
