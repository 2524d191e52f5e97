"""Real Hermes on stores that were slimmed, upgraded, or filled from its own export or another harness."""

import json
import subprocess

import pytest

from tests.support.harnesses import claude_session
from tests.support.homes import DAY, IMAGE, NOW, Home
from tests.support.tasks import PHOTOS
from tools import hermes_envs


@pytest.mark.parametrize("schema", hermes_envs.RELEASES)
def test_hermes_resumes_a_slimmed_conversation_with_its_tool_calls_paired(tmp_path, schema):
    home = Home(tmp_path / "home", schema)
    calls = json.dumps([{"id": "c1", "type": "function", "function": {"name": "t", "arguments": "{}"}}])
    thought = {
        "role": "assistant",
        "tool_calls": calls,
        "reasoning": "r" * 5000,
        "reasoning_details": json.dumps(["d" * 5000]),
    }
    home.add(
        "fat",
        70,
        messages=[
            "the lighthouse",
            thought,
            {"role": "tool", "tool_call_id": "c1", "content": "x" * 9000},
            "done",
            IMAGE,
            "seen",
        ],
    )
    assert home.ok(retention={"match": {"source": "cli"}, "slim_after": 60})["slimmed"] == 1
    _user, call, answer, _done, picture, _seen = home.hermes("result = db.get_messages_as_conversation('fat')")
    assert call["tool_calls"][0]["id"] == answer["tool_call_id"] and "removed" in answer["content"]
    assert [part["type"] for part in picture["content"]] == ["text", "text"]
    home.assert_hermes_works("fat", "lighthouse")


def test_an_archive_from_hermes_0_13_restores_after_the_upgrade_to_0_19(tmp_path):
    home = Home(tmp_path / "home", 11)
    home.add("old", 100, messages=["the lighthouse", "yes"])
    home.ok()
    home.schema = 22
    home.hermes("db.create_session('new', 'cli'); result = db.append_message('new', 'user', 'hello')")
    assert home.ok("facts")["schema"] == 22
    assert home.exactly("restore", ids="old")["restored"] == 1
    home.assert_hermes_works("old", "lighthouse")
    home.assert_sound()


@pytest.mark.parametrize("schema", hermes_envs.RELEASES)
def test_what_hermes_exports_restores_into_another_store(tmp_path, schema):
    source, target = Home(tmp_path / "source", schema), Home(tmp_path / "target")
    source.add(
        "a",
        1,
        title="Notes",
        messages=["the lighthouse", {"role": "assistant", "tool_calls": '[{"id": "c"}]'}, IMAGE, "ok"],
    )
    command = [hermes_envs.python(schema).with_name("hermes"), "sessions", "export", tmp_path / "out.jsonl"]
    subprocess.run(command, env=hermes_envs.environment(source.folder), cwd=tmp_path, check=True, capture_output=True)
    assert target.exactly("restore", src=str(tmp_path / "out.jsonl"))["warnings"] == []
    query = "SELECT id, role, content, tool_calls, timestamp FROM messages"
    assert target.sql(query) == source.sql(query)
    target.assert_hermes_works("a", "lighthouse")


@pytest.mark.parametrize("schema", hermes_envs.RELEASES)
def test_hermes_resumes_a_merge_that_took_in_a_claude_code_log(tmp_path, monkeypatch, schema):
    monkeypatch.delenv("CLAUDE_CONFIG_DIR", raising=False)
    home = Home(tmp_path / "home", schema)
    home.add("photos0", 7, messages=PHOTOS[0])
    claude_session(tmp_path / ".claude/projects", "c1", PHOTOS[2], at=NOW - 5 * DAY)
    (name,) = home.exactly("compact", harnesses="claude_code")["ids"]["created"]
    home.assert_hermes_works(name, "quokka")  # a word that only the log has
    home.assert_sound()
