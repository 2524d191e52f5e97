"""Which backups go."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from ...config.options import Settings
from ...model.storage import Backup
from ..retention.protection import reached


class BackupPlan(NamedTuple):
    reused: Backup | None = None  # else one is made
    size: int = 0  # expected
    room: int = 0  # needed while it is made, less what rotation frees first
    has_index: bool = True


def surplus(backups: Iterable[Backup], settings: Settings, now: float, reserve: int = 0) -> list[Backup]:
    """The backups beyond the limits on age, count and size.

    The newest always stays, and so does the newest that is not what a database restore replaced.

    `reserve` is the size of a backup about to be made, which then takes up its share of the limits.
    """
    count, size = int(reserve > 0), reserve
    going: list[Backup] = []
    ordered = sorted(backups, key=lambda each: each.order, reverse=True)
    regular = next((each for each in ordered if not each.before_restore), None)
    for position, backup in enumerate(ordered):
        count, size = count + 1, size + backup.size
        too_large = settings.backup_max_size is not None and size > settings.backup_max_size
        if (
            position
            and backup is not regular
            and (count > settings.backup_count or too_large or reached(backup.taken, settings.backup_keep, now))
        ):
            going.append(backup)
    return going
