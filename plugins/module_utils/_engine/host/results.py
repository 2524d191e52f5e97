"""A host's result from those of its stores: totals, warnings, the verdict and the diff."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable
from typing import Any

from ..config.commands import COMMANDS, names_profile
from ..config.needs import Need
from ..config.options import Settings
from ..model.enums import Action, Status, WayBack
from ..model.plain import ABSENT, Json, plain
from ..model.results import HostResult
from ..model.units import duration_text, signed_size, size_text
from .discovery import Discovery

_SUMMED = (
    "net_bytes",
    *map(str, Action),
    "sessions",
    "messages",
    "bytes_before",
    "bytes_after",
    "freed_bytes",
    "backup_bytes",
    "archive_bytes",
)


def amount(value: Any) -> Any:
    """A worker's figure, if it is one."""
    return value if isinstance(value, (int, float)) and abs(value) < 1e20 else 0


def totals(stores: Iterable[Json]) -> Json:
    listed = list(stores)
    statuses = Counter(store["status"] for store in listed)
    return {
        "stores": len(listed),
        **{status: statuses[status] for status in ("ok", "skipped", "failed")},
        **{key: sum(amount(store.get(key)) for store in listed) for key in _SUMMED},
    }


def combine(
    command: str, settings: Settings, stores: list[Json], found: Discovery, about: Json, unattended: bool
) -> Json:
    needs, warnings = COMMANDS[command].needs, [*found.warnings]
    for store in stores:
        warnings += [f"{store['path']}: {each}" for each in store["warnings"]]
        if store["status"] == "skipped":
            warnings.append(f"{store['path']} is skipped: {store['reason']}")
    unseen = _unseen_sources(stores)
    warnings += [] if unattended else unseen  # worth a line when a person is there, but no message every night
    warnings += _misspelt_profiles(settings, stores)
    if not stores:
        where = f"in {', '.join(settings.homes)}" if settings.homes else "on this host"
        among = "" if settings.profiles == ("*",) else f" for the profiles {', '.join(settings.profiles)}"
        warnings.append(f"No Hermes store was found {where}{among}. {_where_to_look(settings)}.")
    writes = COMMANDS[command].writes
    about_host = HostResult(
        about["now"], about["become"], about["run"] if writes else ABSENT, totals(stores) if writes else ABSENT
    )
    result = {
        "changed": any(store.get("changed") is True for store in stores),
        "stores": stores,
        "warnings": warnings,
        **plain(about_host),
    }
    if any(store.get("way_back") == WayBack.REBUILD for store in stores):
        result["host_name"] = os.uname().nodename
    failing = (Status.FAILED, Status.SKIPPED) if Need.EVERY_STORE in needs else (Status.FAILED,)
    problems = [f"{store['path']}: {store['reason']}" for store in stores if store["status"] in failing]
    if Need.UNDOING in needs:
        _note_absent_run(settings, stores, warnings)
        if ids := [name for name in settings.ids if all(name in (store.get("not_found") or ()) for store in stores)]:
            result["absent_ids"] = ids
            remedy = "Look for it with hermes_sessions_info, or with the runner's find"
            complaint = f"No store, archive or other copy on this host has {', '.join(ids)}. {remedy}."
            problems += [complaint] * (not settings.may_lack)
        if absent := absent_profiles(settings.profiles, stores):
            result["absent_profiles"] = absent
            warnings += [f"This host has no profile {', '.join(absent)}, so nothing is restored there."] * bool(stores)
    return _failing(result, problems)


def _where_to_look(settings: Settings) -> str:
    if settings.profiles != ("*",):
        return "Leave profiles out to see which there are"
    if settings.homes:
        return "Hermes makes state.db when it first runs; if it has run, correct homes"
    return "Name the folder that holds state.db in homes"


def _unseen_sources(stores: list[Json]) -> list[str]:
    unseen = [set(store.pop("unseen_sources")) for store in stores if isinstance(store.get("unseen_sources"), list)]
    names = sorted(set.intersection(*unseen or [set()]))
    return [
        f"No store on this host has a session from the source {name!r}. If one should, check its spelling."
        for name in names
    ]


def _misspelt_profiles(settings: Settings, stores: list[Json]) -> list[str]:
    """An override for a profile that a host lacks is normal in a fleet, so only near misses are reported."""
    present = {store["profile"] for store in stores}
    absent = sorted(
        {
            glob
            for entry in settings.overrides
            for glob in entry["profiles"]
            if not any(names_profile((glob,), name) for name in present)
        }
    )
    if not absent:
        return []
    import difflib

    close = {glob: difflib.get_close_matches(glob, present, n=1, cutoff=0.7) for glob in absent}
    return [
        f"overrides names the profile {glob!r}, which this host does not have. Did you mean {near[0]}?"
        for glob, near in close.items()
        if near
    ]


def _failing(result: Json, problems: list[str]) -> Json:
    return (
        {**result, "failed": True, "msg": "\n".join(filter(None, [result.get("msg"), *problems]))}
        if problems
        else result
    )


def with_schedules(result: Json, schedules: list[Json]) -> Json:
    problems = [(each.pop("failed"), f"{each['home']}: {each['problem']}") for each in schedules]
    warnings = [text for each, (failed, text) in zip(schedules, problems) if each["problem"] and not failed]
    changed = result["changed"] or any(each["changed"] for each in schedules)
    return _failing(
        {**result, "schedules": schedules, "changed": changed, "warnings": result["warnings"] + warnings},
        [text for failed, text in problems if failed],
    )


def with_services(result: Json, services: Json) -> Json:
    return _failing({**result, "services": services}, [services["error"]] if services["error"] else [])


def absent_profiles(globs: Iterable[str], stores: list[Json]) -> list[str]:
    """No failure in itself, since another host may have them."""
    return [glob for glob in globs if not any(names_profile((glob,), str(store.get("profile"))) for store in stores)]


def _note_absent_run(settings: Settings, stores: list[Json], warnings: list[str]) -> None:
    if settings.run and not any(store.get("reversed_run") for store in stores):
        which = "the last run" if settings.run == "last" else f"the run {settings.run}"
        warnings.append(f"No archive on this host is from {which}, so nothing is reversed here.")


def diff(stores: list[Json], schedules: Iterable[Json] = ()) -> list[Json]:
    """For --diff: what happens to each store, by id, and why the rest stays."""
    sections = [*map(_diff_lines, stores), *(_schedule_lines(each) for each in schedules if each["changed"])]
    of_files = [each for store in stores for each in store.pop("file_diffs", ())]
    return [*({"prepared": "\n".join(lines) + "\n"} for lines in sections), *of_files]


def _schedule_lines(schedule: Json) -> Iterable[str]:
    yield f"=== schedule of {schedule['home']}: {schedule['kind']} {schedule['time'] or ''}".rstrip()
    yield from (f"  policy: {change}" for change in schedule["policy_changes"])


def _diff_lines(store: Json) -> Iterable[str]:
    yield f"=== {store['path']}"
    if store["status"] != "ok":
        yield f"  {store['status']}: {store['reason']}"
    if store.get("changed"):
        yield _disk_line(store)
    policy = store.get("policy")
    if isinstance(policy, dict):
        yield "  ages: " + ", ".join(f"{name} {policy.get(name)}" for name in ("zombie_after", "prune_after"))
    ids = store.get("ids") or {}
    origins = store.get("restored_from") or {}
    described = store.pop("described", None) or {}
    archived, pruned = set(ids.get("archived", ())), set(ids.get("pruned", ()))
    for action in ids:
        sign = (
            "-"
            if action in ("pruned", "erased", "expired", "merged")
            else "+"
            if action in ("restored", "created")
            else " "
        )
        for name in ids.get(action, ()):
            if action != "archived" or name not in pruned:
                what = "archived, pruned" if action == "pruned" and name in archived else action
                origin = f" from {origins[name]}" if action == "restored" and name in origins else ""
                about = f" ({described[name]})" if action == "pruned" and name in described else ""
                yield f"{sign} {what}: {name}{origin}{about}"
        if amount(store.get(action)) > len(ids.get(action, ())):
            yield f"{sign} {action}: {store[action] - len(ids[action])} more, past id_limit"
    yield from (f"  repair: {each['step']} {each['target']}" for each in store.get("repairs") or ())
    yield from (f"  needs a window: {each['step']} {each['target']}" for each in store.get("needs_window") or ())
    yield from (f"  erased, stays out: {name}" for name in store.get("left_erased") or ())
    yield from (f"- old backup: {path}" for path in store.get("backups_removed") or ())
    yield from (f"- old snapshot: {name}" for name in store.get("snapshots_forgotten") or ())
    for each in store.get("available") or ():
        chosen = "rebuilt from" if each["source"] == store.get("database") else "also there"
        yield f"  {chosen}: {each['source']}, {each['time']}, {each['sessions']} sessions"
    sizes = (store.get("agent") or {}).get("by_folder") or {}
    yield from (f"  in the snapshot: {name}, {size_text(amount(size))}" for name, size in sizes.items())
    yield from (f"+ file: {name}" for name in (store.get("agent_files") or {}).get("names") or ())
    yield from (f"- tidied: {path}" for path in store.get("tidied") or ())
    if store.get("compacted_copies"):
        count, size = (amount(store["compacted_copies"].get(key)) for key in ("messages", "bytes"))
        yield f"  compacted copies: {count} messages, {size_text(size)}"
    if store.get("spared"):
        yield "  stays: " + ", ".join(f"{count} {reason}" for reason, count in store["spared"].items())
    if store.get("changed"):
        yield from _method_lines(store)


def _method_lines(store: Json) -> Iterable[str]:
    strategy = store.get("strategy")
    if strategy:
        lock = (
            f", Hermes waits up to {duration_text(amount(strategy.get('expected_lock')))}"
            if strategy.get("held")
            else ""
        )
        yield f"  method: delete {strategy.get('delete')}, vacuum {strategy.get('vacuum')}{lock}"


def _disk_line(store: Json) -> str:
    before, after, backup, archive, net = (
        amount(store.get(key)) for key in ("bytes_before", "bytes_after", "backup_bytes", "archive_bytes", "net_bytes")
    )
    tidied = f", tidied {signed_size(-amount(store['tidied_bytes']))}" if store.get("tidied_bytes") else ""
    return (
        f"  disk{' (estimate)' if store.get('estimate') else ''}: net {signed_size(net)}; "
        f"store {size_text(before)} -> {size_text(after)}, "
        f"backup {signed_size(backup)}, archives {signed_size(archive)}{tidied}"
    )


def unified(file_diff: Json) -> Iterable[str]:
    """One of a store's `file_diffs`, as Ansible would show it."""
    import difflib

    before, after = (file_diff.get(side, "").splitlines() for side in ("before", "after"))
    return difflib.unified_diff(before, after, file_diff["before_header"], file_diff["after_header"], lineterm="")
