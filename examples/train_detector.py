"""Trains torchvision's Faster R-CNN on a COCO file, which it packs on its first run.

python train_detector.py coco/annotations/instances_train2017.json coco/train2017
"""

import argparse
from pathlib import Path

import torch
import torchvision
from torchvision.models.detection.backbone_utils import resnet_fpn_backbone

import pcrecords.torch


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Train an object detector from scratch.")
    parser.add_argument("annotations", help="a COCO file of instances")
    parser.add_argument("images", help="the folder of its images")
    parser.add_argument("--dataset", type=Path, default=Path("coco.pcr"), help="where to pack it")
    parser.add_argument("--backbone", default="resnet50", help="a ResNet, or `tiny` for a trial")
    parser.add_argument("--size", type=int, default=640)
    parser.add_argument("--batch-size", type=int, default=8)
    parser.add_argument("--epochs", type=int, default=26)
    parser.add_argument("--steps", type=int, help="end each epoch after this many")
    parser.add_argument("--lr", type=float, default=1e-4)
    return parser.parse_args()


def detector(backbone: str, classes: int, size: int) -> torch.nn.Module:
    # With these sizes, the model does not resize the images again.
    options = {"num_classes": classes, "min_size": size, "max_size": size}
    detection = torchvision.models.detection
    if backbone != "tiny":
        norm = torch.nn.BatchNorm2d
        features = resnet_fpn_backbone(
            backbone_name=backbone, weights=None, norm_layer=norm, trainable_layers=5
        )
        model: torch.nn.Module = detection.FasterRCNN(features, **options)
        return model
    features = torchvision.ops.Conv2dNormActivation(3, 8, kernel_size=9, stride=8)
    anchors = detection.rpn.AnchorGenerator(((size // 4, size // 2),), ((0.5, 1.0, 2.0),))
    pooling = torchvision.ops.MultiScaleRoIAlign(["0"], output_size=3, sampling_ratio=1)
    model = detection.FasterRCNN(
        features, rpn_anchor_generator=anchors, box_roi_pool=pooling, **options
    )
    return model


def main() -> None:
    args = parse_arguments()
    if not (args.dataset / "manifest.pcr").exists():
        pcrecords.pack(args.annotations, args.dataset, root=args.images, train_size=args.size)
    data = pcrecords.Dataset(args.dataset)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    loader = pcrecords.torch.Loader(
        data,
        args.batch_size,
        transform=pcrecords.ScaleJitter(args.size, scale=(0.5, 2.0)),
        annotations={"boxes": "boxes", "box_labels": "per_box"},
        steps_per_epoch=args.steps,
        device=device,
        pin_memory=device == "cuda",
    )
    model = detector(args.backbone, len(data.classes), args.size).to(device)
    optimizer = torch.optim.AdamW(model.parameters(), args.lr)
    for epoch in range(args.epochs):
        total = torch.zeros((), device=device)
        for images, targets in loader:
            loss = torch.stack([*model(images, targets).values()]).sum()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            total += loss.detach()
        print(f"epoch {epoch}: loss {total / len(loader):.4f}")


if __name__ == "__main__":
    main()
