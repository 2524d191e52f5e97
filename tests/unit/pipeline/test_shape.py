"""The shape that makes a new step one file."""

import ast
import json
import sys
from collections import Counter
from pathlib import Path

import pytest

from plugins.module_utils._engine.host import results
from plugins.module_utils._engine.pipeline import order
from tests.support import homes, interrupting

ENGINE = Path(order.__file__).parents[1]
SOURCES = {str(path.relative_to(ENGINE)): ast.parse(path.read_text()) for path in ENGINE.rglob("*.py")}
TOY = """
from dataclasses import dataclass

from plugins.module_utils._engine.model.effects import Effects, Mark
from plugins.module_utils._engine.model.plans import Edit
from plugins.module_utils._engine.steps.step import Step
from plugins.module_utils._engine.store.tables import rows


def plan(situation):
    quiet = [each for each in situation.found.snapshot.sessions.values() if each.title and each.title.islower()]
    if quiet:
        yield Shout([Edit(each.id, {"title": each.title}, {"title": each.title.upper()}) for each in quiet])


@dataclass(frozen=True)
class Shout(Step):
    progress = "shout"
    edits: list

    def effects(self):
        return Effects([Mark("shouted", [edit.session for edit in self.edits], "toy")])

    def apply(self, site):
        with site.writer.transaction() as connection:
            done = [edit for edit in self.edits if rows.edit(connection, edit)]
        site.did(Shout(done).effects())
"""


@pytest.fixture
def toy(tmp_path, monkeypatch):
    (tmp_path / "shout.py").write_text(TOY)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(order, "STEPS", [*order.STEPS, order.StepSource("shout")])
    monkeypatch.setattr(homes, "undocumented", lambda _command, _result: set())  # no module documents a toy
    yield
    sys.modules.pop("shout")


def test_a_step_in_one_file_gets_a_preview_a_backup_a_result_and_history(home, toy):
    home.add("a", 1, title="hush")
    result = home.exactly()
    assert (result["shouted"], result["ids"]["shouted"], result["by_rule"]) == (1, ["a"], {"toy": {"shouted": 1}})
    assert "shouted=1" in result["summary"] and "shouted: a" in results.diff([result])[0]["prepared"]
    assert result["backup"] and home.sql("SELECT title FROM sessions") == [("HUSH",)]
    first = json.loads((home.folder / "maintenance/history.jsonl").read_text().splitlines()[0])
    assert first["ids"] == {"shouted": ["a"]}


def test_a_step_in_one_file_gets_progress(home, toy):
    home.add("a", 1, title="hush")
    seen = []
    interrupting.watched(home, lambda progress: seen.append(progress["step"]))
    assert seen.index("backup") < seen.index("shout") < seen.index("count")


def test_only_the_executor_and_the_edges_know_of_check_mode():
    def mentions(node):
        of_a_request = isinstance(node, ast.Attribute) and "request" in ast.unparse(node.value)
        return (of_a_request and node.attr == "check") or (isinstance(node, ast.arg) and node.arg == "check")

    knowing = {name for name, tree in SOURCES.items() if any(map(mentions, ast.walk(tree)))}
    assert {name for name in knowing if not name.startswith(("cli/", "host/driver", "host/module_call"))} == {
        "commands/dispatch.py",
        "pipeline/executor.py",
    }


def test_only_the_store_runs_sql():
    running = {
        name
        for name, tree in SOURCES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute)
        and node.attr in ("execute", "executemany", "executescript", "scalar", "select_in", "scan_messages")
        and ast.unparse(node.value) != "executor"
    }
    assert running and all(name.startswith("store/") for name in running)


def test_packages_are_empty_as_ansible_wants():
    folders = {Path(name).parent for name in SOURCES}
    assert all((ENGINE / folder / "__init__.py").read_text() == "" for folder in folders)


def test_no_files_import_each_other_in_a_circle():
    grimp = pytest.importorskip("grimp", reason="it comes with import-linter, which only the main environment has")
    graph = grimp.build_graph("plugins.module_utils._engine", cache_dir=None)
    assert [
        name for name in graph.modules if graph.find_upstream_modules(name) & graph.find_downstream_modules(name)
    ] == []


def test_only_opening_a_store_gives_the_job_that_may_write():
    making = {
        name
        for name, tree in SOURCES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Call) and ast.unparse(node.func) in ("OpenedJob", "OpenedStore")
    }
    assert making == {"runtime/opening/open_store.py"}


def test_no_class_name_has_two_meanings():
    trees = [
        *SOURCES.values(),
        *(ast.parse(path.read_text()) for path in (ENGINE.parents[1] / "plugin_utils").rglob("*.py")),
    ]
    names = Counter(node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []
