"""Carrying the samples that move between ranks, on a thread and a gloo group of their own.

Every rank sends and receives in the order of the steps, a fixed number ahead of its trainer. A
parcel only saves a read, so after any failure loading goes on from storage.
"""

import os
import queue
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from typing import Any

import torch
import torch.distributed

from .. import _native
from .._errors import warn
from .._ranks import Ranks, distributed, job_ranks

# A time-out in gloo closes the group for good, and a peer may only be busy with a checkpoint.
# Batches have a shorter time-out of their own.
_GROUP_TIMEOUT = timedelta(days=1)
_CLOSING_SECONDS = 5
_TAGS = 1 << 30
_UNUSED_TAG = _TAGS


class Peers:
    """One loader's exchange. Every rank must make it, as with any process group."""

    def __init__(self, ranks: Ranks) -> None:
        if not distributed() or job_ranks() != ranks:
            raise ValueError(
                "peer_exchange needs the ranks of torch.distributed; call init_process_group "
                "first, and leave `rank` and `world_size` out"
            )
        self._courier = _Courier(ranks)
        self._courier.start()
        weakref.finalize(self, self._courier.close)

    def give_up(self) -> None:
        """Ends the exchange, since the other ranks will not send a step's parcels twice."""
        self._courier.hang_up()

    def begin(self, native: _native.Epoch, epoch: int, first_step: int) -> Callable[[], None]:
        """Starts an epoch's exchange. Returns what to call before each batch."""
        exchange = native.exchange()
        if exchange is None:
            return lambda: None
        end, unsent = first_step + native.remaining(), first_step

        def advance() -> None:
            nonlocal unsent
            due = min(end, end - native.remaining() + exchange.steps_ahead() + 1)
            while unsent < due and native.remaining():
                self._courier.steps.put((exchange, epoch, unsent))
                unsent += 1

        advance()
        return advance


class _Courier(threading.Thread):
    def __init__(self, ranks: Ranks) -> None:
        super().__init__(name="pcr-peers", daemon=True)
        self.steps: queue.SimpleQueue[tuple[_native.Exchange, int, int] | None]
        self.steps = queue.SimpleQueue()
        self._group: Any = torch.distributed.new_group(backend="gloo", timeout=_GROUP_TIMEOUT)
        self._ranks = ranks
        self._process = os.getpid()
        self._is_broken = False

    def run(self) -> None:
        for exchange, epoch, step in iter(self.steps.get, None):
            parcels, failure = [], None
            try:
                if not self._is_broken:
                    parcels = self._exchange(*exchange.post(step), (epoch * 65537 + step) % _TAGS)
            except Exception as error:
                failure = None if self._is_broken else error
                self.hang_up()
            exchange.deliver(step, parcels)
            if failure:
                self._warn(failure)

    def _warn(self, failure: Exception) -> None:
        # A filter may turn the warning into an exception, which must not end this thread.
        with suppress(Warning):
            warn(
                f"peer exchange has ended on rank {self._ranks.rank}, which now reads moved "
                f"samples from storage: {failure}"
            )

    def close(self) -> None:
        """Sends what is still due. A thread that woke in gloo during exit would abort it."""
        if os.getpid() != self._process:
            return
        self.steps.put(None)
        if threading.current_thread() is not self:
            self.join(_CLOSING_SECONDS)
            if self.is_alive():
                self.hang_up()
                self.join(_CLOSING_SECONDS)

    def _exchange(
        self, sources: list[int], parcels: list[tuple[int, bytes]], tag: int
    ) -> list[bytes]:
        """Each parcel follows its length."""
        sends = []
        for rank, parcel in parcels:
            sends.append(self._group.send([torch.tensor([len(parcel)], device="cpu")], rank, tag))
            if parcel:
                content = torch.frombuffer(bytearray(parcel), dtype=torch.uint8)
                sends.append(self._group.send([content], rank, tag))
        lengths = [int(self._receive(1, torch.int64, rank, tag)) for rank in sources]
        received = [
            self._receive(length, torch.uint8, rank, tag).numpy().tobytes()
            for rank, length in zip(sources, lengths, strict=True)
            if length
        ]
        for send in sends:
            send.wait()
        return received

    def _receive(self, count: int, dtype: torch.dtype, rank: int, tag: int) -> torch.Tensor:
        tensor = torch.empty(count, dtype=dtype, device="cpu")
        self._group.recv([tensor], rank, tag).wait()
        return tensor

    def hang_up(self) -> None:
        """Makes gloo close the group, by a time-out, so that no thread or peer waits on it."""
        self._is_broken = True
        for rank in set(range(self._ranks.world_size)) - {self._ranks.rank}:
            with suppress(RuntimeError):
                never = self._group.recv([torch.empty(1, device="cpu")], rank, _UNUSED_TAG)
                never.wait(timedelta(milliseconds=1))
