"""Find the Hermes homes of a host, and whose they are. Nothing inside a home is opened here."""

from __future__ import annotations

import os
import pwd
import stat
import zlib
from collections.abc import Iterable
from typing import NamedTuple

from ..model.errors import InputError
from ..store.system import files, trust

# Where known deployments keep a home that is not in an account's folder.
LAYOUTS = ("/opt/data", "/opt/hermes/data", "/var/lib/hermes", "/var/lib/hermes/.hermes", "/sandbox/.hermes")
_FIRST_LOGIN_UID, _NOBODY = 500, 65534


class Home(NamedTuple):
    path: str
    uid: int
    gid: int
    only_profiles: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        """A short, stable name for files and units."""
        return f"{zlib.crc32(os.fsencode(self.path)):08x}"


class Discovery(NamedTuple):
    homes: list[Home]
    warnings: list[str]
    errors: list[tuple[str, str]]  # path and message


def account_of(uid: int) -> str | None:
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return None


def locate(written: str) -> tuple[str, tuple[str, ...]]:
    """The home that a path means, and the profile if it names just one."""
    path = os.path.expanduser(written)
    if path.startswith("~"):
        raise InputError(f"{written} names an account that this host does not have")
    only: tuple[str, ...] = ()
    if os.path.basename(path) == "state.db":
        path, only = os.path.dirname(path), ("default",)
    for spelling in (path, os.path.realpath(path)):
        parent, name = os.path.split(spelling)
        if os.path.basename(parent) == "profiles" and (
            spelling == path or not trust.weak_spot(path, os.geteuid() or os.stat(path).st_uid)
        ):
            return os.path.dirname(parent), (name,)
    return path, only


def find(named: Iterable[str]) -> Discovery:
    found = Discovery([], [], [])
    explicit = list(named)
    closed: list[str] = []
    for written in explicit or _candidates(closed):
        try:
            path, only = locate(written)
            os.stat(os.path.expanduser(written))
            if not stat.S_ISDIR(os.stat(path).st_mode):
                raise InputError(f"{path} is not a folder", "Name the folder that holds state.db")
            if explicit or _looks_like_home(path):
                _admit(found, Home(os.path.realpath(path), *trust.owner_of(path), only))
        except PermissionError:
            closed.append(written)
        except (OSError, InputError) as error:
            if explicit:
                missing = (
                    f"the home {written} does not exist. Correct it in homes, or leave homes empty to discover them."
                )
                found.errors.append((written, missing if isinstance(error, FileNotFoundError) else str(error)))
    # On a laptop root's folder is always closed, and worth a word only when there is nothing else.
    closed = [path for path in closed if explicit or not found.homes or path != os.path.expanduser("~root")]
    if closed:
        found.warnings.append(
            f"Could not look into {', '.join(closed)}. Run with --become to include any Hermes home there."
        )
    return found


def find_new(named: Iterable[str]) -> Discovery:
    """The one home that a rebuild fills. If it is not there yet, it will be the owner's of the folder above it."""
    paths = list(named) or sorted({os.path.realpath(each) for each in _candidates([]) if os.path.isdir(each)})
    if len(paths) > 1:
        raise InputError(f"a rebuild fills one home, and there are {', '.join(paths)}", "Name it in homes")
    usual = (
        os.environ.get("HERMES_HOME", "").strip()
        or f"~{'' if os.geteuid() else os.environ.get('SUDO_USER', '')}/.hermes"
    )
    path, only = locate(paths[0] if paths else usual)
    found = Discovery([], [], [])
    _admit(found, Home(os.path.realpath(path), *trust.owner_of(files.existing_ancestor(path)), only))
    if not found.homes:
        raise InputError(found.warnings[0].removesuffix("."))
    return found


def _admit(found: Discovery, home: Home) -> None:
    if os.geteuid() not in (0, home.uid) and home.uid:
        found.warnings.append(
            f"{home.path} belongs to uid {home.uid} and is left out. Run with --become to include it."
        )
        return
    if os.geteuid() and not home.uid and not os.access(home.path, os.W_OK):
        found.warnings.append(f"{home.path} belongs to root and is left out. Run with --become to include it.")
        return
    for position, other in enumerate(found.homes):
        if other.path == home.path:
            # Of two ways to one home, take the real owner's: another account's link must not stand in for it.
            better = home if (home.uid, home.gid) == trust.owner_of(home.path) else other
            only = (
                tuple(sorted({*home.only_profiles, *other.only_profiles}))
                if home.only_profiles and other.only_profiles
                else ()
            )
            found.homes[position] = better._replace(only_profiles=only)
            return
    found.homes.append(home)


def _looks_like_home(path: str) -> bool:
    if not os.access(path, os.X_OK):
        raise PermissionError(path)
    return any(os.path.lexists(os.path.join(path, name)) for name in ("state.db", "profiles", "maintenance"))


def _candidates(closed: list[str]) -> list[str]:
    paths = [os.path.normpath(os.environ["HERMES_HOME"].strip())] if os.environ.get("HERMES_HOME", "").strip() else []
    accounts = {account.pw_dir: account for account in getattr(pwd, "getpwall", list)()}  # Termux has none
    accounts.setdefault(os.path.expanduser("~"), pwd.struct_passwd(("", "", os.geteuid(), 0, "", "", "")))
    for folder, account in sorted(accounts.items()):
        try:
            paths += [
                os.path.join(folder, name)
                for name in sorted(os.listdir(folder))
                if name == ".hermes" or name.startswith(".hermes-")
            ]
        except PermissionError:
            if (
                account.pw_uid == 0
                or _FIRST_LOGIN_UID <= account.pw_uid < _NOBODY
                and "nologin" not in account.pw_shell
                or "hermes" in account.pw_name
            ):
                closed.append(folder)
        except OSError:
            continue
    return paths + list(LAYOUTS)
