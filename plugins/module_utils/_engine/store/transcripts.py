"""The files that Hermes keeps for sessions in the profile's sessions folder."""

from __future__ import annotations

import os
import re
import stat
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple

from ..model import Store
from ..units import MIB
from . import files

_DUMP_STAMP = re.compile(r"_\d{8}_\d{6}(?:_\d+)?$")


class Transcript(NamedTuple):
    name: str
    size: int
    modified: int  # nanoseconds


class Chunk(NamedTuple):
    name: str
    modified: int
    data: bytes


def _possible_owners(name: str) -> list[str]:
    """The session ids that a file name could belong to, the likeliest first."""
    stem, extension = os.path.splitext(name)
    if name == "sessions.json" or name.startswith(".") or extension not in (".json", ".jsonl"):
        return []
    if extension == ".json" and stem.startswith("request_dump_"):
        rest = stem.removeprefix("request_dump_")
        # Without Hermes's usual stamp the id could end at any underscore.
        ends = (
            [_DUMP_STAMP.sub("", rest)]
            if _DUMP_STAMP.search(rest)
            else [rest[:at] for at in range(len(rest) - 1, 0, -1) if rest[at] == "_"]
        )
        return [*ends, stem]
    return [stem, stem.removeprefix("session_")] if extension == ".json" else [stem]


def by_session(store: Store, known: Container[str]) -> tuple[dict[str, list[Transcript]], dict[str, list[Transcript]]]:
    """The regular files of known sessions, and those of sessions that are gone. Links are left alone."""
    owned: dict[str, list[Transcript]] = defaultdict(list)
    orphaned: dict[str, list[Transcript]] = defaultdict(list)
    for name in files.names_in(store.file("sessions")):
        owners, found = _possible_owners(name), describe(store, name)
        if owners and found:
            owner = next((each for each in owners if each in known), None)
            (owned[owner] if owner else orphaned[owners[0].removeprefix("session_")]).append(found)
    return dict(owned), dict(orphaned)


def describe(store: Store, name: str) -> Transcript | None:
    with suppress(FileNotFoundError):
        status = os.lstat(store.file("sessions", name))
        if stat.S_ISREG(status.st_mode):
            return Transcript(name, status.st_size, status.st_mtime_ns)
    return None


def read(store: Store, transcript: Transcript) -> Iterator[Chunk]:
    with suppress(FileNotFoundError), open(os.open(store.file("sessions", transcript.name), os.O_RDONLY | os.O_NOFOLLOW), "rb") as source:
        yield Chunk(transcript.name, transcript.modified, source.read(MIB))
        while data := source.read(MIB):
            yield Chunk(transcript.name, transcript.modified, data)


def remove_unchanged(store: Store, transcripts: Iterable[Transcript]) -> int:
    """Returns the bytes removed."""
    unchanged = [each for each in transcripts if describe(store, each.name) == each]
    for transcript in unchanged:
        files.remove(store.file("sessions", transcript.name))
    return sum(each.size for each in unchanged)


def write_missing(store: Store, chunks: Iterable[Chunk]) -> None:
    for (name, modified), parts in groupby(chunks, key=lambda chunk: (chunk.name, chunk.modified)):
        path = store.file("sessions", name)
        if os.path.basename(name) != name or not _possible_owners(name) or os.path.lexists(path):
            continue
        with files.writing(path) as output:
            output.writelines(part.data for part in parts)
        os.utime(path, ns=(modified, modified))
