"""What Hermes leaves in a profile that may be aged out. Nothing here follows a symbolic link."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from typing import NamedTuple

from ...model.enums import Word
from ...model.storage import Store
from ..system import files

_SIDECARS = ("-wal", "-shm", "-journal")
_SENT_NAME = re.compile(r"(/doc_[0-9a-f]+_).*", re.DOTALL)


class ClutterKind(Word):
    SNAPSHOTS = "snapshots"
    ZIPS = "zips"
    STORE_COPIES = "store_copies"
    REQUEST_DUMPS = "request_dumps"
    TRACES = "traces"
    KANBAN_COPIES = "kanban_copies"
    ROTATED_LOGS = "rotated_logs"
    CRON_OUTPUT = "cron_output"
    MEDIA_CACHES = "media_caches"
    DELEGATE_LOGS = "delegate_logs"


COPIES = (ClutterKind.SNAPSHOTS, ClutterKind.ZIPS, ClutterKind.STORE_COPIES)  # of the whole store


class Rule(NamedTuple):
    kind: ClutterKind
    folder: str  # a pattern for each level, with / between
    name: str  # a pattern; its group, if it has one, is a session's id
    whole_folder: bool = False
    keep_newest: bool = False  # in each folder


RULES = (
    Rule(ClutterKind.SNAPSHOTS, "state-snapshots", r"\d{8}-\d{6}.*", whole_folder=True, keep_newest=True),
    Rule(ClutterKind.ZIPS, "backups", r"pre-update-.+\.zip", keep_newest=True),
    Rule(ClutterKind.ZIPS, "backups", r"pre-migration-.+\.zip", keep_newest=True),
    Rule(ClutterKind.STORE_COPIES, "", r"state\.db\.pre-update-emergency-.+\.bak"),
    Rule(ClutterKind.STORE_COPIES, "", r"state\.db\.pre-clean-markers-backup-.+"),
    Rule(ClutterKind.STORE_COPIES, "", r"state\.db\.malformed-backup-.+", keep_newest=True),
    Rule(ClutterKind.KANBAN_COPIES, "", r"kanban\.db\.corrupt\..+\.bak", keep_newest=True),
    Rule(ClutterKind.KANBAN_COPIES, "kanban/boards/.+", r"kanban\.db\.corrupt\..+\.bak", keep_newest=True),
    Rule(ClutterKind.REQUEST_DUMPS, "sessions", r"request_dump_(.+?)(?:_\d{8}_\d{6}(?:_\d+)?)?\.json"),
    Rule(ClutterKind.TRACES, "moa-traces", r"(.+)\.jsonl"),
    Rule(ClutterKind.ROTATED_LOGS, "logs", r".+\.log\.\d+"),
    Rule(ClutterKind.CRON_OUTPUT, "cron/output/.+", r".+\.md", keep_newest=True),  # another job's context_from reads it
    Rule(ClutterKind.MEDIA_CACHES, "cache/images|audio|videos|screenshots", ".+"),
    Rule(ClutterKind.MEDIA_CACHES, "(image|audio|video)_cache|browser_screenshots", ".+"),
    Rule(ClutterKind.MEDIA_CACHES, "cache/documents", "doc_[0-9a-f]+_.+"),
    Rule(ClutterKind.MEDIA_CACHES, "document_cache", "doc_[0-9a-f]+_.+"),
    Rule(ClutterKind.DELEGATE_LOGS, "cache/delegation/live", ".+", whole_folder=True),
)


class ClutterFile(NamedTuple):
    name: str  # its path inside the profile
    is_folder: bool
    size: int  # the disk space that its removal gives back
    modified: int  # nanoseconds


class Clutter(NamedTuple):
    """What goes or stays as one: a file, a folder with all in it, or a database with its sidecars."""

    kind: ClutterKind
    name: str
    parts: tuple[ClutterFile, ...]  # in an order that they can be removed in
    session: str | None
    newest: bool = False  # of a kind whose newest stays

    @property
    def size(self) -> int:
        return sum(part.size for part in self.parts)

    @property
    def modified(self) -> float:
        written = [part for part in self.parts if not part.is_folder] or self.parts
        return max(part.modified for part in written) / 1e9

    @property
    def shown(self) -> str:
        return without_sent_name(self.name)


def without_sent_name(path: str) -> str:
    """The name of a document that someone sent is part of a conversation."""
    return _SENT_NAME.sub(r"\1*", path)


def listed(store: Store, kinds: tuple[ClutterKind, ...] = tuple(ClutterKind)) -> list[Clutter]:
    found: list[Clutter] = []
    for rule in (each for each in RULES if each.kind in kinds):
        for folder in _folders(store, rule.folder):
            items = list(_items(store, rule, folder))
            newest = _newest(store, items) if rule.keep_newest else ()
            found += [item._replace(newest=item.name in newest) for item in items]
    return found


def _newest(store: Store, items: list[Clutter]) -> set[str]:
    """Names hold the time, and may disagree with the files. The newest that has each profile's store stays too."""
    with_store = {database: item.name for item in items for database in _databases_in(store, item)}
    by_name = [item for item in items if item.kind is not ClutterKind.KANBAN_COPIES]  # those may be named by a hash
    orders = (by_name, sorted(items, key=lambda item: item.modified))
    return {*with_store.values(), *(order[-1].name for order in orders if order)}


def _databases_in(store: Store, item: Clutter) -> list[str]:
    """Hermes has written snapshots and zips without a store, and called them complete."""
    names = [part.name.removeprefix(item.name + "/") for part in item.parts]
    if item.kind is ClutterKind.ZIPS:
        import zipfile

        with suppress(zipfile.BadZipFile, OSError), files.reading(store.file(item.name)) as file:
            names = zipfile.ZipFile(file).namelist()
    return [name for name in names if re.fullmatch(r"(profiles/[^/]+/)?state\.db", name)]


def _entries(store: Store, folder: str) -> list[os.DirEntry[str]]:
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(store.file(folder)) as entries:
        return sorted(entries, key=lambda entry: entry.name)
    return []


def _folders(store: Store, patterns: str) -> list[str]:
    found = [""]
    for pattern in filter(None, patterns.split("/")):
        found = [
            os.path.join(folder, entry.name)
            for folder in found
            for entry in _entries(store, folder)
            if re.fullmatch(pattern, entry.name) and entry.is_dir(follow_symlinks=False)
        ]
    return found


def _items(store: Store, rule: Rule, folder: str) -> Iterator[Clutter]:
    for entry in _entries(store, folder):
        match = re.fullmatch(rule.name, entry.name)
        fits = entry.is_dir if rule.whole_folder else entry.is_file
        if match and fits(follow_symlinks=False) and not entry.name.endswith(_SIDECARS):
            name = os.path.join(folder, entry.name)
            if parts := _parts(store, rule.kind, name):
                yield Clutter(rule.kind, name, parts, match[1] if match.groups() else None)


def _parts(store: Store, kind: ClutterKind, name: str) -> tuple[ClutterFile, ...]:
    endings = (*_SIDECARS, "") if kind in (ClutterKind.STORE_COPIES, ClutterKind.KANBAN_COPIES) else ("",)
    return tuple(part for ending in endings for part in _below(store, name + ending))


def _below(store: Store, name: str) -> Iterator[ClutterFile]:
    try:
        status = os.lstat(store.file(name))
    except FileNotFoundError:
        return
    is_folder = stat.S_ISDIR(status.st_mode)
    for entry in _entries(store, name) if is_folder else ():
        yield from _below(store, f"{name}/{entry.name}")
    yield ClutterFile(
        name, is_folder, status.st_blocks * 512 if is_folder or status.st_nlink == 1 else 0, status.st_mtime_ns
    )


def remove_unchanged(store: Store, item: Clutter) -> bool:
    """False if it has been written to since it was listed, or is gone."""
    current = _parts(store, item.kind, item.name)
    if [part._replace(size=0) for part in current] != [part._replace(size=0) for part in item.parts]:
        return False
    for part in item.parts:
        *folders, name = part.name.split("/")
        with ExitStack() as opened:
            parent = os.open(store.folder, os.O_RDONLY | os.O_DIRECTORY)
            opened.callback(os.close, parent)
            for folder in folders:
                parent = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
                opened.callback(os.close, parent)
            (os.rmdir if part.is_folder else os.unlink)(name, dir_fd=parent)
    return True
