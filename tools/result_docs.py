"""The documentation of results, from the records and enums that they are made of."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import fields
from typing import Any, NamedTuple

from plugins.module_utils._engine.config.commands import MODULES
from plugins.module_utils._engine.model.enums import Action
from plugins.module_utils._engine.model.facts import Audit, Facts, Info
from plugins.module_utils._engine.model.reasons import Reason
from plugins.module_utils._engine.model.results import FINISHING, Details, Heading, HostResult, Salvaged, Tally

from .markup import linked, markdown

_TYPES = {
    **dict.fromkeys(("Status", "Trouble", "Scope", "WayBack"), "str"),
    **{name: name for name in ("str", "int", "float", "bool", "list")},
}
_GROUPS = {"all": [*MODULES], "writing": [name for name, each in MODULES.items() if each.writes]}
# The commands whose count can be above 0.
_COUNTED_BY = {
    Action.CLOSED: "maintain close",
    Action.ARCHIVED: "maintain prune archive restore compact",
    Action.PRUNED: "maintain prune archive restore erase",
    Action.EXPORTED: "maintain export",
    Action.HIDDEN: "maintain archive restore",
    Action.UNHIDDEN: "archive restore",
    Action.SLIMMED: "maintain",
    Action.TRIMMED: "maintain",
    Action.EXPIRED: "maintain",
    Action.ERASED: "erase",
    Action.RESTORED: f"{FINISHING} rebuild",
    Action.REOPENED: "restore",
    Action.UNSLIMMED: "restore",
    Action.UNTRIMMED: "restore",
    Action.MERGED: "compact",
    Action.CREATED: "compact",
    Action.RETITLED: "restore retitle",
    Action.INDEXED: "dream",
}
_IN_EVERY_WRITE = (*map(str, Action), *(each.name for each in fields(Tally)))


class Key(NamedTuple):
    name: str
    type: str
    help: str
    commands: tuple[str, ...]


def _commands(tags: str) -> tuple[str, ...]:
    chosen: set[str] = set()
    for tag in tags.split():
        chosen = chosen - {tag[1:]} if tag.startswith("-") else chosen.union(_GROUPS.get(tag, [tag]))
        if tag.lstrip("-") not in {*_GROUPS, *MODULES}:
            raise SystemExit(f"{tag!r}, in the tags {tags!r} of a result's key, is no module's command")
    return tuple(name for name in MODULES if name in chosen)


def _keys(record: type, tags: str = "all") -> Iterator[Key]:
    for each in (each for each in fields(record) if each.metadata):
        kind = _TYPES.get(str(each.type).partition(" |")[0].partition("[")[0], "dict")
        yield Key(each.name, kind, each.metadata["help"], _commands(each.metadata["commands"] or tags))


SECTIONS = {
    "top": [*_keys(HostResult)],
    "store": [
        *_keys(Heading),
        *(Key(str(action), "int", action.meaning, _commands(_COUNTED_BY[action])) for action in Action),
        *_keys(Tally, "writing"),
        *_keys(Details, "writing"),
        *_keys(Info, "info"),
        *_keys(Audit, "audit"),
        *_keys(Salvaged, "repair"),
        *(key for key in _keys(Facts, "facts") if key.name != "vanished"),  # Details has it
    ],
}


def result_keys(section: str, command: str) -> dict[str, Any]:
    return {
        key.name: {"description": linked(key.help, MODULES[command].options), "type": key.type}
        for key in SECTIONS[section]
        if command in key.commands
    }


def always_empty(command: str) -> list[str]:
    """The keys that every writing command has in a store's result, and that this one never fills."""
    own = result_keys("store", command)
    return [name for name in _IN_EVERY_WRITE if name not in own] if MODULES[command].writes else []


def _named(commands: tuple[str, ...]) -> str:
    for group, title in (("writing", "Writing modules"), ("all", "All modules")):
        others = [name for name in _GROUPS[group] if name not in commands]
        if set(commands) <= set(_GROUPS[group]) and len(others) <= 3:
            return f"{title} except {', '.join(others)}" if others else title
    return ", ".join(commands)


def result_lists() -> Iterator[str]:
    yield from (
        "",
        "## Results",
        "",
        "Keys are grouped by the modules that return them. `ansible-doc` gives their types. "
        "Writing modules are all but facts, info and audit.",
    )
    yield from _listed("top")
    yield from (
        "",
        "## Each entry of `stores`",
        "",
        "Every writing module returns all counts of sessions, `spared`, `by_rule`, and the paths and sizes of backups "
        "and archives. They are 0, null or empty unless it is named here.",
    )
    yield from _listed("store")
    yield from ("", "## Reasons", "", "The keys of `spared`.", "")
    yield from (f"- `{reason}`: {reason.meaning}" for reason in Reason)


def _listed(section: str) -> Iterator[str]:
    groups: dict[tuple[str, ...], list[Key]] = {}
    for key in SECTIONS[section]:
        groups.setdefault(key.commands, []).append(key)
    for commands in sorted(groups, key=lambda each: (-len(each), [*map(list(MODULES).index, each)])):
        yield from ("", f"**{_named(commands)}**", "")
        yield from (f"- `{key.name}`: {markdown(key.help)}" for key in groups[commands])
