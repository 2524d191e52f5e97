"""Holds, sensitive marks and the retention of backups outlive the variables that set them."""

from __future__ import annotations

import json
import time
from dataclasses import replace

from ...config.commands import COMMANDS, REMEMBERED
from ...config.policy import RetentionClass
from ...copies.log import Happened
from ...model.plain import Json
from ..job import Job

_MARKS = {"hold": (), "sensitive": ("archive", "archive_keep")}


def apply_recorded(job: Job) -> None:
    """Record what the job's settings add or release, and add to them what earlier runs recorded."""
    _apply_marks(job)
    _apply_retention(job)


def _apply_marks(job: Job) -> None:
    """A mark stands until a class of the same name sets it false. Editing its match only adds to it."""
    classes = job.settings.retention
    for name, mark in sorted(
        {(rule.name, mark) for rule in classes for mark in _MARKS if getattr(rule, mark) is False}
    ):
        _release(job, name, mark)
    stated = [_as_noted(rule, mark) for rule in classes for mark in _MARKS if getattr(rule, mark)]
    for noted in stated:
        earlier = [each for each in job.account.marks if _key(each.noted) == _key(noted)]
        if not any(noted.items() <= each.noted.items() for each in earlier):
            job.record(Happened.MARKED, **noted, since=time.time())
            job.new_marks.add(noted["name"])
            if earlier:  # a sensitive mark with other settings
                job.record(Happened.RELEASED, of=[each.event for each in earlier])
    others = {_key(each.noted): each.noted for each in job.account.marks}
    standing = [_as_class(noted) for key, noted in sorted(others.items()) if key not in map(_key, stated)]
    job.settings = replace(job.settings, retention=(*classes, *standing))


def _release(job: Job, name: str, mark: str) -> None:
    """A policy that was installed before a mark was placed cannot release it."""
    standing = [each for each in job.account.marks if _key(each.noted)[:2] == (name, mark)]
    installed = job.request.circumstances.policy_time
    if installed is not None and any((each.noted["since"] or 0) > installed for each in standing):
        job.warn(
            f"the installed policy would release the {mark} mark {name!r}, which was set after it, so the mark stands. "
            "Run maintain.yml to install today's policy."
        )
    elif standing:
        job.record(Happened.RELEASED, of=[each.event for each in standing])
        job.warn(f"the recorded {mark} mark {name!r} is released.")


def _apply_retention(job: Job) -> None:
    """An installed policy gives every limit, since it leaves out only those that are at their defaults."""
    settings, recorded = job.settings, job.account.retention
    is_policy = job.request.circumstances.policy_time is not None
    taken = COMMANDS[job.request.command].options
    given = {
        name: getattr(settings, name) for name in REMEMBERED if name in settings.given or (is_policy and name in taken)
    }
    if "backup_count" in taken and not given.items() <= recorded.items():  # only these commands rotate
        job.record(Happened.RETENTION, limits=given)
    job.settings = replace(settings, **{name: recorded[name] for name in REMEMBERED if name in recorded.keys() - given})


def _as_noted(rule: RetentionClass, mark: str) -> Json:
    noted = {"name": rule.name, "mark": mark, "match": rule.match, **{key: getattr(rule, key) for key in _MARKS[mark]}}
    return dict(json.loads(json.dumps(noted)))


def _key(noted: Json) -> tuple[str, str, str]:
    return noted["name"], noted["mark"], json.dumps(noted["match"], sort_keys=True)


def _as_class(noted: Json) -> RetentionClass:
    fields = {noted["mark"]: True, **{key: noted[key] for key in _MARKS[noted["mark"]]}}
    return RetentionClass(noted["name"], noted["match"], **fields)
