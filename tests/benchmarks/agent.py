"""What nightly snapshots of a whole agent take, beside plain restic and `hermes backup`."""

import random
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from tests.support.homes import Home, noise
from tests.support.remotes import Repository
from tools import hermes_envs

from .before import today
from .bench import MADE, hermes, median, spread, timed
from .space import DAY, taken

NIGHTS, FILES, DATABASE_BYTES = 30, 20_000, 200_000_000


def _agent(folder):
    home, chance = Home(folder), random.Random(1)
    home.fill(200, 1)
    home.write("config.yaml", "model:\n  default: local\n  api_key: not-a-real-key\n")
    home.write("memories/MEMORY.md", "")
    for number in range(FILES):
        home.write(f"skills/s{number // 20}/f{number}.md", noise(str(number), chance.randrange(200, 4000)))
    with closing(sqlite3.connect(folder / "kanban.db")) as board, board:
        board.execute("PRAGMA journal_mode = WAL")
        board.execute("CREATE TABLE tasks (body TEXT)")
        rows = ((noise(f"task{number}", 3600),) for number in range(DATABASE_BYTES // 4096))
        board.executemany("INSERT INTO tasks VALUES (?)", rows)
    return home


def nights():
    with tempfile.TemporaryDirectory(dir=hermes_envs.CACHE) as scratch:
        root = Path(scratch)
        home, ours, plain = _agent(root / "home"), Repository(root / "ours"), Repository(root / "plain")
        hermes(home.folder, "backup", "-o", root / "home.zip")
        cache = str(root / "cache")  # each has restic's cache, as on a host
        remote = ours.remote(keep={"daily": NIGHTS}, env={**ours.env, "RESTIC_CACHE_DIR": cache})
        theirs = ["--no-cache=false", "--cache-dir", cache, "backup", "-q", home.folder]
        runs = []
        for night in range(NIGHTS):
            home.write("memories/MEMORY.md", noise(f"night{night}", 2000))
            size = taken(ours.folder)
            run = today(home.folder, "backup", remote=remote, now=MADE + night * DAY)
            assert run["remote"]["sent"] and not run["warnings"], run
            runs.append({**run, "added": taken(ours.folder) - size, "plain": timed(lambda: plain.restic(*theirs))[0]})
        later, used, zips = runs[1:], taken(ours.folder), NIGHTS * (root / "home.zip").stat().st_size
        added = f"{median(later, 'added') / 1e3:.0f} kB, at most {max(run['added'] for run in later) / 1e3:.0f} kB"
        yield "A night in which only a memory changed adds", added
        ratio = median(later) / median(later, "plain")
        yield "It takes", f"{spread(later)}, {ratio:.2f}× plain restic's {spread(later, 'plain')}"
        yield (
            f"{NIGHTS} nights take",
            f"{used / 1e6:.0f} MB, {used / zips:.3f}× the {zips / 1e6:.0f} MB of as many zips",
        )
