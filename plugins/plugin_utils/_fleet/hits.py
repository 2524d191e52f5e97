"""What find.yml found, ending with the command that restores each hit."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ...module_utils._engine.model.enums import WHOLE_RECORDS
from ...module_utils._engine.model.plain import Json
from .._hosts import stores_of
from .._invocation import Invocation
from .._report.untrusted import items, mapping, number, text

_PLACES = {"conversations": "store", "in_archives": "archive", "in_copies": ""}
_OF_THE_SEARCH: Json = {"match": None, "words": []}  # a restore by id takes neither


def of_fleet(hosts: Mapping[str, Json], invocation: Invocation) -> list[Json]:
    return [
        {"host": host, **hit, "command": _command(host, hit, invocation)}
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


def _command(host: str, hit: Json, invocation: Invocation) -> str | None:
    if hit["where"] == "store":
        return None
    chosen = {"homes": [hit["home"]], "profiles": [hit["profile"]], "ids": [hit["id"]]}
    return invocation.command("restore.yml", host, {**_OF_THE_SEARCH, **chosen})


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
