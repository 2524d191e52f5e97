"""Restore, export and redaction at size."""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from plugins.module_utils._engine.rules.text.redaction import Redactor
from tools import hermes_envs

from .bench import LARGE, MADE, copy_of, ours, spread, timed


def needle():
    with tempfile.TemporaryDirectory(dir=hermes_envs.CACHE) as scratch:
        home = Path(scratch) / "home"
        hermes_envs.make_store(home, 0)
        for night in range(10):
            names = [(f"cron_job{night}_20260101_{number:06d}", MADE - 1e7) for number in range(10_000)]
            with closing(sqlite3.connect(home / "state.db")) as store, store:
                store.executemany(
                    "INSERT INTO sessions(id, source, started_at, ended_at) VALUES (?1, 'cron', ?2, ?2)", names
                )
                store.executemany(
                    "INSERT INTO messages(session_id, role, content, timestamp) VALUES (?1, 'user', 'run ' || ?1, ?2)",
                    names,
                )
            assert ours(home, backup=False)["archived"] == 10_000
        runs = [ours(home, "restore", ids=f"cron_job0_20260101_00500{repeat}") for repeat in range(3)]
    assert all(run["restored"] == 1 for run in runs)
    yield "One session from among 100,000 archived", spread(runs)


def bulk():
    with copy_of(LARGE) as home:
        export = ours(home, "export")
        yield (
            f"Redacted export of {export['exported']:,} sessions",
            f"{export['seconds']:.0f} s; {export['peak']:.0f} MB",
        )
        ours(home, prune_after=12, retention=[], backup=False)
        restore = ours(home, "restore", run="last")
        yield f"Restore of {restore['restored']:,} sessions", f"{restore['seconds']:.0f} s; {restore['peak']:.0f} MB"


def redaction():
    bait = [
        "ey",
        "sk-",
        "a@",
        "1",
        "://a:",
        "-----BEGIN PRIVATE KEY-----",
        "authorization: ",
        "fc-a",
        "\\",
        "1.",
        "hooks.slack.com\\",
        "+1 ",
    ]
    signs = " .ey :a @ :// private key"

    def slowest(size):
        redactor = Redactor(personal=["email", "phone", "ip"])
        return max(timed(lambda each=each: redactor.text(each * (size // len(each)) + signs))[0] for each in bait)

    small, large = slowest(200_000), slowest(2_000_000)
    yield (
        "Redaction of the worst repetitive text tried, 2 MB against 0.2 MB",
        f"{large:.2f} s: {large / small:.1f}× the time",
    )
