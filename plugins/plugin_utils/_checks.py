"""Refuse variables that would be ignored: a run would delete by the wrong rule. Private to this collection."""

from __future__ import annotations

import difflib
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ansible.utils.display import Display

from ._variables import DISTINCT_NAMES, PREFIX, variables

_LEFT_OVER = "_raw_params"  # where Ansible puts the words of a -e that have no name
_PARTIAL_PREFIXES = ("", "hermes", "maintenance", "hermes_ops", "hermes_sessions")
_ONLY_MATCH = ("words older_than", "this job", f"Use {PREFIX}match here.")
_IGNORED = {  # by job: the filters that it does not take, its name for people, and the remedy
    "main": (
        "match ids run src database files label words older_than",
        "maintenance",
        f"The age is {PREFIX}prune_after. Put filters in {PREFIX}retention, or use restore.yml or backup.yml.",
    ),
    "erase": (
        "ids words older_than",
        "an erase",
        f"Put ids or active_before in {PREFIX}match; find.yml gives the ids for words.",
    ),
    "export": ("ids words", "an export", f"Put ids in {PREFIX}match; find.yml gives the ids for words."),
    "find": ("ids older_than", "a search", f"Put ids or active_before in {PREFIX}match."),
    **dict.fromkeys(("restore", "compact", "retitle", "dream"), _ONLY_MATCH),
}


def ignored_filters(job: str, variable: Callable[[str], Any]) -> list[str]:
    names, what, remedy = _IGNORED.get(job, ("", "", ""))
    if given := [PREFIX + name for name in names.split() if variable(name)]:
        return [f"{' and '.join(given)} cannot narrow {what}. {remedy}"]
    if job == "find" and not (variable("words") or variable("match")):
        return [f"Set {PREFIX}words, {PREFIX}match or both."]
    return []


def unknown_variables(names: Iterable[object]) -> list[str]:
    known = [*variables(), "result"]
    ours = {name for name in map(str, names) if name.lower().startswith("hermes_maint") or name == _LEFT_OVER}
    return [_complaint(name, known) for name in sorted(ours - {PREFIX + each for each in known})]


def _complaint(name: str, known: list[str]) -> str:
    if name == _LEFT_OVER:
        return (
            "A value given with -e has a space, and Ansible cut it there: 6 months would mean 6 days. "
            f"Leave the space out, or quote the value too, as in -e \"{PREFIX}prune_after='6 months'\"."
        )
    written = name.lower().split("_", 2)[-1]
    close = difflib.get_close_matches(written, known, n=1, cutoff=0.5)
    return f"Unknown variable {name}: " + (
        f"did you mean {PREFIX}{close[0]}?" if close else "docs/reference.md lists the known ones."
    )


def unprefixed_variables(
    hosts: Iterable[str], hostvars: Mapping[str, Mapping[str, Any]], play_names: Iterable[str] = ()
) -> list[str]:
    """A name that other roles may use, such as `backup`, only gets a warning. No value is read."""
    spellings = {
        _letters(prefix + option): (PREFIX + option, prefix == PREFIX or option in DISTINCT_NAMES)
        for prefix in (*_PARTIAL_PREFIXES, PREFIX)
        for option in variables()
    }
    shared = set(play_names)
    found: dict[str, tuple[str, str, bool]] = {}
    for host in hosts:
        given = hostvars[host]
        names = shared | {name for name in given if isinstance(name, str)}
        for name in names:
            right, is_ours = spellings.get(_letters(name), (name, False))
            if right not in names and not name.startswith("_") and (is_ours or not _is_fact(name, names, given)):
                found.setdefault(name, (host, right, is_ours))
    refusals = []
    for name, (host, right, is_ours) in sorted(found.items()):
        if is_ours:
            refusals.append(f"The variable {name}, set for {host}, would be ignored: name it {right}.")
        else:
            Display().warning(
                f"The variable {name} has no effect on this playbook. If it is meant to, name it {right}."
            )
    return refusals


def _letters(name: str) -> str:
    return re.sub(r"[-_.]", "", name.lower())


def _is_fact(name: str, names: set[str], given: Mapping[str, Any]) -> bool:
    """True for a fact such as `services`. Under `ansible_facts`, `ansible_python` is listed as `python`."""
    return f"ansible_{name}" not in names and name in given.get("ansible_facts", ())
