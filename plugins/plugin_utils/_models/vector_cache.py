"""Vectors by content, so that a run embeds only what has changed. Private to this collection."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import BadZipFile

from ...module_utils._engine.model.errors import EngineError
from ...module_utils._engine.store.system import files

with suppress(ImportError):  # neighbours.require_packages reports that it is missing
    import numpy as np

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Vectors = NDArray[np.float16]

FORMAT = 1


def key(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]


class VectorCache:
    """Holds the texts of its last use and no others, so what has left a store, or is held now, leaves it too."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.embedded: set[str] = set()

    def vectors(self, texts: Sequence[str], embed: Callable[[list[str]], Iterator[Any]]) -> Vectors:
        """Of length 1. What was embedded before a failure is kept."""
        wanted, stored = {key(text): text for text in texts}, self._read()
        known = {name: stored[name] for name in wanted if name in stored}
        missing = [name for name in wanted if name not in known]
        try:
            for name, vector in zip(missing, embed([wanted[name] for name in missing]) if missing else ()):
                known[name] = self._unit(np.asarray(vector, np.float32), known)
                self.embedded.add(wanted[name])
        finally:
            if known.keys() != stored.keys():
                with files.writing(str(self._path)) as output:
                    np.savez(output, format=FORMAT, keys=np.array(list(known), "S32"), vectors=list(known.values()))
        return np.array([known[key(text)] for text in texts])

    def _unit(self, vector: NDArray[np.float32], known: dict[str, Vectors]) -> Vectors:
        length = np.linalg.norm(vector)
        if not 0 < length < np.inf:
            raise EngineError("embeddings: the model gave an empty vector", "Use a model that is made for embeddings")
        if vector.shape != next(iter(known.values()), vector).shape:
            known.clear()
            raise EngineError("embeddings: another model answers under this name now", "Run again, which starts afresh")
        return (vector / length).astype(np.float16)

    def _read(self) -> dict[str, Vectors]:
        """One that cannot be used is as good as none."""
        try:
            with self._path.open("rb") as source, np.load(source) as content:
                return (
                    dict(zip(content["keys"].astype(str).tolist(), content["vectors"]))
                    if content["format"] == FORMAT
                    else {}
                )
        except (OSError, ValueError, KeyError, EOFError, BadZipFile):
            return {}
