"""What follows from an option's `secret` mark. Options are taken as they were typed, valid or not."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import chain, repeat
from typing import Any

from ..model.errors import InputError
from ..model.plain import Json
from . import values
from .options import OPTIONS
from .remote import URL_PASSWORD

HIDDEN = "VALUE_SPECIFIED_IN_NO_LOG_PARAMETER"  # Ansible's word for it


def without(options: Mapping[str, Any]) -> Json:
    """Valid options, fit to be stored. A dictionary keeps its other keys."""
    kept: Json = {}
    for name, value in _by_name(options).items():
        mark = OPTIONS[name].secret
        if name == "overrides":
            kept[name] = [without(entry) for entry in _entries(value)]
        elif not mark or value is None:
            kept[name] = value
        elif mark is not True:
            kept[name] = {
                key: URL_PASSWORD.sub(r"\1:***", item) if isinstance(item, str) else item
                for key, item in values.unquoted(value).items()
                if values.key_name(key) not in mark
            }
    return kept


def only(options: Mapping[str, Any]) -> Json:
    """What `without` takes out of dictionaries, for `put_back`."""
    options = _by_name(options)
    public, taken = without(options), {}
    for name in (name for name in public if isinstance(OPTIONS[name].secret, tuple) and public[name]):
        if secret := {
            key: item for key, item in values.unquoted(options[name]).items() if public[name].get(key) != item
        }:
            taken[name] = secret
    overrides = [only(entry) for entry in _entries(options.get("overrides", []))]
    return {**taken, "overrides": overrides} if any(overrides) else taken


def put_back(options: Mapping[str, Any], taken: Mapping[str, Any]) -> Json:
    whole = dict(options)
    for name in taken.keys() & options.keys():
        if name == "overrides":
            whole[name] = list(map(put_back, options[name], chain(taken[name], repeat({}))))
        else:
            whole[name] = {**options[name], **taken[name]}
    return whole


def hidden(options: Mapping[str, Any]) -> Json:
    """Options, fit to be logged. What is not understood is hidden too, since it may be a misspelt secret."""
    shown: Json = {}
    for written, value in options.items():
        name = values.key_name(written)
        if name == "overrides" and value:
            shown[written] = [hidden(entry) if isinstance(entry, Mapping) else HIDDEN for entry in _entries(value)]
        else:
            shown[written] = value if value is None or (name in OPTIONS and not OPTIONS[name].secret) else HIDDEN
    return shown


def texts(options: Mapping[str, Any]) -> Iterator[str]:
    """Each secret value."""
    for written, value in options.items():
        name = values.key_name(written)
        if name == "overrides":
            yield from (text for entry in _entries(value) if isinstance(entry, Mapping) for text in texts(entry))
        elif name in OPTIONS and (mark := OPTIONS[name].secret):
            read = values.unquoted(value)
            if mark is not True and isinstance(read, Mapping):
                yield from _leaves([item for key, item in read.items() if values.key_name(key) in mark])
                yield from (found[2] for text in _leaves(read) for found in URL_PASSWORD.finditer(text))
            else:
                yield from _leaves([value, read])


@contextmanager
def unspoken(name: str, value: Any) -> Iterator[None]:
    """Replace a complaint that quotes a secret of this option."""
    try:
        yield
    except InputError as error:
        said = str(error).lower()
        if any(form.lower() in said for text in texts({name: value}) for form in (text, repr(text)[1:-1])):
            raise InputError(
                "it is not valid", "The value is secret and is not shown; compare it with the reference"
            ) from None
        raise


def _by_name(options: Mapping[str, Any]) -> Json:
    return {values.key_name(written): value for written, value in options.items()}


def _entries(overrides: Any) -> tuple[Any, ...]:
    return values.many(lambda entry: entry)(values.unquoted(overrides))


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, (Mapping, list, tuple)):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _leaves(item)
    elif value is not None and str(value).strip():
        yield str(value).strip()
