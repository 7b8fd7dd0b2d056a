"""The job's key-value store, used so that no rank ever waits for another.

torchrun's store outlives the workers that it restarts, so each attempt has keys of its own.
`TORCHELASTIC_RESTART_COUNT` cannot name the attempt, since each node counts for itself. Instead
each process signs in under its rank. One that finds another's signature there opens the next
attempt, and all ranks use the latest.
"""

import json
import os
import time
import uuid
from collections.abc import Callable
from datetime import timedelta
from functools import cache
from typing import Any

import torch.distributed

from .._errors import warn
from .._ranks import ALONE, distributed, job_ranks

_PREFIX = "pcrecords"
_CONNECT_TIMEOUT = timedelta(seconds=10)
_RESTART_GRACE_SECONDS = 5
_SIGNATURE = uuid.uuid4().hex

# The attempt that this process last signed in to, for each kind of store and prefix.
_attempts: dict[tuple[bool, str], int] = {}
# A connection to the store does not survive a fork.
_store_is_the_parents = False


def exists() -> bool:
    has_one = distributed() or os.environ.get("TORCHELASTIC_USE_AGENT_STORE") == "True"
    return bool(has_one) and not _store_is_the_parents


def sign_in() -> str | None:
    """Joins the current attempt, and gives its name. The sooner all ranks do, the better."""
    name: str | None = ask(lambda store, key: key, "")
    return name


def is_superseded(attempt: str | None) -> bool:
    """Whether `attempt` turns out to have been an earlier one. Only ask on the way to an error.

    A rank that died before it had signed in cannot tell that it has been restarted, and learns so
    when another rank signs in. So where restarts are possible, this waits a little for that.
    """
    may_restart = os.environ.get("TORCHELASTIC_MAX_RESTARTS", "0") != "0"
    deadline = time.monotonic() + (_RESTART_GRACE_SECONDS if may_restart else 0)
    while (now := sign_in()) == attempt and time.monotonic() < deadline:
        time.sleep(0.05)
    return now != attempt


def first_offer(key: str, value: Any) -> Any:
    """Stores `value` unless another rank was first, and returns the one that stands."""
    stands = ask(lambda store, key: store.compare_set(key, "", json.dumps(value)), key)
    return value if stands is None else json.loads(stands)


def read(key: str) -> Any:
    """The value, or None. It checks first, since `get` would wait."""
    return ask(lambda store, key: json.loads(store.get(key)) if store.check([key]) else None, key)


def ask(request: Callable[[Any, str], Any], key: str) -> Any:
    """Calls `request` with the job's store and the whole key, or gives None if there is none."""
    if not exists():
        return None
    try:
        store = _store()
        return request(store, f"{_current_attempt(store)}/{key}")
    except RuntimeError as error:
        warn(f"cannot check that the ranks agree, since the job's store does not answer: {error}")
        return None


def _current_attempt(store: Any) -> str:
    """The prefix of the latest attempt's keys."""
    rank, world_size = job_ranks() or ALONE
    prefix = f"{_PREFIX}/{world_size}"
    counter, kind = f"{prefix}/attempt", (distributed() is not None, prefix)
    attempt = int(store.compare_set(counter, "", "0"))
    if _attempts.get(kind) != attempt:
        signed = store.compare_set(f"{prefix}/{attempt}/rank/{rank}", "", _SIGNATURE).decode()
        # A process opens at most one attempt, so two of one rank cannot outbid each other for ever.
        if signed != _SIGNATURE and kind not in _attempts:
            attempt = int(store.compare_set(counter, str(attempt), str(attempt + 1)))
            store.set(f"{prefix}/{attempt}/rank/{rank}", _SIGNATURE)
        _attempts[kind] = attempt
    return f"{prefix}/{attempt}"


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
