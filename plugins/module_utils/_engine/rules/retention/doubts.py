"""Sessions that are past their age and would stay for ever, because something about them is not understood."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from ...model.errors import window
from ...model.plans import Fate
from ...model.reasons import Reason
from ...model.results import Stuck
from ...model.sessions import Doubt, Guards

_IN_HERMES = "If they can go, delete them with `hermes sessions delete ID`, which keeps no archive"
_BY_REASON = {
    Reason.MAX_LOCK: Doubt(
        "one message of theirs is too long to delete within max_lock",
        window(),
    ),
    Reason.ROUTES_UNKNOWN: Doubt(
        "the gateway's routes cannot be read", "Mend or remove the route that the warning names"
    ),
    Reason.EXTERNAL_MEDIA: Doubt("their messages point at media files that an archive would not hold", _IN_HERMES),
    Reason.UNREADABLE_ID: Doubt(
        "their ids are not text", "Give them ids of valid UTF-8, or delete them with `hermes sessions prune`"
    ),
    Reason.KEYED: Doubt(
        "Hermes derives their ids (bot chats, rooms, webhooks), and only it can retire such an id", _IN_HERMES
    ),
}


def stuck(kept: Iterable[Fate], guards: Guards, now: float) -> list[Stuck]:
    counts: Counter[tuple[Reason, Doubt]] = Counter()
    for fate in (each for each in kept if each.delete_at is not None and each.delete_at <= now):
        own = (guards.doubts.get(name) for name in fate.conversation.ids if guards.reasons.get(name) == fate.reason)
        doubt = next(filter(None, own), None) or (fate.reason and _BY_REASON.get(fate.reason))
        if doubt and fate.reason:
            counts[fate.reason, doubt] += len(fate.conversation.members)
    return [Stuck(reason, *doubt, count) for (reason, doubt), count in counts.most_common()]
