"""Spellings and secrets on their way through each Ansible release: the role's validation, the module's, the policy
file.
"""

import json
import shutil
import subprocess

import pytest

from tests.support import needs
from tests.support.homes import Home
from tests.support.playbooks import environment, play
from tools import hermes_envs
from tools.hermes_envs import ROOT

pytestmark = pytest.mark.slow

SPELLED = r"""
hermes_maintenance_vacuum: no
hermes_maintenance_orphans: " Report "
hermes_maintenance_service_action: off
hermes_maintenance_prune_after: 30
hermes_maintenance_max_lock: 2.5
hermes_maintenance_max_delete: 1000
hermes_maintenance_now: 2026-06-01
hermes_maintenance_gather_subset: Storage
hermes_maintenance_redact_personal: EMAIL, ip
hermes_maintenance_redact_patterns: 'x{2,3}'  # one pattern, whatever commas it has
hermes_maintenance_retention: '[{"name": "c", "match": {"min_messages": 500}, "delete_after": 7}]'
hermes_maintenance_overrides: {profiles: work, retention: {match: {started_after: 2026-01-01}, delete_after: 1}}
hermes_maintenance_match: ""
"""
ADDED = """    vault: Any = option(Kind(lambda value: values.mapping(value, ("place", "password", "env")), "dict"),
        None, "A.", ("password", "env"))
    pin: str | None = option(kinds.TEXT, None, "B.", secret=True)
    deliver: str"""


@pytest.fixture(params=[None, *hermes_envs.ANSIBLE_RELEASES])
def program(request):
    found = hermes_envs.ansible(request.param) if request.param else "ansible-playbook"
    if not found:
        pytest.skip("this machine has no Python for that release")
    return str(found)


def run(scratch, program, steps, *arguments, collections=ROOT / "collections"):
    (scratch / "play.json").write_text(
        json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": steps}], default=str)
    )
    env = {"ANSIBLE_COLLECTIONS_PATH": str(collections)}
    return play(scratch, scratch / "play.json", *arguments, program=(program,), env=env, now=None).output


def test_spellings_pass_the_role_and_the_module_without_a_warning(tmp_path, program):
    home = Home(tmp_path / "hermes")
    home.add("old", 40)
    home.add("new", 20)
    (tmp_path / "secret").write_text("opens\n")
    vault = ["--vault-password-file", str(tmp_path / "secret")]
    command = ["ansible-vault", "encrypt_string", *vault, "sk-never-shown"]
    key = subprocess.run(
        command, env=environment(tmp_path), stdin=subprocess.DEVNULL, capture_output=True, text=True, check=True
    ).stdout
    # The templates of 2.16 turn a dictionary with a bare date in it into Python's text for it.
    spelled = SPELLED.replace("2026-01-01", "'2026-01-01'") if "ansible-2.16" in program else SPELLED
    (tmp_path / "spelled.yml").write_text(
        f"{spelled}hermes_maintenance_homes: {home.folder}\nhermes_maintenance_llm:\n  api_key: {key}\n"
    )
    role = {"ansible.builtin.include_role": {"name": "hermes_ops.sessions.hermes_maintenance"}}
    refused = [
        {"hermes_ops.sessions.hermes_maintain": {"homes": home.folder, **each}, "ignore_errors": True}
        for each in ({"prune_after": False}, {"vacuum": "often"})
    ]
    output = run(tmp_path, program, [role, *refused], "-vvv", "-e", f"@{tmp_path / 'spelled.yml'}", *vault)
    assert set(home.ids()) == {"new"} and "The arg spec validation passed" in output and "sk-never-shown" not in output
    assert "prune_after: false is a boolean" in output and "vacuum: unknown value 'often'" in output
    unrelated = (
        "inventory",
        "hosts list",
        "mapping for `action`",
    )  # the last is about 2.16's own task that validates a role
    assert not [
        line for line in output.splitlines() if "WARNING" in line and not any(each in line for each in unrelated)
    ]


@pytest.mark.parametrize("term", ["2026-01-01", "4711"])
def test_one_unquoted_date_or_number_stands_for_a_list_of_texts(tmp_path, program, term):
    home = Home(tmp_path / "hermes")
    home.add("old", 400, messages=[f"it was {term} then"])
    (tmp_path / "one.yml").write_text(
        f"hermes_maintenance_verify_terms: {term}\nhermes_maintenance_redact_patterns: {term}\n"
    )
    arguments = ("-e", f"@{tmp_path / 'one.yml'}")
    output = play(tmp_path, "maintain.yml", *arguments, program=(program,), homes=[home], expect=2).output
    assert "Validation of arguments failed" not in output and term in output and not home.ids()


def test_the_mark_alone_keeps_a_new_option_secret(tmp_path, program):
    needs.program("crontab")  # the module alone writes no line
    copy = tmp_path / "collections/ansible_collections/hermes_ops/sessions"
    for folder in ("plugins", "meta"):
        shutil.copytree(ROOT / folder, copy / folder)
    config = copy / "plugins/module_utils/_engine/config"
    for name, old, new in (
        ("options.py", "    deliver: str", ADDED),
        ("commands.py", "max_delete verify_terms", "vault pin max_delete verify_terms"),
    ):
        (config / name).write_text((config / name).read_text().replace(old, new))
    home = Home(tmp_path / "hermes")
    home.add("old1", 4000)
    options = {
        "homes": home.folder,
        "schedule": "cron",
        "pin": "hush-pin",
        "vault": {"place": "default", "Password": "hush\\'word", "env": {"A": "hush-env", "B": "1"}},
        "overrides": json.dumps(
            [{"profiles": "work", "PIN": "hush", "vault": json.dumps({"place": "there", "password": "hush-2"})}]
        ),
    }
    wrong = [
        {"vault": "password=hush"},
        {"pin": ["hush"]},
        {"overrides": '[{"pin": "hush"'},
        {"overrides": {"homes": "/a", "pni": "hush"}},
    ]
    steps = [
        {"hermes_ops.sessions.hermes_maintain": {**options, **each}, "ignore_errors": bool(each)}
        for each in ({}, *wrong)
    ]
    output = run(tmp_path, program, steps, "-vvv", "--diff", collections=tmp_path / "collections")
    assert "hush" not in output and "ignored=4" in output
    assert '"old1"' in output and '"profile": "default"' in output
    holding = [path.name for path in home.folder.rglob("*") if path.is_file() and b"hush" in path.read_bytes()]
    assert holding == ["credentials.json"]
    policy = json.loads((home.folder / "maintenance/policy.json").read_text())["options"]
    assert policy == {"vault": {"place": "default"}, "overrides": [{"profiles": ["work"], "vault": {"place": "there"}}]}
