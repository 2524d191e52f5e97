"""One very long conversation, pruned and restored beside Hermes."""

import hashlib
import random
import sqlite3
from contextlib import closing

from tools.make_store import Text

from .bench import MADE, USUAL, copy_of, ours, size
from .cleanup import beside_hermes

MESSAGES = 100_000


def add(home):
    text, began = Text(random.Random(1)), MADE - 400 * 86400
    with closing(sqlite3.connect(home / "state.db")) as connection, connection:
        connection.execute(
            "INSERT INTO sessions(id, source, started_at, ended_at) VALUES ('long', 'cli', ?1, ?1)", (began,)
        )
        connection.execute("CREATE TEMP TABLE said (role, content, timestamp)")
        turns = ((("user", "assistant")[at % 2], text.prose(200), began + at) for at in range(MESSAGES))
        connection.executemany("INSERT INTO said VALUES (?, ?, ?)", turns)
        connection.execute("INSERT INTO messages(session_id, role, content, timestamp) SELECT 'long', * FROM said")


def digest(home):
    with closing(sqlite3.connect(home / "state.db")) as connection:
        found = connection.execute("SELECT * FROM messages WHERE session_id = 'long' ORDER BY id").fetchall()
    return len(found), hashlib.sha256(repr(found).encode()).hexdigest()


def long_chat():
    with copy_of(USUAL) as home:
        add(home)
        before = digest(home)
        only_it = {"prune_after": 300, "zombie_after": "never", "retention": []}
        for label, command, options, left in (
            ("pruned", "maintain", only_it, 0),
            ("restored", "restore", {"run": "last"}, MESSAGES),
        ):
            run = beside_hermes(
                home,
                lambda home, command=command, options=options: {**ours(home, command, **options), "size": size(home)},
            )
            assert digest(home)[0] == left
            yield (
                f"One conversation of {MESSAGES:,} messages is {label}, live",
                f"{run['lost']} lost; longest stall {run['stall']:.2f} s; {run['seconds']:.0f} s; {run['peak']:.0f} MB",
            )
        assert digest(home) == before
