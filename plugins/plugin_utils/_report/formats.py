"""The report as JSON, CSV, Markdown, a table for the terminal, and job artifacts."""

from __future__ import annotations

import csv
import io
import json
import re
from collections.abc import Iterable, Sequence

from ...module_utils._engine.model.enums import Status
from ...module_utils._engine.model.plain import Json
from ...module_utils._engine.model.units import net_text, signed_size, size_text
from .model import FORMAT, HostStatus, Kind, Level, Report, read_store

TITLES = {
    "run": "Maintenance run",
    "preview": "Preview: nothing was changed, and sizes are estimates",
    "report": "Read-only report",
}
_CSV_COLUMNS = tuple(key for key, value in read_store("", {}).items() if not isinstance(value, (list, dict)))
_HEADINGS = ("Host", "Store", "Status", "Size", "Sessions", "Pruned", "Net", "WAL", "Last backup")
_PRINTED = 100
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~#!${}@:]|(?<=www)\.", re.IGNORECASE)


def size(value: float | None) -> str:
    return "-" if value is None else size_text(value)


def net(value: float | None) -> str:
    return "-" if value is None else signed_size(value)


def count(value: float | None) -> str:
    return "-" if value is None else f"{value:,.0f}"


def rows(report: Report) -> list[Json]:
    """Every store, and a row for each host that has none. Those that need attention come first."""
    found = []
    for host in report.hosts:
        found += host.stores or [
            {
                **read_store(host.name, {"reason": host.reason}),
                "status": Kind.NO_STORE if host.status is HostStatus.OK else host.status,
                "attention": Level.WARNING if host.status in (HostStatus.OK, HostStatus.NOT_RUN) else Level.URGENT,
            }
        ]
    return sorted(found, key=lambda row: (*Level, "").index(row["attention"]))


def state(row: Json) -> str:
    """The one word that says most about a row."""
    if row["vanished"]:
        return Kind.VANISHED
    if row["status"] is not Status.OK:
        return str(row["status"])
    return Kind.OVERDUE if row["overdue"] else row["attention"] or Status.OK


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
        "schedules": [{"host": host.name, **each} for host in report.hosts for each in host.schedules],
        "known_homes": report.known_homes,
    }
    return json.dumps(document, indent=1) + "\n"


def as_csv(report: Report) -> str:
    out = io.StringIO()
    writer = csv.writer(out, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(_CSV_COLUMNS)
    writer.writerows([_no_formula(row[key]) for key in _CSV_COLUMNS] for row in rows(report))
    return out.getvalue()


def _no_formula(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def _cells(row: Json) -> Sequence[str]:
    figures = size(row["bytes"]), count(row["sessions"]), count(row["pruned"]), net(row["net_bytes"])
    return (
        row["host"],
        row["path"] or "-",
        state(row),
        *figures,
        row["wal_urgency"] or "-",
        row["last_backup"][:10] or "-",
    )


def _overview(report: Report) -> str:
    total = report.totals()
    done = "" if report.mode == "report" else f"; {count(total['pruned'])} pruned, {size(total['freed_bytes'])} freed"
    disk = "" if report.mode == "report" else f"Disk: {net_text(total['net_bytes'])}. "
    return (
        f"{disk}Hosts: {total['hosts']}, stores: {total['stores']}, size: {size(total['bytes'])}, sessions: "
        f"{count(total['sessions'])}{done}. "
        f"Urgent: {total['urgent']}, warnings: {total['warnings']}."
    )


def as_markdown(report: Report) -> str:
    def escaped(text: str) -> str:
        return _MARKDOWN.sub(r"\\\g<0>", text)

    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(map(escaped, cells))} |"

    attention = [
        f"- **{each.level}, {each.kind}** {escaped(f'{each.host} {each.path}'.strip())}: {escaped(each.text)}"
        for each in report.attention
    ]
    lines = [
        *("# Hermes session stores", "", f"{TITLES[report.mode]}. Written {report.generated}.", "", _overview(report)),
        *("", "## Needs attention", "", *(attention or ["Nothing."])),
        *(
            "",
            "## Stores",
            "",
            line(_HEADINGS),
            "|---|---|---|--:|--:|--:|--:|---|---|",
            *(line(_cells(row)) for row in rows(report)),
        ),
    ]
    return "\n".join(lines) + "\n"


def table(report: Report) -> list[str]:
    listed = rows(report)
    grid = [_HEADINGS, *map(_cells, listed[:_PRINTED])]
    widths = [max(map(len, column)) for column in zip(*grid)]
    lines = [
        "  ".join(
            cell.rjust(width) if 3 <= at <= 6 else cell.ljust(width)
            for at, (cell, width) in enumerate(zip(cells, widths))
        ).rstrip()
        for cells in grid
    ]
    lines += _more(len(listed), "rows")
    lines += [
        f"{each.level.capitalize()} ({each.kind}) {f'{each.host} {each.path}'.strip()}: {each.text}"
        for each in report.attention[:_PRINTED]
    ]
    return [*lines, *_more(len(report.attention), "findings"), _overview(report)]


def _more(total: int, what: str) -> list[str]:
    return [f"... and {total - _PRINTED} more {what} in the report's files"] if total > _PRINTED else []
