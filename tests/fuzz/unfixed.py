"""Show that the state machine can fail: take out one fix at a time, and expect it to find a history that breaks.

`python -m tests.fuzz.unfixed [NAME...]`
"""

import sys
from contextlib import ExitStack
from unittest import mock

from . import months

_ENGINE = "plugins.module_utils._engine."
_HISTORIES, _STEPS = 300, 20


def nothing(*_arguments, **_options):
    return None


# For each fault, the engine's functions that prevent it and what stands in for them.
FAULTS = {
    "displaced": {"steps.restore.database.ReplaceDatabase._archive": nothing},
    "erased": {"store.erasures.record": nothing},
    "wiped": {"runtime.vigil._call_the_roll": nothing},
    "clock": {"runtime.vigil._watch_the_clock": nothing},
    "unmounted": {"runtime.places.Places.require_present": nothing},
    "clone": {"store.identity.is_alive_elsewhere": nothing},
    "killed": {"runtime.journal.begin": nothing},
}


def history_without(fix):
    """The failure and the steps that led to it, or None."""
    with ExitStack() as patches:
        for target, stand_in in FAULTS[fix].items():
            patches.enter_context(mock.patch(_ENGINE + target, stand_in))
        try:
            months.play(_HISTORIES, _STEPS, seeded=1, shrink=False)
        except AssertionError as error:
            return str(error), [
                note for note in error.__notes__ if note.startswith("state.") and "teardown" not in note
            ]
    return None


def replay(steps):
    state = months.Months()
    try:
        for step in steps:
            exec(step, {"state": state})
        state.promises_hold()
    finally:
        state.teardown()


def main(names):
    missed = []
    for name in names:
        found = history_without(name)
        if not found:
            missed.append(name)
            continue
        failure, steps = found
        print(f"{name}: {failure[:200]}", *(f"  {each}" for each in steps if "promises_hold" not in each), sep="\n")
        replay(steps)  # with the fix, so that it is the missing fix that broke it
        print("  and with the fix, all is well", flush=True)
    return f"not found: {', '.join(missed)}" if missed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or FAULTS))
