"""What needs attention, and what to do about it."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils._engine.model.plain import Json
from ...module_utils._engine.model.units import size_text
from .model import URGENT, WARNING, Finding, Host

URGENT_DAYS, WARNING_DAYS = 14, 60
_REMEDIES = {
    "unreachable": "Check that the host is up and that Ansible can log in, then run again.",
    "failed": "Remove the cause, then run again.",
    "not run": "Repair the hosts that failed, or leave them out with --limit, then run again.",
}


def findings(hosts: list[Host]) -> list[Finding]:
    """Urgent ones first. Also sets each store's `attention` to its worst level."""
    found: list[Finding] = []
    for host in hosts:
        found += _of_host(host)
        for store in host.stores:
            own = [
                Finding(level, kind, host.name, store["path"], _sentence(text))
                for level, kind, text in _of_store(store)
            ]
            store["attention"] = next(
                (level for level in (URGENT, WARNING) if any(each.level == level for each in own)), ""
            )
            found += own
    return sorted(found, key=lambda each: each.level != URGENT)


def _sentence(text: str) -> str:
    return text.rstrip(". ") + "."


def _of_host(host: Host) -> Iterator[Finding]:
    problems = [each for each in host.schedules if each["problem"]]
    reasons = [store["reason"] for store in host.stores if store["status"] == "failed"] + [
        each["problem"] for each in problems
    ]
    explained = host.status == "failed" and any(reason and reason in host.reason for reason in reasons)
    if host.status != "ok" and not explained:
        level = WARNING if host.status == "not run" else URGENT
        yield Finding(
            level,
            host.status,
            host.name,
            "",
            f"{_sentence(host.reason or host.status)} {_REMEDIES.get(host.status, '')}",
        )
    elif not host.stores:
        yield Finding(
            WARNING,
            "no store",
            host.name,
            "",
            "No Hermes store was found. Name its folder in hermes_maintenance_homes.",
        )
    for each in problems:
        yield Finding(URGENT, "schedule", host.name, each["home"], _sentence(each["problem"]))


def _of_store(store: Json) -> Iterator[tuple[str, str, str]]:
    reason = store["reason"] or "The host gave no reason. Run again with -v"
    if store["vanished"]:
        yield URGENT, "vanished", reason
    elif store["status"] != "ok":
        yield WARNING if store["locked"] else URGENT, store["status"], reason
    else:
        if store["overdue"]:
            yield URGENT, "overdue", store["overdue"]
        if store["incomplete"]:
            yield WARNING, "unfinished", "The run stopped early. The next one carries on"
    yield from ((URGENT, "hazard", each) for each in store["hazards"] if each not in reason)
    if store["wal_urgency"] in ("high", "medium") and store["wal_reason"] not in (store["reason"], *store["hazards"]):
        yield URGENT if store["wal_urgency"] == "high" else WARNING, "WAL", store["wal_reason"]
    days = store["days_until_full"]
    if days is not None and days <= WARNING_DAYS:
        yield (
            URGENT if days <= URGENT_DAYS else WARNING,
            "disk",
            f"At {size_text(store['growth_per_day'] or 0)} a day the disk is full in {days:.0f} "
            f"day{'' if round(days) == 1 else 's'}. "
            "Shorten prune_after, set max_size, or add space",
        )
    yield from ((WARNING, "notice", each) for each in store["warnings"])
