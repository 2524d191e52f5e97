"""A short seeded pass of each fuzz target, and what `make fuzz` has found."""

import gzip
import json
import random

import pytest

from tests.fuzz.targets import TARGETS, repacked


@pytest.mark.parametrize("name", TARGETS)
def test_a_reader_survives_mutations_of_its_input(tmp_path, monkeypatch, name):
    monkeypatch.delenv("CLAUDE_CONFIG_DIR", raising=False)
    attempt = TARGETS[name](tmp_path)
    for seed in range(120):
        attempt(random.Random(seed))


# A line of the archive, a path into it, and a value that once got past the reader.
FINDINGS = [
    (1, ["row", "id"], {"a": None}),
    (1, ["row", "id"], "another"),
    (1, ["row", "title"], "\ud800"),
    (2, ["row", "content"], []),
    (2, ["row", "session_id"], [[]]),
    (3, ["row", "extra"], 2**70),
    (4, ["name"], True),
    (4, ["modified"], "x"),
    (5, ["children"], None),
    (5, ["sessions"], [{"id": "a", "messages": None}]),
    (5, ["sessions"], [{"id": "a", "last_active": "x"}]),
    (5, ["files"], [[None]]),
]


@pytest.mark.parametrize(("line", "keys", "value"), FINDINGS, ids=ascii)
def test_a_malformed_record_with_a_good_checksum_is_refused_by_name(home, line, keys, value):
    home.add("a", 100)
    home.write("sessions/a.jsonl", "text")
    home.ok(backup=False)  # or the restore turns to that
    (path,) = home.archives()
    lines = [json.loads(each) for each in gzip.decompress(path.read_bytes()).splitlines()]
    (lines[line][keys[0]] if len(keys) > 1 else lines[line])[keys[-1]] = value
    path.write_bytes(repacked(lines))
    assert f"{path} is refused" in home.run("restore", ids="a")["reason"] and not home.ids()
