"""Holds, sensitive marks and the retention of backups outlive the variables that set them."""

from __future__ import annotations

import json
import time
from dataclasses import replace

from ...config.commands import COMMANDS, REMEMBERED
from ...config.options import Settings
from ...config.policy import RetentionClass
from ...copies.log import Happened
from ...model.plain import Json
from ..job import Job
from ..opened_store import OpenedStore

_MARKS = {"hold": (), "sensitive": ("archive", "archive_keep")}


def apply_recorded(job: Job, opened: OpenedStore) -> tuple[Settings, frozenset[str]]:
    """Record what the job's settings add or release.

    Returns those settings with what earlier runs recorded, and the names of the marks that are new.
    """
    classes, new = _marks(job, opened)
    return replace(job.settings, retention=classes, **_retention(job, opened)), new


def _marks(job: Job, opened: OpenedStore) -> tuple[tuple[RetentionClass, ...], frozenset[str]]:
    """A mark stands until a class of the same name sets it false. Editing its match only adds to it."""
    classes, new = job.settings.retention, set[str]()
    for name, mark in sorted(
        {(rule.name, mark) for rule in classes for mark in _MARKS if getattr(rule, mark) is False}
    ):
        _release(job, opened, name, mark)
    stated = [_as_noted(rule, mark) for rule in classes for mark in _MARKS if getattr(rule, mark)]
    for noted in stated:
        earlier = [each for each in opened.account.marks if _key(each.noted) == _key(noted)]
        if not any(noted.items() <= each.noted.items() for each in earlier):
            opened.record(Happened.MARKED, **noted, since=time.time())
            new.add(noted["name"])
            if earlier:  # a sensitive mark with other settings
                opened.record(Happened.RELEASED, of=[each.event for each in earlier])
    others = {_key(each.noted): each.noted for each in opened.account.marks}
    standing = [_as_class(noted) for key, noted in sorted(others.items()) if key not in map(_key, stated)]
    return (*classes, *standing), frozenset(new)


def _release(job: Job, opened: OpenedStore, name: str, mark: str) -> None:
    """A policy that was installed before a mark was placed cannot release it."""
    standing = [each for each in opened.account.marks if _key(each.noted)[:2] == (name, mark)]
    installed = job.request.circumstances.policy_time
    if installed is not None and any((each.noted["since"] or 0) > installed for each in standing):
        job.warn(
            f"the installed policy would release the {mark} mark {name!r}, which was set after it, so the mark stands. "
            "Run maintain.yml to install today's policy."
        )
    elif standing:
        opened.record(Happened.RELEASED, of=[each.event for each in standing])
        job.warn(f"the recorded {mark} mark {name!r} is released.")


def _retention(job: Job, opened: OpenedStore) -> Json:
    """An installed policy gives every limit, since it leaves out only those that are at their defaults."""
    settings, recorded = job.settings, opened.account.retention
    is_policy = job.request.circumstances.policy_time is not None
    taken = COMMANDS[job.request.command].options
    given = {
        name: getattr(settings, name) for name in REMEMBERED if name in settings.given or (is_policy and name in taken)
    }
    if "backup_count" in taken and not given.items() <= recorded.items():  # only these commands rotate
        opened.record(Happened.RETENTION, limits=given)
    return {name: recorded[name] for name in REMEMBERED if name in recorded.keys() - given}


def _as_noted(rule: RetentionClass, mark: str) -> Json:
    noted = {"name": rule.name, "mark": mark, "match": rule.match, **{key: getattr(rule, key) for key in _MARKS[mark]}}
    return dict(json.loads(json.dumps(noted)))


def _key(noted: Json) -> tuple[str, str, str]:
    return noted["name"], noted["mark"], json.dumps(noted["match"], sort_keys=True)


def _as_class(noted: Json) -> RetentionClass:
    fields = {noted["mark"]: True, **{key: noted[key] for key in _MARKS[noted["mark"]]}}
    return RetentionClass(noted["name"], noted["match"], **fields)
