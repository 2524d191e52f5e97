"""The FTS5 search indexes: probing, rebuilding and merging them, always through FTS5's own commands."""

from __future__ import annotations

import fcntl
import os
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress

from ...model.errors import StoreError
from ...model.storage import Store
from ...model.units import MIB
from ..system import files, trust
from . import long_texts, triggers
from .connection import is_defensive, quoted, rolled_back, scalar, scan_messages, select_in
from .schema import Schema, SearchIndex

NUL_PREFIXED = "typeof(content) = 'text' AND content >= char(0) AND content < char(1)"
_USUAL_HASH_BYTES, _BULK_HASH_BYTES = MIB, 8 * MIB
_VIRTUAL_TABLES = "SELECT sql FROM sqlite_master WHERE type = 'table' AND rootpage = 0"
_CONTENT_OPTION = re.compile(
    r""",\s*(content(?:_rowid)?)\s*=\s*('[^']*'|"[^"]*"|`[^`]*`|\[[^]]*]|\w*)""", re.IGNORECASE
)


def load_tokenizer(
    connection: sqlite3.Connection, store: Store, schema: Schema | None = None, also: Sequence[str] = ()
) -> None:
    """Load Hermes's optional CJK tokenizer if an index needs it. A failure shows in `unusable_indexes`."""
    definitions = (
        [index.sql for index in schema.indexes] if schema else [row[0] for row in connection.execute(_VIRTUAL_TABLES)]
    )
    if not any("cjk_unicode61" in sql for sql in (*definitions, *also)):
        return
    for library in (
        os.environ.get("HERMES_FTS5_CJK_SO"),
        store.file("lib", "libfts5_cjk.so"),
        os.path.join(store.home, "lib", "libfts5_cjk.so"),
    ):
        if library and os.path.exists(library) and not trust.weak_spot(library, os.geteuid()):
            with suppress(AttributeError, sqlite3.Error):  # some Python builds cannot load extensions
                connection.enable_load_extension(True)
                connection.load_extension(library)
                connection.enable_load_extension(False)
                return


def unusable_indexes(connection: sqlite3.Connection, store: Store, schema: Schema) -> dict[str, str]:
    load_tokenizer(connection, store, schema)
    problems = {}
    for index in schema.indexes:
        try:
            matches(connection, index, "probe", limit=1)
        except sqlite3.OperationalError as error:
            problems[index.name] = str(error)
    return problems


def matches(connection: sqlite3.Connection, index: SearchIndex, phrase: str, limit: int = -1) -> list[int]:
    name = quoted(index.name)
    return [
        row[0]
        for row in connection.execute(f"SELECT rowid FROM {name} WHERE {name} MATCH ? LIMIT ?", (quoted(phrase), limit))
    ]


def sessions_saying(connection: sqlite3.Connection, schema: Schema, phrase: str) -> set[str]:
    """The sessions in which any index finds the phrase."""
    messages = {
        message
        for index in schema.indexes
        if not index.trigram or not phrase.isascii()
        for message in matches(connection, index, phrase)
    }
    return {row[0] for row in select_in(connection, "SELECT session_id FROM messages WHERE id IN (?)", messages)}


def built_across_3_48(connection: sqlite3.Connection, schema: Schema) -> bool:
    """Before 3.48 the trigram tokenizer stopped at a NUL, so only later ones find "json:" in multimodal content."""
    trigram = [index for index in schema.indexes if index.trigram]
    if sqlite3.sqlite_version_info < (3, 48):
        return any(_starts_as_json(connection, hit) for index in trigram for hit in matches(connection, index, "json:"))
    multimodal = [row[0] for row in scan_messages(connection, "id", NUL_PREFIXED)] if trigram else []
    for index in trigram if multimodal else ():
        found = set(matches(connection, index, "json:"))
        for message in multimodal:
            indexed = scalar(connection, f"SELECT 1 FROM {quoted(index.name + '_docsize')} WHERE id = ?", message)
            if indexed and message not in found and _starts_as_json(connection, message):
                return True
    return False


def _starts_as_json(connection: sqlite3.Connection, message: int) -> bool:
    return bool(
        scalar(
            connection,
            "SELECT substr(CAST(content AS BLOB), 2, 5) = CAST('json:' AS BLOB) FROM messages "
            f"WHERE id = ? AND {NUL_PREFIXED}",
            message,
        )
    )


def markers(connection: sqlite3.Connection, schema: Schema) -> list[str]:
    """Hermes's notes that an index is stale or half filled."""
    if "state_meta" not in schema.columns:
        return []
    query = "SELECT key FROM state_meta WHERE key GLOB 'fts_*' AND (key GLOB '*rebuild_*' OR key GLOB '*stale')"
    return [row[0] for row in connection.execute(query)]


def can_rebuild(connection: sqlite3.Connection, schema: Schema) -> bool:
    """Whether we know what the store's own triggers would leave in every index."""
    known = all(index.triggers and triggers.recipe(connection, index) for index in schema.indexes)
    return bool(schema.indexes) and known and not markers(connection, schema)


def is_merged(connection: sqlite3.Connection, schema: Schema) -> bool:
    return all(
        scalar(connection, f"SELECT count(DISTINCT segid) FROM {quoted(index.name + '_idx')}") <= 1
        for index in schema.indexes
    )


@contextmanager
def rebuild_admission(store: Store, schema: Schema) -> Iterator[bool]:
    """Take the lock that newer Hermes releases hold while they rebuild an index. Yields whether we have it."""
    path = store.path + ".fts_rebuild.lock"
    if schema.layout != "external" and not os.path.exists(path):
        yield True
        return
    is_new = not os.path.lexists(path)
    with open(path, "ab", opener=files.regular) as lock:
        if is_new and (access := files.Access.of(store.path)):  # Hermes skips its upkeep if it cannot open this
            access.give(path)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            yield False
        else:
            yield True


@contextmanager
def rebuilt_afterwards(connection: sqlite3.Connection, schema: Schema) -> Iterator[None]:
    """Let the body delete messages with no trigger firing, then index what is left.

    Needs an open transaction, and `can_rebuild`.
    """
    recipes = [triggers.recipe(connection, index) for index in schema.indexes]
    for index in schema.indexes:
        for name, _sql in index.triggers:
            connection.execute(f"DROP TRIGGER IF EXISTS {quoted(name)}")
    long_texts.announce_writes(connection, schema, wanted=False)
    yield
    long_texts.announce_all(connection)
    for index, recipe in zip(schema.indexes, recipes):
        if recipe is None:
            raise StoreError(f"the triggers of {index.name} changed during the run", "Run again")
        if index.inline:
            _refill_inline(connection, index)
        else:  # FTS5's own rebuild would read the content table, which need not be what the triggers index
            _command(connection, index, "delete-all")
            _insert(connection, index, recipe)
    for sql in dict(trigger for index in schema.indexes for trigger in index.triggers).values():
        connection.execute(sql)


def _insert(connection: sqlite3.Connection, index: SearchIndex, recipe: triggers.Recipe) -> None:
    with in_bulk(connection, index):
        connection.execute(f"INSERT INTO {quoted(index.name)}({recipe.columns}) {recipe.query} ORDER BY new.id")


def in_bulk(connection: sqlite3.Connection, index: SearchIndex) -> AbstractContextManager[None]:
    """Let FTS5 gather more words before it writes a segment, which saves merging."""
    return _setting(connection, index, "hashsize", _BULK_HASH_BYTES, _USUAL_HASH_BYTES)


def without_automerge(connection: sqlite3.Connection, index: SearchIndex) -> AbstractContextManager[None]:
    """Keep FTS5 from merging a few MB of older segments in the course of a small write."""
    return _setting(connection, index, "automerge", 0, 4)


@contextmanager
def _setting(connection: sqlite3.Connection, index: SearchIndex, key: str, value: int, usual: int) -> Iterator[None]:
    """Change one of FTS5's settings for a part of one transaction."""
    config = quoted(index.name + "_config")
    stored = scalar(connection, f"SELECT v FROM {config} WHERE k = ?", key)
    _command(connection, index, key, value)
    yield
    _command(connection, index, key, usual if stored is None else stored)
    try:
        connection.execute(f"DELETE FROM {config} WHERE k = ? AND ?", (key, stored is None))
    except sqlite3.OperationalError as error:
        if "may not be modified" not in str(error):  # in SQLite's defensive mode the default stays, spelt out
            raise


def is_empty(connection: sqlite3.Connection, index: SearchIndex) -> bool:
    return not scalar(connection, f"SELECT 1 FROM {quoted(index.name + '_docsize')} LIMIT 1")


def fill(connection: sqlite3.Connection, index: SearchIndex) -> None:
    """Give an empty index what its triggers would have put in it."""
    recipe = triggers.recipe(connection, index)
    if recipe is None:
        raise StoreError(f"the triggers of {index.name} do not say what it holds", "Use another backup")
    long_texts.announce_all(connection)
    _insert(connection, index, recipe)


def reconcile(connection: sqlite3.Connection, schema: Schema, messages: Sequence[int]) -> None:
    """Make each index that keeps no text hold those of these messages that its triggers would now put in it.

    The trigram triggers consult the session's row, so an index stops agreeing with them when that row goes or comes.
    """
    listed = ", ".join(f"{each:d}" for each in messages)
    for index in (each for each in schema.indexes if not each.inline and each.triggers):
        recipe, name = triggers.recipe(connection, index), quoted(index.name)
        if recipe is None:
            raise StoreError(f"the triggers of {index.name} changed during the run", "Run again")
        indexed = f"new.id IN (SELECT id FROM {quoted(index.name + '_docsize')} WHERE id IN ({listed}))"
        chosen = f"{recipe.values} FROM messages AS new WHERE new.id IN ({listed})"
        connection.execute(
            f"INSERT INTO {name}({name}, {recipe.columns}) SELECT 'delete', {chosen} AND {indexed} "
            f"AND NOT ifnull(({recipe.condition}), 0)"
        )
        connection.execute(
            f"INSERT INTO {name}({recipe.columns}) SELECT {chosen} AND NOT {indexed} AND ({recipe.condition})"
        )


def _refill_inline(connection: sqlite3.Connection, index: SearchIndex) -> None:
    """The index's content table holds the text as Hermes's trigger composed it, so we need no expression."""
    name = quoted(index.name)
    columns = ", ".join(_columns(connection, index))
    settings = connection.execute(f"SELECT k, v FROM {quoted(index.name + '_config')} WHERE k <> 'version'").fetchall()
    connection.execute(
        f"CREATE TEMP TABLE kept AS SELECT * FROM {quoted(index.name + '_content')} WHERE id IN (SELECT id FROM "
        "messages)"
    )
    connection.execute(f"DROP TABLE {name}")
    connection.execute(index.sql)
    for key, value in settings:
        configure(connection, index.name, key, value)
    with in_bulk(connection, index):
        connection.execute(f"INSERT INTO {name}(rowid, {columns}) SELECT * FROM temp.kept ORDER BY id")
    connection.execute("DROP TABLE temp.kept")


def configure(connection: sqlite3.Connection, name: str, key: str, value: object) -> None:
    """Give an index a row of another's table of settings. The version is its own."""
    if key != "version":
        connection.execute(f"INSERT INTO {quoted(name)}({quoted(name)}, rank) VALUES (?, ?)", (key, value))


def _columns(connection: sqlite3.Connection, index: SearchIndex) -> list[str]:
    return [quoted(row[1]) for row in connection.execute(f"PRAGMA table_info({quoted(index.name)})")]


def _command(connection: sqlite3.Connection, index: SearchIndex, command: str, argument: object = None) -> None:
    name = quoted(index.name)
    connection.execute(f"INSERT INTO {name}({name}, rank) VALUES (?, ?)", (command, argument))


def unsettle(connection: sqlite3.Connection, index: SearchIndex) -> None:
    """Add a segment. FTS5 leaves an index of one segment as it is, even when that holds deleted words."""
    name, column = quoted(index.name), _columns(connection, index)[0]
    connection.execute(f"INSERT INTO {name}(rowid, {column}) VALUES (-1, 'zzz')")
    if index.inline:
        connection.execute(f"DELETE FROM {name} WHERE rowid = -1")
    else:
        connection.execute(f"INSERT INTO {name}({name}, rowid, {column}) VALUES ('delete', -1, 'zzz')")


def merge_step(connection: sqlite3.Connection, index: SearchIndex, pages: int, first: bool) -> bool:
    """Merge about this many pages. The first step schedules a merge of all segments. Returns whether work was done."""
    before = connection.total_changes
    _command(connection, index, "merge", -pages if first else pages)
    return connection.total_changes - before > 1


def check(connection: sqlite3.Connection, index: SearchIndex, against_content: bool) -> None:
    """FTS5's own integrity check. It takes the write lock, so run it on a copy."""
    _command(connection, index, "integrity-check", int(against_content))


def check_against(copy: sqlite3.Connection, index: SearchIndex, recipe: triggers.Recipe) -> None:
    """Compare an index that keeps no text with what its triggers would put in it.

    For a scratch copy only: this edits the schema.
    """
    view = "hermes_sessions_expected"
    definition = _CONTENT_OPTION.sub("", index.sql).rpartition(")")[0] + f"\n, content={view}, content_rowid=rowid)"
    filled = recipe.columns.lower().replace('"', "").split(" , ")
    unfilled = "".join(f", NULL AS {column}" for column in _columns(copy, index) if column[1:-1].lower() not in filled)
    given = f"given({recipe.columns}) AS ({recipe.query})"
    with rolled_back(copy):
        if is_defensive():
            _check_in_place_of_content(copy, index, given, f"*{unfilled}")
            return
        copy.execute(f"CREATE VIEW {view} AS WITH {given} SELECT *{unfilled} FROM given")
        copy.execute("PRAGMA writable_schema = ON")
        copy.execute("UPDATE sqlite_master SET sql = ? WHERE name = ?", (definition, index.name))
        copy.execute("PRAGMA writable_schema = RESET")
        check(copy, index, against_content=True)


def _check_in_place_of_content(copy: sqlite3.Connection, index: SearchIndex, given: str, columns: str) -> None:
    """Where the index cannot be pointed at other content, what it should hold takes the name of its content."""
    options = {key.lower(): value.strip("'\"`[]") for key, value in _CONTENT_OPTION.findall(index.sql)}
    name, key, aside = options.get("content"), options.get("content_rowid", "rowid"), "hermes_sessions_content"
    if not name:  # it has none, so only which messages it holds can be compared
        check(copy, index, against_content=False)
        held, wanted = f"SELECT id FROM {quoted(index.name + '_docsize')}", "SELECT rowid FROM given"
        if any(scalar(copy, f"WITH {given} {a} EXCEPT {b}") is not None for a, b in ((held, wanted), (wanted, held))):
            raise sqlite3.DatabaseError("it holds other messages than it should")
        return
    query = "SELECT type, sql FROM sqlite_master WHERE name = ? COLLATE NOCASE AND type IN ('table', 'view')"
    for kind, sql in copy.execute(query, (name,)).fetchall():
        if kind == "view":
            copy.execute(re.sub(re.escape(name), aside, sql, count=1, flags=re.IGNORECASE))
            copy.execute(f"DROP VIEW {quoted(name)}")
        else:
            copy.execute("PRAGMA legacy_alter_table = ON")  # or another tool's broken trigger would stop it
            copy.execute(f"ALTER TABLE {quoted(name)} RENAME TO {aside}")
            copy.execute("PRAGMA legacy_alter_table = OFF")
        given = f"{quoted(name)} AS (SELECT * FROM {aside}), {given}"
    copy.execute(f"CREATE VIEW {quoted(name)} AS WITH {given} SELECT rowid AS {quoted(key)}, {columns} FROM given")
    check(copy, index, against_content=True)
