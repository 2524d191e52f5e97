"""What an erase removes from the live profile besides the sessions' own rows, and which files that changes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ...model.plans import Plan
from ...pipeline import planner
from ...runtime.copies import journal
from ...runtime.copies.archived import Archived
from ...runtime.job import OpenedJob
from ...runtime.survey import Survey
from ...steps.copies import memory_index
from ...steps.erase.repeats import RemoveRepeatedRows, RemoveRepeatsBeside
from ...steps.step import Step
from ...store.hermes import repeats, transcripts
from ...store.hermes.repeats import Erased
from ...store.index import archive_index
from ...store.notes import maintenance
from .copies import Copies
from .proof import Prover
from .selection import Selection


class Work(NamedTuple):
    steps: Sequence[Step]
    rewritten: set[str]  # files that lose the sessions' rows
    removed: set[str]  # files that lose all of the text
    ids: set[str]  # the sessions that the store or its copies lose


def plan(
    job: OpenedJob,
    found: Survey,
    rows: Plan,
    selection: Selection,
    erased: Erased,
    shelved: Archived,
    copies: Copies,
    proof: Prover,
) -> Work:
    store, hits, remains = job.store, proof.hits, proof.with_remains
    databases = sorted(
        {*repeats.databases_with_rows(store, erased), *remains.intersection(map(store.file, repeats.DATABASES))}
    )
    paths = repeats.files_of(store, erased, selection.known.keys() - erased.ids, (hit.path for hit in hits))
    steps: list[Step] = [RemoveRepeatsBeside(erased, databases, paths)] if databases or paths else []
    may_linger = store.path in remains or _deleted_in_hermes(job, found, selection, erased, bool(proof.killed))
    if may_linger or job.read(lambda connection: repeats.count(connection, erased)):
        steps.append(RemoveRepeatedRows(erased))
    leaving = {name for fate in rows.removing for name in fate.conversation.ids}
    owned = planner.files_by_session(job, found) if leaving else {}
    shared = {each for name, listed in owned.items() if name not in leaving for each in listed}
    removed = {
        transcripts.path_of(store, each.name) for name in leaving for each in owned.get(name, ()) if each not in shared
    }
    removed.update(paths, (maintenance.path(store, name) for name in (memory_index.PAGE, memory_index.NOTES)))
    removed.add(archive_index.path_of(store))
    own = {each.path for each in shelved.own}
    ids = leaving | {
        name for each in shelved if each.archive.path in own for name in each.entry["ids"] if name in erased.ids
    }
    if job.settings.copies == "erase":
        removed.update(each.path for each in copies.exports if each.documents_of(set(erased.ids)))
        ids |= {name for each in copies.backups.values() for name in each.ids & erased.ids}
        ids |= {name for each in copies.exports for named in each.ids.values() for name in named & erased.ids}
    return Work(steps, {store.path, *databases, *own}, removed, ids)


def _deleted_in_hermes(job: OpenedJob, found: Survey, selection: Selection, erased: Erased, is_rerun: bool) -> bool:
    """Whether a session to be erased has left the store and is in no archive, as after a delete in Hermes.

    The search index may still have its words. It stores them shortened, so our search for the text can miss them.
    """
    absent = (erased.ids & selection.known.keys()) - found.snapshot.sessions.keys() - journal.only_in_archives(job)
    return any(is_rerun or not job.erasures.covers(name, selection.known[name].started_at) for name in absent)
