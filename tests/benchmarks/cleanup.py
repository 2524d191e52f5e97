"""Our clean-up against `hermes sessions prune` and `hermes sessions optimize`, on copies of the same store."""

import json
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

from tools import hermes_envs

from .bench import LARGE, MADE, USUAL, copy_of, days_since_made, hermes, median, ours, size, spread

REPEATS = 3
NINETY, TEN = 12, 108  # ages in days at which that percentage of a store goes
BARE = {"backup": False, "archive": False}


def our_run(home, age, **options):
    return {**ours(home, prune_after=age, retention=[], **options), "size": size(home)}


def hermes_run(home, age):
    seconds = hermes(home, "sessions", "prune", "--older-than", f"{round((age + days_since_made()) * 24)}h", "--yes")
    return {"seconds": seconds + hermes(home, "sessions", "optimize"), "size": size(home)}


def on_copy(work, sessions=USUAL):
    """Hermes never prunes an open session, so all are ended first and both sides delete about the same rows."""
    with copy_of(sessions) as home:
        with closing(sqlite3.connect(home / "state.db")) as connection, connection:
            connection.execute(
                "UPDATE sessions SET ended_at = started_at, end_reason = 'agent_close' WHERE ended_at IS NULL"
            )
        return work(home)


def beside_hermes(home, work):
    command = [hermes_envs.python(), "-I", Path(__file__).with_name("appender.py"), home / "state.db"]
    with subprocess.Popen(
        command, env=hermes_envs.environment(home), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as appender:
        assert appender.stdout.readline() == "ready\n"
        before = size(home)
        result = work(home)
        return {**result, "share": result["size"] / before, **json.loads(appender.communicate()[0])}


def usual():
    for label, age, variants in (("90%", NINETY, (BARE, {})), ("10%", TEN, (BARE,))):
        rounds = [
            [on_copy(lambda home, age=age: hermes_run(home, age))]
            + [on_copy(lambda home, age=age, options=options: our_run(home, age, **options)) for options in variants]
            for _repeat in range(REPEATS)
        ]
        theirs, *others = zip(*rounds)
        for options, runs in zip(variants, others):
            yield (
                f"{label} goes, idle, {'no backup or archive' if options else 'verified backup and archive'}",
                f"{spread(runs)} against {spread(theirs)}: {median(theirs) / median(runs):.1f}×; "
                f"file {median(runs, 'size') / median(theirs, 'size'):.2f}× Hermes's; "
                f"{max(run['peak'] for run in runs):.0f} MB",
            )


def describe(runs):
    worst = max(run["with_optimize"] for run in runs)
    own = (
        f" ({worst:.1f} s counting Hermes's own periodic optimize)" if worst > max(run["stall"] for run in runs) else ""
    )
    return (
        f"{sum(run['lost'] for run in runs)} lost; longest stall {max(run['stall'] for run in runs):.2f} s{own}; "
        f"{max(run['share'] for run in runs):.1%} of the size before; {median(runs):.1f} s"
    )


def two_nights(home):
    first = beside_hermes(home, lambda home: our_run(home, NINETY))
    return first, beside_hermes(home, lambda home: our_run(home, NINETY, now=MADE + 0.12 * 86400))


def small_night(home):
    our_run(home, TEN, **BARE)
    return beside_hermes(home, lambda home: our_run(home, TEN, now=MADE + 86400))


def live():
    first, second = zip(*(on_copy(two_nights) for _repeat in range(REPEATS)))
    yield "90% goes, live, default options", describe(first)
    yield f"The next night, live: {second[0]['pruned']} of {first[0]['sessions']} sessions go", describe(second)
    yield "1% of a 250 MB store goes, live", describe([on_copy(small_night) for _repeat in range(REPEATS)])
    theirs = [
        on_copy(lambda home: beside_hermes(home, lambda home: hermes_run(home, NINETY))) for _repeat in range(REPEATS)
    ]
    yield "90% goes, live, Hermes's own commands", describe(theirs)


def quick():
    with copy_of(USUAL) as home:
        idle = {"prune_after": "never", "zombie_after": "never", "retention": []}
        rounds = [
            ({"seconds": hermes(home, "sessions", "stats")}, ours(home, "facts"), ours(home, **idle))
            for _repeat in range(9)
        ]
    theirs, facts, nothing = zip(*rounds)
    for label, runs in (("Default facts", facts), ("A run with nothing to do", nothing)):
        yield (
            label,
            f"{spread(runs)} against {spread(theirs)} for `sessions stats`: {median(runs) / median(theirs):.2f}×",
        )


def large():
    small = [on_copy(lambda home: our_run(home, NINETY)) for _repeat in range(REPEATS)]
    idle = on_copy(lambda home: our_run(home, NINETY), LARGE)
    yield (
        "Ten times the size, 90% goes, idle, default options",
        f"{idle['seconds']:.0f} s against {median(small):.1f} s: {idle['seconds'] / median(small):.1f}× the time; "
        f"{idle['peak']:.0f} MB",
    )
    busy = on_copy(lambda home: beside_hermes(home, lambda home: our_run(home, NINETY)), LARGE)
    yield "Ten times the size, 90% goes, live, default options", f"{describe([busy])}; {busy['peak']:.0f} MB"
