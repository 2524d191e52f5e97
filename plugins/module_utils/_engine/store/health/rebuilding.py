"""Build a new database from the rows of a damaged one."""

from __future__ import annotations

import os
import sqlite3
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager, suppress

from ...model.errors import StoreError
from ...model.plain import Json
from ..db import connection as db
from ..db import search
from ..db.connection import quoted, scalar
from ..system import files
from ..tables import insertion, unfinished
from ..tables.rows import Row
from . import definitions, image, readable_rows
from .definitions import Entry
from .pages import Gap, PageFile
from .readable_rows import ROWID, Table


class SchemaLost(StoreError):
    """Nothing says how the rows of a damaged store are laid out."""


@contextmanager
def salvaged(path: str, temp_folder: str) -> Iterator[str]:
    """The path of a sound scratch database with the readable rows of a damaged one, and no search index."""
    with files.scratch_folder(temp_folder) as folder:
        damaged, sound = os.path.join(folder, "damaged.db"), os.path.join(folder, "state.db")
        image.take(path, damaged, lambda _done, _blocking: None)
        with image.opened(damaged) as (file, header), db.scratch(sound) as target:
            Salvager(file, header, target, list).take_rows()
            target.commit()
        files.remove(damaged)
        yield sound


class Salvager:
    """Call `take_rows`, then `offer` and `tie_loose_ends` if rows were lost, then `finish`."""

    def __init__(
        self, file: PageFile, header: bytes, target: sqlite3.Connection, template: Callable[[], list[Entry]]
    ) -> None:
        """`template` gives the schema of a store like this one, for when a part of its own is gone."""
        self.file, self.header, self.target = file, header, target
        self.schema_gaps: list[Gap] = []
        self.listed = definitions.read_from_pages(file, self.schema_gaps)
        if self.schema_gaps or not self.listed:
            own = {each[:2] for each in self.listed}
            self.listed += [each._replace(root=-bool(each.root)) for each in template() if each[:2] not in own]
        self.searches = definitions.search_names(self.listed)
        self.tables: dict[str, Table] = {}
        self.unplaced: Counter[str] = Counter()
        self.in_use: dict[str, float | None] = {}  # the sessions with rows in the file's trees, and when each began

    def _field(self, at: int) -> int:
        return int.from_bytes(self.header[at : at + 4], "big", signed=True)

    def _create(self, *kinds: str) -> None:
        for each in (each for kind in kinds for each in self.listed if each.kind == kind and each.sql):
            if not (
                each.is_virtual or each.name.startswith("sqlite_") or definitions.is_of_search(each.name, self.searches)
            ):
                with suppress(sqlite3.Error, sqlite3.Warning, ValueError):  # Hermes makes its own again
                    self.target.execute(str(each.sql))

    def take_rows(self) -> None:
        vacuum = 0 if not self._field(52) else 2 if self._field(64) else 1
        self.target.executescript(
            f"PRAGMA page_size = {self.file.size}; PRAGMA auto_vacuum = {vacuum}; PRAGMA journal_mode = OFF; "
            "PRAGMA synchronous = OFF; "
            f"PRAGMA user_version = {self._field(60)}; PRAGMA application_id = {self._field(68)}; "
            "PRAGMA ignore_check_constraints = ON; BEGIN"
        )
        self._create("table", "view")
        made = {each.name for each in definitions.entries(self.target).values()}
        for entry in (each for each in self.listed if each.kind == "table" and each.root):
            if entry.name in made and entry.name != "sqlite_sequence":
                self.tables[entry.name] = readable_rows.table(self.target, entry)
            elif not (entry.name.startswith("sqlite_") or definitions.is_of_search(entry.name, self.searches)):
                self.unplaced[entry.name] += sum(1 for _each in self.file.walk(entry.root, [], entry.has_rowids))
        if not {"sessions", "messages"} <= self.tables.keys():
            raise SchemaLost(
                "its schema is destroyed, and there is no copy to take it from",
                "Set python to Hermes's interpreter, so that Hermes can supply one",
            )
        for table in self.tables.values():
            for row in readable_rows.rows(self.file, table):
                self.unplaced[table.entry.name] += not self._insert(table, row)
        self._create("index")
        self.in_use.update(self.target.execute("SELECT session_id, min(timestamp) FROM messages GROUP BY 1"))
        self.in_use.update(self.target.execute("SELECT id, started_at FROM sessions"))
        self._take_loose_rows()

    def _take_loose_rows(self) -> None:
        hurt = self.hurt
        for table in hurt:
            readable_rows.find_witness(self.file, self.target, table, self.listed)
        self.file.pass_over_free_pages(self._field(32))
        for table, row in readable_rows.loose_rows(self.file, hurt):
            self._insert(table, row)

    @property
    def hurt(self) -> list[Table]:
        return [each for each in self.tables.values() if each.gaps]

    def _insert(self, table: Table, row: Json) -> bool:
        if (
            row.get("active", 1) is None
            and table.entry.name == "messages"
            and any(each[0] == "active" and each[2] for each in table.stored)
        ):
            row = {name: cell for name, cell in row.items() if name != "active"}
        before = self.target.total_changes
        insertion.insert_row(self.target, quoted(table.entry.name), row, "INSERT OR IGNORE")
        return self.target.total_changes > before

    def lacking(self, table: Table) -> int | None:
        """How many of its rows are missing. None if nothing tells."""
        if table.expected is None:
            return None
        present = self.target.execute(
            f"SELECT {', '.join(name if name == ROWID else quoted(name) for name in table.key)} FROM "
            f"{quoted(table.entry.name)}"
        )
        return len(table.expected - set(present))

    def offer(self, rows: Iterable[Row]) -> Counter[str]:
        """Take from a copy the rows that were lost, and no others. Returns how many, by table."""
        taken: Counter[str] = Counter()
        for each in (each for each in rows if each.table in self.tables and self.tables[each.table].gaps):
            table, cells = self.tables[each.table], each.as_dict()
            row = {column[0]: cells[column[0]] for column in table.stored if column[0] in cells and not column[4]}
            row = table.under_its_id_here(row)
            if row.get(table.alias or "", 0) is not None and table.may_have_lost(row):
                if each.table == "sessions" and scalar(
                    self.target, "SELECT 1 FROM sessions WHERE title = ? AND id <> ?", row.get("title"), row["id"]
                ):
                    row["title"] = None
                taken[each.table] += self._insert(table, row)
        return +taken

    def tie_loose_ends(self, removed: Container[str], source: str) -> list[str]:
        """Give orphaned messages a session, unless we had removed it. Returns those placeholders."""
        hidden = unfinished.hidden(self.target)
        orphans = self.target.execute(
            "SELECT session_id, min(timestamp), max(timestamp), count(*) FROM messages "
            "WHERE session_id NOT IN (SELECT id FROM sessions WHERE id NOT NULL) GROUP BY 1"
        ).fetchall()
        for name, first, last, count in orphans:
            if name in removed or name in hidden:
                self.target.execute("DELETE FROM messages WHERE session_id = ?", (name,))
            else:
                cells = {
                    "id": name,
                    "source": source,
                    "started_at": first,
                    "ended_at": last,
                    "end_reason": "agent_close",
                    "message_count": count,
                }
                insertion.insert_row(self.target, "sessions", cells)
        for _round in range(3):  # a row that goes can leave others without theirs
            for table, rowid, _parent, link in self.target.execute("PRAGMA foreign_key_check").fetchall():
                self._unlink(table, rowid, link)
        return [each[0] for each in orphans if each[0] not in removed and each[0] not in hidden]

    def _unlink(self, table: str, rowid: int | None, link: int) -> None:
        if table == "sessions":
            column = next(row[3] for row in self.target.execute("PRAGMA foreign_key_list(sessions)") if row[0] == link)
            self.target.execute(f"UPDATE sessions SET {quoted(column)} = NULL WHERE rowid = ?", (rowid,))
        elif rowid is not None:
            self.unplaced[table] += self.target.execute(
                f"DELETE FROM {quoted(table)} WHERE rowid = ?", (rowid,)
            ).rowcount

    def finish(self, dropped_triggers: Container[str] = ()) -> None:
        self.listed = [each for each in self.listed if each.kind != "trigger" or each.name not in dropped_triggers]
        self._keep_sequences()
        self._create("trigger")
        for name in self.searches:
            self._build_search_index(name)
        others = [each for each in self.listed if each.is_virtual and each.name not in self.searches]
        db.declare_virtual(self.target, [(each.name, each.sql) for each in others])
        self.target.execute("COMMIT")
        self.target.execute("PRAGMA writable_schema = RESET")
        scalar(self.target, f"PRAGMA journal_mode = {'WAL' if self.header[18] == 2 else 'DELETE'}")

    def _keep_sequences(self) -> None:
        """An id that was given out once is never given out again, or an archived message would clash with it."""
        roots = [each.root for each in self.listed if each.name == "sqlite_sequence"]
        used = [record.cells for root in roots for record in self.file.walk(root, []) if len(record.cells) == 2]
        used += (
            [name, max(table.expected)[0]] for name, table in self.tables.items() if table.alias and table.expected
        )
        for name, last in (
            used if scalar(self.target, "SELECT 1 FROM sqlite_master WHERE name = 'sqlite_sequence'") else ()
        ):
            if name in self.tables and "AUTOINCREMENT" in str(self.tables[name].entry.sql).upper():
                highest = max(last, scalar(self.target, "SELECT seq FROM sqlite_sequence WHERE name = ?", name) or 0)
                self.target.execute("DELETE FROM sqlite_sequence WHERE name = ?", (name,))
                self.target.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", (name, highest))

    def _build_search_index(self, name: str) -> None:
        stated = next((each.sql for each in self.listed if each.name == name and each.is_virtual), None)
        if stated:
            self.target.execute(stated)
        wanted = definitions.intended(self.target, name)
        if wanted:
            self.target.execute(f"DROP TABLE IF EXISTS {name}")
            self.target.execute(wanted.sql)
            search.fill(self.target, wanted)
        elif stated:
            self._index_through_triggers(name)
        else:  # Hermes makes an index that is missing altogether
            for event in ("insert", "delete", "update"):
                self.target.execute(f"DROP TRIGGER IF EXISTS {name}_{event}")

    def _index_through_triggers(self, name: str) -> None:
        """Triggers that we cannot read still know what to do when the messages are inserted again."""
        every = self.target.execute(
            "SELECT name, sql FROM sqlite_master WHERE type = 'trigger' AND tbl_name = 'messages'"
        ).fetchall()
        own = [sql for _trigger, sql in every if f"{name}(" in sql.replace(" (", "(")]
        if not own:
            return
        self.target.execute("CREATE TEMP TABLE again AS SELECT * FROM messages")
        for statements in (
            ["DELETE FROM messages", *own, "INSERT INTO messages SELECT * FROM temp.again"],
            [sql for _trigger, sql in every],
        ):
            for trigger, _sql in every:
                self.target.execute(f"DROP TRIGGER IF EXISTS {quoted(trigger)}")
            for statement in statements:
                self.target.execute(statement)
        self.target.execute("DROP TABLE temp.again")
