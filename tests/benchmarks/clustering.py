"""Clustering: its accuracy, and its cost at size."""

import json
import os
import sqlite3
import tempfile
from contextlib import closing, contextmanager
from itertools import combinations
from pathlib import Path

import yaml

from plugins.module_utils._engine.model.limits import bounded_lines
from tests.support import embedded, labelled
from tests.support.homes import Home
from tests.support.playbooks import play
from tools import embedding_model
from tools.hermes_envs import CACHE

from .bench import LARGE, USUAL, copy_of, ours, timed

MODEL = os.environ.get("EMBEDDINGS") or embedding_model.NAME


def _figure(score):
    return (
        f"precision {score.precision:.2f} ({score.right} of {score.right + score.wrong} pairs); "
        f"recall {score.recall:.2f} ({score.right} of {score.right + score.missed})"
    )


def _preview(scratch, home, **variables):
    """compact.yml as a user runs it. Returns the entries, the seconds, and the largest process in MB."""
    file, peak = scratch / "proposals.yml", scratch / "peak"
    env = {"FASTEMBED_CACHE_PATH": str(embedding_model.FOLDER), "XDG_CACHE_HOME": str(scratch / "cache")}
    program = ("/usr/bin/time", "-f", "%M", "-o", str(peak), "ansible-playbook")
    seconds, _played = timed(
        lambda: play(
            scratch, "compact.yml", "--check", env=env, program=program, homes=[home], proposals=file, **variables
        )
    )
    entries = yaml.load(file.read_text(), yaml.CBaseLoader)["hosts"]["localhost"]["compact"]["entries"]
    return entries, seconds, int(peak.read_text()) * 1024 / 1e6


def duplicates():
    """Real requests, from the JSON lines with `id`, `text` and `group` at DUPLICATES. See docs/performance.md."""
    path = os.environ.get("DUPLICATES")
    if not path:
        yield "Real help requests", "not run: give the file as DUPLICATES"
        return
    rows = [json.loads(line) for line in bounded_lines(path) if line.strip()]
    same = {frozenset((a["id"], b["id"])) for a, b in combinations(rows, 2) if a["group"] == b["group"]}
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        home = Home(Path(scratch, "home"))
        home.add_all([(each["id"], 5, {"messages": [each["text"]], "title": f"Request {each['id']}"}) for each in rows])
        words, both = (_preview(Path(scratch), home, embeddings=each)[0] for each in (None, {"model": MODEL}))
    sure = [each for each in both if "tier" not in each]
    for label, entries in (("words alone", words), (f"sure, with {MODEL}", sure), ("both tiers", both)):
        found = {frozenset(pair) for each in entries for pair in combinations([s["id"] for s in each["sessions"]], 2)}
        yield (
            f"{len(rows)} real help requests, {label}",
            _figure(labelled.Score(len(rows), *map(len, (found & same, found - same, same - found)))),
        )


def embeddings():
    with tempfile.TemporaryDirectory() as scratch:
        for label, parts in (("plain", labelled.PLAIN), ("hard", labelled.HARD), ("held out", labelled.HELD_OUT)):
            scores = [embedded.scores(labelled.documents(each), Path(scratch, "vectors"), MODEL) for each in parts]
            for tier, each in zip(("sure", "both tiers"), zip(*scores, strict=True), strict=True):
                yield f"Invented, {label}, {tier}", _figure(labelled.Score(*map(sum, zip(*each, strict=True))))
    with _chats(LARGE) as home:
        for run in ("first", "second"):
            entries, seconds, peak = _preview(home.parent, home, embeddings={"model": MODEL})
            yield f"Preview of {LARGE:,} sessions, {run} run", f"{seconds:.0f} s, {peak:.0f} MB, {len(entries)} entries"


def clustering():
    for label, score in (
        ("plain, for tuning", labelled.score(labelled.PLAIN)),
        ("hard, for tuning", labelled.score(labelled.HARD)),
        ("held out", labelled.score(labelled.HELD_OUT)),
        ("held out, at a similarity of 0.7", labelled.score(labelled.HELD_OUT, 0.7)),
    ):
        yield f"{score.conversations} conversations, {label}", _figure(score)
    small, large = (_cost(sessions) for sessions in (USUAL, LARGE))
    yield (
        f"Clustering {LARGE:,} sessions against {USUAL:,}",
        f"{large['seconds']:.0f} s and {large['peak']:.0f} MB: {large['seconds'] / small['seconds']:.1f}× the time",
    )


def _cost(sessions):
    with _chats(sessions) as home:
        return ours(home, "info", clusters=True)


@contextmanager
def _chats(sessions):
    """Cron runs would be passed over, so all sessions are made to look like chats."""
    with copy_of(sessions) as home:
        with closing(sqlite3.connect(home / "state.db")) as store, store:
            store.execute("DROP TRIGGER messages_fts_update")
            store.execute("DROP TRIGGER messages_fts_trigram_update")
            store.execute("UPDATE messages SET session_id = 'x' || substr(session_id, 2) WHERE session_id LIKE 'cron%'")
            store.execute("UPDATE sessions SET source = 'cli', id = 'x' || substr(id, 2) WHERE id LIKE 'cron%'")
        yield home
