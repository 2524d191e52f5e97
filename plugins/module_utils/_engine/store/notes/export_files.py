"""Export files, and the list of whose conversations each document in them is.

A document is a line of a .jsonl file, or the whole of another. It is listed under its digest, so that the list stays
true when a file moves or loses other lines. The list has no titles and no messages.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
import shutil
from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple

from ...model.plain import Json
from ...model.sessions import Session
from ...model.storage import Store
from ..archive import records
from ..system import files
from ..tables import sessions
from . import maintenance

FORMAT = 1
NAME, DEFAULT_FOLDER = "exports.json", "session-exports"
_JSON_START = b'{"hermes_ops_export":'
_MARKDOWN_START = re.compile(rb"# (.*)\n\n- Session ")


class ExportIndex(NamedTuple):
    ids: dict[str, list[str]]  # by path
    documents: dict[str, dict[str, list[Json]]]  # by path and digest
    owners: dict[str, str]  # by path, the identity of the store that wrote it


class ExportLine(NamedTuple):
    digest: str
    sessions: tuple[Session, ...]  # as its own text gives them, perhaps redacted. Markdown gives none
    title: str | None


def read_listing(store: Store) -> ExportIndex:
    content = files.read_document(maintenance.path(store, NAME), FORMAT)
    return ExportIndex(content.get("files", {}), content.get("documents", {}), content.get("owners", {}))


def write_listing(store: Store, listing: ExportIndex) -> None:
    content = {"files": listing.ids, "documents": listing.documents, "owners": listing.owners}
    files.write_document(maintenance.path(store, NAME), FORMAT, content)


def summaries(members: Iterable[Session]) -> list[Json]:
    return [records.summary(member._replace(title=None)) for member in members]


def digest(pieces: Iterable[bytes]) -> str:
    total = hashlib.sha256()
    for piece in pieces:
        total.update(piece)
    return total.hexdigest()


def _signposts(home: str) -> str:
    return os.path.join(home, "maintenance", "export-folders")


def signpost(store: Store, folder: str) -> None:
    """Note in the home where a profile exports to, so that it is still known when the profile is deleted."""
    path = os.path.join(_signposts(store.home), digest([os.fsencode(folder)])[:16] + ".json")
    if not os.path.exists(path):
        files.write_document(path, FORMAT, {"profile": store.profile, "folder": folder})


def signposted(home: str) -> list[str]:
    folder = _signposts(home)
    names = (name for name in files.names_in(folder) if name.endswith(".json"))
    return [files.read_document(os.path.join(folder, name), FORMAT)["folder"] for name in names]


def in_folder(folder: str) -> list[str]:
    """The files there that begin as our exports do."""
    paths = (os.path.join(folder, name) for name in files.names_in(folder) if name.endswith((".jsonl", ".json", ".md")))
    return [path for path in paths if os.path.isfile(path) and _is_ours(path)]


def _is_ours(path: str) -> bool:
    with files.reading(path) as source:
        start = source.read(4096)
    return start.startswith(_JSON_START) or bool(_MARKDOWN_START.match(start))


def _pieces(path: str) -> Iterator[bytes]:
    with files.reading(path) as source:
        yield from filter(bytes.strip, source) if path.endswith(".jsonl") else [source.read()]


def documents(path: str) -> Iterator[ExportLine]:
    for piece in _pieces(path):
        heading = _MARKDOWN_START.match(piece)
        members = () if heading else _sessions_in(piece)
        title = re.sub(r"\\(.)", r"\1", heading[1].decode(errors="replace")) if heading else None
        yield ExportLine(digest([piece]), members, next((each.title for each in members[::-1] if each.title), title))


def _sessions_in(piece: bytes) -> tuple[Session, ...]:
    try:
        newest = json.loads(piece)
        times: dict[str, list[float]] = {}
        for message in newest["messages"]:
            moment = message["timestamp"]
            times.setdefault(message["session_id"], []).append(moment if isinstance(moment, (int, float)) else 0)
        return tuple(
            sessions.from_row(row, len(times.get(row["id"], ())), max(times.get(row["id"], ()), default=None))
            for row in (*newest["earlier_sessions"], newest)
        )
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return ()


def strike(path: str, digests: Container[str]) -> None:
    """Take documents out of a file. A file with none left is removed."""
    with files.partial(os.path.dirname(path)) as draft:
        with files.output(draft) as output:
            output.writelines(piece for piece in _pieces(path) if digest([piece]) not in digests)
        if files.size_of(draft):
            shutil.copymode(path, draft)
            files.publish(draft, path)
        else:
            files.remove(path)
            files.sync(os.path.dirname(path))
