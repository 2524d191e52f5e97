"""Fit the weights of rules/duplicates to the tuning conversations, and print them."""

from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

from plugins.module_utils._engine.rules.duplicates import likeness, meaning, vectors
from tests.support import embedded, labelled

ROUNDS, PENALTY = 400, 0.02


def by_words(part):
    return [
        (likeness.evidence(a, b), labelled.same_task(a.document, b.document))
        for a, b in combinations(vectors.points(labelled.documents(part)), 2)
        if a.document.scope == b.document.scope and not likeness.unrelated(a, b) and not likeness.conflict(a, b)
    ]


def by_meaning(part):
    documents = labelled.documents(part)
    points = vectors.points(documents)
    with TemporaryDirectory() as folder:
        scorer = meaning.MeaningScorer(points, embedded.closeness(documents, Path(folder, "vectors")))
    return [
        ((*likeness.evidence(a, b), near), labelled.same_task(a.document, b.document))
        for a, b, near in ((points[a], points[b], near) for (a, b), near in scorer.near.items())
        if near > 0 and meaning.shares_words(a, b) and not likeness.conflict(a, b) and not meaning.misleads(a, b)
    ]


def fit(rows):
    """Logistic regression with an L2 penalty, by Newton steps on one weight at a time."""
    weights = [0.0] * len(rows[0][0])
    for _round in range(ROUNDS):
        for at, weight in enumerate(weights):
            terms = [(found[at], likeness.chance(found, weights), same) for found, same in rows]
            slope = PENALTY * weight + sum(value * (chance - same) for value, chance, same in terms)
            weights[at] -= slope / (PENALTY + sum(value**2 * chance * (1 - chance) for value, chance, _same in terms))
    return tuple(round(each, 2) for each in weights)


if __name__ == "__main__":
    for examples in (by_words, by_meaning):
        print(examples.__name__, fit([row for part in labelled.PLAIN + labelled.HARD for row in examples(part)]))
