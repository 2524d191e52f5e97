"""What is known of a store, worked out from its log. Nothing here reads or writes a file."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from ..model.plain import Json
from .erasures import Erasures, ExactErase
from .log import EARLIER_RELEASE, Event, Happened

UNLISTED = ""  # among a run's expired ids: there were more
RUN_LISTS = ("left", "unarchived", "edited", "slimmed", "displaced", "expired", "erased", "restored")


@dataclass
class Run:
    """The sessions that one run removed, changed or brought back."""

    run: str
    continues: str | None = None  # the killed run whose work this one took up
    left: set[str] = field(default_factory=set)
    unarchived: set[str] = field(default_factory=set)  # of those
    edited: set[str] = field(default_factory=set)  # with a record that reverses it
    slimmed: set[str] = field(default_factory=set)  # of those, the slimmed and trimmed ones
    displaced: set[str] = field(default_factory=set)  # archived by a database restore, or perhaps by a killed run
    lapsed: set[str] = field(default_factory=set)  # their records from this run have since expired
    expired: set[str] = field(default_factory=set)  # in this run. Only releases before 1.2.0 noted this
    erased: set[str] = field(default_factory=set)
    restored: set[str] = field(default_factory=set)
    complete: bool = True  # false where release 1.0.0 recorded only some of the ids
    newest_copy: int | None = None  # the highest sequence when it began. Earlier releases noted none
    keep_until: float | None = None  # by then all its records have expired

    def amend(self, facts: Json) -> None:
        """Correct what it set out to do by what it did."""
        self.left -= {*facts.get("undone", ()), *facts.get("not_left", ())}
        self.unarchived &= self.left
        self.edited -= set(facts.get("undone", ()))
        self.displaced.update(facts.get("displaced", ()))


class StandingMark(NamedTuple):
    """A hold or a sensitive mark that has not been released."""

    event: str
    noted: Json  # its `name`, `mark`, `match` and `since`
    covered: set[str]  # sessions, which stay covered whatever their rows say later


class Loss(NamedTuple):
    event: str
    time: str
    sessions: int  # about how many
    sample: list[str]
    sequence: int  # of the newest copy from before
    of_hermes: list[str]  # Hermes's own copies from before


class Account:
    """Another store's events add holds and erasures. They never release a hold of this store, or set its retention."""

    def __init__(self, events: Sequence[Event], store: str) -> None:
        """`events` are in the log's order, and `store` is this store's identity."""
        self._events = self._own = [each for each in events if each.kind != "noted"]
        if any(each.store != store for each in events):
            own = _own(events, store)
            self._own = [each for each in self._events if each.id in own]
        # Losses and retention guard a store's copies, so they carry over to any store that may destroy those.
        origins = [
            at for at, each in enumerate(self._own) if each.begins_a_known_clone or each.facts.get("as") == "rebuilt"
        ]
        self._since_origin = self._own[max(origins, default=0) :]

    def _of(self, kind: Happened, events: Iterable[Event]) -> list[Event]:
        return [each for each in events if each.kind == kind]

    @cached_property
    def marks(self) -> list[StandingMark]:
        """A release names the events that it ends, so a mark that was placed without its knowledge stands."""
        own, placed = (
            {each.id for each in self._own},
            {each.id: each for each in self._of(Happened.MARKED, self._events)},
        )
        for release in self._of(Happened.RELEASED, self._events):
            for name in release.facts["of"]:
                if release.id in own or name not in own:
                    placed.pop(name, None)
        marks = {name: StandingMark(name, each.facts, set()) for name, each in placed.items()}
        for each in self._of(Happened.COVERED, self._events):
            if each.facts["of"] in marks:
                marks[each.facts["of"]].covered.update(each.facts["sessions"])
        return list(marks.values())

    @cached_property
    def erasures(self) -> Erasures:
        spared: dict[str, set[str]] = {}
        for each in self._of(Happened.SPARED, self._events):
            spared.setdefault(each.facts["of"], set()).update(each.facts["sessions"])
        latest = {each.facts["of"]: each.facts["time"] for each in self._of(Happened.REDATED, self._events)}
        times: dict[str, float] = {}
        by_request: dict[str, set[str]] = {}
        exact = []
        for each in self._of(Happened.ERASED, self._events):
            facts, stayed, until = each.facts, spared.get(each.id, set()), latest.get(each.id, math.inf)
            for name in facts["sessions"].keys() - stayed:
                times[name] = max(min(facts["sessions"][name], until), times.get(name, 0.0))
            for request, ids in facts["requests"].items():
                by_request.setdefault(request, set()).update(ids or facts["sessions"])
            if facts.get("filters"):
                exact.append(
                    ExactErase(facts["key"], facts["filters"], min(facts["time"], until), {*facts["spared"], *stayed})
                )
        return Erasures(times, by_request, tuple(exact))

    def erases_after(self, moment: float) -> list[Event]:
        return [each for each in self._of(Happened.ERASED, self._events) if each.facts.get("time", 0) > moment]

    @cached_property
    def erased_ids(self) -> set[str]:
        """Those of the erased ids that no run has found in use again."""
        ids: set[str] = set()
        own = {each.id for each in self._own}
        for each in self._events if self.erasures.times else ():
            ids.update(each.facts["sessions"] if each.kind == Happened.ERASED else ())
            ids.difference_update(each.facts.get("anew", ()) if each.id in own else ())
        return ids & self.erasures.times.keys()

    def only_in_archives(self, runs: Iterable[Run]) -> set[str]:
        """The sessions that these runs pruned or merged into an archive, and that have not expired or come back."""
        ids: set[str] = set()
        for run in runs:
            if UNLISTED in run.expired:
                ids.clear()
            for gone in (run.expired, run.erased, run.restored, run.unarchived):
                ids -= gone
            ids |= run.left - run.unarchived
            ids -= run.left & run.lapsed
        return ids - self.erased_ids

    def slimmed_into_archives(self, runs: Iterable[Run]) -> set[str]:
        """The sessions that these runs slimmed or trimmed, while the removed text is still only in an archive."""
        ids: set[str] = set()
        for run in runs:
            for gone in (run.restored, run.unarchived):
                ids -= gone
            ids |= run.slimmed & run.edited - run.lapsed
        return ids - self.erased_ids

    def archived_by(self, runs: Iterable[Run], now: float, among: Set[str] | None = None) -> set[tuple[str, str]]:
        """The run and the session of each record that these runs archived, unless it has expired or was erased.

        With `among`, only those sessions are looked at.
        """
        ids: dict[str, set[str]] = {}  # the runs, by session
        for run in runs:
            if UNLISTED in run.expired:
                ids.clear()
            for name in run.expired:
                ids.pop(name, None)
            if run.keep_until is None or now < run.keep_until:  # the expiry of a lost record is never logged
                archived = (run.left - run.unarchived | run.displaced | run.slimmed & run.edited) - run.lapsed
                for name in archived if among is None else archived & among:
                    ids.setdefault(name, set()).add(run.run)
        return {(run, name) for name in ids.keys() - self.erased_ids for run in ids[name]}

    def slimmed_and_unexpired(self) -> set[str]:
        """The sessions whose slimmed or trimmed text is owed to a restore, whatever has happened to them since."""
        return set().union(*(run.slimmed - run.lapsed for run in self.runs()))

    @cached_property
    def ever_slimmed(self) -> set[str]:
        """The sessions that may have been slimmed or trimmed, so that an older copy may have more of their text.

        Release 1.1.0 noted only that they were edited.
        """
        ids: set[str] = set()
        for each in self._of(Happened.RUN, self._events):
            ids.update(each.facts.get("slimmed", ()))
            if each.store == EARLIER_RELEASE:
                ids.update(each.facts.get("edited", ()))
        return ids

    @cached_property
    def restored_at(self) -> dict[str, int]:
        """For each session, the sequence of the newest copy when a restore last brought it back."""
        returns = (each.facts for each in self._of(Happened.RETURNED, self._own) if "sequence" in each.facts)
        return {name: each["sequence"] for each in returns for name in each["restored"]}

    def is_labelled(self, label: str | None, sequence: int) -> bool:
        """Whether a copy's label still keeps it. A later copy can have a label that was released before."""
        releases = self._of(Happened.UNLABELLED, self._own) if label else ()
        return bool(label) and not any(
            each.facts["label"] == label and sequence <= each.facts["sequence"] for each in releases
        )

    def searches(self) -> list[Json]:
        """The latest search of each erase that was asked for here."""
        return [*{each.facts["request"]: each.facts for each in self._of(Happened.SEARCHED, self._own)}.values()]

    @cached_property
    def loss(self) -> Loss | None:
        """The latest loss that is not settled."""
        settled = {each.facts["of"] for each in self._of(Happened.SETTLED, self._since_origin)}
        latest = [each for each in self._of(Happened.LOSS, self._since_origin) if each.id not in settled][-1:]
        if not latest:
            return None
        return Loss(latest[0].id, *(latest[0].facts[name] for name in Loss._fields[1:]))

    @cached_property
    def retention(self) -> Json:
        """The limits on backups that were last given, by option."""
        return {
            name: value
            for each in self._of(Happened.RETENTION, self._since_origin)
            for name, value in each.facts["limits"].items()
        }

    def runs(self) -> list[Run]:
        """Oldest first. A clone has none of its source's."""
        found: list[Run] = []
        for each in self._own:
            facts = each.facts
            if facts.get("as") == "cloned":
                found.clear()
            elif each.kind == Happened.AMENDED and found:
                found[-1].amend(facts)
            elif each.kind in (Happened.RUN, Happened.RETURNED):
                lists: Json = {name: set(facts.get(name, ())) for name in RUN_LISTS}
                lists.update((name, facts.get(name)) for name in ("continues", "newest_copy", "keep_until"))
                found.append(Run(facts["run"], **lists, complete=not facts.get("partly")))
        lapsed: dict[str | None, set[str]] = {}
        for each in self._of(Happened.EXPIRED, self._own):
            for name, ids in each.facts["of"].items():
                lapsed.setdefault(name, set()).update(ids)
        for run in found:
            run.lapsed.update(lapsed.get(run.run, ()), lapsed.get(run.continues, ()))
        return found


def first_attempts(runs: Iterable[Run]) -> dict[str, str]:
    """For each run, the one that began its work. A killed run and those that took up its work count as one."""
    first: dict[str, str] = {}
    for each in runs:
        earlier = each.continues or each.run
        first.setdefault(each.run, first.setdefault(earlier, earlier))
    return first


def _own(events: Sequence[Event], store: str) -> set[str]:
    """The events that this store wrote, and those that its forerunners had written before it began."""
    own, seen, writers = set[str](), set[str](), {EARLIER_RELEASE}
    for each in reversed(events):
        is_own = each.store == store or (each.id in seen and each.store in writers)
        own.update([each.id] if is_own else ())
        if each.id in seen or (is_own and each.kind == Happened.BEGAN):
            seen.update(each.after)
        if is_own and each.store and each.kind == Happened.BEGAN:
            writers.update(each.facts.get("of", (other.store for other in events)))
    return own
