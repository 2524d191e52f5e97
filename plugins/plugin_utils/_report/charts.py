"""The page's bar charts, as data."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from ...module_utils._engine.model.enums import Level, Urgency
from ...module_utils._engine.model.plain import Json
from ...module_utils._engine.model.units import DAY
from .findings import URGENT_DAYS, WAL_LEVELS, WARNING_DAYS
from .formats import UNKNOWN, backup_age, count, known, net, size
from .model import STATES, Report

_BARS = 8
_AGES = (("under a day", 1), ("under a week", 7), ("under a month", 31), ("older", float("inf")))
_STATE_TONES = {"urgent": "urgent", "warning": "warning", "ok": "good"}
_NO_BACKUP = "no backup"
_NO_HISTORY = "Shown for stores that grow, once they have a history of runs."
_NO_STORAGE = "Needs storage in hermes_maintenance_gather_subset."


class Bar(NamedTuple):
    label: str
    figure: str
    value: float
    percent: float | None  # None for a figure without a bar
    tone: str


class Chart(NamedTuple):
    title: str
    bars: list[Bar]
    if_empty: str = "No store gave this figure."


def charts(report: Report, names: Mapping[str, str]) -> list[Chart]:
    """`names` has what to call each host."""
    stores = report.stores
    by_kind = _added((kind.replace("_", " "), each) for store in stores for kind, each in store["by_kind"].items())
    growth = _added(
        (_name(store, names), store["growth_per_day"]) for store in stores if (store["growth_per_day"] or 0) > 0
    )
    by_host = _added((names[store["host"]], store["bytes"]) for store in stores if store["bytes"])
    by_source = _added(pair for store in stores for pair in store["by_source"].items())
    urgencies = Counter(store["wal_urgency"] or UNKNOWN for store in stores)
    ages = Counter(_backup_age(store, report) for store in stores)
    schemas = Counter(UNKNOWN if store["schema"] is None else f"schema {store['schema']}" for store in stores)
    return [
        *([] if report.mode == "report" else [_net_change(report)]),
        Chart("Size by host", _largest(by_host)),
        Chart("Growth a day", _largest(growth), _NO_HISTORY),
        Chart("Days until the disk is full", _soonest_full(stores, names), _NO_HISTORY),
        Chart("Content by source", _content(by_source, stores), _NO_STORAGE),
        Chart("Content by kind", _content(by_kind, stores), _NO_STORAGE),
        Chart("Stores by age of the last backup", _counted(ages, [*dict(_AGES), _NO_BACKUP], {_NO_BACKUP: "muted"})),
        Chart("Stores by WAL urgency", _counted(urgencies, [*reversed(Urgency)], WAL_LEVELS)),
        Chart("Stores by status", _counted(report.totals()["stores_by_state"], STATES, _STATE_TONES)),
        Chart("Stores by Hermes schema", _counted(schemas, sorted(schemas.keys() - {UNKNOWN}), {})),
    ]


def _counted(counts: Mapping[str, int], names: Iterable[str], tones: Mapping[str, str]) -> list[Bar]:
    shown = [*names, *[UNKNOWN] * bool(counts.get(UNKNOWN))]
    return _bars([(name, counts.get(name, 0)) for name in shown], count, {**tones, UNKNOWN: "muted"})


def _content(parts: Mapping[str, float], stores: list[Json]) -> list[Bar]:
    """With the remainder, so that it adds up to the size of the stores."""
    unread = sum(store["bytes"] or 0 for store in stores if store["archive_bytes"] is None)
    overhead = sum(store["bytes"] or 0 for store in stores) - unread - sum(parts.values())
    rest = {"search index, free pages and WAL": overhead, "stores that were not read": unread}
    return _largest(parts, {name: value for name, value in rest.items() if value > 0}) if parts else []


def _name(store: Json, names: Mapping[str, str]) -> str:
    return f"{names[store['host']]} / {store['profile']}"


def _added(pairs: Iterable[tuple[str, float]]) -> dict[str, float]:
    totals: dict[str, float] = defaultdict(float)
    for name, value in pairs:
        totals[name] += value
    return totals


def _bars(
    pairs: list[tuple[str, float]], write: Callable[[float], str], tones: Mapping[str, str] | None = None
) -> list[Bar]:
    most = max((value for _name, value in pairs), default=0)
    return [Bar(name, write(value), value, _percent(value, most), (tones or {}).get(name, "")) for name, value in pairs]


def _percent(value: float, most: float) -> float:
    return max(1, round(100 * value / most, 1)) if value > 0 else 0


def _largest(totals: Mapping[str, float], rest: Mapping[str, float] | None = None) -> list[Bar]:
    """The sum of those that are not named gets no bar: in a large fleet it would dwarf the others."""
    ranked, muted = sorted(totals.items(), key=lambda pair: pair[1], reverse=True), dict(rest or {})
    named = ranked if len(ranked) <= _BARS else ranked[: _BARS - 1]
    bars = _bars([*named, *muted.items()], size, dict.fromkeys(muted, "muted"))
    if others := [value for _name, value in ranked[len(named) :]]:
        label = f"{len(others):,} others, {size(sum(others) / len(others))} on average"
        bars.insert(len(named), Bar(label, size(sum(others)), sum(others), None, ""))
    return bars


def _net_change(report: Report) -> Chart:
    """Its parts add up to the first bar."""
    total = report.totals()
    title = "How disk use would change" if report.mode == "preview" else "How disk use changed"
    if (change := known(total, "net_bytes")) is None:
        return Chart(title, [])
    shrunk = total["bytes_after"] - total["bytes_before"]
    pairs = [("net change", change), ("stores", shrunk), ("backups, archives and other files", change - shrunk)]
    most = max(abs(value) for _name, value in pairs)
    tones = {True: "good", False: Level.WARNING}
    bars = [Bar(name, net(value), value, _percent(abs(value), most), tones[value < 0]) for name, value in pairs]
    return Chart(title, bars)


def _soonest_full(stores: list[Json], names: Mapping[str, str]) -> list[Bar]:
    """Scaled to a year at most, so that a disk with decades to go does not flatten the others."""
    soonest = sorted(
        (store["days_until_full"], _name(store, names)) for store in stores if store["days_until_full"] is not None
    )[:_BARS]
    return [
        Bar(
            name,
            count(days),
            days,
            _percent(min(days, 365), 365),
            Level.URGENT if days <= URGENT_DAYS else Level.WARNING if days <= WARNING_DAYS else "",
        )
        for days, name in soonest
    ]


def _backup_age(store: Json, report: Report) -> str:
    age = backup_age(store, report)
    if age is None:
        return _NO_BACKUP if store["backups_known"] else UNKNOWN
    return next(name for name, days in _AGES if age < days * DAY)
