"""The remote over SFTP and S3, under Ansible, and from a schedule."""

import json
import shlex
import shutil

import pytest

from tests.support import needs, playbooks
from tests.support.gateway import configure
from tests.support.homes import DAY, NOW, Home
from tests.support.machine import machine
from tests.support.model_server import model_server
from tests.support.playbooks import play
from tests.support.remotes import PASSWORD, VERSIONS, Repository, rest_server, s3_server
from tools import hermes_envs

pytestmark = pytest.mark.slow


def there_and_back(home, repository):
    """The repository is made, takes two snapshots, forgets one, and gives the store back."""
    remote = repository.remote(keep={"daily": 1})
    home.add_all([("old", 100, {}), ("chat", 1, {})])
    assert home.ok(remote=remote)["remote"]["created"]
    home.add("later", 1)
    second = home.ok(remote=remote, now=NOW + DAY)
    assert not second["remote"]["error"] and len(second["snapshots_forgotten"]) == 1
    before = home.rows()
    home.path.unlink()
    shutil.rmtree(home.folder / "session-archive")
    assert "#" in home.ok("restore", remote=remote, database="last")["database"] and home.rows() == before
    assert home.ok("restore", remote=remote, ids="old")["restored"] == 1


@pytest.mark.parametrize("version", VERSIONS)
def test_sftp(home, public_path, tmp_path, version):
    repository = Repository(public_path / "vault/repository", version, empty=False)
    with machine(public_path, "vault") as host:
        reach = host.start_sshd()
        ssh = home.write(
            "../bin/ssh",
            f"#!/bin/sh\nexec {needs.program('ssh')} -F none -i {reach['ansible_ssh_private_key_file']} "
            f'{reach["ansible_ssh_common_args"]} "$@"\n',
        )
        ssh.chmod(0o755)
        repository.address = f"sftp://vault@127.0.0.1:{reach['ansible_port']}/{repository.folder}"
        repository.env["PATH"] = f"{tmp_path}/bin:{repository.env['PATH']}"
        there_and_back(home, repository)
    assert "cannot be reached" in home.ok(remote=repository.remote())["remote"]["error"]


def test_s3(home, tmp_path):
    repository = Repository(tmp_path / "weed", "0.18", empty=False)
    with s3_server(repository):
        there_and_back(home, repository)
        wrong = repository.remote(env={**repository.env, "AWS_SECRET_ACCESS_KEY": "not-the-secret-key"})
        assert "refuses these credentials" in home.ok(remote=wrong)["remote"]["error"]


def test_no_secret_is_shown_or_kept_in_the_policy_and_the_runner_still_has_them(public_path, tmp_path):
    repository, login, key = Repository(tmp_path / "repository"), "a-login-secret", "a-cloud-secret"
    with machine(public_path, "agent") as host, rest_server(repository, login=login):
        home = Home(public_path / "agent/.hermes")
        home.profile("work").add("old", 100)
        host.give(home.folder, "agent")
        remote = repository.remote(env={"AWS_SECRET_ACCESS_KEY": key})
        options = {"homes": [home], "schedule": "cron", "program": host.playbook, "remote_install": True}
        options.update(remote=remote, overrides=[{"profiles": "work", "remote": {**remote, "keep": {"daily": 1}}}])
        output = play(tmp_path, "maintain.yml", "-vvv", "--diff", **options).output
        assert output.count("Remote: new snapshot") >= 2
        output += play(tmp_path, "maintain.yml", "-vvv", **{**options, "remote": {**remote, "kep": 1}}, expect=2).output
        home.add("later", 1)
        runner = ["setpriv", "--reuid", host.uids["agent"], "/usr/bin/python3", home.folder / "maintenance/runner.pyz"]
        sent = host.run("env", f"HOME={home.folder.parent}", *runner, "backup", "--json").stdout
        assert [each["remote"]["sent"] for each in json.loads(sent)["stores"]] == [True, True]
        snapshots = repository.restic("dump", "--no-lock", "--tag", "part=files", "latest", "/")
    credentials = home.folder / "maintenance/credentials.json"
    kept = [path for top in (home.folder, tmp_path / "report") for path in top.rglob("*") if path.is_file()]
    everything = b"".join(
        [output.encode(), sent.encode(), snapshots, *(each.read_bytes() for each in kept if each != credentials)]
    )
    assert not any(secret.encode() in everything for secret in (PASSWORD, login, key))
    assert credentials.stat().st_mode & 0o777 == 0o600


def test_hosts_that_begin_together_share_one_new_repository(tmp_path):
    repository = Repository(tmp_path / "repository", empty=False)
    hosts = {name: {"hermes_maintenance_homes": [str(Home(tmp_path / name))]} for name in "abc"}
    reach = {"ansible_connection": "local", "ansible_python_interpreter": "/usr/bin/python3"}
    (tmp_path / "inventory.json").write_text(json.dumps({"all": {"hosts": hosts, "vars": reach}}))
    played = play(tmp_path, "maintain.yml", "-i", tmp_path / "inventory.json", remote=repository.remote())
    assert played.output.count("Remote: new snapshot") == 3 and len(list((repository.folder / "keys").iterdir())) == 1
    refused = play(tmp_path, "rebuild.yml", "-i", tmp_path / "inventory.json", from_host="old", expect=2)
    assert "--limit" in refused.output


LESSONS = {
    "memory": {"action": "add", "target": "memory", "content": "The user lives on Spitsbergen."},
    "skill_manage": {
        "action": "create",
        "name": "tusk-care",
        "content": "---\nname: tusk-care\ndescription: Care for a tusk.\n---\n\nPolish it.\n",
    },
    "cronjob": {"action": "create", "name": "ice-report", "schedule": "0 9 * * *", "prompt": "Report on the ice."},
}


def learn_and_tell(request):
    if request["messages"][-1]["content"] == "Learn about the narwhal" and request.get("tools"):
        return 200, LESSONS, "tool_calls"
    return f"I was sent: {', '.join(word for word in ('Spitsbergen', 'walrus') if word in str(request['messages']))}."


def test_molecule_rebuilds_a_host_under_another_account_and_name(public_path, tmp_path):
    repository = Repository(tmp_path / "repository")
    for name in ("web1", "web2"):
        (public_path / name).mkdir()
    with (
        machine(public_path / "web1", "agent", name="web1") as old,
        machine(public_path / "web2", "nobody-else", "hermes", name="web2") as new,
        rest_server(repository),
        model_server(learn_and_tell) as model,
    ):
        home = Home(public_path / "web1/agent/.hermes")
        for each in (home, home.profile("work")):
            each.add_all([("old", 100, {}), ("held", 100, {}), ("ann", 1, {"user_id": "ann"})])
            each.add("chat", 1, messages=["a walrus", "noted"])
        variables = [f"{name}={value}" for name, value in configure(home, model).items() if "HOME" not in name]
        old.give(home.folder, "agent")
        inventory = tmp_path / "inventory.json"
        leaving, arriving = playbooks.commands_of("moving-an-agent.md", inventory)
        hosts = {
            "web1": {**old.start_sshd(), "ansible_user": "agent", "hermes_maintenance_homes": [str(home)]},
            "web2": {**new.start_sshd(), "ansible_user": "hermes", "hermes_maintenance_homes": ["~/.hermes"]},
        }
        shared = {
            "hermes_maintenance_remote": repository.remote(),
            "hermes_maintenance_python": str(hermes_envs.python()),
            "hermes_maintenance_now": NOW,
            "hermes_maintenance_schedule": "none",
            "hermes_maintenance_report_dir": str(tmp_path / "report"),
            "expected_folder": str(tmp_path),
            "hermes_command": shlex.join(["env", *variables, str(hermes_envs.python().with_name("hermes"))]),
            "commands_for_leaving": leaving,
        }
        inventory.write_text(json.dumps({"all": {"hosts": hosts, "vars": shared}}))
        playbooks.molecule(tmp_path, inventory, "6 passed", "--scenario-name", "rebuild", enter=old.enter)
        # Molecule has played the rebuild. By the page it now changes nothing, and the new host sends its own snapshots.
        again, maintained = (playbooks.paste(tmp_path, each, enter=old.enter) for each in arriving)
        assert not again.changed and maintained.output.count("Remote: new snapshot") == 2
