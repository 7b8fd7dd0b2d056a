"""Letterboxes with boxes, segmentation crops with masks, and buckets, in each loader.

The rivals hold their files in memory, draw the geometry first, decode a JPEG no larger than the
output needs, and resize only the part that the output shows. Their masks stay uint8, where PCR's
are int64. Albumentations uses OpenCV's resize, which does not antialias.
"""

import io
import math
import os
import random
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import annotation_sets
from job import Job, Opener, Pass
from PIL import Image
from recipes import MEAN, STD

SIZES = {"letterbox": 640, "segment": 512, "buckets": 512}
FILL, IGNORE = 114, 255
# A segmentation crop is cut from the image with its short side at half to twice the crop's.
SHORT_SIDES = (256, 1024)
# Heights and widths of about 512 × 512 pixels.
BUCKETS = [(416, 640), (448, 576), (512, 512), (576, 448), (640, 416)]


def pcr(job: Job, ladder: str, level: str) -> Opener:
    import pcrecords
    from pcrecords import transforms as T
    from pcrecords.torch import Loader

    crop = T.RandomCrop(job.size, pad_if_needed=True, fill=FILL)
    transform, roles = {
        "letterbox": (
            pcrecords.Letterbox(job.size, FILL, flip=0.5),
            {"boxes": "boxes", "box_labels": "per_box"},
        ),
        "segment": (
            T.Compose([T.RandomResize(*SHORT_SIDES), crop, T.RandomHorizontalFlip()]),
            {"mask": "mask"},
        ),
        "buckets": (pcrecords.Buckets(BUCKETS, flip=0.5), None),
    }[job.task]
    path = annotation_sets.packed(job, ladder) if roles else job.packed(ladder)
    options = {"annotations": roles, "level": level, "threads": job.threads, "dtype": job.dtype}

    def open_loader() -> Pass:
        loader = Loader(path, job.batch_size, transform=transform, **options)
        return lambda: (len(images) for images, _ in loader)

    return open_loader


@dataclass(frozen=True)
class Plan:
    """The part of the source that an output shows, that part's new size, and the output's size."""

    box: tuple[int, int, int, int]
    resized: tuple[int, int]
    output: tuple[int, int]
    # How far libjpeg may shrink the image.
    shrink: int

    def shrunk_box(self) -> tuple[int, ...]:
        return tuple(edge // self.shrink for edge in self.box)


def bucket_of(width: int, height: int) -> tuple[int, int]:
    return min(BUCKETS, key=lambda size: abs(math.log(size[1] / size[0] * height / width)))[::-1]


def draw(job: Job, jpeg: bytes) -> Plan:
    width, height = Image.open(io.BytesIO(jpeg)).size
    output, position = (job.size, job.size), (random.random(), random.random())
    if job.task == "letterbox":
        scale = job.size / max(width, height)
    elif job.task == "segment":
        scale = random.randrange(*SHORT_SIDES) / min(width, height)
    else:
        output, position = bucket_of(width, height), (0.5, 0.5)
        scale = max(output[0] / width, output[1] / height)
    resized = min(round(width * scale), output[0]), min(round(height * scale), output[1])
    w, h = min(round(resized[0] / scale), width), min(round(resized[1] / scale), height)
    x, y = int((width - w) * position[0]), int((height - h) * position[1])
    shrink = max(n for n in (1, 2, 4, 8) if n == 1 or n * scale <= 1)
    return Plan((x, y, x + w, y + h), resized, output, shrink)


def in_workers(job: Job, load: Callable[[bytes, Any], tuple[Any, Any]]) -> Opener:
    import torch

    jpegs = [path.read_bytes() for path in job.files()]
    readers = {"letterbox": annotation_sets.boxes, "segment": partial(annotation_sets.mask, job)}
    targets = [*map(readers.get(job.task, lambda _: None), job.files())]
    groups: dict[object, list[int]] = {}
    for index, jpeg in enumerate(jpegs):
        groups.setdefault(draw(job, jpeg).output, []).append(index)

    class Samples(torch.utils.data.Dataset[Any]):
        def __getitem__(self, index: int) -> tuple[Any, Any]:
            return load(jpegs[index], targets[index])

    class Batches:
        def __iter__(self) -> Any:
            for group in [*groups.values()] * job.repeats:
                order = random.sample(group, len(group))
                yield from zip(*[iter(order)] * job.batch_size, strict=False)

    def collate(samples: list[tuple[Any, Any]]) -> tuple[Any, Any]:
        """Boxes stay numpy arrays, which cross between processes faster than small tensors."""
        images, found = zip(*samples, strict=True)
        stack = torch.utils.data.default_collate
        return stack(images), stack(found) if job.task == "segment" else found

    def open_loader() -> Pass:
        options = {"num_workers": job.threads, "persistent_workers": True, "collate_fn": collate}
        loader = torch.utils.data.DataLoader(Samples(), batch_sampler=Batches(), **options)
        return lambda: (len(images) for images, _ in loader)

    return open_loader


def torchvision(job: Job) -> Opener:
    import numpy as np
    import torch
    from torchvision import tv_tensors
    from torchvision.io import decode_jpeg
    from torchvision.transforms import v2
    from torchvision.transforms.v2 import functional as F

    scale = 1 / (255 * torch.tensor(STD)[:, None, None])
    bias = -torch.tensor(MEAN)[:, None, None] * 255 * scale
    flip = v2.RandomHorizontalFlip()

    def decode(jpeg: bytes, shrink: int) -> torch.Tensor:
        file = Image.open(io.BytesIO(jpeg))
        if shrink == 1 and file.mode != "CMYK":
            return decode_jpeg(torch.frombuffer(bytearray(jpeg), dtype=torch.uint8), "RGB")
        file.draft("RGB", (file.width // shrink, file.height // shrink))
        return F.pil_to_tensor(file if file.mode == "RGB" else file.convert("RGB"))

    def load(jpeg: bytes, target: Any) -> tuple[Any, Any]:
        plan = draw(job, jpeg)
        (x, y, right, bottom), size = plan.shrunk_box(), plan.resized[::-1]
        image = F.resize(decode(jpeg, plan.shrink)[:, y:bottom, x:right], size)
        across, down = (plan.output[i] - plan.resized[i] for i in range(2))
        sides = [across // 2, down // 2, across - across // 2, down - down // 2]
        image = tv_tensors.Image(F.pad(image, sides, FILL) if across or down else image)
        x, y, right, bottom = plan.box
        if job.task == "letterbox":
            boxes = tv_tensors.BoundingBoxes(target[0], format="XYXY", canvas_size=(bottom, right))
            image, boxes = flip(image, F.pad(F.resize(boxes, size), sides))
            boxes, kept = F.sanitize_bounding_boxes(boxes)
            target = boxes.numpy(), target[1][kept.numpy()]
        elif job.task == "segment":
            mask = tv_tensors.Mask(np.array(Image.open(io.BytesIO(target)))[y:bottom, x:right])
            image, mask = flip(image, F.pad(F.resize(mask, size), sides, IGNORE))
            target = mask.as_subclass(torch.Tensor)
        else:
            image = flip(image)
        image = image.as_subclass(torch.Tensor)
        if job.dtype == "float32":
            image = image.contiguous().float().mul_(scale).add_(bias)
        return image, target

    return in_workers(job, load)


def albumentations(job: Job) -> Opener:
    os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"
    import albumentations as A
    import cv2
    import numpy as np
    import torch

    cv2.setNumThreads(0)
    reduced = {n: getattr(cv2, f"IMREAD_REDUCED_COLOR_{n}") & ~cv2.IMREAD_COLOR for n in (2, 4, 8)}
    steps = [A.HorizontalFlip()]
    if job.task != "buckets":
        steps += [A.PadIfNeeded(job.size, job.size, fill=(FILL,) * 3, fill_mask=IGNORE)]
    if job.dtype == "float32":
        steps += [A.Normalize(MEAN, STD)]
    boxes = A.BboxParams("pascal_voc", ["labels"], min_width=1, min_height=1, clip=True)
    rest = A.Compose(steps, bbox_params=boxes if job.task == "letterbox" else None)

    def load(jpeg: bytes, target: Any) -> tuple[Any, Any]:
        plan = draw(job, jpeg)
        flags = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION | reduced.get(plan.shrink, 0)
        x, y, right, bottom = plan.shrunk_box()
        image = cv2.imdecode(np.frombuffer(jpeg, np.uint8), flags)[y:bottom, x:right]
        image = cv2.resize(image, plan.resized)
        x, y, right, bottom = plan.box
        if job.task == "letterbox":
            out = rest(image=image, bboxes=target[0] * (plan.resized[0] / right), labels=target[1])
            target = out["bboxes"], out["labels"]
        elif job.task == "segment":
            # OpenCV would turn a palette's indices into colours.
            mask = np.asarray(Image.open(io.BytesIO(target)))[y:bottom, x:right]
            mask = cv2.resize(mask, plan.resized, interpolation=cv2.INTER_NEAREST)
            out = rest(image=image, mask=mask)
            target = torch.from_numpy(out["mask"])
        else:
            out = rest(image=image)
        # The channels stay last, which a model can take without a copy.
        return torch.from_numpy(out["image"]), target

    return in_workers(job, load)
