"""What needs attention. To add a finding, name its `FindingKind` in model.py and yield it here with its remedy."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ...module_utils._engine.model.enums import Level, Status, Trouble, Urgency
from ...module_utils._engine.model.plain import Json
from ...module_utils._engine.model.units import size_text
from .._invocation import Invocation
from . import commands, remedies
from .model import Finding, FindingKind, Host, HostStatus, lacks_a_backup
from .remedies import Remedy

URGENT_DAYS, WARNING_DAYS = 14, 60
WAL_LEVELS: dict[str, Level] = {Urgency.HIGH: Level.URGENT, Urgency.MEDIUM: Level.WARNING}
_HOST_PROBLEMS = {
    HostStatus.UNREACHABLE: (Level.URGENT, FindingKind.UNREACHABLE, "Once it is up and Ansible can log in, run this"),
    HostStatus.FAILED: (Level.URGENT, FindingKind.FAILED, "Remove the cause, then run this"),
    HostStatus.NOT_RUN: (Level.WARNING, FindingKind.NOT_RUN, "Once you have looked at that, run this"),
}
_STORE_PROBLEMS = {Status.FAILED: FindingKind.FAILED, Status.SKIPPED: FindingKind.SKIPPED}
_SHARED = (FindingKind.DISK, FindingKind.NOTIFY, FindingKind.SCHEDULE)  # by the stores of a home, and so said once
_OWN_COMMAND = " Mend it with: "  # in the reason of a damaged store. The finding has a command of its own
_RANK = {each: at for at, each in enumerate([*Level, *FindingKind])}


class Seen(NamedTuple):
    level: Level
    kind: FindingKind
    cause: str
    remedy: Remedy
    also: tuple[FindingKind, ...] = ()


def of_fleet(hosts: list[Host], invocation: Invocation) -> list[Finding]:
    """The worst first. Also gives each host and store its state, which is that of its worst finding."""
    found: dict[object, Finding] = {}
    holds = [each for host in hosts for store in host.stores for each in store["holds"]]
    empty = {each["name"] for each in holds} - {
        each["name"] for each in holds if each["in_store"] or each["in_archives"]
    }
    for host in hosts:
        listed = list(_of_host(host))
        for store in host.stores:
            own = list(_of_store(host, store))
            for name in sorted(empty.intersection(each["name"] for each in store["holds"])):
                cause = f"The hold {name!r} matches nothing on any host. If it should, check its match"
                own.append(Seen(Level.WARNING, FindingKind.NOTICE, cause, remedies.on(store)))
                empty.remove(name)
            store["state"], store["kinds"] = _worst(own)
            store["attention"] = store["state"] if own else ""
            listed += [(store["path"], each) for each in own]
        host.state, host.kinds = _worst([each for _path, each in listed])
        for path, each in listed:
            text = " ".join(_sentence(part) for part in (each.cause, each.remedy.says) if part)
            place = each.remedy.variables.get("homes") if each.kind in _SHARED else path
            command = commands.command(host, each.kind, each.remedy, invocation)
            found.setdefault(
                (host.name, str(place), each.kind, text),
                Finding(each.level, each.kind, host.name, path, text, command, each.also),
            )
    return sorted(found.values(), key=_rank)


def _rank(each: Seen | Finding) -> tuple[int, int]:
    return _RANK[each.level], _RANK[each.kind]


def _worst(seen: list[Seen]) -> tuple[str, list[FindingKind]]:
    ranked = sorted(seen, key=_rank)
    return ranked[0].level if ranked else Status.OK, list(
        dict.fromkeys(kind for each in ranked for kind in (each.kind, *each.also))
    )


def _sentence(text: str) -> str:
    return text.rstrip(". ") + "."


def _of_host(host: Host) -> Iterator[tuple[str, Seen]]:
    if host.status is not HostStatus.OK and not _explained(host):
        level, kind, says = _HOST_PROBLEMS[host.status]
        yield "", Seen(level, kind, host.reason or host.status, Remedy(says=says))
    elif not host.stores:
        yield "", Seen(Level.WARNING, FindingKind.NO_STORE, "No Hermes store was found", remedies.for_no_store(host))
    for each in host.schedules:
        if each["problem"]:
            level = Level.WARNING if each["withheld"] else Level.URGENT  # the store has the urgent one
            yield (
                each["home"],
                Seen(level, FindingKind.SCHEDULE, each["problem"], Remedy(None, {"homes": [each["home"]]})),
            )


def _explained(host: Host) -> bool:
    """Whether the host failed for a store or a schedule, which has a finding of its own.

    Only the text tells: a result does not say which task failed last, and a later one may have had another cause.
    """
    reasons = [store["reason"] for store in host.stores if store["status"] is Status.FAILED]
    reasons += [each["problem"] for each in host.schedules]
    return host.status is HostStatus.FAILED and any(reason and reason in host.reason for reason in reasons)


def _of_store(host: Host, store: Json) -> Iterator[Seen]:
    yield from _of_the_run(host, store)
    yield from _of_the_copies(store)
    yield from _of_the_disk(host, store)
    if store["stale_runner"]:
        yield Seen(Level.URGENT, FindingKind.SCHEDULE, store["stale_runner"], remedies.for_old_runner(host, store))
    if store["notify_error"]:
        yield Seen(
            Level.URGENT, FindingKind.NOTIFY, store["notify_error"], Remedy("maintain.yml", {"homes": [store["home"]]})
        )
    # Facts give a hazard as a sentence and no more, so only its text shows that it has been said already.
    for each in (each for each in store["hazards"] if each not in store["reason"]):
        remedy = remedies.in_a_window(host, store) if each == store["wal_reason"] else remedies.on(store)
        yield Seen(Level.URGENT, FindingKind.HAZARD, each, remedy)
    for each in (each for each in store["warnings"] if not store["verify_error"] or store["verify_error"] not in each):
        if each not in (store["stale_runner"], store["remote_error"], store["warned_of"].get(Trouble.EMPTY_HOLD)):
            yield Seen(Level.WARNING, FindingKind.NOTICE, each, remedies.for_warning(store, each))


def _of_the_run(host: Host, store: Json) -> Iterator[Seen]:
    reason = store["reason"] or "The host gave no reason. Run again with -v"
    stopped_by_damage = store["trouble"] == Trouble.DAMAGE
    for each in store["damage"] or [reason.partition(_OWN_COMMAND)[0]] * stopped_by_damage:
        if lacks_a_backup(store):
            cause = f"{_sentence(each)} The store has no backup"
            yield Seen(Level.URGENT, FindingKind.DAMAGE, cause, remedies.for_damage(store), (FindingKind.NO_BACKUP,))
        else:
            yield Seen(Level.URGENT, FindingKind.DAMAGE, each, remedies.for_damage(store))
    for each in store["unfinished"]:
        cause = f"The {each['work']} of the conversation {each['session']} is unfinished, and Hermes does not see it"
        yield Seen(Level.WARNING, FindingKind.UNFINISHED, cause, remedies.maintain(store, "The command finishes it"))
    if store["vanished"]:
        yield Seen(Level.URGENT, FindingKind.VANISHED, reason, remedies.for_absence(host, store))
    elif store["status"] is not Status.OK and not stopped_by_damage:
        level = Level.WARNING if store["locked"] else Level.URGENT
        yield Seen(level, _STORE_PROBLEMS[store["status"]], reason, remedies.for_stop(host, store))
    elif store["status"] is Status.OK:
        if store["overdue"]:
            yield Seen(Level.URGENT, FindingKind.OVERDUE, store["overdue"], remedies.maintain(store))
        if store["incomplete"]:
            cause = "The run stopped early. The next one carries on"
            yield Seen(Level.WARNING, FindingKind.UNFINISHED, cause, remedies.maintain(store, max_duration="never"))


def _of_the_copies(store: Json) -> Iterator[Seen]:
    back_up = remedies.on(store, "backup.yml")
    if store["backup_late"]:
        yield Seen(Level.URGENT, FindingKind.OVERDUE, store["backup_late"], back_up)
    elif store["no_backup"] and not store["damage"]:
        yield Seen(Level.URGENT, FindingKind.NO_BACKUP, store["no_backup"], back_up)
    if trouble := store["remote_late"] or store["remote_error"]:
        yield Seen(Level.URGENT if store["remote_late"] else Level.WARNING, FindingKind.REMOTE, trouble, back_up)
    if store["verify_error"]:
        cause = f"A copy does not restore: {store['verify_error']}"
        yield Seen(
            Level.URGENT, FindingKind.UNPROVED, cause, remedies.on(store, "verify.yml", "Make a new one, then run this")
        )
    elif store["verify_late"]:
        yield Seen(Level.WARNING, FindingKind.UNPROVED, store["verify_late"], remedies.on(store, "verify.yml"))
    if store["scope_advice"]:
        yield Seen(
            Level.WARNING,
            FindingKind.NOTICE,
            store["scope_advice"],
            remedies.on(store, "backup.yml", backup_scope="agent"),
        )


def _of_the_disk(host: Host, store: Json) -> Iterator[Seen]:
    if store["wal_urgency"] in WAL_LEVELS and store["wal_reason"] not in (store["reason"], *store["hazards"]):
        yield Seen(
            WAL_LEVELS[store["wal_urgency"]], FindingKind.WAL, store["wal_reason"], remedies.in_a_window(host, store)
        )
    if store["disk_level"]:
        remedy = remedies.for_room(store, store["disk_excess_bytes"] or 0)
        yield Seen(store["disk_level"], FindingKind.DISK, store["disk_reason"], remedy)
    days, growth = store["days_until_full"], store["growth_per_day"] or 0
    if days is not None and days <= WARNING_DAYS:
        cause = f"At {size_text(growth)} a day the disk is full in {days:.0f} day{'' if round(days) == 1 else 's'}"
        remedy = remedies.for_room(store, (WARNING_DAYS + 1 - days) * growth)
        yield Seen(Level.URGENT if days <= URGENT_DAYS else Level.WARNING, FindingKind.DISK, cause, remedy)
