"""Search the store's other copies for what its archives and the store itself do not answer."""

from __future__ import annotations

import marshal
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import IO

from ...model.sessions import Conversation
from ...rules.retention import conversations, matching
from ...runtime.copies import catalog, last_copies
from ...runtime.job import OpenedJob
from ...steps.restore import unslim
from ...steps.restore.wanted import Copy, Wanted
from ...store.copies.kept import Contents, Kept
from ...store.system import files, reserve
from ...store.tables import turns
from ...store.tables.rows import Row
from . import selection


class CopySearch:
    """Within a kind the newest copy of a conversation counts; between kinds, the one with the latest activity.

    A transcript lacks most cells, so it counts only where nothing else has the messages.
    A database restore can undo activity. So a later copy also wins if it has a turn that the more active one lacks.
    """

    def __init__(self, job: OpenedJob, wanted: Wanted, settled: set[str], resources: ExitStack) -> None:
        """`settled` are the sessions that are not looked for."""
        self.job, self.wanted, self.settled = job, wanted, settled
        asked = set() if job.settings.missing else settled.intersection(job.settings.ids or settled)
        self.doubted = last_copies.archived_whole_and_lost(job, asked)  # settled, but a record is lost
        self.folder = files.existing_ancestor(job.places.temp)
        self.spool = resources.enter_context(tempfile.TemporaryFile(dir=self.folder))  # noqa: SIM115
        self.best = {name: copy for copy in wanted.copies if not copy.orphan for name in copy.ids}
        self.ranks = {name: _rank(copy) for name, copy in self.best.items()}  # the highest that was found
        self.restored_from = job.identity.relocated(job.noted.restored_from or "")

    def run(self) -> None:
        ids, kind, done = set(self.job.settings.ids), None, set()
        for kept in catalog.besides_archives(self.job):
            if kept.kind != kind:
                kind = kept.kind
                done = self.settled | self._with_messages() if kept.only else self.settled - self.doubted
            skipped = self.settled - self.doubted if kept.path == self.restored_from else done
            if kept.only in skipped or (ids and (ids <= skipped or (kept.only and kept.only not in ids))):
                continue
            for copy in catalog.look_into(self.job, kept, partial(self._take, kept, skipped)):
                self.best.update(dict.fromkeys(copy.ids, copy._replace(sequence=kept.sequence or None)))
                self.ranks.update((name, max(_rank(copy), self.ranks.get(name, _rank(copy)))) for name in copy.ids)
            done |= skipped
        orphans = [copy for copy in self.wanted.copies if copy.orphan]
        whole = {id(copy): copy for copy in self.best.values()}
        self.wanted.copies = [*whole.values(), *orphans]

    def _with_messages(self) -> set[str]:
        return {name for name, copy in self.best.items() if copy.messages}

    def _take(self, kept: Kept, done: set[str], contents: Contents) -> list[Copy]:
        found = [
            each
            for each in conversations.group(contents.sessions)
            if not done.issuperset(each.ids) and self._asked_for(each, contents)
        ]
        taken = [
            copy._replace(read=partial(_unspool, self.spool, *_spool(self.spool, self.folder, contents.read(copy.ids))))
            for copy in selection.copies_of(self.job.erasures, found, contents, kept.path, self.job.store.profile)
            if all(self._is_better(kept, copy, name) for name in copy.ids if name in self.best)
        ]
        done |= {name for each in found if each.total("messages") for name in each.ids} - self.doubted
        return taken

    def _asked_for(self, conversation: Conversation, contents: Contents) -> bool:
        settings = self.job.settings
        if settings.ids:
            return any(name in conversation.ids for name in settings.ids)
        return not settings.match or matching.selects(
            settings.match, conversation, self.job.store.profile, contents.missing
        )

    def _is_better(self, kept: Kept, copy: Copy, name: str) -> bool:
        """Whether the copy should replace the best one that was found so far for this session."""
        if _rank(copy) >= self.ranks[name]:
            return _rank(copy) > self.ranks[name]
        rival, sequence = self.best[name], kept.sequence or 0
        if kept.path == self.restored_from:  # it was the store's state after the copies that the restore made
            sequence = max(sequence, self.job.noted.restored_after + 1)
        if rival.sequence is None or sequence <= rival.sequence:
            return False
        return turns.has_a_new_turn(*(turns.of(unslim.rows_of(each, self.wanted), name) for each in (copy, rival)))


def _rank(copy: Copy) -> tuple[bool, float]:
    return bool(copy.messages), copy.last_active


def _spool(file: IO[bytes], folder: str, rows: Iterable[Row]) -> tuple[int, int]:
    """Set rows aside, so that their copy need not stay unpacked. Returns where they begin and end."""
    start = file.seek(0, os.SEEK_END)
    for row in rows:
        packed = marshal.dumps(tuple(row))
        reserve.require(folder, len(packed))
        file.write(packed)
    return start, file.tell()


def _unspool(file: IO[bytes], at: int, end: int) -> Iterator[Row]:
    while at < end:
        file.seek(at)
        row = Row(*marshal.load(file))
        at = file.tell()
        yield row
