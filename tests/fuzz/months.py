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


def draw(seed, steps, without=()):
    """Each history keeps to some of the rules and mostly to one chat, so that its steps bear on each other."""
    chance = random.Random(seed)
    start = {key: value for key, each in _STARTS.items() if (value := chance.choice(each)) != each[0]}
    has = {*start, *(["elsewhere"] if start.keys() & {"shared", "remote"} else [])}
    names = [name for name in sorted(RULES) if has.issuperset(RULES[name].needs) and name not in without]
    names = [name for name in names if chance.random() < 0.35 or name == "time_passes"]
    chats = (*[chance.choice(CHATS)] * 12, *CHATS)
    history = [call("start", start)]
    for name in chance.choices(names, [RULES[name].weight for name in names], k=steps):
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


def _play(steps, shrinking, seed):
    """What went wrong, if anything."""
    try:
        failure = failure_of(draw(seed, steps))
        return failure and f"seed {seed}: {shrink(failure) if shrinking else failure}"
    except Exception:  # noqa: BLE001 - a crash is a finding too
        return f"seed {seed} crashed: {traceback.format_exc()}replay({draw(seed, steps)})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("histories", type=int)
    parser.add_argument("--steps", type=int, default=30)
    parser.add_argument("--seed", type=int, default=random.randrange(10**9), help="of the first history")
    parser.add_argument("--no-shrink", action="store_true", help="print every failing history as it is")
    given, failed, began = parser.parse_args(), 0, time.monotonic()
    seeds = range(given.seed, given.seed + given.histories)
    with multiprocessing.Pool(2 * os.cpu_count()) as pool:  # a history waits for half of its time
        for failure in filter(None, pool.imap_unordered(partial(_play, given.steps, not given.no_shrink), seeds)):
            failed += 1
            print(failure, flush=True)
    seconds = time.monotonic() - began
    print(f"months: {len(seeds)} histories from seed {given.seed} in {seconds:.0f} s, {failed or 'none'} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
