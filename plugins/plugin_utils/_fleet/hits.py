"""What find.yml found, ending with the command that restores each hit."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ...module_utils._engine.model.enums import WHOLE_RECORDS
from ...module_utils._engine.model.plain import Json
from .._hosts import stores_of
from .._invocation import Invocation
from .._report.untrusted import items, mapping, number, text
from .._variables import PREFIX

_PLACES = {"conversations": "store", "in_archives": "archive", "in_copies": ""}
_OF_THE_SEARCH = ("match", "words")  # a restore by id takes neither


def of_fleet(hosts: Mapping[str, Json], invocation: Invocation) -> list[Json]:
    return [
        {"host": host, **hit, "command": _command(host, result, hit, invocation, alone=len(hosts) == 1)}
        for host, result in hosts.items()
        for store in stores_of(result)
        for hit in of_store(store)
    ]


def of_store(store: Mapping[str, Any]) -> Iterator[Json]:
    for key, place in _PLACES.items():
        for each in map(mapping, items(store.get(key))):
            is_part = key == "in_archives" and each.get("record") not in WHOLE_RECORDS
            yield {
                **{name: text(store.get(name)) for name in ("home", "profile")},
                **{name: text(each.get(name)) for name in ("id", "source", "last_active", "title")},
                "where": "archive, in part" if is_part else place or text(each.get("kind")),
            }


def _command(host: str, result: Json, hit: Json, invocation: Invocation, alone: bool) -> str | None:
    if hit["where"] == "store":
        return None
    stores = stores_of(result)
    chosen: Json = {
        name: None if name == "match" else []
        for name in _OF_THE_SEARCH
        if result[f"has_{name}"] and not invocation.has_typed(name)
    }
    if len({each["home"] for each in stores}) > 1:
        chosen["homes"] = [hit["home"]]
    if len(stores) > 1:
        chosen["profiles"] = [hit["profile"]]
    typed = tuple(
        each if isinstance(each, str) else {name: each[name] for name in each if name != PREFIX + "match"}
        for each in invocation.words
    )
    return invocation._replace(words=typed).command(
        "restore.yml", invocation.limit if alone else host, {**chosen, "ids": [hit["id"]]}
    )


def lines(hosts: Mapping[str, Json], hits: list[Json]) -> list[str]:
    found = [
        f"{each['host']}:{each['home']}  {each['profile']}  {each['id']}  in {each['where']}  "
        f"{each['last_active'][:10] or 'undated'}  {each['source']}  {each['title']}".rstrip()
        for each in hits
    ]
    for host, result in hosts.items():
        if problem := result["problem"]:
            found.append(f"{host} was not searched whole: {problem['status']}: {text(problem['reason'])}")
        for store in stores_of(result):
            if store.get("status") == "skipped":
                found.append(f"{host}:{text(store.get('path'))} was not searched: {text(store.get('reason'))}")
            if (more := (number(store.get("matched")) or 0) - len(items(store.get("conversations")))) > 0:
                found.append(f"{host}:{text(store.get('path'))} has {more} more, past id_limit")
    found.append(f"Found: {len(hits)}, on {len({each['host'] for each in hits})} of {len(hosts)} hosts.")
    return found + [f"To restore {each['id']}: {each['command']}" for each in hits if each["command"]]
