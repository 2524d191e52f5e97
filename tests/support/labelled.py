"""Score clustering against the model-labelled conversations in tests/data."""

from itertools import combinations, cycle
from pathlib import Path

from plugins.module_utils._engine.rules import similarity


def score(*parts):
    """Returns the number of conversations, and the right, wrong and missed pairs."""
    lines = [
        line
        for part in parts
        for line in (Path(__file__).parents[1] / f"data/conversations-{part}.txt").read_text(encoding="utf-8").splitlines()
    ]
    rows = [line.split(" | ") for line in lines if line.strip() and not line.startswith("#")]
    documents = [
        similarity.document(f"{at:03d} {row[0]}", row[1], None, zip(cycle(("user", "assistant")), row[2:])) for at, row in enumerate(rows)
    ]
    same = {(a.id, b.id) for a, b in combinations(documents, 2) if a.id[4:] == b.id[4:]}
    found = {pair for cluster in similarity.clusters(documents) for pair in combinations(sorted(cluster.ids), 2)}
    return len(rows), found & same, found - same, same - found


def precision_and_recall(*parts):
    _count, right, wrong, missed = score(*parts)
    return len(right) / (len(right) + len(wrong)), len(right) / (len(right) + len(missed))
