"""The report as JSON, CSV and job artifacts, and the figures as every form writes them."""

from __future__ import annotations

import calendar
import csv
import io
import json
import time
from typing import Any

from ...module_utils._engine.model.plain import Json
from ...module_utils._engine.model.units import net_text, signed_size, size_text
from .model import FORMAT, STATES, FindingKind, HostStatus, Report, read_store

TITLES = {
    "run": "Maintenance run",
    "preview": "Preview: nothing was changed, and sizes are estimates",
    "report": "Read-only report",
}
_CSV_COLUMNS = tuple(key for key, value in read_store("", {}).items() if not isinstance(value, (list, dict)))
UNKNOWN = "unknown"


def size(value: float | None) -> str:
    return UNKNOWN if value is None else size_text(value)


def net(value: float | None) -> str:
    return UNKNOWN if value is None else signed_size(value)


def room(change: float | None) -> str:
    """A net change in disk use, in words that need no sign."""
    return UNKNOWN if change is None else net_text(change)


def room_at_age(age: Json) -> str:
    """An age has sessions but no sizes where its run would be refused."""
    return "no room to run" if age["sessions"] is not None and age["net_bytes"] is None else room(age["net_bytes"])


def counted(number: float, noun: str) -> str:
    return f"{count(number)} {noun}{'' if number == 1 else 's'}"


def count(value: float | None) -> str:
    return UNKNOWN if value is None else f"{value:,.0f}"


def known(summed: Json, key: str) -> Any:
    """A sum over stores, or None if none of them gave the figure."""
    return None if summed["unknown"].get(key, 0) == summed["stores"] else summed[key]


def last_backup(row: Json) -> str:
    return row["last_backup"][:10] or ("none" if row["backups_known"] else UNKNOWN)


def age_of(moment: str, report: Report) -> float | None:
    """Seconds from an ISO time to the time of the report."""
    try:
        return max(0, (report.now or time.time()) - calendar.timegm(time.strptime(moment, "%Y-%m-%dT%H:%M:%SZ")))
    except ValueError:
        return None


def backup_age(store: Json, report: Report) -> float | None:
    """Of the newest backup, or without one of the newest snapshot in the remote."""
    return age_of(store["last_backup"] or store["last_remote"], report)


def rows(report: Report) -> list[Json]:
    """Every store, and a row for each host that has none. Those that need attention come first."""
    found = []
    for host in report.hosts:
        found += host.stores or [
            {
                **read_store(host.name, {"reason": host.reason}),
                "status": FindingKind.NO_STORE if host.status is HostStatus.OK else host.status,
                "attention": host.state,
                "state": host.state,
                "kinds": host.kinds,
            }
        ]
    return sorted(found, key=rank)


def rank(row: Json) -> tuple[int, int]:
    return STATES.index(row["state"]), list(FindingKind).index(row["kinds"][0]) if row["kinds"] else 0


def artifacts(report: Report) -> Json:
    """AWX hands artifacts to the next job of a workflow as variables, so a preview sets the `now` of the job that
    applies it.
    """
    found: Json = {"hermes_report": {**_about(report), "totals": report.totals(), "hosts": report.by_host()}}
    if report.mode == "preview" and report.now:
        found["hermes_maintenance_now"] = report.now
    return found


def _about(report: Report) -> Json:
    return {"format": FORMAT, "mode": report.mode, "generated": report.generated, "now": report.now, "run": report.run}


def as_json(report: Report) -> str:
    document = {
        **artifacts(report)["hermes_report"],
        "attention": [vars(each) for each in report.attention],
        "stores": report.stores,
        "holds": report.holds,
        "schedules": [{"host": host.name, **each} for host in report.hosts for each in host.schedules],
        "known_homes": report.known_homes,
    }
    return json_text(document)


def json_text(document: Json) -> str:
    return json.dumps(document, indent=1) + "\n"


def as_csv(report: Report) -> str:
    out = io.StringIO()
    writer = csv.writer(out, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(_CSV_COLUMNS)
    writer.writerows([no_formula(row[key]) for key in _CSV_COLUMNS] for row in rows(report))
    return out.getvalue()


def no_formula(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
