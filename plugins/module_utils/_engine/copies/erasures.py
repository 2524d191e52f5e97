"""The one way in: whether a session of some copy may enter the store, or was erased."""

from __future__ import annotations

import hashlib
import hmac
import json
from collections.abc import Callable, Iterable, Mapping, Set
from typing import NamedTuple

from ..config.policy import Match
from ..model.plain import Json
from ..model.sessions import Conversation, Session
from ..rules.retention import conversations, matching
from ..rules.retention.lineage import Lineage

_EXACT = ("ids", "source", "user", "chat_id", "chat_type")


def request_digest(match: Match) -> str:
    """A match may hold a title or a user, so only a digest of it is kept."""
    return hashlib.sha256(json.dumps(match, sort_keys=True).encode()).hexdigest()


def _keyed(key: str, name: str, value: str) -> str:
    plain = value.removeprefix("+") if name in ("ids", "user", "chat_id") else value.lower()
    return hmac.new(key.encode(), ascii((name, plain)).encode(), "sha256").hexdigest()[:16]


def _values(session: Session, name: str) -> Iterable[str]:
    given = session.sources if name == "source" else [getattr(session, "id" if name == "ids" else name)]
    return (each for each in given if each is not None)


def exact_filters(match: Match, profile: str, key: str) -> Json | None:
    """The match as keyed digests. None unless each of its filters is exact."""
    filters = {name: wanted for name, wanted in match.items() if name != "profile"}
    if not filters or not filters.keys() <= set(_EXACT) or matching.excludes_profile(match, profile):
        return None
    return {name: sorted(_keyed(key, name, each) for each in wanted) for name, wanted in filters.items()}


class ExactErase(NamedTuple):
    """An erase whose filters were all exact. It also keeps out what lay in a copy that it could not see."""

    key: str
    filters: Mapping[str, list[str]]
    time: float
    spared: Set[str]

    def selects(self, conversation: Conversation) -> bool:
        members = conversation.members
        return (
            (members[0].started_at or 0.0) <= self.time
            and self.spared.isdisjoint(conversation.ids)
            and all(
                any(_keyed(self.key, name, value) in digests for each in members for value in _values(each, name))
                for name, digests in self.filters.items()
            )
        )


class Erasures(NamedTuple):
    times: Mapping[str, float]  # by session
    by_request: Mapping[str, Set[str]]  # the sessions that each match has erased, by its digest
    exact: tuple[ExactErase, ...]
    is_held: Callable[[Conversation], bool] = lambda _conversation: False

    @property
    def digest(self) -> str:
        """A digest of all erasures. A cache keeps it, to tell whether anything has been erased since."""
        exact = [(each.filters, each.time, sorted(each.spared)) for each in self.exact]
        return hashlib.sha256(json.dumps([self.times, exact], sort_keys=True).encode()).hexdigest()

    def covers(self, session: str, began: float | None) -> bool:
        """Whether this is what was erased by id. A session that Hermes began under the same id afterwards is not."""
        return session in self.times and (began is None or began <= self.times[session])

    def keeps_out(self, conversation: Conversation) -> bool:
        """A conversation is erased whole, so it stays out whole."""
        if any(self.covers(each.id, each.started_at) for each in conversation.members):
            return True
        return any(each.selects(conversation) for each in self.exact) and not self.is_held(conversation)

    def kept_out_of(self, sessions: Mapping[str, Session]) -> set[str]:
        """The sessions of one copy that stay out, with the delegates of those that no erase has seen."""
        out = {name for name in sessions.keys() & self.times.keys() if self.covers(name, sessions[name].started_at)}
        lineage, unseen = Lineage(), set[str]()
        for each in conversations.group(sessions) if self.exact else ():
            lineage.add(each)
            unseen.update(each.ids if out.isdisjoint(each.ids) and self.keeps_out(each) else ())
        spared = set().union(*(each.spared for each in self.exact))
        return out | (lineage.with_originals(unseen) & sessions.keys() - spared)
