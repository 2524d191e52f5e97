"""Group sessions into conversations by the kind of link between them."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping

from ...model.sessions import Conversation, Session
from ...model.units import plausible

_RESET_REASONS = frozenset(
    {"session_reset", "session_switch", "idle", "daily", "suspended", "resume_pending_expired", "new_session"}
)


def link_kind(child: Session, parent: Session) -> str:
    """compression, fork (a branch or a reset) or delegate.

    A continuation inherits its parent's markers, so a marker counts only when it names this parent.
    """
    if child.delegate_from == parent.id:
        return "delegate"
    if parent.id in child.forked_from:
        return "fork"
    if parent.end_reason == "compression" and child.source != "tool":
        return "compression"
    if parent.end_reason == "branched" and (child.started_at or 0) >= (plausible(parent.ended_at) or float("inf")):
        return "fork"
    if parent.end_reason in _RESET_REASONS and child.session_key and child.session_key == parent.session_key:
        return "fork"
    return "delegate"


def group(sessions: Mapping[str, Session]) -> list[Conversation]:
    """Every session in exactly one conversation: owners before their delegates, else oldest first."""
    continuations: dict[str, list[Session]] = defaultdict(list)
    delegated_by: dict[str, str] = {}
    roots = []
    for session in sessions.values():
        parent = sessions.get(session.parent or "")
        kind = link_kind(session, parent) if parent else None
        if parent and (kind == "compression" or (session.lineage and session.lineage == parent.lineage)):
            continuations[parent.id].append(session)
            continue
        if (
            session.lineage != session.id and session.lineage in sessions
        ):  # its link is broken, but the receipt lists it
            continuations[str(session.lineage)].append(session)
            continue
        roots.append(session)
        if parent and kind == "delegate":
            delegated_by[session.id] = parent.id
        elif not parent and session.delegate_from in sessions:
            delegated_by[session.id] = str(session.delegate_from)

    root_of: dict[str, str] = {}
    chains = []
    for root in (*roots, *sessions.values()):  # the second pass picks up chains that loop and so have no root
        if root.id in root_of:
            continue
        root_of[root.id] = root.id
        chain, waiting = [], deque([root])
        while waiting:
            chain.append(waiting.popleft())
            for child in sorted(continuations.get(chain[-1].id, ()), key=lambda each: (each.started_at or 0, each.id)):
                if child.id not in root_of:
                    root_of[child.id] = root.id
                    waiting.append(child)
        chains.append(tuple(chain))
    return _owners_first(Conversation(chain, root_of.get(delegated_by.get(chain[0].id, ""))) for chain in chains)


def _owners_first(conversations: Iterable[Conversation]) -> list[Conversation]:
    by_age = sorted(conversations, key=lambda each: (each.last_active, each.id))
    delegates: dict[str | None, list[Conversation]] = defaultdict(list)
    for conversation in by_age:
        delegates[conversation.owner].append(conversation)
    ordered: dict[str, Conversation] = {}
    for start in (*delegates[None], *by_age):
        waiting = [start]
        while waiting:
            conversation = waiting.pop()
            if conversation.id not in ordered:
                ordered[conversation.id] = conversation
                waiting.extend(reversed(delegates.get(conversation.id, ())))
    return list(ordered.values())
