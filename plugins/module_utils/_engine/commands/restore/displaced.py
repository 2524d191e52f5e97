"""What putting a backup in place would take out of the store, and how it is to be kept."""

from __future__ import annotations

from collections.abc import Mapping, Set

from ...copies.erasures import Erasures
from ...model.plans import Fate
from ...model.reasons import Reason
from ...model.sessions import Conversation, Guards, Session, Snapshot
from ...rules.retention import classes, protection
from ...runtime.copies import archiver, coverage
from ...runtime.job import OpenedJob
from ...steps.restore.database import Displaced
from ...store.db import schema as schemas
from ...store.db.connection import Connection
from ...store.tables import messages, sessions


def find(
    job: OpenedJob,
    store: Connection,
    backup: Connection,
    coming: Mapping[str, Session],
    erased: Erasures,
    left_out: Set[str],
) -> Displaced:
    """`coming` are the backup's sessions, without those that are `left_out` of it."""
    schema = schemas.inspect(store)
    reading = sessions.read_all(store, schema)
    sizes, unfit, _of_messages = sessions.measure(store, schema)
    present = reading.sessions
    strays = {
        name: Session(name, last_active=messages.newest_time(store, name), messages=count)
        for name, count in reading.orphans.items()
        if sessions.is_clean_text(name)
    }
    ahead, behind = messages.differing(store, backup, (present.keys() & coming.keys()) | strays.keys())
    ahead |= (present.keys() - coming.keys()) | (strays.keys() & left_out)
    began = {name: each.started_at or each.last_active for name, each in {**strays, **present}.items()}
    lost = {name for name in ahead if not erased.covers(name, began[name])}

    snapshot = Snapshot(job.store.profile, present, Guards({}), sessions.missing_fields(schema), sizes=sizes)
    too_odd = {*reading.unreadable, *(name for name, reason in unfit.items() if reason is Reason.TOO_LARGE)}
    fates = [fate for fate in _fates(job, snapshot, lost) if fate.archive and too_odd.isdisjoint(fate.conversation.ids)]
    # Without its row, nothing shows whether a hold covers a session.
    keep = None if job.has_holds else job.settings.archive_keep
    orphans = [
        Fate(Conversation((strays[name],)), "orphans", None, archive_keep=keep)
        for name in sorted(lost & strays.keys() - too_odd)
    ]
    same = {name for name, each in present.items() if name in coming and each.same_row(coming[name])} - behind
    return Displaced(set(present), same, lost, fates, orphans, archiver.expected(fates, snapshot, {}))


def _fates(job: OpenedJob, snapshot: Snapshot, lost: set[str]) -> list[Fate]:
    settings = job.settings
    standings = protection.standings(snapshot, settings, job.now)
    held = coverage.of(job, snapshot).ids
    return [
        fate if held.isdisjoint(fate.conversation.ids) else fate._replace(archive=True, archive_keep=None)
        for fate in classes.fates(standings, settings.retention, snapshot, settings, job.now)
        if not lost.isdisjoint(fate.conversation.ids)
    ]
