"""Turn the plugin with the tool archive_search on or off."""

from __future__ import annotations

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass

from ..model.effects import Effects
from ..model.results import Details
from ..runtime.job import Job
from ..runtime.writing.write_context import WriteContext
from ..store.hermes import plugin
from ..store.system import bundle, files
from ..store.system.files import Access
from .step import Stage, Step


def plan(job: Job, on: bool, with_settings: bool) -> list[Step]:
    store, settings = job.store, os.path.realpath(job.store.file("config.yaml"))
    present = (files.content(settings) or b"").decode(errors="surrogateescape")
    text = plugin.switched(present, on, store.profile) if with_settings else present
    own = plugin.wanted_files(store, bundle.zipapp() if on else None)
    named = {settings: text.encode(errors="surrogateescape")} if text != present else {}
    changes = {path: content for path, content in own.items() if files.content(path) != content}
    in_order = {**changes, **named} if on else {**named, **changes}  # the settings never name an absent plugin
    return [SetRecall(in_order, on)] if in_order else []


@dataclass(frozen=True)
class SetRecall(Step):
    stage = Stage.AFTER
    contents: Mapping[str, bytes | None]
    on: bool

    def effects(self) -> Effects:
        return Effects(changed=True, details=Details(recall=self.on))

    def apply(self, site: WriteContext) -> None:
        for path, content in self.contents.items():
            if content is None:
                files.remove(path)
                continue
            files.folder_like_its_parent(os.path.dirname(path))
            with files.writing(path, access=Access.of(path) or Access.of(site.job.store.path)) as output:
                output.write(content)
        if not self.on:
            shutil.rmtree(plugin.folder(site.job.store), ignore_errors=True)
        site.did(self.effects())
