"""The hermes_sessions_info command: what happens to each conversation and when, and what the archives hold. It only reads."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Iterator
from itertools import islice

from ..errors import StoreError
from ..model import Conversation, Fate, Json, Plan
from ..rules import matching, planning
from ..store import backups, files, search
from ..store.rows import Row
from ..units import iso
from . import advice, exporting, pipeline
from .catalog import BOOKKEEPING, Catalog, Listed
from .inventory import Inventory
from .job import Job
from .survey import Survey


def inform(job: Job) -> None:
    settings, details = job.settings, job.outcome.details
    found, plan = job.read(lambda connection: pipeline.make_plan(job, connection, planning.plan_maintain))
    job.warn(*plan.warnings, *planning.unchecked_match(settings, found.snapshot))
    advice.give(job, found, plan)
    saying = job.read(lambda connection: _saying(connection, found, settings.words)) if settings.words else None
    fates = [
        fate
        for fate in sorted(plan.delete + plan.kept, key=lambda each: each.conversation.last_active, reverse=True)
        if _passes(job, fate.conversation, found.snapshot.missing)
        and (saying is None or all(each.intersection(fate.conversation.ids) for each in saying))
    ]
    actions = _actions(plan)
    catalog = Catalog(job)
    listings = {
        "conversations": [_forecast(job, fate, actions) for fate in fates[: settings.id_limit]],
        "in_archives": list(islice(_archived(job, catalog), settings.id_limit)) if settings.match or settings.words else [],
    }
    details.update(exporting.redactor_for(job).value(listings))
    details.update(matched=len(fates), sessions=len(found.snapshot.sessions), messages=found.messages)
    details["archives"] = [
        {
            "path": each.path,
            "run": each.run,
            "time": iso(each.written),
            "bytes": files.size_of(each.path),
            "first_expiry": _time(each.header.get("first_expiry")),
        }
        for each in catalog.archives
    ]
    details["backups"] = [
        {"path": each.path, "time": iso(each.taken), "bytes": each.size} for folder in job.backup_folders for each in backups.listed(folder)
    ]
    if settings.clusters or settings.harnesses:
        details.update(job.read(lambda connection: _inventory(job, connection, found)))
    if settings.verify == "none":
        job.warn(*map(str, catalog.damaged))
    else:
        from .verifying import verify

        verify(job, catalog, found)


def _inventory(job: Job, connection: sqlite3.Connection, found: Survey) -> Json:
    inventory = Inventory(job, connection, found)
    groups = inventory.clusters([each for each in inventory.selected() if not each.routine]) if job.settings.clusters else []
    return {"by_harness": inventory.by_harness(), "clusters": [each._asdict() for each in groups[: job.settings.id_limit]]}


def _time(moment: float | None) -> str | None:
    return iso(moment) if moment else None


def _passes(job: Job, conversation: Conversation, missing: frozenset[str]) -> bool:
    return not job.settings.match or matching.selects(job.settings.match, conversation, job.store.profile, missing)


def _saying(connection: sqlite3.Connection, found: Survey, words: Iterable[str]) -> list[set[str]]:
    return [search.sessions_saying(connection, found.schema, word) for word in words]


def _actions(plan: Plan) -> dict[str, list[str]]:
    steps = {
        "close": [change[0] for change in plan.close],
        "export": [fate.conversation for fate in plan.delete if fate.export],
        "archive": [fate.conversation for fate in plan.delete if fate.archive],
        "prune": [fate.conversation for fate in plan.delete],
        "slim": [fate.conversation for fate in plan.slim],
        "hide": [change[0] for change in plan.hide],
    }
    found: dict[str, list[str]] = {}
    for action, conversations in steps.items():
        for conversation in conversations:
            found.setdefault(conversation.id, []).append(action)
    return found


def describe(job: Job, conversation: Conversation) -> Json:
    return {
        "id": conversation.id,
        "ids": conversation.ids,
        "source": conversation.newest("source"),
        "messages": conversation.total("messages"),
        "last_active": _time(conversation.last_active),
        **({"title": conversation.newest("title")} if job.settings.titles else {}),
    }


def _forecast(job: Job, fate: Fate, actions: dict[str, list[str]]) -> Json:
    return {
        **describe(job, fate.conversation),
        "class": fate.rule,
        "fate": "keep" if fate.reason else "prune",
        "reason": fate.reason,
        "actions": actions.get(fate.conversation.id, []),
        "sensitive": fate.sensitive,
        **{name: _time(getattr(fate, name)) for name in ("hide_at", "slim_at", "delete_at")},
    }


def _archived(job: Job, catalog: Catalog) -> Iterator[Json]:
    seen: set[tuple[str, ...]] = set()
    for listed in catalog:
        entry = listed.entry
        key = (entry["record"], *entry["ids"])
        if entry["record"] in BOOKKEEPING or key in seen or not _passes(job, listed.conversation, listed.missing):
            continue
        try:
            if job.settings.words and not _says(listed, job.settings.words):
                continue
        except StoreError as problem:
            job.warn(str(problem))
            continue
        seen.add(key)
        where = {"archive": listed.archive.path, "run": listed.archive.run, "record": entry["record"]}
        yield {**describe(job, listed.conversation), **where, "class": entry["class"], "keep_until": _time(entry["keep_until"])}


def _says(listed: Listed, words: Iterable[str]) -> bool:
    wanted = {word.casefold() for word in words}
    for item in listed.archive.items(listed.entry):
        cells = item.as_dict() if isinstance(item, Row) else getattr(item, "before", {})
        text = " ".join(str(cells.get(name) or "") for name in ("title", "content", "tool_calls")).casefold()
        wanted = {word for word in wanted if word not in text}
        if not wanted:
            return True
    return False
