"""The runtime's rows that name a session only inside their value or key, which no index of Hermes's finds."""

from __future__ import annotations

import json
import sqlite3
from collections import defaultdict
from typing import NamedTuple

from ....model.sessions import local_chat
from ...db.connection import memo, scalar
from . import protocol
from .protocol import field, under

_NAMED_BY_MUTATION = ("session_id", "target_session_id", "previous_target_session_id", "target_message.session_id")
_NAME = "gateway references"


class References(NamedTuple):
    """Each by session."""

    keys: dict[str, list[str]]
    routes: dict[str, list[tuple[str, str]]]  # scope and key
    tombstones: dict[str, list[str]]  # with the results that Hermes keeps beside them


def of(connection: sqlite3.Connection) -> References:
    """One scan serves until another connection commits. Rows that we deleted since may still be listed."""
    version = scalar(connection, "PRAGMA data_version")
    kept = memo(connection)
    if kept.get(_NAME, (None,))[0] != version:
        kept[_NAME] = version, References(_keys(connection), _routes(connection), _tombstones(connection))
    found: References = kept[_NAME][1]
    return found


def _keys(connection: sqlite3.Connection) -> dict[str, list[str]]:
    found = defaultdict(list)
    for key, named in under(
        connection, protocol.MUTATION, f"key, {field(*(f'result.{path}' for path in _NAMED_BY_MUTATION))}"
    ):
        for name in {each for each in json.loads(named or "[]") if isinstance(each, str)}:
            found[name].append(key)
    for key, value in under(connection, protocol.API_CONVERSATION, "key, trim(value, '\"')"):
        found[value].append(key)
    return dict(found)


def _routes(connection: sqlite3.Connection) -> dict[str, list[tuple[str, str]]]:
    found = defaultdict(list)
    for scope, key in connection.execute("SELECT scope, session_key FROM gateway_routing"):
        if chat := local_chat(key):
            found[chat].append((scope, key))
    return dict(found)


def _tombstones(connection: sqlite3.Connection) -> dict[str, list[str]]:
    found: dict[object, list[str]] = defaultdict(list)
    owners = {}
    for key, session in under(connection, protocol.DEAD_ADMISSION, f"key, {field('target_session_id')}"):
        admission = key.removeprefix(protocol.DEAD_ADMISSION)
        owners[admission] = session
        found[session] += [key, *(prefix + admission for prefix in protocol.OF_ADMISSION)]
    for key, admission in under(connection, protocol.DEAD_IDENTITY, "key, trim(value, '\"')"):
        found[owners.get(admission)].append(key)
    for key, session in under(connection, protocol.DEAD_WORKER, f"key, {field('session_id')}"):
        found[session].append(key)
    return {session: keys for session, keys in found.items() if isinstance(session, str)}
