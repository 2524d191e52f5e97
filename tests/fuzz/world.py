"""One home with its shared folders and its clock, and an account of where each message can be had from."""

import hashlib
import shutil
import sqlite3
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from unittest import mock

from plugins.module_utils._engine.config.commands import COMMANDS
from tests.support.homes import DAY, NOW, Home, run

KEEP = 60 * DAY  # archive_keep
_POLICY = {"prune_after": 30, "archive_keep": KEEP / DAY, "backup_count": 2, "restore_grace": 0, "min_idle": 0}


def said_in(home):
    """A message's text is its name, and begins with its session's id."""
    return {row[0] for row in home.sql("SELECT content FROM messages")}


def _said_in_backup(path):
    with closing(sqlite3.connect(f"file:{path}?immutable=1", uri=True)) as backup:
        return {row[0] for row in backup.execute("SELECT content FROM messages")}


def session_of(message):
    return message.partition(" ")[0]


class World:
    def __init__(self):
        self.root = Path(tempfile.mkdtemp(prefix="hermes-months-"))
        self.home, self.mount = Home(self.root / "home"), self.root / "mount"
        self.mount.mkdir()
        self._read, self.written = {}, defaultdict(list)
        real = time.time
        self.offset = NOW - real()
        self._clock = mock.patch("time.time", lambda: real() + self.offset)
        self._clock.start()

    def close(self):
        self._clock.stop()
        shutil.rmtree(self.root)

    def run(self, command, home=None, **options):
        """The store's result. It may fail or be refused, but never by a bug."""
        folders = {"archive_dir": str(self.mount / "archives"), "backup_dir": str(self.mount / "backups")}
        policy = {name: value for name, value in {**_POLICY, **folders}.items() if name in COMMANDS[command].options}
        result = run(command, [home or self.home], now=time.time(), **{**policy, **options})
        (store,) = result["stores"]
        assert "This is a bug" not in str(store["reason"]), store["reason"]
        return store

    def _next(self, session):
        self.written[session].append(f"{session} says {len(self.written[session])}")
        return self.written[session][-1]

    def begin(self, idle=0):
        name = f"s{len(self.written)}"
        self.home.add(name, idle + (NOW - time.time()) / DAY, messages=[self._next(name), self._next(name)])

    def append(self, session):
        self.home.sql(
            "INSERT INTO messages(session_id, role, content, timestamp) VALUES (?, 'user', ?, ?)",
            session,
            self._next(session),
            time.time(),
        )

    def in_archives(self):
        return set().union(*map(self._restorable_from, self.mount.rglob("hermes-sessions-*.jsonl.gz")))

    def in_backups(self):
        return set().union(*map(_said_in_backup, self.mount.rglob("hermes-sessions-*.db")))

    def _restorable_from(self, path):
        """What a real restore from this file puts into an empty store."""
        key = hashlib.sha256(path.read_bytes()).digest()
        if key not in self._read:
            empty = Home(self.root / "empty")
            empty.run("restore", src=str(path), now=time.time())
            self._read[key] = said_in(empty)
            shutil.rmtree(empty)
        return self._read[key]
