"""Host names that fit on one line of a table or a chart."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence

_LONGEST = 30
_CUTS: tuple[Callable[[str], str], ...] = (
    lambda name: name.partition(".")[0] + "…",
    lambda name: name[: _LONGEST - 1] + "…",
    lambda name: f"{name[:14]}…{name[-15:]}",
    lambda name: "…" + name[1 - _LONGEST :],
)


def shortened(names: Sequence[str]) -> dict[str, str]:
    """A long name gets the first cut that fits no other host. If there is none, it stays whole."""
    short = {name: name for name in names}
    long = [name for name in names if len(name) > _LONGEST]
    for cut in reversed(_CUTS):
        uses = Counter(map(cut, names))
        short.update({name: cut(name) for name in long if uses[cut(name)] == 1 and len(cut(name)) <= _LONGEST})
    return short
