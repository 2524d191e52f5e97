"""Searching the archives, by the agent and by `find`, and the command's first screen. BENCH_USUAL sets the size."""

import json
import os
import random
import resource
import sqlite3
import statistics
import subprocess
import sys
from contextlib import closing

from tests.support import console
from tools import hermes_envs
from tools.make_store import COMMON

from .bench import LARGE, USUAL, copy_of, ours, timed
from .cleanup import NINETY

QUERIES = 200
_HERMES = """
import json, sys, hermes_state
from tools.session_search_tool import session_search
store = hermes_state.SessionDB()
found = (json.loads(session_search(query, db=store, limit=1))["results"] for query in json.load(sys.stdin))
print(json.dumps([each[0]["session_id"] if each else None for each in found]))
"""
_OURS = """
import json, runpy, sys, time
search, answers = runpy.run_path("plugins/hermes-sessions-recall/__init__.py")["search"], []
for query in json.load(sys.stdin):
    wall, cpu = time.perf_counter(), time.process_time()
    ids = [each["session_id"] for each in json.loads(search({"query": query}))["results"]]
    answers.append({"ids": ids, "seconds": time.perf_counter() - wall, "cpu": time.process_time() - cpu})
print(json.dumps(answers))
"""


def _in_hermes(home, code, queries):
    done = subprocess.run(
        [hermes_envs.python(), "-I", "-c", code],
        input=json.dumps(queries),
        env=hermes_envs.environment(home),
        cwd=home,
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    return json.loads(done.stdout.splitlines()[-1])


def _queries(store, count):
    """One to three words of something that the user or the agent said."""
    dice = random.Random(1)
    said = store.execute("SELECT id FROM messages WHERE role != 'tool' AND length(content) > 60").fetchall()
    for (number,) in dice.sample(said, count):
        (text,) = store.execute("SELECT content FROM messages WHERE id = ?", (number,)).fetchone()
        words = sorted({each for each in text.lower().replace(".", "").split() if each.isalpha()} - set(COMMON))
        yield " ".join(dice.sample(words, min(len(words), dice.randint(1, 3))))


def _roots(store):
    """The first session of each session's conversation."""
    roots = {}
    for name, parent in store.execute("SELECT id, parent_session_id FROM sessions ORDER BY started_at"):
        roots[name] = roots.get(parent, name)
    return roots


def cost(home, *command):
    """With Hermes on the path, so that the command goes on under its Python."""

    def cpu():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    environment = {**hermes_envs.environment(home), "PATH": f"{hermes_envs.python().parent}:/usr/bin:/bin"}
    before = cpu()
    seconds, done = timed(lambda: subprocess.run(command, env=environment, cwd=home, capture_output=True, check=True))
    return {"seconds": seconds, "cpu": cpu() - before, "out": done.stdout}


def installed(home):
    return console.installed(home.parent / "venv", sys.executable, console.wheel(home.parent / "dist"))


def _medians(runs):
    return [statistics.median(each[key] for each in runs) for key in ("cpu", "seconds")]


def _against(new, old):
    (cpu, seconds), (old_cpu, old_seconds) = _medians(new), _medians(old)
    return (
        f"{cpu:.2f} CPU s against {old_cpu:.2f}: {cpu / old_cpu:.3f}×. "
        f"By the clock {seconds:.2f} s against {old_seconds:.2f}: {seconds / old_seconds:.3f}×"
    )


def recall():
    with copy_of(int(os.environ.get("BENCH_USUAL", LARGE))) as home:
        with closing(sqlite3.connect(home / "state.db")) as store:
            queries, roots = list(_queries(store, QUERIES * 3 // 2)), _roots(store)
        firsts = _in_hermes(home, _HERMES, queries)
        run = ours(home, prune_after=NINETY, retention=[], backup=False, id_limit=10**6)
        pruned = set(run["ids"]["pruned"])
        cases = [(query, first) for query, first in zip(queries, firsts) if first in pruned][:QUERIES]
        yield from _searches(home, cases, roots, run)


def _searches(home, cases, roots, run):
    command = installed(home)
    words = next(query for query, _first in cases if query.count(" ") == 2).split()
    without = [cost(home, command, "find", "--dry-run", *words)]  # which builds no index
    building = cost(home, command, "recall", "on")
    size = (home / "maintenance/archive-index.db").stat().st_size
    yield (
        f"The index of {run['pruned']:,} sessions",
        f"{size / 1e6:.0f} MB, {size / run['freed_bytes']:.1%} of what they filled; "
        f"built in {building['cpu']:.0f} CPU s",
    )
    indexed = [cost(home, command, "find", *words) for _round in range(3)]
    assert indexed[0]["out"] == without[0]["out"]
    count = indexed[0]["out"].count(b" archived ")
    yield f"`find` with {count} hits in archives, against reading them all", _against(indexed, without)

    first, *answers = _in_hermes(home, _OURS, ["first", *(query for query, _first in cases)])
    cpu, seconds = (sorted(1000 * each[key] for each in answers) for key in ("cpu", "seconds"))
    yield (
        "A search by the agent",
        f"median {statistics.median(cpu):.0f} CPU ms, longest {cpu[-1]:.0f}; by the clock "
        f"{statistics.median(seconds):.0f} and {seconds[-1]:.0f} ms. "
        f"The first in a process: {1000 * first['cpu']:.0f} CPU ms",
    )
    hits = sum(roots[wanted] in map(roots.get, each["ids"]) for (_query, wanted), each in zip(cases, answers))
    yield "Hermes's first is among our first five", f"{hits} of {len(cases)} queries"


def status():
    with copy_of(USUAL) as home:
        command, stats = installed(home), (hermes_envs.python().with_name("hermes"), "sessions", "stats")
        unmeasured = cost(home, command)
        cost(home, command, "run", "--prune-after", "never", "--retention", "[]")
        new, theirs = zip(*((cost(home, command), cost(home, *stats)) for _round in range(9)))
    yield "`hermes-sessions` after a run, against `hermes sessions stats`", _against(new, theirs)
    yield "The same before any run", f"{unmeasured['cpu']:.1f} CPU s"
