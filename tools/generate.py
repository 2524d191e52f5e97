"""Write every file that repeats the option table or the records of results. With --check, fail if one is stale."""

from __future__ import annotations

import re
import sys
from pathlib import Path
from typing import Any

from plugins.module_utils._engine.config.commands import COMMANDS, MODULES
from plugins.plugin_utils._variables import ENTRY_POINTS, FIXED, PREFIX, PRIVATE

from . import version_added
from .markup import NOTICE, dump
from .option_docs import module_options, option_lists, role_defaults, role_specs
from .result_docs import always_empty, result_keys, result_lists

ROOT = Path(__file__).resolve().parent.parent
ROLE = "roles/hermes_maintenance"
WITH_RESTIC = ("main", "backup", "restore", "rebuild", "verify")
# The playbooks choose these once for all hosts.
FALLBACKS = {"run_id": "_hermes_run", "now": "_hermes_now", "proposals": "_hermes_proposals | default([]) | first"}


def fragments() -> str:
    blocks = []
    for name, command in MODULES.items():
        attributes = {
            "check_mode": {"description": "Predicts the result and changes nothing.", "support": "full"},
            "diff_mode": {
                "description": "Lists what changes, by session id.",
                "support": "full" if command.writes else "none",
            },
            "idempotent": {"description": "A second run with the same options changes nothing.", "support": "full"},
        }
        content = {"options": module_options(command), "attributes": attributes}
        blocks.append(f'    {name.upper()} = r"""\n{dump(content)}"""\n')
    return (
        f"# {NOTICE}\n# Private to this collection.\n\nfrom __future__ import annotations\n\n\nclass "
        "ModuleDocFragment:\n" + "\n".join(blocks)
    )


def module(command: str) -> str:
    about = ["One entry for each store, also when the task fails."]
    if empty := always_empty(command):
        names = ", ".join(f"C({name})" for name in empty)
        about.append(f"These keys are always 0, null or empty here, and are used by other modules: {names}.")
    stores = {
        "description": about,
        "type": "list",
        "elements": "dict",
        "returned": "always",
    }
    returned = {key: {**value, "returned": "when it applies"} for key, value in result_keys("top", command).items()}
    returned["stores"] = {**stores, "contains": result_keys("store", command)}
    if command == "facts":
        returned["ansible_facts"] = {
            "description": "RV(stores), as C(hermes_sessions.stores).",
            "type": "dict",
            "returned": "success",
        }
    source = (ROOT / f"plugins/modules/{COMMANDS[command].module}.py").read_text()
    added = f"version_added: {version_added.of(COMMANDS[command].module)}"
    source = re.sub(r"^version_added: .*$", added, source, flags=re.MULTILINE)
    return re.sub(r'RETURN = r""".*?"""', lambda _found: f'RETURN = r"""\n{dump(returned)}"""', source, flags=re.DOTALL)


def role() -> dict[str, str]:
    files = {f"{ROLE}/defaults/main.yml": role_defaults(), f"{ROLE}/meta/argument_specs.yml": role_specs()}
    calls: dict[str, Any] = {}
    for job, command in ENTRY_POINTS.items():
        calls[f"{ROLE}/tasks/{'call_' * (job in WITH_RESTIC)}{job}.yml"] = [call(job, command)]
        if job in WITH_RESTIC:
            calls[f"{ROLE}/tasks/{job}.yml"] = [choice(job)]
    return {**files, **{path: f"---\n# {NOTICE}\n{dump(content)}" for path, content in calls.items()}}


def choice(job: str) -> dict[str, Any]:
    """One task either way, where a condition would be skipped in most runs."""
    wanted = f"{PREFIX}remote_install | bool and {PREFIX}remote is truthy"
    return {
        "name": "Choose the steps",
        "ansible.builtin.include_tasks": f"{{{{ 'install_restic.yml' if {wanted} else _hermes_maintenance_call }}}}",
        "vars": {"_hermes_maintenance_call": f"call_{job}.yml"},
    }


def actions() -> dict[str, str]:
    def action(command: str) -> str:
        file, base = (
            ("_compactor", "CompactorAction")
            if "llm" in COMMANDS[command].options
            else ("_engine_action", "EngineAction")
        )
        return (
            f"# {NOTICE}\n\nfrom __future__ import annotations\n\nfrom ..plugin_utils.{file} import {base}\n\n\n"
            f'class ActionModule({base}):\n    command = "{command}"\n'
        )

    return {f"plugins/action/{each.module}.py": action(name) for name, each in MODULES.items()}


def call(job: str, command: str) -> dict[str, Any]:
    def value(name: str) -> str:
        fallback = f" | default({FALLBACKS[name]} | default(omit), true)" if name in FALLBACKS else ""
        return f"{{{{ {PREFIX}{name}{fallback} }}}}"

    module_name = COMMANDS[command].module
    # The index describes the store as the merges leave it, so it cannot be reviewed together with them.
    names = [
        name for name in COMMANDS[command].options if name not in PRIVATE and (command, name) != ("dream", "proposals")
    ]
    return {
        "name": f"Run {module_name}",
        f"hermes_ops.sessions.{module_name}": {**{name: value(name) for name in names}, **FIXED.get(command, {})},
        "vars": {"_hermes_maintenance_job": job},
        "register": PREFIX + "result",
    }


def runtime() -> str:
    return f"---\n# {NOTICE}\n" + dump(
        {"requires_ansible": ">=2.16.0", "action_groups": {"hermes": sorted(each.module for each in MODULES.values())}}
    )


def reference() -> str:
    def short(command: str) -> str:
        source = (ROOT / f"plugins/modules/{COMMANDS[command].module}.py").read_text()
        return str(re.findall(r"^short_description: (.*)$", source, re.MULTILINE)[0])

    lines = [
        "# Reference",
        "",
        f"<!-- {NOTICE} -->",
        "",
        "## Modules",
        "",
        "`ansible-doc hermes_ops.sessions.MODULE` shows a module's options, their types and keys, and examples.",
        "",
        *(f"- `{each.module}`: {short(name)}" for name, each in MODULES.items()),
        *option_lists(),
        *result_lists(),
    ]
    return "\n".join(lines) + "\n"


def generated() -> dict[str, str]:
    modules = {f"plugins/modules/{each.module}.py": module(name) for name, each in MODULES.items()}
    return {
        **modules,
        **actions(),
        **role(),
        "plugins/doc_fragments/_options.py": fragments(),
        "meta/runtime.yml": runtime(),
        "docs/reference.md": reference(),
    }


def stale() -> dict[str, str]:
    return {
        path: text
        for path, text in generated().items()
        if not (ROOT / path).exists() or (ROOT / path).read_text() != text
    }


def main() -> int:
    changed = stale()
    if "--check" in sys.argv:
        sys.stdout.writelines(f"{path} is stale; run `make generate`\n" for path in changed)
        return bool(changed)
    for path, text in changed.items():
        (ROOT / path).write_text(text)
    return 0


if __name__ == "__main__":
    sys.exit(main())
