"""Scratch Hermes homes. Real Hermes makes the schema; tests add the rows."""

import hashlib
import json
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

from plugins.module_utils._engine.host import driver, launch
from plugins.module_utils._engine.model.storage import Store
from plugins.module_utils._engine.runtime.opened_store import OpenedStore
from tools import hermes_envs

from .documented import undocumented
from .needs import need

DAY = 86400
NOW = 1780272000.0  # 2026-06-01, when everything in the sample stores is over 90 days old
SHARED = hermes_envs.ROOT.parent / "shared/stores"
SCHEMAS = [11, 14, 22, 31, "31-upgraded-from-22"]
GENERATED = (*hermes_envs.RELEASES, 33)
IMAGE = "\0json:" + json.dumps(
    [
        {"type": "text", "text": "look"},
        {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "QUJD" * 3000}},
    ]
)


def empty_store(schema):
    path = hermes_envs.CACHE / f"empty-{schema}.db"
    if not path.exists():
        draft = hermes_envs.CACHE / f"draft-{os.getpid()}"
        hermes_envs.make_store(draft, 0, schema)
        os.replace(draft / "state.db", path)
        shutil.rmtree(draft)
    return path


def run(command, homes, check=False, extra=None, **options):
    """The engine in this process, as the caller."""
    result = driver.run(
        command, {"homes": [str(each) for each in homes], "now": NOW, **options}, check, extra, worker=launch.run_here
    )
    unknown = undocumented(command, result)
    assert not unknown, f"{command} does not document {unknown}; see the tags in model/results.py"
    return result


class Home:
    """A profile's folder with its store."""

    def __init__(self, folder, schema=22, sample=False):
        self.folder, self.schema = Path(folder), schema
        self.path = self.folder / "state.db"
        self.folder.mkdir(parents=True, exist_ok=True)
        if not sample and schema in GENERATED:
            shutil.copyfile(empty_store(schema), self.path)
            return
        need(SHARED.is_dir(), "the sample stores in ../shared")
        shutil.copyfile(SHARED / f"schema-{schema}.db", self.path)
        if sqlite3.sqlite_version_info >= (3, 48):  # the samples were indexed on the other side
            self.sql("INSERT INTO messages_fts_trigram(messages_fts_trigram) VALUES ('rebuild')")
        if not sample:
            for table in (
                "messages",
                "session_model_usage",
                "telegram_dm_topic_bindings",
                "gateway_routing",
                "sessions",
                "system_prompts",
            ):
                self.sql(f"DELETE FROM {table}")

    def __fspath__(self):
        return str(self.folder)

    __str__ = __fspath__

    def profile(self, name, schema=None):
        return Home(self.folder / "profiles" / name, schema or self.schema)

    def connect(self):
        return sqlite3.connect(self.path, isolation_level=None, timeout=30)

    def sql(self, statement, *parameters):
        with closing(self.connect()) as connection:
            connection.execute("PRAGMA synchronous = OFF")
            return connection.execute(statement, parameters).fetchall()

    def columns(self, table="sessions"):
        return [row[1] for row in self.sql(f"PRAGMA table_info({table})")]

    def add(self, name, idle, **details):
        return self.add_all([(name, idle, details)]) or name

    def add_all(self, sessions):
        with closing(self.connect()) as connection:
            connection.execute("PRAGMA synchronous = OFF")
            connection.execute("BEGIN")
            for name, idle, details in sessions:
                _insert_session(connection, name, idle, **details)
            connection.execute("COMMIT")

    def fill(self, count, idle, prefix="old", size=2000, **details):
        """Sessions with incompressible text. Returns their ids."""
        names = [f"{prefix}{number:05d}" for number in range(count)]
        self.add_all(
            (name, idle, {"messages": [f"marker{name} question", noise(name, size)], **details}) for name in names
        )
        return names

    def route(self, name):
        (self.folder / "sessions").mkdir(exist_ok=True)
        path = self.folder / "sessions/sessions.json"
        routes = json.loads(path.read_text()) if path.exists() else {"_README": "a note, not a route"}
        path.write_text(json.dumps({**routes, f"agent:main:{name}": {"session_id": name}}))

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def ids(self):
        return {row[0] for row in self.sql("SELECT id FROM sessions")}

    def rows(self):
        """Every cell of every table that Hermes writes, with its storage type."""
        with closing(self.connect()) as connection:
            connection.text_factory = lambda data: ("text", data)
            tables = [
                row[0]
                for row in self.sql(
                    "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE '%fts%' AND name NOT LIKE "
                    "'sqlite%'"
                )
            ]
            return {table: sorted(map(repr, connection.execute(f"SELECT * FROM [{table}]"))) for table in tables}

    def files(self):
        """An -shm file counts only by being there: any reader may rewrite it."""
        return {
            str(path): path.is_file()
            and not path.name.endswith("-shm")
            and hashlib.sha256(path.read_bytes()).hexdigest()
            for path in self.folder.rglob("*")
        }

    def archives(self):
        return sorted(self.folder.glob("session-archive/*/*"))

    def opened(self):
        """What is on record about it."""
        return OpenedStore(Store.at(str(self.path)), str(self.folder / "backups"), (), is_locked=True)

    def note(self, **changes):
        self.opened().note(**changes)

    def backups(self):
        return sorted(path for path in self.folder.glob("backups/hermes-sessions-*") if path.suffix != ".json")

    def holds_text(self, word):
        raw = b"".join(path.read_bytes() for path in self.folder.glob("state.db*")).lower()
        return word.lower().encode() in raw

    def search(self, word):
        return {
            row[0]
            for row in self.sql(
                "SELECT session_id FROM messages WHERE id IN (SELECT rowid FROM messages_fts(?))", f'"{word}"'
            )
        }

    def assert_sound(self):
        assert self.sql("PRAGMA integrity_check") == [("ok",)]
        assert self.sql("PRAGMA foreign_key_check") == []
        for index in ("messages_fts", "messages_fts_trigram"):
            self.sql(f"INSERT INTO {index}({index}, rank) VALUES ('integrity-check', 1)")
            assert (
                len(self.sql("SELECT 1 FROM sqlite_master WHERE type = 'trigger' AND name GLOB ?", f"{index}_[idu]*"))
                == 3
            )
        assert self.sql("SELECT id FROM messages_fts_docsize ORDER BY id") == self.sql(
            "SELECT id FROM messages ORDER BY id"
        )

    def run(self, command="maintain", check=False, **options):
        """This store's result."""
        (store,) = [
            each for each in run(command, [self.folder], check, **options)["stores"] if each["path"] == str(self.path)
        ]
        return store

    def ok(self, command="maintain", check=False, **options):
        store = self.run(command, check, **options)
        assert store["status"] == "ok", store["reason"]
        return store

    def exactly(self, command="maintain", **options):
        """Run a command, holding it to its promises: a preview that is exact and leaves no trace, and a quiet second
        run.
        """
        before = self.files()
        preview = self.ok(command, check=True, **options)
        assert self.files() == before
        result = self.ok(command, **options)
        for key in ("ids", "spared", "by_rule", "sessions", "messages", "changed", "backups_removed"):
            assert preview[key] == result[key], key
        assert not self.ok(command, check=True, **options)["changed"]
        assert not self.ok(command, **options)["changed"]
        return result

    def hermes(self, code):
        """Run Python under the Hermes release of this schema, with `db` open. Returns the value of `result`."""
        script = (
            "import json, pathlib, hermes_state\ndb = "
            f"hermes_state.SessionDB(db_path=pathlib.Path({str(self.path)!r}))\n{code}\ndb.close()\nprint(json.dumps(result))"
        )
        done = subprocess.run(
            [hermes_envs.python(self.schema), "-I", "-c", script],
            env=hermes_envs.environment(self.folder),
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout.splitlines()[-1])

    def assert_hermes_works(self, session, word):
        """Real Hermes lists, resumes, searches and appends."""
        seen = self.hermes(f"""
db.append_message({session!r}, "user", "afterwards xylophone")
result = dict(
    listed=[each["id"] for each in db.list_sessions_rich(limit=10000)],
    resumed=[each["content"] for each in db.get_messages_as_conversation({session!r})],
    found=[each["session_id"] for each in db.search_messages({word!r})],
    appended=[each["session_id"] for each in db.search_messages("xylophone")],
)""")
        assert session in seen["listed"] and session in seen["found"] and session in seen["appended"]
        assert word in str(seen["resumed"]) and seen["resumed"][-1].endswith("afterwards xylophone")


def noise(seed, size):
    digits = hashlib.shake_128(seed.encode()).hexdigest(size // 2)
    return " ".join(digits[at : at + 9] for at in range(0, len(digits), 9))


def _insert_session(connection, name, idle, began=None, open=False, messages=None, parent=None, **columns):
    """`idle` and `began` are days before NOW. A message is its content, or a dictionary of columns."""
    last = NOW - idle * DAY
    messages = [f"question about {name}", "an answer"] if messages is None else messages
    row = {
        "id": name,
        "source": "cli",
        "started_at": last - 60 if began is None else NOW - began * DAY,
        "parent_session_id": parent,
    }
    row.update(ended_at=None if open else last, end_reason=None if open else "cli_close", message_count=len(messages))
    _insert(connection, "sessions", {**row, **columns})
    for position, message in enumerate(messages):
        cells = {
            "session_id": name,
            "role": ("user", "assistant")[position % 2],
            "timestamp": last - (len(messages) - 1 - position) * 0.01,
        }
        _insert(connection, "messages", {**cells, **(message if isinstance(message, dict) else {"content": message})})


def _insert(connection, table, cells):
    connection.execute(
        f"INSERT INTO {table}({', '.join(cells)}) VALUES ({', '.join('?' * len(cells))})", list(cells.values())
    )
