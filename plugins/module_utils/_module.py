"""What every module does: declare a command's options to Ansible, run it, and end the task. Private to this collection."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ansible.module_utils.basic import AnsibleModule

from ._engine.config.commands import COMMANDS
from ._engine.config.options import OPTIONS
from ._engine.errors import explain
from ._engine.host import driver, results

if TYPE_CHECKING:
    # Ansible ships a module with the files that it finds imported, wherever the import stands. These two are started as programs.
    from ._engine import worker  # noqa: F401
    from ._engine.cli import main  # noqa: F401


def argument_spec(command: str) -> dict[str, dict[str, Any]]:
    spec = {}
    for name in COMMANDS[command].options:
        kind, default, _help = OPTIONS[name]
        declared = {"type": kind.type, "elements": kind.elements, "default": default}
        spec[name] = {key: value for key, value in declared.items() if value is not None}
        if "keep" in name or "key" in name:  # these are not secrets, whatever Ansible guesses from their names
            spec[name]["no_log"] = False
        if name == "llm":
            spec[name]["no_log"] = True
    return spec


def run_module(command: str, facts: bool = False) -> None:
    module = AnsibleModule(argument_spec=argument_spec(command), supports_check_mode=True)
    try:
        result = driver.run(command, module.params, module.check_mode)
        if module._diff and COMMANDS[command].writes:
            result["diff"] = results.diff(result["stores"], result.get("schedules", ()))
    except Exception as error:  # noqa: BLE001 - an operator gets a cause and a remedy, never a traceback
        result = {"failed": True, "msg": str(explain(error)), "stores": [], "warnings": []}
    for warning in result.pop("warnings"):
        module.warn(warning)
    if facts:
        result["ansible_facts"] = {"hermes_sessions": {"stores": result["stores"]}}
    if result.pop("failed", False):
        module.fail_json(**result)
    module.exit_json(**result)
