"""Trains and evaluates a torchvision classifier, with TrivialAugment, Mixup and CutMix.

    pcr pack imagenet/train -o train.pcr
    pcr pack imagenet/val -o val.pcr
    python train_imagenet.py train.pcr val.pcr
    torchrun --nproc-per-node 8 train_imagenet.py train.pcr val.pcr --batch-size 32

Run the same command again after an interruption, and it goes on from the last checkpoint.
"""

import argparse
import math
import os
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
import torchvision
from torch import nn
from torchvision.transforms import v2

import pcrecords.torch

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Train an image classifier.")
    parser.add_argument("train", help="the training dataset")
    parser.add_argument("val", help="the validation dataset")
    parser.add_argument("--arch", default="resnet50", help="a torchvision model")
    parser.add_argument("--level", default="standard", help="the level to train at, or auto")
    parser.add_argument("--size", type=int, default=224)
    parser.add_argument("--batch-size", type=int, default=256, help="for each process")
    parser.add_argument("--epochs", type=int, default=90)
    parser.add_argument("--lr", type=float, default=0.1, help="for a global batch of 256")
    parser.add_argument("--mixup", type=float, default=0.2, help="its alpha, or 0 for none")
    parser.add_argument("--cutmix", type=float, default=1.0, help="its alpha, or 0 for none")
    parser.add_argument("--repeats", type=int, default=1, help="of each sample within a batch")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--checkpoint", type=Path, default=Path("checkpoint.pt"))
    parser.add_argument("--save-every", type=int, default=1000, metavar="STEPS")
    parser.add_argument("--log-every", type=int, default=100, metavar="STEPS")
    args = parser.parse_args()
    if args.repeats < 1 or args.batch_size % args.repeats:
        parser.error("--repeats must divide --batch-size")
    return args


def recipe(size: int) -> v2.Compose:
    """An ordinary torchvision transform. The loader runs it in its own threads, for each sample."""
    return v2.Compose(
        [
            v2.RandomResizedCrop(size),
            v2.RandomHorizontalFlip(),
            v2.TrivialAugmentWide(interpolation=v2.InterpolationMode.BILINEAR),
            v2.ToImage(),
            v2.ToDtype(torch.float32, scale=True),
            v2.Normalize(MEAN, STD),
            v2.RandomErasing(0.1),
        ]
    )


def mixing(args: argparse.Namespace, classes: int) -> v2.RandomChoice:
    """Mixup or CutMix, for a batch on the device. They turn labels into probabilities."""
    kinds = [(v2.MixUp, args.mixup), (v2.CutMix, args.cutmix)]
    choices = [kind(alpha=alpha, num_classes=classes) for kind, alpha in kinds if alpha > 0]
    return v2.RandomChoice(choices or [v2.Identity()])


def join_job() -> torch.device:
    """Chooses this process's device, and joins the others if torchrun started it."""
    device = torch.device("cpu")
    if torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(device)
    if "WORLD_SIZE" in os.environ:
        dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
    return device


def rate_factor(step: int, steps: int) -> float:
    """A linear warm-up over the first 5% of the steps, and a cosine decay."""
    return min(1.0, (step + 1) / (0.05 * steps)) * (1 + math.cos(math.pi * step / steps)) / 2


def save(parts: dict[str, Any], path: Path) -> None:
    """Replaces the checkpoint only once the new one is whole."""
    partial = path.with_name(path.name + ".partial")
    torch.save({name: part.state_dict() for name, part in parts.items()}, partial)
    partial.replace(path)


@torch.no_grad()
def evaluate(model: nn.Module, loader: pcrecords.torch.Loader, device: torch.device) -> float:
    """Top-1 accuracy. The ranks together see each sample exactly once."""
    model.eval()
    if dist.is_initialized():
        for statistics in model.buffers():
            dist.broadcast(statistics, src=0)
    correct = torch.zeros((), dtype=torch.int64, device=device)
    for images, labels in loader:
        correct += (model(images).argmax(dim=1) == labels).sum()
    if dist.is_initialized():
        dist.all_reduce(correct)
    return correct.item() / len(loader.dataset)


def main() -> None:
    args, device = parse_arguments(), join_job()
    on_gpu = device.type == "cuda"

    # The loaders find their rank themselves, and each pass over them is a new epoch.
    shared: dict[str, Any] = {"device": device, "pin_memory": on_gpu, "channels_last": on_gpu}
    # Repeated augmentation: each view is another draw of the recipe, from the same decode.
    views, samples = [recipe(args.size)] * args.repeats, args.batch_size // args.repeats
    train = pcrecords.torch.Loader(
        args.train, samples, transform=views, level=args.level, seed=args.seed, **shared
    )
    val = pcrecords.torch.Loader(args.val, args.batch_size, task="eval", size=args.size, **shared)
    if val.dataset.classes != train.dataset.classes:
        raise SystemExit("the two datasets have different classes, so their labels do not match")
    leads = train.rank == 0
    mix = mixing(args, len(train.dataset.classes))

    torch.manual_seed(args.seed)
    model = torchvision.models.get_model(args.arch, num_classes=len(train.dataset.classes))
    model.to(device, memory_format=torch.channels_last if on_gpu else torch.contiguous_format)
    rate = args.lr * args.batch_size * train.world_size / 256
    optimizer = torch.optim.SGD(model.parameters(), rate, momentum=0.9, weight_decay=1e-4)
    steps = args.epochs * len(train)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: rate_factor(step, steps))

    # The loader is saved and restored like the rest.
    parts: dict[str, Any] = dict(model=model, optimizer=optimizer, schedule=schedule, loader=train)
    if args.checkpoint.exists():
        for name, state in torch.load(args.checkpoint, device, weights_only=True).items():
            parts[name].load_state_dict(state)
    synced = nn.parallel.DistributedDataParallel(model) if dist.is_initialized() else model

    for epoch in range(train.upcoming_epoch, args.epochs):
        model.train()
        for repeats, labels in train:
            step = schedule.last_epoch + 1
            # Mixing and dropout are then the same after resuming, too.
            torch.manual_seed((args.seed * steps + step) * train.world_size + train.rank)
            images, targets = mix(torch.cat(repeats), labels.repeat(args.repeats))
            with torch.autocast(device.type, torch.bfloat16, enabled=on_gpu):
                loss = nn.functional.cross_entropy(synced(images), targets, label_smoothing=0.1)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
            if leads and step % args.save_every == 0:
                save(parts, args.checkpoint)
            if leads and step % args.log_every == 0:
                print(f"epoch {epoch}, step {step} of {steps}: loss {loss.item():.3f}", flush=True)
        accuracy = evaluate(model, val, device)
        if leads:
            save(parts, args.checkpoint)
            print(f"epoch {epoch}: top-1 {accuracy:.1%}", flush=True)

    if dist.is_initialized():
        dist.destroy_process_group()


if __name__ == "__main__":
    main()
