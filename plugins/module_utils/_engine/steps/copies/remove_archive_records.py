"""Take records out of archives: those past their retention date, or those that are erased."""

from __future__ import annotations

import os
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from ...copies.log import Happened
from ...model.effects import Effects, Mark
from ...model.enums import BOOKKEEPING, Action, RecordKind
from ...model.errors import BadCopy, StoreError
from ...model.plain import Json
from ...runtime.copies import catalog, gate, last_copies
from ...runtime.copies.archived import Archived
from ...runtime.copies.held_records import RUN_PREFIX
from ...store.archive import container, shelf
from ...store.archive.container import Archive
from ...store.index import archive_index
from ...store.system import files
from ..step import Situation, Stage, Step

if TYPE_CHECKING:
    from ...runtime.writing.write_context import WriteContext


def plan(situation: Situation) -> Iterator[Step]:
    """Expiry. A record stays past its date while it is held, or while a later one of its session is lost."""
    job = situation.job
    now = min(job.now, job.approved.now) if job.approved else job.now

    def is_due(moment: object) -> bool:
        return isinstance(moment, (int, float)) and moment <= now

    shelved, held = Archived(job), situation.found.snapshot.held.keys()
    due = [
        each for each in shelved.archives if is_due(each.header.get("first_expiry")) or each.run.startswith(RUN_PREFIX)
    ]
    due = [each for each in due if not gate.why_it_stays(job, catalog.of_archive(job.places, each))]
    superseded = {key for each in (shelved if held and due else ()) for key in each.entry.get("supersedes", ())}
    needed = last_copies.archived_again_and_lost(job) if due else set()
    unnamed = (*BOOKKEEPING, RecordKind.HELD)

    def is_over(entry: Json) -> bool:
        if entry["record"] == RecordKind.HELD:
            return entry["key"] in superseded or held.isdisjoint(entry["ids"])
        return is_due(entry.get("keep_until")) and held.isdisjoint(entry["ids"])

    def is_needed(entry: Json) -> bool:
        return not needed.isdisjoint(entry["ids"]) and entry["record"] not in BOOKKEEPING and is_over(entry)

    def going(entry: Json) -> bool:
        allowed = entry["record"] in unnamed or job.allows(Action.EXPIRED, entry["ids"])
        return is_over(entry) and not is_needed(entry) and allowed

    for kept in cuts_in(lambda _problem: None, due if needed else (), is_needed):
        last_copies.say_it_stays(job, kept.archive.path, kept.ids & needed, "may have")
    cuts = cuts_in(shelved.damaged.append, due, going, unnamed)
    job.warn(*map(str, shelved.damaged))
    # A superseded record goes whatever the store says. A preview has not written the one that supersedes it.
    cut = (each.archive for each in cuts if job.has_holds)
    after_holds = bool(cuts_in(lambda _problem: None, cut, lambda it: going(it) and it.get("key") not in superseded))
    if cuts:
        yield Expire(cuts, going, Action.EXPIRED, "archive_keep", lambda problem: job.warn(str(problem)), after_holds)


class Cut(NamedTuple):
    archive: Archive
    ids: set[str]  # the sessions whose text goes
    size: int
    expiries: set[float | None]  # of the records that stay


def cuts_in(
    on_damage: Callable[[BadCopy], None],
    archives: Iterable[Archive],
    going: Callable[[Json], bool],
    unnamed: Container[str] = BOOKKEEPING,
) -> list[Cut]:
    """`unnamed` kinds of record go without mention."""
    cuts = []
    for archive in list(archives):
        ids: set[str] = set()
        size, expiries = 0, set()
        try:
            for entry in archive.entries():
                if going(entry):
                    ids.update(entry["ids"] if entry["record"] not in unnamed else ())
                    size += entry["place"].weight
                else:
                    expiries.add(entry.get("keep_until"))
        except BadCopy as problem:
            on_damage(problem)
            continue
        if size:
            cuts.append(Cut(archive, ids, size if expiries else files.size_of(archive.path), expiries))
    return cuts


@dataclass(frozen=True)
class Strike(Step):
    stage = Stage.AFTER
    cuts: Sequence[Cut]
    going: Callable[[Json], bool]
    action: Action
    rule: str
    on_damage: Callable[[StoreError], None]
    after_holds: bool = False  # the choice depends on holds, which are read from the store

    @property
    def rests_on_the_store(self) -> bool:
        return self.after_holds

    def effects(self) -> Effects:
        return self._of(self.cuts)

    def _of(self, cuts: Sequence[Cut]) -> Effects:
        ids = sorted({name for cut in cuts for name in cut.ids})
        return Effects(
            [Mark(self.action, ids, self.rule)],
            changed=bool(cuts),
            removed_bytes=sum(cut.size for cut in cuts),
            removed_from="archive",
        )

    def apply(self, site: WriteContext) -> None:
        done = []
        if self.cuts:  # it has their words
            files.remove(archive_index.path_of(site.job.store))
        for cut in self.cuts:
            before = files.size_of(cut.archive.path)
            try:
                rewrite(cut, self.going)
            except StoreError as problem:
                self.on_damage(problem)
            else:
                done.append(cut._replace(size=before - files.size_of(cut.archive.path)))
        removed = {os.path.basename(cut.archive.path) for cut in done if not cut.expiries}
        site.job.opened.note_later(sent_archives=site.job.noted.sent_archives - removed)
        site.did(self._of(done))


def rewrite(cut: Cut, going: Callable[[Json], bool]) -> None:
    if not cut.expiries:
        shelf.remove(cut.archive.path)
        return
    header = {**cut.archive.header, "first_expiry": min(filter(None, cut.expiries), default=None), "was_cut": True}
    with container.writing(cut.archive.path, header) as output:
        for entry in cut.archive.entries():
            if not going(entry):
                output.copy(cut.archive, entry)


class Expire(Strike):
    progress = "expire"

    def apply(self, site: WriteContext) -> None:
        by_run: dict[str, list[str]] = {}
        for cut in (each for each in self.cuts if each.ids):
            by_run.setdefault(cut.archive.run, []).extend(sorted(cut.ids))
        if by_run:
            site.job.opened.record(Happened.EXPIRED, of=by_run)
        super().apply(site)
