"""What the benchmarks share: stores, timing and memory."""

import shutil
import sqlite3
import statistics
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from itertools import product
from pathlib import Path

from plugins.module_utils._engine.host import driver
from tools import hermes_envs

USUAL, LARGE, HUGE = 1800, 18000, 108000
MADE = 1780272000.0


def source(sessions):
    folder = hermes_envs.CACHE / f"bench-{sessions}"
    if not (folder / "ready").exists():
        shutil.rmtree(folder, ignore_errors=True)
        if sessions == HUGE:
            _repeat(source(LARGE), folder, HUGE // LARGE)
        else:
            hermes_envs.make_store(folder, sessions, now=MADE)
        (folder / "ready").touch()
    return folder / "state.db"


def _repeat(original, folder, times):
    """The same conversations under new ids."""
    folder.mkdir()
    renamed = {"id", "parent_session_id", "title", "session_id"}
    with closing(sqlite3.connect(shutil.copyfile(original, folder / "state.db"), uri=True)) as store:
        store.execute("ATTACH ? AS original", (f"{original.as_uri()}?immutable=1",))
        store.executescript("PRAGMA synchronous = OFF; PRAGMA cache_size = -1000000")
        indexes = [row[0] for row in store.execute("SELECT name FROM sqlite_master WHERE sql LIKE '%USING fts5%'")]
        with store:  # merging as it goes takes most of the time
            for index, setting in product(indexes, [("automerge", 0), ("hashsize", 1 << 26)]):
                store.execute(f"INSERT INTO {index}({index}, rank) VALUES (?, ?)", setting)
        for number, table in product(range(1, times), ("sessions", "messages")):
            columns = [row[1] for row in store.execute(f"PRAGMA table_info({table})") if not row[5] or row[2] == "TEXT"]
            values = ", ".join(f"{each} || 'x{number}'" if each in renamed else each for each in columns)
            with store:
                store.execute(f"INSERT INTO main.{table}({', '.join(columns)}) SELECT {values} FROM original.{table}")
        with store:
            for index in indexes:
                store.execute(f"DELETE FROM {index}_config WHERE k IN ('automerge', 'hashsize')")
        store.execute("DETACH original")
        _merge(store, indexes)


def _merge(store, indexes):
    """Or Hermes's first append would do it, and take minutes."""
    store.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
    for index in indexes:
        store.executescript(f"INSERT INTO {index}({index}) VALUES ('optimize')")
    store.executescript("VACUUM main; PRAGMA journal_mode = WAL")


def days_since_made():
    """Hermes takes no `now`, so its ages are shifted by this much."""
    return (time.time() - MADE) / 86400


@contextmanager
def copy_of(sessions):
    with tempfile.TemporaryDirectory(dir=hermes_envs.CACHE) as scratch:
        home = Path(scratch) / "home"
        home.mkdir()
        shutil.copyfile(source(sessions), home / "state.db")
        subprocess.run(["sync"], check=True)
        yield home


def timed(work):
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def ours(home, command="maintain", check=False, **options):
    """Everything that the module does once Ansible has started it, worker included.

    Adds the worker's `peak` memory in MB.
    """
    peak = home.parent / "peak"
    worker = {
        "worker_command": ["/usr/bin/time", "-f", "%M", "-o", str(peak)],
        "worker_home": str(home),
        "python": str(hermes_envs.python()),
    }
    seconds, result = timed(
        lambda: driver.run(command, {"homes": [str(home)], "now": MADE, **worker, **options}, check)
    )
    (store,) = result["stores"]
    assert store["status"] == "ok", store["reason"]
    return {**store, "seconds": seconds, "peak": int(peak.read_text()) * 1024 / 1e6}


def hermes(home, *arguments):
    command = [hermes_envs.python().with_name("hermes"), *arguments]
    return timed(
        lambda: subprocess.run(command, env=hermes_envs.environment(home), cwd=home, capture_output=True, check=True)
    )[0]


def size(home):
    return sum(path.stat().st_size for path in (home / "state.db", home / "state.db-wal") if path.exists())


def median(runs, key="seconds"):
    return statistics.median(run[key] for run in runs)


def spread(runs, key="seconds"):
    values = [run[key] for run in runs]
    return f"{statistics.median(values):.2f} s ({min(values):.2f}–{max(values):.2f})"
