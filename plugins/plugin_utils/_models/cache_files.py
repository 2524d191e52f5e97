"""Where the controller keeps models and vectors. Private to this collection."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path


def folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "hermes_ops.sessions").expanduser()


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


def vectors(host: str, store: str, *model: object) -> Path:
    return folder() / "vectors" / f"{_digest(host, store)}-{_digest(*model)}.npz"


def forget(host: str, store: str) -> None:
    """Remove a store's vectors, and those of release 1.1.0, whose names do not show their store."""
    for path in (folder() / "vectors").glob("*.npz"):
        if path.name.startswith(_digest(host, store)) or "-" not in path.name:
            path.unlink(missing_ok=True)
