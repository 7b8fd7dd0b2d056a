"""One level for all ranks under "auto", without ever waiting for one of them.

Each rank posts its vote in the job's key-value store. The first to reach a review offers the lowest
vote of this review and the last, and that offer stands for all.
"""

from collections import Counter

from . import _store

# Loaders of one name first vote in the same order on all ranks.
_opened: Counter[str] = Counter()


class LevelVote:
    def __init__(self, name: str) -> None:
        self._name = name
        self._number: int | None = None
        self._last: list[str] = []

    def __call__(self, epoch: int, step: int, vote: int) -> int:
        if self._number is None:
            self._number = _opened[self._name]
            _opened[self._name] += 1
        review = f"level/{self._name}/{self._number}/{epoch}/{step}"
        reviews, self._last = [*self._last, review], [review]
        _store.first_offer(f"{review}/{vote}", True)
        decision: int | None = _store.read(review)
        if decision is None:
            has_votes = (
                level
                for level in range(1, vote)
                if any(_store.read(f"{review}/{level}") for review in reviews)
            )
            return int(_store.first_offer(review, next(has_votes, vote)))
        return decision
