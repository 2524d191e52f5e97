"""A backup, or any other copy of a store, as the source of a restore."""

from __future__ import annotations

from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

from ...runtime.job import Job
from ...steps.restore.wanted import Wanted
from ...store.backup import snapshot
from ...store.db import connection as db
from ...store.db import rows, sessions
from ...store.db import schema as schemas
from . import selection


class Database(NamedTuple):
    path: str

    def find(self, job: Job, resources: ExitStack) -> Wanted:
        copy = resources.enter_context(
            db.frozen(resources.enter_context(snapshot.unpacked(self.path, job.places.temp)))
        )
        schema = schemas.inspect(copy)
        profile = job.store.profile if snapshot.receipt(self.path).get("store") == job.store.path else None
        known = sessions.read_all(copy, schema).sessions
        return selection.among(job, known, partial(rows.read, copy, schema), sessions.missing_fields(schema), profile)
