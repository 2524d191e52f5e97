"""A file from `hermes sessions export` as the source of a restore."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack
from typing import NamedTuple

from ...model.errors import InputError
from ...runtime.job import OpenedJob
from ...steps.restore.wanted import Wanted
from ...store.copies.kept import Contents
from ...store.hermes import exports
from ...store.tables.rows import Row
from . import selection


class HermesExport(NamedTuple):
    path: str

    def find(self, job: OpenedJob, resources: ExitStack) -> Wanted:  # noqa: ARG002 - the signature of a source
        exported = {each.session.id: each for each in exports.index(self.path)}
        if not exported:
            raise InputError(f"src: {self.path} holds no session")

        def read(ids: list[str]) -> Iterator[Row]:
            return (row for name in ids for row in exports.rows_of(exported[name].load()))

        return selection.among(job, Contents({name: each.session for name, each in exported.items()}, read), self.path)
