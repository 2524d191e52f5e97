"""The page's bar charts, as data."""

from __future__ import annotations

import calendar
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from ...module_utils._engine.model.enums import Urgency
from ...module_utils._engine.model.plain import Json
from ...module_utils._engine.model.units import DAY
from .findings import URGENT_DAYS, WAL_LEVELS, WARNING_DAYS
from .formats import count, size
from .model import Level, Report

_BARS = 8
_AGES = (("under a day", 1), ("under a week", 7), ("under a month", 31), ("older", float("inf")))
_NO_BACKUP = "no backup"
_NO_HISTORY = "Shown for stores that grow, once they have a history of runs."
_NO_STORAGE = "Needs storage in hermes_maintenance_gather_subset."


class Bar(NamedTuple):
    label: str
    figure: str
    percent: float
    tone: str


class Chart(NamedTuple):
    title: str
    bars: list[Bar]
    if_empty: str = "No store gave this figure."


def charts(report: Report) -> list[Chart]:
    stores = report.stores
    by_kind = _added((kind.replace("_", " "), each) for store in stores for kind, each in store["by_kind"].items())
    growth = _added((_name(store), store["growth_per_day"]) for store in stores if (store["growth_per_day"] or 0) > 0)
    urgencies = Counter(store["wal_urgency"] for store in stores)
    ages = Counter(_backup_age(store, report) for store in stores if store["wal_urgency"] or store["last_backup"])
    schemas = Counter(store["schema"] for store in stores if store["schema"] is not None)
    return [
        *([] if report.mode == "report" else [_before_and_after(report)]),
        Chart("Size by host", _largest(_added((store["host"], store["bytes"]) for store in stores if store["bytes"]))),
        Chart(
            "Content by source",
            _largest(_added(pair for store in stores for pair in store["by_source"].items())),
            _NO_STORAGE,
        ),
        Chart("Content by kind", _largest(by_kind), _NO_STORAGE),
        Chart("Growth a day", _largest(growth), _NO_HISTORY),
        Chart("Days until the disk is full", _soonest_full(stores), _NO_HISTORY),
        Chart(
            "Stores by WAL urgency",
            _bars([(name, urgencies[name]) for name in reversed(Urgency)], count, WAL_LEVELS),
        ),
        Chart(
            "Stores by age of the last backup",
            _bars([(name, ages[name]) for name in (*dict(_AGES), _NO_BACKUP)], count, {_NO_BACKUP: "muted"}),
        ),
        Chart(
            "Stores by Hermes schema",
            _bars([(f"schema {name}", total) for name, total in sorted(schemas.most_common(_BARS))], count),
        ),
    ]


def _name(store: Json) -> str:
    return f"{store['host']} / {store['profile']}"


def _added(pairs: Iterable[tuple[str, float]]) -> dict[str, float]:
    totals: dict[str, float] = defaultdict(float)
    for name, value in pairs:
        totals[name] += value
    return totals


def _bars(
    pairs: list[tuple[str, float]], write: Callable[[float], str], tones: Mapping[str, str] | None = None
) -> list[Bar]:
    most = max((value for _name, value in pairs), default=0)
    return [Bar(name, write(value), _percent(value, most), (tones or {}).get(name, "")) for name, value in pairs]


def _percent(value: float, most: float) -> float:
    return max(1, round(100 * value / most, 1)) if value > 0 else 0


def _largest(totals: Mapping[str, float]) -> list[Bar]:
    ranked = sorted(totals.items(), key=lambda pair: pair[1], reverse=True)
    if len(ranked) <= _BARS:
        return _bars(ranked, size)
    rest = ranked[_BARS - 1 :]
    others = f"{len(rest):,} others"
    return _bars([*ranked[: _BARS - 1], (others, sum(value for _name, value in rest))], size, {others: "muted"})


def _before_and_after(report: Report) -> Chart:
    total = report.totals()
    pairs = [
        ("stores before", total["bytes_before"]),
        ("stores after", total["bytes_after"]),
        ("freed", total["freed_bytes"]),
    ]
    pairs += [("backups now", total["backup_bytes"]), ("archives now", total["archive_bytes"])]
    title = "Before and after" + (" (estimate)" if report.mode == "preview" else "")
    return Chart(
        title,
        _bars(
            pairs, size, {"freed": "good", "stores before": "muted", "backups now": "muted", "archives now": "muted"}
        ),
    )


def _soonest_full(stores: list[Json]) -> list[Bar]:
    """Scaled to a year at most, so that a disk with decades to go does not flatten the others."""
    soonest = sorted(
        (store["days_until_full"], _name(store)) for store in stores if store["days_until_full"] is not None
    )[:_BARS]
    return [
        Bar(
            name,
            count(days),
            _percent(min(days, 365), 365),
            Level.URGENT if days <= URGENT_DAYS else Level.WARNING if days <= WARNING_DAYS else "",
        )
        for days, name in soonest
    ]


def _backup_age(store: Json, report: Report) -> str:
    try:
        taken = calendar.timegm(time.strptime(store["last_backup"], "%Y-%m-%dT%H:%M:%SZ"))
    except ValueError:
        return _NO_BACKUP
    return next(name for name, days in _AGES if (report.now or time.time()) - taken < days * DAY)
