"""The schema of a store like this one, for a salvage that has lost a part of its own."""

from __future__ import annotations

import os
import subprocess
import sys
from contextlib import suppress

from ..db import connection as db
from . import definitions
from .definitions import Entry

_MAKE = "import pathlib, sys, hermes_state; hermes_state.SessionDB(db_path=pathlib.Path(sys.argv[1])).close()"


def of_database(path: str) -> list[Entry]:
    """A backup without its search index keeps that index's triggers in a note."""
    from ..backup import unindexed

    with db.frozen(path) as copy:
        listed = [each for each in definitions.entries(copy).values() if each.name != unindexed.NOTE]
        noted = unindexed.note(copy)
    names = {each.name for each in listed}
    return listed + [
        Entry("trigger", name, "messages", 0, sql)
        for name, sql in (noted.triggers if noted else ())
        if name not in names
    ]


def from_hermes(scratch_folder: str) -> list[Entry]:
    """An empty store, made by the Hermes whose Python this is. Nothing if it is not Hermes's."""
    home = os.path.join(scratch_folder, "template")
    path, environment = (
        os.path.join(home, "state.db"),
        {"HERMES_HOME": home, "HOME": home, "HERMES_DISABLE_LAZY_INSTALLS": "1"},
    )
    with suppress(OSError, subprocess.SubprocessError):
        subprocess.run(
            [sys.executable, "-I", "-B", "-c", _MAKE, path],
            env=environment,
            capture_output=True,
            timeout=120,
            check=True,
        )
        return of_database(path)
    return []
