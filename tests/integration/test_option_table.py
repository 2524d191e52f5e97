"""What the modules and the role declare about each option."""

import pytest
import yaml

from plugins.doc_fragments._options import ModuleDocFragment
from plugins.module_utils._engine.config.commands import COMMANDS
from plugins.module_utils._module import argument_spec
from tools.hermes_envs import ROOT


@pytest.mark.parametrize("command", COMMANDS)
def test_a_module_is_documented_as_it_is_declared(command):
    def stated(options):
        return {
            name: [each.get(key) for key in ("type", "elements", "choices", "default")]
            for name, each in options.items()
        }

    documented = yaml.safe_load(getattr(ModuleDocFragment, command.upper()))["options"]
    assert stated(documented) == stated(argument_spec(command))
    assert "raw" not in {each["type"] for each in documented.values()}


def test_the_models_key_is_no_log_in_the_module_and_the_role():
    role = yaml.safe_load((ROOT / "roles/hermes_maintenance/meta/argument_specs.yml").read_text())["argument_specs"][
        "main"
    ]
    assert role["options"]["hermes_maintenance_llm"]["options"]["api_key"]["no_log"]
    assert argument_spec("compact")["llm"]["no_log"]
