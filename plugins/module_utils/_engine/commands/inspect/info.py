"""The hermes_sessions_info command: what happens to each conversation and when, and what the archives hold.

It only reads.
"""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from ...model.enums import BOOKKEEPING, WHOLE_RECORDS
from ...model.errors import StoreError
from ...model.facts import Info
from ...model.plain import ABSENT, Json
from ...model.plans import Fate, Plan
from ...model.sessions import Conversation
from ...model.text import searching
from ...model.units import iso
from ...rules.retention import conversations, matching, planning
from ...runtime import survey
from ...runtime.copies.archived import Archived, Listed
from ...runtime.job import Job, OpenedJob
from ...runtime.secrets import redactor_for
from ...runtime.survey import Survey
from ...store.archive.container import Archive
from ...store.copies import databases
from ...store.db import search
from ...store.db.connection import Connection
from ...store.index import archive_index
from ...store.index.archive_index import Index
from ...store.system import files
from . import search_copies


def inform(job: OpenedJob) -> None:
    settings = job.settings
    found, plan = _unplanned(job) if job.request.circumstances.is_in_a_hurry else _planned(job)
    shelved = Archived(job)
    with archive_index.reading(job.store, [each.path for each in shelved.archives]) as index:
        job.outcome.report = info = _conversations(job, found, plan, shelved, index)
    info.archives = [_archive(each) for each in shelved.archives]
    info.backups = [
        {"path": each.path, "time": iso(each.taken), "bytes": each.size, **_about(each)}
        for each in job.places.backups()
    ]
    if settings.remote:
        from ...runtime.off_host import remote

        listed = (each.snapshot for each in remote.searched(job))
        info.snapshots = [
            {"id": each.id, "time": iso(each.taken), "host": each.host, "scope": each.scope, **_about(each)}
            for each in listed
        ]
    if settings.clusters or settings.harnesses:
        job.read(lambda connection: _add_clusters(info, job, connection, found))
    if settings.verify == "none":
        job.warn(*map(str, shelved.damaged))
    else:
        from .verify import verify

        info.verified = verify(job, shelved, found)
        if info.verified.faults:
            raise StoreError(
                "; ".join(info.verified.faults), "Replace these files with good copies, and make a new backup"
            )


def _planned(job: OpenedJob) -> tuple[Survey, Plan]:
    from ...pipeline import planner
    from .. import advice

    found, plan = job.read(lambda connection: planner.decide(job, connection, planning.plan_maintain))
    job.warn(*plan.warnings, *planning.unchecked_match(job.settings, found.snapshot))
    advice.give(job, found, plan)
    advice.on_the_policy(job, found, plan)
    return found, plan


def _unplanned(job: OpenedJob) -> tuple[Survey, Plan]:
    """For a listing that shows no fates."""
    found = job.read(lambda connection: survey.take(job, connection))
    job.warn(*planning.unchecked_match(job.settings, found.snapshot))
    return found, Plan(kept=tuple(Fate(each, "", None) for each in conversations.group(found.snapshot.sessions)))


def _about(copy: object) -> Json:
    return {name: getattr(copy, name) for name in ("label", "schema", "sessions")}


def _conversations(job: OpenedJob, found: Survey, plan: Plan, shelved: Archived, index: Index) -> Info:
    settings, redactor, actions = job.settings, redactor_for(job), _actions(plan)
    saying = job.read(lambda connection: _saying(connection, found, settings.words)) if settings.words else []
    fates = [
        fate
        for fate in sorted((*plan.delete, *plan.kept), key=lambda each: each.conversation.last_active, reverse=True)
        if _passes(job, fate.conversation, found.snapshot.missing)
        and all(each.intersection(fate.conversation.ids) for each in saying)
    ]
    archived = islice(_archived(job, shelved, index), settings.id_limit) if settings.match or settings.words else ()
    return Info(
        conversations=redactor.value([_forecast(job, fate, actions) for fate in fates[: settings.id_limit]]),
        in_archives=redactor.value(list(archived)),
        in_copies=redactor.value(_in_copies(job, found, shelved, index))
        if settings.words or settings.everywhere
        else ABSENT,
        matched=len(fates),
        sessions=len(found.snapshot.sessions),
        messages=found.messages,
    )


def _in_copies(job: OpenedJob, found: Survey, shelved: Archived, index: Index) -> list[Json]:
    known = {name for name, each in found.snapshot.sessions.items() if each.messages}
    known |= index.sessions(WHOLE_RECORDS)
    unindexed = shelved.of(index.lacking)
    known.update(name for each in unindexed if each.entry["record"] in WHOLE_RECORDS for name in each.entry["ids"])
    return [
        {**describe(job, conversation, snippet), "kind": kept.kind, "path": kept.path}
        for kept, conversation, snippet in islice(search_copies.saying(job, known), job.settings.id_limit)
    ]


def _archive(archive: Archive) -> Json:
    size, expiry = files.size_of(archive.path), _time(archive.header.get("first_expiry"))
    return {
        "path": archive.path,
        "run": archive.run,
        "time": iso(archive.written),
        "bytes": size,
        "first_expiry": expiry,
    }


def _add_clusters(info: Info, job: OpenedJob, connection: Connection, found: Survey) -> None:
    from ..compactor.inventory import Candidates

    inventory, settings = Candidates(job, connection, found), job.settings
    groups = (
        inventory.clusters([each for each in inventory.selected() if not each.routine]) if settings.clusters else []
    )
    info.by_harness, info.clusters = inventory.by_harness(), [each._asdict() for each in groups[: settings.id_limit]]


def _time(moment: float | None) -> str | None:
    return iso(moment) if moment else None


def _passes(job: Job, conversation: Conversation, missing: frozenset[str]) -> bool:
    return not job.settings.match or matching.selects(job.settings.match, conversation, job.store.profile, missing)


def _saying(connection: Connection, found: Survey, words: Iterable[str]) -> list[set[str]]:
    titles = {name: str(each.title) for name, each in found.snapshot.sessions.items() if each.title}
    return [
        search.sessions_saying(connection, found.schema, word)
        | {name for name, title in titles.items() if searching.has_phrase(title, word)}
        for word in words
    ]


def _actions(plan: Plan) -> dict[str, list[str]]:
    steps = {
        "close": [change.conversation for change in plan.close],
        "export": [fate.conversation for fate in plan.delete if fate.export],
        "archive": [fate.conversation for fate in plan.delete if fate.archive],
        "prune": [fate.conversation for fate in plan.delete],
        "slim": [fate.conversation for fate in plan.slim],
        "hide": [change.conversation for change in plan.hide],
    }
    found: dict[str, list[str]] = {}
    for action, listed in steps.items():
        for conversation in listed:
            found.setdefault(conversation.id, []).append(action)
    return found


def describe(job: Job, conversation: Conversation, snippet: str | None = None) -> Json:
    return {
        "id": conversation.id,
        "ids": conversation.ids,
        "source": conversation.newest("source"),
        "messages": conversation.total("messages"),
        "last_active": _time(conversation.last_active),
        **({"title": conversation.newest("title")} if job.settings.titles else {}),
        **({"snippet": snippet} if snippet and job.request.circumstances.wants_text else {}),
    }


def _forecast(job: Job, fate: Fate, actions: dict[str, list[str]]) -> Json:
    return {
        **describe(job, fate.conversation, _snippet_in_the_store(job, fate.conversation)),
        "class": fate.rule,
        "fate": "keep" if fate.reason else "prune",
        "reason": fate.reason,
        "actions": actions.get(fate.conversation.id, []),
        "sensitive": fate.sensitive,
        **{name: _time(getattr(fate, name)) for name in ("hide_at", "slim_at", "delete_at")},
    }


def _snippet_in_the_store(job: Job, conversation: Conversation) -> str | None:
    if not (job.settings.words and job.request.circumstances.wants_text):
        return None
    return job.read(
        lambda connection: search_copies.says(
            databases.rows_only(connection).read(conversation.ids), job.settings.words
        )
    )


def _candidates(shelved: Archived, index: Index, phrases: Sequence[str]) -> Iterator[Listed]:
    """Newest first."""
    archives, order = (
        {each.path: each for each in shelved.archives},
        {each.path: at for at, each in enumerate(shelved.archives)},
    )
    indexed = (Listed(archives[path], entry) for path, entry in index.candidates(phrases))
    return heapq.merge(indexed, shelved.of(index.lacking), key=lambda each: order[each.archive.path])


def _archived(job: OpenedJob, shelved: Archived, index: Index) -> Iterator[Json]:
    seen, erased = set[tuple[str, ...]](), job.erasures
    for listed in _candidates(shelved, index, job.settings.words):
        entry = listed.entry
        key = (entry["record"], *entry["ids"])
        if entry["record"] in BOOKKEEPING or key in seen or not _passes(job, listed.conversation, listed.missing):
            continue
        if erased.keeps_out(listed.conversation):
            continue
        try:
            if (snippet := search_copies.says(listed.archive.items(listed.entry), job.settings.words)) is None:
                continue
        except StoreError as problem:
            job.warn(str(problem))
            continue
        seen.add(key)
        where = {"archive": listed.archive.path, "run": listed.archive.run, "record": entry["record"]}
        yield {
            **describe(job, listed.conversation, snippet),
            **where,
            "class": entry["class"],
            "keep_until": _time(entry["keep_until"]),
        }
