"""Import the engine in a worker, from the source that it was handed, and keep the compiled form for the next one.

Compiling is most of a run that has nothing to do. This file is run before the engine can be imported, so it stands
alone.
"""

from __future__ import annotations

import marshal
import os
import sys
import zlib
from contextlib import suppress
from importlib.machinery import ModuleSpec
from types import CodeType, ModuleType
from typing import Any

NAME = "engine.cache"


class Importer:
    def __init__(self, source: dict[str, str], home: str | None = None) -> None:
        self.source, self.path = source, os.path.join(home, "maintenance", NAME) if home else ""
        self.stamp = f"{zlib.crc32(''.join(source.values()).encode())} {sys.version!r}\n".encode()
        self.compiled = self._cached()
        self._saved = len(self.compiled)

    def _cached(self) -> dict[str, CodeType]:
        """Only a file that this account alone can write, so root never runs an owner's."""
        flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        with suppress(OSError, ValueError, EOFError, TypeError, zlib.error):
            status = os.lstat(self.path)
            if status.st_uid == os.geteuid():
                with open(os.open(self.path, flags), "rb") as file:
                    opened = os.fstat(file.fileno())
                    if (
                        os.path.samestat(status, opened)
                        and not opened.st_mode & 0o077
                        and file.readline(1024) == self.stamp
                    ):
                        return dict(marshal.loads(zlib.decompress(file.read())))
        return {}

    def news(self) -> bytes | None:
        """The content of the cache, if it should be written again."""
        return self.stamp + zlib.compress(marshal.dumps(self.compiled), 1) if len(self.compiled) > self._saved else None

    def find_spec(self, name: str, _path: object = None, _target: object = None) -> ModuleSpec | None:
        stem = name.replace(".", "/")
        if stem + ".py" not in self.source and stem + "/__init__.py" not in self.source:
            return None
        loader: Any = self
        return ModuleSpec(name, loader, origin=stem + ".py", is_package=stem + ".py" not in self.source)

    def create_module(self, _spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        origin = str(module.__spec__ and module.__spec__.origin)
        if origin not in self.compiled:
            self.compiled[origin] = compile(self.source.get(origin, ""), origin, "exec", dont_inherit=True)
        exec(self.compiled[origin], module.__dict__)  # pylint: disable=exec-used
