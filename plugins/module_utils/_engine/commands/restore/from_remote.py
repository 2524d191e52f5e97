"""The archives in the remote's snapshots as the source of a restore. Their rows are searched like any other copy."""

from __future__ import annotations

from contextlib import ExitStack

from ...runtime.copies import last_copies
from ...runtime.copies.archived import Archived
from ...runtime.job import OpenedJob
from ...runtime.off_host import remote
from ...steps.restore.wanted import Wanted
from ...store.tables import turns
from .from_archives import Archives


class WithRemote:
    """The store's own archives, and those that it has lost."""

    def find(self, job: OpenedJob, resources: ExitStack) -> Wanted:
        wanted, ids = Archives().find(job, resources), set(job.settings.ids)
        if ids and ids <= job.read(turns.filled_sessions).union(*(copy.ids for copy in wanted.copies)):
            may_lack_text = job.account.ever_slimmed if job.has_holds else Archived(job).lacking_parts()
            if ids.isdisjoint(may_lack_text) and not last_copies.archived_whole_and_lost(job, ids):
                return wanted
        bad = {getattr(each, "path", None) for each in wanted.damaged}
        good = [each for each in job.places.archives()[0] if each.path not in bad]
        fetched = remote.lost_archives(job.places, remote.searched(job), good, resources)
        if not fetched:
            return wanted
        job.warn(*map(str, wanted.damaged))
        wanted = Archives([*(each.path for each in good), *fetched]).find(job, resources)
        wanted.copies = [copy._replace(path=fetched.get(copy.path, copy.path)) for copy in wanted.copies]
        return wanted
