"""What snapshots take of a repository, and of memory."""

import shutil
import sqlite3
from contextlib import closing

from tests.support.remotes import Repository

from .before import today
from .bench import LARGE, MADE
from .cleanup import on_copy
from .space import DAY, age_at, store_size, taken

NIGHTS = 30


def _add_a_hundredth(home, night):
    """The next hundredth of the messages, in the order of their ids, come again as new chats with other words."""
    with (
        closing(sqlite3.connect(home / "state.db")) as store,
        closing(sqlite3.connect(home.parent / "first.db")) as first,
        store,
    ):
        (total,) = first.execute("SELECT count(*) FROM messages").fetchone()
        query = "SELECT session_id, role, content FROM messages ORDER BY id DESC LIMIT ? OFFSET ?"
        for session, role, content in first.execute(query, (total // 100, night * (total // 100))):
            name, moment = f"{night}-{session}", MADE + night * DAY - 4 * 3600
            store.execute(
                "INSERT OR IGNORE INTO sessions(id, source, started_at, ended_at) VALUES (?1, 'cli', ?2, ?2)",
                (name, moment),
            )
            text = content[::-1] if isinstance(content, str) else content
            store.execute(
                "INSERT INTO messages(session_id, role, content, timestamp) VALUES (?, ?, ?, ?)",
                (name, role, text, moment),
            )


def _nights(home):
    size, (ours, plain) = store_size(home), (Repository(home.parent / name) for name in ("ours", "plain"))
    shutil.copyfile(home / "state.db", home.parent / "first.db")
    ages = [age_at(home, night / 100) + night for night in range(1, NIGHTS + 1)]
    for night, age in enumerate(ages, 1):
        _add_a_hundredth(home, night)
        options = {"prune_after": f"{round(age * 24)}h", "retention": [], "backup": False, "now": MADE + night * DAY}
        assert not today(home, remote=ours.remote(keep={"daily": NIGHTS}), **options)["remote"]["error"]
        plain.restic("backup", "-q", home / "state.db")
    used, theirs = taken(ours.folder), taken(plain.folder)
    return (
        f"{NIGHTS} nights of 1% turnover, all kept",
        f"{used / 1e6:.0f} MB: {used / size:.0%} of the store, and {used / theirs:.2f}× nightly copies of state.db",
    )


def nights():
    yield on_copy(_nights)


def memory():
    """GNU time would count restic too, so the worker's own peak is read as restic's parent's."""

    def work(home):
        repository, peaks = Repository(home.parent / "repository"), home.parent / "peaks"
        wrapper = home.parent / "restic"
        wrapper.write_text(
            f'#!/bin/sh\n{repository.program} "$@"\nset -- $?\ngrep VmHWM /proc/$PPID/status >>{peaks}\nexit $1\n'
        )
        wrapper.chmod(0o755)
        remote = repository.remote(env={"PATH": f"{home.parent}:/usr/bin:/bin"})
        run = today(home, "backup", remote=remote)
        peak = max(int(line.split()[1]) for line in peaks.read_text().splitlines()) * 1024 / 1e6
        return (
            f"A backup and a first snapshot of {store_size(home) / 1e9:.1f} GB",
            f"{run['seconds']:.0f} s; the worker takes {peak:.0f} MB and restic {run['peak']:.0f} MB",
        )

    yield on_copy(work, LARGE)
