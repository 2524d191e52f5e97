"""The top of the page: what a preview would do, and the fleet's totals."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ...module_utils._engine.model.plain import Json
from .formats import count, counted, known, room, size
from .model import Report

_OTHER_ACTIONS = {
    "slimmed": "slim {}: bulky content is replaced, and the sessions stay",
    "trimmed": "remove surplus copies of turns from {}",
    "hidden": "hide {}",
    "closed": "close {} that Hermes left open",
    "expired": "remove {} from the archives for good",
}
_NAMED_AGES = 3


class Tile(NamedTuple):
    name: str
    label: str
    figure: str
    note: str


def previewed(report: Report, total: Json, hosts: Mapping[str, Json]) -> Iterator[str]:
    """The ends of the sentence "A run would:"."""
    if total["pruned"]:
        pruning = [store for store in report.stores if store["pruned"]]
        yield f"delete {counted(total['pruned'], 'session')}{_under_which_age(pruning)}. {_way_back(pruning)}"
    elif known(total, "pruned") is not None:
        yield f"delete no session{_under_which_age(report.stores)}."
    for action, sentence in _OTHER_ACTIONS.items():
        if total[action]:
            yield sentence.format(counted(total[action], "session")) + "."
    if change := known(total, "net_bytes"):
        yield f"leave the disks with about {room(change)}, after new copies{_fuller(hosts)}."


def _under_which_age(stores: list[Json]) -> str:
    ages = Counter(store["prune_after"] for store in stores if store["prune_after"])
    if not ages:
        return ""
    with_counts = [f"{age} in {counted(number, 'store')}" for age, number in ages.most_common()]
    rules = [f"prune_after ({_first_few(with_counts if len(ages) > 1 else list(ages))})"]
    classes = Counter(f"{each['name']}: {each['delete_after']}" for store in stores for each in store["class_ages"])
    if classes:
        rules.append(f"the retention classes ({_first_few([name for name, _stores in classes.most_common()])})")
    if any(store["has_max_size"] for store in stores):
        rules.append("max_size")
    return f", under {' and '.join(rules)}"


def _first_few(names: list[str]) -> str:
    rest = f", and {len(names) - _NAMED_AGES} more" if len(names) > _NAMED_AGES else ""
    return ", ".join(names[:_NAMED_AGES]) + rest


def _way_back(stores: list[Json]) -> str:
    unarchived = sum(max(0, store["pruned"] - (store["archived"] or 0)) for store in stores)
    if unarchived:
        return f"{count(unarchived)} of them would not be archived, so that cannot be undone."
    return "Each is archived first, and can be restored."


def tiles(report: Report, total: Json, hosts: Mapping[str, Json]) -> Iterator[Tile]:
    preview = report.mode == "preview"
    if report.mode != "report":
        yield _net_change(total, hosts, preview)
        closed, slimmed = (count(known(total, key)) for key in ("closed", "slimmed"))
        note = f"{slimmed} to slim, {closed} to close" if preview else f"{slimmed} slimmed, {closed} closed"
        yield Tile("pruned", "Sessions to prune" if preview else "Sessions pruned", count(known(total, "pruned")), note)
    yield Tile("host-count", "Hosts", count(total["hosts"]), _states(total["hosts_by_state"]))
    note = f"{counted(total['stores'], 'store')}: {_states(total['stores_by_state'])}".removesuffix(": ")
    yield Tile("size", "Size of the stores", size(known(total, "bytes")), note + _gaps(total, "bytes"))
    if known(total, "backup_bytes") is None:
        yield Tile("copies", "Backups, archives", size(None), "not in the size of the stores")
    else:
        copies = total["backup_bytes"] + total["archive_bytes"]
        note = f"on top of the stores: {size(total['bytes'] + copies)} in all{_gaps(total, 'backup_bytes')}"
        yield Tile("copies", "Backups, archives", size(copies), note)
    note = f"{count(known(total, 'messages'))} messages{_gaps(total, 'sessions')}"
    yield Tile("sessions", "Sessions afterwards" if preview else "Sessions", count(known(total, "sessions")), note)
    if report.mode == "report":
        yield Tile("growth", "Growth", size(known(total, "growth_per_day")), "a day" + _gaps(total, "growth_per_day"))


def _net_change(total: Json, hosts: Mapping[str, Json], preview: bool) -> Tile:
    change = known(total, "net_bytes")
    if change is None:
        return Tile("net", "Room on disk", size(None), "")
    note = f"{size(total['freed_bytes'])} {'to free' if preview else 'freed'} before new copies"
    return Tile(
        "net", "Less room on disk" if change > 0 else "More room on disk", size(abs(change)), note + _fuller(hosts)
    )


def _fuller(hosts: Mapping[str, Json]) -> str:
    """A fleet's gain can hide the hosts that lose room."""
    fuller = sum(host["net_bytes"] > 0 for host in hosts.values())
    return f"; less room on {counted(fuller, 'host')}" if fuller and len(hosts) > 1 else ""


def _states(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count(number)} {state}" for state, number in counts.items() if number)


def _gaps(total: Json, key: str) -> str:
    lacking = total["unknown"].get(key)
    return f"; unknown for {counted(lacking, 'store')}" if lacking else ""
