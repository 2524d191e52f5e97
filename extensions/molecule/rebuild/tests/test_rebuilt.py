import json
import shlex
import sqlite3
from contextlib import closing

import pytest

testinfra_hosts = ["ansible://web2"]

HOMES = {"homes": ["~/.hermes"]}


def cells(path):
    with closing(sqlite3.connect(f"file:{path}?immutable=1", uri=True)) as store:
        tables = store.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE '%fts%'")
        return {name: store.execute(f"SELECT rowid, * FROM {name}").fetchall() for (name,) in tables.fetchall()}


def module(host, name, **options):
    return host.ansible(f"hermes_ops.sessions.{name}", json.dumps({**HOMES, **options}), check=False)["stores"]


@pytest.mark.parametrize("profile", ["", "profiles/work/"])
def test_every_cell_is_equal(host, profile):
    expected = cells(f"{host.ansible.get_variables()['expected_folder']}/{profile}state.db")
    assert len(expected["messages"]) > 3 and cells(f"{host.user().home}/.hermes/{profile}state.db") == expected
    assert host.check_output("hostname; find ~/.hermes ! -user hermes") == "web2"


def test_real_hermes_resumes_and_searches(host):
    code = (
        "import hermes_state; db = hermes_state.SessionDB(); "
        "print(db.get_messages_as_conversation('chat')[0]['content'], db.search_messages('walrus')[0]['session_id'])"
    )
    python = host.ansible.get_variables()["hermes_maintenance_python"]
    assert host.check_output(shlex.join([python, "-I", "-c", code])) == "a walrus chat"


def test_real_hermes_has_its_memory_its_skill_and_its_job_and_goes_on_with_a_chat(host):
    """The stand-in model answers with the telling words that it was sent."""
    hermes = host.ansible.get_variables()["hermes_command"]
    assert "tusk-care" in host.check_output(f"{hermes} skills list")
    assert "ice-report" in host.check_output(f"{hermes} cron list")
    assert "I was sent: Spitsbergen." in host.check_output(f"{hermes} chat -Q -q 'Where do I live?'")
    assert "walrus." in host.check_output(f"{hermes} chat -Q --resume chat -q 'Which animal was it?'")


def test_the_hold_holds_and_an_archived_conversation_restores(host):
    assert [
        each["spared"]["held"] for each in module(host, "hermes_prune", older_than="90d", match={"ids": ["held"]})
    ] == [1, 1]
    assert [each["restored"] for each in module(host, "hermes_restore", ids=["old"])] == [1, 1]


def test_the_erased_person_stays_out(host):
    variables = host.ansible.get_variables()
    stores = module(
        host,
        "hermes_restore",
        missing=True,
        remote=variables["hermes_maintenance_remote"],
        at=variables["hermes_maintenance_now"],
    )
    assert [(each["status"], each["restored"]) for each in stores] == [("ok", 0)] * 2
    assert host.run("grep -r 'question about ann' ~/.hermes").rc == 1
