"""Find out what is wrong with a store, on a scratch copy that this changes."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from ...model.errors import Refusal, StoreError
from ...model.health import Fault, Harm
from ...model.storage import Store
from ..db import connection as db
from ..db import integrity, search, triggers
from ..db import schema as schemas
from ..db.connection import quoted, scalar
from ..db.schema import SearchIndex
from ..system.failures import is_damage
from ..tables import slices
from . import definitions, image, oddities, search_records, trial
from .pages import Gap

_ZEROS = "\0" * 32


class Diagnosis(NamedTuple):
    faults: list[Fault]
    notes: list[str]


class OutOfBudget(Exception):
    """The time for the check has run out."""


def of(copy: str, store: Store, overdue: Callable[[], bool] = bool) -> Diagnosis:
    """Faults of the schema are mended in the copy, to see what lies behind them."""
    found = Diagnosis([], [])
    with db.scratch(copy) as connection:
        connection.set_progress_handler(overdue, 100_000)
        try:
            _examine(connection, store, found)
        except (sqlite3.Error, Refusal, UnicodeError) as error:
            if overdue():
                raise OutOfBudget from None
            if isinstance(error, sqlite3.Error) and not is_damage(error):
                raise
            found.faults.append(Fault(Harm.PAGES, "the file", getattr(error, "cause", str(error))))
    if overdue():  # an interrupt can pass for a fault
        raise OutOfBudget
    if any(each.harm in (Harm.PAGES, Harm.TABLE) for each in found.faults):
        return found._replace(
            faults=_hurt_tables(copy) or [each for each in found.faults if each.harm is not Harm.TABLE]
        )
    return found


def _examine(connection: sqlite3.Connection, store: Store, found: Diagnosis) -> None:
    found.faults.extend(_of_the_schema(connection))
    connection.executescript("PRAGMA synchronous = OFF")
    schema = schemas.inspect(connection)
    if faults := integrity.table_faults(connection, store):
        # A newer SQLite's quick check also counts the entries of each index, once it has found every page sound.
        of_pages = [each for each in integrity.page_faults(connection) if "wrong # of entries" not in each]
        if of_pages:
            found.faults.append(Fault(Harm.PAGES, "the file", integrity.brief(of_pages)))
            return
        found.faults.extend(
            list(_of_indexes(connection, schema.columns)) or [Fault(Harm.PAGES, "the file", integrity.brief(faults))]
        )
    with suppress(sqlite3.DatabaseError, StoreError):  # a damaged index is found below
        slices.discard_hidden(connection, schema)
    names = definitions.search_names(definitions.entries(connection).values())
    found.faults.extend(_of_text(connection, [name for name in schema.columns if name in oddities.READ_BY_HERMES]))
    search.load_tokenizer(connection, store)
    unchecked = [name for name in names if not _check_search(connection, name, schema, found)]
    if all(each.harm is Harm.TABLE for each in found.faults) and not unchecked:
        found.faults.extend(trial.faults(connection, schema))
    found.notes.extend(oddities.of(connection, schema, store))


def _of_the_schema(connection: sqlite3.Connection) -> list[Fault]:
    try:
        scalar(connection, "SELECT count(*) FROM sqlite_master")
        complaint = None
    except (sqlite3.DatabaseError, UnicodeError) as error:
        complaint = str(error)
    connection.execute("PRAGMA writable_schema = ON")
    listed = definitions.entries(connection)
    doubled = len({each[:2] for each in listed.values()}) < len(listed)
    bad = list(definitions.unloadable(listed)) if complaint or doubled else []
    if bad and db.is_defensive():  # it takes a new file
        raise sqlite3.DatabaseError(complaint or f"malformed database schema ({listed[bad[0]].name})")
    for rowid in bad:
        definitions.remove_entries(connection, "rowid = ?", rowid)
    connection.execute("PRAGMA writable_schema = RESET")
    return [Fault(Harm.SCHEMA, str(listed[rowid].name), complaint or "the schema lists it twice") for rowid in bad]


def _of_indexes(connection: sqlite3.Connection, tables: dict[str, tuple[str, ...]]) -> Iterator[Fault]:
    for name in tables:
        if faults := integrity.faults_in(connection, name):
            yield Fault(Harm.INDEX, name, integrity.brief(faults))


def _of_text(connection: sqlite3.Connection, tables: list[str]) -> list[Fault]:
    """Python's sqlite3 refuses text that is not UTF-8, and so does Hermes.

    SQLite cannot tell that the last page of a long row was zeroed. That is a suspicion here, which the pages settle.
    """
    lenient, connection.text_factory = connection.text_factory, str
    hurt = []
    for name in tables:
        try:
            cells = (cell for row in connection.execute(f"SELECT * FROM {quoted(name)}") for cell in row if cell)
            if sum(isinstance(cell, str) and cell.endswith(_ZEROS) for cell in cells):
                hurt.append(Fault(Harm.TABLE, name, "a row ends in zeros"))
        except (sqlite3.OperationalError, UnicodeError):  # the message would quote the text
            hurt.append(Fault(Harm.TEXT, name, "a row holds text that is not valid UTF-8"))
    connection.text_factory = lenient
    return hurt


def _check_search(connection: sqlite3.Connection, name: str, schema: schemas.Schema, found: Diagnosis) -> bool:
    """False if this SQLite cannot use the index."""
    present, wanted = (
        next((each for each in schema.indexes if each.name == name), None),
        definitions.intended(connection, name),
    )
    if present is None or (wanted and wanted.sql != present.sql):
        detail = "its triggers do not fit its definition" if present else "its definition is gone from the schema"
        found.faults.append(Fault(Harm.SEARCH, name, detail))
        return True
    try:
        if present.trigram and search.built_across_3_48(connection, schema._replace(indexes=(present,))):
            found.notes.append(
                f"{name} was built by a SQLite on the other side of 3.48, and is not checked. "
                "Set python to Hermes's interpreter."
            )
            return False
        if difference := _compare(connection, present, wanted, found):
            found.faults.append(Fault(Harm.SEARCH, name, difference))
        elif search_records.stale_segments(connection, name):
            found.faults.append(Fault(Harm.SEARCH, name, "it lists a segment that is gone, which makes writes fail"))
    except sqlite3.DatabaseError as error:
        if "no such tokenizer" in str(error):
            found.notes.append(f"{name} is not checked: {error}. Set python to Hermes's interpreter.")
            return False
        found.faults.append(Fault(Harm.SEARCH, name, f"it is corrupt, or differs from the messages ({error})"))
    return True


def _compare(
    connection: sqlite3.Connection, index: SearchIndex, wanted: SearchIndex | None, found: Diagnosis
) -> str | None:
    recipe = wanted and triggers.recipe(connection, wanted)
    filling = search.markers(connection, schemas.inspect(connection))
    if not recipe or filling:
        why = (
            "Hermes is still filling it"
            if filling
            else "it has no triggers, so Hermes builds it at its next start"
            if not index.triggers
            else "its triggers are not understood"
        )
        found.notes.append(f"{index.name} is not compared with the messages: {why}.")
        search.check(connection, index, against_content=index.inline)
        return None
    if not index.inline:
        search.check_against(connection, index, recipe)
        return None
    search.check(connection, index, against_content=True)
    columns, content = [f"c{at}" for at in range(recipe.columns.count(","))], quoted(f"{index.name}_content")
    same = " AND ".join(f"held.{each} IS given.{each}" for each in ("id", *columns))
    given = f"WITH given(id, {', '.join(columns)}) AS ({recipe.query})"
    should, right = connection.execute(
        f"{given} SELECT count(*), count(held.id) FROM given LEFT JOIN {content} AS held ON {same}"
    ).fetchone()
    holds = scalar(connection, f"SELECT count(*) FROM {content}")
    return (
        None
        if should == right == holds
        else f"it has {right} of the {should} messages, and {holds - right} other entries"
    )


def _hurt_tables(copy: str) -> list[Fault]:
    """Damage to an index or to the free pages costs no row. SQLite's check does not say which trees are hurt."""
    gaps: list[Gap] = []
    with image.opened(copy) as (file, _header):
        listed = definitions.read_from_pages(file, gaps)
        tables = [each for each in listed if each.kind == "table" and each.root]
        if gaps or not {"sessions", "messages"} <= {each.name for each in tables}:
            return [Fault(Harm.TABLE, "the schema", "a part of it cannot be read")]
        hurt, searches = [], definitions.search_names(listed)
        for table in (each for each in tables if not definitions.is_of_search(each.name, searches)):
            for _record in file.walk(table.root, gaps, table.has_rowids, table.name in oddities.READ_BY_HERMES):
                pass
            if gaps:
                hurt.append(Fault(Harm.TABLE, table.name, f"{len(set(gaps))} of its pages or rows cannot be read"))
            gaps.clear()
    return hurt
