"""The stores of one home."""

from __future__ import annotations

import os
import re

from ..model import Store
from . import files

_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")


def stores_in(home: str, even_missing: bool = False) -> list[Store]:
    folder = os.path.join(home, "profiles")
    deleted = set(files.names_in(os.path.join(folder, ".deleted")))
    names = [name for name in files.names_in(folder) if _NAME.fullmatch(name) and name not in deleted and name != "default"]
    return [
        store for store in (Store(home, name) for name in ("default", *names)) if _may_exist(store.folder if even_missing else store.path)
    ]


def _may_exist(path: str) -> bool:
    """A profile that we cannot enter is kept, so that it is reported."""
    try:
        os.lstat(path)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True
