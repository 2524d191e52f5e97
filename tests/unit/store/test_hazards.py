"""Where writing is unsafe, the store is skipped with the reason and left as it was."""

import os
import shutil
import sqlite3

import pytest

from plugins.module_utils._engine.store.system import mounts
from tests.support.holders import holding
from tests.support.homes import IMAGE, SHARED, Home


def assert_refused(home, words, **options):
    before = home.path.read_bytes()
    for check in (True, False):
        result = home.run(check=check, **options)
        assert result["status"] == "skipped" and words in result["reason"], result["reason"]
    assert home.path.read_bytes() == before and not home.backups() and not home.archives()


@pytest.mark.parametrize("sign", ["table", "folder"])
def test_a_store_that_litestream_replicates_is_not_written_but_can_be_backed_up(home, sign):
    home.add("a", 100)
    home.sql("CREATE TABLE _litestream_seq (id, seq)") if sign == "table" else home.write(
        ".state.db-litestream/generation", "1"
    )
    assert_refused(home, "Litestream")
    assert home.ok("backup")["backup"]


def mount(home, tmp_path, monkeypatch, kind):
    point = str(home.folder).replace(" ", "\\040")
    (tmp_path / "mounts").write_text(
        f"1 0 8:1 / / rw - ext4 /dev/sda rw\n2 1 0:9 / {point} rw shared:1 - {kind} host rw\n3 1 0:8 / {point}x rw - "
        "nfs h rw\n"
    )
    monkeypatch.setattr(mounts, "TABLE", str(tmp_path / "mounts"))


@pytest.mark.parametrize("kind", ["virtiofs", "9p", "nfs4", "cifs", "fuse.sshfs"])
def test_a_store_on_a_shared_mount_is_written_only_on_request(tmp_path, monkeypatch, kind):
    home = Home(tmp_path / "my home")
    home.add("a", 100)
    mount(home, tmp_path, monkeypatch, kind)
    assert home.ok("facts")["filesystem"] == kind
    assert_refused(home, f"{kind} mount")
    assert home.ok(allow_shared_mount=True)["pruned"] == 1


def test_zfs_gets_a_note_only(home, tmp_path, monkeypatch):
    home.add("a", 100)
    mount(home, tmp_path, monkeypatch, "zfs")
    assert "ZFS" in home.ok("facts")["warnings"][0] and home.ok()["pruned"] == 1


def test_a_holder_with_a_deleted_sidecar_stops_all_writes(home):
    home.add("a", 100)
    with holding(home) as holder:
        os.unlink(f"{home.path}-wal")
        os.unlink(f"{home.path}-shm")
        assert_refused(home, f"(pid {holder.pid}) holds a WAL or SHM file that was deleted")
        assert home.ok("facts")["wal"]["urgency"] == "high"


def relink(home):
    """Make /proc call the open sidecars deleted while they are still the files at their paths, as OpenZFS can."""
    for path in (f"{home.path}-wal", f"{home.path}-shm"):
        os.link(path, f"{path}.link")
        os.unlink(path)
        os.rename(f"{path}.link", path)


def test_a_sidecar_that_is_only_called_deleted_is_no_hazard(home):
    home.add("a", 100)
    home.add("live", 0, open=True, messages=[])
    other = home.profile("other")
    with holding(home) as holder:
        holder.do(f"other = sqlite3.connect({str(other.path)!r}); other.execute('SELECT * FROM sessions').fetchall()")
        relink(home)
        relink(other)
        with holder.appending():
            assert home.ok()["pruned"] == 1
        assert home.sql("SELECT count(*) FROM messages") == [(holder.written,)]


@pytest.mark.parametrize("suffix", ["-wal", "-shm"])
def test_a_sidecar_that_was_replaced_stops_all_writes_even_if_the_old_one_has_a_name(home, suffix):
    home.add("a", 100)
    path = f"{home.path}{suffix}"
    with holding(home):
        os.link(path, home.folder / "old")
        os.replace(shutil.copy(path, home.folder / "new"), path)
        assert_refused(home, "holds a WAL or SHM file that was deleted")


def test_an_index_whose_tokenizer_we_lack_is_refused_and_its_triggers_stay(home):
    home.add("a", 100)
    home.sql("CREATE VIRTUAL TABLE messages_fts_cjk USING fts5(content, tokenize='porter')")
    home.sql(
        "CREATE TRIGGER messages_fts_cjk_delete AFTER DELETE ON messages BEGIN DELETE FROM messages_fts_cjk WHERE "
        "rowid = old.id; END"
    )
    connection = home.connect()
    connection.executescript(
        "PRAGMA writable_schema = ON; UPDATE sqlite_master SET sql = replace(sql, 'porter', 'cjk_unicode61')"
    )
    connection.close()
    assert_refused(home, "messages_fts_cjk cannot be opened")


def test_an_index_from_the_other_side_of_sqlite_3_48_is_refused_and_reported_apart_from_table_damage(tmp_path):
    home = Home(tmp_path / "home", 31, sample=True)
    if sqlite3.sqlite_version_info >= (3, 48):
        shutil.copyfile(SHARED / "schema-31.db", home.path)
    else:  # index the text after the NUL, as 3.48 does
        ((message, content),) = home.sql(
            "SELECT id, content FROM messages WHERE content >= char(0) AND content < char(1)"
        )
        home.sql(
            "INSERT INTO messages_fts_trigram(messages_fts_trigram, rowid, content) VALUES ('delete', ?, ?)",
            message,
            content,
        )
        home.sql("INSERT INTO messages_fts_trigram(rowid, content) VALUES (?, ?)", message, content[1:])
    assert_refused(home, "3.48")
    report = home.ok("facts", gather_subset="integrity")["integrity"]
    assert (report["ok"], report["table_faults"], list(report["index_faults"])) == (False, [], ["messages_fts_trigram"])


def test_a_half_filled_index_is_never_rebuilt(newest):
    newest.add("kept", 1)
    newest.sql(
        "INSERT INTO state_meta VALUES ('fts_rebuild_high_water', '1000000'), ('fts_rebuild_progress', "
        "(SELECT max(id) FROM messages))"
    )
    newest.fill(20, 100)
    assert newest.exactly()["strategy"]["delete"] == "batches"
    assert newest.ok("facts", gather_subset="integrity")["integrity"]["ok"] and newest.search("kept") == {"kept"}


def test_bytes_are_reported_by_table_index_and_source_with_the_setting_that_helps(home):
    home.fill(100, 1, source="cron", size=10000)
    home.add(
        "chat", 1, messages=[{"role": "tool", "content": "x" * 300_000}, {"content": "hm", "reasoning": "y" * 7000}]
    )
    before = home.files()
    facts = home.ok("facts", gather_subset="all")
    storage = facts["storage"]
    assert home.files() == before and facts["search_layout"] == "inline" and facts["integrity"]["ok"]
    assert (
        storage["by_index"]["messages_fts_trigram"]
        > storage["by_table"]["messages"]
        > storage["by_source"]["cron"]
        > 1_000_000
    )
    assert (storage["by_kind"]["tool_output"], storage["by_kind"]["reasoning"], storage["largest"][0]["id"]) == (
        300_000,
        7000,
        "chat",
    )
    settings = str([each["setting"] for each in storage["findings"]])
    assert "optimize-storage" in settings and "source: cron" in settings and "slim_after" in settings


def test_inline_images_are_measured_past_their_nul(any_home):
    any_home.add("pictures", 1, messages=[IMAGE, IMAGE])
    assert any_home.ok("facts", gather_subset="storage")["storage"]["by_kind"]["images"] == 2 * len(IMAGE)
