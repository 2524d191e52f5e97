"""The documentation of results, from the records and enums that they are made of."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import fields
from typing import Any, NamedTuple

from plugins.module_utils._engine.config.commands import COMMANDS
from plugins.module_utils._engine.model.enums import Action
from plugins.module_utils._engine.model.facts import Audit, Facts, Info
from plugins.module_utils._engine.model.reasons import Reason
from plugins.module_utils._engine.model.results import Details, Heading, HostResult, Salvaged, Tally

from .markup import linked, markdown

_TYPES = {
    "Status": "str",
    "Trouble": "str",
    "Scope": "str",
    **{name: name for name in ("str", "int", "float", "bool", "list")},
}


class Key(NamedTuple):
    name: str
    type: str
    help: str
    commands: str  # `writing` stands for every command that writes. Empty for all


def _keys(record: type, commands: str = "") -> Iterator[Key]:
    for each in (each for each in fields(record) if each.metadata):
        kind = _TYPES.get(str(each.type).partition(" |")[0].partition("[")[0], "dict")
        yield Key(each.name, kind, each.metadata["help"], each.metadata["commands"] or commands)


SECTIONS = {
    "top": [*_keys(HostResult)],
    "store": [
        *_keys(Heading),
        *(Key(str(action), "int", action.meaning, "writing") for action in Action),
        *_keys(Tally, "writing"),
        *_keys(Details, "writing"),
        *_keys(Info, "info"),
        *_keys(Audit, "audit"),
        *_keys(Salvaged, "repair"),
        *_keys(Facts, "facts"),
    ],
}


def result_keys(section: str, command: str) -> dict[str, Any]:
    tags = {command, "writing" if COMMANDS[command].writes else "reading"}
    return {
        key.name: {"description": linked(key.help, COMMANDS[command].options), "type": key.type}
        for key in SECTIONS[section]
        if not key.commands or tags & set(key.commands.split())
    }


def result_tables() -> Iterator[str]:
    for title, section in (("Result", "top"), ("Each entry of `stores`", "store")):
        yield from ("", f"## {title}", "", "| Key | Type | From | Meaning |", "|---|---|---|---|")
        yield from (
            f"| `{key.name}` | {key.type} | {key.commands or 'all'} | {markdown(key.help)} |"
            for key in SECTIONS[section]
        )
    yield from ("", "## Reasons", "", "The keys of `spared`.", "", "| Reason | Meaning |", "|---|---|")
    yield from (f"| `{reason}` | {reason.meaning} |" for reason in Reason)
