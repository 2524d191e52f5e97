"""A module's page has its own results, the keys of its dictionaries, and the release of each option."""

import json

from plugins.module_utils._engine.config.commands import MODULES
from tests.support.documented import undocumented
from tools.hermes_envs import ROOT
from tools.option_docs import module_options


def test_a_key_that_is_another_modules_is_noticed():
    result = {"services": {}, "stores": [{"tidied": [], "strategy": {}, "pruned": 1, "closed": 0}]}
    assert undocumented("tidy", result) == {"services", "stores.strategy", "stores.pruned"}
    assert undocumented("maintain", result) == set()


def test_only_the_options_of_the_first_release_have_no_version():
    released = json.loads((ROOT / "tests/data/released-1.0.0.json").read_text())["modules"]
    old = {each: released.get(f"hermes_ops.sessions.{each.module}") for each in MODULES.values()}
    for command in filter(old.get, old):
        options = module_options(command)
        unmarked = {name for name, spec in options.items() if "version_added" not in spec}
        assert unmarked == options.keys() & old[command]["options"], command.module
