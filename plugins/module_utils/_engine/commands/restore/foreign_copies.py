"""Fit conversations that come from another profile to this one."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from ...model.units import some
from ...runtime.job import Job
from ...steps.restore import unslim
from ...steps.restore.wanted import Copy, Wanted
from ...store.archive.records import Item
from ...store.db import schema as schemas
from ...store.db.connection import Connection
from ...store.hermes.gateway import adoption, receipts
from ...store.tables import relocation
from ...store.tables.rows import Row


def rename_profile(wanted: Wanted, profile: str) -> None:
    def items(copy: Copy, old: str) -> Iterator[Item]:
        return (relocation.of_row(item, old, profile) if isinstance(item, Row) else item for item in copy.read())

    wanted.copies = [
        each._replace(read=partial(items, each, each.profile)) if each.profile and each.profile != profile else each
        for each in wanted.copies
    ]


def adopt_foreign(job: Job, connection: Connection, wanted: Wanted) -> None:
    """A local conversation whose receipt does not hold here comes back as one that Hermes adopts."""
    has_runtime = schemas.inspect(connection).runtime.known
    homes = receipts.homes_named(connection) if has_runtime else set()
    names: dict[str, str] = {}
    for position, copy in enumerate(wanted.copies):
        profile = job.store.profile
        namespace = None if copy.profile == profile else {"default": "main", "main": "main~"}.get(profile, profile)
        rows = (item for item in copy.read() if isinstance(item, Row))
        if any(state.local for state in copy.states) and not (
            has_runtime and adoption.has_a_receipt_here(connection, rows, namespace, homes)
        ):
            names.update((state.id, adoption.fresh_id(state.id, state.started_at)) for state in copy.states)
            states = tuple(state._replace(id=names[state.id], local=False) for state in copy.states)
            children = {child: names.get(parent, parent) for child, parent in copy.children.items()}
            wanted.copies[position] = copy._replace(
                states=states, children=children, read=partial(_items, copy, wanted, names)
            )
    renamed = {old: new for old, new in names.items() if old != new}
    if renamed:
        job.outcome.details.adopted = dict(list(renamed.items())[: job.settings.id_limit])
        job.warn(
            f"Hermes ties a local session to its profile, so here they have new ids: {some(sorted(renamed.values()))}."
        )


def _items(copy: Copy, wanted: Wanted, names: dict[str, str]) -> Iterator[Item]:
    rows = unslim.overlaid((item for item in copy.read() if isinstance(item, Row)), copy.ids, wanted)
    yield from filter(None, (adoption.adopted(row, names) for row in rows))
    yield from (item for item in (copy.read() if copy.files else ()) if not isinstance(item, Row))
