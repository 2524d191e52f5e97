"""Sessions that are past their age and would stay for ever, because something about them is not understood."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from ..model import Doubt, Fate, Guards

_IN_HERMES = "If they can go, delete them with `hermes sessions delete ID`, which keeps no archive"
_BY_REASON = {
    "routes_unknown": Doubt("the gateway's routes cannot be read", "Mend or remove the route that the warning names"),
    "external_media": Doubt("their messages point at media files that an archive would not hold", _IN_HERMES),
    "unreadable_id": Doubt("their ids are not text", "Give them ids of valid UTF-8, or delete them with `hermes sessions prune`"),
    "keyed": Doubt("Hermes derives their ids (bot chats, rooms, webhooks), and only it can retire such an id", _IN_HERMES),
}


class Stuck(NamedTuple):
    reason: str
    cause: str
    remedy: str
    sessions: int


def stuck(kept: Iterable[Fate], guards: Guards, now: float) -> list[Stuck]:
    counts: Counter[tuple[str, Doubt]] = Counter()
    for fate in (each for each in kept if each.delete_at is not None and each.delete_at <= now):
        own = (guards.doubts.get(name) for name in fate.conversation.ids if guards.reasons.get(name) == fate.reason)
        doubt = next(filter(None, own), None) or _BY_REASON.get(str(fate.reason))
        if doubt:
            counts[str(fate.reason), doubt] += len(fate.conversation.members)
    return [Stuck(reason, *doubt, count) for (reason, doubt), count in counts.most_common()]
