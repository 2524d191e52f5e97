"""A backup, one of Hermes's zips, or any other copy of a store, as the source of a restore."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import NamedTuple

from ...model.errors import BadCopy, InputError
from ...model.storage import Store
from ...runtime.job import OpenedJob
from ...steps.restore.wanted import Wanted
from ...store.backup import snapshot
from ...store.copies import databases, zips
from ...store.copies.kept import Contents
from ...store.db import connection as db
from ...store.tables.rows import Row
from . import selection


@contextmanager
def _blaming(path: str) -> Iterator[None]:
    """SQLite does not say which database is damaged, and its error would pass for the store's."""
    try:
        yield
    except db.Error as error:
        raise BadCopy(path, f"src: {path} cannot be read ({error})", "Use another copy") from None


def _opened(path: str, copy: AbstractContextManager[Contents], resources: ExitStack) -> Contents:
    with _blaming(path):
        contents = resources.enter_context(copy)

    def read(ids: list[str]) -> Iterator[Row]:
        with _blaming(path):
            yield from contents.read(ids)

    return contents._replace(read=read)


class Database(NamedTuple):
    path: str

    def find(self, job: OpenedJob, resources: ExitStack) -> Wanted:
        contents = _opened(self.path, databases.opened(self.path, job.places.temp), resources)
        origin = Store.at(snapshot.receipt(self.path).get("store") or self.path)
        # The same name in another home is not this profile, whose receipts would hold here.
        profile = None if origin != job.store and origin.profile in (job.store.profile, "default") else origin.profile
        return selection.among(job, contents, self.path, profile)


class Zip(NamedTuple):
    path: str

    def find(self, job: OpenedJob, resources: ExitStack) -> Wanted:
        contents = _opened(self.path, zips.opened(self.path, job.store.profile, job.places.temp), resources)
        if not contents.sessions:
            raise InputError(f"src: {self.path} holds no session of the profile {job.store.profile}")
        return selection.among(job, contents, self.path, job.store.profile)
