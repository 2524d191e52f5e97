"""The shape of an entry in `services`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from ..model.errors import InputError
from . import values


class Service(NamedTuple):
    name: str = ""
    user: str = ""
    stop: str = ""
    start: str = ""


def read_service(value: Any) -> Service:
    given = values.mapping(value, Service._fields) if isinstance(value, Mapping) else {"name": value}
    service = Service(**{key: values.text(item) for key, item in given.items()})
    if bool(service.stop) != bool(service.start) or not (service.name or service.stop):
        raise InputError("a service needs a unit's name, or both a stop and a start command")
    if service.user and service.stop:
        raise InputError("user applies to units only", "Switch accounts inside the commands")
    return service
