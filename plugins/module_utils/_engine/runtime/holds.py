"""Holds and sensitive marks outlive the variables that set them, until a class of the same name sets them false."""

from __future__ import annotations

import json
from dataclasses import replace

from ..config.policy import RetentionClass
from ..model.plain import Json
from ..store import maintenance
from ..store.system import files
from .job import Job

FORMAT = 1
_MARKS = {"hold": (), "sensitive": ("archive", "archive_keep")}


def apply_recorded(job: Job, record: bool) -> None:
    """Add the recorded marks to the job's classes. With `record`, also save what the classes add or release."""
    path = maintenance.path(job.store, "holds.json")
    recorded: list[Json] = files.read_document(path, FORMAT).get("marks", [])
    classes = job.settings.retention
    released = {(rule.name, mark) for rule in classes for mark in _MARKS if getattr(rule, mark) is False}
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
    marks = sorted(standing + stated, key=_key)
    if marks != recorded and record:
        files.write_document(path, FORMAT, {"marks": marks})


def _key(mark: Json) -> tuple[str, str, str]:
    return mark["name"], mark["mark"], json.dumps(mark["match"], sort_keys=True)


def _as_class(mark: Json) -> RetentionClass:
    fields = {mark["mark"]: True, **{key: mark[key] for key in _MARKS[mark["mark"]]}}
    return RetentionClass(mark["name"], mark["match"], **fields)
