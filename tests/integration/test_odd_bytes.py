"""Text that was cut inside a character fails nothing, and is kept as it is."""

import json
import subprocess
import sys

import pytest

from tests.support.homes import NOW
from tests.support.playbooks import play, tasks

SHOWN = "hi\ufffd"


@pytest.fixture
def odd(home):
    """Two sources that differ only in their odd bytes."""
    for name, idle, cut in (("old", 100, "6869E29C"), ("new", 5, "6869E29C"), ("other", 5, "6869E29D")):
        home.add(name, idle)
        text = f"CAST(X'{cut}' AS TEXT)"
        home.sql(f"UPDATE sessions SET source = {text}, model = {text}, title = id || ' ' || {text} WHERE id = ?", name)
        home.sql(
            f"UPDATE messages SET content = content || ' ' || {text}, tool_name = {text} WHERE session_id = ?", name
        )
    return home


def test_the_modules_report_it_and_undo_gives_the_bytes_back(odd, tmp_path):
    before, common = odd.rows(), {"homes": [odd], "now": NOW}
    results, output = tasks(
        tmp_path,
        ("hermes_sessions_info", {**common, "titles": True}),
        ("hermes_sessions_facts", {**common, "gather_subset": "all"}),
        ("hermes_maintain", {**common, "facts": True}),
        ("hermes_sessions_info", {**common, "titles": True, "words": "old"}),
        ("hermes_restore", {**common, "run": "last"}),
        arguments=["--diff"],
    )
    assert not any(each.get("failed") for each in results), output
    info, facts, maintained, found, _restored = (each["stores"][0] for each in results)
    assert {(each["title"], each["source"]) for each in info["conversations"]} == {
        (f"{name} {SHOWN}", SHOWN) for name in odd.ids()
    }
    assert facts["by_source"] == {SHOWN: 3} and maintained["facts"]["by_source"] == {SHOWN: 2}
    assert [each["title"] for each in found["in_archives"]] == [f"old {SHOWN}"]
    assert odd.rows() == before


@pytest.mark.slow
def test_the_playbooks_write_their_report_and_metrics(odd, tmp_path):
    (tmp_path / "metrics").mkdir()
    play(tmp_path, "maintain.yml", homes=[odd], metrics_dir=tmp_path / "metrics")
    (metrics,) = (tmp_path / "metrics").iterdir()
    assert odd.ids() == {"new", "other"} and 'profile="default"} 2\n' in metrics.read_text()
    play(tmp_path, "report.yml", homes=[odd])
    assert any(SHOWN in path.read_text() for path in (tmp_path / "report").rglob("*.html"))


def test_the_engine_in_process_and_the_runner_show_the_same_text(odd):
    assert odd.ok("facts")["by_source"] == {SHOWN: 3}
    odd.ok(schedule="cron", prune_after="never", python=sys.executable)

    def runner(*arguments):
        return subprocess.run(
            [sys.executable, odd.folder / "maintenance/runner.pyz", *arguments], capture_output=True, check=True
        ).stdout

    assert f"old {SHOWN}\n" in runner("find", "old").decode()
    assert json.loads(runner("status", "--json"))["stores"][0]["by_source"] == {SHOWN: 3}


@pytest.mark.parametrize(
    ("command", "options"),
    [
        ("info", {"titles": True, "clusters": True}),
        ("export", {}),
        ("archive", {"older_than": 1}),
        ("backup", {}),
        ("compact", {}),
        ("retitle", {}),
        ("dream", {}),
        ("erase", {"match": {"ids": "old"}}),
    ],
)
def test_every_other_command_works_and_answers_in_utf8(odd, command, options):
    assert json.dumps(odd.ok(command, **options), ensure_ascii=False).encode()
