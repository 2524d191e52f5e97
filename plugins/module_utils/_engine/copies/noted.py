"""What runs note of a store besides its holds, erasures and removals. Events of the log carry each change to it.

A change is a JSON merge patch (RFC 7386), in which a set is an object with its members as keys.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from ..model.plain import Json, plain


class Noted(NamedTuple):
    """Inside a dictionary, None is the same as no entry."""

    restored: Mapping[str, float] = {}  # when each session came back
    hidden: frozenset[str] = frozenset()  # by a class
    imported: frozenset[str] = frozenset()  # sessions of other harnesses that a merge took in
    placeholders: frozenset[str] = frozenset()  # sessions that a salvage made for messages whose own row was lost
    watched: frozenset[str] = frozenset()  # held sessions whose leaving the store is worth a warning
    searched_holds: frozenset[str] = frozenset()  # the events of the holds that the copies of others were searched for
    searched_copies: frozenset[str] = frozenset()  # those copies, by their paths from the home
    apart: Json | None = None  # conversations that the compactor left ungrouped
    last_change: str | None = None  # the run that `run: last` reverses
    running: Json | None = None  # the run that began to change rows and has not ended
    database_restored: list[Any] | None = None  # the backup, and the store's signature afterwards
    restored_from: str | None = None  # the backup that the database came from, until a newer one is made
    restored_after: int = 0  # the sequence of the newest copy at that restore
    rebuilt: Json | None = None  # see commands/rebuild/rebuild.py
    cloned_from: frozenset[str] = frozenset()  # the stores that it is a clone of; see earlier_notes._name_of_origin
    archive_folders: frozenset[str] = frozenset()
    backup_folders: frozenset[str] = frozenset()
    # Of the stores that this one was rebuilt from:
    sources: frozenset[str] = frozenset()  # their HOST-ID/PROFILE in shared folders
    source_folders: frozenset[str] = frozenset()  # those that were in backup_dir at the rebuild
    handed_down: Mapping[str, int] = {}  # the sequence of each one's last copy before the rebuild, by identity
    remotes: Mapping[str, Json] = {}  # each a RemoteRecord, by repository
    sent_archives: frozenset[str] = frozenset()  # the names of those in the last snapshot, unless we have removed them
    archives_lost_at: int | None = None  # snapshots up to this sequence may have an archive that the host has lost
    proof: Json = {}  # see runtime/upkeep/proof_record.py
    sequence: int = 0  # the highest number given to a copy, or set aside for one
    clock: float | None = None  # about the time of the last run whose clock was believed
    clock_doubted: float | None = None  # since when the clock has been far from that
    roster: frozenset[str] = frozenset()  # a sample of the sessions, from the start or end of the last run
    roster_of: int | None = None  # how many there were
    has_met_unnumbered: bool = False  # a run has seen backups of release 1.0.0, and compared the store with them
    used_again: frozenset[str] = frozenset()  # ids that vanished in an unsettled loss, and that Hermes gave out anew
    unpunchable: int = 0  # bytes of free pages that the last punching left, such as parts of a disk block
    slowness: float = 1.0  # of a VACUUM on this host, against the forecast

    def is_past(self, owner: str | None, sequence: int) -> bool:
        """False for a copy that a store made after this one was rebuilt from it."""
        return sequence <= self.handed_down.get(owner or "", sequence)


def of(content: Json) -> Noted:
    """Keys that a later release wrote are passed over."""
    usual = Noted._field_defaults
    known = {name: value for name, value in content.items() if name in usual and value is not None}
    known.update((name, frozenset(each)) for name, each in known.items() if usual[name] == frozenset())
    return Noted(**known)


def after(patches: Iterable[Json]) -> Noted:
    content: Json = {}
    for patch in patches:
        _apply(content, patch)
    return of(content)


def _apply(content: Json, patch: Json) -> Json:
    for key, value in patch.items():
        if value is None:
            content.pop(key, None)
        elif isinstance(value, dict):
            content[key] = _apply(content[key] if isinstance(content.get(key), dict) else {}, value)
        else:
            content[key] = value
    return content


def patch_between(old: Noted, new: Noted) -> Json:
    changed = [name for name, before, now in zip(Noted._fields, old, new) if before is not now]
    return _difference(*({name: _as_json(getattr(each, name)) for name in changed} for each in (old, new)))


def _as_json(value: object) -> Any:
    return dict.fromkeys(value, 1) if isinstance(value, frozenset) else plain(value)


def _difference(old: Json, new: Json) -> Json:
    patch = {}
    for key in sorted(key for key in {*old, *new} if old.get(key) != new.get(key)):
        if not (isinstance(old.get(key), dict) and isinstance(new.get(key), dict)):
            patch[key] = new.get(key)
        elif inner := _difference(old[key], new[key]):
            patch[key] = inner
    return patch
