"""The gate before any change: what a decision was read through must be free of damage."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from ...model.errors import Overrun, Refusal
from ...model.plans import Plan
from ...rules.retention import protection
from ...store.backup import snapshot
from ...store.db import connection as db
from ...store.db import integrity
from ...store.db.connection import Connection
from ...store.hermes import profiles
from ..job import Job
from . import remedies


def require(job: Job) -> None:
    """Check the whole store, once in a job. Where the read would keep Hermes from writing, a copy is checked."""

    def check_in_place(connection: Connection) -> list[str] | None:
        blocks = job.settings.max_lock is not None and snapshot.keeps_writers_out(connection)
        return None if blocks else integrity.table_faults(connection, job.store)

    if job.findings.is_sound:
        return
    job.progress("check")
    if job.findings.early_check and job.findings.early_check.passed():
        job.findings.is_sound = True
        return
    faults = job.read(check_in_place)  # returned, not raised: a read that a writer disturbed is repeated
    if faults is None:
        with scratch_copy(job) as path, db.frozen(path) as copy:
            faults = integrity.table_faults(copy, job.store)
    integrity.require_none(faults)
    job.findings.is_sound = True


def require_routes(job: Job, plan: Plan) -> None:
    """Any profile's gateway can route a chat to this store, so a plan that touches chats rests on their routes too."""
    touched = [fate.conversation for fate in (*plan.removing, *plan.slim)]
    touched += [change.conversation for change in (*plan.close, *plan.hide, *plan.retitle)]
    if all(member.source in protection.LOCAL_SOURCES for each in touched for member in each.members):
        return
    for sibling in profiles.stores_in(job.store.home):
        with suppress(OSError, db.Error):  # a store that cannot be opened was warned of when the routes were read
            if sibling != job.store and (fault := db.read(sibling.path, integrity.route_fault)):
                raise Refusal(
                    f"the routes in {sibling.path} are damaged ({fault}), so chats in this store may be in use",
                    f"Mend profile {sibling.profile} first. {remedies.mend_it(job, sibling)}",
                )


def giving_way(job: Job, what: str) -> Callable[[float, bool], None]:
    """For the progress of a copy. Where its read blocks writers, as in DELETE journal mode, it keeps to max_lock."""
    limit, started = job.settings.max_lock, time.monotonic()

    def give_way(_done: float, blocking: bool) -> None:
        if blocking and limit is not None and time.monotonic() - started > limit * 0.8 and job.holders.held:
            raise Overrun(limit, what=f"in DELETE journal mode {what}")

    return give_way


@contextmanager
def scratch_copy(job: Job) -> Iterator[str]:
    """The path of a copy of the store in a folder of its own, which goes afterwards."""

    with job.places.scratch() as folder:
        path = os.path.join(folder, "state.db")
        job.read(lambda connection: snapshot.copy_database(connection, path, giving_way(job, "copying the store")))
        yield path
