"""Search files for the fragments of erased text. A fragment that another conversation has too proves nothing."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from ...model.units import HOUR
from ...rules.text.fragments import Rank
from ...runtime.progress import Progress
from ...store.hermes import repeats
from ...store.hermes.repeats import Erased
from ...store.notes import maintenance
from ...store.notes.runner_files import RUNNER
from ...store.proof.matching import Matcher
from ...store.proof.pieces import SIDECARS, Piece, PieceReader, Spot
from ...store.system import files

_MAY_BE_LINKS = ("sessions", "backups", "session-archive", "cache", "logs", "memories", "skills", "cron", "profiles")

_OUR_PROGRAMS = tuple(f"/maintenance/{name}" for name in (RUNNER, maintenance.RECALL))  # they hold a word list


class Hit(NamedTuple):
    """A place that has fragments."""

    path: str
    inside: str | None
    table: str | None
    is_theirs: bool  # in rows of the erased sessions, or among the deleted rows of a database: a rewrite takes it out


class _Searched(NamedTuple):
    signature: object
    hits: dict[Hit, set[str]]
    unread: dict[str | None, str]  # the cause, by member


class Search:
    def __init__(self, fragments: Mapping[str, Rank], erased: Erased, began: float, temp: str, tell: Progress) -> None:
        """`began` is when the first of the erased sessions did."""
        self._fragments, self._erased, self._began, self._progress = dict(fragments), erased, began, tell
        self._temp = temp
        self._matcher = Matcher(fragments, self._note)
        self._reader = PieceReader(self._feed, self._note_unread, partial(repeats.belonging, erased), temp)
        self._files: dict[str, _Searched] = {}  # by the name that they are reported under
        self._older: set[str] = set()  # files that have not changed since before the conversation
        self._bytes = self._total = 0

    @property
    def has_fragments(self) -> bool:
        return bool(self._fragments)

    def of_files(self, roots: Sequence[str], left_out: Sequence[str]) -> None:
        """A second call reads only the files that have changed, and forgets those that are gone."""
        earlier, self._files = self._files, {name: each for name, each in self._files.items() if not each.signature}
        found = dict(self._walk(roots, tuple(left_out))) if self._fragments else {}
        self._bytes, self._total = 0, sum(each.st_size for each in found.values())
        for path, status in found.items():
            signature = [status.st_ino, status.st_size, status.st_ctime_ns, files.signature(path + "-wal")]
            if path in earlier and earlier[path].signature == signature:
                self._files[path] = earlier[path]
            elif self._fragments:
                self._files[path] = _Searched(signature, {}, {})
                self._older.update([path] if status.st_ctime < self._began - HOUR else ())
                self._reader.file(path, Spot(path))
        self._matcher.finish()

    def of_copy(self, name: str, paths: Mapping[str | None, str]) -> None:
        """For scratch files that stand for the copy of that name, each by its name inside it."""
        self._files.setdefault(name, _Searched(None, {}, {}))
        for inside, path in paths.items() if self._fragments else ():
            self._reader.file(path, Spot(name, inside))
        self._matcher.finish()

    def among(self, paths: Sequence[str]) -> list[str]:
        """Those of some scratch files that have fragments. They do not count as hits."""
        if not paths:
            return []
        other = Search(self._fragments, self._erased, self._began, self._temp, self._progress)
        for path in paths:
            other.of_copy(path, {None: path})
        return sorted({hit.path for hit in other.hits})

    @property
    def hits(self) -> list[Hit]:
        telling = self._fragments.keys()
        return [hit for each in self._files.values() for hit, found in each.hits.items() if found & telling]

    @property
    def unread(self) -> list[tuple[str, str | None, str]]:
        """Each with the member, and the cause."""
        return [(path, *each) for path, searched in self._files.items() for each in searched.unread.items()]

    def _walk(self, roots: Iterable[str], left_out: tuple[str, ...]) -> Iterator[tuple[str, os.stat_result]]:
        """Each regular file once. A link to a folder is followed only where Hermes would keep things."""
        waiting, seen = list(roots)[::-1], set()
        while waiting:
            path = waiting.pop()
            try:
                status = os.stat(path)
                is_sidecar = path.endswith(SIDECARS) and os.path.isfile(path.rpartition("-")[0])
                if (key := _identity(path, status)) in seen:
                    continue
                seen.add(key)
                if stat.S_ISREG(status.st_mode) and not is_sidecar:
                    yield path, status
                elif stat.S_ISDIR(status.st_mode):
                    with os.scandir(path) as entries:
                        inside = sorted((each.path for each in entries if _is_followed(each)), reverse=True)
                    waiting += (each for each in inside if each not in left_out)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError as error:
                self._files[path] = _Searched("unread", {}, {None: str(error.strerror)})

    def _feed(self, piece: Piece, data: bytes) -> None:
        self._matcher.feed(piece, data)
        if not piece.cells:
            self._bytes += len(data)
            self._progress("search", min(1.0, self._bytes / (self._total or 1)))

    def _note_unread(self, spot: Spot, cause: str) -> None:
        self._files[spot.path].unread[spot.inside] = cause

    def _note(self, piece: Piece, found: set[str]) -> None:
        spot, erased = piece.spot, self._erased.ids
        cells = piece.row.as_dict()
        is_theirs = spot.is_raw or not erased.isdisjoint(spot.ids) or bool(spot.belongs and spot.belongs(piece.row))
        is_conversation = not is_theirs and bool(spot.ids or (spot.table == "messages" and "session_id" in cells))
        is_of_hermes = spot.path in self._older and "/hermes-agent/" in spot.path  # such as its prompts
        if is_of_hermes or spot.path.endswith(_OUR_PROGRAMS) or (is_conversation and not _is_a_quote(cells, erased)):
            self._matcher.drop(found)
            for each in found:
                self._fragments.pop(each, None)
            return
        if spot.path in self._older:  # the conversation quoted the file, unless the user typed it
            found = {each for each in found if self._fragments.get(each) is Rank.USER_PHRASE}
        self._files[spot.path].hits.setdefault(Hit(spot.path, spot.inside, spot.table, is_theirs), set()).update(found)


def _identity(path: str, status: os.stat_result) -> object:
    """Each name of a file with several keeps its text, so each counts."""
    has_other_names = stat.S_ISREG(status.st_mode) and status.st_nlink > 1
    return os.path.realpath(path) if has_other_names else (status.st_dev, status.st_ino)


def _is_followed(entry: os.DirEntry[str]) -> bool:
    is_profile = os.path.basename(os.path.dirname(entry.path)) == "profiles"
    return not entry.is_symlink() or not os.path.isdir(entry.path) or entry.name in _MAY_BE_LINKS or is_profile


def _is_a_quote(message: Mapping[str, object], erased: Iterable[str]) -> bool:
    """Hermes's search of past sessions puts their text, with their ids, into the conversation that asked."""
    content = str(message.get("content"))
    return message.get("tool_name") == "session_search" or any(len(name) > 8 and name in content for name in erased)
