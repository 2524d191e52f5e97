"""The commands of docs/upgrading-hermes.md, judged by real Hermes 0.16 and 0.19."""

import subprocess

import pytest

from tests.support import playbooks
from tests.support.homes import DAY, NOW, Home
from tests.support.remotes import Repository
from tools import hermes_envs

pytestmark = pytest.mark.slow


def chat(home, name):
    home.hermes(f"""
hermes_state.time.time = lambda: {NOW}
db.create_session({name!r}, "cli")
result = db.append_message({name!r}, "user", "about {name}")""")


def hermes(home, *arguments):
    command, environment = hermes_envs.python(home.schema).with_name("hermes"), hermes_envs.environment(home.folder)
    return subprocess.check_output([command, *arguments], env=environment, stdin=subprocess.DEVNULL, text=True)


def schema_of(home):
    return home.sql("SELECT version FROM schema_version")[0][0]


def test_a_fleet_is_upgraded_and_one_host_goes_back_a_week_later(tmp_path):
    repository = Repository(tmp_path / "repository")
    policy = {"remote": repository.remote(keep={"daily": 2}), "backup_count": 2}
    web1, web2 = homes = [Home(tmp_path / name / "home", 14) for name in ("web1", "web2")]
    before, after, settings, release = playbooks.commands_of("upgrading-hermes.md", tmp_path / "hosts.json")

    def follow(commands, day):
        shared = {**policy, "now": NOW + day * DAY, "report_dir": tmp_path / "report"}
        playbooks.inventory(tmp_path, **{each.folder.parent.name: {"homes": [each], **shared} for each in homes})
        return [playbooks.paste(tmp_path, f"cd {hermes_envs.ROOT} && {each}") for each in commands]

    for home in homes:
        chat(home, "lighthouse")
        home.write("config.yaml", "model:\n  default: earlier-model\n")
        home.write("memories/MEMORY.md", "It is day 0.")
    _backed_up, proved = follow(before, 0)
    assert proved.output.count("Copies proved to restore: 2 of 2") == 2 and not proved.changed
    assert all(home.ok("facts")["last_verified"] for home in homes)
    labelled = [each for home in homes for each in home.backups()]

    for home in homes:
        home.schema = 22
        hermes(home, "config", "set", "model.default", "later-model")
        chat(home, "harbour")
        for day in range(1, 8):
            home.add(f"day{day}", 0)
            home.write("memories/MEMORY.md", f"It is day {day}.")
            assert home.ok(now=NOW + day * DAY, backup_every="1h", **policy)["remote"]["sent"]
    assert [schema_of(home) for home in homes] == [22, 22]

    web1.schema, week, untouched = 14, web1.ids(), web2.files()
    replaced, _brought = follow(after, 7.1)
    assert "schema 14" in replaced.output and schema_of(web1) == 14 and web1.ids() == week

    files = web1.files()
    preview, of_a_memory = follow([settings[0], settings[0].replace("config.yaml", "memories")], 7.2)
    assert "-It is day 7." in of_a_memory.output and "+It is day 0." in of_a_memory.output
    assert preview.changed and "config.yaml in the snapshot of" in preview.output and web1.files() == files
    follow(settings[1:], 7.2)
    assert "earlier-model" in hermes(web1, "config", "show")
    assert "later-model" in next(web1.folder.glob("config.yaml.before-restore-*")).read_text()
    assert (web1.folder / "memories/MEMORY.md").read_text() == "It is day 7." and web2.files() == untouched
    for home in homes:
        for name in ("lighthouse", "harbour"):
            home.assert_hermes_works(name, name)
        home.assert_sound()
    assert [schema_of(home) for home in homes] == [14, 22]

    assert [each.exists() for each in labelled] == [True, True]
    follow(release, 8)
    assert [each.exists() for each in labelled] == [False, False]
