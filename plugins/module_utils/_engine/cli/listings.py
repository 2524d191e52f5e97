"""What each command prints."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence

from ..host import results, sentences
from ..host.sentences import one_line
from ..model import tables
from ..model.errors import InputError
from ..model.plain import Json
from ..model.units import counted, net_text, size_text, some

_AGES = (30, 60, 90)
_PASSWORD = re.compile(r"""(?i)\b((?:password|env)["' ]*[=:]|://[^/:@]+:(?=[^/]*@)).*""")


def _indented(lines: Iterable[str]) -> Iterator[str]:
    return (each and f"  {each}" for each in lines)


def _trouble(result: Json) -> Iterator[str]:
    return (f"{each['profile']}: {each['status']}" for each in result["stores"] if each["status"] != "ok")


def of_changes(result: Json, is_preview: bool) -> Iterator[str]:
    """For every command that writes."""
    if is_preview:
        yield sentences.PREVIEW
    for store in result["stores"]:
        first, *rest = sentences.in_full(store)
        yield f"{store['profile']}: {first}"
        yield from _indented([*rest, *_of_erasure(store, is_preview)])
        for each in store.get("file_diffs", ()):
            yield from _indented(results.unified(each))
    for schedule in result.get("schedules", ()):
        yield from sentences.of_schedule(schedule, is_preview) or ["The schedule stays as it is."] * (
            not result["stores"]
        )


def _of_erasure(store: Json, is_preview: bool) -> Iterator[str]:
    if "erasure" not in store:
        return
    if store["ids"]["erased"]:
        yield f"Sessions: {some(store['ids']['erased'], 20)}"
    yield from (
        f"The text {sentences.of_place(each, is_preview)}" for each in store.get("still_held_by", {}).get("places", ())
    )
    verb, verdict = "would be" if is_preview else "is", store["erasure"]
    if verdict["complete"]:
        proof = (
            "no file or copy has the text" if verdict["proof"] == "searched" else "nothing matched, so check the filter"
        )
        yield f"The erase {verb} complete: {proof}."
    else:
        cause = ": there was no distinctive text to search for" if verdict["proof"] == "none" else ""
        yield f"The erase {'would not be' if is_preview else 'is not'} complete{cause}."


def for_a_log(command: str, result: Json, is_preview: bool) -> Iterator[str]:
    """What the runner prints where no person is reading. Scripts look for these lines."""
    if is_preview:
        yield from (
            each["prepared"].removesuffix("\n") for each in results.diff(result["stores"]) if "prepared" in each
        )
    title = f"Session {'Maintenance' if command == 'maintain' else command.title()}" + " Preview" * is_preview
    yield f"=== {title} Start ==="
    yield from _indented(store["summary"] for store in result["stores"])
    yield f"=== {title} Done ==="


def next_step(verb: str, result: Json, program: Sequence[str], typed: Sequence[str]) -> Iterator[str]:
    if verb == "status":
        yield from _advice(result["stores"], shlex.join(program))
    elif "--dry-run" in typed and result["changed"] and not result.get("failed"):
        words = [program[0] if "--home" in program else shlex.join(program)]
        words += (shlex.quote(_PASSWORD.sub(r"\1...", each)) for each in typed if each != "--dry-run")
        yield f"To do it: {' '.join(words)}"
    elif verb == "run" and any(map(sentences.can_be_undone, result["stores"])):
        yield f"To undo: {shlex.join([*program, 'undo', result['run']])}"


def _advice(stores: Sequence[Json], program: str) -> Iterator[str]:
    ages = [age for each in stores for age in each.get("ages", ()) if age["days"] in _AGES and age["sessions"]]
    if any(each.get("trouble") == "damage" for each in stores):
        yield f"Next: {program} repair --dry-run"
    elif fitting := [age["days"] for age in ages if age["net_bytes"] is not None]:
        yield f"Next: {program} run --dry-run --prune-after {max(fitting)}d"
    elif ages:
        folders = " ".join(f"--{name}-dir FOLDER" for name in ("backup", "archive", "temp"))
        yield "With no other disk, add --no-backup, and prune the oldest first with --now and a past date."
        yield f"Next, with a folder on another disk: {program} run --dry-run {folders}"
    elif any(each.get("no_backup") for each in stores):
        yield f"Next: {program} backup"
    elif stores and not any(each.get("schedule") for each in stores):
        yield f"Nothing is older than {_AGES[0]} days. To clean up regularly: {program} schedule"


def of_status(result: Json) -> Iterator[str]:
    for store in result["stores"]:
        if store["status"] != "ok":
            yield f"{store['profile']}: {store['status']}"
            continue
        yield (
            f"{store['profile']}: {size_text(store['bytes'])} in {store['path']}, "
            f"with {counted(store['sessions'], 'session')} and {counted(store['messages'], 'message')}."
        )
        yield from _indented([*_health(store), *_bytes(store)])


def _health(store: Json) -> Iterator[str]:
    last, schedule, progress, wal = store["last_run"], store["schedule"], store["progress"], store["wal"]
    problems = [*store["hazards"], *([wal["reason"]] if wal["urgency"] in ("medium", "high") else [])]
    rows = {
        "Health:": "; ".join(problems) or store.get("health", {}).get("status") or "no fault of the store was noticed",
        "Disk:": f"{store['disk_used_percent']:.0f}% full, {size_text(store['disk_free_bytes'])} free",
        "Last run:": f"{last['time']} {last['command']} {last['status']} ({last['run']})" if last else "never",
        "Last backup:": store["last_backup"] or "never",
        "Last snapshot:": store["last_remote"],
        "Next run:": f"{schedule['next']} ({schedule['kind']})" if schedule else "none is scheduled",
        "Running now:": progress and progress["running"] and f"{progress['step']} {progress['done']:.0%}",
    }
    yield from tables.aligned(row for row in rows.items() if row[1])


def _bytes(store: Json) -> Iterator[str]:
    if "storage" not in store:
        return
    storage = store["storage"]
    parts = {
        **{f"Sessions from {source}": size for source, size in [*storage["by_source"].items()][:4]},
        "Search index": storage["search_bytes"],
        "Free pages": storage["free_bytes"],
        "Transcripts": storage["transcript_bytes"],
        "Backups": storage["backup_bytes"],
        "Archives": storage["archive_bytes"],
    }
    heading = "Where the bytes are" + (f" (on {storage['measured'][:10]})" if "measured" in storage else "")
    yield ""
    yield from tables.aligned(
        [(heading, "Size"), *((name, size_text(size)) for name, size in parts.items() if size)], right=(1,)
    )
    rows = [
        (f"{age['days']} days", f"{age['sessions']:,}")
        + (
            (None, "too full for this")
            if age["net_bytes"] is None
            else (size_text(age["freed_bytes"]), net_text(age["net_bytes"]))
        )
        for age in store["ages"]
        if age["days"] in _AGES
    ]
    yield ""
    yield from tables.aligned(
        [("Prune after", "Sessions", "Frees", "The disk, with backup and archive"), *rows], right=(1, 2)
    )


def of_finds(result: Json) -> Iterator[str]:
    yield from _trouble(result)
    hits = [
        (store, each, place or f"in {each['kind']}")
        for store in result["stores"]
        for key, place in (("conversations", "in store"), ("in_archives", "archived"), ("in_copies", ""))
        for each in store.get(key, ())
        if key == "conversations" or all(each["id"] != other["id"] for other in store["conversations"])
    ]
    rows = [
        (
            store["profile"],
            each["id"],
            place,
            (each["last_active"] or "undated")[:10],
            one_line(each["title"] or ""),
        )
        for store, each, place in hits
    ]
    for line, (_store, each, _place) in zip(tables.aligned(rows), hits):
        yield line
        yield from (
            [f"    {one_line(each['snippet'], 160)}"] if each.get("snippet", each["title"]) != each["title"] else []
        )
    if not hits:
        yield "Nothing found."


def fitting(result: Json, prefix: str) -> list[tuple[Json, Json]]:
    """The conversations with that id, else those with an id that starts so, each with its store."""
    found = [(store, each) for store in result["stores"] for each in store.get("conversations", ())]
    return [pair for pair in found if prefix in pair[1]["ids"]] or found


def of_conversation(result: Json, prefix: str) -> Iterator[str]:
    found = fitting(result, prefix.strip())
    if not found:
        raise InputError(
            result.get("msg", "").removesuffix(".") or f"no store or copy has a conversation {prefix}",
            "Look for it with find",
        )
    if len(found) > 1:
        names = [f"{each['id']} ({store['profile']})" for store, each in found]
        raise InputError(f"several conversations fit {prefix}: {some(names)}", "Type more of the id, or add --profile")
    store, shown = found[0]
    yield one_line(shown["title"] or "Untitled", 200)
    yield f"{shown['id']} of {store['profile']}, from {shown['source']}, in {shown['where']}"
    for turn in (each for each in shown["turns"] if each["text"]):
        yield f"\n{one_line(turn['role'])}, {turn['time'] or 'undated'}:"
        yield from _indented(turn["text"].expandtabs().splitlines())


def of_log(result: Json) -> Iterator[str]:
    yield from _trouble(result)
    removals = [(store["profile"], each) for store in result["stores"] for each in store.get("removals", ())]
    yield from sentences.of_removals(removals)
    if any(len(each["ids"]) > sentences.IDS_SHOWN for _store, each in removals):
        yield "With --json, every id is listed."
