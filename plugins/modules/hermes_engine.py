#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: hermes_engine
short_description: Run the engine that another module of this collection hands over
version_added: 1.2.0
author: The hermes_ops.sessions maintainers (!UNKNOWN)
description:
  - Not for playbooks. The other modules call it, so that Ansible need not parse and pack the engine for each task.
options:
  engine:
    description: The engine, packed.
    type: str
    required: true
  request:
    description: The command and its options, as JSON.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Any other module of the collection calls it
  hermes_ops.sessions.hermes_sessions_facts:
"""

RETURN = r"""
"""

import base64
import gc
import json
import sys
import zlib
from importlib import import_module
from typing import Any

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator


def validate(spec: dict[str, Any], given: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    checked = ArgumentSpecValidator(spec).validate(given)
    return checked.validated_parameters, checked.error_messages


def main() -> None:
    gc.disable()  # this process is brief, and makes little garbage
    secret = {"type": "str", "required": True, "no_log": True}
    module = AnsibleModule({"engine": secret, "request": secret}, supports_check_mode=True)
    source = json.loads(zlib.decompress(base64.b64decode(module.params["engine"])))
    loader: dict[str, Any] = {}
    exec(source["hermes_sessions/bytecode.py"], loader)  # pylint: disable=exec-used
    sys.meta_path.insert(0, loader["Importer"](source))
    call = import_module("hermes_sessions.host.module_call")
    request = json.loads(module.params["request"])
    module.no_log_values.update(call.to_mask(request["options"]))
    result = call.answer(request, module.check_mode, validate)
    for warning in result.pop("warnings"):
        module.warn(warning)
    if result.pop("failed", False):
        module.fail_json(**result)
    module.exit_json(**result)


if __name__ == "__main__":
    main()
