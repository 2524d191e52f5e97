"""What is on record about a store: its identity, its log, and the work that is owed to it."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import Any

from ..copies import earlier_notes, log_files, noted
from ..copies.account import Account
from ..copies.log import Event, Happened, Log
from ..copies.noted import Noted
from ..model.storage import Store
from ..store.db import connection as db
from ..store.notes import identity, owed_work
from ..store.notes.owed_work import Owed
from ..store.tables import sessions
from . import lost_identity

_SPARE_SEQUENCES = 4


class OpenedStore:
    """Making one reads all of it, and raises if a part is damaged. So nothing is decided without it.

    Only under the store's lock does a change reach the disk. In a preview it stays in memory.
    """

    def __init__(self, store: Store, backup_folder: str, gone_folders: Iterable[str], is_locked: bool) -> None:
        self._store, self.is_locked = store, is_locked
        state, reading = owed_work.document(store), log_files.own_file(store)

        def has_its_past(store_ids: tuple[str, ...]) -> bool:
            found = Log(reading.events)
            if not set(store_ids[:-1]).issubset(log_files.writers(found)):
                return True  # the notes were imported, and are too old to tell
            before = log_files.noted_by(found, *store_ids) or earlier_notes.noted_in(store, state)
            return _has_any_of(store, before.roster)

        who = identity.recognise(
            store,
            has_its_past,
            lambda: lost_identity.clues(store, backup_folder, Log(reading.events)),
            partial(log_files.heirs, store, reading),
        )
        self.identity, self._last_sequence = who.identity, 0
        self._account: Account | None = None
        self._borrowed: list[Event] = []
        self.log = log_files.open_for(store, reading, who, backup_folder, is_locked)
        self.may_lack_events = len(reading.events) < len(self.log.events) or not reading.is_tidy
        self._logged = log_files.noted_by(self.log, who.identity.id)
        self.noted = self._logged or log_files.noted_by(self.log, *who.earlier) or earlier_notes.noted_in(store, state)
        if not self._logged:  # a new identity does not own the earlier one's shared archives
            self.note_later(searched_holds=frozenset())
        self.owed = owed_work.of(state)
        self._later_keys = {key: state[key] for key in state.keys() - {*Owed._fields, *earlier_notes.MOVED}}
        if who.is_clone:  # it keeps the holds and erasures, which can only protect
            self.owed = Owed(slices=self.owed.slices if _has_any_of(store, self.noted.roster) else None)
            self.note_later(last_change=None, running=None)
            if not who.identity.inherited:  # its source is alive, so the copies and the sessions are that one's
                of_rows = self.noted.restored, self.noted.hidden, self.noted.imported, self.noted.placeholders
                self.noted = Noted(*of_rows, cloned_from=self.noted.cloned_from.union(who.earlier))
        self._find_the_folders(tuple(os.path.expanduser(each) + "/" for each in gone_folders))
        if is_locked:  # the identity comes last: a clone that was killed before would otherwise keep its source's notes
            self.note()
            if self.owed != owed_work.of(state) or not state.keys().isdisjoint(earlier_notes.MOVED):
                owed_work.write(store, self.owed, self._later_keys)
            identity.save(store, self.identity)

    def _find_the_folders(self, gone: tuple[str, ...]) -> None:
        for name in ("archive_folders", "backup_folders", "source_folders"):
            moved = map(self.identity.relocated, getattr(self.noted, name))
            left = frozenset(each for each in moved if os.path.isdir(each) or not (each + "/").startswith(gone))
            self.note_later(**{name: left})

    @property
    def account(self) -> Account:
        """Its holds, erasures, losses and runs."""
        if not self._account:
            known = Log([*self.log.ordered(), *self._borrowed]) if self._borrowed else self.log
            self._account = Account(known.ordered(), self.identity.id)
        return self._account

    def record(self, kind: Happened, **facts: object) -> str:
        """Add an event to the log, with what has been noted since the last. Returns its id."""
        patch = noted.patch_between(self._logged or Noted(), self.noted)
        added = self.log.add(self.identity.id, kind, {**facts, "noted": patch} if patch or not self._logged else facts)
        self._logged, self._account = self.noted, self._account if kind is Happened.NOTED else None
        return added.id

    def note_later(self, **changes: Any) -> None:
        """Change fields of `noted`. That goes into the log with the next event, at the latest when the run ends."""
        self.noted = self.noted._replace(**changes)

    def note(self, **changes: Any) -> None:
        """Change fields of `noted`, and log that now."""
        self.note_later(**changes)
        if not self._logged or noted.patch_between(self._logged, self.noted):
            self.record(Happened.NOTED)

    def next_sequence(self, above: int) -> int:
        """The number of a new copy. Several are set aside at once, so that a run logs that only once."""
        self._last_sequence = 1 + max(above, self._last_sequence or self.noted.sequence)
        if self._last_sequence > self.noted.sequence:
            self.note(sequence=self._last_sequence + _SPARE_SEQUENCES)
        return self._last_sequence

    def owe(self, **changes: Any) -> None:
        """Change fields of `owed`."""
        before, self.owed = self.owed, self.owed._replace(**changes)
        if self.is_locked and self.owed != before:
            owed_work.write(self._store, self.owed, self._later_keys)

    def borrow(self, other: Log) -> None:
        """Heed the holds and erasures of another store's log. Only `begin_anew` writes its events into this one."""
        self._borrowed += other.ordered()
        self._account = None

    def begin_anew(self, inherited: tuple[str, ...], taken_over: Noted, **facts: object) -> None:
        """Become a new store, whose past is that of the `inherited` ones as far as the log has it now."""
        self.identity = self.identity._replace(id=os.urandom(8).hex(), inherited=inherited)
        self.log.merge(self._borrowed)
        self._logged, self.noted, self._last_sequence, self._borrowed = None, taken_over, 0, []
        self.record(Happened.BEGAN, **{"as": "rebuilt"}, of=inherited, **facts)
        identity.save(self._store, self.identity)


def _has_any_of(store: Store, ids: frozenset[str]) -> bool:
    """True also where there are none to look for, or the store cannot be read."""
    with suppress(db.Error, OSError):
        return not ids or bool(db.read(store.path, lambda connection: sessions.existing(connection, ids)))
    return True
