"""The conditions under which Hermes 0.23 accepts a local conversation and takes a turn on it, from its source."""

import json
import sqlite3
from contextlib import closing

RECEIPT, LEGACY, MARKER = "gateway.local_policy.v1:", "gateway.local_legacy.v1:", "gateway.retired_session.v1."
RESULT, TOMBSTONE = "gateway.admission.result.v1.", "gateway.terminal_admission.v1."


def assert_accepted(path):
    """`path` is a state.db. Whether an id is the one that Hermes would derive is not checked."""
    found = faults(path)
    assert not found, "\n".join(found)


def faults(path):
    with closing(sqlite3.connect(path, timeout=30)) as connection:
        connection.row_factory = sqlite3.Row
        connection.text_factory = lambda data: data.decode(errors="replace")
        connection.execute("BEGIN")
        store = _Store(connection)
        found = [*store.loose_ends()]
        for root, text in store.keys(RECEIPT).items():
            try:
                found += (f"{root}: {each}" for each in store.refusals(root, json.loads(text)))
            except (ValueError, LookupError, TypeError) as error:
                found.append(f"{root}: the receipt or what it names is unreadable ({error!r})")
        return found


def _config(row):
    return json.loads(row["model_config"] or "{}")


class _Store:
    def __init__(self, connection):
        self.sql = connection.execute
        self.sessions = {row["id"]: row for row in self.sql("SELECT * FROM sessions")}
        self.meta = dict(map(tuple, self.sql("SELECT key, value FROM state_meta")))
        self.routes = dict(map(tuple, self.sql("SELECT session_key, entry_json FROM gateway_routing WHERE scope = ''")))

    def keys(self, prefix):
        return {key.removeprefix(prefix): value for key, value in self.meta.items() if key.startswith(prefix)}

    def refusals(self, root, receipt):
        lineage, tip = receipt.get("lineage", [root]), receipt["entry"]["session_id"]
        if (receipt["session_id"], lineage[0], lineage[-1]) != (root, root, tip) or len(set(lineage)) < len(lineage):
            yield "the lineage does not lead from the receipt's id to its tip"
        if "legacy_session_id" in receipt:
            binding = {
                name: receipt[name] for name in ("session_id", "legacy_session_id", "profile_id", "principal_id")
            }
            if receipt["legacy_session_id"] != root or json.loads(self.meta.get(LEGACY + root, "null")) != binding:
                yield "the legacy key does not match the receipt"
        if missing := [name for name in lineage if name not in self.sessions]:
            yield f"segments are missing: {missing}"
            return
        for earlier, later in zip(lineage, lineage[1:]):
            yield from self._link(self.sessions[earlier], self.sessions[later])
        if self._continuation(tip):
            yield "the tip has a continuation that the receipt lacks"
        for column, wanted in (
            ("session_key", receipt["route"]),
            ("chat_id", root),
            ("user_id", receipt["principal_id"]),
        ):
            if self.sessions[tip][column] != wanted:
                yield f"the tip's {column} differs from the receipt"
        if json.loads(self.routes.get(receipt["route"], "{}")).get("session_id") != tip:
            yield "no route of scope '' leads to the tip"

    def _link(self, earlier, later):
        if later["parent_session_id"] != earlier["id"]:
            yield f"{later['id']} has lost its parent link"
        elif earlier["end_reason"] == "session_reset":
            if _config(later).get("_reset_from") != earlier["id"]:
                yield f"{later['id']} has the wrong _reset_from"
        elif earlier["end_reason"] != "compression":
            yield f"{earlier['id']} has the inner end reason {earlier['end_reason']}"
        elif self._continuation(earlier["id"]) != later["id"]:
            yield f"{later['id']} is not the continuation of its parent"

    def _continuation(self, name):
        """The child after a compression: one compressed in turn, else an open one, else the last active."""
        if self.sessions[name]["end_reason"] != "compression":
            return None
        children = [
            row
            for row in self.sql("SELECT * FROM sessions WHERE parent_session_id = ?", (name,))
            if row["source"] != "tool"
            and not any(map(_config(row).get, ("_branched_from", "_delegate_from", "_reset_from")))
        ]
        return max(children, key=self._preference)["id"] if children else None

    def _preference(self, row):
        (said,) = self.sql("SELECT max(timestamp) FROM messages WHERE session_id = ?", (row["id"],)).fetchone()
        active = max(said or 0, row["last_activity_at"] or 0) or row["started_at"]
        return row["end_reason"] == "compression", row["ended_at"] is None, active, row["started_at"], row["id"]

    def loose_ends(self):
        """What must hold between the tables, whichever receipts there are."""
        admissions = dict(map(tuple, self.sql("SELECT admission_id, target_session_id FROM session_admissions")))
        executions = dict(map(tuple, self.sql("SELECT execution_id, session_id FROM worker_executions")))
        receipts, tombstones = self.keys(RECEIPT), self.keys(TOMBSTONE)
        local_routes = {key.partition(":local:dm:")[2] for key in self.routes} - {""}
        local_chats = {row["chat_id"] for row in self.sessions.values() if ":local:dm:" in (row["session_key"] or "")}
        local_chats |= {
            name for name, row in self.sessions.items() if row["source"] == "local" and not row["session_key"]
        }
        worked = {row[0] for row in self.sql("SELECT execution_id FROM worker_receipts")}
        identified = {json.loads(each) for each in self.keys("gateway.terminal_identity.v1.").values()}
        for fault, names in {
            "a retired marker on a live id": self.keys(MARKER).keys() & self.sessions.keys(),
            "a tombstone beside a live admission": (tombstones.keys() | identified) & admissions.keys(),
            "a tombstone beside a live execution": self.keys("gateway.terminal_worker.v1.").keys() & executions.keys(),
            "a ledger row without its session": {*admissions.values(), *executions.values()} - self.sessions.keys(),
            "a worker receipt without its execution": worked - executions.keys(),
            "a result without its admission": self.keys(RESULT).keys() - admissions.keys() - tombstones.keys(),
            "a local session without its receipt": local_chats - receipts.keys(),
            "a local route or legacy key without its receipt": (local_routes | self.keys(LEGACY).keys())
            - receipts.keys(),
        }.items():
            yield from (f"{name}: {fault}" for name in sorted(names, key=str))
