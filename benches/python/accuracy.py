"""Scores a pretrained ResNet-18 on PCR's evaluation batches, and on torchvision's.

    python benches/python/accuracy.py FOLDER LABELS.csv

FOLDER has ImageNet images in class folders. The table has each file's `path`, from the table's own
folder, and its `label` among the 1,000 classes. It needs timm, which downloads the weights.
"""

import csv
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

import timm
import torch
from torchvision import datasets, transforms

import pcrecords.torch


@torch.inference_mode()
def predict(model: torch.nn.Module, loader: Iterable[tuple[torch.Tensor, object]]) -> torch.Tensor:
    return torch.cat([model(images).argmax(dim=1) for images, _ in loader])


def main(folder: Path, table: Path) -> None:
    model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    steps = [transforms.Resize(256), transforms.CenterCrop(224), transforms.ToTensor()]
    steps.append(transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)))
    files = datasets.ImageFolder(folder, transforms.Compose(steps))
    with table.open() as rows:
        labels = {table.parent / row["path"]: int(row["label"]) for row in csv.DictReader(rows)}
    paths = [Path(path) for path, _ in files.samples]
    truth = torch.tensor([labels[path] for path in paths])

    theirs = predict(model, torch.utils.data.DataLoader(files, 16))
    with tempfile.TemporaryDirectory() as scratch:
        pcrecords.pack(folder, Path(scratch, "images.pcr"))
        keys = [path.relative_to(folder).as_posix() for path in paths]
        loader = pcrecords.torch.Loader(Path(scratch, "images.pcr"), 16, task="eval", subset=keys)
        ours = predict(model, loader)

    for name, predictions in [("torchvision", theirs), ("pcrecords", ours)]:
        correct = int((predictions == truth).sum())
        print(f"{name}: top-1 {correct / len(truth):.2%} ({correct} of {len(truth)})")
    print(f"{int((ours != theirs).sum())} predictions differ")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve())
