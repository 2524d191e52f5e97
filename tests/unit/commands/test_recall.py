"""The tool archive_search, and the index that it shares with find."""

import json
import shutil
import sqlite3
import sys
import time
from contextlib import closing

import pytest
import yaml

from plugins.module_utils._engine.host import driver
from plugins.module_utils._engine.model.errors import Refusal
from plugins.module_utils._engine.recall import search
from plugins.module_utils._engine.store.archive.container import Archive
from plugins.module_utils._engine.store.hermes.plugin import NAME, switched
from plugins.module_utils._engine.store.index import archive_index
from plugins.module_utils._engine.store.system import reserve
from tests.support.console import fake_crontab
from tests.support.happenings import delete_in_hermes, hold
from tests.support.homes import DAY, NOW, noise, run
from tests.support.interrupting import at_step, die, in_child, watched
from tests.support.recall import tool_of
from tests.support.remotes import Repository
from tests.support.tasks import PHOTOS

SECRET = {"name": "secret", "match": {"source": "signal"}, "sensitive": True, "archive_keep": "50y"}


def ask(home, **given):
    return search.answer(str(home), given)


def recalled(home, query="walrus"):
    return [each["session_id"] for each in ask(home, query=query)["results"]]


def found(home, word="walrus"):
    return sorted(each["id"] for each in home.ok("info", words=[word])["in_archives"])


def index(home):
    return home.folder / "maintenance/archive-index.db"


def words_in_the_index(home):
    with closing(sqlite3.connect(f"file:{index(home)}?immutable=1", uri=True)) as connection:
        connection.execute("CREATE VIRTUAL TABLE temp.listed USING fts5vocab(main, words, row)")
        return {word for (word,) in connection.execute("SELECT term FROM listed")}


def chat(home, name, idle=100, **columns):
    home.add(name, idle, messages=[f"where is the walrus of {name}?", f"On the floe {name}x."], **columns)


def test_it_gives_the_best_conversations_and_then_the_messages_around_a_hit(home):
    turns = [f"turn {number} {noise(str(number), 3000)}" for number in range(40)]
    turns[21] += " the Ångström lighthouse is red"
    home.add("long", 100, title="Painting", messages=turns)
    home.add(
        "brief", 101, messages=["a lighthouse", {"tool_calls": '[{"function": {"name": "ls", "arguments": "pier"}}]'}]
    )
    home.add("job", 100, source="cron", messages=["lighthouse lighthouse"])
    home.add("cjk", 100, messages=["今日は灯台守に会った"])
    home.exactly(recall=True)
    files = home.files()
    assert recalled(home, "lighthouse") == ["brief", "long", "job"]
    (hit,) = ask(home, query='angstrom "lighthouse is"')["results"]
    assert (hit["session_id"], hit["title"], hit["date"], hit["around"]) == ("long", "Painting", "2026-02-21", 21)
    assert "lighthouse is red" in hit["snippet"] and len(hit["snippet"]) < 300
    for how in ({"around": 21, "query": "lighthouse"}, {"query": "lighthouse"}):
        shown = ask(home, session_id="long", **how)
        assert [each["position"] for each in shown["messages"]] == list(range(16, 27))
        assert "lighthouse is red" in shown["messages"][5]["text"] and len(json.dumps(shown)) < 16_000
    assert [
        recalled(home, each) for each in ("painting", "pier", "灯台守", "paint*", "unicorn OR pier", "unicorn")
    ] == [*(["long"], ["brief"], ["cjk"], ["long"], ["brief"], [])]
    assert home.files() == files


@pytest.mark.parametrize("query", ['"walrus', "walrus:", "(walrus) AND", "NEAR(walrus", "OR walrus OR", "-walrus ^", 7])
def test_any_query_is_answered(home, query):
    home.add("chat", 100, messages=["7 walrus"])
    home.ok()
    assert recalled(home, query) == ["chat"] and "error" in ask(home, query="* ()")


@pytest.mark.parametrize("has_index", [True, False])
def test_only_what_we_pruned_and_may_show_is_recalled(home, has_index):
    for name in ("pruned", "erased", "restored", "later", "came-back"):
        chat(home, name)
    for name in ("copied", "held"):
        chat(home, name, 1)
    for source in ("signal", "tool", "subagent"):
        chat(home, source, source=source)
    chat(home, "expired", source="slack")
    classes = [SECRET, {"match": {"source": "slack"}, "archive_keep": (time.time() - NOW) / DAY - 1}]
    home.ok("archive", match={"ids": ["copied"]})
    home.ok(retention=[*classes, hold(ids=["held"])], recall=has_index)
    assert len(found(home)) == 11 and index(home).exists() == has_index
    home.ok("erase", match={"ids": ["erased"]})
    home.ok("restore", ids="restored")
    chat(home, "came-back")  # as by Hermes's own import
    home.ok("backup", retention=[{**SECRET, "name": "since", "match": {"ids": ["later"]}}])
    delete_in_hermes(home, "copied", "held", "restored", "came-back")
    assert recalled(home) == ["pruned"]
    for name in ("erased", "restored", "later", "came-back", "copied", "held", "signal", "tool", "expired"):
        assert "error" in ask(home, session_id=name)


def test_the_originals_of_a_merge_are_recalled(home):
    for number, turns in enumerate(PHOTOS):
        home.add(f"photos{number}", 7 - number, messages=[*turns[:-1], f"{turns[-1]} walrus"])
    merged = home.ok("compact")["ids"]["merged"]
    assert merged and sorted(recalled(home)) == sorted(merged)


def test_a_conversation_that_was_pruned_twice_is_recalled_as_it_was_last(home):
    chat(home, "chat")
    home.ok(recall=True)
    home.ok("restore", ids="chat")
    home.sql("UPDATE messages SET content = 'a narwhal' WHERE role = 'user'")
    home.ok(restore_grace=0)
    assert (recalled(home), recalled(home, "narwhal")) == ([], ["chat"])


def test_a_killed_run_makes_nothing_recallable_that_it_left_in_the_store(home):
    chat(home, "chat")
    assert in_child(lambda: watched(home, at_step("prune", die))) and home.ids() == {"chat"}
    assert not recalled(home)
    home.ok("backup")
    delete_in_hermes(home, "chat")
    assert not recalled(home)


def test_each_profile_has_its_own_even_in_a_gateway_that_serves_them_all(home):
    work, off = home.profile("work"), home.profile("off")
    for each in (home, work, off):
        chat(each, each.folder.name)
    run("maintain", [home], recall=True, overrides=[{"profiles": ["off"], "recall": False}])
    for serving in (home, work):
        tool = tool_of(home, serving)
        assert tool.is_offered()
        assert [each["session_id"] for each in tool.ask(query="walrus")["results"]] == [serving.folder.name]
    assert not tool_of(home, off).is_offered() and "error" in tool_of(home, off).ask(query="walrus")
    assert not (off.folder / "plugins").exists() and not (off.folder / "config.yaml").exists()


def test_it_is_off_unless_asked_for_and_stays_as_it_was_set(home):
    chat(home, "chat")
    settings = home.write("config.yaml", "model: mine\n")
    settings.chmod(0o640)
    home.ok()
    assert not (home.folder / "plugins").exists() and not index(home).exists()
    assert home.exactly(recall=True, schedule="none")["recall"] and not home.ok()["changed"]
    assert yaml.safe_load(settings.read_text())["plugins"] == {"enabled": [NAME]} and index(home).exists()
    assert home.exactly(recall=False)["recall"] is False and not list(home.folder.glob("plugins/*"))
    assert NAME not in settings.read_text() and settings.stat().st_mode & 0o777 == 0o640


def test_maintenance_brings_the_plugin_of_another_release_up_to_date(home):
    chat(home, "chat")
    home.ok(recall=True)
    engine = home.folder / "maintenance/recall.pyz"
    current = engine.read_bytes()
    engine.write_bytes(b"another release's")
    assert home.exactly()["changed"] and engine.read_bytes() == current and recalled(home) == ["chat"]


def test_a_worker_of_its_own_leaves_no_cache_after_an_uninstall(home, tmp_path, monkeypatch):
    fake_crontab(tmp_path / "bin", monkeypatch)
    chat(home, "chat")
    options = {"homes": [str(home)], "python": sys.executable}
    driver.run("maintain", {**options, "recall": True, "archive_dir": str(tmp_path / "archives")}, False)
    assert recalled(home) == ["chat"] and (home.folder / "maintenance/engine.cache").exists()
    assert [driver.run("uninstall", options, False)["changed"] for _time in range(2)] == [True, False]
    assert not {".cache", ".pyz", ".db"} & {path.suffix for path in home.folder.glob("maintenance/*")}


def test_settings_that_we_do_not_edit_get_the_files_and_a_remedy(home):
    settings = home.write("config.yaml", '{"model": "mine"}')
    assert f"hermes -p default plugins enable {NAME}" in home.run("recall", recall=True)["reason"]
    assert tool_of(home).is_offered() and settings.read_text() == '{"model": "mine"}'
    settings.write_text(json.dumps({"plugins": {"enabled": [NAME]}}))
    assert not home.ok("recall", recall=True)["changed"]
    assert home.ok("uninstall")["changed"] and not list(home.folder.glob("plugins/*"))


PLAIN = [
    "",
    "# only a comment",
    "---\nmodel: x",
    "\ufeffplugins:\r\n  enabled:\r\n  - a\r\nmodel: x\r\n",
    "plugins:\n  enabled:\n  - a\n  disabled: []\nz: 1\n",
    "plugins:\n    enabled:\n        - a  # mine\n\n        # - b\n# off:\n        - 'c'\n\n    a: {}\n",
    "plugins:  # mine\n  enabled: [a, 'b']  # two\n",
    "plugins:\n  enabled: [\n    a,\n    b,\n  ]\n",
    "plugins:\n  enabled: []\n",
    "plugins:\n  enabled:\n  disabled:\n",
    "plugins:\n  enabled: null\n",
    "plugins: {}\nz: 1\n",
    "plugins: []\n",
    "plugins:\nz: 1\n",
    "plugins: null",
    '"plugins":\n  "enabled":\n    - a\n',
    f"plugins:\n  disabled:\n  - b\n  - {NAME}\n",
    f"plugins:\n  enabled:\n  - {NAME}-fork\n",
    "plugins:\n  entries:\n    a:\n      enabled: true\n",
    "skills:\n  plugins:\n    enabled: [a]\nprompt: |\n  plugins:\n  text\n",
    "# plugins:\n#   enabled: [a]\nmodel: é\n",
]
UNUSUAL = [
    '{"model": "x"}',
    "# JSON\n{model: x}",
    "plugins: {enabled: [a]}\n",
    "plugins:\n  {enabled: [a]}\n",
    "plugins:\n  enabled: a\n",
    "plugins:\n  enabled: [a, # mine\n    b]\n",
    "plugins:\n  enabled:\n    [a]\n",
    "plugins:\n- a\n",
    "plugins:\n  - a\n",
    "all: &all [a]\nplugins:\n  enabled: *all\n",
    "base: &base {enabled: [a]}\nplugins:\n  <<: *base\n",
    "plugins: &p\n  enabled: [a]\nother: *p\n",
    "plugins:\n  enabled: [a]\nplugins:\n  enabled: [b]\n",
    "model: x\n...\n",
    "  model: x\n",
    "model: x\rplugins:\r  enabled: [a]\r",
    "model: x\n".encode("utf-16").decode(errors="surrogateescape"),
]


@pytest.mark.parametrize("before", PLAIN)
def test_switching_changes_only_our_name_in_the_settings(before):
    def parts(text):
        settings = yaml.safe_load(text) or {}
        plugins = settings.pop("plugins", None) or {}
        return [plugins.pop(key, None) or [] for key in ("enabled", "disabled")], plugins, settings

    (enabled, disabled), *rest = parts(before)
    on, others = switched(before, True), [each for each in disabled if each != NAME]
    off = switched(on, False)
    assert parts(on) == ([[*enabled, NAME], others], *rest) and parts(off) == ([enabled, others], *rest)
    assert (switched(on, True), switched(off, False)) == (on, off)
    assert on.count("#") == off.count("#") == before.count("#") and ("\r" in before) == (on.count("\r") > 0)


@pytest.mark.parametrize("before", UNUSUAL)
def test_unusual_settings_are_refused_and_never_guessed_at(before):
    with pytest.raises(Refusal, match="plugins enable"):
        switched(before, True)
    assert switched(before, False) == before


# The index


@pytest.fixture
def indexed(home):
    for night, name in enumerate(("first", "second")):
        chat(home, name, title=f"Title{name}")
        home.ok(recall=True, now=NOW + night * DAY)
    return home


def test_a_search_reads_only_the_records_that_have_its_words(indexed, monkeypatch):
    read, items = [], Archive.items
    monkeypatch.setattr(Archive, "entries", None)
    monkeypatch.setattr(Archive, "items", lambda archive, entry: read.append(entry["ids"]) or items(archive, entry))
    assert found(indexed, "secondx") == recalled(indexed, "secondx") == ["second"] and read == [["second"]] * 2


def test_an_index_that_is_behind_or_has_too_much_changes_no_answer(indexed):
    old = index(indexed).read_bytes()
    chat(indexed, "third")
    indexed.ok(now=NOW + 2 * DAY)
    index(indexed).write_bytes(old)
    indexed.archives()[0].unlink()
    assert found(indexed) == sorted(recalled(indexed)) == ["second", "third"]
    indexed.ok("backup")
    assert words_in_the_index(indexed) & {"firstx", "secondx", "thirdx"} == {"secondx", "thirdx"}


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:-8192] + bytes(8192),
        lambda data: data.replace(b"walrus", b"walruz"),
    ],
    ids=["empty", "cut", "zeroed", "a word"],
)
def test_a_damaged_index_changes_no_answer_and_the_next_run_replaces_it(indexed, spoil):
    spoilt = spoil(index(indexed).read_bytes())
    index(indexed).unlink()
    index(indexed).write_bytes(spoilt)
    assert found(indexed) == sorted(recalled(indexed)) == ["first", "second"]
    assert not indexed.ok()["changed"] and index(indexed).read_bytes() != spoilt
    assert "walrus" in words_in_the_index(indexed)


def test_the_agent_is_told_when_some_archives_were_not_searched(indexed, monkeypatch):
    first, second = indexed.archives()
    index(indexed).unlink()
    with monkeypatch.context() as patch:
        patch.setattr(archive_index, "_IN_MEMORY", second.stat().st_size)
        assert recalled(indexed) == ["second"] and "not searched" in ask(indexed, query="walrus")["note"]
    second.write_bytes(second.read_bytes()[:-50])
    indexed.ok()
    assert recalled(indexed) == ["first"] and "not searched" in ask(indexed, query="walrus")["note"]


def test_no_index_is_built_on_a_short_disk(indexed, monkeypatch):
    index(indexed).unlink()
    monkeypatch.setattr(reserve, "spare", lambda _path: 1000)
    assert not indexed.ok()["changed"] and not index(indexed).exists()


@pytest.mark.parametrize("archive", ["own", "removed by hand", "another store's"])
def test_an_erase_leaves_no_word_in_the_index_and_does_what_its_preview_says(indexed, archive, tmp_path):
    if archive == "removed by hand":
        indexed.archives()[0].unlink()
    elif archive == "another store's":
        indexed.folder = shutil.copytree(indexed.folder, tmp_path / "clone")
        indexed.path = indexed.folder / "state.db"
        indexed.ok()
    assert "firstx" in words_in_the_index(indexed)
    preview, result = (indexed.ok("erase", check, match={"ids": ["first"]}, copies="erase") for check in (True, False))
    assert all(preview[key] == result[key] for key in ("ids", "erasure", "still_held_by", "changed"))
    assert result["erasure"]["complete"] or archive == "another store's"
    assert "secondx" in words_in_the_index(indexed) and b"first" not in index(indexed).read_bytes().lower()
    assert found(indexed) == ["second"] * (archive != "another store's")


def test_an_index_from_before_an_erase_is_built_anew_even_if_its_archives_are_unchanged(indexed, tmp_path):
    indexed.folder = shutil.copytree(indexed.folder, tmp_path / "clone")  # so the erase may not change the archive
    indexed.path = indexed.folder / "state.db"
    indexed.ok()
    older = index(indexed).read_bytes()
    indexed.ok("erase", match={"ids": ["first"]}, copies="erase")
    index(indexed).write_bytes(older)  # as `hermes import` does
    assert "firstx" in words_in_the_index(indexed)
    chat(indexed, "live", idle=1)
    indexed.exactly()
    assert words_in_the_index(indexed) & {"firstx", "secondx"} == {"secondx"}
    indexed.assert_hermes_works("live", "walrus")


def test_the_index_has_no_word_of_what_is_sensitive_or_has_expired(indexed):
    chat(indexed, "private", source="signal")
    chat(indexed, "brief", source="slack")
    classes = [SECRET, {"match": {"source": "slack"}, "archive_keep": 2}]
    indexed.ok(retention=classes, now=NOW + 2 * DAY)
    assert words_in_the_index(indexed) & {"privatex", "briefx"} == {"briefx"} and "private" in found(indexed)
    assert indexed.ok(retention=classes, now=NOW + 5 * DAY)["expired"] == 1
    assert words_in_the_index(indexed) & {"firstx", "briefx"} == {"firstx"}


def test_a_snapshot_carries_no_cache(indexed, tmp_path):
    repository = Repository(tmp_path / "repository")
    indexed.ok(facts=True, gather_subset=["storage"])
    caches = {"archive-index.db", "measured.json", "recall.pyz"}
    assert caches <= {path.name for path in indexed.folder.glob("maintenance/*")}
    assert indexed.ok(remote=repository.remote(), backup_scope="agent")["remote"]["sent"]
    listed = b"".join(repository.restic("ls", each["id"]) for each in repository.halves()).decode()
    assert "log.jsonl" in listed and f"{NAME}/__init__.py" in listed and not any(each in listed for each in caches)


@pytest.mark.parametrize("has_index", [True, False])
def test_find_matches_from_the_start_of_a_word_in_any_script(home, has_index):
    texts = {
        "inside": "a seawalrus",
        "later": "a seawalrus, WALRUSES",
        "escaped": '"one\\nwalrus"',
        "joined": "x_walrus",
    }
    home.add_all((name, 100, {"messages": [text]}) for name, text in {**texts, "other": "Größe 今日は灯台守"}.items())
    home.ok(recall=has_index)
    assert found(home) == ["escaped", "joined", "later"] and found(home, "GRÖSSE") == found(home, "灯台") == ["other"]
