"""Results in sentences and tables, for the console command and the playbooks alike."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

from ..model import tables
from ..model.enums import REVERSIBLE, Action
from ..model.plain import Json
from ..model.reasons import Reason
from ..model.units import counted, net_text, size_text, some

PREVIEW = "Preview: nothing was changed, and sizes are estimates."
IDS_SHOWN = 2  # in a row of the log
_VERBS = {  # for each action: what a run would do, and what it did
    Action.CLOSED: ("close", "closed"),
    Action.PRUNED: ("prune", "pruned"),
    Action.EXPORTED: ("export", "exported"),
    Action.HIDDEN: ("hide", "hid"),
    Action.UNHIDDEN: ("unhide", "unhid"),
    Action.SLIMMED: ("slim", "slimmed"),
    Action.TRIMMED: ("trim the surplus turns of", "trimmed the surplus turns of"),
    Action.EXPIRED: ("destroy the expired archives of", "destroyed the expired archives of"),
    Action.ERASED: ("erase", "erased"),
    Action.RESTORED: ("restore", "restored"),
    Action.REOPENED: ("reopen", "reopened"),
    Action.UNSLIMMED: ("undo the slimming of", "undid the slimming of"),
    Action.UNTRIMMED: ("undo the trimming of", "undid the trimming of"),
    Action.MERGED: ("merge", "merged"),
    Action.CREATED: ("create", "created"),
    Action.RETITLED: ("retitle", "retitled"),
    Action.INDEXED: ("index", "indexed"),
}


def _joined(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def _deeds(store: Json) -> Iterator[tuple[str, str, str]]:
    """Each as the verb for a preview, the verb for a run, and the rest."""
    sources = set(store.get("restored_from", {}).values())
    unarchived = store["pruned"] - store["archived"]
    notes = {
        Action.PRUNED: f" ({unarchived:,} with no archive)" if unarchived > 0 else " (archived first)",
        Action.RESTORED: f" from {min(sources)}" if len(sources) == 1 else "",
    }
    if store["backup"] or store["backup_bytes"] > 0:
        yield "make", "made", "a backup"
    for action in (each for each in _VERBS if store[each]):
        yield *_VERBS[action], counted(store[action], "session") + notes.get(action, "")
    if store.get("database"):
        yield *(("replace", "replaced") if store["bytes_before"] else ("bring back", "brought back")), "the database"
    if store.get("repairs"):
        yield "make", "made", counted(len(store["repairs"]), "repair")
    removed = {
        "orphaned message": store.get("orphans_removed", {}).get("messages"),
        "old file": sum(store.get("tidied_by_kind", {}).values()),
        "old backup": len(store["backups_removed"]),
        "old snapshot": len(store.get("snapshots_forgotten", ())),
    }
    yield from (("remove", "removed", counted(number, noun)) for noun, number in removed.items() if number)
    if "recall" in store:
        yield "turn", "turned", f"recall {'on' if store['recall'] else 'off'}"
    if store["freed_bytes"]:
        yield "free", "freed", size_text(store["freed_bytes"])


def done(store: Json) -> str:
    """What a command that writes did to a store, or would do."""
    is_preview = store["estimate"]
    parts = [f"{would if is_preview else did} {rest}" for would, did, rest in _deeds(store)]
    if not parts and (store["status"] != "ok" or "verified" in store):
        return ""
    if not parts:
        return "No session changes." if store["changed"] else "Nothing to do."
    text = ("would " if is_preview else "") + _joined(parts)
    return f"{text[0].upper()}{text[1:]}."


def room(store: Json) -> str:
    verb, elsewhere = "would have" if store["estimate"] else "has", store.get("net_bytes_elsewhere", 0)
    changes = {"The disk": store["net_bytes"] - elsewhere, "The disk of the copies": elsewhere}
    return " ".join(f"{disk} {verb} {net_text(change)}." for disk, change in changes.items() if change)


def remarks(store: Json) -> str:
    """What the summary says after its figures: the remote, the holds, and what was asked for and not done."""
    text = store["summary"].partition("; ")[2].removesuffix(".") if store["status"] == "ok" else ""
    return text and f"{text[0].upper()}{text[1:]}."


def brief(store: Json) -> list[str]:
    """A store's result in a line, and below it the files that it names."""
    if "summary" not in store:
        return [store["status"]]
    trouble = "" if store["status"] == "ok" else f"{store['status'].capitalize()}."
    parts = (trouble, done(store), room(store), remarks(store))
    return [" ".join(filter(None, parts)), *_files(store)]


def _files(store: Json) -> Iterator[str]:
    yield from store.get("exports", ())[:3]
    if store.get("copies"):
        yield from tables.of_copies(store["copies"])
    if store.get("staying"):
        rows = [
            (each["kind"], each["files"], each["bytes"] and size_text(each["bytes"]), each["path"])
            for each in store["staying"]
        ]
        yield from tables.aligned([("What stays", "Files", "Size", "Where"), *rows], right=(1, 2))


def limits_by_rule(store: Json) -> Json:
    """The age or size that each rule has in the store's policy."""
    policy = store.get("policy", {})
    return {**policy, **{each["name"]: each.get("delete_after") for each in policy.get("retention", ())}}


def in_full(store: Json) -> Iterator[str]:
    """With the counts by rule, why the rest stays, and where the room went."""
    yield from brief(store)
    ages = limits_by_rule(store)
    if by_rule := store.get("by_rule"):
        rows = [
            (rule, ages.get(rule), ", ".join(f"{count:,} {action}" for action, count in counts.items()))
            for rule, counts in by_rule.items()
        ]
        yield from tables.aligned([("Rule", "Limit", "Sessions"), *rows])
    if store.get("pruned") and (examples := store.get("examples")):
        yield "Some that go:" if store["estimate"] else "Some that went:"
        yield from (f"  {each['last_active'][:10]}  {one_line(each['title'] or each['id'])}" for each in examples)
    if spared := store.get("spared"):
        reasons = [(f"{count:,}", Reason(reason).meaning.replace("`", "")) for reason, count in spared.items()]
        yield from tables.aligned([("Stay", "Why"), *reasons], right=(0,))
    if store.get("net_bytes") and size_text(store["bytes_before"]) != size_text(store["bytes_after"]):
        copies = {"the new backup": store["backup_bytes"], "the new archive": store["archive_bytes"]}
        taken = "".join(f"; {name} takes {size_text(size)}" for name, size in copies.items() if size > 0)
        yield f"The store goes from {size_text(store['bytes_before'])} to {size_text(store['bytes_after'])}{taken}."


def one_line(text: object, most: int = 70) -> str:
    whole = " ".join(str(text).split())
    return whole if len(whole) <= most else whole[: most - 1] + "…"


def can_be_undone(store: Json) -> bool:
    return bool(store.get("archives") and not store["estimate"] and any(store.get(action) for action in REVERSIBLE))


def of_schedule(schedule: Json, is_preview: bool) -> list[str]:
    if not schedule["changed"] or schedule["kind"] == "keep":
        return []
    if schedule["kind"] == "none":
        return [f"{'Would remove' if is_preview else 'Removed'} the schedule, the runner and its credentials."]
    changes = "".join(f"; {each}" for each in schedule["policy_changes"])
    return [f"{'Would set' if is_preview else 'Set'} the {schedule['kind']} schedule `{schedule['time']}`{changes}."]


def of_place(place: Json, is_preview: bool) -> str:
    """Where erased text still is."""
    state = "may be still in" if place["kind"] == "unread" else "would stay in" if is_preview else "is still in"
    table, until = place["table"] and f"table {place['table']}", place["until"] and f"until {place['until']}"
    return f"{state} {', '.join(filter(None, [place['path'], place['inside'], table, until]))}: {place['remedy']}."


def values_of(policy: Mapping[str, object]) -> str:
    return ", ".join(
        f"{name} {str(value).lower() if isinstance(value, bool) else value}" for name, value in policy.items()
    )


def of_removals(removals: Iterable[tuple[str, Json]]) -> list[str]:
    """For an auditor. Each comes with the name of its store."""
    rows = [
        (
            *(each["time"], store, each["action"], f"{each['sessions']:,}", each["rule"], values_of(each["policy"])),
            *(each["started_by"], each["run"], some(each["ids"], IDS_SHOWN)),
        )
        for store, each in sorted(removals, key=lambda pair: pair[1]["time"])
    ]
    heading = ("Time", "Store", "Action", "Sessions", "Rule", "Policy", "Started by", "Run", "Ids")
    return tables.aligned([heading, *rows], right=(3,)) if rows else ["Nothing was removed in that time."]
