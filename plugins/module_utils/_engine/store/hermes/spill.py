"""Long tool output that Hermes spills into files, which are its only copy. Several sessions can name one file."""

from __future__ import annotations

import os
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator

from ...model.storage import Store
from ..db.connection import scan_messages
from ..db.schema import Schema
from ..system import files
from . import transcripts
from .transcripts import SPILL_FOLDERS, Transcript

_MENTION = re.compile(rf"(?:{'|'.join(SPILL_FOLDERS)})(?:/[\w@+=%,~:-][\w@+=%,~:.-]*)+")


def named_in(text: object) -> Iterator[str]:
    """The names that a text could mean, relative to the profile. A sentence may end right after one."""
    for found in _MENTION.findall(text) if isinstance(text, str) else ():
        yield from {found, found.rstrip(".,:")}


def sessions_by_file(connection: sqlite3.Connection, schema: Schema, store: Store) -> dict[Transcript, set[str]]:
    """The files that some message names. It reads every message, unless there is no such file."""
    if not any(files.names_in(store.file(folder)) for folder in SPILL_FOLDERS):
        return {}
    naming = sessions_by_name(connection, schema)
    return {file: sessions for name, sessions in naming.items() if (file := transcripts.describe(store, name))}


def sessions_by_name(connection: sqlite3.Connection, schema: Schema) -> dict[str, set[str]]:
    """The same, whether or not the files are there."""
    columns = [name for name in ("content", "tool_calls", "api_content") if name in schema.columns["messages"]]
    mentions = " OR ".join(f"instr(CAST({name} AS BLOB), CAST('cache/' AS BLOB))" for name in columns)
    naming = defaultdict(set)
    for session, *cells in scan_messages(connection, f"session_id, {', '.join(columns)}", mentions):
        for name in (name for cell in cells for name in named_in(cell)):
            naming[name].add(session)
    return naming


def remove_unnamed(connection: sqlite3.Connection, schema: Schema, store: Store, archived: Iterable[Transcript]) -> int:
    """Remove those of the files that are unchanged and that no message names any more. Returns their bytes."""
    candidates = {each for each in archived if transcripts.describe(store, each.name) == each}
    going = candidates - sessions_by_file(connection, schema, store).keys() if candidates else ()
    for each in going:
        os.unlink(store.file(each.name))
    return sum(each.size for each in going)
