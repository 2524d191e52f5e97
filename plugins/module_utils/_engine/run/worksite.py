"""Writing to a store in short transactions, each of which first checks that the plan still holds."""

from __future__ import annotations

import sqlite3
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from ..model import Conversation, Guards, Snapshot
from ..rules.protection import claim_on
from ..rules.strategy import BATCH_SECONDS
from ..store import sessions
from ..store.transcripts import Transcript
from ..store.writer import DiskFull, Overrun, Writer
from ..units import MIB, duration_text
from .job import Job

T = TypeVar("T")
R = TypeVar("R")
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


class Worksite:
    def __init__(
        self, job: Job, writer: Writer, snapshot: Snapshot = _NO_SNAPSHOT, files: dict[str, list[Transcript]] | None = None
    ) -> None:
        self.job, self.writer = job, writer
        self.snapshot = snapshot
        self.files = files or {}
        self.removed = {"sessions": 0, "messages": 0}
        self._live_batch: float = _FIRST_LIVE_BATCH
        self._most: float = _IDLE_BATCH

    def in_batches(
        self, items: Sequence[T], weigh: Callable[[T], int], work: Callable[[sqlite3.Connection, list[T]], R]
    ) -> Iterator[tuple[list[T], R | None]]:
        """Yield each batch once committed, with what `work` returned; or with None for an item that alone overruns max_lock.

        Beside a holder the batch size follows the measured speed. `work` may be rolled back, so it must only write to the store.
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
                    self.job.warn(
                        f"a conversation is too large to change within max_lock ({duration_text(writer.max_lock)}) and is skipped. "
                        "Run once with Hermes stopped (service_action: stop), or raise max_lock."
                    )
                    yield batch, None
            else:
                if held:
                    self._live_batch = min(2 * self._live_batch, _IDLE_BATCH, weight * aim / max(writer.last_lock, 1e-3))
                yield batch, result
            writer.rest()
            if waiting:
                self.job.check_time()

    def unchanged(self, connection: sqlite3.Connection, conversations: Sequence[Conversation]) -> set[str]:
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
