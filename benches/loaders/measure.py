"""Times the loaders in turn, round after round, and prints the medians."""

import argparse
import multiprocessing
import os
import shutil
import statistics
import sys
from dataclasses import astuple
from pathlib import Path

import annotated
import image_sets
import instruction_sets
import packing
import recipes
from contenders import (
    ANNOTATED_CONTENDERS,
    CONTENDERS,
    RECIPE_CONTENDERS,
    Contender,
    contenders_for,
)
from job import Job
from worker import Run, serve

# Each case with annotations or buckets: its task, and the set that it makes of the images.
ANNOTATED = {
    "letterbox": ("letterbox", None),
    "letterbox-2mp": ("letterbox", "2mp"),
    "segment": ("segment", None),
    "segment-2mp": ("segment", "2mp"),
    "buckets": ("buckets", "shaped"),
}
CASES = [*recipes.CROPS, *ANNOTATED, "train", "eval", "large", "small", "packing"]
LOADERS = list(CONTENDERS | RECIPE_CONTENDERS | ANNOTATED_CONTENDERS)


def job_for(case: str, images: Path, work: Path, threads: int, dtype: str) -> Job:
    if case in ANNOTATED:
        task, kind = ANNOTATED[case]
        images = image_sets.derive(kind, images, work) if kind else images
        batch_size, repeats = 4 if task == "buckets" else 8, 2 if kind else 1
        return Job(images, work, task, annotated.SIZES[task], batch_size, threads, repeats, dtype)
    if case in recipes.CROPS:
        return Job(images, work, case, 224, 16 if case == "dino" else 32, threads, 1)
    if case == "large":
        return Job(image_sets.derive(case, images, work), work, "train", 224, 16, threads, 2)
    if case == "small":
        return Job(image_sets.derive(case, images, work), work, "train", 64, 256, threads, 2)
    return Job(images, work, "eval" if case == "eval" else "train", 224, 64, threads, 2)


def honoured(contenders: dict[str, Contender]) -> list[str]:
    """The contenders' names, without any whose title names an instruction set it would not use."""
    names = []
    for name, contender in contenders.items():
        if contender.isa and (used := instruction_sets.in_use(contender.isa)) != contender.isa:
            print(f"Skipped {name}: with PCR_ISA={contender.isa}, PCR uses {used} here.\n")
        else:
            names.append(name)
    return names


def race(job: Job, names: list[str], rounds: int, seconds: float) -> dict[str, Run]:
    context = multiprocessing.get_context("spawn")
    pipes, processes = {}, []
    try:
        for name in names:
            pipes[name], theirs = context.Pipe()
            processes.append(context.Process(target=serve, args=(name, job, seconds, theirs)))
            processes[-1].start()
            theirs.close()
            pipes[name].recv()
        runs: dict[str, list[Run]] = {name: [] for name in names}
        for number in range(1 + rounds):
            print(f"round {number} of {rounds}" if number else "warming up", file=sys.stderr)
            for name, pipe in pipes.items():
                pipe.send(True)
                if run := pipe.recv():
                    runs[name].append(run)
        for pipe, process in zip(pipes.values(), processes, strict=True):
            pipe.send(False)
            process.join(5)
    finally:
        for process in processes:
            process.kill()
    columns = {name: zip(*map(astuple, runs[name]), strict=True) for name in names}
    return {name: Run(*map(statistics.median, columns[name])) for name in names}


def print_table(results: dict[str, Run], contenders: dict[str, Contender]) -> None:
    rivals = [name for name in results if contenders[name].rival]
    groups = {
        "fastest rival": rivals,
        "fastest on source": [name for name in rivals if not contenders[name].lossy],
        "Pillow": [name for name in rivals if name == "pillow"],
    }
    baselines = {
        f"÷ {title}": max(results[name].images_per_second for name in names)
        for title, names in groups.items()
        if names
    }
    headings = ["images/s", *baselines, "CPU ms per image", "memory, MB", "first batch, s"]
    print(f"| loader | {' | '.join(headings)} |")
    print(f"|---|{'--:|' * len(headings)}")
    for name, run in results.items():
        speed = run.images_per_second
        ratios = [f"{speed / baseline:.2f}" for baseline in baselines.values()]
        costs = f"{run.cpu_ms_per_image:.3f} | {run.memory_mb:.0f} | {run.first_batch_seconds:.2f}"
        print(f"| {' | '.join([contenders[name].title, f'{speed:,.0f}', *ratios, costs])} |")


def draw_chart(
    results: dict[str, Run], contenders: dict[str, Contender], threads: int, path: Path
) -> None:
    from matplotlib.figure import Figure

    shown = sorted(
        (run.images_per_second, name)
        for name, run in results.items()
        if not contenders[name].threads
    )
    figure = Figure(figsize=(7.5, 0.8 + 0.3 * len(shown)), layout="constrained")
    axes = figure.subplots()
    colours = ["#999999" if contenders[name].rival else "#1f6fb4" for _, name in shown]
    bars = axes.barh(
        [contenders[name].title for _, name in shown], [speed for speed, _ in shown], color=colours
    )
    axes.bar_label(bars, fmt="{:,.0f}", padding=3)
    axes.margins(x=0.1)
    axes.set_xlabel(f"training images per second, {threads} threads")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(
        path, metadata={"Date": None, "Creator": None} if path.suffix == ".svg" else None
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path, help="a folder of class folders of JPEGs")
    parser.add_argument("--work", type=Path, required=True, help="where converted copies go")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--loaders", nargs="+", choices=LOADERS, default=LOADERS)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    dtypes, takers = ["float32", "uint8"], ", ".join(ANNOTATED)
    parser.add_argument("--dtype", choices=dtypes, default=dtypes[0], help=f"for {takers}")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=1.0, help="the least length of one run")
    parser.add_argument("--chart", type=Path, help="draw the first case to this file")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    # Datasets are packed anew, so that they come from the version under test.
    for stale in options.work.glob("*.pcr"):
        shutil.rmtree(stale)
    print(f"PCR uses {instruction_sets.in_use()}, unless a row names an instruction set.")

    for case in options.cases:
        print(f"\n## {case}\n", flush=True)
        job = job_for(case, options.images.resolve(), options.work, options.threads, options.dtype)
        if case == "packing":
            packing.compare(job, options.rounds)
            continue
        contenders = contenders_for(job)
        names = honoured({name: c for name, c in contenders.items() if name in options.loaders})
        if not names:
            continue
        results = race(job, names, options.rounds, options.seconds)
        print_table(results, contenders)
        if case == options.cases[0] and options.chart:
            draw_chart(results, contenders, options.threads, options.chart)


if __name__ == "__main__":
    main()
