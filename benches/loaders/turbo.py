"""Plain crops in TurboLoader, on its fused path from a tar file.

That path does other work than PCR in four ways:
- libjpeg shrinks until the whole image just covers the output, and the crop is cut from that. So
  a small crop is enlarged from fewer pixels than the source has for it.
- It has no centre crop, so evaluation resizes the whole image.
- Its resize does not antialias, by default.
- Its batches are float32, as it has no uint8.
"""

import itertools
import os
import tarfile
from collections.abc import Iterator
from pathlib import Path

from job import Job, Opener, Pass


def archive(job: Job) -> Path:
    """The source files' own bytes, as often as a pass covers them."""
    path = job.copy(f"{job.repeats}.tar")
    if not path.exists():
        unfinished = path.with_suffix(".partial")
        with tarfile.open(unfinished, "w", format=tarfile.USTAR_FORMAT, dereference=True) as tar:
            for index, file in enumerate(job.files() * job.repeats):
                tar.add(file, f"{index}.jpg")
        unfinished.rename(path)
    return path


def prepare(job: Job) -> Opener:
    # Its pool has a thread for each core that the process may use, whatever `num_workers` says.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: job.threads])
    # It imports torch for its first batch, and imports are not to be timed.
    import torch  # noqa: F401
    import turboloader

    path, is_training = str(archive(job)), job.task == "train"

    def open_loader() -> Pass:
        loader = turboloader.DataLoader(
            path,
            job.batch_size,
            shuffle=is_training,
            image_size=job.size,
            output_format="numpy",
            train_aug=is_training,
            # Recycles the batches' buffers, with or without a GPU.
            pin_memory=True,
            prefetch_batches=1,
        )
        epochs = itertools.count()

        def one_pass() -> Iterator[int]:
            loader.set_epoch(next(epochs))
            return (len(images) for images, _ in loader)

        return one_pass

    return open_loader
