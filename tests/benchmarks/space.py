"""What a clean-up costs and what the disk gets back."""

import shutil
import sqlite3
import statistics
import tempfile
import threading
from contextlib import closing, contextmanager
from pathlib import Path

from tests.support import disks
from tests.support.homes import Home
from tools import hermes_envs

from .before import before, today
from .bench import HUGE, LARGE, MADE, USUAL, median, spread
from .cleanup import BARE, REPEATS, TEN, beside_hermes, hermes_run, on_copy, our_run

DAY = 86400


def taken(folder, pattern="**/*"):
    return sum(path.stat().st_blocks * 512 for path in Path(folder).glob(pattern) if path.is_file())


def store_size(home):
    return taken(home, "state.db*")


def age_at(home, share):
    """The age in days beyond which that share of the messages lies."""
    with closing(sqlite3.connect(home / "state.db")) as connection:
        (moment,) = connection.execute(
            "SELECT timestamp FROM messages ORDER BY timestamp LIMIT 1 "
            "OFFSET CAST(? * (SELECT count(*) FROM messages) AS INTEGER)",
            (share,),
        ).fetchone()
    return (MADE - moment) / DAY


def live_run(home, engine, age, **options):
    def work(home):
        result = engine(home, prune_after=f"{round(age * 24)}h", retention=[], **options)
        return {**result, "size": store_size(home)}

    return beside_hermes(home, work)


def tenth():
    rounds = [
        (on_copy(lambda home: hermes_run(home, TEN)), on_copy(lambda home: our_run(home, TEN, **BARE)))
        for _repeat in range(REPEATS)
    ]
    theirs, ours = zip(*rounds)
    yield (
        "10% goes, no backup or archive",
        f"{spread(ours)} against {spread(theirs)}: {median(theirs) / median(ours):.1f}×",
    )


def _nights(home, engine, count):
    size = store_size(home)
    ages = [age_at(home, night / 100) + night for night in range(1, count + 1)]
    runs = [live_run(home, engine, age, now=MADE + night * DAY) for night, age in enumerate(ages, 1)]
    return {
        **{key: sum(run[key] for run in runs) for key in ("cpu", "written", "lost")},
        "stall": max(run["stall"] for run in runs[1:]),
        "home": taken(home) / size,
    }


def nights(count=10):
    old, new = (on_copy(lambda home, engine=engine: _nights(home, engine, count)) for engine in (before, today))
    yield (
        f"{count} nights of 1%, live",
        f"{new['cpu']:.0f} CPU seconds, {new['cpu'] / old['cpu']:.2f}× before; "
        f"{new['written'] / 1e6:.0f} MB written, {new['written'] / old['written']:.2f}× before; {new['lost']} lost; "
        f"stall {new['stall']:.2f} s after the first night; the home {new['home']:.2f}× the store",
    )


@contextmanager
def _sampling(home):
    """Yields a list that gains the home's size a few times a second."""
    sizes, done = [taken(home)], threading.Event()

    def sample():
        while not done.wait(0.2):
            try:
                sizes.append(taken(home))
            except FileNotFoundError:  # a draft was renamed meanwhile
                continue

    thread = threading.Thread(target=sample)
    thread.start()
    try:
        yield sizes
    finally:
        done.set()
        thread.join()


def quarter(sessions=LARGE, **options):
    def work(home):
        size = store_size(home)
        with _sampling(home) as sizes:
            run = live_run(home, today, age_at(home, 0.25), **options)
        return (
            f"Live {size / 1e9:.1f} GB, 25% goes",
            f"the store takes {run['size'] / size:.2f}× of its disk, by {run['strategy']['vacuum']}; "
            f"{run['lost']} lost; stall {run['stall']:.2f} s, or {run['with_optimize']:.0f} s with Hermes's optimize; "
            f"our longest lock {run['longest_lock']:.2f} s; "
            f"the disk at most {max(sizes) / size - 1:.2f}× the store fuller; "
            f"{run['seconds']:.0f} s, {run['cpu']:.0f} CPU seconds and {run['peak']:.0f} MB; "
            f"warnings: {run['warnings']}",
        )

    yield on_copy(work, sessions)


def huge():
    yield from quarter(HUGE)


def full_disk(share=0.25):
    """Needs the right to mount, as the tests on a small disk do."""

    def work(source):
        size, other = store_size(source), source.parent
        with disks.small_disk(other / "disk", round(size / 0.95 / 2**20)) as disk:
            home = Path(shutil.copytree(source, disk / "home"))
            free = disks.free(disk)
            folders = {name: str(other / name) for name in ("backup_dir", "archive_dir", "temp_dir")}
            run = live_run(home, today, age_at(home, share), **folders)
            gained = (disks.free(disk) - free) / size
        deleted = run["proof"]["removed"]["messages"] / run["proof"]["baseline"]["messages"]
        return (
            "Disk 95% full, live, other folders on a second disk",
            f"{deleted:.0%} of the messages go, and {gained / deleted:.0%} of that share ends up free, "
            f"by {run['strategy']['vacuum']}; {run['lost']} lost; stall {run['stall']:.2f} s",
        )

    yield on_copy(work, USUAL)


def thousand_nights(count=1000, chats=5):
    """Each night some chats come, and as many go. The store and its 30 days of archives keep their size."""
    with tempfile.TemporaryDirectory(dir=hermes_envs.CACHE) as scratch:
        home, costs = Home(Path(scratch) / "home"), []
        for night in range(-90, count + 6):
            home.fill(chats, count - night, prefix=f"night{night}-")
            moment = MADE + (night - count) * DAY
            if 0 < night < 6 or night >= count:
                costs.append(today(home.folder, now=moment, retention=[], archive_keep="30d")["cpu"])
            elif night > 0:
                home.ok(now=moment, retention=[], archive_keep="30d")
        first, last = statistics.median(costs[:5]), statistics.mean(costs[6:])  # the sixth compiles more
        yield f"A night after {count:,} nights", f"{last:.2f} CPU seconds, {last / first:.2f}× one of the first"
