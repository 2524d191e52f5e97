"""Put files of the agent from a snapshot into the profile."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...model.effects import Effects
from ...model.errors import Refusal
from ...runtime.writing.write_context import WriteContext
from ...store.agent.inventory import is_database
from ...store.agent.tree import Tree
from ...store.system import files, holders
from ..step import Stage, Step

_SIDECARS = ("-wal", "-shm", "-journal")


def require_unused(path: str) -> None:
    """A process that has a database open would go on writing to the old file."""
    if os.path.isfile(path) and is_database(path, files.size_of(path)) and (found := holders.find(path)).held:
        raise Refusal(f"{path} is held by {found.describe()}", "Stop those processes, then run again")


@dataclass(frozen=True)
class PutAgentFiles(Step):
    stage = Stage.BEFORE
    progress = "files"
    tree: Tree
    names: Sequence[str]
    aside: Mapping[str, str]  # where the present version of some goes first
    stated: Effects

    def effects(self) -> Effects:
        return self.stated

    def apply(self, site: WriteContext) -> None:
        folder = site.job.store.folder
        self.tree.make_folders(folder)
        for position, name in enumerate(self.names):
            path = os.path.join(folder, name)
            site.job.progress("files", position / len(self.names))
            require_unused(path)
            aside = self.aside.get(name)
            if aside and not (os.path.isdir(path) and not os.path.islink(path)):
                files.keep_as(path, os.path.join(folder, aside))
            # SQLite would replay an old sidecar onto the new file.
            for suffix in (each for each in _SIDECARS if name + each not in self.names and os.path.isfile(path + each)):
                os.replace(path + suffix, os.path.join(folder, aside + suffix)) if aside else os.unlink(path + suffix)
            self.tree.put(name, folder)
        os.sync()
        site.did(self.stated)
