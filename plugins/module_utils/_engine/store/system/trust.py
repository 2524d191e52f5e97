"""Who controls a path. Only lstat and readlink are used, so nothing is opened on another account's behalf."""

from __future__ import annotations

import errno
import os
import stat

_MOST_LINKS = 40


def walk(path: str) -> list[tuple[str, os.stat_result]]:
    """Every folder, link and file met while resolving the path, in order."""
    met = [("/", os.lstat("/"))]
    here, links = "/", 0
    waiting = os.path.abspath(path).split("/")[::-1]
    while waiting:
        step = os.path.normpath(os.path.join(here, waiting.pop()))
        status = os.lstat(step)
        met.append((step, status))
        if not stat.S_ISLNK(status.st_mode):
            here = step
            continue
        links += 1
        if links > _MOST_LINKS:
            raise OSError(errno.ELOOP, os.strerror(errno.ELOOP), path)
        target = os.readlink(step)
        here = "/" if target.startswith("/") else here
        waiting += target.split("/")[::-1]
    return met


def weak_spot(path: str, uid: int = 0) -> str | None:
    """The first part of the path that an account other than root and `uid` can change.

    Group write permission counts only against root: many accounts have a group of their own and a umask of 002.
    A sticky folder such as /tmp is safe on the way, but not as the end of the path.
    """
    others = stat.S_IWOTH | (0 if uid else stat.S_IWGRP)
    met = walk(path)
    for step, status in met:
        shielded = stat.S_ISLNK(status.st_mode) or (status.st_mode & stat.S_ISVTX and step != met[-1][0])
        if status.st_uid not in (0, uid) or (status.st_mode & others and not shielded):
            return step
    return None


def owner_of(folder: str) -> tuple[int, int]:
    """The uid and gid to work as: those of the store, unless another account chose where the path leads."""
    met = walk(folder)
    for _step, status in met:
        if stat.S_ISLNK(status.st_mode) and status.st_uid:
            return status.st_uid, status.st_gid
    if os.path.lexists(os.path.join(folder, "state.db")):
        met.append(("state.db", os.lstat(os.path.join(folder, "state.db"))))
    return next(((status.st_uid, status.st_gid) for _step, status in reversed(met) if status.st_uid), (0, 0))


def become(uid: int, gid: int) -> None:
    """Give up root for good. The owner may have no account, as under Docker."""
    import pwd

    try:
        account = pwd.getpwuid(uid)
        name, home, gid = account.pw_name, account.pw_dir, account.pw_gid
        groups = os.getgrouplist(name, gid)
    except KeyError:
        name, home, gid = str(uid), "/", gid or uid
        groups = [gid]
    os.setgroups(groups)
    os.setgid(gid)
    os.setuid(uid)
    kept = {key: value for key, value in os.environ.items() if key in ("LANG", "LC_ALL", "TZ")}
    os.environ.clear()
    os.environ.update(kept, HOME=home, USER=name, LOGNAME=name, PATH=f"{home}/.local/bin:/usr/local/bin:/usr/bin:/bin")
