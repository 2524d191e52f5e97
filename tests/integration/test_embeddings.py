"""Embeddings through Ansible: a real local model, and a server behind the real SDK."""

import json
import re
import stat

import pytest
import yaml

from plugins.plugin_utils._models.closeness import NEAR_MISSES
from tests.support import embedded, gateway
from tests.support.homes import NOW
from tests.support.model_server import model_server
from tests.support.playbooks import play, tasks
from tests.support.tasks import restarted, restated, unrelated
from tools import embedding_model
from tools.hermes_envs import ROOT

pytestmark = pytest.mark.slow

LOCAL = {"model": embedding_model.NAME}
KEY = "key-of-the-model-" + "1a2b3c4d"


def test_a_person_switches_a_likely_pair_on(home, tmp_path):
    restarted(home), restated(home)
    others, path = unrelated(home), tmp_path / "hermes-proposals/proposals.yml"

    def compact(*arguments):
        settings = {"cwd": tmp_path, "env": embedded.OFFLINE, "homes": [home], "embeddings": LOCAL}
        return play(tmp_path, ROOT / "compact.yml", *arguments, **settings).output

    output = compact("--check", "-vvv")
    assert "merge 3 sessions" in output and "1 likely pair" in output and "overheats" not in output
    _sure, likely = yaml.safe_load(path.read_text())["hosts"]["localhost"]["compact"]["entries"]
    assert likely["enabled"] is False and 0 < likely["score"] < 1 and "meaning" in likely["reason"]
    assert re.search(r"- My laptop overheats.*\n *- Notebook gets", path.read_text())
    (cache,) = (tmp_path / ".cache/hermes_ops.sessions/vectors").iterdir()
    assert stat.S_IMODE(cache.stat().st_mode) == 0o600 and b"laptop" not in cache.read_bytes()

    path.write_text(path.read_text().replace("enabled: false", "Enabled: Yes"))
    assert "merged 5 sessions" in compact() and len(home.ids() - set(others)) == 2
    home.assert_sound()


def test_unreviewed_only_a_model_confirms_and_a_second_run_embeds_what_changed(home, tmp_path):
    pair, _others = restated(home), unrelated(home)
    reply = {
        "same_task": True,
        "title": "Cool the hot laptop",
        "goal": "",
        "decisions": [],
        "outcome": "",
        "open_items": [],
    }
    with model_server(lambda _request: f"<think>Yes.</think>```json\n{json.dumps(reply)}\n```") as model:
        plain = {"homes": [home], "now": NOW, "embeddings": LOCAL}
        steps = [plain, {**plain, "llm": {"base_url": model.url, "model": "m"}}, plain]
        (first, second, third), output = tasks(
            tmp_path, *(("hermes_compact", each) for each in steps), env=embedded.OFFLINE
        )
    assert [(each["embedded"], each["likely"], each["changed"]) for each in (first, second, third)] == [
        (4, 1, False),
        (0, 0, True),
        (1, 0, False),
    ]
    assert second["stores"][0]["ids"]["merged"] == pair and "1 likely pairs are not merged" in output


def test_a_server_gives_the_vectors(home, tmp_path):
    restated(home), unrelated(home)
    seen = {first: number for number, pair in enumerate(NEAR_MISSES) for first in pair}

    seconds = {second for _first, second in NEAR_MISSES}

    def embed(request):
        places = [
            seen.setdefault("hot" if re.search("overheats|extremely", each) else each, len(seen))
            for each in request["input"]
        ]
        return [
            [float(at == place) for at in range(64)] + [float(each in seconds)]
            for place, each in zip(places, request["input"])
        ]

    with model_server(embed) as server:
        served = {"base_url": server.url, "model": "m", "api_key": KEY}
        (result,), output = tasks(
            tmp_path, ("hermes_compact", {"homes": [home], "now": NOW, "embeddings": served}), arguments=["-vvv"]
        )
    assert (result["embedded"], result["likely"], result["changed"]) == (4, 1, False)
    assert set(server.keys) == {f"Bearer {KEY}"} and KEY not in output and "overheats" not in output


def test_vectors_go_with_the_last_conversations(home, tmp_path):
    restated(home), unrelated(home)
    compact = ("hermes_compact", {"homes": [home], "now": NOW, "embeddings": LOCAL})
    vectors = tmp_path / ".cache/hermes_ops.sessions/vectors"
    tasks(tmp_path, compact, env=embedded.OFFLINE)
    assert list(vectors.iterdir())
    prune = ("hermes_maintain", {"homes": [home], "now": NOW, "prune_after": 1})
    tasks(tmp_path, prune, compact, env=embedded.OFFLINE)
    assert not home.ids() and not list(vectors.iterdir())


def test_each_failure_is_one_message_and_nothing_is_merged(home, tmp_path):
    restarted(home)
    before, closed = home.rows(), f"http://127.0.0.1:{gateway.free_port()}"

    def messages(env, *settings):
        steps = (("hermes_compact", {"homes": [home], "now": NOW, "embeddings": each}) for each in settings)
        results, output = tasks(tmp_path, *steps, env=env)
        assert all(each["failed"] and "\n" not in each["msg"] for each in results) and KEY not in output
        return [each["msg"] for each in results]

    with model_server(lambda request: [[1.0]] if request["model"] == "few" else (401, f"bad {KEY}", None)) as server:
        faults = {
            "could not be reached": {"base_url": closed, "model": "m"},
            "check api_key": {"base_url": server.url, "model": "m", "api_key": KEY},
            "sent 1 vectors for": {"base_url": server.url, "model": "few"},
            "nobody/nothing could not be downloaded": {"model": "nobody/nothing"},
            "no ONNX weights": {"model": str(tmp_path)},
        }
        for words, message in zip(faults, messages({"HF_ENDPOINT": closed}, *faults.values()), strict=True):
            assert words in message
    assert "multilingual-MiniLM-L12-v2 could not be downloaded" in messages({"HF_HUB_OFFLINE": "1"}, {})[0]
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['fastembed'] = None")
    assert "pip install fastembed" in messages({"PYTHONPATH": str(tmp_path)}, LOCAL)[0]
    assert home.rows() == before
