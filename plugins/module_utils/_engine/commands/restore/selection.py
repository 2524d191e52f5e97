"""Choosing, from a source that lists plain sessions, the conversations that a restore asks for."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import partial

from ...model.sessions import Session
from ...rules.retention import conversations, matching
from ...runtime.job import Job
from ...steps.restore.wanted import Copy, Wanted, states_of
from ...store.db.rows import Row
from .from_archives import add_originals


def among(
    job: Job,
    known: Mapping[str, Session],
    read: Callable[[list[str]], Iterator[Row]],
    missing: frozenset[str] = frozenset(),
    profile: str | None = None,
) -> Wanted:
    """All of them, if the options name none. Cells that we slimmed are looked for in the store's own archives."""
    ids, match = set(job.settings.ids), job.settings.match
    wanted = Wanted(parents={name: each.parent for name, each in known.items() if each.parent})
    children: dict[str, list[str]] = {}
    for child, parent in wanted.parents.items():
        children.setdefault(parent, []).append(child)
    for each in conversations.group(known):
        if (
            not (ids or match)
            or ids.intersection(each.ids)
            or matching.selects(match or {}, each, job.store.profile, missing)
        ):
            links = {child: name for name in each.ids for child in children.get(name, ())}
            wanted.copies.append(Copy(states_of(each.members), partial(read, each.ids), links, profile=profile))
    own, _unreadable = job.places.archives()
    add_originals(own, {name for copy in wanted.copies for name in copy.ids}, wanted)
    return wanted
