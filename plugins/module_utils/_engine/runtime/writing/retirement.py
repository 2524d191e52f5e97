"""Taking whole conversations out of a store: archive, check again inside the transaction, delete."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext

from ...model.effects import Effects, Mark, Removal, leaving
from ...model.enums import Action
from ...model.errors import StoreError
from ...model.plans import Fate
from ...model.reasons import Reason
from ...model.sessions import Snapshot
from ...store.db import search
from ...store.db.connection import Connection
from ...store.hermes import transcripts
from ...store.hermes.gateway import markers
from ...store.hermes.transcripts import Files, Transcript
from ...store.tables import rows
from ..copies import archiver
from .write_context import WriteContext

_CHECKED_AT_ONCE = 5000  # conversations; their rows are read again for it


def effects_of(action: Action, fates: Sequence[Fate]) -> Effects:
    by_rule: dict[str, list[str]] = {}
    for fate in fates:
        by_rule.setdefault(fate.rule, []).extend(fate.conversation.ids)
    return Effects(
        [Mark(action, ids, rule) for rule, ids in by_rule.items()], counts=leaving(each.conversation for each in fates)
    )


def expected(action: Action, fates: Sequence[Fate], snapshot: Snapshot, owned: Files) -> Effects:
    """The effects if all of them go, with their archive and their files."""
    going, copied = effects_of(action, fates), archiver.expected(fates, snapshot, owned)
    removal = Removal(
        row_bytes=sum(snapshot.size_of(fate.conversation) for fate in fates),
        unarchived=max((fate.conversation.last_active for fate in fates if not fate.archive), default=0.0),
    )
    freed = sum(each.size for each in _files(fates, owned) if not each.spilled)
    return going._replace(
        marks=[*copied.marks, *going.marks], removal=removal, archive_bytes=copied.archive_bytes, removed_bytes=freed
    )


def _files(fates: Iterable[Fate], owned: Files) -> list[Transcript]:
    return [each for fate in fates for each in archiver.files_of(fate.conversation, owned)]


class Retirement:
    def __init__(self, site: WriteContext, action: Action, total: int) -> None:
        self.site, self.job, self.action, self.total = site, site.job, action, total
        self.gone: set[str] = set()
        self.skipped: dict[str, Reason] = {}
        self._fingerprints: Mapping[str, int] = {}
        self._archived_at: object = None  # the store's version

    def weigh(self, fate: Fate) -> int:
        return self.site.snapshot.size_of(fate.conversation)

    def archive(self, fates: Sequence[Fate]) -> None:
        site, wanted = self.site, [fate for fate in fates if fate.archive]
        self._archived_at = site.writer.version
        with site.keeping_room_to_write():
            self._fingerprints = archiver.write_conversations(
                self.job, site.writer.connection, site.writer.schema, wanted, site.files, weigh=self.weigh
            )
        site.note_spilled(_files(fates, site.files))
        ids = (name for fate in fates for name in fate.conversation.ids)
        self.job.opened.owe(pending_files={name: site.files[name] for name in ids if name in site.files} or None)

    def forget_files(self) -> None:
        self.job.opened.owe(pending_files=None)

    def removable(self, connection: Connection, fates: Sequence[Fate]) -> list[Fate]:
        going = []
        staying: set[str | None] = set()
        for start in range(0, len(fates), _CHECKED_AT_ONCE):
            some = fates[start : start + _CHECKED_AT_ONCE]
            fit = self.site.unchanged(connection, [fate.conversation for fate in some])
            fit -= self._unlike_archive(connection, [fate for fate in some if fate.conversation.id in fit])
            for fate in some:
                owner_stays = fate.conversation.owner in staying or fate.conversation.owner in self.skipped
                if fate.conversation.id in fit and not owner_stays:
                    going.append(fate)
                else:
                    staying.add(fate.conversation.id)
        return going

    def _unlike_archive(self, connection: Connection, fates: Sequence[Fate]) -> set[str]:
        """Those whose files or rows have changed since they were archived."""
        changed = {
            fate.conversation.id
            for fate in fates
            for each in archiver.files_of(fate.conversation, self.site.files)
            if transcripts.has_changed(self.job.store, each)
        }
        if self.site.writer.version == self._archived_at and not self.gone:
            return changed  # nobody has committed since, and neither have we
        for group in rows.grouped((fate for fate in fates if fate.archive), archiver.ids_of, self.weigh):
            read = rows.read_each(connection, self.site.writer.schema, [fate.conversation.ids for fate in group])
            for fate, found in zip(group, read):
                if rows.Fingerprint(found).value != self._fingerprints[fate.conversation.id]:
                    changed.add(fate.conversation.id)
        return changed

    def remove(
        self, connection: Connection, fates: Sequence[Fate], rebuild: bool = False, with_messages: bool = True
    ) -> None:
        schema = self.site.writer.schema
        members = [member for fate in fates for member in fate.conversation.members]
        with search.rebuilt_afterwards(connection, schema) if rebuild else nullcontext():
            counts = rows.delete(connection, schema, [member.id for member in members], with_messages)
        if schema.runtime.known:
            markers.retire(connection, (member.id for member in members), self.job.request.started)
        if counts != (len(members), sum(member.messages for member in members if with_messages)):
            raise StoreError(
                "a delete touched other rows than planned, and was rolled back",
                "Look for triggers that were added to the store",
            )

    def committed(self, fates: Sequence[Fate], deleted: Sequence[Fate] | None) -> None:
        """`deleted` is None if the transaction had to give way."""
        self.gone.update(fate.conversation.id for fate in deleted or ())
        reason = Reason.MAX_LOCK if deleted is None else Reason.CHANGED
        self.skipped.update((fate.conversation.id, reason) for fate in fates if fate.conversation.id not in self.gone)
        self.site.did(effects_of(self.action, deleted or ()))
        self.site.did(
            Effects(removed_bytes=transcripts.remove_unchanged(self.job.store, _files(deleted or (), self.site.files)))
        )
        self.job.progress("prune", len(self.gone) / self.total)
