"""Chat servers and models as they really answer, behind the real SDK."""

import json

import pytest

pytest.importorskip("openai")

from plugins.module_utils._engine.model.errors import InputError
from plugins.plugin_utils._models.consultation import Consultation
from plugins.plugin_utils._models.endpoint import Endpoint, Unusable, read_embeddings, read_llm
from plugins.plugin_utils._models.llm import Model
from tests.support.model_server import model_server

TITLE = '{"title": "Move photos to Backblaze"}'
DRAFT = '{"title": "Only a first draft"}'
YES = {
    "same_task": True,
    "title": "Move photos to Backblaze",
    "goal": "",
    "decisions": [],
    "outcome": "",
    "open_items": [],
}


def titled(answer, times=1, **settings):
    with model_server(answer) as server:
        model = Model(Endpoint(server.url, "m", **settings))
        (title,) = {model.improve("retitle", {"digest": "x"})["title"] for _time in range(times)}
    return title, list(map(json.loads, server.bodies))


@pytest.mark.parametrize(
    "reply",
    [
        f"```json\n{TITLE}\n```",
        f"Here it is:\r\n```\r\n{TITLE}\r\n```\r\nAnything else?",
        f"<think>\nPerhaps {DRAFT}\n</think>\n\n```JSON\n{TITLE}```",
        f"Perhaps {DRAFT}</think>{TITLE}",
        f"[THINK]{DRAFT}[/THINK]{TITLE}",
        '{"title": "Move photos to Backblaze", "why": "no </think> here"}',
        [{"type": "thinking", "thinking": [{"type": "text", "text": DRAFT}]}, {"type": "text", "text": TITLE}],
    ],
)
def test_the_answer_is_found_in_its_wrapping(reply):
    assert titled(lambda _request: reply)[0] == "Move photos to Backblaze"


@pytest.mark.parametrize("reply", [f"<think>{DRAFT}", f"<think>{DRAFT}</think>", f"{DRAFT} or {TITLE}", "", None])
def test_a_draft_or_two_answers_are_no_answer(reply):
    with pytest.raises(Unusable, match="not valid JSON"):
        titled(lambda _request: reply)


def test_the_limit_is_sent_under_the_name_that_ollama_reads_and_leaves_room_to_think():
    def thinker(request):
        return TITLE if request["max_tokens"] > 3000 else (200, "", "length")

    assert titled(thinker)[0]
    with pytest.raises(Unusable, match=r"raise max_tokens \(800\)"):
        titled(thinker, max_tokens=800)


@pytest.mark.parametrize(
    ("refused", "status", "said", "requests"),
    [
        ('"max_tokens"', 400, "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.", 3),
        ("8192", 400, "max_tokens is too large: 8192. This model supports at most 4096 completion tokens", 3),
        ("8192", 400, "'max_tokens' or 'max_completion_tokens' is too large. The context length is 4096", 4),
        ('"json_schema"', 400, "This response_format type is unavailable now", 3),
        ('"json_schema"', 422, "Unprocessable Entity", 3),
        ('"response_format"', 500, "response_format is not implemented", 4),
    ],
)
def test_what_a_server_refuses_is_not_sent_again(refused, status, said, requests):
    def server(request):
        return (status, said, None) if refused in json.dumps(request) else TITLE

    _title, sent = titled(server, times=2)
    assert len(sent) == requests and sent[-1] == sent[-2]
    with pytest.raises(Unusable, match="max_calls"):
        titled(server, max_calls=1)


def test_a_limit_that_was_set_is_never_dropped():
    with pytest.raises(Unusable, match="refuses max_tokens: 9000"):
        titled(lambda _request: (400, "max_tokens is too large", None), max_tokens=9000)


def entry(ids, **more):
    return {"store": "s", "sessions": [{"id": each} for each in ids], "digest": ids, "score": 0.5, **more}


def test_a_model_that_always_agrees_cannot_chain_pairs():
    pairs = [entry(ids, tier="likely", enabled=False) for ids in ("xy", "bc", "cd", "ae", "de")]
    with model_server(
        lambda request: '{"same_task": false}' if request["messages"][-1]["content"] == "xy" else json.dumps(YES)
    ) as server:
        consultation = Consultation(Endpoint(server.url, "m"), "compact")
        found = consultation.of([*pairs, entry("ab")])
    assert [each["digest"] for each in found if each.get("enabled", True)] == ["ab", "bc", "de"]
    assert "different tasks" in found[1]["note"] and len(found) == 6 and len(server.bodies) == 4


def test_a_server_that_is_down_is_given_up():
    with model_server() as server:
        consultation = Consultation(Endpoint(server.url, "m"), "compact")
    assert consultation.of([entry(str(at)) for at in range(9)]) == [] and consultation.model.chat.calls == 3
    assert [each["reason"] for each in consultation.left_alone] == ["the model's server could not be reached"] * 9


def test_settings_as_people_write_them():
    assert read_llm({"Base-URL": " http://h ", "MODEL": "m", "Max Tokens": " 4096 "}).max_tokens == 4096
    assert read_embeddings(' {"Model": " a/b\\r\\n"}').model == "a/b" and "multilingual" in read_embeddings({}).model
    for wrong in (
        {"base_url": "http://h"},
        {"api_key": "hush"},
        {"base_url": "h", "model": "m"},
        {"modle": "m"},
        "hush",
    ):
        with pytest.raises(InputError) as raised:
            read_embeddings(wrong)
        assert "hush" not in str(raised.value)
