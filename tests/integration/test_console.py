"""The command as pip installs it, and recall inside real Hermes."""

import json
import os
import subprocess
import time
from pathlib import Path

import pytest
import yaml

from plugins.module_utils._engine.store.hermes import plugin
from tests.support import console, gateway, needs
from tests.support.console import typed
from tests.support.happenings import delete_in_hermes, opened
from tests.support.homes import DAY, NOW, Home
from tests.support.model_server import model_server, tool_call
from tools import hermes_envs

pytestmark = pytest.mark.slow

OLDEST = Path(os.environ.get("HERMES_SESSIONS_PYTHON39", "/var/tmp/hermes-sessions-python39/bin/python"))


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sources")
    return {"wheel": console.wheel(folder / "dist"), "git": console.git_url(folder / "repository")}


@pytest.mark.parametrize("version", ["3.9", "3.13"])
@pytest.mark.parametrize("way", ["wheel", "git"])
def test_two_commands_clean_a_store_and_a_third_reads_an_archived_chat(sources, tmp_path, way, version):
    needs.need(version != "3.9" or OLDEST.exists(), f"Python 3.9 at {OLDEST}, as .ci/run installs it")
    python = OLDEST if version == "3.9" else needs.program(f"python{version}")
    command = console.installed(tmp_path / "venv", python, sources[way])
    hermes_envs.make_store(tmp_path / ".hermes", 12)
    home = opened(tmp_path / ".hermes")
    ((name, text),) = home.sql("SELECT session_id, content FROM messages ORDER BY timestamp LIMIT 1")
    hermes = f"{hermes_envs.python().parent}:" if way == "git" else ""  # with it, the command goes on under its Python

    def call(*words):
        environment = {"HOME": str(tmp_path), "PATH": f"{hermes}/usr/bin:/bin"}
        done = subprocess.run([command, *words], env=environment, cwd="/", capture_output=True, text=True)
        assert done.returncode == 0 and not done.stderr, done.stdout + done.stderr
        return done.stdout

    size = home.path.stat().st_size
    assert "with 12 sessions" in call() and "(archived first)" in call("run", "--prune-after", "30d")
    assert name not in home.ids() and home.path.stat().st_size < size and text in call("show", name[:-1])
    used = json.loads(call("--json"))["stores"][0]["python"]
    assert used.startswith(hermes[:-1] or str(command.parent))
    assert {path.name.partition("-")[0] for path in tmp_path.glob("venv/lib/*/site-packages/*.dist-info")} <= {
        *("hermes_sessions", "pip", "setuptools")
    }
    assert home.hermes("result = db.session_count()") == len(home.ids())


def agent(request):
    """It searches, reads the first conversation, and says what it was told."""
    tools = {each["function"]["name"] for each in request.get("tools") or ()}
    told = [each["content"] for each in request["messages"] if each["role"] == "tool"]
    if "archive_search" not in tools:
        return f"I have {'only session_search' if 'session_search' in tools else 'no search'}."
    if not told:
        return tool_call("archive_search", query="walrus")
    hits = json.JSONDecoder().raw_decode(told[0])[0].get("results")
    if len(told) == 1 and hits:
        return tool_call("archive_search", session_id=hits[0]["session_id"], around=hits[0]["around"])
    return "I was told: " + " ".join(told)


class Hermes:
    def __init__(self, home, model):
        self.home, self.environment = home, gateway.configure(home, model)
        settings = home.folder / "config.yaml"
        settings.write_text("# mine\n" + yaml.safe_dump(json.loads(settings.read_text())))

    def __call__(self, *words):
        done = subprocess.run(
            [hermes_envs.python(self.home.schema).with_name("hermes"), *words],
            env=self.environment,
            cwd=self.home.folder.parent,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return " ".join(done.stdout.split())

    def chat(self, *flags):
        return self("chat", "-Q", *flags, "-q", "where does it live?")


@pytest.mark.parametrize("schema", hermes_envs.RELEASES)
def test_hermes_answers_from_a_pruned_chat_and_from_no_other(tmp_path, schema):
    home = Home(tmp_path / ".hermes", schema)
    sources = {"pruned": "cli", "sensitive": "signal", "erased": "cli", "expired": "slack", "deleted": "cli"}
    for name, source in sources.items():
        home.add(name, 100, source=source, messages=["where is the walrus?", f"On floe-{name}."])
    classes = [
        {"name": "secret", "match": {"source": "signal"}, "sensitive": True, "archive_keep": "50y"},
        {"match": {"source": "slack"}, "archive_keep": int((time.time() - NOW) / DAY) - 1},
    ]
    with model_server(agent) as model:
        hermes = Hermes(home, model)
        typed("run", "--recall", "--retention", json.dumps(classes))
        typed("erase", "erased", "--yes")
        typed("restore", "deleted")
        delete_in_hermes(home, "deleted")
        assert "On floe-pruned." in hermes.chat()
        assert [name for name in sources if f"floe-{name}" in "".join(model.bodies)] == ["pruned"]
        assert "I have no search" in hermes.chat("-t", "file")

        engine = home.folder / "maintenance/recall.pyz"
        engine.write_bytes(engine.read_bytes()[:5000])
        assert "The archives cannot be searched" in hermes.chat()
        (home.folder / "plugins" / plugin.NAME / "__init__.py").write_text("cut sh(")
        assert "only session_search" in hermes.chat()


def test_hermes_enables_it_where_we_do_not_edit_the_settings_and_we_take_it_away(tmp_path):
    home = Home(tmp_path / ".hermes")
    home.add("pruned", 100, messages=["where is the walrus?", "On the floe."])
    typed("run")
    with model_server(agent) as model:
        hermes = Hermes(home, model)
        gateway.configure(home, model)  # as JSON
        remedy = typed("recall", "on", status=1).out.split("`")[1]
        hermes(*remedy.split()[1:])
        assert "Nothing to do" in typed("recall", "on") and "On the floe." in hermes.chat()
        typed("recall", "off")
        assert "only session_search" in hermes.chat()
        assert yaml.safe_load((home.folder / "config.yaml").read_text())["plugins"]["enabled"] == []
