"""The log: every fact about a store that cannot be worked out again, as events that are only ever added.

An event's id is a digest of the rest of its line. So a damaged line shows, and two logs merge by union. Each event
names the latest events that its writer had seen, which orders them without a clock.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable
from typing import NamedTuple

from ..model.enums import Word
from ..model.errors import Refusal
from ..model.plain import Json
from ..store.system import files

FORMAT = 1
NAME = "log.jsonl"
EARLIER_RELEASE = ""  # in place of a store's id, in the events that are made from the notes of an earlier release
_ID = slice(len('{"id":"'), len('{"id":"') + 16)


class Happened(Word):
    BEGAN = "began", "The store got its identity: as a `new`, `moved`, `cloned` or `rebuilt` one"
    RUN = "run", "A run set out to remove or change sessions"
    AMENDED = "amended", "It did less than that"
    EXPIRED = "expired", "Records that earlier runs had archived were past their date"
    RETURNED = "returned", "Sessions came back"
    MARKED = "marked", "A hold or a sensitive mark was placed"
    COVERED = "covered", "A hold came to cover sessions"
    RELEASED = "released", "Marks were released"
    ERASED = "erased", "An erase was asked for"
    SPARED = "spared", "Sessions stayed that it was about to remove"
    REDATED = "redated", "Its clock was ahead, since sessions have begun after it with an earlier time"
    SEARCHED = "searched", "It searched for the text, and found it in these places"
    LOSS = "loss", "Most sessions were found gone"
    SETTLED = "settled", "That loss was settled"
    UNLABELLED = "unlabelled", "A label was released from the copies that had it"
    RETENTION = "retention", "The retention of backups was given"
    NOTED = "noted", "Nothing but a change to what is noted of the store, which any event can carry"


class Event(NamedTuple):
    id: str
    store: str  # the identity of its writer
    kind: str
    after: list[str]
    facts: Json
    line: bytes

    @property
    def begins_a_known_clone(self) -> bool:
        """True if the store is known to be a clone, and so inherits no copies. False if it may only have moved."""
        return self.facts.get("as") == "cloned" and not self.facts.get("may_have_moved")


def _digest(rest: bytes) -> str:
    return hashlib.sha256(rest).hexdigest()[: _ID.stop - _ID.start]


def event(store: str, kind: Happened, after: Iterable[str], facts: Json) -> Event:
    content = {"format": FORMAT, "store": store, "kind": kind, "after": sorted(after), "facts": facts}
    rest = b'",' + json.dumps(content, separators=(",", ":")).encode()[1:] + b"\n"
    return _parsed([b'{"id":"' + _digest(rest).encode() + rest])[0]


def _parsed(lines: list[bytes]) -> list[Event]:
    contents = json.loads(b"[" + b",".join(lines) + b"]")
    if any(each["format"] > FORMAT for each in contents):
        raise Refusal("its log was written by a newer release of hermes_ops.sessions", "Upgrade the collection")
    return [
        Event(it["id"], it["store"], it["kind"], it["after"], it["facts"], line) for it, line in zip(contents, lines)
    ]


class LogFile(NamedTuple):
    events: list[Event]
    damaged_bytes: int  # a last line that a kill cut short does not count: nothing was done on the strength of it
    is_tidy: bool  # the file is these events and nothing else

    def is_mended_by(self, found: Iterable[Event]) -> bool:
        """Whether the events found in other copies account for the damage, leaving no room for a missing event.

        It compares bytes, because damage can join lines or split them.
        """
        if not self.damaged_bytes:
            return True
        filled, shortest = sum(len(each.line) for each in found), len(event("", Happened.RUN, (), {}).line)
        return filled > max(0, self.damaged_bytes - shortest)


def read(path: str) -> LogFile:
    lines = (files.content(path) or b"").splitlines(keepends=True)
    whole = [
        line
        for line in lines
        if line.strip() and (line.endswith(b"\n") or not line.startswith(b'{"id":"'[: len(line)]))
    ]
    sound, damaged_bytes = [], 0
    for line in whole:
        if line[_ID] == _digest(line[_ID.stop :]).encode():
            sound.append(line)
        else:
            damaged_bytes += len(line.replace(b"\r\n", b"\n"))  # an editor may have changed the line ends
    return LogFile(_parsed(sound), damaged_bytes, len(sound) == len(lines))


class Log:
    """Events in memory. With a `path`, each new one is on disk before `add` returns."""

    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.events: dict[str, Event] = {}
        self.path: str | None = None
        self._named: set[str] = set()
        self._ordered: list[Event] | None = None
        self.merge(events)

    def merge(self, events: Iterable[Event]) -> list[Event]:
        """Returns those that were new."""
        new = [each for each in {each.id: each for each in events}.values() if each.id not in self.events]
        if self.path and new:
            files.append(self.path, b"".join(each.line for each in new))
        self._ordered = None if new else self._ordered
        self.events.update((each.id, each) for each in new)
        self._named.update(name for each in new for name in each.after)
        return new

    def add(self, store: str, kind: Happened, facts: Json) -> Event:
        new, earlier = event(store, kind, self.events.keys() - self._named, facts), self._ordered
        self.merge([new])
        self._ordered = earlier and [*earlier, new]
        return new

    @property
    def has_gaps(self) -> bool:
        """Whether an event names one that is not there."""
        return not self._named <= self.events.keys()

    def ordered(self) -> list[Event]:
        """Each after all that it names. The order does not depend on how the log was put together."""
        self._ordered = self._ordered or self._sorted()
        return self._ordered

    def _sorted(self) -> list[Event]:
        listed = [*self.events.values()]
        if all(each.after == [before.id] for before, each in zip(listed, listed[1:])):  # nothing was ever merged
            return listed
        depths: dict[str, int] = {}
        for first in self.events:
            waiting = [] if first in depths else [first]
            while waiting:
                after = [name for name in self.events[waiting[-1]].after if name in self.events]
                if unknown := [name for name in after if name not in depths]:
                    waiting += unknown
                else:
                    depths[waiting.pop()] = 1 + max(map(depths.__getitem__, after), default=0)
        return sorted(self.events.values(), key=lambda each: (depths[each.id], each.id))

    def save(self, path: str) -> None:
        with files.writing(path, note=True) as file:
            file.writelines(each.line for each in self.ordered())
