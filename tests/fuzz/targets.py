"""The readers that we wrote, each fed mutations of a good input. A target raises only if its reader misbehaves."""

import gzip
import hashlib
import json
import shutil
from contextlib import suppress

from plugins.module_utils._engine.config import cron, policy, values
from plugins.module_utils._engine.model.errors import InputError
from plugins.module_utils._engine.store.db import wal
from plugins.module_utils._engine.store.harnesses import claude_code
from tests.support.harnesses import claude_session
from tests.support.holders import holding
from tests.support.homes import NOW, Home

ODD = [
    None,
    True,
    -1,
    0,
    2**70,
    1e308,
    "",
    "x",
    "../x",
    "\ud800",
    "\0",
    [],
    [[]],
    ["a", 1],
    {},
    {"$blob": "!"},
    {"a": None},
]
PIECES = [
    *"0123456789.-+:/*, %edhmswykgibtz",
    "٣",
    "²",
    "never",
    "inf",
    "nan",
    "1e9",
    "9" * 30,
    "min",
    "\0",
    "\n",
    "T",
    "Z",
]


def mutated_bytes(dice, data):
    data = bytearray(data)
    for _edit in range(dice.randint(1, 4)):
        at = dice.randrange(len(data) or 1)
        data[at : at + dice.choice([0, 1, 1, 1, 8, len(data)])] = dice.randbytes(dice.choice([0, 1, 1, 1, 8]))
    return bytes(data)


def mutated_json(dice, value):
    if isinstance(value, (dict, list)) and value and dice.random() < 0.85:
        copy = value.copy()
        key = dice.choice(list(copy)) if isinstance(copy, dict) else dice.randrange(len(copy))
        if dice.random() < 0.15:
            del copy[key]
        else:
            copy[key] = mutated_json(dice, copy[key])
        return copy
    return dice.choice(ODD)


def typed_values(_folder):
    readers = [
        values.age,
        values.timeout,
        values.size,
        values.moment,
        values.count,
        policy.read_delete_limit,
        cron.read_cron,
    ]
    seeds = ["7d", "1.5 GiB", "2026-03-01T04:00:00+01:00", "25%", "*/5 4 1 jan mon-fri", "1772337600"]

    def attempt(dice):
        text = list(dice.choice(seeds))
        for _edit in range(dice.randint(1, 4)):
            at = dice.randrange(len(text) + 1)
            text[at : at + dice.randint(0, 2)] = dice.choices(PIECES, k=dice.randint(0, 2))
        for read in readers:
            with suppress(InputError):
                read(dice.choice(["".join(text)] * 9 + [dice.choice(ODD)]))

    return attempt


def wal_headers(folder):
    home = Home(folder / "home")
    with holding(home):
        home.add("a", 1)
        header, index = ((folder / f"home/state.db-{name}").read_bytes() for name in ("wal", "shm"))

    def attempt(dice):
        state = wal.parse(
            dice.choice([header[:32], mutated_bytes(dice, header[:32])]), mutated_bytes(dice, index[:100]), len(header)
        )
        assert (state.frames is None) == (state.problem is not None)
        assert state.problem or state.backfilled <= state.frames and state.active_bytes <= len(header)

    return attempt


def harness_logs(folder):
    path = claude_session(
        folder / ".claude/projects", "s", ["a question", "an answer", "more", "done"], at=NOW, title="T"
    )
    good = path.read_bytes()

    def attempt(dice):
        records = [json.loads(line) for line in good.splitlines()]
        structured = "\n".join(
            json.dumps(mutated_json(dice, each) if dice.random() < 0.4 else each) for each in records
        ).encode()
        path.write_bytes(dice.choice([structured, mutated_bytes(dice, good)]))
        for each in claude_code.conversations(str(folder), lambda _warning: None):
            assert all(turn.text.encode() for turn in each.turns)

    return attempt


def repacked(lines):
    """An archive with these lines and checksums that fit, as a faulty writer would leave it."""
    header, *items, entry, _trailer = lines
    data = b""

    def member(content, level=1):
        nonlocal data
        packed = gzip.compress(
            "".join(json.dumps(each, separators=(",", ":")) + "\n" for each in content).encode(), level, mtime=0
        )
        data += packed
        return [len(data) - len(packed), len(packed), hashlib.sha256(packed).hexdigest()]

    first, place = member([header]), member(items)
    manifest = member([{**entry, "place": place} if isinstance(entry, dict) else entry])
    member([{"type": "trailer", "header": first, "manifest": manifest}], 0)
    return data


def _restoring(folder, path, mutate):
    """The error is a known one, the store stays sound, and a refused source changes nothing."""
    target = Home(folder / "target")
    empty = target.rows()

    def attempt(dice):
        path.write_bytes(mutate(dice))
        shutil.rmtree(target.folder)
        Home(target.folder)
        result = target.run("restore", src=str(path))
        assert "This is a bug" not in str(result["reason"]), result["reason"]
        assert result["status"] == "ok" or (target.rows() == empty and str(path) in result["reason"]), result["reason"]
        assert target.sql("PRAGMA integrity_check") == [("ok",)]
        assert {each.name for each in folder.iterdir()} <= {"home", "target", path.name}

    return attempt


def archives(folder):
    home = Home(folder / "home")
    home.add("a", 100, title="T")
    home.write("sessions/a.jsonl", "text")
    home.ok()
    good = home.archives()[0].read_bytes()
    lines = [json.loads(line) for line in gzip.decompress(good).splitlines()]

    def mutate(dice):
        at = dice.randrange(len(lines) - 1)
        return (
            mutated_bytes(dice, good)
            if dice.random() < 0.3
            else repacked([*lines[:at], mutated_json(dice, lines[at]), *lines[at + 1 :]])
        )

    return _restoring(folder, folder / "fuzzed.jsonl.gz", mutate)


def hermes_exports(folder):
    messages = [
        {"id": 1, "role": "user", "content": [{"type": "text", "text": "hi"}], "timestamp": NOW},
        {"id": 2, "role": "assistant", "tool_calls": [{}]},
    ]
    good = {
        "id": "a",
        "source": "cli",
        "started_at": NOW,
        "title": "T",
        "parent_session_id": None,
        "model_config": "{}",
        "messages": messages,
    }

    def mutate(dice):
        return (
            mutated_bytes(dice, json.dumps(good).encode())
            if dice.random() < 0.3
            else json.dumps(mutated_json(dice, good)).encode()
        )

    return _restoring(folder, folder / "fuzzed.jsonl", mutate)


TARGETS = {each.__name__: each for each in (typed_values, wal_headers, harness_logs, archives, hermes_exports)}
