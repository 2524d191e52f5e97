"""Finding homes, profiles and Hermes's own Python."""

import os
import pwd
import sys

import pytest

from plugins.module_utils._engine.host import discovery, driver, interpreter
from tests.support.homes import Home, run


def paths(result):
    return [store["path"] for store in result["stores"]]


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """A machine with two accounts and one known layout, all under tmp_path."""
    accounts = [
        pwd.struct_passwd((name, "", 1000, 1000, "", str(tmp_path / name), "/bin/sh"))
        for name in ("one", "two", "gone")
    ]
    monkeypatch.setattr(pwd, "getpwall", lambda: accounts)
    monkeypatch.setattr(discovery, "LAYOUTS", (str(tmp_path / "opt/data"), str(tmp_path / "absent")))
    return tmp_path


def test_homes_of_every_account_the_environment_and_known_layouts_are_found(machine, monkeypatch):
    homes = [
        Home(machine / name)
        for name in ("custom", "one/.hermes", "one/.hermes-seat", "two/.hermes/profiles/only", "opt/data")
    ]
    (machine / "two/.hermes-cache").mkdir()
    (machine / "two/.hermes-history").touch()
    monkeypatch.setenv("HERMES_HOME", f"{machine}/custom/")
    result = run("facts", [])
    assert paths(result) == [str(home.path) for home in homes] and not result["warnings"]


def test_finding_nothing_is_a_warning(machine):
    result = run("maintain", [])
    assert "No Hermes store was found" in result["warnings"][0] and "failed" not in result


def test_a_named_home_that_does_not_exist_is_an_error_and_the_rest_still_run(home, tmp_path):
    home.add("a", 100)
    result = run("maintain", [tmp_path / "typo", home])
    assert result["failed"] and f"{tmp_path}/typo does not exist" in result["msg"]
    assert result["totals"]["pruned"] == 1


def test_profiles_are_globs_and_deleted_ones_are_left_out(home):
    work, workers, _play, _gone = (home.profile(name) for name in ("work", "workers", "play", "gone"))
    home.write("profiles/.deleted/gone", "deleted\n")
    assert len(paths(run("facts", [home]))) == 4
    assert paths(run("facts", [home], profiles=" WORK* ")) == [str(work.path), str(workers.path)]


def test_one_home_spelt_many_ways_is_maintained_once(home, tmp_path):
    (tmp_path / "link").symlink_to(home.folder)
    spellings = ["~/home", f"{home}/", f" {home} ", home.path, tmp_path / "link", f"{home}/../home"]
    for spelling in spellings:
        assert paths(run("facts", [spelling])) == [str(home.path)]
    assert paths(run("facts", spellings)) == [str(home.path)]


def test_a_profile_folder_or_a_database_means_that_store_alone(home):
    work = home.profile("work")
    assert paths(run("facts", [work])) == paths(run("facts", [work.path])) == [str(work.path)]
    assert paths(run("facts", [home.path])) == [str(home.path)]
    assert paths(run("facts", [work, home])) == [str(home.path), str(work.path)]


def test_the_worker_runs_under_the_python_in_the_home(home):
    python = home.folder / "hermes-agent/venv/bin/python"
    python.parent.mkdir(parents=True)
    python.symlink_to("/usr/bin/python3")
    assert driver.run("facts", {"homes": [str(home)]}, False)["stores"][0]["python"] == str(python)


def test_a_launcher_script_leads_to_hermes_python(home, tmp_path):
    python = tmp_path / "code/venv/bin/python"
    python.parent.mkdir(parents=True)
    python.symlink_to("/usr/bin/python3")
    (tmp_path / ".local/bin").mkdir(parents=True)
    (tmp_path / ".local/bin/hermes").write_text(f'#!/usr/bin/env bash\nexec "{python.parent}/hermes" "$@"\n')
    assert interpreter.choose(str(home), None) == str(python)
    os.chmod(python.parent, 0o777)
    assert interpreter.choose(str(home), None) != str(python)


@pytest.mark.parametrize("python", ["/bin/false", "/nowhere/python"])
def test_a_worker_that_cannot_run_fails_its_home_with_a_remedy(home, python):
    result = driver.run("maintain", {"homes": [str(home)], "python": python}, False)
    assert result["failed"] and python in result["msg"] and "python" in result["stores"][0]["reason"]


def test_the_worker_gives_the_same_result_as_the_engine_in_process(home):
    home.add("a", 100)
    options = {"homes": [str(home)], "now": "2026-06-01", "run_id": "same"}
    assert driver.run("maintain", {**options, "python": sys.executable}, True)["stores"] == [
        home.ok(check=True, run_id="same")
    ]
