"""Erase what a real gateway wrote, and compare the result with a search of our own."""

import json
import re
import subprocess
import time

import pytest

from tests.support import searching
from tests.support.gateway import configure, gateway, wait_for
from tests.support.homes import Home
from tests.support.irc import irc_server
from tests.support.model_server import tool_call
from tests.support.remotes import Repository
from tools import hermes_envs

pytestmark = pytest.mark.slow

PLANTED = rb"zq[a-z]+qz"
WORDS = {f"zq{each}qz" for each in ("chat", "reply", "stored", "delegate", "cron", "tool", "memory")}
ANSWERS = {
    "my parrot is called zqchatqz": "Noted, and its friend is zqreplyqz",
    "please remember it": tool_call("memory", action="add", target="user", content="Keeps a zqmemoryqz"),
    "please look it up": tool_call("terminal", command="printf 'zq%sqz' tool"),
    "please hand it over": tool_call("delegate_task", goal="Count the zqdelegateqz"),
}


def answer(request):
    last = request["messages"][-1]
    if last["role"] == "tool" or not request.get("tools"):
        return "Done"
    return next((reply for said, reply in ANSWERS.items() if str(last["content"]).endswith(said)), "Done")


def hermes(home, live, *arguments):
    command = [hermes_envs.python().with_name("hermes"), *arguments]
    done = subprocess.run(
        command, env=configure(home, live.model), cwd=home.folder, stdin=subprocess.DEVNULL, capture_output=True
    )
    assert done.returncode == 0, done
    return done.stdout.decode()


def respond(live, text, **more):
    return live.ask("POST", "/v1/responses", {"input": text, "store": True, **more})


def use(home):
    """Returns the ids of Ann's stored response and of Bob's."""
    with irc_server() as irc, gateway(home, **irc.variables) as live:
        live.model.answer = answer
        irc.say("bob", "my walrus needs a bath", until="Done")
        irc.say("ann", "my parrot is called zqchatqz", until="zqreplyqz")
        for text in list(ANSWERS)[1:]:
            irc.say("ann", text, until="Done")
        stored = [json.loads(respond(live, text)[1])["id"] for text in ("I live at zqstoredqz", "a walrus again")]
        created = hermes(home, live, "cron", "create", "every 1h", "Water the zqcronqz", "--name", "plants")
        hermes(home, live, "cron", "run", re.search(r"\b[0-9a-f]{12}\b", created)[0])
        wait_for(lambda: list(home.folder.glob("cron/output/*/*.md")), "the cron run", seconds=90)
        wait_for(lambda: home.sql("SELECT 1 FROM sessions WHERE source = 'subagent' AND ended_at"), "the delegate")
        hermes(home, live, "backup", "--quick")
        hermes(home, live, "backup", "--output", home.folder / "by-hermes.zip")
    return stored


def assert_named_exactly(result, found):
    """The bytes of a database are named only where no table explains them."""
    with_tables = {(path, inside) for path, inside, table, _word in found if table}
    expected = {each[:3] for each in found if each[2] or each[:2] not in with_tables}
    places = result["still_held_by"]["places"]
    assert {(each["path"], each["inside"], each["table"]) for each in places} == expected
    assert "unread" not in {each["kind"] for each in places} and result["erasure"]["complete"] == (not expected)


def test_the_words_are_in_exactly_the_places_that_are_named_and_hermes_has_forgotten(tmp_path):
    home, repository = Home(tmp_path / "home"), Repository(tmp_path / "repository")
    anns, bobs = use(home)
    home.ok("backup", remote=repository.remote(), now=time.time())

    def search():
        return searching.in_folders(PLANTED, home.folder) | searching.in_repository(PLANTED, repository, home.folder)

    assert {word for path, *_, word in search() if path == repository.address} == WORDS
    others = {name for (name,) in home.sql("SELECT session_id FROM messages WHERE content LIKE '%walrus%'")}
    chats = {name for (name,) in home.sql("SELECT id FROM sessions WHERE source != 'subagent'")} - others
    going = home.ids() - others
    options = {"match": {"ids": sorted(chats)}, "include_open": True, "min_idle": 0, "copies": "erase"}
    options.update(remote=repository.remote(), now=time.time())
    preview, result = home.ok("erase", check=True, **options), home.ok("erase", **options)

    assert set(result["ids"]["erased"]) == going and home.ids() == others and len(going) == 4
    assert_named_exactly(result, found := search())
    assert preview["still_held_by"] == result["still_held_by"]
    # The memory is in the prompt of Bob's later chat, and so in our copies of that. A cron job is no conversation.
    left = {f"{path}/{inside}" if inside else path for path, inside, _table, word in found if word != "zqmemoryqz"}
    assert all(
        re.search(r"(logs/\w+.log|cron/jobs.json|state-snapshots/.*|by-hermes.zip/.*)$", each) for each in left
    ), left

    with irc_server() as irc, gateway(home, **irc.variables) as live:
        assert [live.ask("GET", f"/v1/responses/{each}")[0] for each in (anns, bobs)] == [404, 200]
        assert respond(live, "go on", previous_response_id=anns)[0] == 404
        assert {live.ask("GET", f"/api/sessions/{name}/messages")[0] for name in going} == {404}
        irc.say("ann", "what did I say", until="reply to")
        for name in going:
            live.turn(name, "what did I say")
        assert set(re.findall(PLANTED.decode(), str(live.model.bodies))) == {"zqmemoryqz"}  # it is named, not edited
        irc.say("bob", "and what did I say", until="reply to")
        assert any("my walrus needs a bath" in body for body in live.model.bodies)
