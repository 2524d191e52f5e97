"""A store as a file: where it is, its pages, its WAL, its backups and who holds it."""

from __future__ import annotations

import os
import re
from typing import Any, NamedTuple


def host_in_folders(host: str) -> str:
    return re.sub(r"[^\w.-]", "_", host)


class Store(NamedTuple):
    """One profile of one home."""

    home: str
    profile: str

    @classmethod
    def at(cls, path: str) -> Store:
        """The one whose state.db has this path."""
        parent, name = os.path.split(os.path.dirname(path))
        return (
            cls(os.path.dirname(parent), name)
            if os.path.basename(parent) == "profiles"
            else cls(os.path.dirname(path), "default")
        )

    @property
    def folder(self) -> str:
        return self.home if self.profile == "default" else os.path.join(self.home, "profiles", self.profile)

    @property
    def path(self) -> str:
        return self.file("state.db")

    def file(self, *names: str) -> str:
        return os.path.join(self.folder, *names)


class Pages(NamedTuple):
    size: int
    total: int
    free: int
    incremental: bool
    wal_mode: bool

    @property
    def total_bytes(self) -> int:
        return self.total * self.size

    @property
    def free_bytes(self) -> int:
        return self.free * self.size

    @property
    def used_bytes(self) -> int:
        return self.total_bytes - self.free_bytes


class Backup(NamedTuple):
    path: str
    size: int
    taken: float  # the run's `now`, which gives its age
    written: float  # the clock
    store: str | None = None
    source: Any = None  # the store's signature when it was taken
    before_restore: bool = False  # it is what a database restore replaced
    owner: str | None = None  # the identity of its store
    sequence: int = 0
    run: str = ""
    has_index: bool = True
    label: str | None = None
    schema: int | None = None
    sessions: int | None = None

    @property
    def order(self) -> tuple[int, float]:
        """By sequence. Only the copies of release 1.0.0, which have none, are ordered by the clock."""
        return self.sequence, self.written


class Holder(NamedTuple):
    pid: int
    command: str
    deleted_sidecar: bool = False


class Holders(NamedTuple):
    processes: tuple[Holder, ...] = ()
    known: bool = True
    suspects: tuple[Holder, ...] = ()  # those that may have it open and cannot be inspected
    in_a_container: bool = False  # so those of other containers cannot be seen

    @property
    def held(self) -> bool:
        """Unknown holders count as holders."""
        return bool(self.processes) or not self.known

    def forbid_replacing(self, allow_shared_mount: bool) -> bool:
        """With that option, the operator vouches for the containers that we cannot see into."""
        return self.held and not (allow_shared_mount and self.remedy)

    @property
    def remedy(self) -> str | None:
        """Where the only trouble is that other containers cannot be seen."""
        if self.in_a_container and not (self.processes or self.suspects):
            return "Stop every container that has it. Then run without worker_command, or set allow_shared_mount"
        return None

    def describe(self) -> str:
        names = ", ".join(f"{holder.command} (pid {holder.pid})" for holder in self.processes or self.suspects)
        if self.processes:
            return names
        if self.in_a_container and not names:
            return "processes of other containers perhaps, which cannot be seen from this one"
        return "processes that cannot be inspected" + f", perhaps {names}" * bool(names)


class WalState(NamedTuple):
    """A WAL as its headers describe it. The frame counts are None when the headers do not agree."""

    size: int = 0
    frames: int | None = 0
    backfilled: int | None = 0
    page_size: int = 0
    problem: str | None = None

    @property
    def active_bytes(self) -> int | None:
        return None if self.frames is None else self.frames * self.page_size
