"""Months of use as a state machine: our commands, mixed with what Hermes and operators do.

`python -m tests.fuzz.months N` plays N new histories, and prints the shortest one that breaks a promise.
"""

import os
import shutil
import sys
import time
from contextlib import contextmanager

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from tests.support.homes import DAY, Home
from tests.support.interrupting import at_write, die, in_child

from .world import KEEP, World, said_in, session_of

PICK = st.integers(0, 15)
MANY = 10  # sessions whose vanishing is no longer somebody tidying up


def pick(names, number):
    return sorted(names)[number % len(names)]


def has_sessions(machine):
    return machine.world.home.ids()


class Months(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.world = world = World()
        self.owed = set()  # messages that must be in the store or restorable
        self.archived = {}  # when each message was first seen in an archive
        self.held, self.erased, self.erased_everywhere = set(), set(), set()  # sessions
        self.forked = set()  # sessions that went on from an earlier state, so that no one row can hold all of them
        for idle in (40, 40, 25, 25, *[0] * MANY):
            world.begin(idle)
        self.owed = said_in(world.home)
        assert self.night()["pruned"] == 2
        world.begin()  # as on any morning, a chat is newer than the backup

    def teardown(self):
        self.world.close()

    def night(self, **options):
        """A nightly run, and a backup whether or not that run needed one."""
        result = self.world.run("maintain", **options)
        self.world.run("backup")
        return result

    def stored(self, session):
        return {each for each in said_in(self.world.home) if session_of(each) == session}

    def lose(self, messages, protected):
        """They leave the store without us. Those that are `protected` stay owed if there is a copy."""
        self.owed -= messages - (self.world.in_archives() | self.world.in_backups() if protected else set())

    # What Hermes does

    @rule()
    def begin(self):
        self.world.begin()

    @precondition(has_sessions)
    @rule(which=PICK)
    def append(self, which):
        session = pick(self.world.home.ids(), which)
        if self.stored(session) != set(self.world.written[session]):
            self.forked.add(session)
        self.world.append(session)

    @precondition(has_sessions)
    @rule(which=PICK)
    def retry(self, which):
        """The last message is replaced, and the others are written again under new ids."""
        home = self.world.home
        session = pick(home.ids(), which)
        *kept, last = home.sql(
            "SELECT role, content, timestamp FROM messages WHERE session_id = ? ORDER BY id", session
        )
        home.sql("DELETE FROM messages WHERE session_id = ?", session)
        for row in kept:
            home.sql("INSERT INTO messages(session_id, role, content, timestamp) VALUES (?, ?, ?, ?)", session, *row)
        self.owed.discard(last[1])
        self.forked.add(session)
        self.world.append(session)

    @precondition(has_sessions)
    @rule(which=PICK)
    def delete(self, which):
        session = pick(self.world.home.ids(), which)
        self.lose(self.stored(session), protected=session in self.held)
        self.world.home.sql("DELETE FROM messages WHERE session_id = ?", session)
        self.world.home.sql("DELETE FROM sessions WHERE id = ?", session)

    @precondition(lambda self: len(self.world.home.ids()) >= MANY)
    @rule()
    def wipe(self):
        """After a backup, the store is lost and Hermes starts an empty one."""
        self.world.run("backup")
        self.lose(said_in(self.world.home), protected=True)
        for path in self.world.home.folder.glob("state.db*"):
            path.unlink()
        Home(self.world.home.folder)
        self.world.begin()

    # What operators and machines do

    @rule(nights=st.integers(1, 4), days=st.sampled_from([1, 7, 20]))
    def time_passes(self, nights, days):
        for _night in range(nights):
            self.world.offset += days * DAY
            self.night()
            self.world.begin()
            self.promises_hold()

    @rule()
    def run_ten_years_ahead(self):
        self.world.offset += 3650 * DAY
        self.world.run("maintain")
        self.world.offset -= 3650 * DAY

    @rule()
    def move(self):
        home = self.world.home
        home.folder = home.folder.rename(f"{home}-moved")
        home.path = home.folder / "state.db"

    @rule(with_store=st.booleans())
    def clone(self, with_store):
        """The clone shares the folders, and destroys all that it can."""
        world = self.world
        clone = Home(world.root / f"clone-{os.urandom(4).hex()}")
        ignore = None if with_store else shutil.ignore_patterns("state.db*")
        shutil.copytree(world.home, clone, ignore=ignore, dirs_exist_ok=True)
        if not with_store:
            world.run("restore", clone, run="last")
            assert not clone.ids(), "an undo filled the clone with the source's chats"
        released = [{"name": name, "match": {"ids": [name]}, "hold": False} for name in sorted(self.held)]
        world.run("erase", clone, match={"source": "cli"}, copies="erase", retention=released)
        shutil.rmtree(clone)

    @contextmanager
    def unmounted(self):
        mount = self.world.mount
        away = mount.rename(mount.with_name("away"))
        mount.mkdir()
        try:
            yield
        finally:
            shutil.rmtree(mount)  # what was written under the mount is hidden from now on
            away.rename(mount)

    @rule()
    def prune_while_unmounted(self):
        with self.unmounted():
            self.world.run("maintain", prune_after=0)

    @rule(which=PICK)
    def erase_while_unmounted(self, which):
        with self.unmounted():
            self.erase(which, "report")

    @rule()
    def lose_the_mount_for_good(self):
        world = self.world
        self.owed = said_in(world.home)
        shutil.rmtree(world.mount)
        world.mount.mkdir()
        result = world.run("maintain", prune_after=0, gone_folders=[str(world.mount)])
        assert result["status"] == "ok", result["reason"]

    @rule(write=st.integers(1, 90), rerun=st.booleans(), undo=st.booleans())
    def kill_a_run(self, write, rerun, undo):
        world, before = self.world, said_in(self.world.home)
        killed = in_child(lambda: at_write(write, die, lambda: world.run("maintain", prune_after=0)))
        if rerun and killed:
            world.run("maintain", prune_after=0)
        if undo and said_in(world.home) != before:
            world.run("restore", run="last")
            assert said_in(world.home) >= before, "the killed run was not reversed"

    # Our commands

    @rule(which=PICK)
    def hold(self, which):
        session = pick(self.world.written, which)
        self.world.run("backup", retention=[{"name": session, "match": {"ids": [session]}, "hold": True}])
        self.held.add(session)

    @precondition(lambda self: self.held)
    @rule(which=PICK)
    def release(self, which):
        session = pick(self.held, which)
        self.world.run("backup", retention=[{"name": session, "match": {"ids": [session]}, "hold": False}])
        self.held.remove(session)

    @precondition(has_sessions)
    @rule(which=PICK, archive=st.booleans())
    def prune(self, which, archive):
        session = pick(self.world.home.ids(), which)
        if not archive and session not in self.held:
            self.owed -= self.stored(session)
        self.world.run("prune", match={"ids": [session]}, archive=archive)

    @rule(which=PICK, copies=st.sampled_from(["report", "erase"]))
    def erase(self, which, copies):
        session = pick(self.world.written, which)
        result = self.world.run("erase", match={"ids": [session]}, copies=copies)
        if result["status"] == "ok":
            if session not in self.held:
                self.owed -= set(self.world.written[session])
            self.erased.add(session)
            self.erased_everywhere.update([session] * (copies == "erase"))

    @rule()
    def undo(self):
        self.world.run("restore", run="last")

    @rule()
    def restore_the_database(self):
        self.world.run("restore", database="last")

    @rule(missing_first=st.booleans())
    def restore_all_that_is_owed(self, missing_first):
        if missing_first:
            self.world.run("restore", missing=True)
        absent = {each for each in self.owed - said_in(self.world.home) if session_of(each) not in self.forked}
        if absent:
            result = self.world.run("restore", ids=sorted(set(map(session_of, absent))))
            absent -= said_in(self.world.home)
            assert not absent, f"did not come back: {sorted(absent)}: {result['reason']}"

    @invariant()
    def promises_hold(self):
        world, now = self.world, time.time()
        stored, archived, backed_up = said_in(world.home), world.in_archives(), world.in_backups()
        self.archived = {**dict.fromkeys(archived, now), **self.archived}
        due = {each for each, since in self.archived.items() if since + KEEP - DAY / 2 <= now}
        self.owed = stored | (self.owed - {each for each in due if session_of(each) not in self.held})
        lost = self.owed - stored - archived - backed_up
        assert not lost, f"lost: {sorted(lost)}, while these are held: {sorted(self.held)}"
        back = self.erased.intersection(map(session_of, stored | archived))
        back |= self.erased_everywhere.intersection(map(session_of, backed_up))
        assert not back, f"erased, and still to be had: {sorted(back)}"


def play(histories, steps, seeded=None, shrink=True, only=None):
    """Raises AssertionError, with the history in its notes. `only` names the rules to choose from."""
    chosen = settings(
        max_examples=histories,
        stateful_step_count=steps,
        deadline=None,
        database=None,
        derandomize=False,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
        phases=[Phase.generate, *[Phase.shrink] * shrink],
    )

    unused = [each.function.__name__ for each in Months.setup_state().rules] if only else []
    narrowed = type("Months", (Months,), {name: None for name in unused if name not in only})

    def machine():
        return narrowed()

    run_state_machine_as_test(machine if seeded is None else seed(seeded)(machine), settings=chosen)


def replay(steps):
    """Play one history, given as the calls that Hypothesis prints."""
    state = Months()
    try:
        state.promises_hold()
        for step in steps:
            exec(f"state.{step}", {"state": state})
            state.promises_hold()
    finally:
        state.teardown()


if __name__ == "__main__":
    play(int(sys.argv[1]), 30)
    print(f"months: {sys.argv[1]} histories, no findings")
