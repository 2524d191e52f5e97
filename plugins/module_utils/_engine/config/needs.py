"""What a command needs of the code that all commands share."""

from __future__ import annotations

from enum import Flag, auto


class Need(Flag):
    NOTHING = 0
    UPKEEP = auto()  # it is the regular run: it expires archives, sets schedules and counts as the store's maintenance
    ROLL_CALL = auto()  # a store that has vanished is reported
    SCRUBBING = auto()  # deleted text must leave the file, and "nothing matches" must be true
    SMALL_GAINS = auto()  # giving back even a little space is worth a write
    EVERY_STORE = auto()  # a store that is skipped fails the task
    UNDOING = auto()  # it reverses runs, and is not one that `run: last` means
    SENDING = auto()  # it ends by sending a snapshot to the remote
    NO_ROWS = auto()  # it reads no rows first, since its store may be damaged or absent
    ANY_STORE = auto()  # it has work to do even where the store's file is empty or absent
    LEAVING = auto()  # it takes our programs off the host, so it leaves no cache
    NO_STORE = auto()  # it makes stores, so neither they nor their home need exist
