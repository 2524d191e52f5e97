"""The shape of `remote`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from ..model.errors import InputError
from ..model.units import DAY
from . import values

URL_PASSWORD = re.compile(r"(?<=://)([^/:@\s]*):([^\s]+)(?=@)")


class Keep(NamedTuple):
    daily: int = 7
    weekly: int = 4
    monthly: int = 6


PERIODS = Keep(DAY, 7 * DAY, 31 * DAY)


class Remote(NamedTuple):
    repository: str
    password: str | None = None
    password_file: str | None = None
    env: Mapping[str, str] = {}
    keep: Keep = Keep()

    @property
    def name(self) -> str:
        """The repository, fit to be shown and stored."""
        return URL_PASSWORD.sub(r"\1:***", self.repository)


def read_remote(value: Any) -> Remote | None:
    """An empty dictionary turns it off, which an override needs."""
    if not isinstance(value, Mapping):
        raise InputError("it is not a dictionary", "Give repository, and password or password_file")
    given = {key: item for key, item in values.mapping(value, Remote._fields).items() if item not in (None, "")}
    if not value:
        return None
    if "repository" not in given:
        raise InputError("it names no repository")
    if ("password" in given) == ("password_file" in given):
        raise InputError("it needs either password or password_file")
    read = {}
    for key, item in given.items():
        with values.reading(key):
            read[key] = _READERS[key](item)
    return Remote(**read)


def _repository(value: Any) -> str:
    written = values.text(value)
    kind, colon, rest = written.partition(":")
    if colon and kind.isalnum():
        return values.path(rest) if kind.lower() == "local" else f"{kind.lower()}:{rest}"
    return values.path(written)


def _env(value: Any) -> dict[str, str]:
    given = values.unquoted(value)
    if not isinstance(given, Mapping):
        raise InputError("it is not a dictionary of environment variables")
    read = {
        values.text(name): str(item).lower() if isinstance(item, bool) else values.text(item)
        for name, item in given.items()
    }
    for name in read:
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise InputError("a key is not the name of an environment variable")
        if name.startswith(("RESTIC_REPOSITORY", "RESTIC_PASSWORD")):
            raise InputError(f"{name} is set from repository and password", "Take it out of env")
    return read


def _keep(value: Any) -> Keep:
    """As with restic's own flags, a period that is left out keeps nothing."""
    given = values.mapping(values.unquoted(value), Keep._fields)
    keep = Keep(*(values.count(given.get(period, 0)) for period in Keep._fields))
    if not any(keep):
        raise InputError("it keeps nothing", "Give daily, weekly or monthly a count, or leave keep out")
    return keep


# A password loses the spaces and line end around it, as restic takes them off one in a file.
_READERS: dict[str, Any] = {
    "repository": _repository,
    "password": values.text,
    "password_file": values.path,
    "env": _env,
    "keep": _keep,
}
