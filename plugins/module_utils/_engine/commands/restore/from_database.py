"""A backup, one of Hermes's zips, or any other copy of a store, as the source of a restore."""

from __future__ import annotations

from contextlib import ExitStack
from typing import NamedTuple

from ...model.errors import InputError
from ...runtime.job import Job
from ...steps.restore.wanted import Wanted
from ...store.backup import snapshot
from ...store.copies import databases, zips
from . import selection


class Database(NamedTuple):
    path: str

    def find(self, job: Job, resources: ExitStack) -> Wanted:
        contents = resources.enter_context(databases.opened(self.path, job.places.temp))
        profile = job.store.profile if snapshot.receipt(self.path).get("store") == job.store.path else None
        return selection.among(job, contents, self.path, profile)


class Zip(NamedTuple):
    path: str

    def find(self, job: Job, resources: ExitStack) -> Wanted:
        contents = resources.enter_context(zips.opened(self.path, job.store.profile, job.places.temp))
        if not contents.sessions:
            raise InputError(f"src: {self.path} holds no session of the profile {job.store.profile}")
        return selection.among(job, contents, self.path, job.store.profile)
