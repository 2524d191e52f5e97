"""What a health check costs, and what a salvage gets back."""

import random
import shutil
import sqlite3
import subprocess
import tempfile
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

from tests.support.damage import overwrite, pages_of
from tests.support.homes import Home

from .bench import USUAL, copy_of, hermes, ours, timed

STORES = 100


def sqlites_own(home):
    copy = shutil.copyfile(home / "state.db", home / "copy.db")
    with closing(sqlite3.connect(copy)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        for index in ("messages_fts", "messages_fts_trigram"):
            connection.execute(f"INSERT INTO {index}({index}, rank) VALUES ('integrity-check', 1)")
    copy.unlink()


def health():
    with copy_of(USUAL) as home:
        theirs, run = timed(lambda: sqlites_own(home))[0], ours(home, "facts", gather_subset="health")
    assert run["health"]["status"] == "ok"
    yield (
        "The health of the usual store",
        f"{run['seconds']:.1f} s, or {run['seconds'] / theirs:.2f}× a copy and SQLite's own checks; "
        f"{run['peak']:.0f} MB",
    )


def readable(home):
    found = set()
    with suppress(sqlite3.DatabaseError), closing(home.connect()) as connection:
        found.update(connection.execute("SELECT id, session_id, content FROM messages"))
    return found


def salvage():
    """Each store loses a leaf of messages and one of sessions, and every other store an interior page too."""
    counted = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        sound = Home(Path(scratch) / "sound")
        sound.fill(150, 200, size=300)
        before, data = readable(sound), sound.path.read_bytes()
        (interior, leaves), sessions = pages_of(sound, "messages"), pages_of(sound, "sessions")[1]
        backup = sound.ok("backup")["backup"]
        for seed in range(STORES):
            chance = random.Random(seed)
            pages = [chance.choice(leaves), chance.choice(sessions), *chance.sample(interior, seed % 2)]
            counted["not hit"] += len(before) - int.from_bytes(data[(pages[0] - 1) * 4096 :][3:5], "big")
            for tool in ("ours", "backup", "hermes"):
                home = sound if tool == "backup" else Home(Path(scratch) / tool)
                home.path.write_bytes(data)
                for page in pages:
                    overwrite(home, page, seed)
                if tool == "hermes":
                    with suppress(subprocess.CalledProcessError):
                        hermes(home.folder, "sessions", "repair")
                else:
                    assert list(home.ok("repair", salvage=True)["filled_from"]) == [backup] * (tool == "backup")
                counted[tool] += len(readable(home) & before)
                if tool != "backup":
                    shutil.rmtree(home.folder)
    share = {tool: f"{counted[tool] / counted['not hit']:.1%}" for tool in ("ours", "hermes")}
    yield (
        f"Messages on pages that were not hit, from {STORES} damaged stores",
        f"{share['ours']} salvaged; {share['hermes']} readable in order after `hermes sessions repair`",
    )
    yield "All messages, with a backup", f"{counted['backup'] / (STORES * len(before)):.1%}"
