"""The conversations that the compactor can see: a store's own, and on request those of other harnesses."""

from __future__ import annotations

import os
import zlib
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from ...copies import log_files
from ...model.errors import EngineError
from ...model.reasons import Reason
from ...model.sessions import Conversation, Session, local_chat
from ...rules.duplicates import similarity, vectors
from ...rules.retention import classes as retention
from ...rules.retention import matching, protection
from ...rules.retention.protection import Standing
from ...rules.text import digests
from ...rules.text.digests import Said
from ...runtime.job import OpenedJob
from ...runtime.secrets import redactor_for
from ...runtime.survey import Survey
from ...store.db.connection import Connection
from ...store.hermes import profiles
from ...store.tables import messages, rows, sessions

_KEPT_TURNS, _KEPT_CHARACTERS = 40, 20_000


class Known(NamedTuple):
    standing: Standing
    foreign: tuple[Said, ...] | None = None  # another harness's turns; its files are not read twice

    @property
    def conversation(self) -> Conversation:
        return self.standing.conversation

    @property
    def private(self) -> bool:
        """Nothing of it may leave the host or go into a summary."""
        return bool(self.standing.hold or self.standing.sensitive)

    @property
    def routine(self) -> bool:
        """Cron runs and delegates repeat themselves by design."""
        return bool(
            self.conversation.owner
            or retention.cron_job(self.conversation)
            or self.conversation.newest("source") in ("cron", "subagent", "tool")
        )

    @property
    def scope(self) -> Hashable:
        """Conversations of different users or chats never merge."""
        newest = self.conversation.newest
        platform = (
            None if self.foreign is not None or newest("source") in protection.LOCAL_SOURCES else newest("source")
        )
        if local_chat(newest("session_key")):  # each local conversation is a chat of its own
            return platform, newest("user"), None, None
        return platform, newest("user"), newest("chat_id"), newest("session_key")

    @property
    def stamp(self) -> str:
        """Changes when the conversation goes on."""
        state = self.conversation.ids, self.conversation.last_active, self.conversation.total("messages")
        return f"{zlib.crc32(ascii(state).encode()):08x}"


class Candidates:
    def __init__(self, job: OpenedJob, connection: Connection, found: Survey) -> None:
        self.job, self.connection, self.found = job, connection, found
        self.known = {
            each.conversation.id: Known(each) for each in protection.standings(found.snapshot, job.settings, job.now)
        }
        if job.settings.harnesses and self._takes_imports():
            self._add_foreign()

    def _takes_imports(self) -> bool:
        """Of several stores only the account's main one does, or each would get a copy."""
        store = self.job.store
        return not self.job.request.circumstances.several or (
            store.profile == "default" and store.home == os.path.realpath(os.path.expanduser("~/.hermes"))
        )

    def _add_foreign(self) -> None:
        from dataclasses import replace

        from ...store.harnesses import claude_code, opencode

        job, imported = self.job, self._imported()
        foreign, turns = {}, {}
        for name, reader in (("claude_code", claude_code.conversations), ("opencode", opencode.conversations)):
            for each in reader(os.path.expanduser("~"), job.warn) if name in job.settings.harnesses else ():
                key = f"{name}:{each.id}"
                if key not in imported and each.id not in imported:
                    ended = each.last_active
                    foreign[key] = Session(
                        key, name, None, each.started_at, ended, None, ended, len(each.turns), each.title, cwd=each.cwd
                    )
                    turns[key] = tuple(
                        (role, text[:_KEPT_CHARACTERS])
                        for role, text in (*each.turns[:6], *each.turns[6:][-_KEPT_TURNS:])
                    )
        for standing in protection.standings(
            replace(self.found.snapshot, sessions=foreign, missing=frozenset()), job.settings, job.now
        ):
            self.known[standing.conversation.id] = Known(standing, turns[standing.conversation.id])

    def _imported(self) -> set[str]:
        """By us into any profile of the home, or by Hermes's own import into this one."""
        names = {name for session in self.found.snapshot.sessions.values() for name in session.merged_from}
        for store in profiles.stores_in(self.job.store.home):
            with suppress(EngineError, OSError):
                names.update(log_files.noted_of(store).imported)
        return {*names, *sessions.imported_by_hermes(self.connection, self.found.schema)}

    def by_harness(self) -> dict[str, int]:
        return dict(
            Counter(
                "hermes" if each.foreign is None else each.conversation.newest("source") for each in self.known.values()
            )
        )

    def reason_to_stay(self, known: Known) -> Reason | None:
        """Why it is not merged."""
        standing, is_open = known.standing, any(each.is_open for each in known.conversation.members)
        own = Reason.SENSITIVE if standing.sensitive else Reason.OPEN if is_open else None
        return standing.protection or own or protection.against_retiring(known.conversation, self.job.now)

    def free(self, members: list[Known]) -> list[Known]:
        """Oldest first, without the protected. Empty if that leaves nothing to merge; one import alone will do."""
        for each in members:
            if reason := self.reason_to_stay(each):
                self.job.outcome.spare(each.conversation, reason)
        free = sorted(
            (each for each in members if not self.reason_to_stay(each)),
            key=lambda each: (each.conversation.last_active, each.conversation.id),
        )
        return free if len(free) > 1 or (self.job.settings.match and free and free[0].foreign is not None) else []

    def selected(self) -> list[Known]:
        """What `match` names; without it, everything but routine runs."""
        match, snapshot = self.job.settings.match, self.found.snapshot
        return [
            each
            for each in self.known.values()
            if each.standing.protection is not Reason.UNREADABLE_ID
            and (
                matching.selects(match, each.conversation, snapshot.profile, snapshot.missing)
                if match
                else not each.routine
            )
        ]

    def turns(self, known: Known) -> Iterator[Said]:
        return (
            iter(known.foreign)
            if known.foreign is not None
            else messages.turns_of(self.connection, self.found.schema, known.conversation.ids)
        )

    @cached_property
    def redact(self) -> Callable[[str], str]:
        return redactor_for(self.job).text

    def excerpt(self, known: Known, most: int | None = None) -> list[Said]:
        turns = islice(self.turns(known), most)
        return digests.excerpt(((role, text.encode(errors="replace").decode()) for role, text in turns), self.redact)

    def content_hash(self, known: Known) -> str:
        if known.foreign is not None:
            return f"{zlib.crc32(ascii(known.foreign).encode()):08x}"
        return f"{rows.fingerprint(self.connection, self.found.schema, known.conversation.ids):08x}"

    def documents(self, among: list[Known], turns: Callable[[Known], Iterable[Said]]) -> list[vectors.Document]:
        ordered = sorted(among, key=lambda each: (each.conversation.last_active, each.conversation.id))
        return [
            vectors.document(each.conversation.id, each.scope, each.conversation.newest("cwd"), turns(each))
            for each in ordered
        ]

    def clusters(self, among: list[Known]) -> list[similarity.Cluster]:
        return similarity.clusters(self.documents(among, self.turns), self.job.settings.similarity)

    def describe(self, known: Known) -> dict[str, str]:
        """A conversation as a proposal lists it."""
        title = known.conversation.newest("title")
        return {
            "id": known.conversation.id,
            "hash": self.content_hash(known),
            **({"title": self.redact(title)} if title else {}),
        }

    def unchanged(self, sessions: dict[str, str]) -> list[Known] | None:
        """A proposal's conversations, or None if any is gone or has changed since."""
        found = [self.known.get(name) for name in sessions]
        same = [each for each in found if each and self.content_hash(each) == sessions[each.conversation.id]]
        return same if len(same) == len(found) else None
