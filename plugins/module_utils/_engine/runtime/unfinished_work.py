"""The large conversations that earlier runs began to delete or restore, and did not finish."""

from __future__ import annotations

from contextlib import suppress

from ..model.enums import SlicedWork
from ..store.db import connection as db
from ..store.system import files
from ..store.tables import unfinished
from ..store.tables.unfinished import Unfinished
from .job import OpenedJob


def listed(job: OpenedJob) -> list[Unfinished]:
    """Release 1.1.0 noted such work in state.json. That comes first."""
    found = []
    with suppress(db.Error):  # the command itself says what is wrong with a store that cannot be read
        found = job.read(unfinished.listed) if files.size_of(job.store.path) else []
    if (noted := job.owed.slices) and all(each.ids[0] != noted["id"] for each in found):
        found.insert(0, Unfinished(SlicedWork.RESTORE, [noted["id"]], noted["archive"], 0, 0))
    return [each._replace(source=each.source and job.identity.relocated(each.source)) for each in found]
