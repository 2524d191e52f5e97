"""The lines that end a run. Private to this collection."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from ..module_utils._engine.host import sentences
from ..module_utils._engine.host.results import totals
from ..module_utils._engine.model.enums import REMOVING, REVERSIBLE, Status
from ..module_utils._engine.model.plain import Json
from ..module_utils._engine.model.units import counted, net_text
from ._invocation import as_flags
from ._report.model import Report
from ._report.untrusted import items, mapping, text, texts
from ._variables import PREFIX

_MOST = 100  # stores, and findings
_MALFORMED = (LookupError, TypeError, AttributeError, ValueError, OverflowError)


def lines(hosts: dict[str, Json], check: bool) -> list[str]:
    """`hosts` holds each host's module result, with a `problem` if it has one."""
    stores = [(host, store) for host, result in hosts.items() for store in result.get("stores", ())]
    found = [sentences.PREVIEW] if check else []
    for host, store in sorted(stores, key=lambda pair: len(stores) > _MOST and not pair[1].get("changed"))[:_MOST]:
        first, *rest = _of_store(store, alone=len(stores) == 1)
        several_homes = len({each["home"] for each in hosts[host]["stores"]}) > 1
        found.append(f"{host}{':' + text(store['home']) if several_homes else ''} {text(store['profile'])}: {first}")
        found += (f"  {each}" for each in rest)
    if len(stores) > _MOST:
        found.append(f"... and {len(stores) - _MOST} more stores")
    for host, result in hosts.items():
        for schedule in items(result.get("schedules")):
            found += (f"{host}: {text(each)}" for each in sentences.of_schedule(schedule, check))
    if len(stores) > 1:
        total = totals(store for _host, store in stores)
        trouble = "".join(f", {total[status]} {status}" for status in (Status.SKIPPED, Status.FAILED) if total[status])
        pruned = f"{counted(total['pruned'], 'session')} {'to prune' if check else 'pruned'}"
        found.append(f"Total: {total['stores']} stores{trouble}; {pruned}; {net_text(total['net_bytes'])} on disk.")
    if any(
        mapping(store.get("policy")).get("archive_keep") == "never" and store.get("archive_bytes")
        for _host, store in stores
    ):
        found.append("Archives are kept for ever, unless their class sets archive_keep.")
    return found


def _of_store(store: Json, alone: bool) -> list[str]:
    """A worker's answer is only data, and may not have the form of a result."""
    try:
        return [text(each) for each in (*sentences.brief(store), *(_by_rule(store) if alone else ()))]
    except _MALFORMED:
        return [text(store.get("summary") or store["status"])]


def _by_rule(store: Json) -> Iterator[str]:
    ages = sentences.limits_by_rule(store)
    parts = [
        f"{count:,} {action} by {rule}" + (f" ({ages[rule]})" if ages.get(rule) else "")
        for rule, counts in store.get("by_rule", {}).items()
        for action, count in counts.items()
        if action in REMOVING and count
    ]
    if parts:
        yield f"{', '.join(parts)}. {counted(store['sessions'], 'session')} left in the store."


def findings(report: Report, said: Iterable[str]) -> list[str]:
    found, before = [], "\n".join(said)
    for each in report.attention[:_MOST]:
        cause = "see above." if each.text in before else each.text
        found += [
            f"{each.level.capitalize()} ({each.kind}) {f'{each.host} {each.path}'.strip()}: {cause}",
            f"  {each.command}",
        ]
    more = len(report.attention) - _MOST
    return found + [f"... and {more} more findings in the report"] if more > 0 else found


def messages(hosts: Mapping[str, Json], said: Iterable[str]) -> list[str]:
    """The failures and warnings of the hosts, less those that were `said` already."""
    found: dict[str, list[str]] = {}
    for host, result in hosts.items():
        problem = result["problem"] or {}
        heading = "Error" if problem.get("status") == "failed" else str(problem.get("status")).capitalize()
        own = [f"Warning: {each}" for each in texts(result.get("notes"))]
        own += [f"{heading}: {text(each)}" for each in str(problem.get("reason") or "").splitlines()]
        if "notes" not in result:  # Ansible has shown its warnings
            own += [
                f"Warning: {text(each['path'])} is skipped: {text(each.get('reason'))}"
                for each in result.get("stores", ())
                if each["status"] == Status.SKIPPED
            ]
            own += ["Warning: No Hermes store was found."] if not (result.get("stores") or problem) else []
        for each in not_said(own, said):
            found.setdefault(each, []).append(host)
    return [each.replace(": ", f": {', '.join(names)}: ", 1) for each, names in found.items()]


def not_said(candidates: Iterable[str], said: Iterable[str]) -> list[str]:
    """The messages whose cause has not been printed yet. Their headings and paths are not compared."""
    before = "\n".join(said)

    def cause(line: str) -> str:
        rest = line.partition(": ")[2]
        return (rest.partition(": ")[2] if rest.startswith("/") else rest).rstrip(". ")

    return [each for each in candidates if not cause(each) or cause(each) not in before]


def after_a_preview(hostvars: Mapping[str, Any]) -> list[str]:
    results = [each.get("hermes_maintenance_result", {}) for each in hostvars.values()]
    if proposals := next((each["proposals"] for each in results if "proposals" in each), None):
        likely = sum(int(each.get("_hermes_likely", 0)) for each in hostvars.values())
        doubt = f" It has {likely} likely pairs, which are merged only if you switch them on." if likely else ""
        return [f"Read and edit {proposals}, then run again without --check.{doubt}"]
    return ["To do it, run the same command without --check."] if any(each.get("changed") for each in results) else []


def undo_command(hosts: dict[str, Json], playbook: str, inventories: Sequence[str]) -> str | None:
    changed = {
        host: result
        for host, result in hosts.items()
        if any(
            store.get("archives") and any(store.get(action) for action in REVERSIBLE)
            for store in result.get("stores", ())
        )
    }
    if not changed:
        return None
    words = ["ansible-playbook", playbook]
    if list(hosts) != ["localhost"] or inventories:
        words += [word for source in inventories for word in ("-i", source)]
    if any(result.get("become") for result in changed.values()):
        words.append("--become")
    commands = []
    for run in sorted({result["run"] for result in changed.values()}):
        # Homes may have been given on the command line, so repeat them where all hosts agree.
        homes = [result.get("homes") or [] for result in changed.values()]
        named = {PREFIX + "homes": homes[0]} if homes[0] and homes.count(homes[0]) == len(homes) else {}
        commands.append(shlex.join([*words, *as_flags({PREFIX + "run": run, **named})]))
    return "; ".join(commands)
