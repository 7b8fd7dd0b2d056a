"""A whole run under `auto` against one at `standard`, on the limited link of race.py.

python benches/training/start.py FLOWERS WORK                  # trains the model
python benches/training/start.py FLOWERS WORK --sleep 80       # sleeps, at 80 images a second
"""

import time
from collections.abc import Callable
from typing import Any

from job import BATCH, EPOCHS, Job, Link, Trainer, arguments, nginx


def run(job: Job, link_rate: float, level: str, epochs: int, step: Callable[..., Any]) -> float:
    """The clock starts before the loader exists."""
    with nginx(job.work) as server, Link(server.port, link_rate) as link:
        start, times = time.perf_counter(), []
        loader = job.loader(link.port, level=level, read_across_epochs=True)
        for _ in range(epochs):
            for batch in loader:
                step(*batch)
                times.append(time.perf_counter() - start)
    print(f"{level}: 8 steps in {times[7]:.1f} s, and all {len(times)} in {times[-1]:.1f} s")
    for choice in loader.choices:
        print(" ", *choice.values())
    return times[-1]


def main() -> None:
    parser = arguments(__doc__.splitlines()[0])
    parser.add_argument("--sleep", type=float, help="the images a second of a trainer that sleeps")
    parser.add_argument("--epochs", type=int, default=EPOCHS)
    parser.add_argument("--link", type=float, default=0.25, help="of the sources' training rate")
    args = parser.parse_args()
    job = Job(args)
    rate = args.sleep or job.training_rate()
    link_rate = args.link * rate * job.source_bytes / len(job.data)
    print(f"the trainer takes {rate:.1f} images/s, and the link carries {link_rate / 1e6:.2f} MB/s")

    def trainer() -> Callable[..., Any]:
        if args.sleep:
            return lambda *_: time.sleep(BATCH / rate)
        return Trainer(job, 0, args.epochs).step

    auto, standard = (
        run(job, link_rate, each, args.epochs, trainer()) for each in ("auto", "standard")
    )
    print(f"auto ÷ standard: {auto / standard:.3f}")


if __name__ == "__main__":
    main()
