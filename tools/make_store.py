"""Seeded synthetic Hermes session store. Run with a Hermes venv's python.

Hermes creates the schema; rows go in through its real FTS triggers, one INSERT
per message. The same --seed/--sessions/--now give the same rows. Each session's
first message has a canary ending in ZQZQ<6-digit session number> (upper case in
stored text, lower case in the word index) for deleted-text scans; the number is
also the last 6 characters of the session id.
"""

from __future__ import annotations

import argparse
import itertools
import json
import math
import os
import random
import sqlite3
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

DAY = 86400
COMMON = (
    "the to and of a in is for that it with on as this be error file from not you are at by or "
    "status data run test config server user build deploy request result update check log"
).split()
TOOLS = ["terminal", "read_file", "web_search", "web_extract", "search_files", "patch", "execute_code"]
CJK = ["数据库连接", "会话记录", "部署失败", "服务器状态", "定时任务"]


class Text:
    def __init__(self, r: random.Random) -> None:
        self.r = r
        syl = [
            a + b + c
            for a in [
                "b",
                "c",
                "d",
                "f",
                "g",
                "h",
                "j",
                "k",
                "l",
                "m",
                "n",
                "p",
                "r",
                "s",
                "t",
                "v",
                "w",
                "st",
                "tr",
                "ch",
                "sh",
                "pl",
            ]
            for b in ["a", "e", "i", "o", "u", "ea", "io"]
            for c in ["", "", "n", "r", "s", "t", "l"]
        ]
        self.vocab = COMMON + ["".join(r.choices(syl, k=r.choice((1, 2, 2, 2, 3)))) for _ in range(50000)]
        self.cum = list(itertools.accumulate(1 / (i + 2.7) ** 1.07 for i in range(len(self.vocab))))

    def words(self, n: int) -> list[str]:
        return self.r.choices(self.vocab, cum_weights=self.cum, k=max(1, n))

    def size(self, median: int, sigma: float, cap: int) -> int:
        return min(cap, int(self.r.lognormvariate(math.log(median), sigma)) + 8)

    def prose(self, chars: int) -> str:
        w = self.words(chars // 6)
        return " ".join(" ".join(w[i : i + 14]).capitalize() + "." for i in range(0, len(w), 14))

    def output(self, chars: int) -> str:
        r, kind = self.r, self.r.random()
        body: Any
        if kind < 0.35:
            body = "\n".join(
                "2026-%02d-%02d %02d:%02d:%02d %s [%s] %s id=%08x"
                % (
                    r.randint(1, 12),
                    r.randint(1, 28),
                    r.randrange(24),
                    r.randrange(60),
                    r.randrange(60),
                    r.choice(("INFO", "INFO", "WARN", "ERROR")),
                    self.words(1)[0],
                    " ".join(self.words(7)),
                    r.getrandbits(32),
                )
                for _ in range(1 + chars // 90)
            )
        elif kind < 0.6:
            body = [
                {
                    "title": " ".join(self.words(5)),
                    "url": "https://%s.example/%s/%s" % tuple(self.words(3)),
                    "score": round(r.random(), 3),
                    "snippet": self.prose(120),
                }
                for _ in range(1 + chars // 250)
            ]
        else:
            body = self.prose(chars)
        return json.dumps({"output": body, "exit_code": 0})


class Message(NamedTuple):
    timestamp: float
    role: str
    content: str
    tool_call_id: str | None
    tool_calls: str | None
    tool_name: str | None


class Draft(NamedTuple):
    """A session, whatever schema it is written in."""

    row: dict[str, Any]  # the columns of `sessions` that every schema has
    messages: list[Message]
    job: tuple[str, str] | None  # a cron run's job id and prompt


def drafts(sessions: int, seed: int, now: float) -> Iterator[Draft]:
    """Oldest first. A session that ends in compression is continued by the next."""
    r = random.Random(seed)
    t = Text(r)
    system = [t.prose(r.randint(6000, 14000)) for _ in range(4)]
    jobs = [("%012x" % r.getrandbits(48), t.prose(r.randint(600, 4000))) for _ in range(12)]
    starts = sorted(now - 3600 - r.random() * (120 * DAY - 3600) for _ in range(sessions))
    parent: Any = None
    for n, start in enumerate(starts):
        stamp = time.strftime("%Y%m%d_%H%M%S", time.gmtime(start))
        cron = parent is None and r.random() < 0.78
        if cron:
            job, prompt = r.choice(jobs)
            sid, source, turns = "cron_%s_%s_%06d" % (job, stamp, n), "cron", 1
        else:
            source = parent[1] if parent else r.choice(("cli", "telegram", "telegram", "discord"))
            sid, turns = "%s_%06d" % (stamp, n), 1 + min(30, int(r.expovariate(1 / 4)))
        msgs: list[Any] = []
        for turn in range(turns):
            text = prompt if cron else t.prose(t.size(140, 0.9, 4000))
            if turn == 0:
                text += " ref %sZQZQ%06d" % ("".join(r.choices("ABCDEFGHIJKLMNOP", k=8)), n)
            if r.random() < 0.03:
                text += " " + r.choice(CJK)
            msgs.append(("user", text, None, None, None))
            for _ in range(r.randint(1, 5) if cron else r.randint(0, 4)):
                tool, cid = r.choice(TOOLS), "call_%024x" % r.getrandbits(96)
                call = [
                    {
                        "id": cid,
                        "type": "function",
                        "function": {"name": tool, "arguments": json.dumps({"input": t.prose(t.size(80, 1, 5000))})},
                    }
                ]
                msgs.append(("assistant", t.prose(80) if r.random() < 0.4 else "", None, json.dumps(call), None))
                msgs.append(("tool", t.output(t.size(1300, 1.4, 100000)), cid, None, tool))
            msgs.append(("assistant", t.prose(t.size(500, 0.8, 8000)), None, None, None))
        ts = start
        span = min(now - start, 120 if cron else r.expovariate(1 / 7200) + 60)
        timed = []
        for m in msgs:
            ts += span / (len(msgs) + 1)
            timed.append(Message(ts, *m))
        compressed = not cron and n + 1 < sessions and r.random() < 0.15
        reason = (
            "compression"
            if compressed
            else None
            if r.random() < (0.03 if cron else 0.2)
            else ("cron_complete" if cron else "cli_close" if source == "cli" else "session_reset")
        )
        ended = None if reason is None else min(ts, starts[n + 1]) if compressed else ts
        row = {
            "id": sid,
            "source": source,
            "model": "example/model-1",
            "system_prompt": r.choice(system),
            "parent_session_id": parent and parent[0],
            "started_at": start,
            "ended_at": ended,
            "end_reason": reason,
            "message_count": len(msgs),
            "tool_call_count": sum(m[0] == "tool" for m in msgs),
            "input_tokens": r.randint(2000, 200000),
            "output_tokens": r.randint(100, 9000),
            "title": None if cron else "%s %d" % (" ".join(t.words(3)), n),
        }
        yield Draft(row, timed, (job, prompt) if cron else None)
        parent = (sid, source) if compressed else None


def new_store(home: str | Path) -> Path:
    path = Path(home).resolve() / "state.db"
    if path.exists():
        sys.exit("refusing to add to an existing store: %s" % path)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def connect(path: Path) -> sqlite3.Connection:
    c = sqlite3.connect(path, isolation_level=None)
    c.executescript("PRAGMA synchronous=OFF; PRAGMA cache_size=-200000; PRAGMA temp_store=2; PRAGMA foreign_keys=ON")
    return c


def insert(c: sqlite3.Connection, table: str, row: dict[str, Any]) -> None:
    c.execute("INSERT INTO %s(%s) VALUES(%s)" % (table, ",".join(row), ",".join("?" * len(row))), list(row.values()))


def insert_messages(c: sqlite3.Connection, rows: list[dict[str, Any]]) -> None:
    """Inside a transaction, which is renewed now and then and left open."""
    rows.sort(key=lambda x: x["timestamp"])  # overlapping sessions interleave, as in a gateway
    for i, row in enumerate(rows):
        insert(c, "messages", row)
        if i % 500 == 499:
            c.execute("COMMIT")
            c.execute("BEGIN")


def arguments(description: str | None) -> argparse.Namespace:
    ap = argparse.ArgumentParser(description=description)
    ap.add_argument("--home", required=True)
    ap.add_argument("--sessions", type=int, default=1800)
    ap.add_argument("--seed", type=int, default=1)
    ap.add_argument("--now", type=float, default=time.time())
    return ap.parse_args()


def main() -> None:
    a = arguments(__doc__)
    path = new_store(a.home)
    os.environ["HERMES_HOME"] = str(path.parent)
    from hermes_state import SessionDB

    SessionDB(db_path=path).close()
    c = connect(path)
    rows: list[dict[str, Any]] = []
    c.execute("BEGIN")
    for draft in drafts(a.sessions, a.seed, a.now):
        insert(c, "sessions", draft.row)
        rows += ({"session_id": draft.row["id"], **m._asdict()} for m in draft.messages)
    insert_messages(c, rows)
    c.execute("COMMIT")
    c.close()
    print(json.dumps({"sessions": a.sessions, "messages": len(rows), "bytes": path.stat().st_size, "now": a.now}))


if __name__ == "__main__":
    main()
