"""What there is to rebuild from: another host's snapshots in the remote, and its backups in a shared folder."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ...config.commands import names_profile
from ...config.options import Settings
from ...copies import log_files
from ...model.errors import InputError, Refusal
from ...model.storage import Store, host_in_folders
from ...model.units import some
from ...runtime.off_host.remote_access import RemoteCopies
from ...runtime.request import Request
from ...store.backup import snapshot
from ...store.backup.folder import BackupFolder
from ...store.db import connection as db
from ...store.hermes import profiles
from ...store.notes import identity
from ...store.remote.contents import SnapshotContents
from ...store.system import files

_SUBFOLDER = re.compile(r"(.+)-[0-9a-f]{8}")


class Origin(NamedTuple):
    host: str
    store: Store  # where it was
    owner: str | None  # its identity, unless only release 1.0.0 has run there
    order: tuple[int, float]
    taken: float
    sessions: int | None
    name: str  # a backup's path, or a snapshot's name
    took_over: bool  # its store was rebuilt or moved from another, so it has a past even if it has no sessions
    snapshot: SnapshotContents | None = None


def stores(request: Request, settings: Settings) -> list[Store]:
    """The profiles to rebuild. What each can come from is left in the request, newest first."""
    if not (settings.remote or settings.backup_dir):
        raise InputError(
            "there is nothing to rebuild from", "Set remote, or backup_dir and archive_dir, as the old host had them"
        )
    everything = [*_in_remote(request, settings), *_in_folder(settings)]
    found = _of_home(_of_host(everything, settings), settings)
    owners, named = {each.owner for each in found} - {None}, {each.name for each in found}
    found += [each for each in everything if each.owner in owners and each.name not in named]  # under another host name
    found.sort(key=lambda each: each.order, reverse=True)
    latest_name = {each.owner: each.store.profile for each in reversed(found) if each.owner}
    by_profile: dict[str, list[Origin]] = {}
    for each in found:
        by_profile.setdefault(latest_name.get(each.owner or "", each.store.profile), []).append(each)
    request.circumstances.origins = by_profile
    names = sorted(filter(profiles.is_name, by_profile), key=lambda name: (name != "default", name))
    for pattern in (*settings.profiles, *request.only_profiles):
        if not any(names_profile((pattern,), name) for name in names):
            raise InputError(f"profiles: {settings.from_host} had no profile {pattern}", f"It had {', '.join(names)}")
    return [Store(request.home, name) for name in names]


def _in_remote(request: Request, settings: Settings) -> Iterator[Origin]:
    if not settings.remote:
        return
    remote = RemoteCopies(
        request, settings, os.path.expanduser(settings.temp_dir or db.default_temp_folder()), request.home
    )
    remote.require_there()
    if remote.listing.newer and not remote.listing.snapshots:
        raise Refusal("the snapshots were written by a newer release of hermes_ops.sessions", "Upgrade the collection")
    for each in remote.listing.snapshots:
        contents, store = SnapshotContents(remote.repository, each), Store(each.home, each.profile)
        yield Origin(
            each.host,
            store,
            each.store,
            (each.sequence, each.taken),
            each.taken,
            each.sessions,
            contents.name,
            bool(each.of),
            contents,
        )


def _in_folder(settings: Settings) -> Iterator[Origin]:
    """Each home has a private folder there, named for its host."""
    root = os.path.expanduser(settings.backup_dir or "")
    for named in filter(None, map(_SUBFOLDER.fullmatch, files.names_in(root))):
        folder = os.path.join(root, named[0])
        if not os.access(folder, os.R_OK | os.X_OK):
            if not settings.remote and _is_host(named[1], settings.from_host or ""):
                remedy = f"Hand it over with chown -R {os.geteuid()} {folder}, and its folder in archive_dir too"
                raise Refusal(f"{folder} belongs to another account", remedy)
            continue
        for profile in files.names_in(folder):
            yield from _backups_in(named[1], os.path.join(folder, profile))


def _backups_in(host: str, folder: str) -> Iterator[Origin]:
    """A backup of release 1.0.0 names no identity. It is that of the earliest store whose history has its run."""
    notes = sorted(glob.glob(log_files.beside_backups(glob.escape(folder), "*").folder))
    known = {path: found for path in notes if (found := identity.recorded(path))}
    inherited = {each.id: each.inherited for each in known.values()}
    for each in BackupFolder(folder).listed():
        if each.store and not each.before_restore:
            adopters = (known[path].id for path in known if each.run in identity.in_history(path))
            owner = each.owner or min(adopters, key=lambda name: len(inherited[name]), default=None)
            sessions, took_over = snapshot.receipt(each.path).get("sessions"), bool(inherited.get(owner or ""))
            yield Origin(host, Store.at(each.store), owner, each.order, each.taken, sessions, each.path, took_over)


def _is_host(name: str, wanted: str) -> bool:
    """A name without its domain stands for the whole one."""
    one, other = (host_in_folders(each).lower().rstrip(".") for each in (name, wanted))
    return one == other or one == other.partition(".")[0] or other == one.partition(".")[0]


def _of_host(found: list[Origin], settings: Settings) -> list[Origin]:
    wanted = settings.from_host or ""
    exact = [each for each in found if each.host.lower() == wanted.lower()]
    chosen = exact or [each for each in found if _is_host(each.host, wanted)]
    if len({host_in_folders(each.host).lower() for each in chosen}) != 1:
        cause = f"from_host: {wanted} names no single host that has copies here" if wanted else "from_host is not set"
        places = _listed(f"{each.host} ({each.store.home})" for each in found)
        raise InputError(
            cause, f"There are copies from {places}" if found else "There are none; check remote and backup_dir"
        )
    return chosen


def _of_home(found: list[Origin], settings: Settings) -> list[Origin]:
    homes = {each.store.home for each in found}
    if (settings.from_home not in homes) if settings.from_home else len(homes) > 1:
        cause = (
            f"from_home: {settings.from_host} had no home {settings.from_home}"
            if settings.from_home
            else f"{settings.from_host} had several homes"
        )
        raise InputError(cause, f"Set from_home to one of {_listed(homes)}")
    return [each for each in found if settings.from_home in (None, each.store.home)]


def _listed(names: Iterable[str]) -> str:
    return some(sorted(set(names)), 50)
