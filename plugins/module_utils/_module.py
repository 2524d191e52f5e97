"""What every module does: declare a command's options to Ansible, run it, and end the task.

Private to this collection.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ansible.module_utils.basic import AnsibleModule

from ._engine.config import secrets
from ._engine.config.commands import COMMANDS, REMEMBERED
from ._engine.config.options import OPTIONS
from ._engine.host import driver, results
from ._engine.store.system.failures import explain

if TYPE_CHECKING:
    # Ansible ships a module with the files that it finds imported, wherever the import stands. These two are started as
    # programs.
    from ._engine import worker  # noqa: F401
    from ._engine.cli import main  # noqa: F401
    from ._engine.recall import search  # noqa: F401


# Ansible masks a secret wherever it occurs in a result. A short one, such as a 1 among variables, occurs in ids and
# counts.
_SHORTEST_MASKED = 6


def argument_spec(command: str) -> dict[str, dict[str, Any]]:
    spec = {}
    for name in COMMANDS[command].options:
        option, kind = OPTIONS[name], OPTIONS[name].kind
        declared = {
            "type": kind.type,
            "elements": kind.elements,
            "choices": list(kind.choices) or None,
            "default": option.default,
            "no_log": bool(option.secret) or None,
        }
        spec[name] = {key: value for key, value in declared.items() if value is not None}
    return spec


class _Module(AnsibleModule):  # type: ignore[misc]
    """Leaves to the engine the options that it reads as typed, and the secrets: Ansible would mask a whole dictionary.

    `options` is for the engine. `params`, which Ansible logs and returns, holds no secret.
    """

    def __init__(self, command: str) -> None:
        self._typed: dict[str, Any] = {}
        self.options: dict[str, Any] = {}
        super().__init__(argument_spec=argument_spec(command), supports_check_mode=True)
        self._put_back()

    def _load_params(self) -> None:
        super()._load_params()
        self._not_given = set(REMEMBERED) - self.params.keys()
        for name in self.argument_spec.keys() & self.params.keys():
            if OPTIONS[name].secret or not OPTIONS[name].kind.converted:
                self._typed[name] = self.params.pop(name)
        self.no_log_values.update(text for text in secrets.texts(self._typed) if len(text) >= _SHORTEST_MASKED)

    def _log_invocation(self) -> None:
        self._put_back()
        super()._log_invocation()

    def _put_back(self) -> None:
        given = {**self.params, **self._typed}
        self.options = {name: value for name, value in given.items() if name not in self._not_given}
        self.params.update(secrets.hidden(self._typed))


def run_module(command: str, facts: bool = False) -> None:
    module = _Module(command)
    try:
        result = driver.run(command, module.options, module.check_mode, {"wants_diff": bool(module._diff)})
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
