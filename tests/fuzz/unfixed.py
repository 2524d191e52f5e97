"""Show that the state machine can fail: take out one fix at a time, and expect it to find a history that breaks.

`python -m tests.fuzz.unfixed [NAME...]`
"""

import sys
from contextlib import suppress
from unittest import mock

from . import months

ENGINE = "plugins.module_utils._engine."
_SEEDS, _HISTORIES, _STEPS = range(2, 22), 30, 8


def nothing(*_arguments, **_options):
    return None


# For each fault, the function that prevents it, and the rules that join the everyday ones, to keep the search short.
_EVERYDAY = ("append", "time_passes")
FAULTS = {
    "displaced": ("steps.restore.database.ReplaceDatabase._archive", "restore_the_database"),
    "erased": ("store.notes.erasures.Erasures.covers", "erase restore_the_database"),
    "wiped": ("runtime.copies.vigil._call_the_roll", "wipe"),
    "clock": ("runtime.copies.vigil._watch_the_clock", "run_ten_years_ahead"),
    "unmounted": ("runtime.places.Places.require_present", "prune_while_unmounted"),
    "clone": ("store.notes.identity.is_alive_elsewhere", "clone"),
}


def history_without(fix, seed):
    """The failure and the steps that led to it, or None."""
    target, rules = FAULTS[fix]
    with mock.patch(ENGINE + target, nothing):
        try:
            months.play(_HISTORIES, _STEPS, seed, shrink=False, only=[*_EVERYDAY, *rules.split()])
        except AssertionError as error:
            calls = (note.removeprefix("state.") for note in error.__notes__ if note.startswith("state."))
            return str(error), [each for each in calls if each not in ("promises_hold()", "teardown()")]
    return None


def is_noticed(fix):
    """Only a history that passes once the fix is back counts."""
    for failure, steps in filter(None, (history_without(fix, seed) for seed in _SEEDS)):
        with suppress(AssertionError):
            months.replay(steps)
            print(f"{fix}: {failure[:200]}", *steps, sep="\n  ", flush=True)
            return True
    return False


if __name__ == "__main__":
    missed = [name for name in sys.argv[1:] or FAULTS if not is_noticed(name)]
    sys.exit(f"not found: {', '.join(missed)}" if missed else 0)
