"""Delete or restore one large conversation in many short transactions, so that Hermes can write between them.

Hermes sees all of it or none. Its session rows go in the first transaction of a delete and come in the last of a
restore, and in between the store records the unfinished work. `finish` completes any such work, also after a kill.

A client that brings the id itself can still write under it half-way. If it only adds turns, the conversation is put
back in front of them. If it rewrites the part that it saw, the conversation has diverged and is left as it is.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import Enum, auto
from functools import cached_property
from itertools import chain

from ...model.effects import Effects
from ...model.enums import RecordKind, SlicedWork
from ...model.errors import BadCopy, LimitReached, NoRoom, Overrun, SlicesLeft
from ...model.plain import Json
from ...model.plans import Fate
from ...model.results import Details
from ...model.sessions import Conversation, Session
from ...model.storage import Store
from ...rules.space.strategy import DISK_PER_BYTE, WORKING_ROOM
from ...store.archive import container
from ...store.archive.container import Archive
from ...store.db import search
from ...store.db.connection import Connection
from ...store.hermes import transcripts
from ...store.notes import maintenance
from ...store.system import files, reserve
from ...store.tables import insertion, rows, sessions, slices, turns, unfinished
from ...store.tables.insertion import Outline, Placement
from ...store.tables.rows import Row
from ...store.tables.unfinished import Unfinished
from ..copies import archiver
from ..job import OpenedJob
from .retirement import Retirement
from .write_context import WriteContext

_MESSAGE_BYTES = 300  # what a message weighs besides its text


class Ending(Enum):
    DELETED = auto()
    WHOLE = auto()
    DIVERGED = auto()


class _InUse(Exception):
    """Somebody else has written under the conversation's ids."""


def spool_path(store: Store) -> str:
    """Where the rows of a conversation wait while it is being restored."""
    return maintenance.path(store, maintenance.SPOOL)


def _weight(message: Json) -> int:
    return _MESSAGE_BYTES + sum(len(cell) for cell in message.values() if isinstance(cell, (str, bytes)))


class Original:
    """A conversation as an archive has it. Making one reads and checks the whole record."""

    def __init__(self, path: str, name: str) -> None:
        self.archive = Archive(path)
        self.entry = next((each for each in self.archive.entries(naming=[name]) if each["ids"][0] == name), {})
        if not self.entry:
            raise BadCopy(path, f"{path} no longer holds {name}", "Put back a good copy of it")
        self.others: list[Row] = []
        ids, self.count, self.last, self.weight = dict.fromkeys(self.entry["ids"]), 0, 0, 0
        for row in self._rows():
            if row.table == "messages":
                ids[row.cell("session_id")] = None
                self.count, self.last = self.count + 1, max(self.last, row.cell("id"))
                self.weight += _weight(row.as_dict())
            else:
                self.others.append(row)
        self.ids, self.sessions = list(ids), [row.as_dict() for row in self.others if row.table == "sessions"]

    def _rows(self) -> Iterator[Row]:
        return self.archive.rows(self.entry)

    def messages(self) -> Iterator[Json]:
        return (row.as_dict() for row in self._rows() if row.table == "messages")

    def record(self, work: SlicedWork) -> Unfinished:
        return Unfinished(work, self.ids, self.archive.path, self.count, self.last)

    @cached_property
    def said(self) -> set[bytes]:
        return {turns.digest(each.get("role"), each.get("content")) for each in self.messages()}

    @cached_property
    def inactive(self) -> set[int]:
        return {each["id"] for each in self.messages() if each.get("active") == 0}


def remove(going: Retirement, batch: list[Fate]) -> list[Fate]:
    """Delete one conversation that `going` has archived. Returns it, or nothing if Hermes has taken it up again."""
    site, job, (fate,) = going.site, going.job, batch
    conversation, writer = fate.conversation, site.writer
    _require_possible(site)
    original = Original(job.outcome.archives[-1], conversation.id) if fate.archive else None
    with writer.transaction(smallest=True) as connection:
        last = slices.newest_id(connection, conversation.ids)
        if conversation.owner in going.skipped or not site.unchanged(connection, [conversation]):
            return []
        if any(transcripts.has_changed(job.store, each) for each in archiver.files_of(conversation, site.files)):
            return []
        if original:
            others = rows.Fingerprint(rows.read(connection, writer.schema, conversation.ids, with_messages=False))
            if (last, others.value) != (original.last, rows.Fingerprint(original.others).value):
                return []
        source = original.archive.path if original else None
        record = Unfinished(SlicedWork.DELETE, conversation.ids, source, int(conversation.total("messages")), last)
        going.remove(connection, batch, with_messages=False)
        unfinished.begin(connection, record)
    try:
        ending = finish(
            site, record, original, lambda done: job.progress("prune", (len(going.gone) + done) / going.total)
        )
    except LimitReached:
        going.committed(batch, batch)  # to Hermes it is gone, and a later run takes out the rest
        raise
    return batch if ending is Ending.DELETED else []


def insert(
    site: WriteContext, read: Callable[[], Iterable[Row]], shape: Outline, parents: Mapping[str, str]
) -> Placement | None:
    """Restore one conversation. `parents` are the links to and from it. Returns None if it has diverged."""
    job, writer = site.job, site.writer
    _require_possible(site)
    ids = [message for messages in shape.messages.values() for message in messages]
    with writer.transaction(smallest=True) as connection:
        slices.reserve_ids(connection, up_to=max(ids, default=0))
    placement, first = insertion.place(writer.connection, shape), None
    if not placement.sessions:
        return placement
    if placement.renumber:
        with writer.transaction(smallest=True) as connection:
            first = slices.reserve_ids(connection, len(ids)) + 1
    coming = (row for row in read() if row.table == "messages" and row.cell("session_id") in placement.sessions)
    others = (
        row
        for row in read()
        if row.table != "messages" and (row.table != "sessions" or row.cell("id") in placement.sessions)
    )
    _spool(job, placement.sessions, chain(others, coming if first is None else _renumbered(coming, first)), parents)
    original = Original(spool_path(job.store), placement.sessions[0])
    record = original.record(SlicedWork.RESTORE)
    with writer.transaction(smallest=True) as connection:
        unfinished.begin(connection, record)
    try:
        ending = finish(site, record, original, lambda done: job.progress("restore", done))
    except SlicesLeft as stop:
        if unfinished.message_ids(writer.connection, record):
            raise
        give_up(site, record)  # nothing is there yet, so the run can go on without it
        files.remove(spool_path(job.store))
        raise Overrun(stop.max_lock, stop.seconds) from None
    return placement if ending is Ending.WHOLE else None


def _require_possible(site: WriteContext) -> None:
    writer = site.writer
    if not slices.are_possible(writer.connection, writer.schema):
        raise Overrun(writer.max_lock) if writer.held else reserve.shortage(site.job.store.path)


def _spool(job: OpenedJob, ids: list[str], content: Iterable[Row], parents: Mapping[str, str]) -> None:
    conversation = Conversation(tuple(Session(name) for name in ids))
    entry = archiver.entry(job, RecordKind.CONVERSATION, conversation, "slices", None)
    with container.writing(spool_path(job.store), {"run": job.request.run, "written": job.now}) as output:
        output.add(content, lambda: {**entry, "files": [], "children": dict(parents)})


def _renumbered(messages: Iterable[Row], first: int) -> Iterator[Row]:
    """A display order is the id of the message itself or of an earlier one."""
    new_ids: dict[object, int] = {}
    for number, row in enumerate(messages, first):
        cells = row.as_dict()
        new_ids[cells["id"]] = number
        order = {"display_order": new_ids.get(cells["display_order"])} if cells.get("display_order") else {}
        yield row._replace(cells=tuple({**cells, **order, "id": number}.values()))


def finish(
    site: WriteContext, record: Unfinished, original: Original | None, progress: Callable[[float], None]
) -> Ending:
    """Complete the work that the store records. If this raises LimitReached, the record stays for a later run."""
    try:
        if original is None:
            ending = _take_out_unarchived(site, record, progress)
        elif record.work is SlicedWork.DELETE and _take_out(site, record, original, progress):
            ending = Ending.DELETED
        else:
            ending = Ending.WHOLE if _put_in(site, record, original, progress) else Ending.DIVERGED
    except Overrun as stop:
        raise SlicesLeft(stop.max_lock, stop.seconds, f"the rest of {record.ids[0]}") from None
    if ending is Ending.DIVERGED:
        give_up(site, record)
        if record.work is SlicedWork.DELETE:
            kept = f"All of its old turns are in {record.source}" if record.source else "Its old turns have no archive"
            warning = f"{record.ids[0]} has diverged: a client wrote under its id while it was being deleted. {kept}."
            site.did(Effects(changed=True, details=Details(diverged=record.ids[:1]), warnings=[warning]))
    if record.source == spool_path(site.job.store):
        files.remove(record.source)
    return ending


def give_up(site: WriteContext, record: Unfinished) -> None:
    """Leave the messages that are in the store as they are, with search indexes that agree with them."""
    _reconcile(site, record)
    with site.writer.transaction(smallest=True) as connection:
        unfinished.end(connection, record)


def _reconcile(site: WriteContext, record: Unfinished) -> None:
    writer = site.writer
    ids = unfinished.message_ids(writer.connection, record) if writer.schema.layout == "external" else []
    for _done in site.in_slices(
        ids, lambda _id: _MESSAGE_BYTES, lambda each, some: search.reconcile(each, writer.schema, some)
    ):
        pass


def _is_gone(connection: Connection, record: Unfinished) -> bool:
    return not (sessions.existing(connection, record.ids) or slices.newest_id(connection, record.ids))


def _take_out(site: WriteContext, record: Unfinished, original: Original, progress: Callable[[float], None]) -> bool:
    """Returns False as soon as somebody else uses the conversation."""

    def take_out(connection: Connection, messages: list[Json]) -> None:
        schema = site.writer.schema
        is_claimed = not site.job.guards.read(connection, schema).reasons.keys().isdisjoint(record.ids)
        if is_claimed or sessions.existing(connection, record.ids):
            raise _InUse
        if not slices.are_unchanged(connection, schema, messages):
            raise _InUse
        slices.take_out(connection, schema, [each["id"] for each in messages])

    try:
        for count in site.in_slices(original.messages(), _weight, take_out):
            progress(count / original.count)
        with site.writer.transaction(smallest=True) as connection:
            if not _is_gone(connection, record):
                raise _InUse
            unfinished.end(connection, record)
    except _InUse:
        return False
    return True


def _take_out_unarchived(site: WriteContext, record: Unfinished, progress: Callable[[float], None]) -> Ending:
    """Its messages go whoever uses the id, since those that have gone cannot be put back."""
    writer = site.writer
    ids = unfinished.message_ids(writer.connection, record)
    sized = (
        each
        for at in range(0, len(ids), 500)
        for each in slices.sizes(writer.connection, writer.schema, ids[at : at + 500])
    )

    def take_out(connection: Connection, messages: list[tuple[int, int]]) -> None:
        slices.take_out(connection, writer.schema, [message for message, _size in messages])

    for count in site.in_slices(sized, lambda each: _MESSAGE_BYTES + each[1], take_out):
        progress(count / len(ids))
    with writer.transaction(smallest=True) as connection:
        if not _is_gone(connection, record):
            return Ending.DIVERGED
        unfinished.end(connection, record)
    return Ending.DELETED


def _put_in(site: WriteContext, record: Unfinished, original: Original, progress: Callable[[float], None]) -> bool:
    """Returns False as soon as somebody else has rewritten a part of the conversation."""
    writer = site.writer

    def require_only_additions(connection: Connection) -> None:
        """/retry and compaction store old turns again under new ids, and compaction marks the old rows."""
        repeated = (
            turns.digest(*each[1:]) in original.said for each in slices.later_than(connection, record.ids, record.last)
        )
        marked = {each for each in slices.inactive_ids(connection, writer.schema, record.ids) if each <= record.last}
        if any(repeated) or (marked and not marked <= original.inactive):
            raise _InUse

    def put_in(connection: Connection, messages: list[Json]) -> None:
        if sessions.existing(connection, record.ids):
            require_only_additions(connection)
        slices.put_in(connection, writer.schema, messages, original.sessions)

    try:
        for count in site.in_slices(original.messages(), _weight, put_in):
            progress(count / original.count)
        if sessions.existing(writer.connection, record.ids):  # the client's row may be of a kind that is not indexed
            _reconcile(site, record)
        with writer.transaction(smallest=True) as connection:
            require_only_additions(connection)
            if len(unfinished.message_ids(connection, record)) != original.count:
                raise _InUse
            _put_in_other_rows(site, connection, original)
            added = slices.later_than(connection, record.ids, record.last)
            search.reconcile(connection, writer.schema, [message for message, _role, _content in added])
            unfinished.end(connection, record)
    except _InUse:
        return False
    except NoRoom as stop:
        left = 1 - len(unfinished.message_ids(writer.connection, record)) / max(1, original.count)
        raise stop.needing(WORKING_ROOM + int(left * original.weight * DISK_PER_BYTE)) from None
    return True


def _put_in_other_rows(site: WriteContext, connection: Connection, original: Original) -> None:
    schema, made = site.writer.schema, sessions.existing(connection, original.ids)
    placement = insertion.place(connection, insertion.outline(original.others, schema))
    absent = (row for row in original.others if row.table != "sessions" or row.cell("id") not in made)
    insertion.insert(connection, schema, absent, placement._replace(sessions=original.ids))
    for cells in (each for each in original.sessions if each["id"] in made):
        slices.take_over(connection, schema, cells)
    links = {each["id"]: each["parent_session_id"] for each in original.sessions if each.get("parent_session_id")}
    insertion.relink(connection, {**links, **original.entry["children"]})
