"""The compactor through Ansible: review, a model behind the real SDK, and real Hermes resuming the result."""

import json
import stat
import subprocess
import time

import pytest
import yaml

from tests.support import gateway, secrets
from tests.support.homes import NOW, Home
from tests.support.model_server import model_server
from tests.support.playbooks import play, tasks
from tests.support.tasks import OTHERS, PHOTOS, restarted, unrelated
from tools import hermes_envs
from tools.hermes_envs import ROOT

pytestmark = pytest.mark.slow

KEY = "key-of-the-model-" + "9f8e7d6c"
GOOD = {
    "same_task": True,
    "title": "Move photos to Backblaze",
    "goal": "Move them.",
    "decisions": ["Use rclone."],
    "outcome": "Moved.",
    "open_items": [],
}


@pytest.mark.parametrize("schema", hermes_envs.RELEASES)
def test_hermes_lists_finds_and_resumes_the_merged_session_by_title(tmp_path, schema):
    home = Home(tmp_path / "home", schema)
    restarted(home)
    (name,) = home.exactly("compact")["ids"]["created"]
    ((title,),) = home.sql("SELECT title FROM sessions")
    with model_server() as model:
        command = [hermes_envs.python(schema).with_name("hermes"), "chat", "-Q", "-r", title, "-q", "where were we"]
        done = subprocess.run(
            command,
            env=gateway.configure(home, model),
            cwd=tmp_path,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )
    assert done.returncode == 0, done.stdout + done.stderr
    assert any(all(text in body for text in ("where were we", PHOTOS[0][0], PHOTOS[2][1])) for body in model.bodies)
    home.assert_hermes_works(name, "quokka")


def test_the_playbook_applies_only_the_reviewed_file_as_it_was_edited(home, tmp_path):
    restarted(home)
    home.add("20260101_093000_123456", 5, messages=OTHERS[0], title="{")
    home.add("wakes", 5, messages=OTHERS[1])
    path, before = tmp_path / "hermes-proposals/proposals.yml", home.files()

    def compact(*arguments, **options):
        return play(tmp_path, ROOT / "compact.yml", *arguments, cwd=tmp_path, homes=[home], **options)

    assert "Run with --check first" in compact(expect=2).output
    preview = compact("--check").output
    assert (
        "merge 3 sessions" in preview
        and "retitle 2 sessions" in preview
        and home.files() == before
        and stat.S_IMODE(path.stat().st_mode) == 0o600
    )

    content = yaml.safe_load(path.read_text())
    (entry,) = content["hosts"]["localhost"]["compact"]["entries"]
    entry.update(title="Фото {{ 6 * 7 }}", summary="Edited by a person.", sessions=entry["sessions"][1:])
    edited = "\ufeff" + yaml.safe_dump(content, allow_unicode=True).replace(
        "'20260101_093000_123456'", "20260101_093000_123456"
    ).replace("\n", "\r\n")
    path.write_bytes(edited.encode())
    assert "merge 2 sessions" in compact("--check").output
    home.sql("UPDATE messages SET content = 'changed' WHERE session_id = 'wakes' AND role = 'assistant'")
    with model_server() as model:
        assert "sessions have changed" in compact(llm={"base_url": model.url, "model": "m"}).output
    titles = dict(home.sql("SELECT id, title FROM sessions"))
    assert not model.bodies and len(titles) == 4 and "Фото {{ 6 * 7 }}" in titles.values()
    assert (
        titles["wakes"] is None and titles["photos0"] and titles["20260101_093000_123456"].startswith("Plan three day")
    )
    assert home.search("Edited by a person") and compact().changed == 0


def test_no_secret_key_or_digest_reaches_a_request_a_result_or_verbose_output(home, tmp_path):
    restarted(home)
    home.sql(
        "UPDATE messages SET content = content || ? WHERE session_id = 'photos1' AND role = 'assistant'",
        f" {secrets.TOKENS[17][0]} {KEY}x hunter2-secret",
    )
    home.write(".env", "NAS_PASSWORD=hunter2-secret\n")
    for name, cwd in (("hr", "/hr"), ("legal", "/legal")):
        home.add(name, 5, cwd=cwd, messages=["Draft the confidential dismissal letter"])
    marks = [
        {"name": "hr", "match": {"cwd": "/hr"}, "sensitive": True, "archive": False},
        {"name": "legal", "match": {"cwd": "/legal"}, "hold": True},
    ]
    reply = {**GOOD, "topic": "Photos", "summary": "They moved."}
    with model_server(lambda _request: json.dumps(reply)) as model:
        llm = {"base_url": model.url, "model": "m", "api_key": KEY}
        played = play(
            tmp_path, "compact.yml", "-vvv", "--diff", homes=[home], review=False, dream=True, llm=llm, retention=marks
        )
    assert set(model.keys) == {f"Bearer {KEY}"} and len(model.bodies) == 2 and "rclone" in model.bodies[0]
    for text in (*model.bodies, played.output):
        secrets.assert_clean(text)
        assert KEY not in text and "hunter2" not in text and "dismissal" not in text
    assert "rclone" not in played.output
    assert home.sql("SELECT count(*) FROM sessions WHERE title = ?", GOOD["title"]) == [(1,)]
    assert "## Photos" in (home.folder / "maintenance/memory-index.md").read_text()


FAULTS = {
    "slow": (lambda: time.sleep(2) or "{}", "within the timeout"),
    "limited": (lambda: (429, "slow down", None), "HTTP 429"),
    "broken": (lambda: (500, f"oops {KEY}", None), "HTTP 500"),
    "small": (lambda: (400, "context length exceeded", None), "too long"),
    "garbled": (lambda: "Sure! Here is", "not valid JSON"),
    "cut": (lambda: (200, '{"title', "length"), "cut off"),
    "partial": (lambda: '{"title": "Only a title here"}', "lacks a field"),
    "templated": (lambda: json.dumps({**GOOD, "title": "Run {{ lookup('pipe', 'id') }}"}), "template syntax"),
    "vetoing": (lambda: json.dumps({**GOOD, "same_task": False}), "different tasks"),
}


def test_each_bad_reply_leaves_the_group_alone_and_says_why(home, tmp_path):
    restarted(home)
    before = home.rows()
    with model_server(lambda request: FAULTS[request["model"]][0]()) as model:
        endpoints = [
            {"base_url": model.url, "model": name, "api_key": KEY, "timeout": 1 if name == "slow" else 60}
            for name in FAULTS
        ]
        endpoints += [
            {"base_url": model.url, "model": "slow", "max_calls": 0},
            {"base_url": f"http://127.0.0.1:{gateway.free_port()}", "model": "m"},
        ]
        results, output = tasks(
            tmp_path, *(("hermes_compact", {"homes": [home], "now": NOW, "llm": each}) for each in endpoints)
        )
    for result, words in zip(
        results, [*(each[1] for each in FAULTS.values()), "max_calls", "could not be reached"], strict=True
    ):
        assert words in result["left_alone"][0]["reason"] and not result["changed"] and not result["failed"]
    assert home.rows() == before and KEY not in output + json.dumps(results)
    home.assert_sound()


def test_the_model_cannot_add_sessions_to_a_group(home, tmp_path):
    originals, others = restarted(home), unrelated(home)
    with model_server(lambda _request: json.dumps({**GOOD, "sessions": others, "ids": others})) as model:
        (result,), _output = tasks(
            tmp_path, ("hermes_compact", {"homes": [home], "now": NOW, "llm": {"base_url": model.url, "model": "m"}})
        )
    assert result["stores"][0]["ids"]["merged"] == originals and result["model_calls"] == 1
