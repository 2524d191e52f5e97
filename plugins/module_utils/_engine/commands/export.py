"""The hermes_export command."""

from __future__ import annotations

from functools import partial

from ..copies.erasures import Erasures
from ..model.enums import Action, RecordKind
from ..model.errors import Refusal
from ..model.plans import Fate
from ..model.sessions import Snapshot
from ..pipeline import executor
from ..rules.retention import conversations, matching, planning, protection
from ..rules.retention.lineage import Lineage
from ..runtime import survey
from ..runtime.copies.archived import Archived, Listed
from ..runtime.job import Job, OpenedJob
from ..runtime.places import absence_remedy
from ..runtime.secrets import redactor_for
from ..steps.copies.export import Export


def export(job: OpenedJob) -> None:
    found = job.read(lambda connection: survey.take(job, connection))
    plan = planning.plan_export(found.snapshot, job.settings, job.now)
    job.warn(*(f"{folder} is not there, so archives in it are left out." for folder in _absent_archives(job)))
    shelved = Archived(job)
    archived = [each for each in _only_archived(job.erasures, shelved, found.snapshot) if _is_selected(job, each)]
    wanted = archived if job.settings.from_archives else []
    sensitive = _sensitive(job, shelved, found.snapshot) if wanted else set()
    fates = [Fate(each.conversation, "match", None, sensitive=each.conversation.id in sensitive) for each in wanted]
    readers = {each.conversation.id: partial(each.archive.rows, each.entry) for each in wanted}
    job.outcome.details.left_in_archives = left = len(archived) - len(wanted)
    job.warn(*plan.warnings, *map(str, shelved.damaged))
    if left:
        job.warn(f"{left} selected conversations are only in archives. Set from_archives: true to export them too.")
    executor.execute(job, executor.Course([Export(job, found.schema, [*fates, *plan.copy], readers)]))
    job.outcome.ids[Action.EXPORTED] = redactor_for(job).value(job.outcome.ids[Action.EXPORTED])  # ids are text too
    if job.settings.from_archives and shelved.damaged:
        raise shelved.damaged[0]


def _absent_archives(job: OpenedJob) -> list[str]:
    absent = [folder for folder in job.places.absent() if folder in job.noted.archive_folders]
    if absent and job.settings.from_archives:
        raise Refusal(f"{absent[0]} holds archives of this store, and is not there", absence_remedy(absent[0]))
    return absent


def _only_archived(erased: Erasures, shelved: Archived, snapshot: Snapshot) -> list[Listed]:
    """The newest copy of each, oldest conversation first."""
    seen, found = set(snapshot.sessions), []
    for listed in shelved:
        if listed.entry["record"] == RecordKind.CONVERSATION and seen.isdisjoint(listed.entry["ids"]):
            seen.update(listed.entry["ids"])
            if not any(erased.covers(member.id, member.started_at) for member in listed.conversation.members):
                found.append(listed)
    return sorted(found, key=lambda each: (each.conversation.last_active, each.conversation.id))


def _is_selected(job: Job, listed: Listed) -> bool:
    settings, conversation = job.settings, listed.conversation
    if "older_than" in settings.given and not protection.reached(
        conversation.last_active or job.now, settings.older_than, job.now
    ):
        return False
    return not settings.match or matching.selects(settings.match, conversation, job.store.profile, listed.missing)


def _sensitive(job: Job, shelved: Archived, snapshot: Snapshot) -> set[str]:
    """With their delegates and originals, which share the mark."""
    marks = [rule.match for rule in job.settings.retention if rule.sensitive]
    present = ((each, snapshot.missing) for each in conversations.group(snapshot.sessions))
    whole = (each for each in shelved if each.entry["record"] == RecordKind.CONVERSATION)
    lineage, marked = Lineage(), set()
    for conversation, missing in (*present, *((each.conversation, each.missing) for each in whole)):
        lineage.add(conversation)
        if any(matching.covers(match, conversation, job.store.profile, missing) for match in marks):
            marked.add(conversation.id)
    return shelved.add_to(lineage).with_originals(marked)
