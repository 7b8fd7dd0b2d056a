"""Three training recipes, to normalised float32, in each loader that can run them.

Each rival is set up as its best user would. JPEGs are in memory, and are decoded no larger than
the crops need. Where a rival lacks a step, it gets a cheaper one or none: DALI's erasing writes a
constant, and Albumentations uses OpenCV's resize, which does not antialias.
"""

import io
import math
import os
import random
from collections.abc import Callable
from typing import Any

from job import Job, Opener, Pass

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
RATIO = (3 / 4, 4 / 3)
RAND_AUGMENT = "rand-m9-mstd0.5-inc1"
# DINO's views: the size, the crop's scale, and the probabilities of blurring and of solarising.
DINO = [
    (224, (0.4, 1.0), 1.0, 0.0),
    (224, (0.4, 1.0), 0.1, 0.2),
    *[(96, (0.05, 0.4), 0.5, 0.0)] * 8,
]
CROPS = {
    "trivial": [(224, (0.08, 1.0))],
    "timm": [(224, (0.08, 1.0))],
    "dino": [view[:2] for view in DINO],
}
ERASING = {"trivial": 0.1, "timm": 0.25}


def stock(name: str, blur: Callable[[float], Any], solarize: Callable[[float], Any]) -> list[Any]:
    """Each view's transform, as torchvision's references, timm and DINO have it."""
    from torchvision import transforms as T

    floats = [T.ToTensor(), T.Normalize(MEAN, STD)]
    if name == "trivial":
        policy = T.TrivialAugmentWide(interpolation=T.InterpolationMode.BILINEAR)
        crop = [T.RandomResizedCrop(224), T.RandomHorizontalFlip()]
        return [T.Compose([*crop, policy, *floats, T.RandomErasing(ERASING[name])])]
    if name == "timm":
        from timm.data import create_transform

        options = {"interpolation": "bicubic", "re_prob": ERASING[name], "re_mode": "pixel"}
        return [create_transform(224, is_training=True, auto_augment=RAND_AUGMENT, **options)]
    jitter = T.RandomApply([T.ColorJitter(0.4, 0.4, 0.2, 0.1)], 0.8)
    colors = [T.RandomHorizontalFlip(), jitter, T.RandomGrayscale(0.2)]
    bicubic = T.InterpolationMode.BICUBIC
    return [
        T.Compose(
            [
                T.RandomResizedCrop(size, scale, RATIO, bicubic),
                *colors,
                blur(p),
                solarize(q),
                *floats,
            ]
        )
        for size, scale, p, q in DINO
    ]


def pcr(job: Job, ladder: str, level: str) -> Opener:
    from pcrecords import transforms
    from pcrecords.torch import Loader

    path = job.packed(ladder)
    views = stock(
        job.task,
        lambda p: transforms.PillowGaussianBlur(p=p),
        lambda p: transforms.RandomSolarize(128, p),
    )

    def open_loader() -> Pass:
        loader = Loader(path, job.batch_size, transform=views, level=level, threads=job.threads)
        return lambda: (len(labels) for _, labels in loader)

    return open_loader


def draw_crops(name: str, width: int, height: int) -> tuple[list[tuple[int, ...]], int]:
    """Each view's left, top, right and bottom, and how far libjpeg may shrink the image."""
    boxes, shrink = [], 8
    for size, scale in CROPS[name]:
        w = h = min(width, height)
        for _ in range(10):
            area = width * height * random.uniform(*scale)
            aspect = math.exp(random.uniform(*map(math.log, RATIO)))
            sides = round(math.sqrt(area * aspect)), round(math.sqrt(area / aspect))
            if 0 < sides[0] <= width and 0 < sides[1] <= height:
                w, h = sides
                break
        x, y = random.randint(0, width - w), random.randint(0, height - h)
        boxes.append((x, y, x + w, y + h))
        while shrink > 1 and min(w, h) < size * shrink:
            shrink //= 2
    return [tuple(edge // shrink for edge in box) for box in boxes], shrink


def in_workers(job: Job, load: Callable[[bytes], list[Any]]) -> Opener:
    import torch

    jpegs = [path.read_bytes() for path in job.files()]

    class Samples(torch.utils.data.Dataset[Any]):
        def __len__(self) -> int:
            return len(jpegs) * job.repeats

        def __getitem__(self, index: int) -> tuple[Any, int]:
            return load(jpegs[index % len(jpegs)]), index

    def open_loader() -> Pass:
        workers = {"num_workers": job.threads, "persistent_workers": True}
        loader = torch.utils.data.DataLoader(Samples(), job.batch_size, shuffle=True, **workers)
        return lambda: (len(labels) for _, labels in loader)

    return open_loader


def pillow(job: Job) -> Opener:
    import numpy as np
    import torch
    from PIL import Image, ImageFilter
    from torchvision import transforms as T

    def blur(image: Image.Image) -> Image.Image:
        return image.filter(ImageFilter.GaussianBlur(random.uniform(0.1, 2.0)))

    scale = 1 / (255 * torch.tensor(STD)[:, None, None])
    bias = -torch.tensor(MEAN)[:, None, None] * 255 * scale

    def normalize(image: Image.Image) -> torch.Tensor:
        planes = torch.from_numpy(np.stack([np.asarray(band) for band in image.split()]))
        return planes.float().mul_(scale).add_(bias)

    def tuned(view: Any) -> Any:
        """Without its crop, and with ToTensor and Normalize in place on contiguous planes."""
        steps = [step for step in view.transforms[1:] if not isinstance(step, T.ToTensor)]
        for step in steps:
            if isinstance(step, T.RandomErasing):
                step.inplace = True
        return T.Compose([normalize if isinstance(s, T.Normalize) else s for s in steps])

    views = stock(job.task, lambda p: T.RandomApply([blur], p), lambda p: T.RandomSolarize(128, p))
    views = [tuned(view) for view in views]
    resample = Image.Resampling.BILINEAR if job.task == "trivial" else Image.Resampling.BICUBIC

    def load(jpeg: bytes) -> list[Any]:
        file = Image.open(io.BytesIO(jpeg))
        boxes, shrink = draw_crops(job.task, *file.size)
        file.draft("RGB", (file.width // shrink, file.height // shrink))
        image = file if file.mode == "RGB" else file.convert("RGB")
        crops = zip(views, boxes, CROPS[job.task], strict=True)
        return [view(image.resize((size, size), resample, box)) for view, box, (size, _) in crops]

    return in_workers(job, load)


def albumentations(job: Job) -> Opener:
    os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"
    import albumentations as A
    import cv2
    import numpy as np
    import torch
    from PIL import Image

    cv2.setNumThreads(0)
    resample = cv2.INTER_LINEAR if job.task == "trivial" else cv2.INTER_CUBIC

    def operations(shear: float, shift: float, degrees: float, strength: float) -> list[Any]:
        """Albumentations has no policies, so these are their operations, to choose from."""
        warp = {"interpolation": resample, "p": 1}
        factors, still = (1 - strength, 1 + strength), (0, 0)
        angles = (-math.degrees(math.atan(shear)), math.degrees(math.atan(shear)))
        return [
            *(A.Affine(shear={a: angles, b: still}, **warp) for a, b in ("xy", "yx")),
            *(
                A.Affine(translate_percent={a: (-shift, shift), b: still}, **warp)
                for a, b in ("xy", "yx")
            ),
            A.Rotate((-degrees, degrees), **warp),
            A.MultiplicativeNoise(factors, p=1),
            A.RandomBrightnessContrast(0, strength, p=1),
            A.ColorJitter((1, 1), (1, 1), factors, still, p=1),
            A.Sharpen(p=1),
            A.Posterize((2, 7), p=1),
            A.Solarize((0, 1), p=1),
            A.AutoContrast(p=1),
            A.Equalize(p=1),
        ]

    flip, normalize = A.HorizontalFlip(), A.Normalize(MEAN, STD)
    if job.task == "trivial":
        policy = A.OneOf(operations(0.99, 32 / 224, 135, 0.99), p=13 / 14)
        views = [A.Compose([flip, policy, normalize, A.Erasing(p=ERASING["trivial"])])]
    elif job.task == "timm":
        more = [A.InvertImg(p=1), A.Solarize(p=1)]
        layers = [A.OneOf([*operations(0.27, 0.4, 27, 0.81), *more], p=0.5) for _ in range(2)]
        views = [A.Compose([flip, *layers, normalize, A.Erasing(fill="random", p=ERASING["timm"])])]
    else:
        colors = [flip, A.ColorJitter(0.4, 0.4, 0.2, 0.1, p=0.8), A.ToGray(p=0.2)]
        views = [
            A.Compose(
                [
                    *colors,
                    A.GaussianBlur(0, (0.1, 2.0), p=p),
                    A.Solarize((0.5, 0.5), p=q),
                    normalize,
                ]
            )
            for _, _, p, q in DINO
        ]
    reduced = {n: getattr(cv2, f"IMREAD_REDUCED_COLOR_{n}") & ~cv2.IMREAD_COLOR for n in (2, 4, 8)}

    def load(jpeg: bytes) -> list[Any]:
        boxes, shrink = draw_crops(job.task, *Image.open(io.BytesIO(jpeg)).size)
        flags = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION | reduced.get(shrink, 0)
        image, outputs = cv2.imdecode(np.frombuffer(jpeg, np.uint8), flags), []
        for view, (x, y, right, bottom), (size, _) in zip(
            views, boxes, CROPS[job.task], strict=True
        ):
            crop = cv2.resize(image[y:bottom, x:right], (size, size), interpolation=resample)
            # The channels stay last, which a model can take without a copy.
            outputs.append(torch.from_numpy(view(image=crop)["image"]))
        return outputs

    return in_workers(job, load)


def dali(job: Job) -> Opener:
    from nvidia.dali import fn, pipeline_def, types
    from nvidia.dali.auto_aug import augmentations, rand_augment, trivial_augment

    files, name = [str(path) for path in job.files()], job.task
    resample = types.INTERP_LINEAR if name == "trivial" else types.INTERP_CUBIC
    decoding = {"device": "cpu", "output_type": types.RGB, "use_fast_idct": True}
    cropping = {"random_aspect_ratio": RATIO, "num_attempts": 10}

    def happens(probability: float) -> Any:
        return fn.random.coin_flip(probability=probability, dtype=types.BOOL)

    def normalize(images: Any, mirror: Any = 0) -> Any:
        mean, std = ([255 * value for value in values] for values in (MEAN, STD))
        return fn.crop_mirror_normalize(images, mean=mean, std=std, mirror=mirror)

    def classifier(jpegs: Any) -> list[Any]:
        images = fn.decoders.image_random_crop(jpegs, random_area=[0.08, 1], **cropping, **decoding)
        resizing = {"size": [224.0, 224.0], "interp_type": resample}
        images = fn.resize_crop_mirror(images, mirror=fn.random.coin_flip(), **resizing)
        # Its warps have no bicubic sampling.
        if name == "trivial":
            images = trivial_augment.trivial_augment_wide(images, interp_type=types.INTERP_LINEAR)
        for _ in range(2 if name == "timm" else 0):
            if happens(0.5):
                options = {"shape": [224, 224], "interp_type": types.INTERP_LINEAR}
                images = rand_augment.rand_augment(images, n=1, m=27, **options)
        if happens(ERASING[name]):
            anchor, shape = (fn.random.uniform(range=r, shape=2) for r in ([0, 0.5], [0.2, 0.5]))
            images = fn.erase(images, anchor=anchor, shape=shape, normalized=True, fill_value=116)
        return [normalize(images)]

    def dino_view(images: Any, size: int, scale: Any, blur: float, solarize: float) -> Any:
        images = fn.random_resized_crop(
            images, size=size, random_area=scale, interp_type=resample, **cropping
        )
        if happens(0.8):
            limits = {"brightness": 0.4, "contrast": 0.4, "saturation": 0.2}
            factors = {key: fn.random.uniform(range=[1 - x, 1 + x]) for key, x in limits.items()}
            images = fn.color_twist(images, hue=fn.random.uniform(range=[-36, 36]), **factors)
        if happens(0.2):
            images = fn.saturation(images, saturation=0.0)
        if happens(blur):
            images = fn.gaussian_blur(images, sigma=fn.random.uniform(range=[0.1, 2.0]))
        if solarize > 0:
            if happens(solarize):
                images = augmentations.solarize(images, magnitude_bin=1, num_magnitude_bins=3)
        return normalize(images, fn.random.coin_flip())

    def graph() -> Any:
        jpegs, labels = fn.readers.file(files=files, shuffle_after_epoch=True)
        if name != "dino":
            return labels, *classifier(jpegs)
        images = fn.decoders.image(jpegs, **decoding)
        return labels, *[dino_view(images, *view) for view in DINO]

    def open_loader() -> Pass:
        options = {"batch_size": job.batch_size, "num_threads": job.threads, "device_id": None}
        pipeline = pipeline_def(enable_conditionals=True)(graph)(**options)
        pipeline.build()
        steps = len(files) * job.repeats // job.batch_size
        return lambda: (len(pipeline.run()[0]) for _ in range(steps))

    return open_loader
