"""Tell a file that a fresh Hermes made from one that somebody has changed."""

from __future__ import annotations

import hashlib
import json
import os
import re
import sqlite3
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from ...model.storage import Store
from ...model.units import MIB
from ..db import connection as db
from ..system import files
from .inventory import is_database

# The SHA-256 of each SOUL.md that Hermes or its installer has written, without the white space around it.
_SOULS = frozenset(
    {
        "2765a846e1bb371d78d3b93b403dfb0f8d1ba1a9895edb5f608367abfe81194d",
        "82fa3438d86f8b95c6e96be89d853c8b561b3e6973ed61c90e70e0231dd24a7e",
        "6bc146a50e8fe3bd555e89a77e93af1f781cece8cf549f0d7a02ee2389811c72",
        "36c1f5a2e92cd1d018311eaf4c8f1e8886672eae78212e033c681d0e3d5d506f",
        "731f9a403cdc6a5c5c0e5c956a9238f54dae8b6e253bc29f9e47efb38eb6081a",
    }
)
_TEMPLATES = {"config.yaml": "cli-config.yaml.example", ".env": ".env.example"}  # in Hermes's own folder
_MANIFEST = "skills/.bundled_manifest"
_MADE_AGAIN = (_MANIFEST, "channel_directory.json", "skills/.curator_state")
_BOOKKEEPING = re.compile("version|migration|meta|_config$|_data$|_idx$|^sqlite_")


class Defaults:
    def __init__(self, store: Store) -> None:
        self._store = store

    def includes(self, name: str) -> bool:
        """`name` is the path of a regular file inside the profile."""
        path = self._store.file(name)
        if name in _MADE_AGAIN or (name.startswith("skills/") and name.startswith(self._bundled_skills)):
            return True
        if is_database(path, files.size_of(path)):
            with suppress(sqlite3.Error):
                return db.read(path, _is_empty)
        if files.size_of(path) > MIB:
            return False
        text = _text_of(path)
        template = Store(self._store.home, "default").file("hermes-agent", _TEMPLATES.get(name, name))
        if not text or (os.path.isfile(template) and text == _text_of(template)):
            return True
        if name == "cron/jobs.json":
            with suppress(ValueError, LookupError, TypeError):
                return not json.loads(text)["jobs"]
        if name in _TEMPLATES:
            return not re.sub(r"(?m)^\s*(#|_config_version:).*", "", text).strip()
        return name == "SOUL.md" and hashlib.sha256(text.encode()).hexdigest() in _SOULS

    @cached_property
    def _bundled_skills(self) -> tuple[str, ...]:
        """The folders of those that are as Hermes seeded them. Its manifest has an MD5 of their names and contents."""
        seeded = {line.rpartition(":")[2] for line in _text_of(self._store.file(_MANIFEST)).split()}
        found = []
        for skill in (each.parent for each in Path(self._store.file("skills")).rglob("SKILL.md")) if seeded else ():
            digest = hashlib.md5(usedforsecurity=False)
            for path in (
                each for each in sorted(skill.rglob("*")) if each.is_file() and "__pycache__" not in each.parts
            ):
                digest.update(os.fsencode(path.relative_to(skill)) + path.read_bytes())
            found += [f"{skill.relative_to(self._store.folder)}/"] if digest.hexdigest() in seeded else []
        return tuple(found)


def _text_of(path: str) -> str:
    return (files.content(path) or b"").decode("utf-8-sig", "replace").replace("\r\n", "\n").strip()


def _is_empty(connection: sqlite3.Connection) -> bool:
    tables = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage").fetchall()
    return not any(
        db.scalar(connection, f"SELECT 1 FROM {db.quoted(name)} LIMIT 1")
        for (name,) in tables
        if not _BOOKKEEPING.search(name)
    )
