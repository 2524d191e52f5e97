"""The engine's main jobs on a simulated macOS."""

import os
import shutil
import sqlite3

import pytest

from plugins.module_utils._engine.model.errors import StoreError
from plugins.module_utils._engine.store.backup import unindexed
from plugins.module_utils._engine.store.db import connection as db
from tests.support.damage import overwrite, pages_of
from tests.support.holders import holding
from tests.support.homes import Home, run
from tests.support.macos import MOUNTED
from tests.support.remotes import Repository
from tests.unit.commands.test_erase import saying
from tests.unit.commands.test_repair import REPAIRABLE, health, steps
from tests.unit.remote.test_dump import definitions, dumped, loaded

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("macos")]
SETTING = "SELECT v FROM messages_fts_config WHERE k = 'crisismerge'"


@pytest.fixture(params=[22, 33])
def home(request, tmp_path):
    home = Home(tmp_path / "home", request.param)
    home.fill(20, 200, size=600)
    home.add("chat", 1, messages=["about the lighthouse", "it is tall", {"role": "tool", "content": "long " * 3000}])
    home.sql("INSERT INTO messages_fts(messages_fts, rank) VALUES ('crisismerge', 9)")
    return home


def assert_works(home):
    home.assert_sound()
    assert home.search("lighthouse") == {"chat"}


def test_the_engine_is_held_to_defensive_mode_and_flushes_its_checkpoints(newest):
    assert db.is_defensive()
    with db.scratch(str(newest.path)) as connection:
        assert db.scalar(connection, "PRAGMA checkpoint_fullfsync") == 1
        with pytest.raises(sqlite3.OperationalError, match="may not be modified"):
            connection.execute("DELETE FROM messages_fts_config")


def test_a_python_that_can_turn_defensive_mode_off_does(monkeypatch):
    monkeypatch.delattr(db._Connection, "setconfig")
    assert db.is_defensive() != hasattr(sqlite3.Connection, "setconfig")


def test_a_prune_and_its_undo(home):
    before = home.rows()
    assert home.exactly(prune_after=90)["pruned"] == 20
    assert_works(home)
    home.ok("restore", run="last")
    assert home.rows()["messages"] == before["messages"]
    assert_works(home)


def test_a_backup_leaves_the_index_out_and_restores(home):
    before, backup = home.rows(), home.ok("backup")["backup"]
    with db.frozen(backup) as copy:
        assert unindexed.note(copy)
    home.add("newer", 1)
    home.ok("restore", database="last")
    assert home.rows() == before and home.sql(SETTING) == [(9,)]
    assert_works(home)


def test_an_erase_reaches_the_backup(home):
    home.add("ann", 5, messages=["zebrafish secret"])
    home.ok("backup")
    assert home.ok("erase", match={"ids": ["ann"]}, copies="erase")["erased"] == 1
    assert not saying(home, "zebrafish")
    assert_works(home)


def test_facts_call_a_sound_store_sound(home):
    facts = home.ok("facts", gather_subset=["health", "integrity"])
    assert facts["health"]["status"] == "ok" and facts["integrity"]["ok"]
    assert not facts["integrity"]["indexes_not_compared"]


@pytest.mark.parametrize("index", ["messages_fts", "messages_fts_trigram"])
@pytest.mark.parametrize("schema", [31, 33])
def test_an_index_with_other_words_than_its_message_is_found(tmp_path, schema, index):
    home = Home(tmp_path / "home", schema)
    home.add("chat", 1, messages=["walrus"])
    assert health(home)["status"] == "ok"
    home.sql(f"INSERT INTO {index}({index}) VALUES ('delete-all')")
    home.sql(f"INSERT INTO {index}(rowid, content) SELECT id, 'marmot' FROM messages")
    assert [each["target"] for each in home.ok("repair")["repairs"]] == [index]


@pytest.mark.parametrize("case", REPAIRABLE)
def test_a_repair_is_done_in_place_or_else_with_a_new_file(home, case):
    damage, step = REPAIRABLE[case]
    before = home.ids()
    damage(home)
    assert steps(home.ok("repair")) == {"rewrite" if step == "remove_schema_entry" else step}
    assert home.ids() == before and health(home)["status"] == "ok"
    assert_works(home)


def test_a_salvage_takes_lost_rows_from_a_backup(home):
    before = home.rows()
    home.ok("backup")
    overwrite(home, pages_of(home, "messages")[1][0])
    home.ok("repair", salvage=True)
    assert home.rows() == before


def test_a_snapshot_rebuilds_a_lost_host(home, tmp_path):
    remote, before = Repository(tmp_path / "repository").remote(), home.rows()
    home.ok("backup", remote=remote)
    shutil.rmtree(home.folder)
    result = run("rebuild", [home], remote=remote, from_host=os.uname().nodename)
    assert not result.get("failed"), result["msg"]
    assert home.rows() == before and home.sql(SETTING) == [(9,)]
    assert_works(home)


def test_a_snapshot_that_has_its_index_gets_a_new_one(home, monkeypatch):
    monkeypatch.setattr(unindexed, "is_possible", lambda *_source, **_how: False)
    twin = loaded(home, dumped(home.path))
    assert twin.rows() == home.rows() and definitions(twin) == definitions(home)
    assert_works(twin)


def test_another_tools_virtual_table_is_backed_up_whole_and_its_snapshot_is_refused_with_a_remedy(home):
    home.sql("CREATE VIRTUAL TABLE notes USING fts5(text)")
    home.sql("INSERT INTO notes VALUES ('kept')")
    home.ok("backup")
    home.add("newer", 1)
    home.ok("restore", database="last")
    assert home.sql("SELECT text FROM notes('kept')")
    with pytest.raises(StoreError, match="virtual table notes") as refusal:
        loaded(home, dumped(home.path))
    assert "3.12" in refusal.value.remedy


def test_a_holder_is_seen_from_cron(home):
    home.ok("backup")
    home.add("newer", 1)
    with holding(home) as holder:
        refused = home.run("restore", database="last")
        assert refused["status"] != "ok" and str(holder.pid) in refused["reason"]
        assert home.ok("prune", older_than=90)["pruned"] == 20
    assert_works(home)


def test_a_network_mount_is_refused(tmp_path, macos):
    home = Home(tmp_path / "My Share/home")
    home.add("old", 200)
    (macos / "mounted").write_text(f"{MOUNTED}//ann@nas/share on {home.folder.parent} (smbfs, nodev, mounted by ann)\n")
    assert "smbfs" in home.run("prune", older_than=90)["reason"] and home.ids() == {"old"}
