"""Whole results of every command, previewed and real, against tests/data/golden.

After a change that is meant, rewrite the files with UPDATE_GOLDEN=1 and read their diff.
"""

import itertools
import json
import os
import re
import time
from pathlib import Path

import pytest
import yaml

from tests.support.homes import DAY, IMAGE, NOW, Home, noise, run
from tests.support.interrupting import watched_run
from tests.support.tasks import OTHERS, restarted, unrelated

GOLDEN = Path(__file__).parents[2] / "data/golden"
RICH = {
    "retention": [
        {"name": "legal", "match": {"ids": "case"}, "hold": True},
        {"name": "hr", "match": {"cwd": "/hr"}, "sensitive": True, "archive": False, "delete_after": "20d"},
        {"name": "cron", "match": {"source": "cron"}, "delete_after": "7d", "keep_last": 1, "archive": False},
        {"name": "chats", "match": {"source": "telegram"}, "delete_after": "60d", "export": True, "archive_keep": "1y"},
        {"name": "work", "match": {"source": "cli"}, "slim_after": "10d", "hide_after": "40d"},
    ],
    "orphans": "remove",
    "backup_count": 1,
    "verify_terms": ["beehive"],
}
LONG_AGO = NOW - 50 * DAY


def lived_in(folder, schema=22):
    """One conversation for each thing that a run can do, or must not."""
    home = Home(folder, schema, sample=schema == 33)
    home.fill(12, 100)
    home.add(
        "recent",
        1,
        title="Beehive",
        messages=["How heavy is the beehive", "Thirty kilograms."],
        input_tokens=5,
        actual_cost_usd=0.25,
    )
    home.add("active", 0.01)
    home.add("zombie", 3, open=True)
    home.add("ancient_zombie", 200, open=True)
    home.add("desk", 100, open=True, source="desktop")
    home.add("case", 300)
    home.add("private", 30, cwd="/hr")
    home.add("chat", 70, source="telegram", title="Trip")
    home.add("quiet", 45)
    home.add("shelved", 120, archived=1)
    home.add("routed", 150, source="telegram")
    home.route("routed")
    home.add("root", 130, end_reason="compression")
    home.add("tip", 120, parent="root")
    home.add("helper", 125, parent="root", source="subagent")
    home.add(
        "bulky",
        15,
        messages=[IMAGE, "reading", {"role": "tool", "content": noise("tool", 9000), "tool_name": "terminal"}, "done"],
    )
    for number in range(3):
        home.add(f"cron_job_2026010{number + 1}_000000", 20 - number, source="cron")
    home.write("sessions/old00000.jsonl", "a transcript")
    home.sql(
        "INSERT INTO messages(session_id, role, content, timestamp) VALUES ('lost', 'user', 'left behind', ?)",
        NOW - 99 * DAY,
    )
    return home


def with_a_past(folder, schema=22):
    """Two backups, an archive that has expired and one that has not."""
    home = lived_in(folder, schema)
    home.add("expiring", 400)
    home.add("kept", 400)
    home.ok("prune", match={"ids": "expiring"}, archive_keep="10d", run_id="first", now=LONG_AGO)
    home.ok("prune", match={"ids": "kept"}, run_id="second", now=LONG_AGO + DAY)
    return home


def maintained(folder, schema=22):
    home = with_a_past(folder, schema)
    home.ok(run_id="nightly", now=NOW - 60, **RICH)
    return home


def pruned(folder):
    home = lived_in(folder)
    home.ok("prune", older_than=90, run_id="earlier", now=NOW - 60)
    return home


def shrunk(folder):
    """With no free pages, a restore grows the file under every SQLite."""
    home = pruned(folder)
    home.sql("VACUUM")
    return home


def repetitive(folder, schema=22):
    home = Home(folder, schema)
    restarted(home)
    unrelated(home)
    home.add("junk", 5, title="{", messages=OTHERS[0])
    home.add("short", 5, messages=["hi"])
    return home


def merged(folder):
    home = repetitive(folder)
    home.ok("compact", run_id="merge", now=NOW - 60)
    return home


def idle(folder):
    home = Home(folder)
    home.add("recent", 1)
    return home


def few_due(folder):
    home = Home(folder, 31)
    home.fill(40, 1, prefix="new")
    home.fill(2, 100)
    return home


def troubled(folder):
    home = idle(folder)
    home.add("old", 100)
    home.profile("garbage").path.write_bytes(b"not a database" * 100)
    home.profile("empty").path.write_bytes(b"")
    return home


def current(make):
    return lambda folder: make(folder, 33)


# Name: what makes the home, the command, and its options or what makes them from the home.
CASES = {
    "facts": (lived_in, "facts", {}),
    "facts-all": (maintained, "facts", {"gather_subset": "all", "expect_every": "1d"}),
    "facts-all-33": (current(maintained), "facts", {"gather_subset": "all"}),
    "facts-troubled": (troubled, "facts", {}),
    "info": (lived_in, "info", {"titles": True, "retention": RICH["retention"]}),
    "info-33": (current(lived_in), "info", {}),
    "info-words": (pruned, "info", {"words": ["markerold00003"]}),
    "info-verify": (with_a_past, "info", {"match": {"ids": "recent"}, "verify": "rehearsal"}),
    "info-clusters": (repetitive, "info", {"clusters": True}),
    "maintain": (lived_in, "maintain", {}),
    "maintain-rich": (with_a_past, "maintain", RICH),
    "maintain-rich-33": (current(with_a_past), "maintain", RICH),
    "maintain-no-nets": (lived_in, "maintain", {"archive": False, "backup": False, "vacuum": "never"}),
    "maintain-batches": (few_due, "maintain", {"facts": True, "punch_holes": False}),  # not every filesystem can
    "maintain-max-size": (few_due, "maintain", {"max_size": "50kB", "id_limit": 5, "backup": False}),
    "maintain-max-delete": (lived_in, "maintain", {"max_delete": 3}),
    "maintain-idle": (idle, "maintain", {}),
    "maintain-troubled": (troubled, "maintain", {}),
    "close": (lived_in, "close", {}),
    "prune": (lived_in, "prune", {"older_than": 90}),
    "prune-33": (current(lived_in), "prune", {"older_than": 90}),
    "archive-copy": (lived_in, "archive", {"match": {"source": "telegram"}}),
    "archive-move": (lived_in, "archive", {"older_than": 60, "action": "move"}),
    "archive-hide": (lived_in, "archive", {"older_than": 40, "action": "hide"}),
    "archive-unhide": (lived_in, "archive", {"older_than": 40, "action": "unhide"}),
    "vacuum": (pruned, "vacuum", {"vacuum": "always"}),
    "vacuum-idle": (idle, "vacuum", {}),
    "backup": (lived_in, "backup", {}),
    "backup-rotating": (with_a_past, "backup", {"compress": True, "backup_count": 1}),
    "restore-run": (maintained, "restore", {"run": "nightly"}),
    "restore-run-33": (current(maintained), "restore", {"run": "last"}),
    "restore-merge": (merged, "restore", {"run": "merge"}),
    "restore-ids": (pruned, "restore", {"ids": ["tip", "old00000"]}),
    "restore-unknown-id": (pruned, "restore", {"ids": ["nobody"]}),
    "restore-src-archive": (shrunk, "restore", lambda home: {"src": str(home.archives()[0])}),
    "restore-src-backup": (pruned, "restore", lambda home: {"src": str(home.backups()[0]), "ids": ["root"]}),
    "restore-database": (pruned, "restore", {"database": "last"}),
    "erase": (with_a_past, "erase", {"match": {"ids": ["kept", "chat"]}}),
    "erase-protected": (with_a_past, "erase", {"match": {"ids": ["chat", "routed"]}}),
    "export": (lived_in, "export", {"older_than": 110}),
    "export-markdown": (lived_in, "export", {"match": {"source": "telegram"}, "format": "markdown"}),
    "compact": (repetitive, "compact", {}),
    "compact-33": (current(repetitive), "compact", {}),
    "retitle": (repetitive, "retitle", {}),
    "dream": (repetitive, "dream", {}),
}


# Keys, by the end of their path. Sizes in pages or after compression keep their sign; sizes of rows stay exact.
SIGNED = re.compile(
    r"(\.(archive|backup|database|logical|freed|home|net|search|wal)_bytes|\.bytes_(before|after)"
    r"|\.(stores|facts|archives|backups|findings)\.bytes|\.by_(table|index|part)\.\w+|\.wal\.frames\w*)$"
)
TYPED = re.compile(
    r"(free_bytes|disk_used_percent|\.(longest|expected)_lock|\.python|\.filesystem|\.sqlite\.(version|wal_reset_race))$"
)
OF_THE_DISK = (".by_part.other", ".disk_alert")  # only some filesystems charge for a folder


def steady(value, folder, began, path=""):
    """The value with placeholders for what differs between runs, machines and versions of SQLite."""
    if isinstance(value, dict):
        return {
            key: steady(each, folder, began, f"{path}.{key}")
            for key, each in value.items()
            if not f"{path}.{key}".endswith(OF_THE_DISK)
        }
    if isinstance(value, list):
        return [steady(each, folder, began, path) for each in value]
    if value and SIGNED.search(path):
        return f"<{'+' if value > 0 else '-'}{type(value).__name__}>"
    if value is not None and TYPED.search(path):
        return f"<{type(value).__name__}>"
    if not isinstance(value, str):
        return value
    text = re.sub(r"(?<=\dZ-)[0-9a-f]{6}\b", "<random>", value.replace(str(folder), "<tmp>"))
    text = re.sub(
        r"\d{4}-\d\d-\d\dT[\d:]{8}Z", lambda found: "<clock>" if began <= found[0] <= clock() else found[0], text
    )
    return text if ".policy." in path else re.sub(r"\b[1-9][\d.]*[kM]?B\b", "<size>", text)


def clock():
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def observe(folder, make, command, options):
    home = make(folder / "home")
    options = options(home) if callable(options) else options
    if command in ("facts", "info"):
        return {"result": run(command, [home], **options)}
    options, steps = {"run_id": "golden", **options}, []
    preview = run(command, [home], check=True, **options)
    result = watched_run(
        home, lambda progress: steps.append(f"{progress['profile']}:{progress['step']}"), command, **options
    )
    return {"preview": preview, "result": result, "steps": [step for step, _repeats in itertools.groupby(steps)]}


@pytest.mark.parametrize("name", CASES)
def test_the_result_is_the_golden_one(tmp_path, name):
    began = clock()
    seen = steady(json.loads(json.dumps(observe(tmp_path, *CASES[name]))), tmp_path, began)
    text = yaml.safe_dump(seen, default_flow_style=None, width=140, allow_unicode=True)
    path = GOLDEN / f"{name}.golden"
    if os.environ.get("UPDATE_GOLDEN"):
        path.write_text(text, encoding="utf-8")
    assert text == path.read_text(encoding="utf-8")
