"""What is left of sessions that no longer exist, and which of it may go."""

from __future__ import annotations

from collections.abc import Mapping

from ...config.options import Settings
from ...model.plans import Fate
from ...model.sessions import Conversation, Session, Snapshot
from . import matching
from .protection import reached

# Without its session row nothing shows that an orphan is outside a hold on these.
_UNKNOWN = frozenset(Session._fields) - {"id"}


def removable(leftovers: Mapping[str, Session], snapshot: Snapshot, settings: Settings, now: float) -> list[Fate]:
    """`leftovers` stand in for the missing sessions. They are always archived, since they may be the only copy."""
    holds = [
        {name: value for name, value in rule.match.items() if not name.startswith("started")}
        for rule in settings.retention
        if rule.hold
    ]
    fates = []
    for name, stand_in in sorted(leftovers.items()):
        conversation = Conversation((stand_in,))
        held = name in snapshot.held or any(
            not match or matching.covers(match, conversation, snapshot.profile, _UNKNOWN) for match in holds
        )
        restored = name in snapshot.marks.restored and not reached(
            snapshot.marks.restored[name], settings.restore_grace, now
        )
        if not (held or restored or name in snapshot.guards.reasons) and reached(
            conversation.last_active, settings.min_idle, now
        ):
            fates.append(Fate(conversation, "orphans", None, archive_keep=settings.archive_keep))
    return fates
