"""The report as Markdown, and for the terminal."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from ...module_utils._engine.model.plain import Json
from .formats import TITLES, UNKNOWN, count, known, last_backup, net, room, room_at_age, rows, size
from .model import Report

_PRINTED = 100
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~#!${}@:]|(?<=www)\.", re.IGNORECASE)


def _grid(report: Report) -> list[Sequence[str]]:
    """With its headings. The columns between the third and the last two are figures."""
    ran = report.mode != "report"
    run_headings = ["Net", "To prune" if report.mode == "preview" else "Pruned"] * ran
    return [
        ("Host", "Store", "Status", *run_headings, "Size", "Sessions", "WAL", "Last backup"),
        *(
            (
                row["host"],
                row["path"] or "-",
                f"{row['state']} ({', '.join(row['kinds'])})" if row["kinds"] else row["state"],
                *[net(row["net_bytes"]), count(row["pruned"])] * ran,
                *(size(row["bytes"]), count(row["sessions"]), row["wal_urgency"] or UNKNOWN, last_backup(row)),
            )
            for row in rows(report)
        ),
    ]


def _overview(report: Report) -> str:
    total, would = report.totals(), report.mode == "preview"
    pruned, freed, change = (known(total, key) for key in ("pruned", "freed_bytes", "net_bytes"))
    done = f"; {count(pruned)} {'to prune' if would else 'pruned'}, {size(freed)} {'to free' if would else 'freed'}"
    if total["slimmed"]:
        done += f", {count(total['slimmed'])} {'to slim' if would else 'slimmed'}"
    disk = f"Disk{' would end' if would else ''}: {room(change)}. "
    ran = report.mode != "report"
    return (
        f"{disk * ran}Hosts: {total['hosts']}, stores: {total['stores']}, size: {size(known(total, 'bytes'))}, "
        f"sessions: {count(known(total, 'sessions'))}{done * ran}. "
        f"Urgent: {total['urgent']}, warnings: {total['warnings']}."
    )


def _ages(summed: Json) -> str:
    ages = summed["ages"]
    return ", ".join(f"{each['days']}d: {count(each['sessions'])} ({room_at_age(each)})" for each in ages)


def _by_age(report: Report, by_host: bool) -> list[str]:
    total = report.totals()
    if total["ages"][0]["sessions"] is None:
        return []
    hosts = [f"{name}: {_ages(each)}" for name, each in report.by_host().items()] if by_host else []
    return [
        f"Sessions that each prune_after would remove, and the disk after its backup and archive: {_ages(total)}",
        *hosts,
    ]


def _holds(report: Report) -> list[str]:
    return [
        f"Hold {each['name']} on {each['host']} {each['path']}: {count(each['in_store'])} in the store, "
        f"{count(each['in_archives'])} in archives"
        for each in report.holds
    ]


def _escaped(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", text)


def as_markdown(report: Report) -> str:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(map(_escaped, cells))} |"

    attention = [
        f"- **{each.level}, {each.kind}** {_escaped(f'{each.host} {each.path}'.strip())}: {_escaped(each.text)}"
        f"\n\n      {each.command}\n"
        for each in report.attention
    ]
    headings, *grid = _grid(report)
    sections = {
        "Needs attention": attention or ["Nothing."],
        "Stores": [line(headings), f"|---|---|---|{'--:|' * (len(headings) - 5)}---|---|", *map(line, grid)],
        "Ages": [f"- {_escaped(each)}" for each in _by_age(report, by_host=True)],
        "Holds": [f"- {_escaped(each)}" for each in _holds(report)],
    }
    about = f"{TITLES[report.mode]}. Written {report.generated}."
    lines = ["# Hermes session stores", "", about, "", _overview(report)]
    lines += [each for title, body in sections.items() if body for each in ("", f"## {title}", "", *body)]
    return "\n".join(lines) + "\n"


def table(report: Report) -> list[str]:
    grid = _grid(report)
    widths = [max(map(len, column)) for column in zip(*grid[: _PRINTED + 1])]
    lines = [
        "  ".join(
            cell.rjust(width) if 3 <= at < len(widths) - 2 else cell.ljust(width)
            for at, (cell, width) in enumerate(zip(cells, widths))
        ).rstrip()
        for cells in grid[: _PRINTED + 1]
    ]
    lines += _more(len(grid) - 1, "rows")
    for each in report.attention[:_PRINTED]:
        place = f"{each.host} {each.path}".strip()
        lines += [f"{each.level.capitalize()} ({each.kind}) {place}: {each.text}", f"  {each.command}"]
    return [*lines, *_more(len(report.attention), "findings"), *_by_age(report, by_host=False), _overview(report)]


def _more(total: int, what: str) -> list[str]:
    return [f"... and {total - _PRINTED} more {what} in the report's files"] if total > _PRINTED else []
