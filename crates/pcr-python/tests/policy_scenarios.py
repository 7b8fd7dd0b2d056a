"""Runs under torchrun, and writes the levels that each rank got."""

import json
import sys
import time
from pathlib import Path

import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel as DDP

import pcrecords.torch
from pcrecords import policies


def linear_model():
    """Without batch norm, so that the gradient does not depend on how ranks share a batch."""
    torch.manual_seed(0)
    return nn.Sequential(nn.Flatten(), nn.Linear(3 * 32 * 32, 3))


def main(location, output):
    dist.init_process_group("gloo")
    rank, seen = dist.get_rank(), {"auto": [], "loss": []}

    def loader(batch_size=4, **options):
        return pcrecords.torch.Loader(location, batch_size, size=32, threads=1, **options)

    if rank == 0:
        len(loader(2, level="auto"))
    # Only the second rank is starved.
    auto = loader(2, level="auto", prefetch=1, bandwidth="200kB/s" if rank else None)
    while auto.level > 4 and len(seen["auto"]) < 1000:
        for *_, batch in auto.with_details():
            seen["auto"].append(batch.level)
            time.sleep(0.002)
            dist.barrier()
    seen["state"] = auto.state_dict()

    # Alone, the first rank would see no stall, and the second would see it at once.
    by_loss = loader(level=policies.ByLoss(patience=1))
    for losses in (9, 1), (5, 2), (1, 6), (0, 0):
        seen["loss"].append(by_loss.level)
        by_loss.report_loss(losses[rank])

    tuned, model = loader(), DDP(linear_model())
    pcrecords.torch.GradientTuner(tuned, model, threshold=1, warm_up=0, samples=16).step()
    seen["gradient"] = tuned.choices[-1]
    for images, labels in tuned:
        nn.functional.cross_entropy(model(images), labels).backward()
    again, compiled = loader(), torch.compile(DDP(linear_model()), backend="eager")
    tuner = pcrecords.torch.GradientTuner(again, compiled, threshold=1, warm_up=0, samples=16)
    tuner.step()
    seen["compiled"] = [type(tuner._model).__name__, again.choices[-1]]
    Path(output, f"{rank}.json").write_text(json.dumps(seen))
    dist.destroy_process_group()


if __name__ == "__main__":
    main(*sys.argv[1:])
