"""What a run must notice before it destroys anything: a clock that has jumped, sessions that vanished, an absent
folder.
"""

from __future__ import annotations

import os
import time
from contextlib import suppress

from ...config.needs import Need
from ...model.enums import Trouble
from ...model.errors import EngineError
from ...model.units import DAY, iso, some
from ...store.db import connection as db
from ...store.db import sessions
from ...store.notes import maintenance
from ..job import Job
from ..places import absence_remedy
from . import remote_record

LONGEST_GAP = 400 * DAY  # more than lies between two runs of a yearly schedule
CLOCK_WAIT = 14 * DAY
_SAMPLE = 64


def look(job: Job) -> None:
    _watch_the_clock(job)
    job.warn(
        *(
            f"{folder} holds copies of this store, and is not there. {absence_remedy(folder)}."
            for folder in job.places.absent()
        )
    )
    if job.settings.gone_folders:
        job.warn(
            "gone_folders is set, so copies in a folder that it names are forgotten if that is absent. "
            "Remove it after this run."
        )
    if not job.settings.database:
        with suppress(db.Error, EngineError):  # the command itself says what is wrong with such a store
            _call_the_roll(job)
    loss = job.memory.loss
    if loss and not job.needs(Need.UNDOING):
        job.outcome.details.missing_sessions = loss["sessions"]
        copies = [*loss["backups"], *loss.get("of_hermes", ())]
        snapshots = loss.get("snapshots")
        kept = f"The backups from before stay until the sessions are back or you delete those files: {some(copies)}"
        job.outcome.advise(
            Trouble.MISSING_SESSIONS,
            f"about {loss['sessions']} sessions, most of the store, were gone at {loss['time']}, and not by us. "
            "Bring them back with hermes_restore and missing=true. "
            f"{kept if copies else 'There is no backup of ours in reach'}."
            + (
                f" The remote's snapshots {some(snapshots)} stay too, until then or until restic forgets them."
                if snapshots
                else ""
            ),
        )


def _watch_the_clock(job: Job) -> None:
    memory, now = job.memory, min(job.now, time.time())  # a forecast is no jump
    believed = memory.clock or memory.last_success or now
    since = memory.clock_doubted if memory.clock_doubted and abs(now - memory.clock_doubted) < LONGEST_GAP else now
    if abs(now - believed) <= LONGEST_GAP or now - since >= CLOCK_WAIT:
        memory.clock, memory.clock_doubted = now, None
        return
    memory.clock, memory.clock_doubted, job.outcome.details.clock_jumped = believed, since, True
    job.warn(
        f"the clock has jumped from {iso(believed)} to {iso(now)}, so no backup is rotated, "
        "no archive expires and nothing goes "
        f"without an archive until {iso(since + CLOCK_WAIT)}. If the clock is wrong, set it, "
        "and undo this run with hermes_restore."
    )


def _call_the_roll(job: Job) -> None:
    memory = job.memory
    roster = memory.roster if memory.roster is not None else _roster_of_an_older_release(job)
    asked = {*roster, *(memory.loss["sample"] if memory.loss else ())}
    gone = asked - job.read(lambda connection: sessions.existing(connection, asked)) if asked else set()
    if gone and (memory.loss or _is_most(gone, roster)):
        from . import journal

        gone -= journal.departed(job).ids  # a killed run could not take a new roster
    if memory.loss:
        kept = [each.path for each in job.places.backups() if each.sequence <= memory.loss["sequence"]]
        theirs = [*filter(os.path.exists, memory.loss.get("of_hermes", ()))]
        remote = sorted(remote_record.own_snapshots(job).intersection(memory.loss.get("snapshots", ())))
        unsettled = (kept or theirs or remote or job.places.absent()) and _is_most(gone, memory.loss["sample"])
        memory.loss = {**memory.loss, "backups": kept, "of_hermes": theirs, "snapshots": remote} if unsettled else None
    if _is_most(gone, roster):
        memory.loss = {
            "time": iso(job.now),
            "sessions": round((memory.roster_of or len(roster)) * len(gone.intersection(roster)) / len(roster)),
            "sample": sorted(gone),
            # The counter also covers the backups in a folder that is absent now.
            "sequence": max([memory.sequence, *(each.sequence for each in job.places.backups())]),
            "backups": [each.path for each in job.places.backups()],
            "of_hermes": _copies_of_hermes(job),
            "snapshots": sorted(remote_record.own_snapshots(job)),
        }
    memory.roster = sorted(set(roster) - gone)


def _copies_of_hermes(job: Job) -> list[str]:
    """They may be all that is left of what vanished. The zips in the home hold every profile."""
    from ...store.copies import zips
    from ...store.hermes import clutter

    own = (job.store.file(each.name) for each in clutter.listed(job.store, clutter.COPIES))
    return sorted({*own, *(each.path for each in zips.listed(job.store, job.places.temp))})


def _is_most(gone: set[str], roster: list[str]) -> bool:
    count = len(gone.intersection(roster))
    return count >= 2 and 2 * count > len(roster)


def _roster_of_an_older_release(job: Job) -> list[str]:
    """Release 1.0.0 kept none, so its newest plain backup stands in."""
    plain = [each.path for each in job.places.backups() if each.owner is None and not each.path.endswith(".gz")]
    if not plain or not os.path.exists(maintenance.path(job.store, maintenance.HISTORY)):
        return []
    from . import journal

    with db.frozen(plain[0]) as backup:
        _count, ids = sessions.sample(backup, 1 << 62)
    departed = journal.departed(job)
    return sorted(set(ids) - departed.ids) if departed.complete else []


def take_roster(job: Job) -> None:
    """At the end of a real run. A roster that could not be called stays as it is."""
    with suppress(db.Error, EngineError, OSError):
        job.memory.roster_of, job.memory.roster = job.read(lambda connection: sessions.sample(connection, _SAMPLE))
