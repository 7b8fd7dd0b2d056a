"""Each level's gradient cosine as training goes on, beside the accuracy of training at that level.

python benches/training/gradients.py FLOWERS WORK
"""

from functools import partial

from job import EPOCHS, Job, Trainer, arguments

import pcrecords.torch


def print_cosines(job: Job, probe_sizes: list[int]) -> None:
    trainer, loader = Trainer(job, 0), job.loader(None, level="standard")
    for epoch in range(EPOCHS):
        for samples in probe_sizes:
            # No level reaches a cosine of 1, so all are tried.
            probed = job.loader(None)
            options = {"threshold": 1, "warm_up": 0, "samples": samples}
            pcrecords.torch.GradientTuner(probed, trainer.model, **options).step()
            cosines = probed.choices[-1]["reason"].partition("; ")[2]
            print(f"after {epoch} epochs, on {samples} samples: {cosines}", flush=True)
        for batch in loader if epoch + 1 < EPOCHS else ():
            trainer.step(*batch)


def final_accuracy(job: Job, level: int, seed: int) -> float:
    trainer, loader = Trainer(job, seed), job.loader(None, level=level, seed=seed)
    for _ in range(EPOCHS):
        for batch in loader:
            trainer.step(*batch)
    return job.accuracy(trainer.weights())


def main() -> None:
    parser = arguments(__doc__.splitlines()[0])
    parser.add_argument("--probes", type=int, nargs="*", default=[32, 128], help="their sizes")
    parser.add_argument("--levels", type=int, nargs="*", default=[1, 2, 3], help="to train at")
    parser.add_argument("--seeds", type=int, default=2)
    args = parser.parse_args()
    job = Job(args)
    if args.probes:
        print_cosines(job, args.probes)
    for level in args.levels:
        finals = [
            job.remembered(f"level-{level}-{seed}", partial(final_accuracy, job, level, seed))
            for seed in range(args.seeds)
        ]
        print(f"trained at level {level}: top-1", *(f"{each:.1f}" for each in finals), flush=True)


if __name__ == "__main__":
    main()
