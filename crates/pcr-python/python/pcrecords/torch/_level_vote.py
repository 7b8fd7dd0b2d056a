"""One level for all ranks under "auto", without waiting for one of them during training.

Each rank posts its vote in the job's key-value store. The first to reach a review offers the lowest
vote of this review and the last, and that offer stands for all. The last rank to get two reviews
past one deletes its keys.

Only the first review waits, briefly. A rank on a slow link takes longest to vote there, and a start
at `full` would leave all the others waiting for it.
"""

import time
from collections import Counter
from typing import Any

from . import _store

# A rank takes up to a second to judge its link.
_FIRST_VOTE_SECONDS = 1.5
_POLL_SECONDS = 0.01

# Loaders of one name first vote in the same order on all ranks.
_opened: Counter[str] = Counter()


class LevelVote:
    def __init__(self, name: str, levels: int, world_size: int) -> None:
        self._name, self._levels, self._world_size = name, levels, world_size
        self._number: int | None = None
        # The last two reviews, the latest first.
        self._recent: list[str] = []

    def __call__(self, epoch: int, step: int, vote: int) -> int:
        is_first = self._number is None
        if is_first:
            self._number = _opened[self._name]
            _opened[self._name] += 1
        review = f"level/{self._name}/{self._number}/{epoch}/{step}"
        reviews = [review, *(earlier for earlier in self._recent if earlier != review)]
        self._recent = reviews[:2]
        for finished in reviews[2:]:
            _store.ask(self._release, finished)
        _store.first_offer(f"{review}/{vote}", True)
        if is_first:
            self._await_votes(review, vote)
        decision: int | None = _store.read(review)
        if decision is None:
            has_votes = (
                level
                for level in range(1, vote)
                if any(_store.read(f"{review}/{level}") for review in self._recent)
            )
            return int(_store.first_offer(review, next(has_votes, vote)))
        return decision

    def _await_votes(self, review: str, vote: int) -> None:
        def count(more: int) -> int | None:
            voters: int | None = _store.ask(
                lambda store, key: store.add(key, more), f"{review}/voters"
            )
            return voters

        deadline, voters = time.monotonic() + _FIRST_VOTE_SECONDS, count(1)
        while vote == self._levels and voters and voters < self._world_size:
            if time.monotonic() > deadline or _store.read(review) is not None:
                break
            time.sleep(_POLL_SECONDS)
            voters = count(0)

    def _release(self, store: Any, review: str) -> None:
        if store.add(f"{review}/released", 1) >= self._world_size:
            votes = [f"{review}/{level}" for level in range(1, self._levels + 1)]
            for key in [review, *votes, f"{review}/voters", f"{review}/released"]:
                store.delete_key(key)
