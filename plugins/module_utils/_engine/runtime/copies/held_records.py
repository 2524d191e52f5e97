"""A hold is a copy: whatever it covers gets a record in an archive, which does not expire while the hold stands.

A conversation gets one from the store whenever it has changed, and from any other copy before that is destroyed.
"""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Set
from functools import partial

from ...model.enums import WHOLE_RECORDS, RecordKind
from ...model.plain import Json
from ...model.sessions import Conversation, Session
from ...rules.retention import conversations, slimming
from ...store.copies.kept import Contents
from ...store.tables import sessions, turns
from ...store.tables.rows import Row
from ..job import OpenedJob
from . import archiver
from .archived import Archived, Listed

RUN_PREFIX = "held-"  # so that no undo takes these archives for a run's
_PER_ARCHIVE = 200  # conversations. An archive is written anew when one of its records is superseded
Turns = Counter[tuple[str, bytes]]  # by session and digest


def _state(session: Session) -> tuple[object, ...]:
    return session.id, session.started_at, session.last_active, session.messages


def turns_in(rows: Iterable[Row]) -> Turns:
    messages = (row.as_dict() for row in rows if row.table == "messages")
    return Counter((each["session_id"], turns.digest(*text)) for each in messages for text in _texts_in(each))


def _texts_in(message: Json) -> Iterator[tuple[object, object]]:
    """The content and the reasoning. Each counts as a turn, since slimming can take one and leave the other."""
    yield message["role"], message["content"]
    for name in slimming.REASONING_TEXT:
        if message.get(name) and name not in slimming.marked(message):
            yield name, message[name]


def _said_in(record: Listed) -> Turns:
    return turns_in(record.archive.rows(record.entry))


class HeldRecords:
    """The whole records that the store's own archives have of some sessions. Inherited archives do not count."""

    def __init__(self, job: OpenedJob, ids: set[str]) -> None:
        self._job, self._ids = job, ids
        self._records: dict[str, list[Listed]] = {}
        self._states: set[tuple[object, ...]] = set()
        for each in Archived(job).own_records() if ids else ():
            if each.entry["record"] in WHOLE_RECORDS and not ids.isdisjoint(each.entry["ids"]):
                self._states.update(map(_state, each.conversation.members))
                for name in each.entry["ids"]:
                    self._records.setdefault(name, []).append(each)

    def _of(self, conversation: Conversation) -> list[Listed]:
        return list({id(each): each for name in conversation.ids for each in self._records.get(name, ())}.values())

    def changed_in(self, contents: Contents, doubted: Set[str] = frozenset()) -> list[Conversation]:
        """The held conversations of a copy, or of the store, that are `doubted` or that no record has in that state."""
        return [
            each
            for each in conversations.group(contents.sessions)
            if not self._ids.isdisjoint(each.ids)
            and each.total("messages")
            and all(map(sessions.is_clean_text, each.ids))
            and not (doubted.isdisjoint(each.ids) and self._states.issuperset(map(_state, each.members)))
        ]

    def only_in(self, contents: Contents, store: Contents) -> Iterator[tuple[Conversation, Turns]]:
        """Each of these conversations in a copy, with its turns that are neither in a record nor in the store."""
        for each in self.changed_in(contents, self._job.account.ever_slimmed):
            lacking = turns_in(contents.read(each.ids)) - turns_in(store.read(each.ids))
            for record in self._of(each):
                lacking = lacking and lacking - _said_in(record)
            if lacking:
                yield each, lacking

    def write(self, contents: Contents, wanted: Sequence[Conversation]) -> None:
        job = self._job
        job.places.require_archive_folder()
        for start in range(0, len(wanted), _PER_ARCHIVE):
            with archiver.new_archive(job, None, [], RUN_PREFIX, contents.missing) as output:
                for each in wanted[start : start + _PER_ARCHIVE]:
                    said: Turns = Counter()
                    output.add(_counting(contents.read(each.ids), said), partial(self._entry, each, said))

    def _entry(self, conversation: Conversation, said: Turns) -> Json:
        """It lasts as long as the hold, and supersedes the earlier records whose turns it has too."""
        earlier = (each for each in self._of(conversation) if each.entry["record"] == RecordKind.HELD)
        return {
            **archiver.entry(self._job, RecordKind.HELD, conversation, "hold", None),
            "children": {},
            "files": [],
            "key": os.urandom(8).hex(),
            "supersedes": [each.entry["key"] for each in earlier if not _said_in(each) - said],
        }


def _counting(rows: Iterable[Row], said: Turns) -> Iterable[Row]:
    for row in rows:
        said.update(turns_in([row]))
        yield row
