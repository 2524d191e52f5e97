"""A real gateway keeps taking turns through a run."""

import threading

import pytest

from tests.support.gateway import gateway
from tests.support.homes import Home
from tests.support.playbooks import tasks
from tools import hermes_envs

pytestmark = pytest.mark.slow


def test_every_turn_before_during_and_after_a_run_is_stored_and_searchable(tmp_path):
    home = Home(tmp_path / "home")
    home.path.unlink()
    hermes_envs.make_store(home.folder, 150)
    words, finished = [], threading.Event()

    def talk():
        words.append(f"turnword{len(words)}x")
        live.turn("chat", words[-1])

    def keep_talking():
        while not finished.is_set():
            talk()

    with gateway(home) as live:
        talk()
        talker = threading.Thread(target=keep_talking)
        talker.start()
        try:
            (facts, result), _output = tasks(
                tmp_path,
                ("hermes_sessions_facts", {"homes": [home]}),
                ("hermes_maintain", {"homes": [home], "prune_after": 12}),
            )
        finally:
            finished.set()
            talker.join()
        talk()
        assert words[0] in live.model.bodies[-1] or words[0] in live.model.bodies[-2]

    (store,) = result["stores"]
    assert facts["stores"][0]["python"].startswith(str(hermes_envs.python().parent))
    assert live.pid in [each["pid"] for each in facts["stores"][0]["holders"]]
    assert store["pruned"] > 100 and store["strategy"]["held"] and store["bytes_after"] < store["bytes_before"] / 2
    stored = [row[0] for row in home.sql("SELECT content FROM messages WHERE session_id = 'chat' ORDER BY id")]
    assert stored == [text for word in words for text in (word, f"reply to {word}")] and len(words) > 3
    assert home.hermes(f"result = [len(db.search_messages(word)) for word in {words!r}]") == [2] * len(words)
    home.assert_sound()
