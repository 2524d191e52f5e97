"""What the compactor keeps on the controller goes with an erase."""

import pytest

from plugins.plugin_utils._fleet import leftovers
from plugins.plugin_utils._models import cache_files
from plugins.plugin_utils._proposals import USUAL_PATH, ProposalsFile

STORE = "/home/agent/state.db"


@pytest.fixture(autouse=True)
def controller(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def entry(title, *ids):
    return {"store": STORE, "title": title, "sessions": [{"id": name, "hash": "abc"} for name in ids]}


def erase(**variables):
    store = {"host": "one", "path": STORE, "erased": ["ann"], "scrubbed": [], "still_held_by": [], "complete": True}
    record = {"complete": True, "stores": [store]}
    leftovers.remove(record, {"one": variables})
    return record, store


@pytest.mark.parametrize("name", [USUAL_PATH, "elsewhere/mine.yml"])
def test_proposals_lose_the_erased_sessions_and_keep_the_rest(tmp_path, name):
    path = tmp_path / name
    ours, theirs = (ProposalsFile(str(path), host, "compact") for host in ("one", "two"))
    ours.write([entry("zebrafish", "ann", "cy"), entry("walrus", "bob", "di")])
    theirs.write([entry("another ann", "ann", "ed")])
    record, store = erase(**{} if name == USUAL_PATH else {"hermes_maintenance_proposals": name})
    assert record["complete"] and store["scrubbed"] == [str(path)] and "zebrafish" not in path.read_text()
    assert [each["title"] for each in ours.entries() + theirs.entries()] == ["walrus", "another ann"]
    assert not ours.is_edited() and not erase(hermes_maintenance_proposals=name)[1]["scrubbed"]


def test_edited_proposals_stay_edited(tmp_path):
    file, path = ProposalsFile(USUAL_PATH, "one", "compact"), tmp_path / USUAL_PATH
    file.write([entry("zebrafish", "ann", "cy"), entry("walrus", "bob", "di")])
    path.write_text(path.read_text().replace("walrus", "my title"))
    erase()
    assert file.is_edited() and [each["title"] for each in file.entries()] == ["my title"]


def test_proposals_that_cannot_be_read_make_the_erase_incomplete(tmp_path):
    (path := tmp_path / "mine.yml").write_text("hosts: [zebrafish")
    record, store = erase(hermes_maintenance_proposals=str(path))
    assert not record["complete"] and [each["path"] for each in store["still_held_by"]] == [str(path)]
    assert "zebrafish" not in str(record)


def test_the_vectors_of_that_store_go():
    kept = {cache_files.vectors("two", STORE, "a"), cache_files.vectors("one", "/other/state.db", "a")}
    folder = cache_files.folder() / "vectors"
    folder.mkdir(parents=True)
    for path in (*kept, *(cache_files.vectors("one", STORE, model) for model in "ab"), folder / "0123abcd.npz"):
        path.touch()
    erase()
    assert set(folder.iterdir()) == kept
