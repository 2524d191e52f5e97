"""Seeded synthetic home of Hermes 0.23 (schema 33). Run `python -m tools.make_store_33`; it needs no Hermes.

The conversations and their canaries are those of make_store.py. Here they get what the gateway runtime keeps: receipts,
routes, a ledger of turns and spilled tool output. The same --seed/--sessions/--now give the same rows in the same
--home,
whose path is part of every local id. Digests that only Hermes compares are stand-ins.
"""

from __future__ import annotations

import hashlib
import json
import os
import random
import sqlite3
import sys
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .make_store import Draft, Message, Text, arguments, connect, drafts, insert, insert_messages, new_store

SCHEMA = 33
SPILL_OVER = 20000  # characters of tool output
OWNER, CRON_OWNER = "uid:1000", "cron-owner"
# The surfaces of local sessions, each with the reason that it ends them with.
SURFACES = {"cli": "cli_close", "tui": "tui_close", "desktop": "ws_orphan_reap", "oneshot": "cli_close"}
Json = dict[str, Any]


def compact(value: object) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def iso(moment: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(moment))


@dataclass
class Lineage:
    """The sessions that one route has led to, oldest first."""

    surface: str
    chat: str
    user: str
    request: str | None = None  # what a local session was asked for with; a messaging chat has none
    segments: list[Draft] = field(default_factory=list)

    @property
    def platform(self) -> str:
        return "local" if self.request else self.surface

    @property
    def tip(self) -> Json:
        return self.segments[-1].row

    @property
    def origin(self) -> Json:
        unset = dict.fromkeys(("chat_name", "chat_topic", "thread_id", "user_name"))
        return {"platform": self.platform, "chat_id": self.chat, "chat_type": "dm", "user_id": self.user, **unset}


class Arranger:
    """Sorts drafts into lineages, and gives them their ids, parents and end reasons."""

    def __init__(self, home: Path, r: random.Random) -> None:
        self.home, self.r = home, r
        self.lineages: list[Lineage] = []
        self.talks: list[Lineage] = []  # those that a person can reset

    def arrange(self, sessions: Iterable[Draft]) -> list[Lineage]:
        for draft in sessions:
            row = draft.row
            if not row["parent_session_id"]:
                lineage = self._reset(draft) or self._begin(draft)
            if lineage.segments:
                row["parent_session_id"] = lineage.tip["id"]
            elif lineage.request:
                row["id"] = lineage.chat
            if row["end_reason"] not in (None, "compression"):
                row["end_reason"] = SURFACES.get(lineage.surface, "cron_complete" if draft.job else "session_reset")
            lineage.segments.append(draft)
        return self.lineages

    def _reset(self, draft: Draft) -> Lineage | None:
        """A recent conversation that the draft follows after a reset."""
        if draft.job or self.r.random() > 0.35:
            return None
        ended = [
            each for each in self.talks[-6:] if each.tip["ended_at"] and each.tip["ended_at"] < draft.row["started_at"]
        ]
        if not ended:
            return None
        lineage = self.r.choice(ended)
        lineage.tip["end_reason"] = "session_reset"
        draft.row["model_config"] = json.dumps({"_reset_from": lineage.tip["id"]})
        return lineage

    def _begin(self, draft: Draft) -> Lineage:
        r, request = self.r, f"{self.r.getrandbits(128):032x}"
        if draft.job:
            lineage = self._local("cron", CRON_OWNER, f"cron:{draft.job[0]}:{request}")
        elif draft.row["source"] != "cli" and r.random() < 0.5:
            chat = str(1000 + len(self.lineages))
            lineage = Lineage(draft.row["source"], chat, chat)
        elif r.random() < 0.1:  # from before the runtime, and resumed since
            lineage = Lineage("cli", draft.row["id"], OWNER, f"legacy:{draft.row['id']}")
        else:
            lineage = self._local(r.choice(list(SURFACES)), OWNER, request)
        self.lineages.append(lineage)
        if lineage.surface not in ("cron", "oneshot"):
            self.talks.append(lineage)
        return lineage

    def _local(self, surface: str, principal: str, request: str) -> Lineage:
        return Lineage(surface, "local-" + digest(compact([str(self.home), principal, request])), principal, request)


def turns(messages: list[Message]) -> Iterator[list[Message]]:
    starts = [at for at, message in enumerate(messages) if message.role == "user"]
    return (messages[start:end] for start, end in zip(starts, [*starts[1:], len(messages)]))


class Writer:
    """Writes lineages. Messages and the gateway's routes are gathered, to be written last."""

    def __init__(self, c: sqlite3.Connection, home: Path, r: random.Random) -> None:
        self.c, self.home, self.r = c, home, r
        self.profile = home.name if home.parent.name == "profiles" else None
        self.messages: list[Json] = []
        self.routes: Json = {}
        text = Text(r)
        self.config = compact(
            {"model": {"default": "example/model-1"}, **{f"section_{n}": text.prose(500) for n in range(40)}}
        )

    def token(self) -> str:
        return f"{self.r.getrandbits(128):032x}"

    def meta(self, key: str, value: str) -> None:
        insert(self.c, "state_meta", {"key": key, "value": value})

    def identity(self, created: float) -> None:
        generation = self.token()
        self.c.execute(f"PRAGMA application_id = {int(generation[:8], 16) & 0x7FFFFFFF}")
        insert(self.c, "schema_version", {"version": SCHEMA})
        insert(self.c, "runtime_epoch", {"singleton": 1, "epoch": 1, "instance_id": self.token()})
        self.meta("store_instance_id", str(uuid.UUID(self.token(), version=4)))
        self.meta("store_created_at_utc", iso(created) + "+00:00")
        self.meta("db_file_generation", generation)
        self.meta("message_uid_backfill", "1")
        self.meta("telegram_dm_topic_schema_version", "3")
        self.meta("fts_storage_version", "3")

    def lineage(self, lineage: Lineage) -> None:
        route = f"agent:{self.profile or 'main'}:{lineage.platform}:dm:{lineage.chat}"
        admitted: dict[str, int] = {}
        for draft in lineage.segments:
            self._session(lineage, draft.row, route)
            messages = [self._spilled(each) for each in draft.messages]
            self.messages += (self._message(draft.row["id"], each) for each in messages)
            target = lineage.chat if lineage.request else draft.row["id"]
            for turn in turns(messages):
                admitted[target] = admitted.get(target, 0) + 1
                self._turn(lineage, target, turn, admitted[target])
        for target, count in admitted.items():
            self.c.execute(
                "UPDATE sessions SET runtime_revision = ?, runtime_generation = ? WHERE id = ?", (count, count, target)
            )
        resets = sum("model_config" in draft.row for draft in lineage.segments)
        if resets:
            insert(
                self.c,
                "conversation_generations",
                {"source": lineage.platform, "session_key": route, "generation": resets},
            )
        entry = self._entry(lineage, route)
        if lineage.request:
            self._receipt(lineage, entry)
            self._route("", entry, lineage.tip["started_at"])
        if lineage.tip["ended_at"] is None or (lineage.request and self.r.random() < 0.7):
            self._route(str(self.home / "sessions"), entry, lineage.tip["started_at"])
            self.routes[route] = entry

    def _session(self, lineage: Lineage, row: Json, route: str) -> None:
        prompt = digest(row["system_prompt"])
        self.c.execute(
            "INSERT OR IGNORE INTO system_prompts(hash, prompt) VALUES (?, ?)", (prompt, row["system_prompt"])
        )
        renamed = row["title"] and row["id"] == lineage.chat and self.r.random() < 0.4
        added = {
            "source": lineage.surface if lineage.surface in ("cron", "oneshot") else lineage.platform,
            "created_source": lineage.surface,
            "user_id": lineage.user,
            "session_key": route,
            "chat_id": lineage.chat,
            "chat_type": "dm",
            "origin_json": compact(lineage.origin),
            "system_prompt": None,
            "system_prompt_hash": prompt,
            "title_source": row["title"] and ("user" if renamed else "llm"),
            "profile_name": self.profile or "default",
        }
        insert(self.c, "sessions", {**row, **added})
        if renamed:
            result = {"operation": "rename", "revision": 1, "session_id": row["id"], "title": row["title"]}
            self.meta(
                f"gateway.mutation.v1.{digest(self.token())}",
                compact({"digest": digest(compact(result)), "result": result}),
            )

    def _spilled(self, message: Message) -> Message:
        if message.role != "tool" or len(message.content) <= SPILL_OVER:
            return message
        path = self.home / f"cache/spillover/{message.tool_call_id}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(message.content, encoding="utf-8")
        os.utime(path, (message.timestamp, message.timestamp))
        return message._replace(content=f"<persisted-output>\n{path}\n{message.content[:1500]}\n</persisted-output>")

    def _message(self, session: str, message: Message) -> Json:
        identity = hashlib.sha256(compact(message).encode()).digest()
        return {"session_id": session, **message._asdict(), "display_identity": identity, "message_uid": self.token()}

    def _turn(self, lineage: Lineage, target: str, turn: list[Message], generation: int) -> None:
        admission, cron, reply = self.token(), lineage.surface == "cron", turn[-1].content
        payload = compact({"text": "" if cron else turn[0].content})
        row = {
            "admission_id": admission,
            "request_id": lineage.request if cron else self.token(),
            "principal_id": lineage.user if lineage.request else f"{lineage.platform}:{lineage.user}",
            "target_session_id": target,
            "lineage_json": compact([target]),
            "payload_json": payload,
            "payload_digest": digest(payload),
            "intent": "queue",
            "status": "terminal",
            "outcome": "completed",
            "owner_epoch": 1,
            "generation": generation,
        }
        insert(self.c, "session_admissions", row)
        result: Json = {"completed": True, "final_response": reply}
        stored: Json = {"result": result, "usage": {}}
        if cron:
            result.update(failed=False, cron_job_flags={}, cron_result=[True, reply, reply, None])
        else:  # the reply is kept once, and reply_ref says which message it belongs in
            outputs = [
                {"role": "tool", "content": each.content, "tool_call_id": each.tool_call_id}
                for each in turn
                if each.role == "tool"
            ]
            result.update(_messages_are_turn_suffix=True, messages=[*outputs, {"role": "assistant", "content": None}])
            stored["_stored"] = {"v": 1, "reply_ref": len(outputs)}
        self.meta(f"gateway.admission.result.v1.{admission}", compact(stored))
        if lineage.request and self.r.random() < 0.1:
            self._worker(target, "cron" if cron else "compute", turn, generation)

    def _worker(self, session: str, kind: str, turn: list[Message], generation: int) -> None:
        execution = self.token()
        results = [
            {"messages": [{"role": each.role, "content": each.content} for each in turn]},
            {"status": "terminal"},
        ]
        row = {
            "execution_id": execution,
            "session_id": session,
            "kind": kind,
            "owner_epoch": 1,
            "generation": generation,
        }
        insert(
            self.c,
            "worker_executions",
            {**row, "status": "terminal", "adoption_digest": digest(execution), "last_sequence": len(results)},
        )
        for sequence, text in enumerate(map(compact, results), 1):
            insert(
                self.c,
                "worker_receipts",
                {"execution_id": execution, "sequence": sequence, "payload_digest": digest(text), "result_json": text},
            )

    def _entry(self, lineage: Lineage, route: str) -> Json:
        return {
            "session_key": route,
            "session_id": lineage.tip["id"],
            "created_at": iso(lineage.segments[0].row["started_at"]),
            "updated_at": iso(lineage.tip["started_at"]),
            "platform": lineage.platform,
            "chat_type": "dm",
            "origin": lineage.origin,
            "metadata": {},
            **dict.fromkeys(
                ("display_name", "active_turn_token", "active_turn_started_at", "resume_reason", "prev_session_id")
            ),
            **dict.fromkeys(
                ("suspended", "resume_pending", "expiry_finalized", "is_fresh_reset", "was_auto_reset"), False
            ),
        }

    def _route(self, scope: str, entry: Json, updated: float) -> None:
        row = {"scope": scope, "session_key": entry["session_key"], "entry_json": compact(entry), "updated_at": updated}
        insert(self.c, "gateway_routing", row)

    def _receipt(self, lineage: Lineage, entry: Json) -> None:
        first = lineage.segments[0]
        request: Json = {"request_id": lineage.request}
        if first.job:
            request.update(
                cron_job={"id": first.job[0], "name": first.job[1][:30], "prompt": first.job[1]}, extra_prompt=None
            )
        else:
            request.update(source=lineage.surface)
        policy = {
            "config_json": self.config,
            "cwd": str(self.home),
            "model": first.row["model"],
            "platform": lineage.surface,
            "source": lineage.surface,
            "request_json": compact(request),
            "terminal_json": "{}",
            "toolsets": ["terminal"],
        }
        binding = {"session_id": lineage.chat, "profile_id": str(self.home), "principal_id": lineage.user}
        if not lineage.chat.startswith("local-"):
            binding["legacy_session_id"] = lineage.chat
            self.meta(f"gateway.local_legacy.v1:{lineage.chat}", compact(binding))
        receipt: Json = {
            **binding,
            "request_id": lineage.request,
            "route": entry["session_key"],
            "entry": entry,
            "policy": policy,
        }
        if len(lineage.segments) > 1:
            receipt["lineage"] = [draft.row["id"] for draft in lineage.segments]
        self.meta(f"gateway.local_policy.v1:{lineage.chat}", compact(receipt))


def write(home: str | Path, sessions: int, seed: int, now: float) -> Json:
    path = new_store(home)
    r = random.Random(f"runtime {seed}")
    lineages = Arranger(path.parent, r).arrange(drafts(sessions, seed, now))
    with closing(connect(path)) as c:
        c.executescript(Path(__file__).with_name("schema-33.sql").read_text(encoding="utf-8"))
        writer = Writer(c, path.parent, r)
        c.execute("BEGIN")
        writer.identity(lineages[0].segments[0].row["started_at"] if lineages else now)
        for lineage in lineages:
            writer.lineage(lineage)
        insert_messages(c, writer.messages)
        c.execute("COMMIT")
        c.execute("PRAGMA journal_mode = WAL")
    if writer.routes:
        (path.parent / "sessions").mkdir(exist_ok=True)
        (path.parent / "sessions/sessions.json").write_text(json.dumps(writer.routes, indent=2), encoding="utf-8")
    return {"sessions": sessions, "messages": len(writer.messages), "bytes": path.stat().st_size, "now": now}


if __name__ == "__main__":
    given = arguments(__doc__)
    sys.stdout.write(json.dumps(write(given.home, given.sessions, given.seed, given.now)) + "\n")
