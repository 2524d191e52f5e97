"""Backups without the search index hold everything else, and become whole stores again."""

import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from plugins.module_utils._engine.store.backup import unindexed
from tests.support.holders import holding
from tests.support.homes import IMAGE, Home, noise

FOREIGN = """
PRAGMA application_id = 1234; PRAGMA user_version = -7;
CREATE TABLE "odd ""name"(rowid TEXT, value, twice AS (value * 2) STORED CHECK (twice < 9));
PRAGMA ignore_check_constraints = ON;
INSERT INTO "odd ""name"(_rowid_, rowid, value) VALUES (-9223372036854775808, 'a', 1.0), (70, CAST(x'ff00' AS TEXT), 2);
CREATE TABLE keyed(name TEXT PRIMARY KEY, value) WITHOUT ROWID;
INSERT INTO keyed VALUES ('a', x'00'), ('b', NULL);
CREATE TABLE many(name TEXT PRIMARY KEY);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 4500)
    INSERT INTO many(rowid, name) SELECT i * 3, i FROM n;
CREATE INDEX by_sum ON keyed(value + 1) WHERE value NOT NULL;
CREATE VIEW seen AS SELECT name FROM keyed;
CREATE TABLE log(what);
CREATE TRIGGER logging AFTER INSERT ON messages BEGIN INSERT INTO log VALUES (new.id); END;
CREATE VIRTUAL TABLE notes USING fts5(text);
INSERT INTO notes VALUES ('walrus');
UPDATE sqlite_sequence SET seq = 9000 WHERE name = 'messages';
ANALYZE;
"""


def indexed_in(backup):
    with closing(sqlite3.connect(f"file:{backup}?immutable=1", uri=True)) as copy:
        return copy.execute("SELECT count(*) FROM messages_fts_docsize").fetchone()[0]


def everything(home):
    """The schema, the header, every row with its rowid, and every word of the indexes with its place."""
    with closing(home.connect()) as store:
        store.text_factory = lambda data: data.decode(errors="surrogateescape")
        found = {
            "schema": sorted(store.execute("SELECT name, type, tbl_name, sql FROM sqlite_master")),
            "firing": list(store.execute("SELECT name FROM sqlite_master WHERE sql LIKE '%TRIGGER%ON messages%'")),
        }
        for name in ("application_id", "user_version", "page_size", "auto_vacuum", "journal_mode"):
            found[name] = store.execute(f"PRAGMA {name}").fetchall()
        for name, kind, _table, sql in found["schema"]:
            if name in ("messages_fts", "messages_fts_trigram"):
                store.execute(f"CREATE VIRTUAL TABLE temp.words_{name} USING fts5vocab(main, {name}, instance)")
                found[name] = store.execute(f"SELECT * FROM words_{name}").fetchall()
            elif kind == "table" and not (name.startswith("messages_fts") and name.endswith(("_data", "_idx"))):
                rowid = "" if "WITHOUT ROWID" in sql else "_rowid_,"
                escaped = name.replace('"', '""')
                found[name] = repr(store.execute(f'SELECT {rowid} * FROM "{escaped}" NOT INDEXED').fetchall())
    return found


def chat(home):
    home.add("chat", 1, messages=["the lighthouse", {"role": "tool", "content": noise("a", 9000)}, IMAGE, "灯台守です"])
    home.add("job", 1, source="cron")


def test_a_restore_gives_back_the_same_store_with_what_others_put_in_it(any_home):
    with closing(any_home.connect()) as store:
        store.executescript(FOREIGN + "PRAGMA auto_vacuum = INCREMENTAL; VACUUM")
    chat(any_home)
    before = everything(any_home)
    backup = any_home.exactly("backup")["backup"]
    assert bool(indexed_in(backup)) == (any_home.schema == 11)
    any_home.ok("info", verify="rehearsal")
    any_home.path.unlink()
    any_home.ok("restore", database=backup)
    assert everything(any_home) == before


@pytest.mark.parametrize("schema", [11, 14, 22])
@pytest.mark.parametrize("by_hand", [False, True])
def test_real_hermes_searches_what_was_restored(tmp_path, schema, by_hand):
    home = Home(tmp_path / "home", schema)
    chat(home)
    if by_hand:  # Hermes's SQLite then builds the index, and SQLites either side of 3.48 differ on text after a NUL
        home.sql("DELETE FROM messages WHERE hex(content) LIKE '00%'")
    backup = home.ok("backup")["backup"]
    home.sql("DELETE FROM messages")
    if by_hand:
        shutil.copyfile(backup, home.path)
    else:
        home.ok("restore", database="last")
    assert home.hermes("result = [each['session_id'] for each in db.search_messages('灯台守')]") == ["chat"]
    home.assert_hermes_works("chat", "lighthouse")
    home.assert_sound()
    for whole in (False, True):  # our table, left behind by hand, misleads no later backup or restore
        home.ok("restore", database=home.ok("backup", backup_index=whole)["backup"])
        home.assert_sound()


@pytest.mark.parametrize(
    "change",
    [
        "INSERT INTO state_meta VALUES ('fts_rebuild_high_water', '1')",
        "DROP TRIGGER messages_fts_delete",
        "CREATE TRIGGER mine AFTER UPDATE ON messages BEGIN DELETE FROM messages_fts WHERE rowid = 0; END",
        "CREATE TABLE mine(name COLLATE backwards)",
    ],
)
def test_an_index_that_could_not_be_built_again_is_kept(home, change):
    home.add("chat", 1)
    with closing(home.connect()) as store:
        store.create_collation("backwards", lambda one, other: (one < other) - (one > other))
        store.execute(change)
    assert indexed_in(home.ok("backup")["backup"]) == 2


def test_backup_index_copies_every_page_and_is_not_served_by_less(home):
    home.fill(20, 1)
    slim = home.ok("backup")
    whole = home.exactly("backup", backup_index=True, backup_reuse="7d")
    assert whole["backup_bytes"] == home.path.stat().st_size > slim["backup_bytes"]
    assert home.ok("backup")["backup_reused"] == whole["backup"]


@pytest.mark.parametrize("count, size", [(0, 0), (1500, 20), (150, 2100), (20, 30000)])
def test_the_previews_know_the_sizes(home, count, size):
    home.fill(count * 2, 1, size=size)
    home.sql("DELETE FROM messages WHERE id % 4 < 2")
    expected = home.ok("backup", check=True)["backup_bytes"]
    assert expected == pytest.approx(home.ok("backup")["backup_bytes"], rel=0.25)


def test_an_erase_rewrites_such_a_backup_and_it_still_restores(home):
    home.add("secret", 1, messages=["the walrus"])
    chat(home)
    backup = home.ok("backup")["backup"]
    home.ok("erase", match={"ids": ["secret"]}, copies="erase")
    assert b"walrus" not in Path(backup).read_bytes() and not indexed_in(backup)
    home.ok("restore", database=backup)
    assert home.search("lighthouse") == {"chat"} and not home.holds_text("walrus")
    home.assert_sound()


def test_a_later_format_is_refused_before_the_store_changes(home):
    home.add("chat", 1)
    backup = home.ok("backup")["backup"]
    with closing(sqlite3.connect(backup, isolation_level=None)) as copy:
        copy.execute(f"UPDATE {unindexed.NOTE} SET format = 2")
    before = home.path.read_bytes()
    assert "format" in home.run("restore", database=backup)["reason"]
    assert home.path.read_bytes() == before


def test_in_delete_mode_the_copy_gives_way_to_hermes(home, monkeypatch):
    home.add("live", 0, open=True)
    home.sql("PRAGMA journal_mode = delete")
    copy, clock = unindexed.copy, time.monotonic

    def slow_copy(*arguments):
        with monkeypatch.context() as patch:
            patch.setattr(time, "monotonic", lambda: clock() + 60)
            return copy(*arguments)

    with holding(home) as holder:
        holder.do("db.execute('BEGIN IMMEDIATE'); append()")
        with monkeypatch.context() as patch:
            patch.setattr(unindexed, "copy", slow_copy)
            assert "a backup would keep Hermes waiting" in home.run("backup")["reason"]
        assert not home.backups()
        assert not indexed_in(home.ok("backup")["backup"])
