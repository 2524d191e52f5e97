"""A store's identity, which survives a move or a new name and which a clone does not share.

The file goes wherever the maintenance folder is copied, so it also says where that folder was, and which inode it had.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from ...model.errors import EngineError
from ...model.storage import Store
from ..hermes import profiles
from ..system import files
from . import maintenance

FORMAT = 1
NAME = "identity.json"
MACHINE_ID = "/etc/machine-id"


class Seat(NamedTuple):
    folder: str
    inode: int | None
    host: str
    machine: str
    lock_made: int | None = None  # the ctime of the lock file, which a rename keeps and a copy does not


class Identity(NamedTuple):
    id: str
    seat: Seat
    former: tuple[str, ...] = ()  # folders that the store was in before
    # Stores that this one may be a copy of. It reads their copies, and owns only those inside its own folder.
    inherited: tuple[str, ...] = ()

    def relocated(self, path: str) -> str:
        """Where a path that was recorded before a move is now."""
        for old in self.former:
            for before, now in ((old, self.seat.folder), (_home_of(old), _home_of(self.seat.folder))):
                if path.startswith(before + "/") and not path.startswith(now + "/"):
                    moved = now + path.removeprefix(before)
                    if os.path.lexists(moved):
                        return moved
        return path


class Recognised(NamedTuple):
    identity: Identity
    earlier: tuple[str, ...]  # the identities that its notes were kept under before, latest first
    is_clone: bool = False  # true also if it only may be one; then it inherits. Its source's runs are not its own
    was_in: tuple[str, ...] = ()  # after what looks like a move: its present folder and all earlier ones


class Clues(NamedTuple):
    """What tells who a store is, if it has no identity file."""

    named: str | None  # the identity that its own copies name
    earlier: list[str]  # those that its log or its history names, latest first
    is_clone: bool  # another store that is alive has the same runs of release 1.0.0


def _home_of(folder: str) -> str:
    return Store.at(os.path.join(folder, "state.db")).home


def _seat(store: Store) -> Seat:
    inode = (files.signature(maintenance.path(store)) or (None,))[0]
    machine, lock_made = b"", None
    with suppress(OSError):
        lock_made = os.stat(maintenance.path(store, "lock")).st_ctime_ns
    with suppress(OSError):
        machine = files.content(MACHINE_ID) or b""
    return Seat(store.folder, inode, os.uname().nodename, machine.decode(errors="replace").strip(), lock_made)


def recorded(folder: str) -> Identity | None:
    noted = files.read_document(os.path.join(folder, "maintenance", NAME), FORMAT)
    return (
        Identity(noted["id"], Seat(**noted["seat"]), tuple(noted["former"]), tuple(noted["inherited"]))
        if noted
        else None
    )


def is_alive_elsewhere(store: Store, name: str, also_in: tuple[str, ...] = ()) -> bool:
    """Whether another folder of this host has the identity, and has had it since before any copying."""
    for folder in {*also_in, *(each.folder for each in profiles.stores_in(store.home, even_missing=True))}:
        with suppress(OSError, EngineError):
            other = recorded(folder)
            if other and other.id == name and not os.path.samefile(folder, store.folder):
                original = other.seat.inode == os.stat(os.path.join(folder, "maintenance")).st_ino
                if original or folder in also_in:
                    return True
    return False


def recognise(
    store: Store,
    has_its_past: Callable[[tuple[str, ...]], bool],
    clues: Callable[[], Clues],
    heirs: Callable[[str], list[str]],
) -> Recognised:
    """Writes nothing.

    `has_its_past` takes identities, latest first. It is false if the database has none of the sessions last noted.
    An identity has `heirs` if `hermes import` has put an older file back, or a run was killed before it saved one.
    """
    here, known, fresh = _seat(store), recorded(store.folder), os.urandom(8).hex()
    if known is None:
        earlier, logged, is_clone = clues()
        name = earlier if earlier and not is_alive_elsewhere(store, earlier) else fresh
        later = heirs(logged[0]) if logged else []
        writers = tuple(each for each in dict.fromkeys((*later, *logged)) if each != name)
        inherited = tuple(each for each in writers if not is_alive_elsewhere(store, each))
        return Recognised(Identity(name, here, inherited=inherited), writers, is_clone)
    there, line = known.seat, (known.id, *known.inherited)
    former = tuple(dict.fromkeys(each for each in (there.folder, *known.former) if each != here.folder))
    # A copy can get the inode of a folder that was deleted just before.
    is_renamed = here.folder == there.folder or there.lock_made in (None, here.lock_made)
    copied, other_host = here.inode != there.inode or not is_renamed, here.host != there.host
    if copied and is_alive_elsewhere(store, known.id, (there.folder,)):
        return Recognised(Identity(fresh, here), line, is_clone=True)
    later = heirs(known.id)
    line = (*later, *line)
    other_machine = bool(here.machine and there.machine) and here.machine != there.machine
    same_machine = bool(here.machine) and here.machine == there.machine
    # A copy at another path may be a move to another disk, or a clone of a home that has itself moved on.
    elsewhere = other_host and (other_machine and here.folder == there.folder or copied and not same_machine)
    at_another_path = copied and here.folder != there.folder
    if later or elsewhere or at_another_path:
        may_be_clone = at_another_path and not has_its_past((*later, known.id))  # or it lost its store
        was_in = (here.folder, *former) if at_another_path and not later else ()
        return Recognised(Identity(fresh, here, former, line), line, may_be_clone, was_in)
    return Recognised(known._replace(seat=here, former=former), known.inherited)


def save(store: Store, identity: Identity) -> None:
    if recorded(store.folder) != identity:
        files.write_document(
            maintenance.path(store, NAME), FORMAT, {**identity._asdict(), "seat": identity.seat._asdict()}
        )


def is_another_stores(store: Store, written_for: str, path: str, run: str) -> bool:
    """For a copy of release 1.0.0, which names no identity: whether it is another live store's, by the histories."""
    if written_for == store.path:  # the name may have been used again, after its first bearer was renamed
        rivals = [each.folder for each in profiles.stores_in(store.home) if each != store]
        return path not in in_history(store.folder) and any(path in in_history(folder) for folder in rivals)
    folder = os.path.dirname(written_for)
    is_theirs = run in in_history(folder) or (run not in in_history(store.folder) and os.path.exists(written_for))
    return is_theirs and not os.path.samefile(folder, store.folder)


def in_history(folder: str) -> frozenset[str]:
    history = os.path.join(folder, "maintenance", maintenance.HISTORY)
    with suppress(OSError):
        return _named_in(history, files.signature(history))
    return frozenset()


@cache
def _named_in(history: str, _signature: object) -> frozenset[str]:
    """The runs, and the paths of their copies. A clone has its source's history, but not the path that copies name."""
    lines = maintenance.lines(history)
    return frozenset(
        str(name) for each in lines for name in (each.get("run"), each.get("backup"), *each.get("archives", ()))
    )
