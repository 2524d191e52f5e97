"""What Hermes's own prune leaves of a session for a week, and only its next prune would clear."""

from __future__ import annotations

from contextlib import suppress

from ..model.enums import TOMBSTONES
from ..model.plans import Plan
from ..model.storage import Store
from ..rules.retention import orphans
from ..store.db.connection import Connection
from ..store.hermes import guards
from ..store.hermes.gateway import markers
from ..store.system import holders
from . import survey
from .job import Job
from .survey import Survey


def expiry(job: Job) -> float:
    """Markers from before this may go. A gateway that began before a marker may still have the route."""
    gateways = map(holders.find, {job.store.path, Store(job.store.home, "default").path})
    return min(job.now - markers.LIFETIME, *map(holders.earliest_start, gateways))


def added_to(plan: Plan, job: Job, connection: Connection, found: Survey) -> Plan:
    """They are archived and removed like orphans. Where messages or files are left too, `orphans` decides."""
    due = markers.with_tombstones(connection).intersection(markers.expired(connection, job.now - markers.LIFETIME, ()))
    if due:
        with suppress(ValueError, OSError):  # the routes cannot be read, and they can wait
            due.intersection_update(
                markers.expired(connection, expiry(job), guards.named_in_route_files(job.store.home))
            )
            others = survey.leftovers(job.store, connection, found).keys() - {
                fate.conversation.id for fate in plan.orphans
            }
            left = survey.leftovers(job.store, connection, found, tombstones=True)
            fates = orphans.removable(
                {name: left[name] for name in due & left.keys() - others}, found.snapshot, job.settings, job.now
            )
            cleared = {fate.conversation.id: fate._replace(rule=TOMBSTONES) for fate in fates}
            return plan._replace(
                orphans=(*(fate for fate in plan.orphans if fate.conversation.id not in cleared), *cleared.values())
            )
    return plan
