"""Notice that most sessions have vanished, and not by us. Each run saves a sample of ids, which the next looks for."""

from __future__ import annotations

import os
from collections.abc import Collection
from contextlib import suppress

from ...config.commands import COMMANDS
from ...config.needs import Need
from ...copies.account import Loss
from ...copies.log import Happened
from ...model.enums import RecordKind, Trouble
from ...model.errors import EngineError
from ...model.units import iso, some
from ...store.copies.kept import Contents, Kept
from ...store.db import connection as db
from ...store.tables import sessions
from ..copies import journal
from ..job import Job, OpenedJob
from ..off_host import remote_record

_SAMPLE = 64


def check(job: OpenedJob) -> None:
    """Compare the store with the last sample, and warn of a loss that is not settled."""
    if job.opened.is_locked:
        save_sample(job)
    else:
        with suppress(db.Error, EngineError, OSError):  # the command itself says what is wrong with such a store
            _compare(job)
    loss = job.account.loss
    if loss and not job.needs(Need.UNDOING):
        job.outcome.details.missing_sessions = loss.sessions
        copies, snapshots = _copies_from_before(job, loss)
        kept = f"The backups from before stay until the sessions are back or you delete those files: {some(copies)}"
        remote = f" The remote's snapshots {some(snapshots)} stay too, until then or until restic forgets them."
        job.outcome.advise(
            Trouble.MISSING_SESSIONS,
            f"about {loss.sessions} sessions, most of the store, were gone at {loss.time}, and not by us. "
            "Bring them back with hermes_restore and missing=true. "
            f"{kept if copies else 'There is no backup of ours in reach'}.{remote if snapshots else ''}",
        )


def save_sample(job: OpenedJob) -> None:
    """At the end of a real run, and at its start in case it is killed.

    The old sample is compared first, so that no command can replace it unseen.
    """
    with suppress(db.Error, EngineError, OSError):
        _compare(job)
        count, sample = job.read(lambda connection: sessions.sample(connection, _SAMPLE))
        job.opened.note_later(roster=frozenset(sample), roster_of=count)


def _copies_from_before(job: OpenedJob, loss: Loss) -> tuple[list[str], list[str]]:
    """Those that are still there: the files, and the snapshots."""
    backups = [each.path for each in job.places.backups() if each.sequence <= loss.sequence]
    snapshots = sorted(name for name, sequence in remote_record.own_snapshots(job).items() if sequence <= loss.sequence)
    return [*backups, *filter(os.path.exists, loss.of_hermes)], snapshots


def _vanished(job: OpenedJob, sample: Collection[str]) -> set[str]:
    """The sampled ids that the store lacks, if that is most of those that we did not remove. Otherwise none."""
    gone = set(sample)
    # A store that is absent may only have been moved aside, unless a backup is about to take its place.
    if gone and (not job.settings.database or db.bytes_on_disk(job.store.path)):
        gone -= job.read(lambda connection: sessions.existing(connection, sample))
    ours = gone & journal.departed(job).ids if _is_most(len(gone), len(sample)) else set()
    return gone - ours if _is_most(len(gone - ours), len(sample) - len(ours)) else set()


def _settle(job: OpenedJob) -> None:
    """Settle the losses that are made good, latest first. None is while a folder of copies is absent."""
    while (loss := job.account.loss) and not job.places.absent():
        if _can_more_come_back(job, loss):
            return
        job.opened.record(Happened.SETTLED, of=loss.event)
    if not job.account.loss:
        job.opened.note_later(used_again=frozenset())


def _compare(job: OpenedJob) -> None:
    count, sample = job.noted.roster_of, job.noted.roster
    gone = _vanished(job, sample)
    if count is None and not gone:
        sample = _sample_from_a_backup(job)
        gone = _vanished(job, sample)
    _settle(job)
    job.opened.note_later(roster=sample - gone, roster_of=count or 0)
    if gone:
        job.opened.record(
            Happened.LOSS,
            time=iso(job.now),
            sessions=round((count or len(sample)) * len(gone) / len(sample)),
            sample=sorted(gone),
            sequence=job.noted.sequence,
            of_hermes=_copies_of_hermes(job),
        )


def _can_more_come_back(job: OpenedJob, loss: Loss) -> bool:
    """Look in the last backup and the last snapshot from before. The snapshot is fetched only once all else is back."""
    from ..copies import catalog

    paths, snapshots = _copies_from_before(job, loss)
    backup = next((each for each in job.places.backups() if each.sequence <= loss.sequence), None)
    if backup and _is_more_in(job, catalog.of_backup(job.places, backup)):
        return True
    if (paths or snapshots) and _vanished(job, loss.sample):
        return True
    if not snapshots:
        return False
    from ..off_host import remote

    listed = (catalog.of_snapshot(job, each) for each in remote.searched(job) if each.snapshot.id in snapshots)
    newest = next(listed, None)
    return newest is None or _is_more_in(job, newest)


def _is_more_in(job: OpenedJob, copy: Kept) -> bool:
    """Whether a copy cannot be read, or has sessions that are not back or whose ids Hermes has used anew."""
    from ...store.copies import databases
    from ..copies import catalog
    from ..copies.held_records import turns_in

    reused: set[str] = set()

    def only_there(earlier: Contents, store: Contents) -> list[str]:
        wanted = {name for name, each in earlier.sessions.items() if each.messages} - job.erasures.kept_out_of(
            earlier.sessions
        )
        present = wanted & store.sessions.keys()
        anew = (name for name in present if _began_anew(name, earlier, store))
        names = {name for name in anew if turns_in(earlier.read([name])) - turns_in(store.read([name]))}
        names |= job.noted.used_again & wanted - present  # the later session was pruned or deleted
        job.opened.note_later(used_again=job.noted.used_again | names)
        reused.update(names)
        return [*names, *(wanted - present - journal.departed(job).ids)]

    def compare(earlier: Contents) -> list[bool]:
        return [bool(job.read(lambda connection: only_there(earlier, databases.contents(connection))))]

    has_more = catalog.look_into(job, copy, compare) != [False]
    if reused:
        remedy = (
            "Rebuild into another home, with at set to that snapshot's time. Then forget the snapshot with restic"
            if copy.kind == "remote"
            else "Restore them into another profile with src, then delete that file"
        )
        job.warn(
            f"Hermes has used the ids {some(sorted(reused))} again since the loss, and their old "
            f"messages are only in {copy.path}. {remedy}."
        )
    return has_more


def _began_anew(name: str, earlier: Contents, store: Contents) -> bool:
    """Whether Hermes has used the id for a new session.

    The start time alone does not tell, since a salvage may have given the new session the row of the old one.
    """
    old, new = earlier.sessions[name], store.sessions[name]
    if old.started_at != new.started_at or old.last_active == new.last_active:
        return old.started_at != new.started_at
    times = (row.cell("timestamp") for row in store.read([name]) if row.table == "messages")
    return not any(isinstance(each, (int, float)) and each <= (old.last_active or 0.0) for each in times)


def _copies_of_hermes(job: Job) -> list[str]:
    """They may be all that is left of what vanished. The zips in the home hold every profile."""
    from ...store.copies import zips
    from ...store.hermes import clutter

    own = (job.store.file(each.name) for each in clutter.listed(job.store, clutter.COPIES))
    return sorted({*own, *(each.path for each in zips.listed(job.store, job.places.temp))})


def _is_most(count: int, total: int) -> bool:
    return count >= 2 and 2 * count > total


def _sample_from_a_backup(job: OpenedJob) -> frozenset[str]:
    """The newest backup serves as the sample if it is newer than the log, or after release 1.0.0, which saved none.

    A compressed backup of that release is unpacked only for a command that may destroy it.
    """
    own, writes = filter(job.places.may_own, job.places.backups()), COMMANDS[job.request.command].writes
    usable = (each for each in own if each.owner or writes or not each.path.endswith(".gz"))
    if not (backup := next(usable, None)) or not (departed := journal.departed(job)).complete:
        return frozenset()
    from ..copies import catalog
    from ..copies.archived import Archived

    ids = frozenset(catalog.look_into(job, catalog.of_backup(job.places, backup), lambda found: [*found.sessions]))
    archived = (each.entry["ids"] for each in Archived(job) if each.entry["record"] == RecordKind.CONVERSATION)
    return ids.difference(departed.ids, *archived)
