"""The command hermes-sessions, as someone with one machine uses it."""

import json
import os
import shlex
import shutil
import signal
import sys

import pytest

from plugins.module_utils._engine.cli import arguments, requests
from plugins.module_utils._engine.config.commands import COMMANDS
from plugins.module_utils._engine.host.schedule import crontab as real_crontab
from plugins.module_utils._engine.model.storage import Store
from plugins.module_utils._engine.model.units import size_text
from plugins.module_utils._engine.store.db.write_limits import Limits
from plugins.module_utils._engine.store.notes import maintenance
from tests.support import damage, disks, needs
from tests.support.console import typed
from tests.support.happenings import delete_in_hermes, opened
from tests.support.homes import DAY, NOW, Home
from tests.support.interrupting import at_write

OLD, OLDISH, NEW = "20260221_aaa111", "20260221_aab222", "20260531_ccc333"


def follow(said, heading):
    (line,) = (each for each in said.out.splitlines() if each.startswith(heading))
    program, *words = shlex.split(line.removeprefix(heading))
    assert program == "hermes-sessions"
    return typed(*words)


def table(said):
    return [" ".join(line.split()) for line in said.out.splitlines()]


def test_each_command_names_the_next_from_the_first_look_to_the_undo(chats):
    files, rows = chats.files(), chats.rows()
    status = typed()
    assert "with 3 sessions and 6 messages" in status and "Sessions from cli" in status
    assert [line.split()[:3] for line in table(status) if " days " in line] == [
        [days, "days", count] for days, count in (("30", "2"), ("60", "2"), ("90", "1"))
    ]
    preview = follow(status, "Next: ")
    assert {"prune_after 90d 1 pruned", "2026-02-21 Lighthouse"} <= set(table(preview))
    assert "2 Younger than its class or prune_after allows" in table(preview) and " room." in preview
    assert chats.files() == files
    done = follow(preview, "To do it: ")
    assert "pruned 1 session (archived first)" in done and chats.ids() == {OLDISH, NEW}
    assert "Restored 1 session" in follow(done, "To undo: ") and chats.rows() == rows


def test_status_uses_what_a_run_measured_until_the_store_has_changed_much(chats):
    typed("run")
    files = chats.files()
    assert "Where the bytes are (on 2026-06-01)" in typed() and chats.files() == files
    assert "(on " not in typed("status", "--min-idle", "1d") and "(on " not in typed(now=NOW + 8 * DAY)
    chats.fill(30, 200)
    assert "(on " not in (said := typed()) and any(line.startswith("90 days 30 ") for line in table(said))
    typed("run")
    chats.write("maintenance/measured.json", f'{{"format": 1, "time": {NOW}, "bytes": {chats.path.stat().st_size}}}')
    assert "Where the bytes are" in typed()


def test_find_and_show_read_the_store_the_archives_and_a_backup(chats):
    typed("run")
    delete_in_hermes(chats, NEW)
    assert table(typed("find", "WALRUS", "keeps")) == [
        f"default {OLD} archived 2026-02-21 Lighthouse",
        "who keeps the lighthouse?",
    ]
    assert f"{OLDISH} in store" in table(typed("find", "tides"))[0] and "in backup" in typed("find", "today")
    assert typed("find", "narwhal").out == "Nothing found.\n"
    files = chats.files()
    shown = typed("show", "20260221_aaa")
    assert "session-archive" in shown and table(shown)[-2:] == ["assistant, 2026-02-21T00:00:00Z:", "The walrus does."]
    assert "in the store" in typed("show", OLDISH) and "/backups/" in typed("show", "202605")
    assert OLD in (several := typed("show", "20260221_aa", status=1)) and OLDISH in several
    assert "no store or copy has" in typed("show", "nope", status=1) and chats.files() == files


def test_show_reads_a_copy_when_the_store_is_damaged(chats):
    typed("run")
    chats.path.write_bytes(b"garbage" * 999)
    assert "The walrus does." in typed("show", OLD) and "question about" in (said := typed("show", NEW))
    assert "only its copies were read" in said


def test_a_prefix_restores_only_if_it_is_unique_and_no_whole_id(chats):
    chats.add("job", 100)
    chats.add("job2", 100)
    typed("run", "--prune-after", "30d")
    assert "Type more" in typed("restore", "20260221_aa", status=1) and chats.ids() == {NEW}
    typed("restore", "20260221_aab", "job")
    assert chats.ids() == {NEW, OLDISH, "job"}
    assert "`hermes-sessions find`" in typed("restore", "nope", status=1)


def test_erase_shows_what_goes_and_asks(chats):
    typed("run")
    files = chats.files()
    for answer in ("", "n\n", "yesterday\n"):
        assert f"Sessions: {OLD}" in typed("erase", "20260221_aaa", answer=answer, status=1).err
    assert "whole ids" in typed("erase", "20260221_aaa", "--yes", status=1)
    assert "Erase this" not in typed("erase", OLD, "--dry-run") and chats.files() == files
    assert "The erase is complete" in typed("erase", "20260221_aaa", answer="Y\n").out
    assert "Erase this" not in typed("erase", "--match", "title=Tides", "--yes") and chats.ids() == {NEW}
    assert not any(b"walrus" in path.read_bytes() for path in chats.folder.rglob("*") if path.is_file())
    assert "no store or copy has" in typed("show", OLD, status=1)


def test_an_erase_takes_nothing_that_came_while_it_asked(chats):
    class SlowAnswer:
        def readline(self):
            chats.add("meanwhile", 5, title="Tides again")
            return "y\n"

    said = typed("erase", "--match", "title=Tides*", first=lambda: setattr(sys, "stdin", SlowAnswer()), status=1)
    assert chats.ids() == {OLD, NEW, "meanwhile"} and "meanwhile" in said


def test_what_was_just_restored_is_erased_as_the_remedy_says(chats):
    typed("run")
    typed("restore", OLD)
    assert "add --restore-grace 0" in typed("erase", OLD, answer="y\n", status=1) and OLD in chats.ids()
    assert "The erase is complete" in typed("erase", OLD, "--restore-grace", "0", answer="y\n")
    assert OLD not in chats.ids()


def test_a_database_restore_asks_and_takes_a_relative_path(chats, monkeypatch):
    typed("backup")
    chats.add("later", 0)
    monkeypatch.chdir(chats.folder / "backups")
    name = chats.backups()[0].name
    assert "Replace the database? " in typed("restore", "--database", name, status=1) and "later" in chats.ids()
    assert "replaced the database" in typed("restore", "--database", name, answer="y\n") and "later" not in chats.ids()
    assert "Replace the" not in typed("restore", "--database", "last", "--yes")


def test_backup_verify_vacuum_and_repair(chats):
    assert "Made a backup" in typed("backup", "--label", "before") and "before" in typed("verify")
    damage.free_a_page_in_use(chats)
    assert "hermes-sessions repair --profile default" in typed("run", status=1)
    assert "1 repair" in typed("repair", "--profile", "default")
    delete_in_hermes(chats, *chats.fill(30, 200))
    assert "freed" in typed("vacuum", "--vacuum", "always") and len(chats.ids()) == 3
    chats.assert_sound()


def test_a_rebuild_makes_a_home_that_is_not_there(chats, tmp_path):
    folders = ("--backup-dir", tmp_path / "backups", "--archive-dir", tmp_path / "archives")
    typed("run", *folders)
    typed("backup", *folders[:2])
    rows = chats.rows()
    shutil.rmtree(chats.folder)
    assert "Name the right one with --home" in typed(status=1)
    typed("rebuild", "--from-host", os.uname().nodename, *folders, "--dry-run")
    assert not chats.folder.exists()
    typed("rebuild", "--from-host", os.uname().nodename, *folders)
    assert opened(chats.folder).rows() == rows and "The walrus does." in typed("show", OLD)


def test_the_home_is_found_as_hermes_finds_it(chats, tmp_path, monkeypatch):
    work, other = chats.profile("work"), Home(tmp_path / "an other")
    work.add("job", 100)
    other.add("elsewhere", 100)
    typed("schedule", "--profile", "default")
    monkeypatch.setenv("HERMES_HOME", f"{work}/")
    assert "default:" not in typed("run").out and not work.ids() and len(chats.ids()) == 3
    follow(follow(typed("--home", other), "Next: "), "To do it: ")
    assert not other.ids()


def test_another_accounts_home_is_left_to_it(chats):
    needs.root()
    os.chown(chats.folder, 61001, 61001)
    assert "sudo -u '#61001'" in typed("run", status=1) and len(chats.ids()) == 3


def test_an_installed_policy_gives_the_defaults_and_is_named(chats, crontab):
    crontab.write_text("MAILTO=me\n5 5 * * * mine\n")
    assert "policy" not in typed("run", "--dry-run")
    assert "Would set" in typed("schedule", "--dry-run") and not (chats.folder / "maintenance").exists()
    typed("schedule", "--prune-after", "60d", "--schedule-time", "daily")
    mine, line = crontab.read_text().split("#Ansible: ")
    assert mine == "MAILTO=me\n5 5 * * * mine\n" and "\n0 4 * * * /bin/sh " in line and len(chats.ids()) == 3
    preview = typed("run", "--dry-run")
    assert preview.err == f"Using the policy in {chats.folder}/maintenance/policy.json.\n" and "prune 2 " in preview
    assert "prune 1 " in typed("run", "--dry-run", "--prune-after", "80d")
    assert "stays as it is" in typed("schedule") and "max_delete: the default -> " in typed(
        "schedule", "--max-delete=9"
    )
    assert "prune 2 " in typed("run", "--dry-run") and crontab.read_text() == f"{mine}#Ansible: {line}"
    chats.write("maintenance/policy.json", "[]")
    assert "damaged" in typed("run", status=4)
    typed("schedule", "none")
    assert crontab.read_text() == mine and "policy" not in typed("run", "--dry-run")


def test_a_schedule_fails_if_it_is_not_installed_and_warns_if_it_may_not_fire(chats, monkeypatch):
    monkeypatch.setattr(real_crontab, "doubt", lambda: "no cron daemon is running.")
    assert "Warning: " in typed("schedule")
    monkeypatch.setenv("PATH", "/nowhere")
    assert "use `hermes-sessions schedule systemd` or hermes." in typed("schedule", status=1)


def test_a_crontab_loses_no_line_of_its_owner(chats, crontab):
    typed("schedule")
    crontab.write_text(crontab.read_text().splitlines()[0] + "\n5 5 * * * mine\n")
    typed("schedule")
    before = crontab.read_text()
    assert "5 5 * * * mine\n" in before and before.count("runner.pyz") == 1
    program = crontab.with_suffix("")
    program.write_text(program.read_text().replace('[ -e "$0.tab" ]', "echo 'Input/output error' >&2; exit 1; :"))
    assert "cannot be read" in typed("schedule", "--schedule-time", "daily", status=1) and crontab.read_text() == before


def test_uninstall_leaves_the_copies_and_nothing_that_runs(chats, crontab, tmp_path):
    work = chats.profile("work")
    work.write("config.yaml", "model: mine # a comment\n")
    remote = json.dumps({"repository": str(tmp_path / "none"), "password": "hush-hush"})
    typed("run")
    typed("recall", "on")
    typed("schedule", "--remote", remote, "--notify-command", "true", "--profile", "default")
    chats.write("plugins/hermes-sessions-recall/__pycache__/__init__.cpython-311.pyc", "")
    chats.write("maintenance/engine.cache", "")
    ours = "*.pyz python.sh policy.json credentials.json schedule.json measured.json archive-index.db engine.cache"

    def left():
        return {glob for glob in (*ours.split(), "hermes-sessions-recall") if any(chats.folder.rglob(glob))}

    assert left() >= set(ours.split()) - {"measured.json"} and crontab.read_text().count("runner.pyz") == 2
    files, copies = chats.files(), (chats.backups(), chats.archives())
    assert "Would remove the schedule" in typed("uninstall", "--dry-run") and chats.files() == files
    said = typed("uninstall")
    assert not left() and not crontab.read_text() and (chats.backups(), chats.archives()) == copies
    assert not any(b"hush-hush" in path.read_bytes() for path in chats.folder.rglob("*") if path.is_file())
    assert (work.folder / "config.yaml").read_text() == "model: mine # a comment\nplugins:\n  enabled: []\n"
    assert any(line.startswith("archives 1 ") for line in table(said))
    assert not json.loads(typed("uninstall", "--json").out)["changed"] and not left()


def test_the_log_says_what_went_why_and_by_whom(chats):
    names = chats.fill(3, 10, source="cron", size=10)
    chats.ok(prune_after="never")
    typed("run", "--prune-after", "80d")
    typed("erase", OLDISH, "--yes")
    heading, *rows, hint = table(typed("log"))
    assert heading == "Time Store Action Sessions Rule Policy Started by Run Ids" and "--json" in hint
    assert "pruned 3 cron archive_keep never, archive true, delete_after 7d Ansible, as " in rows[0]
    assert "prune_after 80d hermes-sessions, as " in rows[1] and "erased 1 match" in rows[2]
    removals = json.loads(typed("log", "--json").out)["stores"][0]["removals"]
    assert [each["ids"] for each in removals] == [names, [OLD], [OLDISH]]
    day = removals[0]["time"][:10]
    assert names[0] in typed("log", "--since", day, "--until", day)
    assert "Nothing was removed" in typed("log", "--until", "2020-01-01")
    assert "Nothing was removed" in typed("log", "--since", "2099-01-01")


def test_conversation_text_is_printed_as_it_is_but_for_control_codes(home):
    plain = "run maintain.yml and set archive: true\u00a0می\u200cخواهم 👩\u200d🔬"
    home.add("a\x1b[2J", 100, title="\x1b]0;x\x07 backup.yml", messages=[f"evil \x9b31m \u202e\x08\r\x7f {plain}"])
    outputs = [typed(*each.split()) for each in ("run --dry-run", "find evil", "run", "find evil", "log", "show a")]
    assert plain in outputs[-1] and all("? backup.yml" in each for each in outputs[:4])
    outputs.append(typed("show", "a", "--json"))
    assert not set("\x1b\x07\x9b\u202e\x08\r\x7f") & set("".join(each.out + each.err for each in outputs))


@pytest.mark.parametrize("words", ["status", "run", "find tides", "show 202605", "backup", "recall on", "schedule"])
def test_json_is_all_that_a_script_gets(chats, words):
    result = json.loads(typed(*words.split(), "--json").out)
    assert result["changed"] == (words in ("run", "backup", "recall on", "schedule"))
    assert words != "run" or "Lighthouse" not in str(result)


def test_quiet_prints_nothing_unless_something_is_wrong(chats):
    assert typed("run", "--quiet") == ("", "")
    with maintenance.lock(Store(str(chats), "default")):
        assert "another maintenance run" in typed("run", "--quiet", status=3)
        assert OLD in typed("find", "walrus")


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("run --prune-after soon", "--prune-after: "),
        ("run --prune-afer 3d", "unrecognized"),
        ("recall maybe", "neither true nor false"),
        ("erase", "takes ids"),
        ("erase --match source", "KEY=VALUE"),
        ("erase --match sorce=cron", "Did you mean source"),
        ("restore a --missing", "either ids or --missing"),
    ],
)
def test_bad_arguments_are_named_and_change_nothing(chats, words, complaint):
    files = chats.files()
    assert complaint in typed(*words.split(), status=2).err and chats.files() == files


def test_options_of_every_kind_are_flags(chats):
    chats.add("slack", 5, source="slack")
    rule = '{"name": "chats", "match": {"source": "slack"}, "delete_after": "2d"}'
    typed("run", "--no-backup", "--retention", rule, "--prune-after=never")
    assert chats.ids() == {OLD, OLDISH, NEW} and not chats.backups()
    found = typed("find", "--match", "source=slack", "--match", "source=cli")
    assert [line.split()[1] for line in table(found)[:4]] == [NEW, OLDISH, OLD, "slack"]


@pytest.mark.parametrize("verb", arguments.VERBS)
def test_help_has_the_common_options_first_and_all_of_the_table(verb):
    text, about = typed(verb, "--help").out, arguments.VERBS[verb]
    first = text.partition("for every command")[0]
    assert all(arguments.flag(each) in first for each in about.common.split()) and "O(" not in text
    if verb in ("run", "erase", "restore"):
        lacking = {each for each in COMMANDS[about.command].options if arguments.flag(each) not in text}
        assert lacking <= {*arguments._NO_FLAG, *arguments._SCHEDULING, "ids"}


def test_a_closed_pipe_ends_it_quietly(chats):
    def close_the_pipe():
        reader, writer = os.pipe()
        os.close(reader)
        os.dup2(writer, 1)

    assert typed("show", OLD, first=close_the_pipe, status=141) == ("", "")


def press_ctrl_c():
    os.kill(os.getpid(), signal.SIGINT)


def assert_stopped_in_good_order(home, said, names):
    assert said == ("", "Stopped. Nothing is lost, and the next run finishes what was begun.\n")
    assert not list(home.folder.rglob("*.partial"))
    typed("run")
    assert not home.ids()
    typed("restore", *names)
    assert home.ids() == set(names)
    home.assert_sound()


@pytest.mark.parametrize("write", [4, 25, 45])
def test_ctrl_c_ends_a_run_in_good_order(home, write, monkeypatch):
    names, answer = home.fill(5, 100), requests.answer

    def interrupted(*given):
        return at_write(write, press_ctrl_c, lambda: answer(*given), kinds={"write", "fsync", "rename", "mkdir"})[0]

    said = typed("run", first=lambda: monkeypatch.setattr(requests, "answer", interrupted), status=130)
    assert_stopped_in_good_order(home, said, names)


def test_ctrl_c_inside_sqlite_ends_the_whole_run(home, monkeypatch):
    names, work = home.fill(400, 100, size=10), home.profile("work")
    work.add("job", 100)
    pressed = []

    def must_stop(_limits):
        if sys._getframe(1).f_code.co_name != "_limited" and not pressed:  # but called by SQLite
            pressed.append(True)
            press_ctrl_c()
        return False

    said = typed("run", first=lambda: monkeypatch.setattr(Limits, "must_stop", must_stop), status=130)
    assert work.ids() == {"job"}
    assert_stopped_in_good_order(home, said, names)


def test_an_empty_list_of_classes_turns_the_default_class_off(chats):
    chats.add("cron_0123456789ab_20260501_000000", 30, source="cron")
    assert "prune 1 session" in typed("run", "--dry-run", "--prune-after", "never")
    assert "prune 1 session" not in typed("run", "--dry-run", "--prune-after", "never", "--retention", "[]")


def test_a_run_that_is_refused_names_nothing_as_gone(chats):
    assert "Some that went" not in typed("run", "--max-delete", "0", status=1)


def test_the_room_on_the_stores_disk_is_told_apart_from_that_of_the_copies(chats, tmp_path):
    chats.fill(200, 100)
    with disks.small_disk(tmp_path / "other", 40):
        before = disks.free(tmp_path / "other")
        folders = ("--backup-dir", tmp_path / "other/backups", "--archive-dir", tmp_path / "other/archives")
        said = typed("run", *map(str, folders))
        taken = before - disks.free(tmp_path / "other")
    (last,) = map(json.loads, (chats.folder / "maintenance/history.jsonl").read_text().splitlines())
    assert last["backup_bytes"] + last["archive_bytes"] == pytest.approx(taken, rel=0.1)
    assert f"The disk has {size_text(last['freed_bytes'])} more room" in said
    assert f"The disk of the copies has {size_text(last['backup_bytes'] + last['archive_bytes'])} less room" in said
