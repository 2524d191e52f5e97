"""What audit.yml found, as a table and as a CSV file."""

from __future__ import annotations

import csv
import io
import os
from collections.abc import Mapping

from ...module_utils._engine.host import sentences
from ...module_utils._engine.model.plain import Json
from ...module_utils._engine.store.system import files
from .._hosts import stores_of
from .._report.formats import no_formula
from .._report.untrusted import items, mapping, number, text, texts

_PRINTED = 100
_COLUMNS = ("time", "host", "path", "profile", "run", "command", "started_by", "action", "rule", "policy", "id")


def rows(hosts: Mapping[str, Json]) -> list[Json]:
    """Oldest first."""
    found = [
        {
            "host": host,
            **{key: text(store.get(key)) for key in ("path", "profile")},
            **{key: text(each.get(key)) for key in ("time", "run", "command", "started_by", "action", "rule")},
            "policy": {text(name): text(str(value)) for name, value in mapping(each.get("policy")).items()},
            "sessions": int(number(each.get("sessions")) or 0),
            "ids": texts(each.get("ids")),
        }
        for host, result in hosts.items()
        for store in stores_of(result)
        for each in map(mapping, items(store.get("removals")))
    ]
    return sorted(found, key=lambda each: str(each["time"]))


def lines(found: list[Json]) -> list[str]:
    earlier = [f"{len(found) - _PRINTED} earlier rows are only in the file."] if len(found) > _PRINTED else []
    return earlier + sentences.of_removals((f"{each['host']} {each['profile']}", each) for each in found[-_PRINTED:])


def write(found: list[Json], folder: str) -> str:
    """A line for each session. Its id is empty where an earlier release did not record it."""
    table, path = io.StringIO(), os.path.join(folder, "audit.csv")
    writer = csv.writer(table)
    writer.writerow(_COLUMNS)
    for each in found:
        for name in each["ids"] + [""] * min(each["sessions"] - len(each["ids"]), 10**6):
            cells = {**each, "policy": sentences.values_of(each["policy"]), "id": name}
            writer.writerow(no_formula(cells[column]) for column in _COLUMNS)
    with files.writing(path) as output:
        output.write(table.getvalue().encode())
    return path
