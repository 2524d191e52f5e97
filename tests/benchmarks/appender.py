"""Run with Hermes's Python: real Hermes appends ten times a second until stdin closes, then says how that went."""

import json
import select
import sys
import time
from pathlib import Path

from hermes_state import SessionDB

db = SessionDB(db_path=Path(sys.argv[1]))
name = f"live{time.time_ns()}"
db.create_session(name, "cli")
tried, longest, longest_wait, optimizing = 0, 0.0, 0.0, 0.0
optimize = db._try_optimize_fts


def timed_optimize():
    """Every 1,000 writes Hermes optimizes its whole index inside an append, with or without a clean-up beside it."""
    global optimizing
    started = time.perf_counter()
    optimize()
    optimizing = time.perf_counter() - started


db._try_optimize_fts = timed_optimize
print("ready", flush=True)
while not select.select([sys.stdin], [], [], 0.1)[0]:
    tried += 1
    started, optimizing = time.perf_counter(), 0.0
    try:
        db.append_message(name, "user", f"message {tried} of a chat that goes on during the clean-up")
    except Exception as error:  # noqa: BLE001
        print(error, file=sys.stderr)
    took = time.perf_counter() - started
    longest, longest_wait = max(longest, took), max(longest_wait, took - optimizing)
print(json.dumps({"lost": tried - len(db.get_messages(name)), "stall": longest_wait, "with_optimize": longest}))
db.close()
