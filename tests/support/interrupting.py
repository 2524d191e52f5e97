"""Do something at a chosen moment of a real run."""

import os
import signal
import sys
import threading

from plugins.module_utils._engine.host import driver, launch

from .homes import NOW

# Calls that write, in the engine or straight to the system.
_WRITES = {
    "transaction",
    "vacuum",
    "release_pages",
    "_checkpoint",
    "copy_database",
    "_member",
    "partial",
    "publish",
    "append_history",
    "remove_unchanged",
}


def watched_run(home, watcher, command="maintain", **options):
    """`watcher` gets each progress report. Returns the whole result."""
    options = {"homes": [str(home)], "now": NOW, **options}
    return driver.run(command, options, False, worker=lambda *arguments: launch.run_here(*arguments, watcher))


def watched(home, watcher, command="maintain", **options):
    """The same, returning the store's result."""
    return watched_run(home, watcher, command, **options)["stores"][0]


def at_step(step, action):
    """A watcher that acts once, when the step begins."""
    done = []

    def watcher(progress):
        if progress["step"] == step and not done:
            done.append(action())

    return watcher


def at_write(number, action, work):
    """Run `work`, calling `action` before its write of that number. Returns its result and whether that write came."""
    seen = 0

    def count(frame, event, _argument):
        nonlocal seen
        if event == "call" and frame.f_code.co_name in _WRITES and "_engine" in frame.f_code.co_filename:
            seen += 1
            if seen == number:
                sys.setprofile(None)
                action()

    sys.setprofile(count)
    try:
        return work(), seen >= number
    finally:
        sys.setprofile(None)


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
