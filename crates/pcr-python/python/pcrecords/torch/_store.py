"""The job's key-value store, used so that no rank ever waits for another."""

import json
import os
from collections.abc import Callable
from datetime import timedelta
from functools import cache
from typing import Any

import torch.distributed

from .._errors import warn
from .._ranks import distributed

_CONNECT_TIMEOUT = timedelta(seconds=10)

# A connection to the store does not survive a fork.
_store_is_the_parents = False


def exists() -> bool:
    has_one = distributed() or os.environ.get("TORCHELASTIC_USE_AGENT_STORE") == "True"
    return bool(has_one) and not _store_is_the_parents


def first_offer(key: str, value: Any) -> Any:
    """Stores `value` unless another rank was first, and returns the one that stands."""
    stands = ask(lambda store, key: store.compare_set(key, "", json.dumps(value)), key)
    return value if stands is None else json.loads(stands)


def read(key: str) -> Any:
    """The value, or None. It checks first, since `get` would wait."""
    return ask(lambda store, key: json.loads(store.get(key)) if store.check([key]) else None, key)


def ask(request: Callable[[Any, str], Any], key: str) -> Any:
    """Calls `request` with the job's store and the whole key, or gives None if there is none."""
    # torchrun's store outlives the workers that it restarts.
    attempt = os.environ.get("TORCHELASTIC_RESTART_COUNT", "0")
    try:
        return request(_store(), f"pcrecords/{attempt}/{key}") if exists() else None
    except RuntimeError as error:
        warn(f"cannot check that the ranks agree, since the job's store does not answer: {error}")
        return None


def _store() -> Any:
    if distributed():
        return torch.distributed.distributed_c10d._get_default_store()
    return _torchrun_store(os.getpid())


@cache
def _torchrun_store(process: int) -> Any:
    """One connection for each process, for ranks that have joined no group."""
    host, port = os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"])
    return torch.distributed.TCPStore(host, port, is_master=False, timeout=_CONNECT_TIMEOUT)


def _after_fork() -> None:
    global _store_is_the_parents
    _store_is_the_parents = distributed() is not None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
