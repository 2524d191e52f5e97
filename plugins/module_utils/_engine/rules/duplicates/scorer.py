"""How two conversations are compared. Clustering asks only this, so another measure is another class."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Protocol


class Scorer(Protocol):
    """Conversations are named by their position among those being clustered."""

    def candidates(self) -> Iterable[tuple[int, int]]:
        """The pairs that are worth a score."""

    def score(self, a: int, b: int) -> float:
        """From 0 to 1."""

    def conflict(self, a: int, b: int) -> bool:
        """Whether they must not be in one group, whatever their score."""
