"""Holds and sensitive marks outlive the variables that set them, until a class of the same name sets them false."""

from __future__ import annotations

import json
import os
import time
from dataclasses import replace

from ..config.policy import RetentionClass
from ..model.plain import Json
from ..store.notes import maintenance
from ..store.system import files
from .job import Job

FORMAT = 1
_MARKS = {"hold": (), "sensitive": ("archive", "archive_keep")}


def apply_recorded(job: Job, record: bool) -> None:
    """Add the recorded marks to the job's classes. With `record`, also save what the classes add or release."""
    path = maintenance.path(job.store, maintenance.HOLDS)
    recorded: list[Json] = files.read_document(path, FORMAT).get("marks", [])
    classes = job.settings.retention
    released = _released(job, path, recorded)
    stated = [
        json.loads(
            json.dumps(
                {"name": rule.name, "mark": mark, "match": rule.match, **{key: getattr(rule, key) for key in extras}}
            )
        )
        for rule in classes
        for mark, extras in _MARKS.items()
        if getattr(rule, mark)
    ]
    # A class whose match was edited keeps its earlier match too: narrowing a hold is a release.
    standing = [
        each
        for each in recorded
        if (each["name"], each["mark"]) not in released and _key(each) not in map(_key, stated)
    ]
    job.settings = replace(job.settings, retention=(*classes, *map(_as_class, standing)))
    job.warn(
        *(
            f"the recorded {mark} mark {name!r} is released."
            for name, mark in released & {_key(each)[:2] for each in recorded}
        )
    )
    # A scheduled run only repeats its policy, so it leaves the time of a mark as it is.
    since = {_key(each): each.get("since") for each in recorded} if "policy_time" in job.request.extra else {}
    marks = sorted(standing + [{**each, "since": since.get(_key(each)) or time.time()} for each in stated], key=_key)
    if marks != recorded and record:
        files.write_document(path, FORMAT, {"marks": marks})


def _released(job: Job, path: str, recorded: list[Json]) -> set[tuple[str, str]]:
    """A policy that was installed before a mark was last set cannot release it."""
    asked = {(rule.name, mark) for rule in job.settings.retention for mark in _MARKS if getattr(rule, mark) is False}
    installed = job.request.extra.get("policy_time", float("inf"))
    newer = asked & {_key(each)[:2] for each in recorded if (each.get("since") or os.path.getmtime(path)) > installed}
    for name, mark in sorted(newer):
        job.warn(
            f"the installed policy would release the {mark} mark {name!r}, which was set after it, so the mark stands. "
            "Run maintain.yml to install today's policy."
        )
    return asked - newer


def _key(mark: Json) -> tuple[str, str, str]:
    return mark["name"], mark["mark"], json.dumps(mark["match"], sort_keys=True)


def _as_class(mark: Json) -> RetentionClass:
    fields = {mark["mark"]: True, **{key: mark[key] for key in _MARKS[mark["mark"]]}}
    return RetentionClass(mark["name"], mark["match"], **fields)
