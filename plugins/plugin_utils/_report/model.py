"""What a report holds. Only the fields named here are taken from results, so no conversation text can get in."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...module_utils._engine.model.enums import Status, Urgency, Word
from ...module_utils._engine.model.plain import Json
from .untrusted import items, mapping, member, number, sizes, text, texts

FORMAT = 1
_RUN_FIGURES = ("closed", "archived", "pruned", "slimmed", "bytes_before", "bytes_after", "freed_bytes", "net_bytes")
_FACT_FIGURES = ("sessions", "messages", "schema", "disk_free_bytes", "growth_per_day", "days_until_full")
_SUMMED = ("bytes", "sessions", "messages", *_RUN_FIGURES, "growth_per_day", "backup_bytes", "archive_bytes")


class Level(Word):
    """The worst comes first."""

    URGENT = "urgent"
    WARNING = "warning"


class Kind(Word):
    """What a finding is about."""

    UNREACHABLE = "unreachable"
    NOT_RUN = "not run"
    NO_STORE = "no store"
    SCHEDULE = "schedule"
    FAILED = "failed"
    SKIPPED = "skipped"
    VANISHED = "vanished"
    OVERDUE = "overdue"
    UNFINISHED = "unfinished"
    REMOTE = "remote"
    DAMAGE = "damage"
    HAZARD = "hazard"
    WAL = "WAL"
    DISK = "disk"
    NOTICE = "notice"


class HostStatus(Word):
    OK = "ok"
    FAILED = "failed"
    UNREACHABLE = "unreachable"
    NOT_RUN = "not run"


@dataclass
class Finding:
    level: Level
    kind: Kind
    host: str
    path: str
    text: str


@dataclass
class Host:
    name: str
    status: HostStatus
    reason: str
    answered: bool
    stores: list[Json] = field(default_factory=list)
    schedules: list[Json] = field(default_factory=list)


@dataclass
class Report:
    mode: str  # run, preview or report
    generated: str
    now: float | None
    run: str | None
    hosts: list[Host]
    attention: list[Finding]
    known_homes: Json

    @property
    def stores(self) -> list[Json]:
        return [store for host in self.hosts for store in host.stores]

    def totals(self) -> Json:
        statuses = [host.status for host in self.hosts]
        return {
            "hosts": len(statuses),
            **{f"hosts_{status.replace(' ', '_')}": statuses.count(status) for status in HostStatus},
            **sums(self.stores),
            "urgent": sum(each.level is Level.URGENT for each in self.attention),
            "warnings": sum(each.level is Level.WARNING for each in self.attention),
        }

    def by_host(self) -> dict[str, Json]:
        found = {
            host.name: {"status": host.status.value, "reason": host.reason, **sums(host.stores), "urgent": []}
            for host in self.hosts
        }
        for each in self.attention:
            if each.level is Level.URGENT:
                found[each.host]["urgent"].append(f"{each.path}: {each.text}" if each.path else each.text)
        return found


def sums(stores: Sequence[Json]) -> Json:
    return {
        "stores": len(stores),
        **{status.value: sum(store["status"] is status for store in stores) for status in Status},
        **{key: sum(store[key] or 0 for store in stores) for key in _SUMMED},
    }


def read_host(name: str, result: Mapping[str, Any]) -> Host:
    problem = mapping(result.get("problem"))
    name = text(name)
    return Host(
        name=name,
        status=member(HostStatus, problem.get("status") or HostStatus.OK) or HostStatus.FAILED,
        reason=text(problem.get("reason")),
        answered=number(result.get("now")) is not None,
        stores=[read_store(name, each) for each in items(result.get("stores")) if isinstance(each, Mapping)],
        schedules=[_read_schedule(mapping(each)) for each in items(result.get("schedules"))],
    )


def _read_schedule(given: Mapping[str, Any]) -> Json:
    return {
        **{key: text(given.get(key)) for key in ("home", "kind", "time", "problem")},
        "changed": given.get("changed") is True,
        "policy_changes": texts(given.get("policy_changes")),
    }


def _damage(facts: Mapping[str, Any]) -> list[str]:
    problems = [mapping(each) for each in items(mapping(facts.get("health")).get("problems"))]
    if problems:
        hurt = "; ".join(f"{text(each.get('hurt'))}: {text(each.get('detail'))}" for each in problems)
        return [
            f"Damage to {hurt}. {text(problems[0].get('cost'))}. Mend it with: "
            f"{text(problems[0].get('command'))} (--check names the steps)"
        ]
    faulty = mapping(facts.get("integrity")).get("ok") is False and not facts.get("health")
    return ["The integrity check found faults. Mend them with repair.yml"] * faulty


def read_store(host: str, given: Mapping[str, Any]) -> Json:
    """One row, from an entry of hermes_maintain (whose facts are nested) or of hermes_sessions_facts."""
    facts = mapping(given.get("facts")) or given
    wal, storage, schedule = (mapping(facts.get(key)) for key in ("wal", "storage", "schedule"))
    row: Json = {
        "host": host,
        **{key: text(given.get(key)) for key in ("home", "profile", "path")},
        "status": member(Status, given.get("status")) or Status.FAILED,
        "reason": text(given.get("reason")),
        "attention": "",
        "bytes": number(facts.get("bytes", given.get("bytes_after"))),
        **{key: number(given.get(key, facts.get(key))) for key in _FACT_FIGURES},
        **{key: number(given.get(key)) for key in _RUN_FIGURES},
        **{key: number(storage.get(key)) for key in ("backup_bytes", "archive_bytes")},
        "wal_bytes": number(wal.get("bytes")),
        "wal_urgency": member(Urgency, wal.get("urgency")) or "",
        "wal_reason": text(wal.get("reason")),
        **{
            key: text(facts.get(key))
            for key in (
                "last_backup",
                "last_success",
                "overdue",
                "stale_runner",
                "backup_late",
                "last_remote",
                "remote_late",
            )
        },
        "remote_error": text(
            mapping(given.get("remote")).get("error") if "remote" in given else facts.get("remote_error")
        ),
        "schedule": f"{text(schedule.get('kind'))} {text(schedule.get('time'))}".strip(),
        "vanished": True in (given.get("vanished"), facts.get("vanished")),
        "locked": given.get("locked") is True,
        "incomplete": given.get("complete") is False,
        "health": text(mapping(facts.get("health")).get("status")),
        "damage": _damage(facts),
        "hazards": texts(facts.get("hazards")),
        "warnings": texts(given.get("warnings")),
        "by_source": sizes(storage.get("by_source")),
        "by_kind": sizes(storage.get("by_kind")),
    }
    return row
