"""Fit the weights of rules/likeness.py to the tuning conversations, and print them."""

from itertools import combinations

from plugins.module_utils._engine.rules.duplicates import likeness, vectors
from tests.support import labelled

ROUNDS, PENALTY = 400, 0.02


def examples(parts):
    return [
        (likeness.evidence(a, b), labelled.same_task(a.document, b.document))
        for part in parts
        for a, b in combinations(vectors.points(labelled.documents(part)), 2)
        if a.document.scope == b.document.scope and not likeness.unrelated(a, b) and not likeness.conflict(a, b)
    ]


def fit(rows):
    """Logistic regression with an L2 penalty, by Newton steps on one weight at a time."""
    weights = [0.0] * len(likeness.Evidence._fields)
    for _round in range(ROUNDS):
        for at, weight in enumerate(weights):
            terms = [(found[at], likeness.chance(found, weights), same) for found, same in rows]
            slope = PENALTY * weight + sum(value * (chance - same) for value, chance, same in terms)
            weights[at] -= slope / (PENALTY + sum(value**2 * chance * (1 - chance) for value, chance, _same in terms))
    return likeness.Evidence(*(round(each, 2) for each in weights))


if __name__ == "__main__":
    print(fit(examples(labelled.PLAIN + labelled.HARD)))
