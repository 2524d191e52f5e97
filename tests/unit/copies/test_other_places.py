"""Rows that name their profile or its folder follow the place that they are restored to."""

import json
import os

from tests.support import lineages
from tests.support.homes import Home, run


def profiles_named(home):
    return dict(home.sql("SELECT id, profile_name FROM sessions"))


def test_a_session_that_is_restored_into_another_profile_names_that_one(home):
    work, play = home.profile("work"), home.profile("play")
    work.add("chat", 100, profile_name="work")
    work.add("guest", 100, profile_name="elsewhere")
    work.exactly(prune_after="90d")
    for source in (*work.archives(), *work.backups()):
        play.exactly("restore", src=str(source), ids=["chat", "guest"])
        assert profiles_named(play) == {"chat": "play", "guest": "elsewhere"}
        play.sql("DELETE FROM messages"), play.sql("DELETE FROM sessions")


def test_a_database_that_is_restored_into_another_profile_names_that_one(home):
    work, play = home.profile("work"), home.profile("play")
    work.add("chat", 1, profile_name="work")
    play.ok("restore", database=work.ok("backup")["backup"])
    assert profiles_named(play) == {"chat": "play"} and profiles_named(work) == {"chat": "work"}


def test_receipts_name_the_folder_that_a_store_is_rebuilt_in(tmp_path):
    old, shared = Home(tmp_path / "old", 33, sample=True), str(tmp_path / "shared")
    old.sql("UPDATE state_meta SET value = replace(value, '\"/opt/data\"', ?)", json.dumps(str(old.folder)))
    old.ok("backup", backup_dir=shared)
    (tmp_path / "new").mkdir()
    result = run("rebuild", [tmp_path / "new"], backup_dir=shared, from_host=os.uname().nodename)
    assert not result.get("failed"), result
    old.path = tmp_path / "new/state.db"
    named = old.sql(
        "SELECT DISTINCT json_extract(value, '$.profile_id') FROM state_meta WHERE key GLOB 'gateway.local*'"
    )
    assert named == [(str(tmp_path / "new"),)]
    lineages.assert_accepted(old.path)
