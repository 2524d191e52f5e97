"""When a merge of the search index that was put off can wait no longer."""

from __future__ import annotations

from ..config.needs import Need
from ..runtime.job import OpenedJob


def wants_dead_words_gone(job: OpenedJob) -> bool:
    """The index may keep an archived conversation's words only for as long as the archive does."""
    has_expired = job.needs(Need.UPKEEP) and job.now >= job.owed.dead_until
    is_asked_for = job.needs(Need.SCRUBBING) or job.needs(Need.SMALL_GAINS) or job.settings.vacuum == "always"
    return bool(job.owed.dead_share) and (has_expired or is_asked_for)
