"""Each message has a word of its own. Find those words in real files and repositories, with no help from the engine."""

import gzip
import io
import json
import os
import re
import sqlite3
import tarfile
import tempfile
import zlib
from contextlib import closing, suppress
from functools import lru_cache
from pathlib import Path

from plugins.module_utils._engine.recall import search

PATTERN = rb"zq\d+x[a-z0-9]+?qz"
_COPY = re.compile(r"/hermes-sessions-[^/]*\.(jsonl\.gz|db|db\.gz)$|/state-snapshots/[^/]+/state\.db$")
_WORD = re.compile(PATTERN.decode())


def word_for(number, session):
    return f"zq{number}x{session}qz"


def session_of(word):
    return word[:-2].partition("x")[2]


def _own(session, text):
    """A merge's summary quotes other sessions, and that is no copy of their messages."""
    return [word for word in _WORD.findall(str(text)) if session_of(word) == session]


def _rows(path, query, flags):
    """A database is read again whenever its bytes or those of its WAL or journal differ."""
    files = (Path(f"{path}{ending}") for ending in ("", "-wal", "-journal"))
    return _rows_of(str(path), tuple(each.exists() and zlib.crc32(each.read_bytes()) for each in files), query, flags)


@lru_cache(maxsize=16)
def _rows_of(path, _content, query, flags):
    with closing(sqlite3.connect(f"file:{path}?{flags}", uri=True)) as connection:
        connection.text_factory = lambda data: data.decode(errors="replace")
        return connection.execute(query).fetchall()


def in_database(path, flags="mode=rw"):
    """A list, so that a message that is there twice shows. Raises sqlite3.DatabaseError if it is damaged."""
    rows = _rows(path, "SELECT session_id, content FROM messages", flags)
    return [word for session, content in rows for word in _own(session, content)]


def quoted_in(path):
    """Also the words in titles and in other sessions' messages."""
    rows = _rows(path, "SELECT content FROM messages UNION ALL SELECT title FROM sessions", "mode=rw")
    return set(_WORD.findall(str(rows)))


def in_bytes(path):
    return set(_WORD.findall(path.read_bytes().decode("latin-1")))


def in_text(text):
    return set(_WORD.findall(text))


def in_index(folder):
    """The words of a profile's index of its archives, if it has one."""
    path = folder / "maintenance/archive-index.db"
    if not path.exists():
        return set()
    terms = ()  # a damaged one has only its bytes
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(f"file:{path}?immutable=1", uri=True)) as connection:
        for table in ("words", "turns"):
            connection.execute(f"CREATE VIRTUAL TABLE temp.of_{table} USING fts5vocab(main, {table}, row)")
        terms = connection.execute("SELECT term FROM of_words UNION SELECT term FROM of_turns").fetchall()
    return in_text(str(terms)) | in_bytes(path)


def recalled(store, wanted):
    """Those of the words for which the agent is given their own session. This is the one use of the engine here."""
    answers = {word: search.answer(str(store.folder), {"query": word})["results"] for word in wanted}
    return {word for word, hits in answers.items() if session_of(word) in (each["session_id"] for each in hits)}


def _in_lines(data):
    """Of an archive, or of a snapshot's rows."""
    found = set()
    for line in data.splitlines():
        if b"qz" in line and line.endswith(b"}"):  # a killed run leaves half a line in a snapshot
            try:
                entry = json.loads(line)
            except ValueError:
                continue
            if entry.get("table") == "messages":
                found.update(_own(entry["row"].get("session_id"), entry["row"].get("content")))
            elif entry.get("type") == "cells":
                found.update(_own(entry["session"], entry["before"]))
    return found


def _in_file(path):
    if path.name.endswith(".jsonl.gz"):
        return _in_lines(gzip.decompress(path.read_bytes()))
    if path.suffix == ".db":
        return set(in_database(path, "immutable=1"))
    with tempfile.NamedTemporaryFile(suffix=".db") as unpacked:
        Path(unpacked.name).write_bytes(gzip.decompress(path.read_bytes()))
        return _in_file(Path(unpacked.name))


def copies_under(*folders):
    """Our archives and backups, and Hermes's own snapshots."""
    paths = [f"{place}/{name}" for folder in folders for place, _folders, names in os.walk(folder) for name in names]
    return [Path(each) for each in paths if _COPY.search(each)]


class Finder:
    """Reads each version of a file, and each snapshot, once."""

    def __init__(self):
        self._known = {}

    def in_files(self, paths):
        found = set()
        for path in paths:
            status = path.stat()
            key = (path.name, status.st_ino, status.st_size, status.st_ctime_ns)
            if key not in self._known:
                try:
                    self._known[key] = _in_file(path)
                except (sqlite3.DatabaseError, EOFError, gzip.BadGzipFile):  # what cannot be read is no copy
                    self._known[key] = set()
            found |= self._known[key]
        return found

    def in_repository(self, repository, without=()):
        names = [path.name for path in (repository.folder / "snapshots").iterdir() if len(path.name) == 64]
        for name in set(names).difference(self._known):
            self._known[name] = found = set()
            with tarfile.open(fileobj=io.BytesIO(repository.restic("dump", "--no-lock", name, "/"))) as snapshot:
                for member in snapshot:
                    if member.name.endswith("rows.jsonl"):
                        found |= _in_lines(snapshot.extractfile(member).read())
                    elif member.name.endswith(".jsonl.gz"):
                        found |= _in_lines(gzip.decompress(snapshot.extractfile(member).read()))
        return set().union(*(self._known[name] for name in names if name not in without))
