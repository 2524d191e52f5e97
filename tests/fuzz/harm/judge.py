"""The promises, checked from outside: by SQLite, by real Hermes, and by unpacking the archives."""

import json
import re
import sqlite3
import zlib
from contextlib import closing
from typing import NamedTuple

from plugins.module_utils._engine.store.system import reserve
from tests.support.homes import run

from .scenes import WORD, word
from .stage import Harm, apart

LIVE = "live"  # the chat that Hermes keeps up beside the run
GIVING_BACK = ("maintain", "vacuum", "erase", "compact")
_NOTES = 256 * 1024
_GONE = ("pruned", "erased", "merged")


def require(holds, promise, detail=""):
    if not holds:
        raise Harm(f"Broken: {promise}. {detail}".strip())


def _words(text):
    return [found[0] for found in WORD.finditer(text or "")]


def _brief(words):
    return f"{len(words)} ({' '.join(words if len(words) < 7 else [*words[:3], '...', *words[-3:]])})"


class Turn(NamedTuple):
    word: str
    active: int
    thought: str  # the word in its reasoning


class Session(NamedTuple):
    title: str
    ended: int
    hidden: int
    count: int


class Contents(NamedTuple):
    sessions: dict
    turns: dict

    def active(self, name):
        return [turn.word for turn in self.turns.get(name, ()) if turn.active]

    def words(self):
        """Each in its own session: a merged session's quotation of a turn is no copy of it."""
        said = (
            (name, each) for name, turns in self.turns.items() for turn in turns for each in (turn.word, turn.thought)
        )
        return {each for name, each in said if each.startswith(word(name, ""))}

    def rowless(self):
        return set(self.turns) - set(self.sessions)


def contents(home):
    if not home.path.exists():
        return Contents({}, {})
    with closing(home.connect()) as connection:
        rows = connection.execute("SELECT id, title, ended_at NOT NULL, archived, message_count FROM sessions")
        found = Contents({name: Session(*cells) for name, *cells in rows}, {})
        rows = connection.execute("SELECT session_id, content, active, reasoning FROM messages ORDER BY id")
        for name, content, active, reasoning in rows:
            turn = Turn(" ".join(_words(content)), active, " ".join(_words((reasoning or "")[-40:])))
            found.turns.setdefault(name, []).append(turn)
    return found


def archived(disk):
    """The words in all archives."""
    words = set()
    for path in disk.rglob("hermes-sessions-*.jsonl.gz"):
        rest = path.read_bytes()
        while rest.startswith(b"\x1f\x8b"):
            member = zlib.decompressobj(31)
            words.update(each.decode() for each in re.findall(rb"zq[a-z0-9]+zq\d+", member.decompress(rest)))
            rest = member.unused_data
    return words


def is_sound(home):
    try:
        home.assert_sound()
    except (AssertionError, sqlite3.DatabaseError):
        return False
    return True


def said(result):
    return " ".join([result.get("reason") or "", *result.get("warnings", ())])


def told(result):
    return f"{result['status']}, complete={result.get('complete', True)}: {said(result)}"


def stopped(result):
    return result["status"] != "ok" or result.get("complete") is False


def kept_the_reserve(command, free, lowest):
    floor = free / 2 if command in GIVING_BACK and free < 2 * reserve.BYTES else min(free, reserve.BYTES)
    require(lowest >= floor - _NOTES, "the reserve", f"of {free >> 10} kB, only {lowest >> 10} kB stayed free")


def can_be_checkpointed(home):
    try:
        ((busy, _frames, _copied),) = home.sql("PRAGMA wal_checkpoint(TRUNCATE)")
    except sqlite3.Error as error:
        raise Harm(f"Broken: the WAL can be checkpointed. {error}") from None
    require(not busy, "the WAL can be checkpointed", "it is busy")


def names_the_room(result):
    require(re.search(r"Free \d[\d.]* ?[kMG]?B", said(result)), "it says how much room it needs", told(result))


class Judge:
    """Made when the scene is set. It is told of all that Hermes is acknowledged."""

    def __init__(self, stage, row):
        self.stage, self.row, self.home = stage, row, stage.home
        self.script = json.loads((stage.disk / "script.json").read_text())
        self.had_store, self.start = self.home.path.exists(), contents(self.home)
        there = self.start.words() | archived(stage.disk)
        self.owed = {each for each in there if WORD.match(each)[1] not in row.forfeits}
        self.appended, self.client, self.diverged, self.unfinished = [], None, False, set()

    def store(self, home):
        """What holds at every moment. Returns the contents."""
        require(home.path.exists() or not self.had_store, "state.db exists")
        if home.path.exists() and self.row.command != "repair":  # whose store is unsound until the work is done
            verdict = home.sql("PRAGMA integrity_check")
            require(verdict == [("ok",)], "the store is sound", verdict[:2])
        now = contents(home)
        for name in set(now.sessions) & set(self.script) - {self.client and self.row.target}:
            require(now.active(name) == self.script[name], "all or none", f"{name} has {_brief(now.active(name))}")
        self._nothing_is_lost(now)
        if (halves := now.rowless() - self.start.rowless()) or self.row.sliced or self.unfinished:
            self._facts_name(halves)
        return now

    def _nothing_is_lost(self, now):
        dropped = self.client["read"][-1:] if self.client and self.client["how"] == "retry" else []
        missing = (self.owed | set(self.appended)) - now.words()
        missing -= {turn.thought for turn in self.start.turns.get(self.row.target, ()) if turn.word in dropped}
        missing = missing and missing - set(dropped) - archived(self.stage.disk)
        require(not missing, "nothing is lost", _brief(sorted(missing)))
        live = now.active(LIVE)
        expected = self.appended
        if "database" in self.row.settings(self.home):  # which moves what came before it to an archive
            expected = expected[len(expected) - len(live) :]
        require(live == expected, "each append is there once", f"{_brief(live)} of {_brief(self.appended)}")

    def _facts_name(self, halves):
        facts = apart(lambda: run("facts", [self.home])["stores"][0])
        require(facts["status"] == "ok", "unfinished work is no damage", told(facts))
        named = {each["session"] for each in facts.get("unfinished", ())}
        require(halves <= named, "the facts name unfinished work", f"{sorted(named)} for {sorted(halves)}")
        require(not facts["orphan_messages"], "unfinished work is no orphan", facts["orphan_messages"])
        self.unfinished = named

    def view(self):
        """Hermes, which has a store open, shows all of the conversation or none."""
        if self.row.target and not self.client:
            whole = self.script[self.row.target]
            ends = [whole[0], whole[-1]]
            seen = self.stage.hermes.ask("look", self.row.target, ends)
            allowed = [
                {"listed": True, "found": ends, "resumed": whole},
                {"listed": False, "found": [], "resumed": None},
            ]
            shown = f"listed={seen['listed']}, finds {seen['found']}, resumes {_brief(seen['resumed'] or [])}"
            require(seen in allowed, "all or none", shown)

    def result(self, result, now, before=None):
        """What it says was done, was. With the contents `before` the run, nothing went that it does not name."""
        require("This is a bug" not in said(result), "no crash", said(result))
        ids, written = result.get("ids", {}), self.client and self.row.target
        gone = {name for action in _GONE for name in ids.get(action, ())}
        for name in gone - {written}:
            admitted = result.get("complete") is False and f"the rest of the delete of {name}" in said(result)
            gone_too = admitted or name not in now.turns
            require(name not in now.sessions and gone_too, "the truth", f"{name} is not gone")
        for name in set(ids.get("restored", ())) & set(self.script) - {written}:
            require(name in now.sessions, "the truth", f"{name} is not restored")
        for name in set(ids.get("closed", ())) & set(now.sessions) - {written}:
            require(now.sessions[name].ended, "the truth", f"{name} is not closed")
        if copied := set(ids.get("archived", ())) & set(self.script) - {written}:
            lacking = {each for name in copied for each in self.script[name]} - archived(self.stage.disk)
            require(not lacking, "the truth", f"the archives lack {_brief(sorted(lacking))}")
        for path in filter(None, [result.get("backup"), *result.get("archives", ())]):
            require((self.home.folder / path).exists(), "the truth", f"there is no {path}")
        if before and not stopped(result):
            unnamed = set(before.sessions) & set(self.script) - set(now.sessions) - gone - set(result.get("lost", ()))
            require(not unnamed, "the truth", f"{sorted(unnamed)} went without a word")
        if self.row.target in result.get("diverged", ()):
            self.diverged = True
            require(self.client, "the truth", "it diverged though nobody wrote")
            loud = result["status"] == "failed" if self.row.command == "restore" else said(result)
            require(loud, "divergence is reported", told(result))

    def left_to_do(self, now, goal):
        """How the home differs from that after an undisturbed run, or nothing."""
        skipped = {LIVE, self.client and self.row.target}
        for name in sorted(set(self.script) - skipped):
            if (now.sessions.get(name), now.turns.get(name)) != (goal.sessions.get(name), goal.turns.get(name)):
                return f"{name} is {now.sessions.get(name)} with {len(now.turns.get(name, ()))} turns"
        made, wanted = (len(set(each.sessions) - set(self.script) - skipped) for each in (now, goal))
        if made != wanted:
            return f"there are {made} new sessions for {wanted}"
        if self.row.command == "repair" and not is_sound(self.home):
            return "the store is still damaged"
        return None if self.client or self.row.done(self.home) else "its files are not as they should be"

    def written_under(self, now):
        """The conversation that the client wrote under, once no work on it is unfinished."""
        client, name = self.client, self.row.target
        whole, active, turns = self.script[name], now.active(name), now.turns.get(name, [])
        shown = f"after {client['how']} on {_brief(client['read'])} it has {_brief([turn.word for turn in turns])}"
        require(not client["had_row"] or client["read"] == whole, "all or none", shown)
        require(name in now.sessions and active.count(client["word"]) == 1, "the client's turn is there once", shown)
        require(self.stage.hermes.ask("resume", name) == active, "each turn once and in order", shown)
        if self.diverged:
            lacking = set(whole) - archived(self.stage.disk) if name not in self.row.forfeits else ()
            require(not lacking, "a diverged conversation's archive is whole", _brief(sorted(lacking)))
            return
        came_after_the_delete = not client["read"] and self.row.command != "restore" and len(turns) == 1
        if client["had_row"] or came_after_the_delete:
            require(active == client["left"], "each turn once and in order", shown)
        else:
            require(_is_mended(turns, whole, client), "each turn once and in order", shown)
        count = now.sessions[name].count
        require(count == len(active), "message_count is right", f"{count} for {len(active)}, {shown}")

    def finished(self, now):
        require(now.rowless() <= self.start.rowless(), "the work is finished", f"{sorted(now.rowless())} have no row")
        require(not self.unfinished, "the work is finished", "the facts still name some")
        require(is_sound(self.home), "the store is sound", "its links or its search index are not")


def _is_mended(turns, whole, client):
    """The original turns come first, and then what the client added."""
    added = client["left"] if client["how"] == "compact" else [client["word"]]
    earlier, later = turns[: -len(added)], turns[-len(added) :]
    allowed = [whole]
    if client["how"] == "retry":
        allowed.append([each for each in whole if each not in client["read"][-1:]])
    flags = [turn.active for turn in earlier]
    return (
        [turn.word for turn in earlier] in allowed
        and [turn.word for turn in later if turn.active] == added
        and (flags == sorted(flags) if client["how"] == "compact" else all(flags))
    )
