"""The collection as users get it: built, installed both ways, and on the oldest and newest ansible-core."""

import os
import shutil
import subprocess
import tarfile

import pytest

from tests.support import needs, playbooks
from tests.support.playbooks import play
from tools import hermes_envs
from tools.hermes_envs import ROOT

pytestmark = pytest.mark.slow


def call(scratch, *command, cwd=ROOT):
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=playbooks.environment(scratch),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(scope="module")
def tarball(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    call(folder, "ansible-galaxy", "collection", "build", "--output-path", folder)
    return next(folder.glob("*.tar.gz"))


def test_the_tarball_is_small_and_has_no_leftovers(tarball):
    with tarfile.open(tarball) as archive:
        names = archive.getnames()
    expected = {
        "MANIFEST.json",
        "FILES.json",
        "README.md",
        "LICENSE",
        "CHANGELOG.rst",
        "changelogs",
        "docs",
        "meta",
        "playbooks",
        "plugins",
        "roles",
    }
    assert {name.split("/")[0] for name in names} == expected
    assert (
        not [name for name in names if "__pycache__" in name or "collections" in name]
        and tarball.stat().st_size < 1_000_000
    )


@pytest.mark.parametrize("way", ["tarball", "git"])
def test_an_installed_collection_does_the_main_job_from_another_folder(home, tmp_path, tarball, way):
    source = tarball
    if way == "git":  # a repository of the working tree, so that what is not committed yet is tested too
        source = f"git+file://{tmp_path / 'repository'}"
        shutil.copytree(
            ROOT, tmp_path / "repository", symlinks=True, ignore=shutil.ignore_patterns(".*", "__pycache__", "dist")
        )
        for step in (
            ["init"],
            ["add", "."],
            ["-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-m", "test"],
        ):
            call(tmp_path, needs.program("git"), *step, cwd=tmp_path / "repository")
    call(tmp_path, "ansible-galaxy", "collection", "install", "--offline", source, cwd=tmp_path)
    home.add("old", 100)
    output = play(tmp_path, "hermes_ops.sessions.maintain", cwd=tmp_path, homes=[home]).output
    assert "pruned 1 session" in output and not home.ids() and (tmp_path / "report/report.html").exists()


def test_ansible_builder_accepts_the_execution_environment(tmp_path, tarball):
    shutil.copy(ROOT / "execution-environment.yml", tmp_path)
    (tmp_path / "dist").mkdir()
    shutil.copy(tarball, tmp_path / "dist")
    call(tmp_path, "ansible-builder", "create", cwd=tmp_path)
    assert (tmp_path / "context/_build/collection" / tarball.name).exists()


@pytest.mark.parametrize("release", hermes_envs.ANSIBLE_RELEASES)
def test_the_main_job_runs_on_the_oldest_and_newest_ansible_core(home, tmp_path, release):
    program = hermes_envs.ansible(release)
    needs.need(program, f"Python {hermes_envs.ANSIBLE_RELEASES[release]} for ansible-core {release}")
    home.add("old", 100, open=True)
    options = {"homes": [home], "program": (str(program),), "env": {"PATH": f"{program.parent}:{os.environ['PATH']}"}}
    assert "- archived, pruned: old" in play(tmp_path, "maintain.yml", "--check", "--diff", **options).output
    assert "pruned 1 session" in play(tmp_path, "maintain.yml", **options).output
    assert play(tmp_path, "maintain.yml", **options).changed == 0
    assert "Restored 1 session" in play(tmp_path, "restore.yml", run="last", **options).output
    assert (
        "merged" not in play(tmp_path, "compact.yml", "--check", proposals=tmp_path / "proposals.yml", **options).output
    )


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"prune_afer": 3}, "did you mean hermes_maintenance_prune_after"),
        ({"older_than": 3}, "The age is hermes_maintenance_prune_after"),
        ({"prune_after": "3m"}, "minutes or months"),
        ({"prune_after": True}, "is a boolean"),
        ({"match": {"source": "cron"}}, "cannot narrow maintenance"),
    ],
)
def test_the_usual_mistakes_are_refused_and_change_nothing(home, tmp_path, variables, words):
    home.add("old", 100)
    before = home.files()
    assert (
        words in play(tmp_path, "maintain.yml", homes=[home], expect=2, **variables).output and home.files() == before
    )


def test_a_value_that_ansible_cuts_at_a_space_is_refused_and_a_quoted_one_is_read_whole(home, tmp_path):
    home.add("old", 100)
    home.add("older", 200)
    cut = play(tmp_path, "maintain.yml", "-e", "hermes_maintenance_prune_after=6 months", homes=[home], expect=2)
    whole = play(tmp_path, "maintain.yml", "--diff", "-e", "hermes_maintenance_prune_after='6 months'", homes=[home])
    assert "cut it there" in cut.output and "prune_after 180d" in whole.output and home.ids() == {"old"}


def test_yaml_own_dates_and_the_action_group_reach_the_modules(home, tmp_path):
    home.add("old", 100)
    home.add("new", 10)
    (tmp_path / "play.yml").write_text(f"""
- hosts: localhost
  gather_facts: false
  module_defaults:
    group/hermes_ops.sessions.hermes: {{homes: {home}}}
  tasks:
    - hermes_ops.sessions.hermes_prune:
        now: 2026-06-01 00:00:00
        match: {{active_before: 2026-05-01}}
""")
    play(tmp_path, tmp_path / "play.yml", env={"ANSIBLE_COLLECTIONS_PATH": str(ROOT / "collections")})
    assert home.ids() == {"new"}
