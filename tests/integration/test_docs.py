"""The manual's examples are valid, its links lead somewhere, and nothing generated is stale."""

import re

import pytest
import yaml

from plugins.module_utils._engine.config.commands import COMMANDS, read_settings
from plugins.plugin_utils._models.endpoint import read_embeddings, read_llm
from plugins.plugin_utils._variables import ENTRY_POINTS, PREFIX, variables
from tools import generate
from tools.hermes_envs import ROOT

PAGES = [ROOT / "README.md", ROOT / "roles/hermes_maintenance/README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = {
    **{
        f"{page.relative_to(ROOT)} {at}": text
        for page in PAGES
        for at, text in enumerate(re.findall(r"```yaml\n(.*?)```", page.read_text(), re.DOTALL))
    },
    **{
        path.name: re.search(r'EXAMPLES = r"""(.*?)"""', path.read_text(), re.DOTALL)[1]
        for path in sorted(ROOT.glob("plugins/modules/*.py"))
    },
    "policy.yml": (ROOT / "docs/examples/policy.yml").read_text(),
}
MODULES = {f"hermes_ops.sessions.{command.module}": name for name, command in COMMANDS.items()}


def check_options(command, options):
    plain = {name: value for name, value in options.items() if not (isinstance(value, str) and "{{" in value)}
    assert options.keys() <= set(COMMANDS[command].options)
    read_settings(command, plain)
    for name, read in (("llm", read_llm), ("embeddings", read_embeddings)):
        if name in plain:
            read(plain[name])


def check(node):
    """Returns how many tasks and variables of ours it found."""
    if isinstance(node, list):
        return sum(map(check, node))
    if not isinstance(node, dict):
        return 0
    named = {key.removeprefix(PREFIX): value for key, value in node.items() if str(key).startswith(PREFIX)}
    assert named.keys() <= variables().keys()
    for command in ENTRY_POINTS.values():
        given = {name: value for name, value in named.items() if name in COMMANDS[command].options}
        if given and not COMMANDS[command].needs_one_of:
            check_options(command, given)
    tasks = [key for key in node if str(key).startswith("hermes_ops.sessions.")]
    for key in tasks:
        assert (ROOT / f"plugins/modules/{key.rpartition('.')[2]}.py").exists()
        if key in MODULES:
            check_options(MODULES[key], node[key] or {})
    return len(named) + len(tasks) + sum(check(value) for key, value in node.items() if key not in tasks)


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_yaml_example_uses_only_real_options_with_valid_values(name):
    assert check(yaml.safe_load(EXAMPLES[name]))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_and_variables_in_a_page_exist(page):
    text = page.read_text()
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        path = page.parent / target if target else page
        assert path.exists(), target
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-")
            for each in re.findall(r"^#+ (.*)$", path.read_text(), re.MULTILINE)
        ], anchor
    assert set(re.findall(rf"{PREFIX}([a-z_]+)", text)) <= {*variables(), "result"}


def test_every_reported_fault_names_a_test_that_exists():
    rows = re.findall(r"^\| \[.*\| (.*) \|$", (ROOT / "tests/reported-faults.md").read_text(), re.MULTILINE)
    source = "".join(path.read_text() for path in ROOT.glob("tests/**/test_*.py"))
    assert (
        len(rows) == 29
        and [name for row in rows for name in re.findall(r"`(\w+)`", row) or [row] if f"def {name}(" not in source]
        == []
    )


def test_nothing_generated_is_stale():
    assert list(generate.stale()) == []
