"""Writing to a store in short transactions, each of which first checks that the plan still holds."""

from __future__ import annotations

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
        self, items: Sequence[T], weigh: Callable[[T], int], work: Callable[[Connection, list[T]], R]
    ) -> Iterator[tuple[list[T], R | None]]:
        """Yield each batch once committed, with what `work` returned; or with None for an item that alone overruns
        max_lock.

        Beside a holder the batch size follows the measured speed. `work` may be rolled back, so it must only write to
        the store.
        """
        waiting, writer = deque(items), self.writer
        aim = min(BATCH_SECONDS, (writer.max_lock or BATCH_SECONDS * 4) / 4)
        while waiting:
            held = writer.held
            batch, weight = _take(waiting, weigh, min(self._most, self._live_batch if held else _IDLE_BATCH))
            try:
                with writer.transaction() as connection:
                    result = work(connection, batch)
            except DiskFull:
                if len(batch) == 1:
                    raise
                self._most = weight / 4
                waiting.extendleft(reversed(batch))
            except Overrun:
                self._live_batch = min(self._live_batch, weight / 4)
                if len(batch) > 1:
                    waiting.extendleft(reversed(batch))
                else:
                    self.job.warn(_too_large(writer.max_lock))
                    yield batch, None
            else:
                if held:
                    self._live_batch = min(
                        2 * self._live_batch, _IDLE_BATCH, weight * aim / max(writer.last_lock, 1e-3)
                    )
                yield batch, result
            writer.rest()
            if waiting:
                self.job.check_time()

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
