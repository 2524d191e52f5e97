"""Keep up the index of the archives, which find and recall share. Without it a search is only slower."""

from __future__ import annotations

from contextlib import ExitStack, suppress
from functools import partial

from ..model.errors import EngineError
from ..runtime.job import OpenedJob
from ..store.archive import records, shelf
from ..store.db import connection as db
from ..store.index import archive_index
from ..store.notes import maintenance


def bring_up_to_date(job: OpenedJob) -> None:
    """A search takes the store's lock for it only if there is something to add, and does without if a run has it."""
    with suppress(db.Error, EngineError, OSError), ExitStack() as resources:
        paths = shelf.paths(job.places.all_archives)
        if not job.opened.is_locked:
            with archive_index.reading(job.store, paths) as index:
                if not index.lacking:
                    return
            resources.enter_context(maintenance.lock(job.store))
        erased = job.erasures  # an archive that is not ours to change may still have them
        archive_index.bring_up_to_date(
            job.store,
            paths,
            erased.digest,
            lambda entry: erased.keeps_out(records.conversation_of(entry)),
            partial(job.progress, "index"),
        )
