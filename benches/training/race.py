"""Time to accuracy from nginx on loopback, beside WebDataset on tars of the source JPEGs.

pip install -r benches/training/requirements.txt ./crates/pcr-python
python benches/training/race.py FLOWERS WORK --plot docs/training.svg
"""

import itertools
import random
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import torch
import webdataset
from job import BATCH, EPOCHS, SHARDS, SIZE, Job, Link, Trainer, arguments, nginx
from numpy.typing import NDArray
from torchvision import transforms

import pcrecords.torch

BASELINE = "WebDataset"
# With few cores a worker slows the trainer, but without one nothing is read while it trains.
WORKERS = {BASELINE: 1, "WebDataset without a worker": 0}
OURS = ("auto", "full", "standard", "tuner")
ARMS = {"limited": (BASELINE, *OURS), "unlimited": (*WORKERS, *OURS)}
COLOURS = dict(zip(ARMS["unlimited"], ("black", "gray", "C0", "C1", "C2", "C3"), strict=True))
STEPS_BETWEEN_CHECKS = 8
SHUFFLE_BUFFER = 100
Batches = Iterator[tuple[torch.Tensor, torch.Tensor]]
Runs = list[dict[str, Any]]


def webdataset_batches(port: int, seed: int, workers: int) -> Batches:
    """One stream for all epochs, so that the link never idles between them."""
    order = random.Random(seed)
    shards = [shard for _ in range(EPOCHS) for shard in order.sample(range(SHARDS), SHARDS)]
    urls = [f"http://127.0.0.1:{port}/{shard}.tar" for shard in shards]
    crop = [transforms.RandomResizedCrop(SIZE), transforms.RandomHorizontalFlip()]
    normalize = transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
    transform = transforms.Compose([*crop, transforms.ToTensor(), normalize])
    samples = webdataset.WebDataset(urls, shardshuffle=False)
    samples = samples.shuffle(SHUFFLE_BUFFER, initial=BATCH, seed=seed).decode("pil")
    batches = samples.to_tuple("jpg", "cls").map_tuple(transform, None).batched(BATCH)
    for images, labels in torch.utils.data.DataLoader(
        batches, None, num_workers=workers, prefetch_factor=8 if workers else None
    ):
        yield images.contiguous(memory_format=torch.channels_last), labels


def our_batches(
    job: Job, port: int, arm: str, seed: int, trainer: Trainer, choices: list[Any]
) -> Batches:
    level = "standard" if arm == "tuner" else arm
    loader = job.loader(port, level=level, seed=seed, read_across_epochs=True)
    tuner = pcrecords.torch.GradientTuner(loader, trainer.model)
    for _ in range(EPOCHS):
        if arm == "tuner":
            tuner.step()
        for batch in loader:
            choices[:] = loader.choices
            yield batch


def run(job: Job, link: str, arm: str, seed: int) -> dict[str, Any]:
    """The clock starts before the loader exists. Weights are validated after it has stopped."""
    rate = job.training_rate() / 4 * job.source_bytes / len(job.data)
    trainer, steps, checks, choices = Trainer(job, seed), EPOCHS * job.steps, [], []
    print(f"{arm}, {link} link, seed {seed}", flush=True)
    with ExitStack() as stack:
        port = stack.enter_context(nginx(job.work)).port
        if link == "limited":
            port = stack.enter_context(Link(port, rate)).port
        start = time.perf_counter()
        if arm in WORKERS:
            batches = webdataset_batches(port, seed, WORKERS[arm])
        else:
            batches = our_batches(job, port, arm, seed, trainer, choices)
        for step, batch in enumerate(itertools.islice(batches, steps), 1):
            trainer.step(*batch)
            if step % STEPS_BETWEEN_CHECKS == 0 or step == steps:
                checks.append((time.perf_counter() - start, trainer.weights()))
        del batches
    print(f"  {checks[-1][0]:.1f} s", flush=True)
    return {"curve": [(at, job.accuracy(weights)) for at, weights in checks], "choices": choices}


def mean_curve(runs: Runs) -> NDArray[np.float64]:
    """The seconds and the accuracy at each check, both averaged over the seeds."""
    return np.mean([each["curve"] for each in runs], axis=0)


def time_to(target: float, runs: Runs) -> float:
    return next((at for at, accuracy in mean_curve(runs) if accuracy >= target), float("nan"))


def report(results: dict[tuple[str, str], Runs], target: float) -> None:
    print("| link | loader | seconds to the target | ÷ baseline | all epochs, s | final top-1 |")
    print("|---|---|--:|--:|--:|--:|")
    for link, arm in results:
        seconds, baseline = (time_to(target, results[link, name]) for name in (arm, BASELINE))
        ends = np.array([each["curve"][-1] for each in results[link, arm]]).T
        spreads = " | ".join(f"{v.mean():.1f} ({v.min():.1f} to {v.max():.1f})" for v in ends)
        print(f"| {link} | {arm} | {seconds:.1f} | {seconds / baseline:.2f} | {spreads} |")
    for (link, arm), runs in results.items():
        for seed, each in enumerate(runs):
            for choice in each["choices"]:
                print(f"{arm}, {link} link, seed {seed}:", *choice.values())


def plot(results: dict[tuple[str, str], Runs], target: float, path: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    matplotlib.rc("svg", fonttype="none", hashsalt="pcr")
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    axes = figure.subplots(1, 2, sharey=True, width_ratios=(3, 2))
    for link, axis in zip(ARMS, axes, strict=True):
        for arm in ARMS[link]:
            colour = COLOURS[arm]
            seconds, accuracy = mean_curve(results[link, arm]).T
            seeds = np.array([each["curve"] for each in results[link, arm]])[:, :, 1]
            axis.plot(seconds, accuracy, color=colour, marker=".", label=arm)
            axis.fill_between(seconds, seeds.min(0), seeds.max(0), color=colour, alpha=0.12, lw=0)
        axis.axhline(target, color="gray", linestyle="--", linewidth=1, label="target")
        axis.set(title=f"{link} link", xlabel="seconds", xlim=(0, None), ylim=(target - 20, None))
    axes[0].set_ylabel("validation top-1, %")
    axes[0].legend(*axes[1].get_legend_handles_labels(), loc="lower right", ncols=2)
    figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = arguments(__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--plot", type=Path)
    args = parser.parse_args()
    job, seeds = Job(args), range(args.seeds)

    def result(link: str, arm: str, seed: int) -> Any:
        return job.remembered(f"{link}-{arm}-{seed}", lambda: run(job, link, arm, seed))

    # The target is fixed before any of our runs: the plateau is the last quarter of the checks.
    accuracies = mean_curve([result("limited", BASELINE, seed) for seed in seeds])[:, 1]
    target = accuracies[-(len(accuracies) // 4) :].mean() - 2
    print(f"the trainer takes {job.training_rate():.1f} images/s; the target is {target:.2f}%")
    results: dict[tuple[str, str], Runs] = {}
    for seed, link in itertools.product(seeds, ARMS):
        for arm in ARMS[link]:
            results.setdefault((link, arm), []).append(result(link, arm, seed))
    report(results, target)
    if args.plot:
        plot(results, target, args.plot)


if __name__ == "__main__":
    main()
