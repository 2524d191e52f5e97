"""Which sessions each `match` has erased, so that asking again finds them in copies of an earlier state.

A match may hold a title or a user, so only its digest is kept.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Mapping

from ...model.storage import Store
from ..system import files
from . import maintenance

FORMAT = 1
NAME = "erase-requests.json"


def _key(match: Mapping[str, object]) -> str:
    return hashlib.sha256(json.dumps(match, sort_keys=True).encode()).hexdigest()


def _read(store: Store) -> dict[str, list[str]]:
    requests: dict[str, list[str]] = files.read_document(maintenance.path(store, NAME), FORMAT).get("requests", {})
    return requests


def erased_by(store: Store, match: Mapping[str, object]) -> list[str]:
    return _read(store).get(_key(match), [])


def record(store: Store, match: Mapping[str, object], ids: Iterable[str]) -> None:
    _record(store, _key(match), ids)


def add(old: Store, store: Store) -> None:
    for key, ids in _read(old).items():
        _record(store, key, ids)


def _record(store: Store, key: str, ids: Iterable[str]) -> None:
    requests = _read(store)
    merged = sorted({*requests.get(key, ()), *ids})
    if merged != requests.get(key, []):
        files.write_document(maintenance.path(store, NAME), FORMAT, {"requests": {**requests, key: merged}})
