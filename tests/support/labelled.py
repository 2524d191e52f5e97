"""Score clustering against the model-labelled conversations in tests/data. Each file is one store: labels hold only within it."""

from itertools import combinations, cycle
from pathlib import Path
from typing import NamedTuple

from plugins.module_utils._engine.config.options import Settings
from plugins.module_utils._engine.rules import similarity

TUNING, HELD_OUT = ("tuning-1", "tuning-2", "tuning-3"), ("held-out",)


class Score(NamedTuple):
    conversations: int
    right: int
    wrong: int
    missed: int

    @property
    def precision(self):
        return self.right / (self.right + self.wrong)

    @property
    def recall(self):
        return self.right / (self.right + self.missed)


def score(parts, threshold=Settings.similarity):
    """In pairs of conversations."""
    return Score(*map(sum, zip(*(_score(part, threshold) for part in parts))))


def _score(part, threshold):
    lines = (Path(__file__).parents[1] / f"data/conversations-{part}.txt").read_text(encoding="utf-8").splitlines()
    rows = [line.split(" | ") for line in lines if line.strip() and not line.startswith("#")]
    documents = [
        similarity.document(f"{at:03d} {row[0]}", row[1], None, zip(cycle(("user", "assistant")), row[2:])) for at, row in enumerate(rows)
    ]
    same = {(a.id, b.id) for a, b in combinations(documents, 2) if a.id[4:] == b.id[4:]}
    found = {pair for cluster in similarity.clusters(documents, threshold) for pair in combinations(sorted(cluster.ids), 2)}
    return len(rows), len(found & same), len(found - same), len(same - found)
