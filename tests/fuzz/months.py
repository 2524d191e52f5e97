"""Months of use: our commands, mixed with what Hermes, operators and machines do.

A history is a list of calls, of which the first is `start`. The promises are checked after each.
`python -m tests.fuzz.months N` plays N new histories, and prints a short one for each promise that is broken.
"""

import argparse
import multiprocessing
import os
import random
import sys
import time
import traceback
from functools import partial

from .account import Broken
from .agent_rules import AgentRules
from .command_rules import CommandRules
from .hermes_rules import HermesRules
from .machine_rules import MachineRules
from .releases import RELEASES
from .rules import CHATS, RULES
from .world import World

_STARTS = {  # the first of each is the default
    "schema": (22, 33),
    "profiles": (1, 1, 2),
    "shared": (False, True),
    "remote": (False, False, False, False, False, True),
    "backups": (2, 1, 5),
    "previews": (False, True),
    "release": (None, None, None, None, *RELEASES),
}
# The weights of the rules in a history of disasters. Every other rule has _RARELY.
_DISASTERS = {
    **dict.fromkeys(("wipe", "damage_a_note"), 3),
    **dict.fromkeys(("say", "damage_the_store"), 2.5),
    **dict.fromkeys(("kill", "lose_an_archive", "rebuild"), 2),
    **dict.fromkeys(("move", "restore_the_database", "erase", "hold", "time_passes"), 1.5),
    **dict.fromkeys(("kill_and_undo", "clone", "go_back_to", "import_older_notes", "lose_the_mount_for_good"), 1),
    **dict.fromkeys(("with_the_clock_off_by", "while_unmounted", "take_a_snapshot_in_hermes"), 1),
    **dict.fromkeys(("restore", "back_up", "prune", "delete"), 1),
}
_RARELY = 0.25
# A mistake often shows only when the backups have rotated, or when something is restored.
_ENDING = ["time_passes(nights=3, days=1)", "restore_all_that_is_owed()", "restore_what_is_missing()"]


class Months(HermesRules, CommandRules, AgentRules, MachineRules):
    def __init__(self):
        self.world, self.store, self.remarks = World(), None, []

    def start(self, schema=22, profiles=1, shared=False, remote=False, backups=2, previews=False, release=None):
        """One host, whose first night is run by `release` if that is given."""
        self.world.policy["backup_count"], self.world.previews = backups, previews
        if shared:
            self.world.share_folders()
        if remote:
            self.world.new_repository()
        self._set_up_host("web1", schema, profiles, release)


def call(name, arguments):
    return f"{name}({', '.join(f'{key}={value!r}' for key, value in arguments.items())})"


def draw(seed, steps, without=(), disasters=False):
    """Each history keeps to some of the rules and mostly to one chat, so that its steps bear on each other.

    With `disasters` it has mostly wipes, kills and lost files. A few such steps in a row find faults sooner.
    """
    chance = random.Random(seed)
    start = {key: value for key, each in _STARTS.items() if (value := chance.choice(each)) != each[0]}
    has = {*start, *(["elsewhere"] if start.keys() & {"shared", "remote"} else [])}
    names = [name for name in sorted(RULES) if has.issuperset(RULES[name].needs) and name not in without]
    if disasters:
        weights = {name: _DISASTERS.get(name, _RARELY) for name in names}
    else:
        weights = {name: RULES[name].weight for name in names if chance.random() < 0.35 or name == "time_passes"}
    chats = (*[chance.choice(CHATS)] * 12, *CHATS)
    history = [call("start", start)]
    for name in chance.choices([*weights], [*weights.values()], k=steps):
        choices = RULES[name].choices.items()
        history.append(call(name, {key: chance.choice(chats if key == "chat" else each) for key, each in choices}))
    return history + _ENDING


def replay(history):
    """Raises Broken, with the calls up to the one that broke a promise. Returns each command with its outcome."""
    state = Months()
    try:
        for done, step in enumerate(history, 1):
            try:
                exec(f"state.{step}", {"state": state})
                state.world.check()
            except Broken as error:
                error.history = list(history[:done])
                calls = "".join(f"    {each!r},\n" for each in error.history)
                error.args = ("; ".join([error.args[0], *state.remarks]) + f"\nreplay([\n{calls}])",)
                raise
    finally:
        state.world.close()
    return state.world.outcomes


def failure_of(history):
    try:
        replay(history)
    except Broken as error:
        return error
    return None


def shrink(failure):
    """Leave out calls, and then arguments of `start`, for as long as the same promise is broken."""

    def tried(history):
        other = failure_of(history)
        return other if other and other.promise == failure.promise else failure

    size = len(failure.history)
    while size > 1:
        size = (size + 1) // 2
        for end in range(len(failure.history) - 1, 1, -size):
            if end < len(failure.history):
                failure = tried(failure.history[: max(1, end - size)] + failure.history[end:])
    given = eval(failure.history[0], {"start": dict})
    for key in list(given):
        fewer = {name: value for name, value in given.items() if name != key}
        earlier, failure = failure, tried([call("start", fewer), *failure.history[1:]])
        given = given if failure is earlier else fewer
    return failure


def _play(steps, disasters, shrinking, seed):
    """What went wrong, if anything."""
    history = draw(seed, steps, disasters=disasters)
    try:
        failure = failure_of(history)
        return failure and f"seed {seed}: {shrink(failure) if shrinking else failure}"
    except Exception:  # noqa: BLE001 - a crash is a finding too
        return f"seed {seed} crashed: {traceback.format_exc()}replay({history})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("histories", type=int)
    parser.add_argument("--steps", type=int, default=30)
    parser.add_argument("--seed", type=int, default=random.randrange(10**9), help="of the first history")
    parser.add_argument("--disasters", action="store_true", help="draw mostly wipes, kills and lost files")
    parser.add_argument("--no-shrink", action="store_true", help="print every failing history as it is")
    given, failed, began = parser.parse_args(), 0, time.monotonic()
    seeds = range(given.seed, given.seed + given.histories)
    play = partial(_play, given.steps, given.disasters, not given.no_shrink)
    with multiprocessing.Pool(2 * os.cpu_count()) as pool:  # a history waits for half of its time
        for failure in filter(None, pool.imap_unordered(play, seeds)):
            failed += 1
            print(failure, flush=True)
    seconds = time.monotonic() - began
    print(f"months: {len(seeds)} histories from seed {given.seed} in {seconds:.0f} s, {failed or 'none'} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
