"""The hermes_rebuild command: make a store from another host's copies, with all that belongs to it."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack

from ...config.options import Settings
from ...copies import log_files
from ...copies.noted import Noted
from ...model.effects import Effects, Mark
from ...model.enums import Action
from ...model.errors import InputError, Refusal
from ...model.plain import ABSENT
from ...model.results import Available, Details
from ...model.storage import Store
from ...model.units import iso, some
from ...pipeline import executor
from ...rules.space import strategy
from ...runtime.job import Job, OpenedJob
from ...runtime.places import Folders, inside_shared
from ...steps.restore.database import Incoming, require_alone
from ...steps.restore.rebuild import Legacy, Rebuild
from ...store.archive import shelf
from ...store.archive.container import Archive
from ...store.backup import snapshot
from ...store.hermes import profiles
from ...store.notes import identity, maintenance
from ...store.remote.contents import SnapshotContents
from ...store.system import files
from ...store.tables import rows, sessions
from ..restore.incoming import copy_used, verified
from . import agent
from .origins import Origin


def rebuild(job: OpenedJob) -> None:
    found: list[Origin] = job.request.circumstances.origins[job.store.profile]
    if profiles.is_deleted(job.store):
        marker = os.path.join(job.store.home, "profiles", ".deleted", job.store.profile)
        raise Refusal(
            "Hermes has marked this profile as deleted, and would not show it", f"Remove {marker}, and run again"
        )
    listed = sorted(found, key=lambda each: each.taken, reverse=True)[: job.settings.id_limit]
    job.outcome.details.available = [Available(each.name, iso(each.taken), each.sessions) for each in listed]
    if _is_done(job, found):
        return
    origin = _choose(job, found)
    job.outcome.details.database = origin.name
    require_alone(job)
    with ExitStack() as resources:
        temp, kin = job.places.temp, [each for each in found if each.owner == origin.owner]
        successors = [
            each
            for each in _of_successors(job, origin, resources)
            if not log_files.is_of_a_clone(log_files.read(each), str(origin.owner), kin[0].store.folder)
        ]
        legacy = _legacy(job, origin, kin, _namesakes(successors, found), resources)
        for notes in (*legacy.notes, *successors):
            job.opened.borrow(log_files.read(notes))
        opened = origin.snapshot.database(temp) if origin.snapshot else snapshot.unpacked(origin.name, temp)
        incoming = verified(job, origin.name, resources.enter_context(opened), origin.snapshot)
        job.outcome.counts = incoming.counts
        needed = {"store": incoming.size + sum(map(files.size_of, legacy.archives)), "temp": incoming.size}
        strategy.require_room(needed, job.places.disks())
        job.outcome.details.database_copy = copy_used(origin.name, origin.snapshot)._replace(schema=incoming.schema)
        of_the_agent = agent.plan(job, _agent_snapshot(origin, kin, job.settings.at), incoming, resources)
        executor.execute(
            job, executor.Course([*of_the_agent, Rebuild(incoming, legacy, _effects(job.settings, incoming, legacy))])
        )


def _of_successors(job: Job, origin: Origin, resources: ExitStack) -> Iterator[Store]:
    """The notes of the stores that were rebuilt from the same one, for the holds and erasures that they have added."""
    shared = glob.escape(os.path.expanduser(job.settings.backup_dir or ""))
    for folder in sorted(glob.glob(f"{shared}/*/*/notes-*")) if shared else ():
        if (known := identity.recorded(folder)) and origin.owner in known.inherited:
            yield Store(folder, "default")
    listed = job.remote.listing.snapshots if job.settings.remote else []
    for each in {each.store: each for each in listed[::-1] if origin.owner in each.forerunners}.values():
        yield _notes_in(job.places, SnapshotContents(job.remote.repository, each), resources)


def _namesakes(successors: list[Store], found: list[Origin]) -> list[str]:
    """The identities of the successors that kept the host's name and path, and made no backup."""
    folders = {os.path.dirname(each.name) for each in found if not each.snapshot}
    known = (identity.recorded(each.folder) for each in successors if os.path.dirname(each.folder) in folders)
    return sorted({each.id for each in known if each} - {each.owner for each in found})


def _notes_in(places: Folders, contents: SnapshotContents, resources: ExitStack) -> Store:
    notes = Store(resources.enter_context(places.scratch()), "default")
    contents.copy_notes(maintenance.path(notes), log_files.CARRIED)
    return notes


def _agent_snapshot(origin: Origin, kin: list[Origin], at: float | None) -> SnapshotContents | None:
    """A backup has no files, so with one they come from the newest snapshot of that time."""
    return origin.snapshot or next(
        (each.snapshot for each in kin if each.snapshot and each.taken <= (at or each.taken)), None
    )


def _is_done(job: OpenedJob, found: list[Origin]) -> bool:
    """`Noted.rebuilt` has the `owner` that it came from, and until it is `done` one of its sessions as `witness`."""
    counts = job.read(rows.counts) if files.size_of(job.store.path) else None
    earlier = job.noted.rebuilt
    if counts and earlier and earlier.get("owner") in {each.owner for each in found}:
        arrived = job.read(lambda connection: sessions.existing(connection, earlier["witness"]))
        theirs = [each for each in found if each.owner != job.identity.id]
        is_same = "source" not in earlier or not theirs or _choose(job, theirs).name == earlier["source"]
        if is_same and (arrived or (earlier["done"] and (counts.messages or not earlier["witness"]))):
            job.outcome.counts = counts
            return True
    if counts and counts.messages:
        raise Refusal(
            f"it already has {counts.sessions} sessions, and a rebuild overwrites none",
            "Leave this profile out with profiles. Or stop Hermes, move state.db and its -wal file to another folder, "
            "rebuild, and add those sessions with restore.yml and src",
        )
    return False


def _choose(job: Job, found: list[Origin]) -> Origin:
    """A home that was wiped may have gone on as a new store under the same name, so there can be several."""
    at = job.settings.at
    possible = [each for each in found if at is None or each.taken <= at]
    if not possible:
        raise InputError(
            f"at: no copy is as old as {iso(at or 0)}", f"The oldest is from {iso(min(each.taken for each in found))}"
        )
    newest = {each.owner: each for each in reversed(possible)}.values()
    chosen = max(newest, key=lambda each: (bool(each.sessions) or each.took_over, each.taken))
    for other in (each for each in newest if each.taken < chosen.taken and each.owner and each.sessions):
        job.warn(
            f"an earlier store had this name, with {other.sessions} sessions. "
            f"For that one, set at: {iso(other.taken + 1)}."
        )
    if chosen.snapshot and chosen.snapshot.snapshot.after_loss:
        job.warn(f"most sessions had vanished before {chosen.name}. For an earlier copy, set at.")
    return chosen


def _legacy(job: OpenedJob, origin: Origin, kin: list[Origin], namesakes: list[str], resources: ExitStack) -> Legacy:
    """Whichever copy gives the rows, holds, erasures and archives are the newest that there are."""
    newest = next((each.snapshot for each in kin if each.snapshot), None)
    shared = next((os.path.dirname(each.name) for each in kin if not each.snapshot), None)
    notes = [log_files.beside_backups(shared, origin.owner)] if shared and origin.owner else []
    if newest:
        notes.insert(0, _notes_in(job.places, newest, resources))
    notes = [each for each in notes if log_files.carried_in(maintenance.path(each))]
    if not notes:
        job.warn("these backups have no holds, erasures or history beside them. Set the holds, and erase again.")
    known = identity.recorded(notes[-1].folder) if notes else None
    owners = (*filter(None, [origin.owner]), *(known.inherited if known else ()), *namesakes)
    noted = log_files.noted_of(notes[-1]) if notes else Noted()
    used = map(inside_shared, [shared, *noted.archive_folders, *noted.backup_folders] if shared else [])
    sources = noted.sources.union(used)
    archives = [each for each in _shared_archives(job, sources, owners) if noted.is_past(each.owner, each.sequence)]
    if namesakes:
        job.warn("a later store had this name, and made no backup. Only its archives, holds and erasures come along.")
    # An earlier store may still be running, so note the number of its last copy. Later ones are not ours to read.
    last = {name: 0 if name in namesakes else max(noted.sequence, *(each.order[0] for each in kin)) for name in owners}
    for name, sequence in (*((each.owner, each.sequence) for each in archives), (job.identity.id, job.noted.sequence)):
        if name in last:
            last[name] = max(last[name], sequence)
    highest = max(noted.sequence, job.noted.sequence, *last.values())
    noted = noted._replace(sequence=highest, sources=sources, handed_down={**last, **noted.handed_down})
    if not (newest or job.settings.archive_dir):
        job.warn("archive_dir is not set, so no archives come along.")
    if not origin.snapshot:
        job.warn("a backup holds no transcript files and no spilled tool output.")
    return Legacy(
        origin.owner, owners, origin.name, notes, noted, [each.path for each in archives], newest, origin.snapshot
    )


def _shared_archives(job: Job, sources: Iterable[str], owners: tuple[str, ...]) -> list[Archive]:
    """A store that was itself rebuilt kept its source's archives in its profile, so they come from that one again."""
    folders = (f"{job.settings.archive_dir}/{each}" for each in sorted(sources) if job.settings.archive_dir)
    archives, damaged = shelf.open_all(shelf.paths(map(os.path.expanduser, folders)))
    job.warn(*map(str, damaged))
    return [each for each in archives if each.owner in (None, *owners)]


def _effects(settings: Settings, incoming: Incoming, legacy: Legacy) -> Effects:
    out = sorted(incoming.erased)
    warnings = [f"{len(out)} sessions were erased and stay out: {some(out)}."] * bool(out)
    if legacy.newest:
        warnings.append(
            "the old host's snapshots can be restored from, and are never forgotten from here. "
            f"restic snapshots --tag store={legacy.owner} lists them."
        )
    return Effects(
        [Mark(Action.RESTORED, sorted(incoming.sessions))],
        changed=True,
        bytes_after=incoming.size,
        details=Details(left_erased=out[: settings.id_limit] or ABSENT),
        warnings=warnings,
    )
