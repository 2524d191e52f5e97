"""Deleting or restoring one large conversation in many short transactions, so that Hermes can write between them.

Half a conversation is never a copy. Before the first slice, all of its messages are in an archive, a temporary one if
need be, and the memory names that archive. Whatever happens then, putting in the messages that the store lacks makes it
whole.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial

from ...model.enums import RecordKind
from ...model.errors import StoreError
from ...model.plain import Json
from ...model.plans import Fate
from ...model.sessions import Conversation, Session
from ...store.archive import container
from ...store.archive.container import Archive
from ...store.db import insertion, rows, sessions, slices
from ...store.db.connection import Connection
from ...store.db.insertion import Outline, Placement
from ...store.db.rows import Row
from ...store.db.writer import Overrun
from ...store.hermes import transcripts
from ...store.notes import maintenance
from ...store.system import files
from ..copies import archiver
from ..job import Job
from .retirement import Retirement
from .worksite import Worksite

_MESSAGE_BYTES = 300  # what a message weighs besides its text


class _Woke(Exception):
    """Hermes is using the conversation, or it is no longer as it was archived."""


def spool_path(job: Job) -> str:
    return maintenance.path(job.store, maintenance.SPOOL)


def _rows_in(path: str, name: str) -> Iterator[Row]:
    archive = Archive(path)
    entry = next((each for each in archive.entries(naming=[name]) if each["ids"][0] == name), None)
    if entry is None:
        raise StoreError(
            f"{path} no longer holds {name}, of which the store has only a part", "Put back a good copy of it"
        )
    return (item for item in archive.items(entry) if isinstance(item, Row))


def _messages_in(path: str, name: str) -> Iterator[Json]:
    return (row.as_dict() for row in _rows_in(path, name) if row.table == "messages")


def _weight(message: Json) -> int:
    return _MESSAGE_BYTES + sum(len(cell) for cell in message.values() if isinstance(cell, (str, bytes)))


def _spool(job: Job, ids: list[str], content: Iterable[Row]) -> str:
    conversation = Conversation(tuple(Session(name) for name in ids))
    entry = {**archiver.entry(job, RecordKind.CONVERSATION, conversation, "slices", None), "files": [], "children": {}}
    with container.writing(spool_path(job), {"run": job.request.run, "written": job.now}) as output:
        output.add(content, lambda: entry)
    return spool_path(job)


@contextmanager
def _intending(job: Job, path: str, name: str) -> Iterator[None]:
    """If the block raises, the intent stays for the next command that writes."""
    with job.remembering() as memory:
        memory.slices = {"archive": path, "id": name}
    yield
    forget(job)


def forget(job: Job) -> None:
    with job.remembering() as memory:
        memory.slices = None
    files.remove(spool_path(job))


def make_whole(site: Worksite, path: str, name: str, each_slice: Callable[[int], None] = lambda _count: None) -> None:
    """A message that alone overruns max_lock is put in all the same: that is better than half a conversation."""
    work = partial(_put_in, site)
    for count in site.in_slices(_messages_in(path, name), _weight, work, whatever_it_takes=True):
        each_slice(count)


def _put_in(site: Worksite, connection: Connection, messages: list[Json]) -> None:
    slices.put_in(connection, site.writer.schema, messages)


def remove(going: Retirement, batch: list[Fate]) -> list[Fate] | None:
    """Delete one conversation that `going` has archived. Returns it, or nothing if it woke, or None if it overran."""
    site, job, (fate,) = going.site, going.job, batch
    conversation, writer = fate.conversation, site.writer
    if conversation.owner in going.skipped or not site.unchanged(writer.connection, [conversation]):
        return []
    whole = rows.read(writer.connection, writer.schema, conversation.ids)
    path = job.outcome.archives[-1] if fate.archive else _spool(job, conversation.ids, whole)
    with _intending(job, path, conversation.id):
        try:
            _drain(going, conversation, path)
        except (_Woke, Overrun) as stop:
            make_whole(site, path, conversation.id)
            return [] if isinstance(stop, _Woke) else None
    return batch


def _drain(going: Retirement, conversation: Conversation, path: str) -> None:
    """The oldest messages go first, so a chat that wakes finds its latest turns."""
    site, total = going.site, max(1, conversation.total("messages"))
    newest, rest = 0, rows.Fingerprint()
    for row in _rows_in(path, conversation.id):
        if row.table == "messages":
            newest = max(newest, row.as_dict()["id"])
        else:
            rest.add(row)

    def take_out(connection: Connection, messages: list[Json]) -> None:
        asleep = _as_it_is(site, connection, conversation) and slices.newest_id(connection, conversation.ids) <= newest
        if not (asleep and slices.take_out(connection, site.writer.schema, messages)):
            raise _Woke

    for count in site.in_slices(_messages_in(path, conversation.id), _weight, take_out):
        site.job.progress("prune", (len(going.gone) + count / total) / going.total)
    attached = archiver.files_of(conversation, site.files)
    with site.writer.transaction() as connection:
        emptied = _as_it_is(site, connection, conversation)
        same_files = all(transcripts.describe(site.job.store, each.name) in (each, None) for each in attached)
        if not (
            emptied and same_files and rows.fingerprint(connection, site.writer.schema, conversation.ids) == rest.value
        ):
            raise _Woke
        going.remove(connection, [Fate(emptied, "", None)])


def _as_it_is(site: Worksite, connection: Connection, conversation: Conversation) -> Conversation | None:
    """With the messages that it has left; None if it has a new claim or child, or a row has changed."""
    fresh = sessions.read_some(connection, site.writer.schema, conversation.ids)
    if len(fresh) < len(conversation.members):
        return None
    if any((fresh[each.id].last_active or 0) > (each.last_active or 0) for each in conversation.members):
        return None
    members = (
        each._replace(messages=fresh[each.id].messages, last_active=fresh[each.id].last_active)
        for each in conversation.members
    )
    current = conversation._replace(members=tuple(members))
    return current if site.unchanged(connection, [current]) else None


def insert(
    site: Worksite, read: Callable[[], Iterable[Row]], shape: Outline, link: Callable[[Connection, Placement], None]
) -> Placement:
    """Restore one conversation: its other rows at once, then its messages."""
    job, writer = site.job, site.writer
    ids = [message for messages in shape.messages.values() for message in messages]
    with writer.transaction() as connection:
        slices.reserve_ids(connection, up_to=max(ids, default=0))
    placement, new_ids = insertion.place(writer.connection, shape, set()), None
    if placement.renumber:
        with writer.transaction() as connection:
            new_ids = slices.reserve_ids(connection, len(ids)) + 1
    coming = (row for row in read() if row.table == "messages" and row.as_dict()["session_id"] in placement.sessions)
    name = next(iter(shape.titles or shape.owners))
    path = _spool(job, [name], coming if new_ids is None else _renumbered(coming, new_ids))
    others = [row for row in read() if row.table != "messages"]
    with _intending(job, path, name):
        with writer.transaction() as connection:
            current = insertion.place(connection, shape._replace(messages={}), set())
            if current.sessions != placement.sessions:
                forget(job)
                raise StoreError(
                    f"Hermes began a session under the id {name} during the restore",
                    "Restore it into another profile with src",
                )
            insertion.insert(connection, writer.schema, others, current)
            link(connection, current)
        make_whole(site, path, name, lambda count: job.progress("restore", count / max(1, len(ids))))
    return current._replace(renumber=placement.renumber)


def _renumbered(messages: Iterable[Row], first: int) -> Iterator[Row]:
    """A display order is the id of the message itself or of an earlier one."""
    new_ids: dict[object, int] = {}
    for number, row in enumerate(messages, first):
        cells = row.as_dict()
        new_ids[cells["id"]] = number
        order = {"display_order": new_ids.get(cells["display_order"])} if cells.get("display_order") else {}
        yield row._replace(cells=tuple({**cells, **order, "id": number}.values()))
