"""Whether a conversation passes the filters of a `match`."""

from __future__ import annotations

from fnmatch import fnmatchcase
from typing import Any

from ...config.policy import Match
from ...model.sessions import Conversation

_GLOBS = frozenset({"title", "model", "branch", "profile"})
_EXACT = frozenset({"user", "chat_id", "ids"})


def lacking(match: Match, missing: frozenset[str]) -> list[str]:
    """The filters whose column the store does not have."""
    return [name for name in match if name.removeprefix("min_").removeprefix("max_") in missing]


def selects(
    match: Match, conversation: Conversation, profile: str, missing: frozenset[str], any_member: bool = False
) -> bool:
    """For acting on a conversation: its current values must pass, and a filter that cannot be checked fails."""
    if not match or (missing and lacking(match, missing)):
        return False
    return all(_passes(name, wanted, conversation, profile, any_member) for name, wanted in match.items())


def covers(match: Match, conversation: Conversation, profile: str, missing: frozenset[str]) -> bool:
    """For protecting a conversation: any member's value will do, and a filter that cannot be checked passes."""
    unchecked = lacking(match, missing)
    return bool(match) and all(
        name in unchecked or _passes(name, wanted, conversation, profile, any_member=True)
        for name, wanted in match.items()
    )


def _passes(name: str, wanted: Any, conversation: Conversation, profile: str, any_member: bool) -> bool:
    if isinstance(wanted, (int, float)):
        return _within(name, wanted, conversation)
    if name == "ids":
        return any(
            name in wanted
            for member in conversation.members
            for name in (member.id, *(member.merged_from if any_member else ()))
        )
    if name == "profile":
        found: list[Any] = [profile]
    elif name == "source":
        found = [each for member in conversation.members[0 if any_member else -1 :] for each in member.sources]
    elif any_member:
        found = [getattr(member, name) for member in conversation.members]
    else:
        found = [conversation.members[-1].end_reason if name == "end_reason" else conversation.newest(name)]
    return any(_equals(name, str(value), pattern) for value in found if value is not None for pattern in wanted)


def _equals(name: str, value: str, pattern: str) -> bool:
    if name in _EXACT:
        return value.removeprefix("+") == pattern.removeprefix("+")  # YAML reads +15550100 as a number
    if name == "cwd":
        return fnmatchcase(value.rstrip("/") + "/", pattern.rstrip("/").replace("[", "[[]") + "/*")
    if name in _GLOBS:  # only * and ? are special: titles such as "[cron] report" are common
        return fnmatchcase(value.lower(), pattern.replace("[", "[[]"))
    return value.lower() == pattern


def _within(name: str, bound: float, conversation: Conversation) -> bool:
    first, _underscore, rest = name.partition("_")
    if first in ("min", "max"):
        amount = conversation.total(rest)
        return bool(amount >= bound if first == "min" else amount <= bound)
    when = conversation.members[0].started_at if first == "started" else conversation.last_active
    if not when:
        return False
    return when >= bound if rest == "after" else when < bound


def excludes_profile(match: Match, profile: str) -> bool:
    return "profile" in match and not any(_equals("profile", profile, pattern) for pattern in match["profile"])
