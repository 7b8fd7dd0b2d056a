"""One level for all ranks under "auto", without ever waiting for one of them.

Each rank posts its vote in the job's key-value store. The first to reach a review offers the lowest
vote of this review and the last, and that offer stands for all. The last rank to get two reviews
past one deletes its keys.
"""

from collections import Counter
from typing import Any

from . import _store

# Loaders of one name first vote in the same order on all ranks.
_opened: Counter[str] = Counter()


class LevelVote:
    def __init__(self, name: str, levels: int, world_size: int) -> None:
        self._name, self._levels, self._world_size = name, levels, world_size
        self._number: int | None = None
        # The last two reviews, the latest first.
        self._recent: list[str] = []

    def __call__(self, epoch: int, step: int, vote: int) -> int:
        if self._number is None:
            self._number = _opened[self._name]
            _opened[self._name] += 1
        review = f"level/{self._name}/{self._number}/{epoch}/{step}"
        reviews = [review, *(earlier for earlier in self._recent if earlier != review)]
        self._recent = reviews[:2]
        for finished in reviews[2:]:
            _store.ask(self._release, finished)
        _store.first_offer(f"{review}/{vote}", True)
        decision: int | None = _store.read(review)
        if decision is None:
            has_votes = (
                level
                for level in range(1, vote)
                if any(_store.read(f"{review}/{level}") for review in self._recent)
            )
            return int(_store.first_offer(review, next(has_votes, vote)))
        return decision

    def _release(self, store: Any, review: str) -> None:
        if store.add(f"{review}/released", 1) >= self._world_size:
            votes = [f"{review}/{level}" for level in range(1, self._levels + 1)]
            for key in [review, *votes, f"{review}/released"]:
                store.delete_key(key)
