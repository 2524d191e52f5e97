"""Reading OpenCode's SQLite stores: 1.x, 2.x and upgraded. Only session, message and part tables are ever queried."""

from __future__ import annotations

import os
import re
import sqlite3
import stat
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from ...model import limits
from ...model.errors import InputError, StoreError
from ...model.units import MIB, plausible
from ..db.connection import read
from .common import Foreign, HarnessTurn, assemble, fields_of, names_in, skipped, text_blocks, text_of

_NAME = re.compile(r"opencode(-.+)?\.db")
_FAILURES = (sqlite3.Error, OSError, ValueError, MemoryError)
# A store that needs recovery is copied for every read, so small conversations share one.
_BATCH_CHARACTERS = 4 * MIB
_BATCH_SESSIONS = 200


class _Session(NamedTuple):
    id: str
    version: int
    child: bool
    title: object
    cwd: object
    created: float | None
    updated: float | None


def conversations(home: str, warn: Callable[[str], None]) -> Iterator[Foreign]:
    """A session that several channels' stores hold is given once, from the first that can give it."""
    given: set[str] = set()
    for path in _databases(home, warn):
        try:
            if not stat.S_ISREG(os.stat(path).st_mode):
                continue
            sessions = [session for session in read(path, _sessions) if session.id not in given]
        except (FileNotFoundError, NotADirectoryError):
            continue
        except _FAILURES as error:
            warn(_skipped(path, error))
            continue
        done = 0
        while done < len(sessions):
            # Nothing is yielded during a read: the caller's pace must not hold a lock on OpenCode's store.
            try:
                batch = read(path, partial(_batch, path, sessions[done : done + _BATCH_SESSIONS]))
            except _FAILURES as error:
                warn(_skipped(f"the rest of {path}" if done else path, error))
                break
            done += len(batch)
            for result in batch:
                if isinstance(result, str):
                    warn(result)
                elif result:
                    given.add(result.id)
                    yield result


def _databases(home: str, warn: Callable[[str], None]) -> list[str]:
    folder = os.path.join(os.environ.get("XDG_DATA_HOME") or os.path.join(home, ".local", "share"), "opencode")
    override = os.environ.get("OPENCODE_DB")
    names = (
        [override]
        if override
        else sorted(filter(_NAME.fullmatch, names_in(folder, warn)), key=lambda name: name != "opencode.db")
    )
    return [os.path.join(folder, name) for name in names]


def _skipped(what: str, error: Exception) -> str:
    return skipped(what, StoreError(f"SQLite reports: {error}") if isinstance(error, sqlite3.Error) else error)


def _sessions(connection: sqlite3.Connection) -> list[_Session]:
    connection.execute("BEGIN")
    tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
    found: dict[str, _Session] = {}
    # 2.x comes last: its copy of a session is the current one.
    for version, table in ((1, "session"), (2, "session_v2")):
        if table in tables:
            sql = f"SELECT id, parent_id, title, directory, time_created, time_updated FROM {table}"
            for name, parent, title, cwd, created, updated in connection.execute(sql):
                if text_of(name):
                    found[name] = _Session(
                        name, version, bool(parent), title, cwd, _seconds(created), _seconds(updated)
                    )
    return sorted((each for each in found.values() if not each.child), key=lambda each: (each.created or 0, each.id))


def _batch(path: str, sessions: list[_Session], connection: sqlite3.Connection) -> list[Foreign | str | None]:
    """For each of the first few sessions, its conversation, a warning, or None if it is left out."""
    connection.execute("BEGIN")
    results: list[Foreign | str | None] = []
    size = 0
    for session in sessions:
        times = [session.created, session.updated]
        try:
            said = list((_said_v1 if session.version == 1 else _said_v2)(connection, session.id, times))
        except (InputError, ValueError) as error:
            results.append(skipped(f"session {session.id} of {path}", error))
            continue
        results.append(assemble("opencode", session.id, session.title, session.cwd, times, said))
        size += sum(len(turn.text) for turn in said)
        if size >= _BATCH_CHARACTERS:
            break
    return results


def _rows(
    connection: sqlite3.Connection, column: str, source: str, key: str
) -> Iterator[tuple[Any, float | None, dict[str, Any]]]:
    """The column, creation time and parsed data of each row.

    The key is bound as bytes, since it need not be valid UTF-8.
    """
    data = "CAST(coalesce(data, 'null') AS BLOB)"
    sql = f"SELECT {column}, time_created, CASE WHEN length({data}) <= ? THEN {data} END FROM {source}"
    for value, created, raw in connection.execute(sql, (limits.ROW_BYTES, key.encode("utf-8", "surrogateescape"))):
        if raw is None:
            raise InputError(f"a row is larger than {limits.ROW_BYTES / MIB:g} MiB, which is past the row size limit")
        yield value, _seconds(created), fields_of(limits.parse_json(raw.decode("utf-8-sig", "replace")))


def _said_v1(connection: sqlite3.Connection, session_id: str, times: list[float | None]) -> Iterator[HarnessTurn]:
    # Ids wrap, so they order messages only within one millisecond.
    messages = _rows(
        connection, "id", "message WHERE session_id = CAST(? AS TEXT) ORDER BY time_created, id", session_id
    )
    for message_id, created, message in messages:
        times += (created, *_times_in(message))
        role = message.get("role")
        if role not in ("user", "assistant") or (role == "assistant" and message.get("summary") is True):
            continue
        # A part row's own time can be that of the migration to SQLite, so only the times in its data count.
        for _id, _created, part in _rows(
            connection, "id", "part WHERE message_id = CAST(? AS TEXT) ORDER BY id", str(message_id)
        ):
            times += _times_in(part)
            if part.get("type") == "text" and part.get("synthetic") is not True and part.get("ignored") is not True:
                yield HarnessTurn(role, text_of(part.get("text")))


def _said_v2(connection: sqlite3.Connection, session_id: str, times: list[float | None]) -> Iterator[HarnessTurn]:
    for kind, created, message in _rows(
        connection, "type", "session_message WHERE session_id = CAST(? AS TEXT) ORDER BY seq", session_id
    ):
        times += (created, *_times_in(message))
        if kind == "user":
            yield HarnessTurn(kind, text_of(message.get("text")))
        elif kind == "assistant":
            yield from (HarnessTurn(kind, text) for text in text_blocks(message.get("content")))


def _times_in(data: dict[str, Any]) -> list[float | None]:
    times = fields_of(data.get("time"))
    return [_seconds(times[key]) for key in ("created", "completed", "start", "end") if key in times]


def _seconds(milliseconds: object) -> float | None:
    # A JSON integer can be too large to divide.
    return (
        plausible(milliseconds / 1000) if isinstance(milliseconds, (int, float)) and 0 < milliseconds < 1e18 else None
    )
