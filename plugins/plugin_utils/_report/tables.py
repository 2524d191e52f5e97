"""The page's tables that can be sorted and filtered, as data."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ...module_utils._engine.model.facts import AGES
from ...module_utils._engine.model.plain import Json
from ...module_utils._engine.model.units import DAY, HOUR
from . import formats
from .formats import UNKNOWN, count, counted, known, net, room, room_at_age, size
from .model import FindingKind, Report, lacks_a_backup

_NEVER = sys.maxsize  # sorts as the oldest, or as the longest time


class Cell(NamedTuple):
    text: str
    key: float | None = None  # what it sorts by, where that is not its text
    style: str = ""
    note: str = ""  # a second line
    title: str = ""  # in full, where the text is short for something
    badge: str = ""


class Column(NamedTuple):
    heading: str
    cell: Callable[[Json], Cell]
    numeric: bool = True


class PageRow(NamedTuple):
    names: str  # what the filter looks in
    troubled: bool
    cells: list[Cell]


class PageTable(NamedTuple):
    name: str
    title: str
    columns: list[Column]
    rows: list[PageRow]
    note: str = ""


def tables(report: Report, summed: Mapping[str, Json], names: Mapping[str, str]) -> dict[str, PageTable]:
    """Those that have something to show. `summed` has each host's sums, and `names` what to call it."""
    host = Column("Host", lambda row: _host(row["host"], names), False)
    hosts = sorted(
        (
            {
                **summed[each.name],
                "host": each.name,
                "kinds": each.kinds,
                "prune_after": list(dict.fromkeys(filter(None, (store["prune_after"] for store in each.stores)))),
            }
            for each in report.hosts
        ),
        key=formats.rank,
    )
    found = [_hosts(report, host, hosts), _stores(report, host)]
    if any(each["ages"][0]["sessions"] is not None for each in hosts):
        found.append(_ages(host, hosts))
    if report.holds:
        found.append(_holds(report, host))
    return {each.name: each for each in found}


def _hosts(report: Report, host: Column, hosts: list[Json]) -> PageTable:
    columns = [
        host,
        Column("Status", _status, False),
        _figure("Size", "bytes", size, known),
        *_of_the_run(report, known),
        _figure("Stores", "stores", count, lambda row, key: row[key] if row[key] or row["status"] == "ok" else None),
        _figure(_sessions(report), "sessions", count, known),
    ]
    return PageTable("hosts", "Hosts", columns, [_row(each, columns) for each in hosts])


def _stores(report: Report, host: Column) -> PageTable:
    columns = [
        host,
        Column("Store", _path, False),
        Column("Status", _status, False),
        Column("Last backup", lambda row: _last_backup(row, report)),
        _figure("Size", "bytes", size),
        *_of_the_run(report, dict.get),
        _figure(_sessions(report), "sessions", count),
        _figure("Disk used", "disk_used_percent", lambda used: UNKNOWN if used is None else f"{used:.0f}%"),
        _figure("Growth a day", "growth_per_day", net),
        Column("Days left", _days_left),
        Column("WAL", _wal),
        _figure("Schema", "schema", count),
        Column("Last proved", lambda row: _last_proved(row, report)),
        Column("Schedule", lambda row: Cell(row["schedule"] or ("none" if row["backups_known"] else UNKNOWN)), False),
    ]
    rows = [
        _row(each, columns, [each["path"], each["schedule"].partition(" ")[0], *_unsaved(each)])
        for each in formats.rows(report)
    ]
    return PageTable("stores", "Stores", columns, rows)


def _ages(host: Column, hosts: list[Json]) -> PageTable:
    def column(position: int) -> Column:
        return Column(f"{AGES[position]} days", lambda row: _age(row["ages"][position], row["prune_after"]))

    current = Column("prune_after", lambda row: Cell(", ".join(row["prune_after"]) or UNKNOWN), False)
    columns = [host, current, *map(column, range(len(AGES)))]
    note = "How each host's disk would end, after the run's backup and archive. A column sorts by the room gained."
    return PageTable("host-ages", "Each age by host", columns, [_row(each, columns) for each in hosts], note)


def _holds(report: Report, host: Column) -> PageTable:
    columns = [
        host,
        Column("Hold", lambda row: Cell(row["name"], style="words"), False),
        Column("Store", _path, False),
        _figure("In the store", "in_store", count),
        _figure("In archives", "in_archives", count),
    ]
    rows = [
        _row({**store, **hold}, columns, [hold["name"], store["path"]])
        for store in report.stores
        for hold in store["holds"]
    ]
    return PageTable("holds", "Sessions that each hold covers", columns, rows)


def _row(record: Json, columns: Sequence[Column], names: Iterable[str] = ()) -> PageRow:
    searched = " ".join([record["host"], record["state"], *record["kinds"], *names])
    return PageRow(searched, bool(record["kinds"]), [column.cell(record) for column in columns])


def _figure(
    heading: str, key: str, write: Callable[[float | None], str], read: Callable[[Json, str], Any] = dict.get
) -> Column:
    def cell(row: Json) -> Cell:
        value = read(row, key)
        return Cell(write(value), value)

    return Column(heading, cell)


def _of_the_run(report: Report, read: Callable[[Json, str], Any]) -> list[Column]:
    if report.mode == "report":
        return []
    pruned, freed = ("To prune", "To free") if report.mode == "preview" else ("Pruned", "Freed")
    return [
        Column("Net change", lambda row: _room(read(row, "net_bytes"))),
        _figure(pruned, "pruned", count, read),
        _figure(freed, "freed_bytes", size, read),
    ]


def _sessions(report: Report) -> str:
    return "Sessions after" if report.mode == "preview" else "Sessions"


def _host(name: str, names: Mapping[str, str]) -> Cell:
    return Cell(names[name], title="" if names[name] == name else name)


def _path(row: Json) -> Cell:
    return Cell(row["path"], style="path")


def _status(row: Json) -> Cell:
    state, kind = formats.rank(row)
    return Cell(", ".join(row["kinds"]), state * len(FindingKind) + kind, "status", badge=row["state"])


def _room(change: float | None) -> Cell:
    return Cell(room(change), None if change is None else -change, "bad" if (change or 0) > 0 else "")


def _age(age: Json, current: Sequence[str]) -> Cell:
    note = "" if age["sessions"] is None else counted(age["sessions"], "session")
    if age["stores_unknown"] and age["net_bytes"] is not None:
        note += f"; {counted(age['stores_unknown'], 'store')} left out"
    badge = "current" if f"{age['days']}d" in current else ""
    return _room(age["net_bytes"])._replace(text=room_at_age(age), note=note, badge=badge)


def _unsaved(store: Json) -> list[str]:
    return [FindingKind.NO_BACKUP] if lacks_a_backup(store) else []


def _ago(seconds: float) -> str:
    if seconds < HOUR:
        return "under an hour ago"
    return f"{counted(seconds // HOUR, 'hour') if seconds < DAY else counted(seconds // DAY, 'day')} ago"


def _last_backup(store: Json, report: Report) -> Cell:
    age = formats.backup_age(store, report)
    if age is None:
        return Cell(FindingKind.NO_BACKUP, _NEVER, "bad") if lacks_a_backup(store) else Cell(UNKNOWN)
    note = "" if store["last_backup"] else "in the remote"
    return Cell(_ago(age), age, note=note, title=store["last_backup"] or store["last_remote"])


def _last_proved(store: Json, report: Report) -> Cell:
    age = formats.age_of(store["last_verified"], report)
    if age is None:
        return Cell("never", _NEVER) if store["backups_known"] else Cell(UNKNOWN)
    return Cell(_ago(age), age, title=store["last_verified"])


def _days_left(store: Json) -> Cell:
    if store["days_until_full"] is None and store["growth_per_day"] is not None:
        return Cell("no end", _NEVER)
    return Cell(count(store["days_until_full"]), store["days_until_full"])


def _wal(store: Json) -> Cell:
    urgency = f" {store['wal_urgency']}" if store["wal_urgency"] in ("high", "medium") else ""
    return Cell(size(store["wal_bytes"]) + urgency, store["wal_bytes"])
