"""Writing to a store in short transactions, each of which first checks that the plan still holds."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from ...model.effects import Effects
from ...model.results import Counts
from ...model.sessions import Conversation, Guards, Snapshot
from ...model.units import MIB, duration_text
from ...rules.retention.protection import claim_on
from ...rules.space import owed
from ...rules.space.strategy import BATCH_SECONDS, Method
from ...store.db import sessions
from ...store.db.connection import Connection
from ...store.db.writer import DiskFull, Overrun, Writer
from ...store.hermes.transcripts import Transcript
from ..job import Job

T = TypeVar("T")
R = TypeVar("R")
EDIT_BYTES = 4000  # what a change to a session's row weighs in a batch
_FIRST_LIVE_BATCH = MIB // 8
_IDLE_BATCH = 16 * MIB
_NO_SNAPSHOT = Snapshot("", {}, Guards({}))  # for a restore, which rechecks nothing


def portions(items: Iterable[T], weigh: Callable[[T], int], limit: float) -> Iterator[list[T]]:
    waiting = deque(items)
    while waiting:
        yield _take(waiting, weigh, limit)[0]


def _take(waiting: deque[T], weigh: Callable[[T], int], limit: float) -> tuple[list[T], int]:
    taken = [waiting.popleft()]
    weight = weigh(taken[0])
    while waiting and weight + weigh(waiting[0]) <= limit:
        weight += weigh(waiting[0])
        taken.append(waiting.popleft())
    return taken, weight


def _too_large(max_lock: float | None) -> str:
    return (
        f"a conversation is too large to change within max_lock ({duration_text(max_lock)}) and is skipped. "
        "Run once with Hermes stopped (service_action: stop)."
    )


class Worksite:
    """What steps work with in a real run."""

    writer: Writer  # in the stages that have one
    baseline: tuple[Counts, int]  # see steps/proof/count.py

    def __init__(
        self,
        job: Job,
        snapshot: Snapshot = _NO_SNAPSHOT,
        files: Mapping[str, list[Transcript]] | None = None,
        method: Method | None = None,
    ) -> None:
        self.job, self.snapshot, self.files, self._method = job, snapshot, files or {}, method
        self._live_batch: float = _FIRST_LIVE_BATCH
        self._most: float = _IDLE_BATCH

    @property
    def method(self) -> Method:
        if self._method is None:
            raise LookupError("no method was chosen for this step")
        return self._method

    def did(self, effects: Effects) -> None:
        self.job.outcome.add(effects)

    def owe_space(self) -> None:
        """Call before rows go, so that a later run finishes for a killed one."""
        with self.job.remembering() as memory:
            memory.pending = owed.after_deleting(memory.pending, (index.name for index in self.writer.schema.indexes))

    def note_spilled(self, files: Iterable[Transcript]) -> None:
        """Likewise for archived files of spilled output, which go once no message names them."""
        if new := {each for each in files if each.spilled}:
            with self.job.remembering() as memory:
                memory.pending_spill = sorted({*new, *(Transcript(*each) for each in memory.pending_spill or ())})

    def make_room(self) -> None:
        """Give back what the WAL has grown to."""
        if self.writer.wal_mode:
            self.writer.shrink_wal()

    def in_batches(
        self,
        items: Sequence[T],
        weigh: Callable[[T], int],
        work: Callable[[Connection, list[T]], R],
        sliced: Callable[[list[T]], R | None] | None = None,
    ) -> Iterator[tuple[list[T], R | None]]:
        """Yield each batch once committed, with what `work` returned; or with None for an item that alone overruns
        max_lock.

        `work` may be rolled back, so it must only write to the store. `sliced` takes its place for one item that is too
        large for a transaction beside Hermes.
        """
        waiting = deque(items)
        while waiting:
            batch, weight = _take(waiting, weigh, self._limit())
            is_large = sliced and len(batch) == 1 and self.writer.held and weight > self._slice_from()
            done = None if is_large else self._attempt(batch, weight, work)
            if done is None and len(batch) > 1:
                waiting.extendleft(reversed(batch))
            else:
                result = done[0] if done else sliced(batch) if sliced else None
                if result is None and done is None:
                    self.job.warn(_too_large(self.writer.max_lock))
                yield batch, result
            self.writer.rest()
            if waiting:
                self.job.check_time()

    def in_slices(
        self,
        parts: Iterable[T],
        weigh: Callable[[T], int],
        work: Callable[[Connection, list[T]], None],
        whatever_it_takes: bool = False,
    ) -> Iterator[int]:
        """Like `in_batches` for the parts of one thing, which max_duration does not stop. Yields how many are done.

        Raises Overrun if one part alone overruns max_lock, unless it is to go in `whatever_it_takes`.
        """
        source, count = iter(parts), 0
        waiting: deque[T] = deque()
        self._live_batch = min(self._live_batch, _FIRST_LIVE_BATCH)
        while True:
            room = self._limit() - sum(map(weigh, waiting))
            while room > 0 and (part := next(source, None)) is not None:
                waiting.append(part)
                room -= weigh(part)
            if not waiting:
                return
            batch, weight = _take(waiting, weigh, self._limit())
            if self._attempt(batch, weight, work) is None:
                if len(batch) > 1:
                    waiting.extendleft(reversed(batch))
                    batch = []
                elif whatever_it_takes:
                    with self.writer.transaction(bounded=False) as connection:
                        work(connection, batch)
                else:
                    raise Overrun
            elif self.writer.last_lock < (self.writer.max_lock or math.inf) / 4:
                # Each slice checks the whole conversation again. A smaller one would not make that any quicker.
                self._live_batch = max(self._live_batch, weight)
            count += len(batch)
            yield count
            self.writer.rest()

    def _limit(self) -> float:
        return min(self._most, self._live_batch if self.writer.held else _IDLE_BATCH)

    def _slice_from(self) -> float:
        return math.inf if self.writer.max_lock is None else min(MIB, self.writer.max_lock * MIB / 5)

    def _attempt(self, batch: list[T], weight: int, work: Callable[[Connection, list[T]], R]) -> tuple[R] | None:
        """None if it was rolled back, and a smaller batch may do.

        Beside a holder the size follows the measured speed.
        """
        writer, held = self.writer, self.writer.held
        try:
            with writer.transaction() as connection:
                result = work(connection, batch)
        except DiskFull:
            if len(batch) == 1:
                raise
            self._most = weight / 4
            return None
        except Overrun:
            self._live_batch = min(self._live_batch, weight / 4)
            return None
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
