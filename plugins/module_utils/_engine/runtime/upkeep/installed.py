"""The schedule that is installed in a home, and whether its runner is up to date."""

from __future__ import annotations

import json
import shlex

from ...model import release
from ...model.plain import Json
from ...model.storage import Store
from ...store.notes import maintenance
from ...store.system import files


def schedule(store: Store) -> Json:
    return files.read_document(maintenance.path(Store(store.home, "default"), "schedule.json"), maintenance.FORMAT)


def stale_runner(installed: Json) -> str | None:
    """An older runner destroys copies by older rules, whatever this release has recorded about them."""
    theirs = str(installed.get("release", release.UNRECORDED))
    if not installed or not release.is_older(theirs):
        return None
    variables = {
        "hermes_maintenance_schedule": installed["kind"],
        "hermes_maintenance_schedule_time": installed["time"],
    }
    return (
        f"its schedule runs release {theirs}, which lacks the safeguards of {release.VERSION}. To replace it, add "
        "your usual inventory and variables, which become its policy, to "
        f"`ansible-playbook maintain.yml -e {shlex.quote(json.dumps(variables))}`."
    )
