"""The training job that these benchmarks share: ResNet-18 on small crops of a small dataset."""

import argparse
import hashlib
import json
import sys
import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import timm
import torch
from torch import Tensor, nn

import pcrecords
import pcrecords.torch

sys.path.append(str(Path(__file__).parents[1] / "remote"))
from link import Link, nginx  # noqa: F401
from shards import SHARDS, write_shards  # noqa: F401

SIZE = 128
BATCH = 32
EPOCHS = 4
Weights = dict[str, Tensor]


def arguments(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("images", type=Path, help="a folder with train/ and val/")
    parser.add_argument("work", type=Path, help="for the packed copies and the finished runs")
    parser.add_argument(
        "--frozen", type=int, default=2, help="how many of the four stages are not trained"
    )
    return parser


class Job:
    def __init__(self, args: argparse.Namespace) -> None:
        self.work: Path = args.work
        self.frozen: int = args.frozen
        if not (self.work / "packed/val").exists():
            pcrecords.pack(args.images, self.work / "packed", train_size=SIZE)
        self.data = pcrecords.Dataset(self.work / "packed/train")
        write_shards(args.images / "train", self.data, self.work)
        self.source_bytes = sum(
            (args.images / "train" / k).stat().st_size for k in self.data.keys()
        )
        self.steps = len(self.data) // BATCH

    def loader(self, port: int | None, **options: Any) -> pcrecords.torch.Loader:
        place = f"http://127.0.0.1:{port}/packed/train" if port else self.data
        return pcrecords.torch.Loader(place, BATCH, size=SIZE, channels_last=True, **options)

    def remembered(self, name: str, measure: Callable[[], Any]) -> Any:
        """Keeps each result on disk, so that an interrupted benchmark goes on."""
        path = self.work / f"results-frozen-{self.frozen}" / f"{name}.json"
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            path.write_text(json.dumps(measure()))
        return json.loads(path.read_text())

    def training_rate(self) -> float:
        """Images a second, on a batch that is already in memory."""

        def measure() -> float:
            trainer, batch = Trainer(self, 0), next(iter(self.loader(None)))
            trainer.step(*batch)
            start = time.perf_counter()
            for _ in range(self.steps):
                trainer.step(*batch)
            return self.steps * BATCH / (time.perf_counter() - start)

        return float(self.remembered("rate", measure))

    def accuracy(self, weights: Weights) -> float:
        """Top-1 in percent, on the validation images at full fidelity."""

        def measure() -> float:
            model, batches = self._validation
            model.load_state_dict(weights)
            with torch.no_grad():
                hits = [model[1](features).argmax(1) == labels for features, labels in batches]
            return 100 * float(torch.cat(hits).float().mean())

        digest = hashlib.sha256(b"".join(tensor.numpy().tobytes() for tensor in weights.values()))
        return float(self.remembered(f"accuracy-{digest.hexdigest()[:24]}", measure))

    @cached_property
    def _validation(self) -> tuple[nn.Sequential, list[tuple[Tensor, Tensor]]]:
        """The frozen stages never change, so they see each image once."""
        model = Trainer(self, 0).model.eval()
        options: dict[str, Any] = {"task": "eval", "size": SIZE, "channels_last": True}
        loader = pcrecords.torch.Loader(self.work / "packed/val", BATCH, **options)
        with torch.no_grad():
            return model, [(model[0](images), labels) for images, labels in loader]


class Trainer:
    def __init__(self, job: Job, seed: int, epochs: int = EPOCHS) -> None:
        torch.manual_seed(seed)
        net = timm.create_model(
            "resnet18.a1_in1k", pretrained=True, num_classes=len(job.data.classes)
        )
        stem = nn.Sequential(net.conv1, net.bn1, net.act1, net.maxpool, net.layer1)
        parts = [stem, net.layer2, net.layer3, net.layer4, net.global_pool, net.fc]
        frozen, trained = nn.Sequential(*parts[: job.frozen]), nn.Sequential(*parts[job.frozen :])
        self.model = nn.Sequential(frozen.requires_grad_(False).eval(), trained)
        self.model.to(memory_format=torch.channels_last)
        self._optimizer = torch.optim.AdamW(trained.parameters(), fused=True)
        self._rates = torch.optim.lr_scheduler.OneCycleLR(
            self._optimizer, 2e-3, epochs * job.steps, pct_start=0.1
        )

    def step(self, images: Tensor, labels: Tensor) -> None:
        self._optimizer.zero_grad()
        nn.functional.cross_entropy(self.model(images), labels).backward()
        self._optimizer.step()
        self._rates.step()

    def weights(self) -> Weights:
        return {name: tensor.clone() for name, tensor in self.model.state_dict().items()}
