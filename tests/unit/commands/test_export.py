"""Exports and their redaction."""

import json
import stat
from pathlib import Path

import pytest

from plugins.module_utils._engine.rules.text.redaction import Redactor, secrets_in_env
from tests.support import secrets
from tests.support.homes import IMAGE

WRAPPINGS = {
    "bare": lambda text: text,
    "in prose": lambda text: f"密钥是{text} and more",
    "after an escaped newline": lambda text: json.dumps({"output": f"line\n{text}\nline"})[:-1],
    "in JSON in JSON": lambda text: json.dumps([{"arguments": json.dumps({"command": f"\t{text}"})}]),
    "as unicode escapes": lambda text: '{"a": "' + "".join(f"\\u{ord(each):04x}" for each in text) + '"}',
    "as a key": lambda text: json.dumps({text: 1}),
    "in parts": lambda text: "\0json:" + json.dumps([{"type": "text", "text": text}]),
}


@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_every_shape_is_redacted_wherever_it_sits(wrapping):
    for text, _secret in secrets.TOKENS:
        redactor = Redactor()
        secrets.assert_clean(redactor.text(WRAPPINGS[wrapping](text)))
        assert sum(redactor.counts.values()) >= 1, text


@pytest.mark.parametrize(
    "text",
    [
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "550e8400-e29b-41d4-a7fc-446655440000",
        "sha256:" + "ab12" * 16,
        'headers = {"Authorization": f"Bearer {token}"}',
        "Authorization: Bearer $ACCESS_TOKEN",
        "apiKey: config.getKey()",
        "def task_test_something_long(disk_live_partitions): return monkeypatch.eyebrow",
        'class="fc-background" hf_hub_download npm_config_registry risk-assessment-and-mitigation',
        "https://example.org:8443/users/@me and git@example.org:team/repo.git",
        "postgres://app:${PASSWORD}@db/app",
        "Write to a@example.org from 192.0.2.1 or call +1 202 555 0100",
        IMAGE,
    ],
)
def test_hashes_uuids_and_ordinary_code_are_left_alone(text):
    assert Redactor().text(text) == text


def test_personal_data_and_own_patterns_are_redacted_on_request():
    redactor = Redactor(patterns=[r"CUST-\d+"], personal=["email", "phone", "ip"])
    text = (
        "a.b@example.org 192.0.2.1 2001:db8::1 +1 (202) 555-0100, 202-555-0100 CUST-42; "
        "v1.2.3 at 12:30:45 on 2026-01-02, std::vector"
    )
    assert redactor.text(text).endswith("[REDACTED:pattern]; v1.2.3 at 12:30:45 on 2026-01-02, std::vector")
    assert redactor.counts == {"email": 1, "ip": 2, "phone": 2, "pattern": 1}


@pytest.mark.parametrize("form", ["{}\n", "\ufeff{}\r\n\r\n", "\n  export {}   # note\n"])
@pytest.mark.parametrize("line", ["DB_PASSWORD=пароль-42", 'DB_PASSWORD = "пароль-42"', "db_password='пароль-42'"])
def test_env_values_are_found_however_the_file_was_saved(home, form, line):
    home.write(".env", form.format(line) + "MODEL=example/model-name\nDEBUG_AUTH=true\n")
    home.add("a", 1, messages=["it is пароль-42, true, on example/model-name", json.dumps({"p": "пароль-42"})[:-1]])
    result = home.ok("export")
    first, second = json.loads(Path(result["exports"][0]).read_text())["messages"]
    assert (first["content"], second["content"]) == (
        "it is [REDACTED:env], true, on example/model-name",
        '{"p": "[REDACTED:env]"',
    )


def test_an_env_value_is_found_whichever_way_its_accents_are_composed():
    assert Redactor(["se\u0301same-42"]).text("s\u00e9same-42") == "[REDACTED:env]"


def test_env_values_can_span_lines_and_hold_escapes():
    assert secrets_in_env('A_KEY="one\ntwo three"\n# B_KEY=commented\nC_KEY="quo\\"ted"\n') == {
        "one\ntwo three",
        'quo\\"ted',
        'quo"ted',
    }


@pytest.mark.parametrize("form", ["jsonl", "json", "markdown"])
def test_no_secret_in_any_text_column_reaches_an_export_a_file_name_or_a_result(newest, form):
    name = f"../{secrets.TOKENS[17][0]}"
    newest.write(".env", "SHAPELESS=correct horse battery\n")
    planted = f"{secrets.ALL} correct horse battery"
    newest.add(name, 1, messages=["x", "\0json:" + json.dumps([{"type": "text", "text": planted}])])
    newest.sql("INSERT INTO system_prompts VALUES ('h', ?)", planted)
    for table, keep in (
        ("sessions", ("id", "parent_session_id", "system_prompt")),
        ("messages", ("session_id", "content")),
    ):
        for row in newest.sql(f"PRAGMA table_info({table})"):
            if row[2] == "TEXT" and row[1] not in keep:
                newest.sql(
                    f"UPDATE {table} SET {row[1]} = ?",
                    json.dumps([{"arguments": json.dumps(planted)}]) if row[1] == "tool_calls" else planted,
                )
    newest.sql("UPDATE sessions SET system_prompt_hash = 'h'")
    result = newest.exactly("export", format=form)
    (path,) = map(Path, result["exports"])
    everything = path.name + path.read_text() + json.dumps(result) + json.dumps(newest.ok("info", titles=True))
    secrets.assert_clean(everything)
    assert "correct horse" not in everything and len(result["redacted"]) > 25 and result["redacted"]["env"] > 1
    assert path.parent == newest.folder / "session-exports" and stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_lineage_is_one_document_with_its_compacted_rows_and_its_nul(home, tmp_path):
    home.add("root", 9, end_reason="compression", messages=[{"content": "early", "active": 0, "compacted": 1}, IMAGE])
    home.add("tip", 1, parent="root", title="A *plan*", messages=["late ``` fence"])
    home.add("other", 1, source="cron")
    options = {"match": {"source": "cli"}, "dest": str(tmp_path / "out")}
    (path,) = map(Path, home.exactly("export", format="json", **options)["exports"])
    document = json.loads(path.read_text())
    assert (path.name, document["lineage_session_ids"]) == ("root.json", ["root", "tip"])
    assert [each["content"] for each in document["messages"]] == ["early", IMAGE, "late ``` fence"]
    page = Path(home.ok("export", format="markdown", **options)["exports"][0]).read_text()
    assert (
        page.startswith("# A \\*plan\\*\n")
        and "(compacted)" in page
        and "look\n[image]" in page
        and "````text\nlate ``` fence\n````" in page
    )
    assert "never restorable" in home.run("restore", src=str(path))["reason"]


def test_a_sensitive_class_is_redacted_even_when_redaction_is_off_and_its_variable_is_gone(home):
    token = secrets.TOKENS[17][0]
    home.add("hr", 1, cwd="/hr", messages=[token])
    home.add("plain", 1, messages=[token])
    home.ok(retention={"name": "hr", "match": {"cwd": "/hr"}, "sensitive": True, "archive": False})
    texts = {
        Path(path).stem: Path(path).read_text() for path in home.ok("export", format="json", redact=False)["exports"]
    }
    assert token in texts["plain"] and token not in texts["hr"]
    assert home.ok("archive", older_than=0)["ids"]["archived"] == ["plain"]


def test_an_export_never_stands_in_for_an_archive(home):
    home.add("a", 100)
    result = home.exactly(retention={"match": {"source": "cli"}, "export": True})
    assert (result["exported"], result["archived"], result["pruned"]) == (1, 1, 1)
