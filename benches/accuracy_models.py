"""Pretrained ImageNet classifiers for accuracy.py, with their outputs kept on disk."""

import hashlib
import sqlite3
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]

MODELS = {
    "resnet18": "timm/resnet18.a1_in1k",
    "resnet50": "timm/resnet50.a1_in1k",
    "vit": "google/vit-base-patch16-224",
}


def digest(image: Pixels) -> bytes:
    return hashlib.sha256(image.tobytes()).digest()


class Model:
    """A classifier that never looks at the same pixels twice.

    The cache is keyed by each crop's pixels. So an interrupted run resumes, ladders share what
    they have in common, and a change to the packer or the decoder cannot leave a stale result.
    """

    def __init__(self, name: str, cache: Path, float32: bool, threads: int | None) -> None:
        self.name, self.threads = MODELS[name], threads
        self.precision = "bfloat16" if _has_bfloat16() and not float32 else "float32"
        self.inferred = 0
        cache.parent.mkdir(parents=True, exist_ok=True)
        self._cache = sqlite3.connect(cache, timeout=600)
        self._cache.execute("create table if not exists logits (crop blob primary key, value blob)")

    def logits(self, images: Pixels) -> NDArray[np.float32]:
        keys = [f"{self.name} {self.precision} ".encode() + digest(image) for image in images]
        if new := [at for at, key in enumerate(keys) if self._saved(key) is None]:
            outputs = self._network(images[new])
            rows = [(keys[at], row.tobytes()) for at, row in zip(new, outputs, strict=True)]
            with self._cache:
                self._cache.executemany("insert or ignore into logits values (?, ?)", rows)
            self.inferred += len(new)
        return np.stack([np.frombuffer(self._saved(key)[0], np.float32) for key in keys])

    def _saved(self, key: bytes) -> Any:
        return self._cache.execute("select value from logits where crop = ?", [key]).fetchone()

    @cached_property
    def _network(self) -> Callable[[Pixels], NDArray[np.float32]]:
        # These imports take seconds, and a run from the cache needs none of them.
        import torch

        if self.threads:
            torch.set_num_threads(self.threads)
        network: Any
        if self.name.startswith("timm/"):
            import timm
            from torch.fx.experimental.optimization import fuse

            network = timm.create_model(f"hf-hub:{self.name}", pretrained=True).eval()
            mean, std = network.pretrained_cfg["mean"], network.pretrained_cfg["std"]
            # Folding batch norms into the convolutions saves time, and a rounding in each.
            network = fuse(network)
        else:
            import transformers

            network = transformers.AutoModelForImageClassification.from_pretrained(self.name).eval()
            processor = transformers.AutoImageProcessor.from_pretrained(self.name)
            mean, std = processor.image_mean, processor.image_std
        network = network.to(memory_format=torch.channels_last)

        def infer(images: Pixels) -> NDArray[np.float32]:
            inputs = (torch.from_numpy(images) / 255 - torch.tensor(mean)) / torch.tensor(std)
            precision = torch.autocast("cpu", torch.bfloat16, self.precision == "bfloat16")
            with torch.inference_mode(), precision:
                output = network(inputs.permute(0, 3, 1, 2))
            return np.asarray(getattr(output, "logits", output).float())

        return infer


def _has_bfloat16() -> bool:
    """Whether the processor multiplies bfloat16 itself. Emulated, it is slower than float32."""
    cpu = Path("/proc/cpuinfo")
    return cpu.exists() and not {"avx512_bf16", "amx_bf16"}.isdisjoint(cpu.read_text().split())
