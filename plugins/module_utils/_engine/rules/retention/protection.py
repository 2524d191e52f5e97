"""Which conversations nothing may close, delete, merge or slim, and why."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from ...config.options import Settings
from ...config.policy import RetentionClass
from ...model.reasons import Reason
from ...model.sessions import Conversation, Guards, Snapshot
from ...model.units import DAY
from . import conversations, matching

# No gateway routes these, so they can be judged even when the routes cannot be read.
LOCAL_SOURCES = frozenset({"cli", "cron", "tui", "desktop", "subagent", "tool", "acp", "kanban", "oneshot", "local"})
RETRY_WINDOW = 7 * DAY


class Standing(NamedTuple):
    conversation: Conversation
    protection: Reason | None
    hold: str | None  # the name of the class that holds it
    sensitive: RetentionClass | None


def standings(snapshot: Snapshot, settings: Settings, now: float) -> list[Standing]:
    """Each conversation with what protects it. A delegate shares its owner's hold and sensitive mark."""
    holds = [rule for rule in settings.retention if rule.hold]
    sensitive = [rule for rule in settings.retention if rule.sensitive]
    found: dict[str | None, Standing] = {}
    for conversation in conversations.group(snapshot.sessions):
        owner = found.get(conversation.owner)
        holder = _covering(holds, conversation, snapshot)
        hold = holder.name if holder else owner.hold if owner else None
        hold = hold or snapshot.held.get(conversation.id)
        secret = _covering(sensitive, conversation, snapshot) or (owner.sensitive if owner else None)
        protection = Reason.HELD if hold else _protection(conversation, snapshot, settings, now)
        found[conversation.id] = Standing(conversation, protection, hold, secret)
    return list(found.values())


def _covering(rules: Iterable[RetentionClass], conversation: Conversation, snapshot: Snapshot) -> RetentionClass | None:
    return next(
        (rule for rule in rules if matching.covers(rule.match, conversation, snapshot.profile, snapshot.missing)), None
    )


def claim_on(conversation: Conversation, guards: Guards) -> Reason | None:
    """Why Hermes still needs the conversation, if it does."""
    for member in conversation.members:
        if member.pinned:
            return Reason.PINNED
        if member.id in guards.reasons:
            return guards.reasons[member.id]
        if member.handing_off:
            return Reason.BACKGROUND
        if not guards.routes_known and member.source not in LOCAL_SOURCES:
            return Reason.ROUTES_UNKNOWN
    return None


def _protection(conversation: Conversation, snapshot: Snapshot, settings: Settings, now: float) -> Reason | None:
    members, marks = conversation.members, snapshot.marks
    claim = claim_on(conversation, snapshot.guards)
    if claim:
        return claim
    if any(member.last_active is None for member in members):
        return Reason.UNDATED
    if not reached(conversation.last_active, settings.min_idle, now):
        return Reason.RECENT
    if marks.restored and any(
        member.id in marks.restored and not reached(marks.restored[member.id], settings.restore_grace, now)
        for member in members
    ):
        return Reason.RESTORED
    if not settings.include_archived and any(
        member.hidden or (member.archived and member.id not in marks.hidden) for member in members
    ):
        return Reason.HIDDEN
    return None


def against_retiring(conversation: Conversation, now: float) -> Reason | None:
    """Why the gateway runtime needs the conversation's rows, though it may be closed, hidden or slimmed."""
    if any(member.keyed for member in conversation.members):
        return Reason.KEYED
    if any(member.admitted for member in conversation.members) and not reached(
        conversation.last_active, RETRY_WINDOW, now
    ):
        return Reason.RETRY_WINDOW
    return None


def reached(since: float, age: float | None, now: float) -> bool:
    return age is not None and now - since >= age
