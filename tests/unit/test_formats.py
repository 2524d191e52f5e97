"""Files in every released format keep opening. The samples in tests/data/format-1 are never regenerated."""

import shutil
from pathlib import Path

from tests.support.homes import DAY, NOW, Home

SAMPLES = Path(__file__).parents[1] / "data/format-1"


def test_archives_holds_and_state_of_format_1_still_work(tmp_path):
    home = Home(tmp_path / "home", 14)
    shutil.copytree(SAMPLES, home.folder, dirs_exist_ok=True)
    assert home.ok("facts")["last_run"]["run"] == "second"
    assert home.exactly("restore", run="last")["ids"]["restored"] == ["chat"]
    assert home.sql("SELECT content, reasoning FROM messages ORDER BY id") == [("Привет", b"\x00\xff"), ("bulky " * 500, None)]
    assert home.exactly("restore", run="first")["ids"]["reopened"] == ["chat"]
    assert (home.folder / "sessions/chat.jsonl").read_text() == "a transcript"
    home.add("case", 200, title="LEGAL")
    assert home.ok(now=NOW + DAY)["spared"] == {"held": 1, "restored": 1}
