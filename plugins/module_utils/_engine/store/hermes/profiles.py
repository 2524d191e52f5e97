"""The stores of one home."""

from __future__ import annotations

import os
import re
from contextlib import suppress

from ...model.storage import Store
from ..system import files, trust

_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")


def is_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name))


def stores_in(home: str, even_missing: bool = False) -> list[Store]:
    folder = os.path.join(home, "profiles")
    deleted = _deleted(home)
    names = [
        name for name in files.names_in(folder) if _NAME.fullmatch(name) and name not in deleted and name != "default"
    ]
    return [
        store
        for store in (Store(home, name) for name in ("default", *names))
        if _may_exist(store.folder if even_missing else store.path)
    ]


def marker(store: Store) -> str:
    """An empty file that says the store has been maintained.

    It is kept in the home, so that it outlives the profile's folder.
    """
    return os.path.join(store.home, "maintenance", "profiles", store.profile)


def remember(home: str, stores: list[Store]) -> None:
    if os.geteuid() == 0 and trust.weak_spot(files.existing_ancestor(marker(Store(home, "default")))):
        return
    for path in map(marker, stores):
        if not os.path.exists(path):
            files.private_folder(os.path.dirname(path))
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))


def vanished(home: str, present: list[Store]) -> list[Store]:
    """Stores that were maintained before and are gone, unless Hermes noted that their profile was deleted."""
    with suppress(PermissionError):
        known = files.names_in(os.path.dirname(marker(Store(home, "default"))))
        return [
            Store(home, name)
            for name in known
            if _NAME.fullmatch(name) and name not in _deleted(home) and Store(home, name) not in present
        ]
    return []


def is_deleted(store: Store) -> bool:
    return store.profile in _deleted(store.home)


def _deleted(home: str) -> list[str]:
    return files.names_in(os.path.join(home, "profiles", ".deleted"))


def _may_exist(path: str) -> bool:
    """A profile that we cannot enter is kept, so that it is reported."""
    try:
        os.lstat(path)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True
