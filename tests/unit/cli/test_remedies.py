"""The engine's remedies name playbooks and modules. The command's user has neither."""

import ast
import re
import shlex
import sys
from pathlib import Path

import pytest

from plugins.module_utils import _engine
from plugins.module_utils._engine.cli import arguments, display
from plugins.module_utils._engine.config.commands import MODULES
from tests.support.console import typed
from tests.support.happenings import delete_in_hermes
from tools.hermes_envs import ROOT

PLAYBOOKS = "|".join(path.stem for path in (ROOT / "playbooks").glob("[a-z]*.yml"))
ANSIBLE = re.compile(
    rf"\b(({PLAYBOOKS})\.yml|{'|'.join(each.module for each in MODULES.values())}|hermes_maintenance_\w+)\b|--check\b"
)
NOT_FOR_THE_CONSOLE = (
    "cli/",
    "config/options.py",  # these three describe modules
    "model/results.py",
    "model/facts.py",
    "runtime/health/remedies.py",  # which names the command itself
    "model/reasons.py",  # only for a module that has no command
    "rules/text/topics.py",  # a page's heading
)


def messages():
    """Each text of the engine, with a word for what is filled in."""
    root = Path(_engine.__path__[0])
    for path in (
        each for each in root.rglob("*.py") if not str(each.relative_to(root)).startswith(NOT_FOR_THE_CONSOLE)
    ):
        nodes = list(ast.walk(ast.parse(path.read_text())))
        inner = {each.value for each in nodes if isinstance(each, ast.Expr)}
        inner.update(part for each in nodes if isinstance(each, ast.JoinedStr) for part in each.values)
        for node in (each for each in nodes if each not in inner):
            parts = node.values if isinstance(node, ast.JoinedStr) else [node] if isinstance(node, ast.Constant) else []
            text = "".join(str(each.value) if isinstance(each, ast.Constant) else "x1" for each in parts)
            if " " in text and ANSIBLE.search(text):
                yield text


def test_every_remedy_is_reworded_into_a_command_that_exists(monkeypatch):
    reworded = [display.reworded(each, "hermes-sessions") for each in messages()]
    assert len(reworded) > 30 and not [each for each in reworded if ANSIBLE.search(each)]
    for command in {found for each in reworded for found in re.findall(r"`(hermes-sessions [^`]*)`", each)}:
        monkeypatch.setattr(sys, "argv", shlex.split(command))
        if command != "hermes-sessions find":  # which the user gives words
            assert arguments.parse("hermes-sessions", "status")["verb"] == sys.argv[1]


def lose_the_chats(home):
    typed("backup")
    delete_in_hermes(home, *home.ids())


def empty_the_file(home):
    typed("backup")
    home.path.write_bytes(b"")


def age_the_runner(home):
    typed("schedule", "--prune-after", "never")
    typed("backup")
    path = home.folder / "maintenance/schedule.json"
    path.write_text(re.sub(r'"release": "[^"]*"', '"release": "1.0.0"', path.read_text()))


@pytest.mark.parametrize(
    ("trouble", "words", "status"),
    [
        (lambda home: None, "status", 0),
        (lambda home: None, "verify", 1),
        (lose_the_chats, "run", 0),
        (empty_the_file, "run", 1),
        (age_the_runner, "status", 0),
    ],
    ids=["no backup", "nothing to verify", "a loss", "an empty store", "an old runner"],
)
def test_the_remedy_ends_the_trouble(home, trouble, words, status):
    names = home.fill(20, 1, size=10)
    trouble(home)
    (remedy,) = set(re.findall(r"`hermes-sessions ([^`]*)`", typed(words, status=status).out))
    typed(*remedy.split(), answer="y\n")
    assert "`hermes-sessions" not in typed(words) and home.ids() == set(names)
