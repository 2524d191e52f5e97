"""`make test-model URL=...`: whatever a real model answers, the store is sound and no proposal is lost."""

import os

from tests.support.homes import NOW
from tests.support.playbooks import tasks
from tests.support.tasks import OTHERS, restarted


def test_a_real_model_merges_retitles_and_indexes(home, tmp_path):
    assert os.environ.get("HERMES_TEST_MODEL_URL"), (
        "give the server's address: make test-model URL=http://127.0.0.1:8080/v1"
    )
    llm = {
        "base_url": os.environ["HERMES_TEST_MODEL_URL"],
        "model": os.environ.get("HERMES_TEST_MODEL") or "local",
        "timeout": 300,
    }
    llm["api_key"] = os.environ.get("HERMES_TEST_MODEL_KEY", "")
    restarted(home)
    for number, messages in enumerate(OTHERS):
        home.add(f"untitled{number}", 5, messages=messages)
    steps = {"hermes_compact": "created", "hermes_retitle": "retitled", "hermes_dream": "indexed"}
    results, _output = tasks(tmp_path, *((module, {"homes": [home], "now": NOW, "llm": llm}) for module in steps))
    for (module, key), result in zip(steps.items(), results):
        reasons = [each["reason"] for each in result["left_alone"]]
        print(f"\n{module}: {result['model_calls']} calls, {result['totals'][key]} {key}, left alone: {reasons}")
        assert result["model_calls"] == result["totals"][key] + len(reasons) > 0 and not any(
            "server" in each for each in reasons
        )
    print(home.sql("SELECT id, title FROM sessions"))
    home.assert_sound()
