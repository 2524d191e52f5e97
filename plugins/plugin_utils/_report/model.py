"""What a report holds. Only the fields named here are taken from results, so no conversation text can get in."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...module_utils._engine.model.enums import Level, Status, Trouble, Urgency, WayBack, Word
from ...module_utils._engine.model.facts import AGES
from ...module_utils._engine.model.plain import Json
from .untrusted import items, mapping, member, number, sizes, text, texts

FORMAT = 1
STATES = (*Level, Status.OK)  # of a host or a store: its worst finding
_AGE_FIGURES = ("sessions", "freed_bytes", "net_bytes")
_RUN_FIGURES = ("closed", "archived", "pruned", "slimmed", "bytes_before", "bytes_after", "freed_bytes", "net_bytes")
_FACT_FIGURES = ("sessions", "messages", "schema", "disk_free_bytes", "growth_per_day", "days_until_full")
_OTHER_ACTIONS = ("hidden", "trimmed", "expired")
_SIZES = ("growth_per_day", "backup_bytes", "archive_bytes")
_SUMMED = ("bytes", "sessions", "messages", *_RUN_FIGURES, *_SIZES, *_OTHER_ACTIONS)


class FindingKind(Word):
    """What a finding is about. Within a level, the worst comes first."""

    DAMAGE = "damage"
    VANISHED = "vanished"
    FAILED = "failed"
    UNREACHABLE = "unreachable"
    DISK = "disk"
    HAZARD = "hazard"
    SKIPPED = "skipped"
    WAL = "WAL"
    OVERDUE = "overdue"
    SCHEDULE = "schedule"
    REMOTE = "remote"
    UNPROVED = "unproved"
    NOTIFY = "notify"
    NO_BACKUP = "no backup"
    NOT_RUN = "not run"
    NO_STORE = "no store"
    UNFINISHED = "unfinished"
    NOTICE = "notice"


class HostStatus(Word):
    OK = "ok"
    FAILED = "failed"
    UNREACHABLE = "unreachable"
    NOT_RUN = "not run"


@dataclass
class Finding:
    level: Level
    kind: FindingKind
    host: str
    path: str
    text: str
    command: str
    also: tuple[FindingKind, ...] = ()  # what else its text says, which has no finding of its own


@dataclass
class Host:
    name: str
    status: HostStatus
    reason: str
    answered: bool
    stores: list[Json] = field(default_factory=list)
    schedules: list[Json] = field(default_factory=list)
    told: Json = field(default_factory=dict)  # those of its variables that advice depends on
    state: str = Status.OK
    kinds: list[FindingKind] = field(default_factory=list)  # of its findings


@dataclass
class Report:
    mode: str  # run, preview or report
    generated: str
    now: float | None
    run: str | None
    hosts: list[Host]
    attention: list[Finding]
    known_homes: Json
    beside_the_fleet: bool = False  # it is of one host, and must not replace the report of many

    @property
    def stores(self) -> list[Json]:
        return [store for host in self.hosts for store in host.stores]

    @property
    def holds(self) -> list[Json]:
        return [{"host": each["host"], "path": each["path"], **hold} for each in self.stores for hold in each["holds"]]

    def totals(self) -> Json:
        statuses = [host.status for host in self.hosts]
        return {
            "hosts": len(statuses),
            **{f"hosts_{status.replace(' ', '_')}": statuses.count(status) for status in HostStatus},
            **sums(self.stores),
            "hosts_by_state": _by_state([host.state for host in self.hosts]),
            "urgent": sum(each.level is Level.URGENT for each in self.attention),
            "warnings": sum(each.level is Level.WARNING for each in self.attention),
        }

    def by_host(self) -> dict[str, Json]:
        found = {
            host.name: {
                "status": host.status.value,
                "state": str(host.state),
                "reason": host.reason,
                **sums(host.stores),
                "urgent": [],
            }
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
        "unknown": {key: lacking for key in _SUMMED if (lacking := sum(store[key] is None for store in stores))},
        "stores_by_state": _by_state([store["state"] for store in stores]),
        "ages": [_age(days, stores) for days in AGES],
    }


def lacks_a_backup(store: Json) -> bool:
    """True if the store is known to have neither a backup nor a snapshot in the remote."""
    return store["backups_known"] and not (store["last_backup"] or store["last_remote"])


def _by_state(states: list[str]) -> dict[str, int]:
    return {str(state): states.count(state) for state in STATES}


def _age(days: int, stores: Sequence[Json]) -> Json:
    """A figure that no store gave is None."""
    given = [each for store in stores for each in store["ages"] if each["days"] == days]
    known = {key: [each[key] for each in given if each[key] is not None] for key in _AGE_FIGURES}
    summed = {key: sum(figures) if figures else None for key, figures in known.items()}
    return {"days": days, **summed, "stores_unknown": len(stores) - len(known["net_bytes"])}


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
        told={
            **{
                key: result.get(key)
                for key in ("homes", "profiles", "schedule", "plan", "has_services", "has_plan_digest")
            },
            "host_name": text(result.get("host_name")),
        },
    )


def _read_schedule(given: Mapping[str, Any]) -> Json:
    return {
        **{key: text(given.get(key)) for key in ("home", "kind", "time", "problem")},
        **{key: given.get(key) is True for key in ("changed", "withheld")},
        "policy_changes": texts(given.get("policy_changes")),
    }


def _damage(facts: Mapping[str, Any]) -> list[str]:
    problems = [mapping(each) for each in items(mapping(facts.get("health")).get("problems"))]
    if problems:
        hurt = "; ".join(f"{text(each.get('hurt'))}: {text(each.get('detail'))}" for each in problems)
        return [f"Damage to {hurt}. {text(problems[0].get('cost'))}"]
    faulty = mapping(facts.get("integrity")).get("ok") is False and not facts.get("health")
    return ["The integrity check found faults"] * faulty


def _alerts(given: Mapping[str, Any], facts: Mapping[str, Any]) -> Json:
    """A preview's facts are of the store as it is, so they miss the backup that the run will make."""
    disk, backs_up = mapping(facts.get("disk_alert")), given.get("estimate") is True and given.get("backup_bytes")
    return {
        "trouble": member(Trouble, given.get("trouble")) or "",
        "halts": given.get("halts") is True,
        "due": number(given.get("due")),
        "way_back": member(WayBack, given.get("way_back")) or "",
        "disk_used_percent": number(facts.get("disk_used_percent")),
        "disk_level": member(Level, disk.get("level")) or "",
        "disk_reason": text(disk.get("reason")),
        "disk_excess_bytes": number(disk.get("excess_bytes")),
        **{key: "" if backs_up else text(facts.get(key)) for key in ("no_backup", "backup_late")},
        "backups_known": "last_backup" in facts,
        "notify_error": text(facts.get("notify_error")),
        "warned_of": {text(key): text(each) for key, each in mapping(given.get("warned_of")).items()},
    }


def _policy(policy: Mapping[str, Any], facts: Mapping[str, Any]) -> Json:
    return {
        "prune_after": text(policy.get("prune_after") or facts.get("prune_after")),
        "class_ages": _records(
            [each for each in items(policy.get("retention")) if "delete_after" in mapping(each)],
            ("name", "delete_after"),
            (),
        ),
        "has_max_size": text(policy.get("max_size")) not in ("", "never"),
    }


def _records(given: object, words: Sequence[str], figures: Sequence[str]) -> list[Json]:
    return [
        {**{key: text(each.get(key)) for key in words}, **{key: number(each.get(key)) for key in figures}}
        for each in map(mapping, items(given))
    ]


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
        "bytes": number(facts.get("bytes", given.get("bytes_after") or None)),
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
                "last_verified",
                "verify_error",
                "verify_late",
                "scope_advice",
            )
        },
        "remote_error": text(
            mapping(given.get("remote")).get("error") if "remote" in given else facts.get("remote_error")
        ),
        "schedule": f"{text(schedule.get('kind'))} {text(schedule.get('time'))}".strip(),
        "vanished": True in (given.get("vanished"), facts.get("vanished")),
        "locked": given.get("locked") is True,
        "incomplete": given.get("complete") is False,
        "unfinished": _records(facts.get("unfinished"), ("session", "work"), ()),
        "health": text(mapping(facts.get("health")).get("status")),
        "damage": _damage(facts),
        "hazards": texts(facts.get("hazards")),
        "warnings": texts(given.get("warnings")),
        "by_source": sizes(storage.get("by_source")),
        "by_kind": sizes(storage.get("by_kind")),
        "state": Status.OK,
        "kinds": [],
        **_alerts(given, facts),
        "ages": _records(facts.get("ages"), (), ("days", *_AGE_FIGURES)),
        "holds": _records(given.get("holds"), ("name",), ("in_store", "in_archives")),
        **{key: number(given.get(key)) for key in _OTHER_ACTIONS},
        **_policy(mapping(given.get("policy")), facts),
    }
    return row
