"""Choosing, from a source that lists plain sessions, the conversations that a restore asks for."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial

from ...copies.erasures import Erasures
from ...model.sessions import Conversation
from ...rules.retention import conversations, matching
from ...runtime.job import OpenedJob
from ...steps.restore.wanted import Copy, Wanted, states_of
from ...store.copies.kept import Contents


def among(job: OpenedJob, contents: Contents, path: str, profile: str | None = None) -> Wanted:
    """All of them, if the options name none."""
    ids, match = set(job.settings.ids), job.settings.match
    chosen = (
        each
        for each in conversations.group(contents.sessions)
        if not (ids or match)
        or ids.intersection(each.ids)
        or matching.selects(match or {}, each, job.store.profile, contents.missing)
    )
    return Wanted(list(copies_of(job.erasures, chosen, contents, path, profile)))


def copies_of(
    erasures: Erasures, chosen: Iterable[Conversation], contents: Contents, path: str, profile: str | None
) -> Iterator[Copy]:
    erased = erasures.kept_out_of(contents.sessions)
    children: dict[str | None, list[str]] = {}
    for session in contents.sessions.values():
        children.setdefault(session.parent, []).append(session.id)
    for each in chosen:
        links = {child: name for name in each.ids for child in children.get(name, ())}
        links.update((member.id, member.parent) for member in each.members if member.parent)
        yield Copy(
            states_of(each.members),
            partial(contents.read, each.ids),
            links,
            profile=profile,
            path=path,
            last_active=each.last_active,
            messages=each.total("messages"),
            is_erased=not erased.isdisjoint(each.ids),
        )
