"""The search that proves an erase, against zcat and grep. `ERASE_SEARCH_MB` is the size of the home."""

import gzip
import json
import os
import random
import resource
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

from plugins.module_utils._engine.commands.erase.search import Search
from plugins.module_utils._engine.rules.text.fragments import Fragments
from plugins.module_utils._engine.store.hermes.repeats import Erased
from tools import hermes_envs
from tools.make_store import Text

from .bench import USUAL, copy_of, ours, source, timed

FRAGMENTS = 200
_GREP = "find home -type f -print0 | xargs -0 zcat -f | grep -a -c -F -f fragments"


def fragments():
    """Of a conversation in other words than the store's, about half of them phrases."""
    chance, found = random.Random(2), Fragments("")
    while len(found.chosen()) < FRAGMENTS:
        word = "".join(chance.choices("abcdefghijklmnopqrstuvwxyz", k=chance.randint(6, 12)))
        found.add("user", f"please tell them that {word} is the name of it")
    return dict(list(found.chosen().items())[:FRAGMENTS])


def fill(home, size):
    """A third is compressed backups, a third plain copies, and the rest the store, logs and transcripts."""
    store, text = source(USUAL), Text(random.Random(1))
    packed = gzip.compress(store.read_bytes(), 1)
    for name in ("backups", "state-snapshots", "logs", "sessions"):
        (home / name).mkdir()
    for number in range(size // 3 // len(packed)):
        (home / f"backups/{number}.db.gz").write_bytes(packed)
    for number in range(size // 3 // store.stat().st_size):
        shutil.copyfile(store, home / f"state-snapshots/{number}.db")
    lines = "".join(json.dumps({"role": "user", "content": text.prose(500)}) + "\n" for _line in range(10_000))
    for number in range(max(1, (size - size_of(home)) // (2 * len(lines)))):
        (home / f"logs/{number}.log").write_text(lines)
        for at in range(0, len(lines), 50_000):
            (home / f"sessions/{number}-{at}.jsonl").write_text(lines[at : at + 50_000])
    (home / "logs/planted.log").write_text(next(iter(fragments())))


def size_of(home):
    return sum(path.stat().st_size for path in home.rglob("*") if path.is_file())


def measured(command, folder):
    """Seconds, CPU seconds with those of its children, and its output."""

    def cpu():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before, environment = cpu(), {**os.environ, "LC_ALL": "C"}
    seconds, output = timed(lambda: subprocess.check_output(command, cwd=folder, env=environment))
    return seconds, cpu() - before, output


def search():
    with copy_of(USUAL) as home:
        fill(home, int(os.environ.get("ERASE_SEARCH_MB") or 3000) * 10**6)
        (home.parent / "fragments").write_text("\n".join(fragments()) + "\n")
        theirs, their_cpu, _count = measured(["sh", "-c", _GREP], home.parent)
        peak = home.parent / "peak"
        command = ["/usr/bin/time", "-f", "%M", "-o", peak, sys.executable, "-m", __name__, home]
        seconds, cpu, output = measured(command, hermes_envs.ROOT)
        hits, silence = json.loads(output)
        assert hits == [str(home / "logs/planted.log")], hits
        yield (
            f"A home of {size_of(home) / 1e9:.1f} GB is searched for {FRAGMENTS} fragments",
            f"{seconds:.0f} s and {cpu:.0f} CPU s: {seconds / theirs:.2f}× and {cpu / their_cpu:.2f}× those of zcat "
            f"and grep; {int(peak.read_text()) * 1024 / 1e6:.0f} MB; at most {silence:.1f} s without progress",
        )
        run = preview(home)
        assert run["still_held_by"]["unchecked"] == hits, run["still_held_by"]
        yield "The whole preview of an erase there", f"{run['seconds']:.0f} s; {run['peak']:.0f} MB"


def preview(home):
    with closing(sqlite3.connect(home / "state.db")) as store, store:
        store.execute("INSERT INTO sessions(id, source, started_at, ended_at) VALUES ('erased', 'cli', 1e9, 1e9)")
        said = "INSERT INTO messages(session_id, role, content, timestamp) VALUES ('erased', 'user', ?, 1e9)"
        store.executemany(said, ([each] for each in fragments()))
    return ours(home, "erase", check=True, match={"ids": ["erased"]})


def main(home):
    """In a process of its own, for its memory."""
    told = [time.monotonic(), time.monotonic(), 0.0]

    def tell(_step, _done):
        told[:2] = told[1], time.monotonic()
        told[2] = max(told[2], told[1] - told[0])

    searching = Search(fragments(), Erased({"erased"}), 0.0, os.path.dirname(home), tell)
    searching.of_files([home], [])
    assert not searching.unread, searching.unread
    print(json.dumps([[hit.path for hit in searching.hits], told[2]]))


if __name__ == "__main__":
    main(sys.argv[1])
