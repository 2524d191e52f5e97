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
tried, longest = 0, 0.0
print("ready", flush=True)
while not select.select([sys.stdin], [], [], 0.1)[0]:
    tried += 1
    started = time.perf_counter()
    try:
        db.append_message(name, "user", f"message {tried} of a chat that goes on during the clean-up")
    except Exception as error:  # noqa: BLE001
        print(error, file=sys.stderr)
    longest = max(longest, time.perf_counter() - started)
print(json.dumps({"lost": tried - len(db.get_messages(name)), "stall": longest}))
db.close()
