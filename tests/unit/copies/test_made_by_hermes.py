"""The copies that Hermes makes of its own store."""

import json
import os
import zipfile
from contextlib import closing
from pathlib import Path

from tests.support.happenings import (
    aged,
    told,
)


def test_tidying_keeps_the_newest_readable_zip_that_has_each_store(home):
    work = home.profile("work")
    for each in (home, work):
        each.add("chat", 1)
    (home.folder / "backups").mkdir()
    zips = [home.folder / f"backups/pre-update-2026-01-0{day}-120000.zip" for day in range(1, 6)]
    for age, (path, stores) in enumerate(zip(zips, [(home, work), (home, work), (home,), (), (home, work)])):
        with zipfile.ZipFile(path, "w") as packed:
            packed.writestr("config.yaml", "model: any\n")
            for each in stores:
                packed.write(each.path, each.path.relative_to(home.folder))
        if path == zips[-1]:
            os.truncate(path, path.stat().st_size // 2)
        aged(path, 100 - age)
    home.exactly("tidy", older_than="30d")
    assert [path.exists() for path in zips[:3]] == [False, True, True]


def test_a_session_in_a_retired_wal_is_brought_back_or_its_folder_is_named(home):
    home.add("early", 3)
    home.sql("PRAGMA journal_mode = wal")
    folder = "state.db.retired-wal-20260530-120000-4242"
    image = home.path.read_bytes()
    with closing(home.connect()) as reader:
        reader.execute("SELECT count(*) FROM sessions").fetchall()
        home.add("stranded", 2)
        wal = Path(f"{home.path}-wal").read_bytes()
    home.path.write_bytes(image)
    contents = {"state.db": image, "state.db-wal": wal, "manifest.json": b'{"version": 1}'}
    saved = [home.write(f"{folder}/{name}", content).parent for name, content in contents.items()][0]
    home.add("newer", 1)
    assert wal and home.ids() == {"early", "newer"}
    result = home.run("restore", missing=True)
    assert "stranded" in home.ids() or folder in told(result)
    assert "newer" in home.ids() and {path.name: path.read_bytes() for path in saved.iterdir()} == contents


def test_a_history_that_hermes_could_not_store_comes_back_and_outlasts_another_erase(home):
    home.add("other", 1)
    folder = home.folder / "pending_messages"
    folder.mkdir()
    turns = [{"role": "user", "content": "axolotl"}, {"role": "assistant", "content": "noted"}]
    history = {"reason": "shutdown-with-unpersisted-agent-history", "session_id": "unstored", "messages": turns}
    queued = {"session_key": "agent:main:telegram:dm:1", "data": {"session_id": "queued", "text": "hello"}}
    for name, content in {"a": history, "b": queued}.items():
        (folder / f"pending-{name}.json").write_text(json.dumps(content))
    result = home.ok("restore", missing=True)
    assert result["ids"]["restored"] == ["unstored"] and not result["warnings"]
    home.assert_hermes_works("unstored", "axolotl")
    assert not home.ok("erase", match={"ids": ["other"]})["still_held_by"]["unchecked"] and any(folder.iterdir())
