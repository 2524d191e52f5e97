"""Writing to a store in short transactions, each of which first checks that the plan still holds."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TypeVar

from ...model.effects import Effects
from ...model.errors import LimitReached, NoRoom, Overrun, SlicesLeft
from ...model.results import Counts
from ...model.sessions import Conversation, Guards, Snapshot
from ...model.units import MIB
from ...rules.retention.protection import claim_on
from ...rules.space import owed
from ...rules.space.strategy import BATCH_SECONDS, DISK_PER_BYTE, WORKING_ROOM, Method
from ...store.db.connection import Connection
from ...store.db.writer import Writer
from ...store.hermes.transcripts import Files, Transcript
from ...store.system import reserve
from ...store.tables import sessions
from ..job import OpenedJob, StoppedEarly

T = TypeVar("T")
R = TypeVar("R")
EDIT_BYTES = 4000  # what a change to a session's row weighs in a batch
_FIRST_LIVE_BATCH = MIB // 8
_IDLE_BATCH = 16 * MIB
_MORE_TRIES = 2  # for an item that overran alone, since the host may only have been busy
_WORTH_ANOTHER_TRY = MIB // 16  # of new room
_NO_SNAPSHOT = Snapshot("", {}, Guards({}))  # for a restore, which rechecks nothing


def portions(items: Iterable[T], weigh: Callable[[T], int], limit: float) -> Iterator[list[T]]:
    waiting = deque(items)
    while waiting:
        yield take(waiting, weigh, limit)[0]


def take(waiting: deque[T], weigh: Callable[[T], int], limit: float) -> tuple[list[T], int]:
    """Take items up to that weight, and at least one. Returns them with their weight."""
    taken = [waiting.popleft()]
    weight = weigh(taken[0])
    while waiting and weight + weigh(waiting[0]) <= limit:
        weight += weigh(waiting[0])
        taken.append(waiting.popleft())
    return taken, weight


class WriteContext:
    """What steps work with in a real run."""

    writer: Writer  # in the stages that have one
    baseline: tuple[Counts, object]  # see steps/proof/count.py
    ways_to_free: Sequence[Callable[[], None]] = ()  # that give the disk room in the middle of a run, cheapest first

    def __init__(
        self,
        job: OpenedJob,
        snapshot: Snapshot = _NO_SNAPSHOT,
        files: Files | None = None,
        method: Method | None = None,
    ) -> None:
        self.job, self.snapshot, self.files, self._method = job, snapshot, files or {}, method
        self._live_batch: float = _FIRST_LIVE_BATCH
        self._most: float = _IDLE_BATCH
        self._overruns = 0  # of one item, in a row

    @property
    def method(self) -> Method:
        if self._method is None:
            raise LookupError("no method was chosen for this step")
        return self._method

    def did(self, effects: Effects) -> None:
        self.job.outcome.add(effects)

    def owe_space(self) -> None:
        """Call before rows go, so that a later run finishes for a killed one."""
        self.job.opened.owe(
            pending=owed.after_deleting(self.job.owed.pending, (index.name for index in self.writer.schema.indexes))
        )

    def note_spilled(self, files: Iterable[Transcript]) -> None:
        """Likewise for archived files of spilled output, which go once no message names them."""
        if new := {each for each in files if each.spilled}:
            self.job.opened.owe(
                pending_spill=sorted({*new, *(Transcript(*each) for each in self.job.owed.pending_spill or ())})
            )

    def make_room(self) -> None:
        """Give back what the WAL has grown to."""
        if self.writer.wal_mode:
            self.writer.shrink_wal()

    def find_room(self) -> bool:
        """After NoRoom, give the disk what this run has freed so far. Returns whether a write now has more room."""
        had, ways = self.writer.last_room, self.ways_to_free
        try:
            for position, way in enumerate(ways):
                self.ways_to_free = ways[:position]  # one that runs short itself falls back on the cheaper ones
                with suppress(LimitReached, StoppedEarly):
                    way()
                self.make_room()
                if self.writer.room > had + _WORTH_ANOTHER_TRY:
                    break
        finally:
            self.ways_to_free = ways
        if not ways:
            self.make_room()
        self.writer.last_room = self.writer.room
        return self.writer.room > had + _WORTH_ANOTHER_TRY

    @contextmanager
    def keeping_room_to_write(self) -> Iterator[None]:
        """An archive must leave room to delete what it holds, or it would only fill the disk."""
        path, self.writer.last_room = self.job.store.path, self.writer.room
        reserve.set_aside("transactions", path, min(WORKING_ROOM, reserve.spare(path) // 2))
        try:
            yield
        finally:
            reserve.set_aside("transactions", path, 0)

    def in_batches(
        self,
        items: Sequence[T],
        weigh: Callable[[T], int],
        work: Callable[[Connection, list[T]], R],
        sliced: Callable[[list[T]], R] | None = None,
    ) -> Iterator[tuple[list[T], R | None]]:
        """Yield each batch once committed, with what `work` returned; or with None for an item that alone overruns
        max_lock.

        `work` may be rolled back, so it must only write to the store. `sliced` takes its place for one item that is too
        large for a transaction.
        """
        waiting = deque(items)
        while waiting:
            batch, weight = take(waiting, weigh, self._limit())
            try:
                done = self._whole_or_sliced(batch, weight, work, sliced)
            except Overrun as stop:
                if isinstance(stop, SlicesLeft):
                    raise
                self.job.outcome.overrun = max(stop, self.job.outcome.overrun or stop, key=lambda each: each.seconds)
                self.job.warn(str(Overrun(stop.max_lock, stop.seconds, "a large conversation is skipped, since it")))
                yield batch, None
            else:
                if done is None:
                    waiting.extendleft(reversed(batch))
                else:
                    yield batch, done[0]
            self.writer.rest()
            if waiting:
                self.job.check_time()

    def _whole_or_sliced(
        self,
        batch: list[T],
        weight: int,
        work: Callable[[Connection, list[T]], R],
        sliced: Callable[[list[T]], R] | None,
    ) -> tuple[R] | None:
        if not sliced or len(batch) > 1:
            return self._attempt(batch, weight, work)
        if not (self.writer.held and weight > self._slice_from()):
            with suppress(LimitReached):
                return self._attempt(batch, weight, work)
        return (sliced(batch),)

    def in_slices(
        self, parts: Iterable[T], weigh: Callable[[T], int], work: Callable[[Connection, list[T]], None]
    ) -> Iterator[int]:
        """Like `in_batches` for the parts of one thing, which max_duration does not stop. Yields how many are done.

        Raises Overrun if one part alone overruns max_lock.
        """
        source, count = iter(parts), 0
        waiting: deque[T] = deque()
        self._live_batch = min(self._live_batch, _FIRST_LIVE_BATCH)
        while True:
            room = self._limit() - sum(map(weigh, waiting))
            while (room > 0 or not waiting) and (part := next(source, None)) is not None:
                waiting.append(part)
                room -= weigh(part)
            if not waiting:
                return
            batch, weight = take(waiting, weigh, self._limit())
            if self._attempt(batch, weight, work) is None:
                waiting.extendleft(reversed(batch))
            else:
                if self.writer.last_lock < (self.writer.max_lock or math.inf) / 4:
                    # Each slice has fixed costs. A smaller one would not make them any less.
                    self._live_batch = max(self._live_batch, weight)
                count += len(batch)
                yield count
            self.writer.rest()

    def _limit(self) -> float:
        return min(self._most, self._live_batch if self.writer.held else _IDLE_BATCH)

    def _slice_from(self) -> float:
        return math.inf if self.writer.max_lock is None else min(MIB, self.writer.max_lock * MIB / 5)

    def _attempt(self, batch: list[T], weight: int, work: Callable[[Connection, list[T]], R]) -> tuple[R] | None:
        """None if it was rolled back and is to be tried again. Raises LimitReached where that would not help.

        Beside a holder the size of the next batch follows the measured speed.
        """
        writer, held, alone = self.writer, self.writer.held, len(batch) == 1
        try:
            with writer.transaction(smallest=alone) as connection:
                result = work(connection, batch)
        except NoRoom as stop:
            if not alone:
                self._most = weight / 4
            elif not self.find_room():
                raise stop.needing(WORKING_ROOM + weight * DISK_PER_BYTE) from None
            return None
        except Overrun:
            self._live_batch, self._overruns = min(self._live_batch, weight / 4), self._overruns + alone
            if alone and self._overruns > _MORE_TRIES:
                self._overruns = 0
                raise
            return None
        self._most, self._overruns = min(_IDLE_BATCH, self._most * 1.25), 0
        if held:
            aim = min(BATCH_SECONDS, (writer.max_lock or BATCH_SECONDS * 4) / 4)
            self._live_batch = min(2 * self._live_batch, _IDLE_BATCH, weight * aim / max(writer.last_lock, 1e-3))
        return (result,)

    def unchanged(self, connection: Connection, conversations: Sequence[Conversation]) -> set[str]:
        """Those still as the plan saw them: the same rows, no new claim, no new child. Ask inside the transaction."""
        schema = self.writer.schema
        ids = [name for conversation in conversations for name in conversation.ids]
        guards = self.job.guards.read(connection, schema)
        fresh = sessions.read_some(connection, schema, ids)
        known = self.snapshot.sessions
        new_parents = {
            parent
            for child, parent in sessions.children_of(connection, ids).items()
            if child not in known and sessions.is_clean_text(child)
        }
        return {
            conversation.id
            for conversation in conversations
            if claim_on(conversation, guards) is None
            and new_parents.isdisjoint(conversation.ids)
            and all(member.id in fresh and fresh[member.id].same_row(member) for member in conversation.members)
        }
