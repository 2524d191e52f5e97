"""The option table as module documentation, as the role's defaults and specs, and as the reference's lists."""

from __future__ import annotations

import textwrap
from typing import Any

import yaml

from plugins.module_utils._engine.config.commands import INTERNAL, Command
from plugins.module_utils._engine.config.kinds import PATTERNS, TEXTS, Option
from plugins.module_utils._engine.config.options import OPTIONS
from plugins.plugin_utils._variables import PREFIX, ROLE_DEFAULTS, variables

from . import suboptions, version_added
from .markup import NOTICE, dump, linked, markdown

FIRST = ("homes", "prune_after", "retention", "max_size", "schedule", "schedule_time")
SPELLINGS = (
    "A duration is written like `36h`, `90d` or `6mo`, a size like `500MB`, and `never` turns either off. "
    "Choices may be in any letter case, and one value may stand for a list."
)


def grouped(options: dict[str, Option]) -> dict[str, dict[str, Option]]:
    groups = {"What most people set": {name: options[name] for name in FIRST}}
    for name, option in options.items():
        if name not in (*FIRST, *INTERNAL):
            groups.setdefault(option.group, {})[name] = option
    return groups


def described(option: Option) -> str:
    if isinstance(option.secret, tuple):
        keys = ", ".join(f"C({key})" for key in option.secret)
        return f"{option.help} Secret, so never logged or put in a policy: {keys}."
    return f"{option.help} Secret, so never logged or put in a policy." if option.secret else option.help


def declared(option: Option, known: Any, prefix: str = "") -> dict[str, Any]:
    fields = {
        "description": linked(described(option), known, prefix),
        "type": option.kind.type,
        "elements": option.kind.elements,
        "choices": list(option.kind.choices) or None,
        "default": option.default,
    }
    return {key: value for key, value in fields.items() if value is not None}


def module_options(command: Command) -> dict[str, Any]:
    public = [name for name in command.options if name not in INTERNAL]
    specs = {}
    for name in public:
        kind, release = OPTIONS[name].kind, version_added.of(command.module, name)
        specs[name] = spec = declared(OPTIONS[name], public)
        spec.update(version_added.if_later(release, version_added.of(command.module)))
        if kind.type == "dict" or kind.elements in ("dict", "raw"):
            spec["suboptions"] = suboptions.of(name, release)
    specs["overrides"]["description"] = [specs["overrides"]["description"], *suboptions.override_limits(public)]
    return specs


def _in_role(name: str, option: Option, known: Any) -> dict[str, Any]:
    """Ansible checks a role's variables before we can read them. What it would check too strictly is said in words."""
    spec = declared(option, known, PREFIX)
    spec.update(version_added.if_later(version_added.of("role", name), version_added.of("role")))
    if spec.pop("choices", None):
        spec["description"] += f" {_choices(option)}"
    if spec["type"] == "dict" or spec.get("elements") in ("dict", "raw"):
        shapes = "A list, a single entry," if spec.pop("elements", None) else "A dictionary,"
        spec.update(type="raw", description=f"{spec['description']} {shapes} or the same as JSON text.")
    if option.kind in (TEXTS, PATTERNS):  # any text, even one that YAML reads as a date, which Ansible makes no list of
        del spec["elements"]
        spec.update(type="raw", description=f"{spec['description']} A list, or a single entry.")
    # With no_log on the dictionary itself, ansible-core 2.16 refuses a !vault value in it.
    if isinstance(option.secret, tuple):
        return {
            **spec,
            "options": {key: {"description": "A secret.", "type": "raw", "no_log": True} for key in option.secret},
        }
    return {**spec, "no_log": True} if option.secret else spec


def _choices(option: Option) -> str:
    return (
        f"{'Any' if option.kind.type == 'list' else 'One'} of "
        f"{', '.join(f'V({each})' for each in option.kind.choices)}."
    )


def _with_choices(option: Option) -> str:
    unnamed = any(f"V({each})" not in option.help for each in option.kind.choices)
    return f"{described(option)} {_choices(option)}" if unnamed else described(option)


def role_specs() -> str:
    known = variables()
    main = {
        "short_description": "Keep Hermes session stores small, healthy and recoverable",
        "description": "Each variable is the module option of the same name.",
        "options": {
            PREFIX + name: _in_role(name, option, known)
            for group in grouped(known).values()
            for name, option in group.items()
        },
    }
    return f"---\n# {NOTICE}\n{dump({'argument_specs': {'main': main}})}"


def role_defaults() -> str:
    def comment(text: str) -> str:
        return (
            textwrap.fill(markdown(text), 118, initial_indent="# ", subsequent_indent="# ", break_on_hyphens=False)
            + "\n"
        )

    blocks = [f"---\n# {NOTICE}\n{comment(SPELLINGS)}"]
    for title, group in grouped(variables()).items():
        blocks.append(f"# ==== {title} ====\n")
        for name, option in group.items():
            blocks.append(comment(_with_choices(option)) + dump({PREFIX + name: option.default}))
    return "\n".join(blocks)


def _inline(value: Any) -> str:
    return f"`{yaml.safe_dump([value], default_flow_style=True, width=200, sort_keys=False).strip()[1:-1]}`"


def _entry(name: str, option: Option, in_role: Option | None) -> str:
    kind = option.kind
    notes = [] if kind.type == "str" else [kind.type]
    if option.default not in (None, []):
        notes = (
            [_inline(option.default)] if kind.type in ("bool", "int", "float") else [*notes, _inline(option.default)]
        )
    if in_role is None:
        notes.append("modules only")
    elif name in ROLE_DEFAULTS:
        notes.append(f"in the role {_inline(in_role.default)}")
    head = f"`{name}` ({', '.join(notes)})" if notes else f"`{name}`"
    return f"- {head}: {markdown(_with_choices(option))}"


def option_lists() -> list[str]:
    known = variables()
    lines = [
        "",
        "## Options and role variables",
        "",
        f"Each option is also a role variable, like `{PREFIX}prune_after`, and a flag of `hermes-sessions`, like "
        "`--prune-after`. `hermes-sessions COMMAND --help` lists those that a command takes.",
        "",
        f"Defaults are in parentheses. {SPELLINGS}",
    ]
    for title, group in grouped({**OPTIONS, **known}).items():
        lines += ["", f"### {title}", ""]
        lines += ["These are variables only.", ""] if group.keys().isdisjoint(OPTIONS) else []
        lines += [_entry(name, OPTIONS.get(name, option), known.get(name)) for name, option in group.items()]
    return lines
