"""Very many sessions at once, against release 1.0.0. BENCH_SMALL and BENCH_USUAL set how many."""

import os
import random
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from tools import hermes_envs

from .before import ROOT, before, today
from .bench import LARGE, MADE, copy_of
from .cleanup import NINETY


def make_small(home, count):
    """Runs of twenty cron jobs, each with a short question and answer."""
    hermes_envs.make_store(home, 0)
    dice, words = random.Random(1), (ROOT / "tests/data/conversations-tuning-1.txt").read_text().split()
    runs = [(f"cron_job{number % 20}_20260101_{number:06d}", MADE - 3e7 + number * 60) for number in range(count)]
    turns = (
        (name, role, " ".join(dice.choices(words, k=5)), began + turn)
        for name, began in runs
        for turn, role in enumerate(("user", "assistant"))
    )
    with closing(sqlite3.connect(home / "state.db")) as store, store:
        store.executemany(
            "INSERT INTO sessions(id, source, started_at, ended_at, end_reason, model, message_count) "
            "VALUES (?1, 'cron', ?2, ?2 + 9, 'cron_complete', 'vendor/model', 2)",
            runs,
        )
        store.execute("CREATE TEMP TABLE turns (session, role, content, timestamp)")
        store.executemany("INSERT INTO turns VALUES (?, ?, ?, ?)", turns)
        store.execute("INSERT INTO messages(session_id, role, content, timestamp) SELECT * FROM turns")


def there_and_back(engine, home, **options):
    run = engine(home, **options)
    back = engine(home, "restore", run="last")
    assert back["restored"] == run["pruned"] > 0
    return run, back


def compared(old, new):
    return (
        f"{new['cpu']:.1f} CPU s against {old['cpu']:.1f} ({old['cpu'] / new['cpu']:.1f}×); "
        f"{new['peak']:.0f} MB against {old['peak']:.0f}"
    )


def small():
    count = int(os.environ.get("BENCH_SMALL", "150000"))
    with tempfile.TemporaryDirectory(dir=hermes_envs.CACHE) as scratch:
        first, second = Path(scratch) / "before", Path(scratch) / "today"
        make_small(first, count)
        shutil.copytree(first, second)
        old, new = there_and_back(before, first), there_and_back(today, second)
    yield f"{count:,} small sessions, run", compared(old[0], new[0])
    yield f"{count:,} small sessions, undo", compared(old[1], new[1])
    yield "Their archive, as a share of what it frees", f"{new[0]['archive_bytes'] / new[0]['freed_bytes']:.2f}"


def undo():
    results = []
    for engine in (before, today):
        with copy_of(int(os.environ.get("BENCH_USUAL", LARGE))) as home:
            results.append(there_and_back(engine, home, backup=False, prune_after=NINETY, retention=[])[1])
    yield f"Restoring {results[1]['restored']:,} usual sessions", compared(*results)
