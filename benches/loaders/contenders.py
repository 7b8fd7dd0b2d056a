"""Each loader, set up as its best user would: shuffled uint8 batches from data in memory.

A contender does its imports and any conversion, and returns a function that opens the loader.
Each pass over the opened loader yields the size of every batch.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import annotated
import recipes
import tf_data
import turbo
from job import EVAL_FRACTION, Job, Opener, Pass


def pcr(job: Job, ladder: str, level: str) -> Opener:
    import pcrecords

    path = job.packed(ladder)

    def open_loader() -> Pass:
        loader = pcrecords.Loader(
            path, job.batch_size, task=job.task, size=job.size, level=level, threads=job.threads
        )
        return lambda: (len(batch.images) for batch in loader)

    return open_loader


def dali(job: Job) -> Opener:
    from nvidia.dali import fn, pipeline_def, types

    files = [str(path) for path in job.files()]

    def graph() -> Any:
        jpegs, labels = fn.readers.file(files=files, shuffle_after_epoch=job.task == "train")
        decoding = {"device": "cpu", "output_type": types.RGB, "use_fast_idct": True}
        if job.task == "train":
            crop = {"random_area": [0.08, 1.0], "random_aspect_ratio": [3 / 4, 4 / 3]}
            images = fn.decoders.image_random_crop(jpegs, num_attempts=10, **crop, **decoding)
        else:
            from nvidia.dali import math

            shape = fn.peek_image_shape(jpegs)[:2]
            side = math.floor(fn.reductions.min(shape) * EVAL_FRACTION)
            corner = fn.cast((shape - side) // 2, dtype=types.INT32)
            extent = fn.cast(fn.stack(side, side), dtype=types.INT32)
            images = fn.decoders.image_slice(
                jpegs, start=corner, shape=extent, axes=[0, 1], **decoding
            )
        mirror = fn.random.coin_flip() if job.task == "train" else 0
        size = float(job.size)
        resizing = {"size": [size, size], "interp_type": types.INTERP_LINEAR, "antialias": True}
        return fn.resize_crop_mirror(images, mirror=mirror, **resizing), labels

    def open_loader() -> Pass:
        pipeline = pipeline_def(graph)(
            batch_size=job.batch_size, num_threads=job.threads, device_id=None
        )
        pipeline.build()
        steps = len(files) * job.repeats // job.batch_size
        return lambda: (len(pipeline.run()[0]) for _ in range(steps))

    return open_loader


def ffcv(job: Job, lossy: bool) -> Opener:
    import numpy as np
    from ffcv.fields import IntField, RGBImageField, decoders
    from ffcv.loader import Loader, OrderOption
    from ffcv.transforms import RandomHorizontalFlip, ToTensor
    from ffcv.writer import DatasetWriter
    from PIL import Image

    files, path = job.files(), job.copy("lossy.beton" if lossy else "source.beton")

    class Samples:
        def __len__(self) -> int:
            return len(files)

        def __getitem__(self, index: int) -> tuple[Any, int]:
            return (Image.open(files[index]).convert("RGB") if lossy else files[index]), index

    def store_source(destination: Any, file: Path, malloc: Any) -> None:
        # FFCV's own writer always encodes again, which would no longer be the source.
        data = np.fromfile(file, np.uint8)
        destination["mode"] = 0
        destination["width"], destination["height"] = Image.open(file).size
        destination["data_ptr"], storage = malloc(data.nbytes)
        storage[:] = data

    if not path.exists():
        field = RGBImageField(write_mode="jpg", max_resolution=500, jpeg_quality=90)
        if not lossy:
            field.encode = store_source
        fields = {"image": field, "label": IntField()}
        unfinished = path.with_suffix(".partial")
        writer = DatasetWriter(str(unfinished), fields, page_size=1 << 24, num_workers=1)
        writer.from_indexed_dataset(Samples())
        unfinished.rename(path)

    def open_loader() -> Pass:
        size = (job.size, job.size)
        if job.task == "train":
            steps = [decoders.RandomResizedCropRGBImageDecoder(size), RandomHorizontalFlip()]
        else:
            steps = [decoders.CenterCropRGBImageDecoder(size, EVAL_FRACTION)]
        loader = Loader(
            str(path),
            batch_size=job.batch_size,
            num_workers=job.threads,
            order=OrderOption.RANDOM if job.task == "train" else OrderOption.SEQUENTIAL,
            indices=np.tile(np.arange(len(files)), job.repeats),
            os_cache=True,
            pipelines={"image": [*steps, ToTensor()], "label": [decoders.IntDecoder(), ToTensor()]},
        )
        return lambda: (len(images) for images, _ in loader)

    return open_loader


def pillow(job: Job) -> Opener:
    import io
    import random

    import numpy as np
    import torch
    from PIL import Image
    from torchvision.transforms import RandomResizedCrop

    jpegs = [path.read_bytes() for path in job.files()]

    class Samples(torch.utils.data.Dataset[Any]):
        def __len__(self) -> int:
            return len(jpegs) * job.repeats

        def __getitem__(self, index: int) -> tuple[Any, int]:
            image = Image.open(io.BytesIO(jpegs[index % len(jpegs)]))
            width, height = image.size
            if job.task == "train":
                y, x, h, w = RandomResizedCrop.get_params(image, [0.08, 1.0], [3 / 4, 4 / 3])
            else:
                w = h = int(min(width, height) * EVAL_FRACTION)
                x, y = (width - w) // 2, (height - h) // 2
            # Lets libjpeg shrink in its IDCT, as far as the crop allows.
            image.draft("RGB", (width * job.size // w, height * job.size // h))
            across, down = image.width / width, image.height / height
            box = (
                x * across,
                y * down,
                min((x + w) * across, image.width),
                min((y + h) * down, image.height),
            )
            crop = image.resize((job.size, job.size), Image.Resampling.BILINEAR, box)
            if job.task == "train" and random.random() < 0.5:
                crop = crop.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
            return torch.from_numpy(
                np.array(crop if crop.mode == "RGB" else crop.convert("RGB"))
            ), index

    def open_loader() -> Pass:
        loader = torch.utils.data.DataLoader(
            Samples(),
            job.batch_size,
            shuffle=job.task == "train",
            num_workers=job.threads,
            persistent_workers=True,
        )
        return lambda: (len(images) for images, _ in loader)

    return open_loader


@dataclass(frozen=True)
class Contender:
    title: str
    prepare: Callable[[Job], Opener]
    isa: str | None = None
    threads: int | None = None
    rival: bool = False
    lossy: bool = False
    # A loader that never ends an epoch makes up to this many batches while it waits for its turn.
    batches_ahead: int = 0


_standard = partial(pcr, ladder="adaptive", level="standard")
_spectral = partial(pcr, ladder="spectral", level="full")
_full = partial(pcr, ladder="adaptive", level="full")
CONTENDERS = {
    "standard": Contender("PCR adaptive, standard", _standard),
    "standard-avx2": Contender("PCR adaptive, standard, AVX2", _standard, isa="avx2"),
    "standard-sse4.1": Contender("PCR adaptive, standard, SSE4.1", _standard, isa="sse4.1"),
    "standard-one": Contender("PCR adaptive, standard, one thread", _standard, threads=1),
    "spectral": Contender("PCR spectral, full", _spectral),
    "spectral-avx2": Contender("PCR spectral, full, AVX2", _spectral, isa="avx2"),
    "full": Contender("PCR adaptive, full", _full),
    "full-avx2": Contender("PCR adaptive, full, AVX2", _full, isa="avx2"),
    "full-sse4.1": Contender("PCR adaptive, full, SSE4.1", _full, isa="sse4.1"),
    "ffcv-lossy": Contender(
        "FFCV, 500 pixels, quality 90", partial(ffcv, lossy=True), rival=True, lossy=True
    ),
    "ffcv": Contender("FFCV, source JPEGs", partial(ffcv, lossy=False), rival=True),
    "dali": Contender("DALI, CPU", dali, rival=True, batches_ahead=2),
    "tf-data": Contender("tf.data", tf_data.prepare, rival=True, batches_ahead=3),
    "turboloader": Contender("TurboLoader", turbo.prepare, rival=True),
    "pillow": Contender("PyTorch with Pillow", pillow, rival=True),
}

_standard_recipe = partial(recipes.pcr, ladder="adaptive", level="standard")
RECIPE_CONTENDERS = {
    "standard": Contender("PCR adaptive, standard", _standard_recipe),
    "standard-avx2": Contender("PCR adaptive, standard, AVX2", _standard_recipe, isa="avx2"),
    "spectral": Contender(
        "PCR spectral, full", partial(recipes.pcr, ladder="spectral", level="full")
    ),
    "full": Contender("PCR adaptive, full", partial(recipes.pcr, ladder="adaptive", level="full")),
    "dali": Contender("DALI, CPU", recipes.dali, rival=True),
    "albumentations": Contender("PyTorch with Albumentations", recipes.albumentations, rival=True),
    "pillow": Contender("PyTorch with Pillow", recipes.pillow, rival=True),
}

_annotated = partial(annotated.pcr, ladder="adaptive")
ANNOTATED_CONTENDERS = {
    "standard": Contender("PCR adaptive, standard", partial(_annotated, level="standard")),
    "spectral": Contender(
        "PCR spectral, full", partial(_annotated, ladder="spectral", level="full")
    ),
    "full": Contender("PCR adaptive, full", partial(_annotated, level="full")),
    "albumentations": Contender(
        "PyTorch with Albumentations", annotated.albumentations, rival=True
    ),
    "torchvision": Contender("PyTorch with torchvision v2", annotated.torchvision, rival=True),
}


def contenders_for(job: Job) -> dict[str, Contender]:
    if job.task in annotated.SIZES:
        return ANNOTATED_CONTENDERS
    return RECIPE_CONTENDERS if job.task in recipes.CROPS else CONTENDERS
