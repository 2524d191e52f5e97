"""Which conversations hermes_compact proposes to merge, and what it says of them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from typing import NamedTuple

from ...config.options import Settings
from ...config.proposals import LIKELY
from ...model.plain import Json
from ...rules.duplicates import meaning, vectors
from ...rules.duplicates.similarity import Cluster
from ...rules.text import digests, titles
from .inventory import Candidates, Known

_MOST_LIKELY = 1000  # in a store; nobody reviews more at once
_EMBEDDED_TURNS = 3


class Group(NamedTuple):
    members: list[Known]
    about: Json


def method(settings: Settings) -> Json:
    """What was found apart by one method may well group by another."""
    return {"similarity": settings.similarity, **({"model": settings.neighbours.model} if settings.neighbours else {})}


def to_embed(inventory: Candidates) -> list[Json]:
    """For the controller. Users, chats and folders leave the host as numbers, with 0 for no folder."""
    public = [] if inventory.job.settings.match else [each for each in inventory.selected() if not each.private]
    documents = inventory.documents(public, lambda each: inventory.excerpt(each, _EMBEDDED_TURNS))
    scopes: dict[Hashable, int] = {}
    folders: dict[str, int] = {"": 0}
    return [
        {
            "id": each.id,
            "scope": scopes.setdefault(each.scope, len(scopes)),
            "folder": folders.setdefault(each.cwd or "", len(folders)),
            "digest": text,
        }
        for each, text in zip(documents, vectors.gists(documents))
        if text
    ]


def groups(inventory: Candidates) -> tuple[list[Group], list[Cluster]]:
    """The sure groups and the likely pairs."""
    job, selected = inventory.job, inventory.selected()
    if job.settings.match:
        scopes: dict[Hashable, list[Known]] = defaultdict(list)
        for each in selected:
            scopes[each.scope].append(each)
        if len(scopes) > 1:
            job.warn(f"match names conversations of {len(scopes)} different users or chats, which are merged apart.")
        return [Group(members, {"reason": "named by match"}) for members in scopes.values()], []
    if told := job.settings.neighbours:
        documents = inventory.documents(selected, inventory.turns)
        sure, likely = meaning.tiers(documents, told.closeness(job.store.path), told.model, job.settings.similarity)
    else:
        sure, likely = inventory.clusters(selected), []
    noted = dict(job.noted.apart or {})
    stamps = set(noted.pop("stamps", ()))
    apart = stamps if noted == method(job.settings) else set()
    return [
        group
        for group in (_group(inventory, each) for each in sure)
        if not apart.issuperset(each.stamp for each in group.members if not inventory.reason_to_stay(each))
    ], likely


def _group(inventory: Candidates, cluster: Cluster) -> Group:
    return Group([inventory.known[name] for name in cluster.ids], {"score": cluster.score, "reason": cluster.reason})


def propose(inventory: Candidates) -> list[Json]:
    if inventory.job.settings.digests:
        return to_embed(inventory)
    sure, likely = groups(inventory)
    entries = [_entry(inventory, Group(free, each.about)) for each in sure if (free := inventory.free(each.members))]
    pairs = [_group(inventory, each) for each in likely]
    pairs = [each for each in pairs if not any(map(inventory.reason_to_stay, each.members))]
    if len(pairs) > _MOST_LIKELY:
        inventory.job.warn(
            f"of {len(pairs)} likely pairs the best {_MOST_LIKELY} are proposed. Others move up as these are merged."
        )
    return entries + [_entry(inventory, each, likely=True) for each in pairs[:_MOST_LIKELY]]


def _entry(inventory: Candidates, group: Group, likely: bool = False) -> Json:
    """A likely pair has no summary yet, because it may be joined with others."""
    excerpts = [inventory.excerpt(each) for each in group.members]
    named = (each.conversation.newest("title") for each in reversed(group.members))
    kept = next((inventory.redact(titles.base(each)) for each in named if not titles.is_junk(each)), None)
    title = kept or titles.from_text(text for excerpt in excerpts for _role, text in excerpt) or "Merged conversations"
    return {
        **({"enabled": False, "tier": LIKELY, "openings": list(map(digests.opening, excerpts))} if likely else {}),
        "store": inventory.job.store.path,
        "title": titles.clean(title),
        **group.about,
        "sessions": [inventory.describe(each) for each in group.members],
        **({} if likely else {"summary": digests.summary(digests.extract(excerpts))}),
        "digest": digests.for_model(excerpts),
    }
