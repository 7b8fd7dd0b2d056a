"""Records torchvision's crops: python torchvision_geometry.py > torchvision_geometry.txt"""

import random
from unittest import mock

import torch
import torchvision
from torchvision import transforms
from torchvision.transforms import functional

EDGE_SIZES = [(1, 1), (1, 40), (40, 1), (2, 90), (6, 200), (3000, 45), (64, 64), (4000, 3000)]


def random_crop(width, height):
    """The box, then (low, high, value) for each random number that torchvision drew."""
    drawn = []
    uniform, randint = torch.Tensor.uniform_, torch.randint

    def record_uniform(tensor, low, high):
        value = uniform(tensor, low, high)
        drawn.extend([f"{low:.4g}", f"{high:.4g}", f"{value.item():.9g}"])
        return value

    def record_randint(low, high, size):
        value = randint(low, high, size)
        drawn.extend([low, high - 1, value.item()])
        return value

    with (
        mock.patch.object(torch.Tensor, "uniform_", record_uniform),
        mock.patch.object(torch, "randint", record_randint),
    ):
        defaults = transforms.RandomResizedCrop(224)
        y, x, h, w = defaults.get_params(
            torch.empty(1, height, width), defaults.scale, defaults.ratio
        )
    return [x, y, w, h, *drawn]


def center_crop(width, height, short_side, size):
    """The resized size, then the window, read off a picture whose pixels count up."""
    _, h, w = functional.resize(torch.empty(1, height, width), short_side).shape
    window = functional.center_crop(torch.arange(h * w).view(1, h, w), size)
    y, x = divmod(window[0, 0, 0].item(), w)
    return [w, h, x, y, *window.shape[1:]]


def main():
    torch.manual_seed(0)
    random.seed(0)
    sizes = EDGE_SIZES + [(random.randint(90, 700), random.randint(90, 700)) for _ in range(60)]
    print("# torchvision", torchvision.__version__)
    for size in sizes:
        print("random", *size, *random_crop(*size))
    for size in sizes:
        recipe = random.choice([(256, 224), (232, 224), (146, 128), (235, 224), (64, 64)])
        print("center", *size, *recipe, *center_crop(*size, *recipe))


if __name__ == "__main__":
    main()
