"""A database as JSON Lines and back, with no restic."""

import io
from contextlib import closing

import pytest

from plugins.module_utils._engine.model.errors import StoreError
from plugins.module_utils._engine.store.backup import unindexed
from plugins.module_utils._engine.store.db import connection as db
from plugins.module_utils._engine.store.remote import dump
from tests.support.homes import IMAGE, Home


def dumped(path):
    with closing(db.connect(str(path), "mode=ro&immutable=1")) as source:
        return b"".join(dump.pieces(source, wal_mode=True))


def loaded(home, data):
    twin = Home(home.folder.with_name("twin"), home.schema)
    twin.path.unlink()
    dump.load(io.BytesIO(data), str(twin.path))
    unindexed.build_index(str(twin.path))
    return twin


def definitions(home):
    return sorted(home.sql("SELECT type, name, sql FROM sqlite_master WHERE sql NOT NULL"))


def test_every_cell_and_definition_of_every_sample_comes_back(sample):
    sample.add("odd", 1, messages=[IMAGE, {"content": b"\xff\0", "token_count": 2**62}, {"timestamp": float("inf")}])
    sample.sql("UPDATE sessions SET title = CAST(x'66ff6f' AS TEXT) WHERE id = 'odd'")
    sample.sql('CREATE TABLE "an other\'s" (k PRIMARY KEY, v DEFAULT 7, w AS (v + 1)) WITHOUT ROWID')
    sample.sql("INSERT INTO \"an other's\" VALUES (1.0, NULL), ('1', 2)")
    sample.sql("CREATE VIRTUAL TABLE notes USING fts5(text)")
    sample.sql("INSERT INTO notes VALUES ('kept by another tool')")
    sample.sql("ANALYZE")
    data = dumped(sample.path)
    twin = loaded(sample, data)
    assert b'"table":"messages_fts_data"' not in data.partition(b"\n")[2]
    assert twin.rows() == sample.rows() and definitions(twin) == definitions(sample)
    for query in (
        "SELECT * FROM sqlite_sequence",
        "SELECT rowid, id FROM sessions ORDER BY 1",
        "PRAGMA application_id",
    ):
        assert twin.sql(query) == sample.sql(query)
    assert twin.sql("SELECT text FROM notes('tool')") and twin.sql("PRAGMA journal_mode") == [("wal",)]
    assert twin.sql("PRAGMA integrity_check") == [("ok",)] and twin.search("the") == sample.search("the") != set()


def test_an_index_that_we_could_not_build_again_goes_along(newest):
    newest.add("chat", 1, messages=["a walrus"])
    newest.sql("INSERT INTO state_meta VALUES ('fts_rebuild_progress', '0')")
    twin = loaded(newest, dumped(newest.path))
    assert twin.search("walrus") == {"chat"} and twin.rows() == newest.rows()
    assert definitions(twin) == definitions(newest)


def test_a_backup_gives_the_same_rows_as_its_store(home):
    home.fill(5, 1)
    data = dumped(home.ok("backup")["backup"])
    assert data.partition(b"\n")[2] == dumped(home.path).partition(b"\n")[2]
    assert definitions(loaded(home, data)) == definitions(home)


@pytest.mark.parametrize("lines", [slice(0), slice(1), slice(-1), slice(None, None, 2)])
def test_rows_that_are_cut_short_are_refused(home, lines):
    home.fill(5, 1)
    with pytest.raises(StoreError, match="cut short"):
        loaded(home, b"".join(dumped(home.path).splitlines(keepends=True)[lines]))
