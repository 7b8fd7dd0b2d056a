"""Trains torchvision's LR-ASPP on a Pascal VOC folder, which it packs on its first run.

python train_segmenter.py VOCdevkit/VOC2012
"""

import argparse
from pathlib import Path

import torch
import torchvision
from torchvision.transforms import v2

import pcrecords.torch

# VOC marks the outlines of objects with this value, and the loader marks padding with it.
IGNORE = 255


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Train a semantic segmenter from scratch.")
    parser.add_argument("voc", help="a folder with JPEGImages and SegmentationClass")
    parser.add_argument("--datasets", type=Path, default=Path("voc"), help="where to pack it")
    parser.add_argument("--size", type=int, default=512)
    parser.add_argument("--batch-size", type=int, default=8)
    parser.add_argument("--epochs", type=int, default=30)
    parser.add_argument("--steps", type=int, help="end each epoch after this many")
    parser.add_argument("--lr", type=float, default=1e-3)
    return parser.parse_args()


def recipe(size: int) -> v2.Compose:
    """An ordinary torchvision transform. The loader takes each mask through it too."""
    return v2.Compose(
        [
            v2.RandomResize(size // 2, size * 2),
            v2.RandomHorizontalFlip(),
            v2.RandomCrop(size, pad_if_needed=True),
            v2.ToImage(),
            v2.ToDtype(torch.float32, scale=True),
            v2.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
        ]
    )


def training_set(voc: str, output: Path, size: int) -> pcrecords.Dataset:
    """Each list under ImageSets becomes a dataset. VOC's own for masks is segmentation_train."""
    choices = [output / "segmentation_train", output / "train", output]
    if not any((folder / "manifest.pcr").exists() for folder in choices):
        pcrecords.pack(voc, output, train_size=size)
    return pcrecords.Dataset(next(folder for folder in choices if folder.exists()))


def main() -> None:
    args = parse_arguments()
    data = training_set(args.voc, args.datasets, args.size)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    loader = pcrecords.torch.Loader(
        data,
        args.batch_size,
        transform=recipe(args.size),
        annotations={"mask": "mask"},
        ignore_index=IGNORE,
        steps_per_epoch=args.steps,
        device=device,
        pin_memory=device == "cuda",
    )
    model = torchvision.models.segmentation.lraspp_mobilenet_v3_large(
        weights_backbone=None, num_classes=len(data.classes)
    ).to(device)
    optimizer = torch.optim.AdamW(model.parameters(), args.lr)
    for epoch in range(args.epochs):
        total = torch.zeros((), device=device)
        for images, masks in loader:
            scores = model(images)["out"]
            loss = torch.nn.functional.cross_entropy(scores, masks, ignore_index=IGNORE)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            total += loss.detach()
        print(f"epoch {epoch}: loss {total / len(loader):.4f}")


if __name__ == "__main__":
    main()
