"""Score clustering against the model-labelled conversations in tests/data.

Each file is one store: labels hold only within it.
"""

from itertools import combinations, cycle
from pathlib import Path
from typing import NamedTuple

from plugins.module_utils._engine.config.options import Settings
from plugins.module_utils._engine.rules.duplicates import similarity, vectors

# In the plain files a restated task keeps its names and figures. In the hard ones it often does not.
PLAIN, HARD, HELD_OUT = (
    ("tuning-1", "tuning-2", "tuning-3", "tuning-4"),
    ("tuning-5", "tuning-6", "tuning-7"),
    ("held-out",),
)


class Score(NamedTuple):
    conversations: int
    right: int
    wrong: int
    missed: int

    @property
    def precision(self):
        return self.right / max(1, self.right + self.wrong)

    @property
    def recall(self):
        return self.right / (self.right + self.missed)


def documents(part):
    lines = (Path(__file__).parents[1] / f"data/conversations-{part}.txt").read_text(encoding="utf-8").splitlines()
    rows = [line.split(" | ") for line in lines if line.strip() and not line.startswith("#")]
    return [
        vectors.document(f"{at:03d} {row[0]}", row[1], None, zip(cycle(("user", "assistant")), row[2:]))
        for at, row in enumerate(rows)
    ]


def same_task(a, b):
    return a.id[4:] == b.id[4:]


def score(parts, threshold=Settings.similarity):
    """In pairs of conversations."""
    return Score(*map(sum, zip(*(_score(documents(part), threshold) for part in parts))))


def _score(everyone, threshold):
    same = {(a.id, b.id) for a, b in combinations(everyone, 2) if same_task(a, b)}
    found = {
        pair for cluster in similarity.clusters(everyone, threshold) for pair in combinations(sorted(cluster.ids), 2)
    }
    return len(everyone), len(found & same), len(found - same), len(same - found)
