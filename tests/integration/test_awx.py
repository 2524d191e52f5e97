"""Jobs as AWX runs them: through ansible-runner."""

import csv
import html
import json
import socket
import sys
import tempfile

import ansible_runner
import pytest

from tests.support import playbooks
from tests.support.homes import NOW, Home
from tools.hermes_envs import ROOT

pytestmark = pytest.mark.slow


@pytest.fixture
def fleet(tmp_path):
    """The homes of three hosts. A fourth, `away`, is a port of this machine that refuses connections."""
    homes = {name: Home(tmp_path / f"{name} {{{{ 7*7 }}}}") for name in ("broken", "good", "later")}
    for home in homes.values():
        home.add("old", 100)
        home.add("recent", 40)
    homes["broken"].profile("corrupt").path.write_bytes(b"garbage" * 1000)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        lines = ["all:", "  hosts:"]
        for name, home in homes.items():
            local = f"ansible_connection: local, ansible_python_interpreter: {sys.executable}"
            lines.append(f"    {name}: {{{local}, hermes_maintenance_homes: [!unsafe '{home}']}}")
        away = (
            f"ansible_host: 127.0.0.1, ansible_port: {closed.getsockname()[1]}, hermes_maintenance_homes: "
            f"['{tmp_path}/none']"
        )
        (tmp_path / "hosts.yml").write_text("\n".join([*lines, f"    away: {{{away}}}", ""]))
        yield homes


def job(scratch, cmdline="", playbook="maintain", inherited=None, **survey):
    """Returns the status and the artifacts, having checked that all four reports agree with them."""
    answers = {"schedule": "keep", "report_dir": str(scratch / "report"), "now": str(NOW), **survey}
    done = ansible_runner.run(
        private_data_dir=tempfile.mkdtemp(dir=scratch),
        project_dir=str(ROOT),
        playbook=f"playbooks/{playbook}.yml",
        inventory=str(scratch / "hosts.yml"),
        cmdline=cmdline,
        extravars={
            **{f"hermes_maintenance_{name}": value for name, value in answers.items() if value is not None},
            **(inherited or {}),
        },
        envvars=playbooks.environment(scratch),
        quiet=True,
    )
    events = list(done.events)
    artifacts = next(each for each in events if each["event"] == "playbook_on_stats")["event_data"]["artifact_data"]
    assert artifacts, "\n".join(each.get("stdout", "") for each in events)
    published = artifacts["hermes_report"]
    files = {kind: (scratch / f"report/report.{kind}").read_text() for kind in ("json", "csv", "md", "html")}
    document, rows = json.loads(files["json"]), list(csv.DictReader(files["csv"].splitlines()))
    assert {key: document[key] for key in published} == published
    assert {row["host"] for row in rows} == published["hosts"].keys()
    assert sum(int(row["pruned"] or 0) for row in rows) == published["totals"]["pruned"]
    for row in rows:
        assert (
            all(row[key] in html.unescape(files["html"].replace("<wbr>", "")) for key in ("host", "path"))
            and f"\n| {row['host']} | " in files["md"]
        )
    assert files["md"].count("\n| ") - 1 == len(rows)
    return done.status, artifacts


def statuses(artifacts):
    return {name: host["status"] for name, host in artifacts["hermes_report"]["hosts"].items()}


def test_a_preview_and_the_job_that_applies_it_with_one_host_away_and_one_store_corrupt(fleet, tmp_path):
    status, preview = job(tmp_path, "--check", prune_after="60", backup="false", backup_count="2")
    assert status == "failed" and preview["hermes_maintenance_now"] == NOW and fleet["good"].ids() == {"old", "recent"}
    status, applied = job(tmp_path, inherited=preview, now=None, prune_after="60", backup="false", backup_count="2")
    assert status == "failed" and fleet["good"].ids() == {"recent"} and not fleet["good"].backups()
    for artifacts, mode in ((preview, "preview"), (applied, "run")):
        report = artifacts["hermes_report"]
        assert statuses(artifacts) == {"broken": "failed", "good": "ok", "later": "ok", "away": "unreachable"}
        assert (report["mode"], report["now"]) == (mode, NOW)
        assert [report["totals"][key] for key in ("stores", "failed", "pruned", "urgent")] == [4, 1, 3, 2]
        assert "{{ 7*7 }}" in report["hosts"]["broken"]["reason"]


@pytest.mark.parametrize("playbook", ["maintain", "report"])
def test_there_is_a_report_when_every_host_under_the_limit_fails(fleet, tmp_path, playbook):
    status, artifacts = job(tmp_path, "--limit away,broken", playbook)
    assert status == "failed" and statuses(artifacts) == {"broken": "failed", "away": "unreachable"}


@pytest.mark.parametrize(("first", "outcome"), [("broken", "failed"), ("away", "unreachable")])
def test_a_rolling_run_stops_after_a_failed_first_batch(fleet, tmp_path, first, outcome):
    status, artifacts = job(tmp_path, serial="1", hosts=f"{first},good,later")
    assert status == "failed" and statuses(artifacts) == {first: outcome, "good": "not run", "later": "not run"}
    assert fleet["good"].ids() == fleet["later"].ids() == {"old", "recent"}


def test_a_sound_rolling_run_reaches_every_host(fleet, tmp_path):
    status, artifacts = job(tmp_path, "--limit good,later", serial="50%", fail_on_urgent="true")
    assert status == "successful" and artifacts["hermes_report"]["totals"]["pruned"] == 2


def planned(scratch):
    """The artifacts of a preview whose container, with the plan's file, is gone."""
    status, artifacts = job(scratch, "--check --limit good,later", plan=str(scratch / "plan.json"), prune_after="60")
    (scratch / "plan.json").unlink()
    assert status == "successful" and artifacts["hermes_report"]["totals"]["pruned"] == 2
    return {"inherited": artifacts, "now": None, "plan": str(scratch / "plan.json")}


def test_an_apply_under_another_policy_or_for_another_host_is_refused(fleet, tmp_path):
    status, artifacts = job(tmp_path, "--limit good,broken", **planned(tmp_path), prune_after="30")
    reasons = {name: host["reason"] for name, host in artifacts["hermes_report"]["hosts"].items()}
    assert status == "failed" and 'prune_after was "60" and is "30"' in reasons["good"]
    assert "lacks broken" in reasons["broken"] and all(home.ids() == {"old", "recent"} for home in fleet.values())


def test_an_apply_deletes_only_what_was_planned(fleet, tmp_path):
    handed_on = planned(tmp_path)
    fleet["good"].add("due since", 200)
    status, _artifacts = job(tmp_path, "--limit good,later", **handed_on, prune_after="60 days")
    assert status == "successful" and (fleet["good"].ids(), fleet["later"].ids()) == (
        {"recent", "due since"},
        {"recent"},
    )


@pytest.mark.parametrize("trouble", ["limit", "hazard", "urgent"])
def test_a_tripped_canary_leaves_later_hosts_untouched(fleet, tmp_path, trouble):
    survey = {"limit": {"max_delete": "0"}, "hazard": {}, "urgent": {"fail_on_urgent": "yes", "disk_urgent": "0.001%"}}
    fleet["good"].path.chmod(0o400 if trouble == "hazard" else 0o600)
    before = fleet["later"].files()
    status, artifacts = job(tmp_path, serial=[1, "100%"], hosts="good,later", **survey[trouble])
    assert status == "failed" and statuses(artifacts)["later"] == "not run" and fleet["later"].files() == before
