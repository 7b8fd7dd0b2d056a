"""A torchrun job whose first rank serves a dataset with nginx on loopback."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import torch.distributed as dist

sys.path.append(str(Path(__file__).parents[1] / "remote"))
from link import Nginx, nginx


@contextmanager
def served(dataset: Path) -> Iterator[tuple[str, Nginx | None]]:
    """Joins the job. Gives the dataset's URL, and on the first rank its server."""
    dist.init_process_group("gloo")
    with ExitStack() as stack:
        server = stack.enter_context(nginx(dataset)) if dist.get_rank() == 0 else None
        port = gathered(server and server.port)[0]
        yield f"http://127.0.0.1:{port}", server
        dist.barrier()
    dist.destroy_process_group()


def gathered(value: Any) -> list[Any]:
    values = [None] * dist.get_world_size()
    dist.all_gather_object(values, value)
    return values


def say(line: str) -> None:
    if dist.get_rank() == 0:
        print(line, flush=True)
