"""Damage random pages, and hold health, repair and salvage to their promises: `python -m tests.fuzz.damage ROUNDS`."""

import random
import shutil
import sqlite3
import sys
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

from tests.support.homes import Home

SCHEMAS = (14, 22, 33)
_LIKE_HERMES = (
    "SELECT * FROM sessions ORDER BY started_at",
    "SELECT * FROM messages ORDER BY session_id, timestamp",
    "SELECT rowid FROM messages_fts('lighthouse')",
    "SELECT rowid FROM messages_fts_trigram('ghthou')",
    "INSERT INTO messages(session_id, role, content, timestamp) VALUES ('chat', 'user', 'more', 2e9)",
    "DELETE FROM messages",
    "DELETE FROM sessions",
)


def original(folder, schema):
    home = Home(folder, schema)
    home.fill(12, 200, size=900)
    home.fill(2, 100, prefix="long", size=9000)
    home.add("chat", 1, messages=["about the lighthouse", "it is tall"])
    home.ok("backup")  # for the schema, should its pages be hit
    return home


def cells(path):
    with closing(sqlite3.connect(path)) as connection:
        return {name: set(connection.execute(f"SELECT * FROM {name}")) for name in ("sessions", "messages")}


def hit(path, chance):
    """Whole pages become noise or zeros. Returns their numbers."""
    pages = chance.sample(range(path.stat().st_size // 4096), chance.choice((1, 1, 2, 5)))
    with path.open("r+b") as file:
        for page in pages:
            file.seek(page * 4096)
            file.write(chance.choice((chance.randbytes, bytes))(4096))
    return [page + 1 for page in pages]


def play(home, sound, seed):
    """One round, from the bytes of a sound store. Returns the health that it found."""
    home.path.write_bytes(sound)
    before = cells(home.path)
    hit(home.path, random.Random(seed))
    status = home.run("facts", gather_subset="health")["health"]["status"]
    assert status in ("ok", "repairable", "damaged")
    if status == "ok":
        with closing(home.connect()) as connection:
            for statement in _LIKE_HERMES:
                connection.execute(statement).fetchall()
        return status
    result = home.ok("repair", salvage=status == "damaged")
    after, made = cells(home.path), result.get("placeholders", ())
    assert after["messages"] <= before["messages"]
    assert {row for row in after["sessions"] if row[0] not in made} <= before["sessions"]
    assert after == before or status == "damaged"
    home.assert_sound()
    for path in home.folder.glob("state.db.[cp]*"):
        path.unlink()
    return status


def main(rounds):
    seen = Counter()
    for schema in SCHEMAS:
        folder = Path(tempfile.mkdtemp())
        home = original(folder / "home", schema)
        sound = home.path.read_bytes()
        for seed in range(SCHEMAS.index(schema), rounds, len(SCHEMAS)):
            try:
                seen[play(home, sound, seed)] += 1
            except (AssertionError, sqlite3.Error) as error:
                seen["findings"] += 1
                print(f"schema {schema}, seed {seed}: {error!r:.300}", flush=True)
        shutil.rmtree(folder)
    print(dict(seen))
    return bool(seen["findings"])


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1])))
