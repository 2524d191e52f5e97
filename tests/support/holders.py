"""Other processes that have a store open."""

import subprocess
import sys
from contextlib import contextmanager

_PROGRAM = """
import os, select, sqlite3, sys, time
path = sys.argv[1]
db = sqlite3.connect(path, isolation_level=None, timeout=15)
db.execute("SELECT count(*) FROM sessions").fetchall()
written = 0
def append(text="live"):
    global written
    db.execute("INSERT INTO messages(session_id, role, content, timestamp) VALUES ('live', 'user', ?, ?)",
               (text, time.time()))
    written += 1
def keep_appending():
    print("going", flush=True)
    while not select.select([sys.stdin], [], [], 0.005)[0]:
        append()
print("ready", flush=True)
while line := sys.stdin.readline():
    exec(line)
    print(written, flush=True)
"""


class Holder:
    def __init__(self, process):
        self.process, self.pid = process, process.pid

    def do(self, code):
        """Run one line of Python there, with `db`, `append` and `keep_appending`. Returns what it says next."""
        self.process.stdin.write(code + "\n")
        self.process.stdin.flush()
        return self.process.stdout.readline().strip()

    @contextmanager
    def appending(self):
        """Commit continuously to the session `live`. Afterwards `written` says how many were acknowledged."""
        self.do("keep_appending()")
        yield
        self.written = int(self.do("pass"))


@contextmanager
def holding(home):
    with subprocess.Popen(
        [sys.executable, "-c", _PROGRAM, str(home.path)], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            yield Holder(process)
        finally:
            process.kill()
