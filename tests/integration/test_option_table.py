"""What the modules and the role declare about each option."""

import pytest
import yaml

from plugins.doc_fragments._options import ModuleDocFragment
from plugins.module_utils._engine.config.commands import MODULES
from plugins.module_utils._engine.host.module_call import specification
from tools.hermes_envs import ROOT


@pytest.mark.parametrize("command", MODULES)
def test_a_module_is_documented_as_it_is_declared(command):
    def stated(options):
        return {name: [each.get(key) for key in ("type", "elements", "default")] for name, each in options.items()}

    documented = yaml.safe_load(getattr(ModuleDocFragment, command.upper()))["options"]
    assert stated(documented) == stated(specification(command))
    assert "raw" not in {each["type"] for each in documented.values()}


def test_the_models_key_is_no_log_in_the_role():
    role = yaml.safe_load((ROOT / "roles/hermes_maintenance/meta/argument_specs.yml").read_text())["argument_specs"][
        "main"
    ]
    assert role["options"]["hermes_maintenance_llm"]["options"]["api_key"]["no_log"]
