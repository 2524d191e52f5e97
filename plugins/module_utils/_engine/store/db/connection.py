"""Reading a store without leaving a trace.

Never open state.db or its -shm with ordinary file calls while a connection is open in this process:
closing that descriptor drops SQLite's POSIX locks.
"""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from operator import methodcaller
from typing import Any, TypeVar

from ...model.errors import NoRoom, StoreError
from ...model.storage import Pages
from ..system import files, reserve

# For the layers above, which hold connections and catch errors, but write no SQL.
Connection = sqlite3.Connection
Error = sqlite3.Error
IntegrityError = sqlite3.IntegrityError
VERSION, VERSION_INFO = sqlite3.sqlite_version, sqlite3.sqlite_version_info
T = TypeVar("T")
BUSY_SECONDS = 30
_MOST_VARIABLES = 500
_SCAN_ROWS = 2000
_MOST_PAGES = 2**30
_DBCONFIG_DEFENSIVE = 1010


_decode = methodcaller("decode", "utf-8", "surrogateescape")


class _Connection(sqlite3.Connection):
    memo: dict[str, Any]


class _Immutable(_Connection):
    """A connection that takes no locks."""


def is_immutable(connection: sqlite3.Connection) -> bool:
    return isinstance(connection, _Immutable)


def memo(connection: sqlite3.Connection) -> dict[str, Any]:
    """A place for what was worked out from the store, which lasts as long as the connection."""
    return connection.memo if isinstance(connection, _Connection) else {}


def uri(path: str, query: str) -> str:
    escaped = "".join(
        chr(byte) if byte < 0x80 and chr(byte) not in "%?#" else f"%{byte:02x}" for byte in os.fsencode(path)
    )
    return f"file://{escaped}?{query}"


def connect(path: str, query: str, any_thread: bool = False) -> sqlite3.Connection:
    """A connection in autocommit mode. Text that is not valid UTF-8 keeps its bytes, as lone surrogates."""
    real = os.path.realpath(path)
    for name in (real, real + "-wal", real + "-shm", real + "-journal"):
        if os.path.exists(name) and not (os.path.isfile(name) or os.path.isdir(name)):
            raise files.not_regular(name)  # SQLite would wait on a named pipe for ever
    factory = _Immutable if "immutable" in query else _Connection
    connection = sqlite3.connect(
        uri(path, query),
        uri=True,
        timeout=BUSY_SECONDS,
        isolation_level=None,
        factory=factory,
        check_same_thread=not any_thread,
    )
    connection.text_factory, connection.memo = _decode, {}
    connection.execute("PRAGMA checkpoint_fullfsync = ON")  # as Hermes does: macOS's plain fsync keeps no order
    return _undefended(connection)


def _undefended(connection: sqlite3.Connection) -> sqlite3.Connection:
    if setconfig := getattr(connection, "setconfig", None):  # from Python 3.12
        setconfig(_DBCONFIG_DEFENSIVE, False)
    return connection


def in_memory() -> AbstractContextManager[sqlite3.Connection]:
    return closing(_undefended(sqlite3.connect(":memory:", isolation_level=None, factory=_Connection)))


def is_defensive() -> bool:
    """Whether our connections may not write to the schema or to the tables behind a virtual table, as with Apple's."""
    with in_memory() as trial:
        try:
            trial.executescript("PRAGMA writable_schema = ON; DELETE FROM sqlite_master WHERE 0")
        except sqlite3.OperationalError:
            return True
    return False


def forbidden_by_defence(doing: str) -> StoreError:
    return StoreError(
        f"this Python's SQLite is in defensive mode, which forbids {doing}", "Set python to Python 3.12 or later"
    )


def declare_virtual(connection: sqlite3.Connection, definitions: Iterable[tuple[str, str | None]]) -> None:
    """As VACUUM does it: the tables behind a virtual table were copied like any other, so its module is not needed."""
    for name, sql in definitions:
        if is_defensive():
            raise forbidden_by_defence(f"copying the virtual table {name}")
        connection.execute("PRAGMA writable_schema = ON")
        connection.execute("INSERT INTO sqlite_master VALUES ('table', ?, ?, 0, ?)", (name, name, sql))


def frozen(path: str) -> AbstractContextManager[sqlite3.Connection]:
    """For reading a copy that nothing writes to."""
    return closing(connect(path, "mode=ro" if files.size_of(path + "-wal") else "mode=ro&immutable=1"))


@contextmanager
def scratch(path: str) -> Iterator[sqlite3.Connection]:
    """For writing to a copy that is not in use. Raises NoRoom before its disk goes below the reserve."""
    with closing(connect(path, "mode=rwc")) as connection, keeping_the_reserve(connection, path):
        yield connection


@contextmanager
def keeping_the_reserve(connection: sqlite3.Connection, path: str, name: str = "main") -> Iterator[None]:
    """Limit what the connection writes to the database at that path, which it knows by that name."""
    watch = reserve.Watch(path, default_temp_folder())
    reached: list[NoRoom] = []

    def must_stop() -> bool:
        reached.extend(filter(None, [watch.shortage()]))
        if (wal := files.size_of(path + "-wal")) and wal > reserve.spare(path):  # its checkpoint takes as much again
            reached.append(reserve.shortage(path))
        return bool(reached)

    with suppress(sqlite3.DatabaseError, UnicodeError):  # a damaged copy is only looked at
        most = (files.size_of(path) + reserve.spare(path)) // scalar(connection, f"PRAGMA {name}.page_size")
        scalar(connection, f"PRAGMA {name}.max_page_count = {min(max(1, most), _MOST_PAGES):d}")
    connection.set_progress_handler(must_stop, 500 if reserve.spare(path) < 8 * reserve.BYTES else 20_000)
    try:
        yield
    except sqlite3.DatabaseError as error:
        if not reached and "disk is full" not in str(error):
            raise
        reached.append(reserve.shortage(path))
    finally:
        connection.set_progress_handler(None, 0)
        if reached:  # also if the interrupt was taken for something else
            raise reached[0] from None


@contextmanager
def rolled_back(connection: sqlite3.Connection) -> Iterator[None]:
    """One transaction that leaves nothing behind, so that what is read in it agrees."""
    connection.execute("BEGIN")
    try:
        yield
    finally:
        connection.rollback()


def read(path: str, work: Callable[[sqlite3.Connection], T]) -> T:
    """Run `work` on a read-only connection. It is run again if the file changed under it, so it must be repeatable."""
    real = os.path.realpath(path)
    before = files.signature(real)
    if not files.size_of(real + "-wal") and not os.path.exists(real + "-journal"):
        # mode=ro would create sidecars and leave them behind. immutable=1 takes no lock, hence the check afterwards.
        try:
            with closing(connect(real, "mode=ro&immutable=1")) as connection:
                result = work(connection)
            if files.signature(real) == before:
                return result
        except sqlite3.DatabaseError:
            if files.signature(real) == before:
                raise
    if needs_recovery(real):
        return _read_copy(real, work)
    with closing(connect(real, "mode=ro")) as connection:
        return work(connection)


def needs_recovery(path: str) -> bool:
    """Whether a killed writer left a state that SQLite cannot read without writing beside the store."""
    real = os.path.realpath(path)
    if files.size_of(real + "-wal"):
        return not os.path.exists(real + "-shm")
    if not os.path.exists(real + "-journal"):
        return False
    try:
        with closing(connect(real, "mode=ro")) as connection:
            scalar(connection, "PRAGMA schema_version")
    except sqlite3.OperationalError as error:
        return "readonly" in str(error)
    return False


def _read_copy(path: str, work: Callable[[sqlite3.Connection], T]) -> T:
    import tempfile

    with tempfile.TemporaryDirectory(dir=default_temp_folder()) as folder:
        copy = os.path.join(folder, "state.db")
        for suffix in ("", "-wal", "-journal"):
            with suppress(FileNotFoundError):
                files.copy(path + suffix, copy + suffix)
        with scratch(copy) as connection:
            return work(connection)


def default_temp_folder() -> str:
    """The folder that SQLite itself would pick."""
    candidates = (os.environ.get("SQLITE_TMPDIR"), os.environ.get("TMPDIR"), "/var/tmp")
    return next((folder for folder in candidates if folder and os.access(folder, os.W_OK | os.X_OK)), "/tmp")


def scalar(connection: sqlite3.Connection, sql: str, *parameters: Any) -> Any:
    rows = connection.execute(sql, parameters).fetchall()
    return rows[0][0] if rows else None


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def select_in(connection: sqlite3.Connection, sql: str, keys: Iterable[Any]) -> Iterator[Any]:
    """Run a query whose `IN (?)` takes any number of keys."""
    waiting = list(keys)
    for start in range(0, len(waiting), _MOST_VARIABLES):
        chunk = waiting[start : start + _MOST_VARIABLES]
        # `yield from` would close the cursor of an abandoned query, which fails once its connection is closed.
        # pylint: disable-next=use-yield-from
        for row in connection.execute(sql.replace("IN (?)", f"IN ({','.join('?' * len(chunk))})"), chunk):  # noqa: UP028
            yield row


def scan_messages(connection: sqlite3.Connection, columns: str, where: str = "1") -> Iterator[Any]:
    """Read all messages in short pieces: in DELETE mode one long read would keep Hermes from writing."""
    last = float("-inf")
    while True:
        end = scalar(
            connection,
            f"SELECT max(id) FROM (SELECT id FROM messages WHERE id > ? ORDER BY id LIMIT {_SCAN_ROWS})",
            last,
        )
        if end is None:
            return
        yield from connection.execute(
            f"SELECT {columns} FROM messages WHERE id > ? AND id <= ? AND ({where})", (last, end)
        ).fetchall()
        last = end


def pages(connection: sqlite3.Connection) -> Pages:
    size, total, free, auto, mode = (
        scalar(connection, f"PRAGMA {name}")
        for name in ("page_size", "page_count", "freelist_count", "auto_vacuum", "journal_mode")
    )
    return Pages(size, total, free, incremental=auto == 2, wal_mode=mode == "wal")


def root_pages(connection: sqlite3.Connection) -> int:
    return int(scalar(connection, "SELECT count(*) + 1 FROM sqlite_master WHERE rootpage > 0"))


def bytes_on_disk(path: str) -> int:
    return files.allocated(path) + files.allocated(os.path.realpath(path) + "-wal")


def checkpoint_bytes(path: str, current: Pages) -> int:
    """The most that a checkpoint can now take of the disk, past the file's end and in its holes."""
    growth = max(0, current.total_bytes - files.size_of(path))
    return min(files.size_of(os.path.realpath(path) + "-wal"), growth + files.holes_in(path))
