"""The worker's part of scheduling: the runner, what starts it, its policy, and the job in Hermes's own cron."""

from __future__ import annotations

import json
import os
import sys
import time
from contextlib import suppress
from functools import partial

from ...model.errors import EngineError
from ...model.plain import Json
from ...model.release import VERSION
from ...model.storage import Store
from ...pipeline import executor
from ...runtime.request import Request
from ...store.hermes import cron as hermes_cron
from ...store.notes import maintenance
from ...store.notes.runner_files import CREDENTIALS, FORMAT, POLICY, RUNNER, SCHEDULE
from ...store.system import bundle, files, trust
from ...store.system.failures import explain
from . import starter

FILES = (RUNNER, starter.NAME, POLICY, CREDENTIALS, SCHEDULE)


def install(request: Request) -> Json:
    """The request's schedule has a `kind`, `time`, `check_time`, `deliver`, `policy` and `secrets`."""
    root, schedule = Store(request.home, "default"), request.circumstances.schedule
    report: Json = {"profile": "default", "path": maintenance.path(root, RUNNER), "status": "ok", "warnings": []}
    report.update(changed=False, policy_changes=[], is_schedule=True)
    try:
        if os.geteuid() == 0 and (weak := trust.weak_spot(files.existing_ancestor(report["path"]))):
            raise EngineError(
                f"another account can change {weak}, so root will not run a file from there",
                "Make that path writable by root alone",
            )
        wanted = _wanted_files(root, schedule, report)
        changes = [partial(_put, path, content) for path, content in wanted.items() if files.content(path) != content]
        jobs = []
        for name, when in _hermes_jobs(schedule).items():
            job = {"time": when, "deliver": schedule["deliver"]} if when else None
            if not hermes_cron.is_as_wanted(root, name, job):
                jobs.append(partial(hermes_cron.set_job, root, name, job))
        if (changes or jobs) and schedule["kind"] == "hermes":  # first, so that a runner that cannot start gets no job
            changes.append(partial(_prove, report["path"]))
        changes += jobs
        report["changed"] = bool(changes)
        executor.perform(request, changes)
    except (EngineError, OSError) as error:
        report.update(status="failed", reason=str(explain(error)))
    return report


def _prove(runner: str) -> None:
    """As Hermes's cron starts it. The host proves the other schedules."""
    import subprocess

    done = subprocess.run(
        [sys.executable, "-I", runner, "selftest"], capture_output=True, text=True, errors="replace", check=False
    )
    if done.returncode:
        raise EngineError(f"a trial start of the runner failed ({done.stderr.strip()[-300:].removesuffix('.')})")


def _hermes_jobs(asked: Json) -> dict[str, str | None]:
    """When each is to fire, or None if it is not to be there."""
    times = {hermes_cron.RUN: asked.get("time"), hermes_cron.CHECK: asked.get("check_time")}
    return {} if asked["kind"] == "keep" else times if asked["kind"] == "hermes" else dict.fromkeys(times)


def _wanted_files(root: Store, asked: Json, report: Json) -> dict[str, bytes | None]:
    """None for a file that should not be there."""
    runner, start, policy, credentials, schedule = (maintenance.path(root, name) for name in FILES)
    scripts = {
        hermes_cron.script_path(root, name): hermes_cron.script(name) if when else None
        for name, when in _hermes_jobs(asked).items()
    }
    if asked["kind"] == "none":
        return dict.fromkeys((runner, start, policy, credentials, schedule, *scripts))
    if asked["kind"] == "keep":  # only the runner is brought up to date
        noted = files.document(FORMAT, {**_document(schedule), "release": VERSION})
        return {runner: bundle.zipapp(), schedule: noted}
    report["policy_changes"] = _changes(_document(policy).get("options"), asked["policy"]["options"])
    earlier, stated = _document(schedule), {"kind": asked["kind"], "time": asked["time"]}
    delivery = {"deliver": asked["deliver"]} if asked["kind"] == "hermes" else {}
    installed = earlier["installed"] if "installed" in earlier and stated.items() <= earlier.items() else time.time()
    return {
        runner: bundle.zipapp(),
        start: starter.script(sys.executable, str(asked["policy"]["options"].get("notify_command") or "")),
        credentials: files.document(FORMAT, asked["secrets"]) if asked.get("secrets") else None,
        policy: files.document(FORMAT, asked["policy"]),
        schedule: files.document(FORMAT, {**stated, **delivery, "installed": installed, "release": VERSION}),
        **scripts,
    }


def _document(path: str) -> Json:
    """A damaged one is about to be replaced."""
    with suppress(EngineError):
        return files.read_document(path, FORMAT)
    return {}


def _changes(old: Json | None, new: Json) -> list[str]:
    if not isinstance(old, dict):
        return ["a policy is installed for scheduled runs"]

    def written(options: Json, name: str) -> str:
        return json.dumps(options[name], ensure_ascii=False) if name in options else "the default"

    return [
        f"{name}: {written(old, name)} -> {written(new, name)}"
        for name in sorted({*old, *new})
        if old.get(name) != new.get(name)
    ]


def _put(path: str, content: bytes | None) -> None:
    if content is None:
        files.remove(path)
        return
    with files.writing(path, note=True) as output:
        output.write(content)
