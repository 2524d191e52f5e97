"""Builders of Claude Code and OpenCode sessions.

Turns alternate from the user's, one second apart, starting at `at`.
"""

import json
import re
import sqlite3
import time
from contextlib import closing
from itertools import cycle
from pathlib import Path

AT = 1_780_000_000
_SESSION = (
    "(id TEXT PRIMARY KEY, parent_id TEXT, directory TEXT, title TEXT, time_created INTEGER, time_updated INTEGER)"
)
_ROW = "id TEXT PRIMARY KEY, session_id TEXT, time_created INTEGER, time_updated INTEGER, data TEXT"
_MESSAGES_V2 = f"session_message ({_ROW}, type TEXT, seq INTEGER)"
TABLES = {
    1: (f"session {_SESSION}", f"message ({_ROW})", f"part ({_ROW}, message_id TEXT)", _MESSAGES_V2),
    2: (f"session_v2 {_SESSION}", _MESSAGES_V2, "account (id TEXT, token TEXT)", "credential (id TEXT, value TEXT)"),
}


def claude_record(role, uuid, parent, content, *, at=AT, **fields):
    stamp = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(at)) + f".{int(at % 1 * 1000):03}Z"
    record = {
        "type": role,
        "uuid": uuid,
        "parentUuid": parent,
        "timestamp": stamp,
        "cwd": "/work",
        "isSidechain": False,
    }
    return {**record, "message": {"role": role, "content": content}, **fields}


def claude_file(root, session_id, records, *, cwd="/work"):
    path = Path(root, re.sub("[^A-Za-z0-9-]", "-", cwd), f"{session_id}.jsonl")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def claude_session(root, session_id, turns, *, cwd="/work", at=AT, title=None):
    """Write a transcript under `root`, the projects folder, and return its path."""
    records = []
    for index, (role, text) in enumerate(zip(cycle(("user", "assistant")), turns)):
        content = text if role == "user" else [{"type": "text", "text": text}]
        parent = f"u{index - 1}" if index else None
        records.append(claude_record(role, f"u{index}", parent, content, at=at + index, cwd=cwd, sessionId=session_id))
    if title is not None:
        records.append({"type": "ai-title", "aiTitle": title})
    return claude_file(root, session_id, records, cwd=cwd)


def opencode_session(db_path, session_id, turns, *, version=1, cwd="/work", at=AT, title=None):
    """Add a session, or replace that version's copy of it, and return the path.

    Both versions in one file make an upgraded store.
    """
    path = Path(db_path)
    path.parent.mkdir(parents=True, exist_ok=True)
    start = int(at * 1000)
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("PRAGMA journal_mode = WAL")
        for table in TABLES[version]:
            db.execute(f"CREATE TABLE IF NOT EXISTS {table}")
        for table in ("message", "part") if version == 1 else ("session_message",):
            db.execute(f"DELETE FROM {table} WHERE session_id = ?", (session_id,))
        session = (session_id, cwd, title, start, start + 1000 * max(len(turns) - 1, 0))
        db.execute(f"REPLACE INTO {'session' if version == 1 else 'session_v2'} VALUES (?, NULL, ?, ?, ?, ?)", session)
        for index, (role, text) in enumerate(zip(cycle(("user", "assistant")), turns)):
            name, moment, part = f"{session_id}_{index:06}", start + 1000 * index, {"type": "text", "text": text}
            row = (session_id, moment, moment)
            if version == 1:
                db.execute(
                    "INSERT INTO message VALUES (?, ?, ?, ?, ?)", (f"msg_{name}", *row, json.dumps({"role": role}))
                )
                db.execute(
                    "INSERT INTO part VALUES (?, ?, ?, ?, ?, ?)", (f"prt_{name}", *row, json.dumps(part), f"msg_{name}")
                )
            else:
                data = json.dumps({"text": text} if role == "user" else {"content": [part]})
                db.execute(
                    "INSERT INTO session_message VALUES (?, ?, ?, ?, ?, ?, ?)", (f"msg_{name}", *row, data, role, index)
                )
    return path
