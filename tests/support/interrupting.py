"""Do something at a chosen moment of a real run."""

import io
import os
import re
import signal
import sqlite3
import sys
import threading

from plugins.module_utils._engine.host import driver, launch

from .homes import NOW

# A write is known by what Python asks of the system or of SQLite, whatever the engine calls it.
_SYSTEM_CALLS = {
    os.fsync: "fsync",
    os.replace: "rename",
    os.rename: "rename",
    os.unlink: "unlink",
    os.remove: "unlink",
    os.mkdir: "mkdir",
}
_STATEMENT = re.compile(
    r"(?:pragma )?(begin(?= immediate)|commit|vacuum|incremental_vacuum|wal_checkpoint)\b", re.IGNORECASE
)
NEEDING_SPACE = {"write", "mkdir", "backup", "begin", "commit", "vacuum", "incremental_vacuum", "wal_checkpoint"}
WRITES = {*NEEDING_SPACE, *_SYSTEM_CALLS.values()}


class _AtStep:
    def __init__(self, step, action):
        self.step, self.action, self.done = step, action, False

    def __call__(self, progress):
        if progress["step"] == self.step and not self.done:
            self.action()
            self.done = True


def at_step(step, action):
    """A watcher that acts once, when the step begins. The watched run fails the test if it never does."""
    return _AtStep(step, action)


def watched_run(home, watcher, command="maintain", **options):
    """`watcher` gets each progress report. Returns the whole result."""
    options = {"homes": [str(home)], "now": NOW, **options}
    result = driver.run(command, options, False, worker=lambda *arguments: launch.run_here(*arguments, watcher))
    if isinstance(watcher, _AtStep):
        assert watcher.done, f"nothing was done at the step {watcher.step!r}: {result.get('msg') or 'it never came'}"
    return result


def watched(home, watcher, command="maintain", **options):
    """The same, returning the store's result."""
    return watched_run(home, watcher, command, **options)["stores"][0]


def before_each_write(notice, work):
    """Run `work`, calling `notice` with the kind of each write that is about to happen.

    Writes to a file in a row are one.
    """
    last_file = None

    def trace(statement):
        found = _STATEMENT.match(statement)
        if found:
            notice(found[1].lower())

    def profile(_frame, event, function):
        nonlocal last_file
        if event != "c_call":
            return
        owner, name = getattr(function, "__self__", None), function.__name__
        if function in _SYSTEM_CALLS:
            notice(_SYSTEM_CALLS[function])
        elif (
            name == "write"
            and isinstance(owner, (io.BufferedWriter, io.BufferedRandom, io.FileIO))
            and owner is not last_file
        ):
            last_file = owner
            notice("write")
        elif isinstance(owner, sqlite3.Connection) and name == "backup":
            notice("backup")
        elif isinstance(owner, sqlite3.Connection) and name.startswith("execute"):
            owner.set_trace_callback(trace)

    sys.setprofile(profile)
    try:
        return work()
    finally:
        sys.setprofile(None)


def writes_of(work):
    """The kinds of the writes that `work` makes, in order."""
    kinds = []
    before_each_write(kinds.append, work)
    return kinds


def at_write(number, action, work, kinds=WRITES):
    """Run `work`, calling `action` before its write of that number.

    Returns its result and whether the action was done.
    """
    seen, done = 0, False

    def count(kind):
        nonlocal seen, done
        seen += kind in kinds
        if seen == number and kind in kinds:
            sys.setprofile(None)
            action()
            done = True

    return before_each_write(count, work), done


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def die_after(seconds):
    threading.Timer(seconds, die).start()


def in_child(work):
    """Returns whether the child was killed."""
    child = os.fork()
    if not child:
        try:
            work()
        finally:
            os._exit(0)
    return os.WIFSIGNALED(os.waitpid(child, 0)[1])
