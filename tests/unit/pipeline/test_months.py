"""A few seeded histories of the simulator, and the shortest form of what it has found. `make fuzz` plays many."""

import shutil

import pytest

from plugins.module_utils._engine.config.commands import COMMANDS
from tests.fuzz import months
from tests.fuzz.account import Broken
from tests.fuzz.once_failed import HISTORIES
from tests.fuzz.rules import RULES
from tests.support.homes import Home
from tests.support.interrupting import at_step, die, in_child, watched

SEEDS = range(400, 409)


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_nothing_is_lost_and_nothing_erased_comes_back(seed):
    assert months.failure_of(months.draw(seed, 10)) is None


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_the_promises_hold_through_several_disasters_in_a_row(seed):
    assert months.failure_of(months.draw(seed, 5, disasters=True)) is None


@pytest.mark.slow
@pytest.mark.parametrize("name", HISTORIES)
def test_a_history_that_once_failed(name):
    assert months.failure_of(HISTORIES[name]) is None


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(500, 508))
def test_deleting_every_cache_between_any_two_steps_changes_no_outcome(seed):
    counting_files = ("kill", "kill_and_undo", "restore_files", "damage_a_note", "uninstall")
    history = months.draw(seed, 12, without=counting_files)
    cleared = [step for each in history for step in (each, "delete_the_caches()")]
    assert months.replay(cleared) == months.replay(history)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_a_rule_that_runs_it(command):
    names = [name for name, rule in RULES.items() if command in rule.commands]
    assert names, f"add a rule for {command} to tests/fuzz/command_rules.py"
    first = {key: choices[0] for key, choices in RULES[names[0]].choices.items()}
    assert command in dict(months.replay(["start(shared=True)", months.call(names[0], first)]))


def test_a_loss_is_noticed_and_printed_as_a_short_history_that_replays(monkeypatch):
    def lose_the_copies(state):
        for name in ("backups", "session-archive"):
            shutil.rmtree(state.store.folder / name)

    monkeypatch.setattr(months.Months, "lose_the_copies", lose_the_copies, raising=False)
    failure = months.shrink(months.failure_of(["start(backups=1)", "say('chat')", "lose_the_copies()", "undo()"]))
    assert failure.history == ["start()", "lose_the_copies()"]
    with pytest.raises(Broken, match="^lost: .*xold"):
        exec(str(failure).partition("\n")[2], {"replay": months.replay})


def test_erased_words_that_come_back_are_noticed(monkeypatch):
    def put_a_backup_in_place(state):
        shutil.copyfile(state.store.backups()[0], state.store.path)

    monkeypatch.setattr(months.Months, "put_a_backup_in_place", put_a_backup_in_place, raising=False)
    failure = months.failure_of(["start()", "erase('due')", "put_a_backup_in_place()"])
    assert failure.promise == "erased, and in the store"


@pytest.mark.slow
def test_recall_follows_a_chat_that_is_copied_deleted_pruned_and_erased():
    copied = ["recall(True)", "archive('chat', 'copy')", "delete('chat')", "show('chat')"]
    pruned = ["prune_and_recall('bulky')", "erase('bulky')", "show('bulky')", "time_passes(1, 65)"]
    assert months.failure_of(["start(previews=True)", *copied, *pruned]) is None


def test_erased_words_in_the_index_are_noticed(monkeypatch):
    def erase_and_keep_the_index(state):
        path = state.store.folder / "maintenance/archive-index.db"
        before = path.read_bytes()
        state.erase("old")
        path.write_bytes(before)

    monkeypatch.setattr(months.Months, "erase_and_keep_the_index", erase_and_keep_the_index, raising=False)
    failure = months.failure_of(["start()", "recall(True)", "erase_and_keep_the_index()"])
    assert failure.promise == "erased, and in the index"


@pytest.mark.parametrize("step", ["archive", "prune"])
def test_a_wipe_is_noticed_after_a_run_that_was_killed_before_it_deleted(home, step):
    names = home.fill(4, 200)
    home.ok("backup")
    assert in_child(lambda: watched(home, at_step(step, die))) and home.ids() == set(names)
    home.sql("INSERT INTO messages(session_id, role, content, timestamp) VALUES (?, 'user', 'later', 178e7)", names[0])
    home.ok("backup")
    home.path.unlink()
    Home(home.folder)
    assert home.ok().get("missing_sessions") == 4
    assert home.ok("restore", missing=True)["messages"] == 9


def test_a_wipe_noticed_while_the_backups_are_unmounted_still_keeps_them(home, tmp_path):
    mount = tmp_path / "mount"
    policy = {"backup_dir": str(mount), "backup_count": 1}
    names = home.fill(4, 1)
    home.ok("backup", **policy)
    (before,) = mount.rglob("hermes-sessions-*.db")
    home.path.unlink()
    Home(home.folder)
    away = mount.rename(tmp_path / "away")
    assert home.ok(**policy)["missing_sessions"] == 4
    away.rename(mount)
    for name in ("first", "second"):
        home.add(name, 1)
        previewed = home.ok("backup", check=True, **policy)["backups_removed"]
        removed = home.ok("backup", **policy)["backups_removed"]
        assert removed == previewed
        assert before.exists() and len(removed) == (name == "second")
    home.ok("restore", missing=True)
    assert home.ids() == {*names, "first", "second"}
