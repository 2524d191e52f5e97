"""The files that Hermes keeps for sessions: transcripts in the sessions folder, and spilled tool output."""

from __future__ import annotations

import os
import re
import stat
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import groupby
from typing import IO, NamedTuple

from ...model.storage import Store
from ...model.units import MIB
from ..system import files
from ..system.files import Access

SPILL_FOLDERS = ("cache/spillover", "cache/pruned")
_DUMP_STAMP = re.compile(r"_\d{8}_\d{6}(?:_\d+)?$")


class Transcript(NamedTuple):
    name: str
    size: int
    modified: int  # nanoseconds

    @property
    def spilled(self) -> bool:
        return _is_spilled(self.name)


Files = Mapping[str, list[Transcript]]
"""The transcripts and spilled output of each session."""


class Chunk(NamedTuple):
    name: str
    modified: int
    data: bytes
    access: Access | None = None  # archives of earlier releases have none


def _is_spilled(name: str) -> bool:
    """Spilled output is named by its path inside the profile, a transcript by its bare name."""
    return name.startswith(tuple(folder + "/" for folder in SPILL_FOLDERS)) and os.path.normpath(name) == name


def path_of(store: Store, name: str) -> str:
    return store.file(name) if _is_spilled(name) else store.file("sessions", name)


def possible_owners(name: str) -> list[str]:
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
        owners, found = possible_owners(name), describe(store, name)
        if owners and found:
            owner = next((each for each in owners if each in known), None)
            (owned[owner] if owner else orphaned[owners[0].removeprefix("session_")]).append(found)
    return dict(owned), dict(orphaned)


def describe(store: Store, name: str) -> Transcript | None:
    with suppress(OSError):  # a name from a message can be anything
        status = os.lstat(path_of(store, name))
        if stat.S_ISREG(status.st_mode):
            return Transcript(name, status.st_size, status.st_mtime_ns)
    return None


def has_changed(store: Store, transcript: Transcript) -> bool:
    return describe(store, transcript.name) not in (transcript, None)


def read(store: Store, transcript: Transcript) -> Iterator[Chunk]:
    with (
        suppress(FileNotFoundError),
        open(files.regular(path_of(store, transcript.name), os.O_RDONLY | os.O_NOFOLLOW), "rb") as source,
    ):
        yield from chunks(transcript.name, transcript.modified, source, Access.of(path_of(store, transcript.name)))


def chunks(name: str, modified: int, source: IO[bytes], access: Access | None) -> Iterator[Chunk]:
    yield Chunk(name, modified, source.read(MIB), access)
    while data := source.read(MIB):
        yield Chunk(name, modified, data, access)


def remove_unchanged(store: Store, transcripts: Iterable[Transcript]) -> int:
    """Returns the bytes removed. Spilled output is left, since another session may name it."""
    unchanged = [each for each in transcripts if not each.spilled and describe(store, each.name) == each]
    for transcript in unchanged:
        files.remove(store.file("sessions", transcript.name))
    return sum(each.size for each in unchanged)


def write_missing(store: Store, pieces: Iterable[Chunk]) -> None:
    """A file whose mode and group were not recorded gets those of the store."""
    for (name, modified, access), parts in groupby(
        pieces, key=lambda chunk: (chunk.name, chunk.modified, chunk.access)
    ):
        path = path_of(store, name)
        if not (_is_spilled(name) or (os.path.basename(name) == name and possible_owners(name))) or os.path.lexists(
            path
        ):
            continue
        files.folder_like_its_parent(os.path.dirname(path))
        with files.writing(path, access=access or Access.of(store.path)) as output:
            output.writelines(part.data for part in parts)
        os.utime(path, ns=(modified, modified))
