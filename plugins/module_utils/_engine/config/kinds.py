"""What an option is, and the kinds of value that one can take."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable
from dataclasses import field
from typing import Any, NamedTuple

from ..model.errors import InputError
from . import values

_LABEL = re.compile(r"[a-z0-9][a-z0-9_.-]{0,63}")


class Kind(NamedTuple):
    """How a value is read, and what the documentation says about it.

    `read` gets the value as it was typed, because Ansible's conversions would hide mistakes, such as a boolean given
    for
    a duration, and refuse spellings, such as a choice in capitals. Only with `converted` does Ansible convert it first.
    """

    read: Callable[[Any], Any]
    type: str
    elements: str | None = None
    choices: tuple[str, ...] = ()
    converted: bool = False


class Option(NamedTuple):
    kind: Kind
    default: Any
    help: str
    secret: bool | tuple[str, ...] = False  # the whole value, or these keys of a dictionary
    group: str = ""


def option(kind: Kind, default: Any, help: str, secret: bool | tuple[str, ...] = False) -> Any:
    # pylint: disable-next=invalid-field-call
    return field(
        default=None if default is None else kind.read(default),
        metadata={"option": Option(kind, default, help, secret)},
    )


def one_of(*choices: str, true: str = "", false: str = "") -> Kind:
    """`true` and `false` name what YAML's yes and no mean, where they can mean only one thing."""
    read = values.choice(*choices)
    return Kind(
        lambda value: read((true if value else false) or value if isinstance(value, bool) else value),
        "str",
        choices=choices,
    )


def some_of(*choices: str) -> Kind:
    return Kind(values.names(values.choice(*choices)), "list", "str", choices)


def _run_id(value: Any) -> str:
    name = values.text(value)
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", name):
        raise InputError(f"{name!r} cannot be a run's id", "Use up to 64 letters, digits, - and _")
    return name


def _command(value: Any) -> tuple[str, ...]:
    try:
        return values.many(values.text)(value if isinstance(value, (list, tuple)) else shlex.split(values.text(value)))
    except ValueError as error:
        raise InputError(f"{value!r} cannot be split into words: {error}") from None


def _pattern(value: Any) -> str:
    try:
        return re.compile(values.text(value)).pattern
    except re.error as error:
        raise InputError(f"{value!r} is not a regular expression: {error}") from None


def _database(value: Any) -> str:
    is_name = _LABEL.fullmatch(values.word(value)) and not values.word(value).endswith((".db", ".gz"))
    return values.word(value) if is_name else values.path(value)


def _label(value: Any) -> str:
    name = values.word(value)
    if not _LABEL.fullmatch(name) or name == "last" or name.endswith((".db", ".gz")):
        raise InputError(
            f"{name!r} cannot be a label", "Use up to 64 letters, digits, dots, - and _, such as before-0.20"
        )
    return name


def _lines(read: Callable[[Any], str]) -> Callable[[Any], tuple[str, ...]]:
    """A list, or text with an item on each line."""
    return lambda value: values.many(read)(
        [line for line in value.splitlines() if line.strip()] or value if isinstance(value, str) else value
    )


def _share(value: Any) -> float:
    share = values.number(value)
    if not 0 < share <= 1:
        raise InputError(f"{value} is not above 0 and at most 1")
    return share


def _harness(value: Any) -> str:
    spelled = re.sub(r"[-_ ]", "", values.word(value))
    return values.choice(*HARNESSES.choices)(
        {"claude": "claude_code", "claudecode": "claude_code"}.get(spelled, spelled)
    )


AGE = Kind(values.age, "str")
LIFETIME = Kind(values.lifetime, "str")
TIMEOUT = Kind(values.timeout, "str")
SIZE = Kind(values.size, "str")
MOMENT = Kind(values.moment, "str")
FLAG = Kind(values.boolean, "bool", converted=True)
COUNT = Kind(values.count, "int", converted=True)
POSITIVE_COUNT = Kind(values.positive_count, "int", converted=True)
SHARE = Kind(_share, "float", converted=True)
TEXT = Kind(values.text, "str", converted=True)
PATH = Kind(values.path, "str", converted=True)
RUN_ID = Kind(_run_id, "str", converted=True)
DATABASE = Kind(_database, "str", converted=True)
WORDS = Kind(values.names(values.word), "list", "str", converted=True)
IDS = Kind(values.names(values.session_id), "list", "str", converted=True)
TEXTS = Kind(values.many(values.text), "list", "str")
PATHS = Kind(_lines(values.path), "list", "str")
FILES = Kind(_lines(values.text), "list", "str")
LABEL = Kind(_label, "str", converted=True)
PATTERNS = Kind(values.many(_pattern), "list", "str")
COMMAND = Kind(_command, "list", "str")
HARNESSES: Kind = Kind(values.names(_harness), "list", "str", ("claude_code", "opencode"))
