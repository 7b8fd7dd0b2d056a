"""Runs under torchrun, and writes what each rank saw in the locality order."""

import hashlib
import json
import os
import sys
import time
from contextlib import suppress
from itertools import islice
from pathlib import Path

import torch
import torch.distributed as dist

import pcrecords.torch

location, output = sys.argv[1], Path(sys.argv[2])
dist.init_process_group("gloo")
rank, last = dist.get_rank(), dist.get_world_size() - 1


def loader(order="locality", batch_size=3, **options):
    options |= {"size": 8, "threads": 1, "cache_size": "10MB"}
    return pcrecords.torch.Loader(location, batch_size, order=order, **options)


def epoch(loader):
    before = loader.stats()
    steps = [
        [
            [id, hashlib.sha1(image.numpy()).hexdigest()]
            for id, image in zip(batch.ids.tolist(), images, strict=True)
        ]
        for images, _, batch in loader.with_details()
    ]
    return {name: value - before[name] for name, value in loader.stats().items()} | {"steps": steps}


def weights(loader):
    torch.manual_seed(0)
    model = torch.nn.Linear(8 * 8 * 3, 3)
    start = model.weight.detach().clone()
    for images, labels in (batch for _ in range(2) for batch in loader):
        loss = torch.nn.functional.cross_entropy(model(images.flatten(1)), labels)
        [gradient] = torch.autograd.grad(loss, model.weight)
        dist.all_reduce(gradient)
        model.weight.data -= 0.01 * gradient
    return (model.weight - start).flatten().tolist()


def wait_for_the_others(name):
    while not all((output / f"{name}{other}").exists() for other in range(last)):
        time.sleep(0.01)


patient = {"peer_exchange": True, "peer_timeout": 600}
loaders = {"global": loader("global"), "storage": loader(), "peers": loader(**patient)}
seen = {name: [epoch(each), epoch(each)] for name, each in loaders.items()}
seen["weights"] = {name: weights(each) for name, each in loaders.items()}

# With more steps than the exchange runs ahead.
long = loader(batch_size=1, weights=[1] * 51, epoch_size=100, **patient)
epoch(long)
list(islice(long, 2))
seen["after_a_break"] = epoch(long)

retrying = loader(**patient)
batches = iter(retrying)
next(batches)
if rank == last:
    batches._convert = lambda batch: 1 / 0
    with suppress(ZeroDivisionError):
        next(batches)
    batches = iter(retrying)
seen["steps_after_an_error"] = len(list(batches))
seen["retried"] = [epoch(retrying)]

hasty = loader(peer_exchange=True, peer_timeout=0.2)
if rank == last:
    wait_for_the_others("silent")
seen["silent"] = [epoch(hasty)]
(output / f"silent{rank}").touch()

bereaved = loader(check_ranks=False, **patient)
dist.barrier()
if rank == last:
    (output / f"{rank}.json").write_text(json.dumps(seen))
    os._exit(0)
seen["dead"] = [epoch(bereaved), epoch(bereaved)]
(output / f"{rank}.json").write_text(json.dumps(seen))
