"""The agent's own files in a snapshot: what goes, what comes back, and what never does."""

import json
import os
import sqlite3
import subprocess
import tarfile
from contextlib import closing

import pytest
import yaml

from plugins.module_utils._engine.rules.text import blanking
from plugins.module_utils._engine.rules.text.redaction import Redactor
from plugins.module_utils._engine.store.agent.tree import FileState, Tree
from tests.support.happenings import call_the_host, opened
from tests.support.homes import DAY, NOW, run
from tests.support.remotes import PASSWORD
from tools import hermes_envs

KEY = "PLANTEDKEY0123456789"
KEY_FILES = [
    ".env",
    ".env.bak",
    "auth.json",
    "auth.json.corrupt",
    "auth/google_oauth.json",
    "shared/nous_auth.json",
    ".anthropic_oauth.json",
    "vault.key",
    "vault/vault.json.enc",
    "mcp-tokens/s.json",
    "google_token.json",
    "slack_tokens.json",
    "whatsapp/session/creds.json",
    "platforms/matrix/store/crypto.db",
    "weixin/accounts/a.json",
    "pairing/telegram-pending.json",
    "home/.ssh/id",
    "cache/op_cache.json",
    "cache/scratch/env.sh",
    "state-snapshots/1/.env",
    "backups/config/config.yaml.1",
    "config.yaml.bak.1",
    "skills/a/.env",
    "browser-profile/Cookies",
    "profiles/unused/.env",
    "maintenance/credentials.json",
]
SETTINGS = f"""\
model:
  default: local  # a comment
  api_key: {KEY}
  max_tokens: 4096
  key_env: MY_KEY
  base_url: https://me:{KEY}@example.com/v1?token={KEY}
# api_key: {KEY}
custom_providers:
- name: a
  api_key: '{KEY}'
- {{name: b, apiKey: "{KEY}", headers: {{X-Mine: {KEY}}}}}
- name: c
  api_key: ${{FROM_ENV}}
dashboard:
  basic_auth:
    password: 1234567
    secret: >-
      {KEY}
      {KEY}
    user: admin
mcp_servers:
  a:
    command: run --token {KEY}
    args:
    - --api-key
    - {KEY}
    - --verbose
    env:
      ANYTHING: {KEY}
  b:
    args: ["--token", "{KEY}", "-e", "DB_PASSWORD={KEY}"]
    headers:
      Authorization: Bearer {KEY}
platforms:
  api_server:
    extra:
      key: {KEY}
      port: 8642
"""


def agent(home):
    home.add("chat", 1, messages=["the walrus has a toothache"])
    home.write("SOUL.md", "Be brief.")
    home.write("config.yaml", SETTINGS + f"terminal:\n  cwd: {home.folder}/workspace\n")
    home.write("memories/MEMORY.md", "likes tea\n")
    home.write("skills/a[1]/run.sh", "echo").chmod(0o750)
    home.write("skills/a[1]/.env", f"K={KEY}")
    home.write("cron/jobs.json", json.dumps({"jobs": [{"id": "a"}]}))
    home.write("added-later/thing", "new")
    for name in (
        "logs/agent.log",
        "hermes-agent/x.py",
        "gateway.pid",
        "skills/b/__pycache__/x",
        "skills/c/__pycache__/x",
    ):
        home.write(name, "VOLATILE")
    (home.folder / "skills/link").symlink_to(home.folder / "skills/a[1]")
    with closing(sqlite3.connect(home.folder / "kanban.db")) as board, board:
        board.executescript("PRAGMA journal_mode = WAL; CREATE TABLE tasks (title); INSERT INTO tasks VALUES ('first')")


def everything(repository):
    return b"".join(repository.restic("dump", "--no-lock", each["id"], "/") for each in repository.halves())


def tasks(folder):
    with closing(sqlite3.connect(folder / "kanban.db")) as board:
        return [title for (title,) in board.execute("SELECT title FROM tasks")]


def rebuilt(tmp_path, repository, monkeypatch, name="new", **options):
    host, new = os.uname().nodename, opened(tmp_path / name)
    with monkeypatch.context() as patch:
        call_the_host(patch, name)
        return new, new.exactly("rebuild", from_host=host, remote=repository.remote(), **options)


@pytest.mark.parametrize("form", [lambda text: text, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_keys_in_the_settings_are_blanked_and_the_rest_stays(form):
    text, names = blanking.blanked(form(SETTINGS), Redactor())
    read = yaml.safe_load(text)
    assert KEY not in text and read["dashboard"]["basic_auth"] == {"password": "", "secret": "", "user": "admin"}
    assert (read["model"]["max_tokens"], read["model"]["key_env"]) == (4096, "MY_KEY") and "# a comment" in text
    assert read["custom_providers"][2]["api_key"] == "${FROM_ENV}" and read["custom_providers"][1]["name"] == "b"
    assert read["mcp_servers"]["a"]["args"] == ["--api-key", "", "--verbose"]
    assert {"model.api_key", "mcp_servers.a.env.ANYTHING", "platforms.api_server.extra.key"} <= set(names)


def test_an_agent_snapshot_has_no_key_and_nothing_volatile(home, either):
    agent(home)
    for name in KEY_FILES:
        home.write(name, f"MY_TOKEN={KEY}")
    home.write("honcho.json", json.dumps({"hosts": {"a": {"apiKey": KEY, "oauth": {"refreshToken": KEY}}}}))
    home.write("webhook_subscriptions.json", json.dumps({"r": {"secret": KEY}}))
    home.write("plugins/p/.git/config", f'[remote "origin"]\n\turl = https://me:{KEY}@example.com/p\n')
    remote = {**either.remote(), "password": None, "password_file": str(home.write("restic-password", PASSWORD))}
    result = home.exactly("backup", remote={key: value for key, value in remote.items() if value})
    sent = everything(either)
    assert result["backup_scope"] == "agent" and b"likes tea" in sent and "memories" in result["agent"]["by_folder"]
    assert [word for word in (KEY, "VOLATILE", PASSWORD) if word.encode() in sent] == []
    assert not (home.folder / "maintenance/staging").exists()


def test_keys_go_only_on_request_and_never_our_own(home, repository, tmp_path, monkeypatch):
    agent(home)
    home.write(".env", f"A={KEY}")
    home.write("maintenance/credentials.json", "OURS")
    home.ok("backup", remote=repository.remote(), backup_scope="agent_and_keys")
    new, result = rebuilt(tmp_path, repository, monkeypatch)
    assert KEY in (new.folder / ".env").read_text() and KEY in (new.folder / "config.yaml").read_text()
    assert not result["agent_files"]["keys"] and b"OURS" not in everything(repository)


def test_a_store_with_snapshots_stays_at_sessions_and_the_facts_suggest_more(home, repository):
    agent(home)
    home.ok("backup", remote=repository.remote(), backup_scope="sessions")
    assert not home.ok("facts")["scope_advice"]
    home.note(remotes={name: {**each, "is_scope_open": None} for name, each in home.opened().noted.remotes.items()})
    result = home.ok("backup", remote=repository.remote())
    assert (result["backup_scope"], result["changed"]) == ("sessions", False) and home.ok("facts")["scope_advice"]
    assert home.ok("backup", remote=repository.remote(), backup_scope="agent")["remote"]["sent"]
    assert not home.ok("facts")["scope_advice"]


def test_a_changed_memory_is_a_change_and_the_rows_are_not_sent_again(home, either, tmp_path, monkeypatch):
    agent(home)
    for number in range(3):
        home.write("memories/MEMORY.md", f"version {number}")
        assert home.exactly("backup", remote=either.remote(), now=NOW + number)["remote"]["sent"]
    assert len(either.halves("part=rows")) == 1
    new, _result = rebuilt(tmp_path, either, monkeypatch)
    assert new.ids() == {"chat"} and (new.folder / "memories/MEMORY.md").read_text() == "version 2"


@pytest.mark.parametrize("marker", [(".nobackup", ""), ("CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55")])
def test_a_large_folder_is_named_and_can_be_left_out(home, repository, marker):
    agent(home)
    os.truncate(home.write("workspace/big/data", "x"), 600_000_001)
    assert "workspace takes 600MB" in home.ok("backup", check=True, remote=repository.remote())["summary"]
    home.write(f"workspace/big/{marker[0]}", marker[1])
    assert home.ok("backup", remote=repository.remote())["agent"]["large"] == [] and len(everything(repository)) < 10**6


def test_a_rebuild_brings_the_agent_with_modes_and_links(home, either, tmp_path, monkeypatch):
    agent(home)
    home.write(".env", f"OPENAI_API_KEY={KEY}\nUNSET=\n")
    with closing(sqlite3.connect(home.folder / "kanban.db")) as board:
        with board:
            board.execute("INSERT INTO tasks VALUES ('only in the WAL')")
        home.ok("backup", remote=either.remote())
    new, result = rebuilt(tmp_path, either, monkeypatch)
    assert (new.folder / "skills/a[1]/run.sh").stat().st_mode & 0o777 == 0o750
    assert os.readlink(new.folder / "skills/link") == str(new.folder / "skills/a[1]")
    assert tasks(new.folder) == ["first", "only in the WAL"] and (new.folder / "added-later/thing").exists()
    told = result["agent_files"]
    assert {".env: OPENAI_API_KEY", "config.yaml: model.api_key"} <= set(told["keys"]) and "UNSET" not in str(told)
    assert [each.partition(":")[0] for each in told["old_path"]] == ["config.yaml"]
    assert "cron jobs and bots" in str(result["warnings"]) and "schema 22" in result["summary"]


def test_a_rebuild_replaces_defaults_and_never_what_was_changed(home, repository, tmp_path, monkeypatch):
    agent(home)
    home.ok("backup", remote=repository.remote())
    folder = tmp_path / "new"
    hermes = hermes_envs.python().with_name("hermes")
    folder.mkdir()
    subprocess.run(
        [hermes, "config", "set", "_config_version", "33"],
        env=hermes_envs.environment(folder),
        check=True,
        capture_output=True,
    )
    assert (folder / "SOUL.md").exists()
    (folder / "memories/MEMORY.md").write_text("typed here")
    new, result = rebuilt(tmp_path, repository, monkeypatch)
    assert (folder / "SOUL.md").read_text() == "Be brief." and (
        folder / "memories/MEMORY.md"
    ).read_text() == "typed here"
    assert result["agent_files"]["kept"] == ["memories/MEMORY.md"]
    new.exactly("restore", files=["memories"], remote=repository.remote())
    assert (folder / "memories/MEMORY.md").read_text() == "likes tea\n"


def test_nothing_in_a_snapshot_can_write_outside_the_home(tmp_path):
    outside, profile, tree = tmp_path / "outside", tmp_path / "profile", Tree(str(tmp_path / "scratch"))
    for each in (outside, profile):
        each.mkdir()
    (profile / "there").symlink_to(outside)
    for name in ("link", "cache", "maintenance", "profiles/work"):
        member = tarfile.TarInfo(name)
        member.type, member.linkname = tarfile.SYMTYPE, str(outside)
        tree.add(name, member, None)
    for name in ("../outside/a", str(outside / "b"), "link/c", "there/d", "maintenance/runner.pyz", "state.db"):
        with open(os.devnull, "rb") as source:
            tree.add(name, tarfile.TarInfo(name), source)
    assert tree.names == ["link/c", "there/d", "link"]
    assert [tree.standing(name, str(profile)) for name in tree.names] == [FileState.BLOCKED] * 2 + [FileState.ABSENT]
    assert not any(outside.iterdir())


@pytest.mark.parametrize("at", [0, 4096])
def test_a_damaged_database_is_a_warning_and_its_last_good_copy_stays(home, repository, at):
    agent(home)
    remote = repository.remote(keep={"daily": 1})
    home.ok("backup", remote=remote)
    with open(home.folder / "kanban.db", "r+b") as file:
        file.seek(at)
        file.write(b"\xff" * 200)
    for day in (1, 2):
        home.write("memories/MEMORY.md", f"day {day}")
        result = home.ok("backup", remote=remote, now=NOW + day * DAY)
        assert result["remote"]["sent"] and "last good copy" in result["warnings"][0]
    assert len(repository.days()) == 1
    home.exactly("restore", files=["kanban.db"], remote=remote)
    assert tasks(home.folder) == ["first"]


def test_a_file_comes_back_as_it_was_and_the_present_one_stays_beside_it(home, either):
    agent(home)
    remote, memory = {"remote": either.remote()}, home.folder / "memories/MEMORY.md"
    home.ok("backup", **remote)
    memory.write_text("likes coffee\n")
    home.ok("backup", now=NOW + DAY, **remote)
    memory.write_text("overwritten\n")
    asked = {"files": ["memories/MEMORY.md"], "at": NOW + 1, **remote}
    (diff,) = run("restore", [home], True, {"wants_diff": True}, **asked)["stores"][0]["file_diffs"]
    assert (diff["before"], diff["after"]) == ("overwritten\n", "likes tea\n")
    result = home.exactly("restore", **asked)
    assert memory.read_text() == "likes tea\n" and "likes tea" not in json.dumps(result)
    assert (home.folder / result["agent_files"]["set_aside"][0]).read_text() == "overwritten\n"
    home.exactly("restore", files=[str(memory)], **remote)
    assert memory.read_text() == "likes coffee\n"
    for wrong, said in (
        ("memories/nope", "has no file"),
        ("../x", "not a file of the agent"),
        ("state.db", "database"),
    ):
        assert said in home.run("restore", files=[wrong], **remote)["reason"]


def test_an_erased_conversation_stays_out_of_the_restored_files(home, repository, tmp_path, monkeypatch):
    agent(home)
    with closing(sqlite3.connect(home.folder / "response_store.db")) as stored, stored:
        stored.execute("CREATE TABLE responses (response_id, data)")
        stored.execute("INSERT INTO responses VALUES ('r', ?)", [json.dumps({"session_id": "chat", "a": "walrus"})])
    home.write("moa-traces/chat.jsonl", "walrus")
    home.add("other", 1)
    home.ok("backup", remote=repository.remote())
    home.ok("erase", match={"ids": ["chat"]}, remote=repository.remote(), now=NOW + DAY)
    new, result = rebuilt(tmp_path, repository, monkeypatch, at=NOW + 1)
    assert not [path for path in new.folder.rglob("*") if path.is_file() and b"walrus" in path.read_bytes()]
    assert "memories, skills" in str(result["warnings"])


def test_an_erase_reaches_a_labelled_snapshot_and_keeps_the_agent_in_it(home, repository, tmp_path, monkeypatch):
    agent(home)
    home.add("other", 1)
    remote = {"remote": repository.remote()}
    home.ok("backup", label="before", **remote)
    assert home.ok("erase", match={"ids": ["chat"]}, copies="erase", now=NOW + DAY, **remote)["erasure"]["complete"]
    assert b"walrus" not in everything(repository)
    assert [each["label"] for each in home.ok("verify", **remote)["copies"]] == [None, "before", "before"]
    new, _result = rebuilt(tmp_path, repository, monkeypatch, at=NOW + 1)
    assert (new.folder / "skills/link").is_symlink() and tasks(new.folder) == ["first"]
    assert (new.folder / "skills/a[1]/run.sh").stat().st_mode & 0o777 == 0o750
