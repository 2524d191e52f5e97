"""What needs attention, and what to do about it. To add a finding, name its `Kind` in model.py and yield it here."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils._engine.model.enums import Status, Urgency
from ...module_utils._engine.model.plain import Json
from ...module_utils._engine.model.units import size_text
from .model import Finding, Host, HostStatus, Kind, Level

URGENT_DAYS, WARNING_DAYS = 14, 60
_HOST_PROBLEMS = {
    HostStatus.UNREACHABLE: (
        Level.URGENT,
        Kind.UNREACHABLE,
        "Check that the host is up and that Ansible can log in, then run again.",
    ),
    HostStatus.FAILED: (Level.URGENT, Kind.FAILED, "Remove the cause, then run again."),
    HostStatus.NOT_RUN: (
        Level.WARNING,
        Kind.NOT_RUN,
        "Repair the hosts that failed, or leave them out with --limit, then run again.",
    ),
}
_STORE_PROBLEMS = {Status.FAILED: Kind.FAILED, Status.SKIPPED: Kind.SKIPPED}
WAL_LEVELS: dict[str, Level] = {Urgency.HIGH: Level.URGENT, Urgency.MEDIUM: Level.WARNING}
_NO_STORE = "No Hermes store was found. Name its folder in hermes_maintenance_homes."


def of_fleet(hosts: list[Host]) -> list[Finding]:
    """Urgent ones first. Also sets each store's `attention` to its worst level."""
    found: list[Finding] = []
    for host in hosts:
        found += _of_host(host)
        for store in host.stores:
            own = [
                Finding(level, kind, host.name, store["path"], _sentence(text))
                for level, kind, text in _of_store(store)
            ]
            store["attention"] = next((level for level in Level if any(each.level is level for each in own)), "")
            found += own
    return sorted(found, key=lambda each: each.level is not Level.URGENT)


def _sentence(text: str) -> str:
    return text.rstrip(". ") + "."


def _of_host(host: Host) -> Iterator[Finding]:
    if host.status is not HostStatus.OK and not _explained(host):
        level, kind, remedy = _HOST_PROBLEMS[host.status]
        yield Finding(level, kind, host.name, "", f"{_sentence(host.reason or host.status)} {remedy}")
    elif not host.stores:
        yield Finding(Level.WARNING, Kind.NO_STORE, host.name, "", _NO_STORE)
    for each in host.schedules:
        if each["problem"]:
            yield Finding(Level.URGENT, Kind.SCHEDULE, host.name, each["home"], _sentence(each["problem"]))


def _explained(host: Host) -> bool:
    """Whether the host failed for a store or a schedule, which has a finding of its own.

    Only the text tells: a result does not say which task failed last, and a later one may have had another cause.
    """
    reasons = [store["reason"] for store in host.stores if store["status"] is Status.FAILED]
    reasons += [each["problem"] for each in host.schedules]
    return host.status is HostStatus.FAILED and any(reason and reason in host.reason for reason in reasons)


def _of_store(store: Json) -> Iterator[tuple[Level, Kind, str]]:
    reason = store["reason"] or "The host gave no reason. Run again with -v"
    if store["vanished"]:
        yield Level.URGENT, Kind.VANISHED, reason
    elif store["status"] is not Status.OK:
        yield Level.WARNING if store["locked"] else Level.URGENT, _STORE_PROBLEMS[store["status"]], reason
    else:
        if store["overdue"]:
            yield Level.URGENT, Kind.OVERDUE, store["overdue"]
        if store["incomplete"]:
            yield Level.WARNING, Kind.UNFINISHED, "The run stopped early. The next one carries on"
    yield from ((Level.URGENT, Kind.DAMAGE, each) for each in store["damage"])
    if store["backup_late"]:
        yield Level.URGENT, Kind.OVERDUE, store["backup_late"]
    if trouble := store["remote_late"] or store["remote_error"]:
        yield Level.URGENT if store["remote_late"] else Level.WARNING, Kind.REMOTE, trouble
    if store["stale_runner"]:
        yield Level.URGENT, Kind.SCHEDULE, store["stale_runner"]
    # Facts give a hazard as a sentence and no more, so only its text shows that it has been said already.
    yield from ((Level.URGENT, Kind.HAZARD, each) for each in store["hazards"] if each not in reason)
    if store["wal_urgency"] in WAL_LEVELS and store["wal_reason"] not in (store["reason"], *store["hazards"]):
        yield WAL_LEVELS[store["wal_urgency"]], Kind.WAL, store["wal_reason"]
    days = store["days_until_full"]
    if days is not None and days <= WARNING_DAYS:
        yield (
            Level.URGENT if days <= URGENT_DAYS else Level.WARNING,
            Kind.DISK,
            f"At {size_text(store['growth_per_day'] or 0)} a day the disk is full in {days:.0f} "
            f"day{'' if round(days) == 1 else 's'}. "
            "Shorten prune_after, set max_size, or add space",
        )
    yield from (
        (Level.WARNING, Kind.NOTICE, each)
        for each in store["warnings"]
        if each not in (store["stale_runner"], store["remote_error"])
    )
