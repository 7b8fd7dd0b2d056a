"""Running one transform both in the loader and in its own library, on the same image."""

import random

import numpy as np
import pytest
import torch
from PIL import Image
from support import drawing

import pcrecords
import pcrecords.torch

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
SIDE = 32


class OneImage:
    """A dataset of one JPEG, which Pillow decodes for the libraries."""

    def __init__(self, folder, size):
        (folder / "source" / "class").mkdir(parents=True)
        path = folder / "source" / "class" / "0.jpg"
        # A narrow range leaves autocontrast something to do.
        picture = drawing(sum(size), size).point(lambda value: 12 + value * 7 // 8)
        picture.save(path, quality=95, subsampling=0)
        pcrecords.pack(folder / "source", folder / "one.pcr")
        self.data, self.image = pcrecords.Dataset(folder / "one.pcr"), Image.open(path).copy()

    def ours(self, transform, count=1, **options):
        """N×3×H×W, as uint8 if the transform gives a PIL image."""
        options |= {"weights": [1], "epoch_size": count, "reduced_idct": False, "threads": 1}
        loader = pcrecords.Loader(
            self.data, count, transform=transform, channels_last=False, **options
        )
        return next(iter(loader)).images

    def theirs(self, transform, count=1):
        torch.manual_seed(0), random.seed(0), np.random.seed(0)
        return np.stack([_channels_first(transform(self.image)) for _ in range(count)])


def _channels_first(image):
    is_pil = isinstance(image, Image.Image)
    return np.asarray(image).transpose(2, 0, 1) if is_pil else torch.as_tensor(image).numpy()


@pytest.fixture(scope="module")
def square(tmp_path_factory):
    return OneImage(tmp_path_factory.mktemp("square"), (SIDE, SIDE))


@pytest.fixture(scope="module")
def oblong(tmp_path_factory):
    return OneImage(tmp_path_factory.mktemp("oblong"), (75, 52))


def worst_match(ours, theirs):
    """The mean absolute error of the image, on either side, that is furthest from all the other's.

    With fixed parameters that is the plain error. It also covers a random sign or position.
    """
    assert (ours.shape[1:], ours.dtype) == (theirs.shape[1:], theirs.dtype)
    ours, theirs = _distinct(ours), _distinct(theirs)
    distances = torch.cdist(ours, theirs)
    pairs = (ours, theirs[distances.argmin(1)]), (theirs, ours[distances.argmin(0)])
    return max((images - nearest).abs().mean(1).max().item() for images, nearest in pairs)


def _distinct(images):
    by_content = {image.tobytes(): image.ravel() for image in images}
    return torch.tensor(np.stack([*by_content.values()]), dtype=torch.float64)
