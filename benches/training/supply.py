"""Trains under level="auto" while the link drops to 40% of what `full` needs, and recovers.

python benches/training/supply.py FLOWERS WORK
"""

import time
from itertools import groupby

from job import Job, Link, Trainer, arguments, nginx

# The link's rate over what `full` needs, in each epoch.
RATES = (1.5, 1.5, 0.4, 0.4, 0.4, 0.4, 0.4, 1.5, 1.5, 1.5)


def main() -> None:
    job = Job(arguments(__doc__.splitlines()[0]).parse_args())
    needed = job.training_rate() * job.data.level_bytes("full") / len(job.data)
    trainer = Trainer(job, 0, len(RATES))
    with nginx(job.work) as server, Link(server.port, needed) as link:
        loader = job.loader(link.port, level="auto")
        for epoch, rate in enumerate(RATES):
            link.rate.value = rate * needed
            start, training, levels = time.perf_counter(), 0.0, []
            for images, labels, batch in loader.with_details():
                levels.append(batch.level)
                training -= time.perf_counter()
                trainer.step(images, labels)
                training += time.perf_counter()
            waiting = 1 - training / (time.perf_counter() - start)
            used = ", ".join(f"{len(list(steps))} at {level}" for level, steps in groupby(levels))
            print(
                f"epoch {epoch}: link {rate:4.0%}, waiting {waiting:5.1%}, steps {used}", flush=True
            )
    for choice in loader.choices:
        print(*choice.values())


if __name__ == "__main__":
    main()
