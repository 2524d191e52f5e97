"""What a run did to one store, or would do, and its form as a result."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from ..errors import EngineError, Locked, Refusal
from ..model import Conversation, Json, Store
from ..units import size_text

ACTIONS = (
    "closed",
    "archived",
    "pruned",
    "exported",
    "hidden",
    "unhidden",
    "slimmed",
    "expired",
    "erased",
    "restored",
    "reopened",
    "unslimmed",
    "merged",
    "created",
    "retitled",
    "indexed",
)
REVERSIBLE = ("closed", "pruned", "hidden", "unhidden", "slimmed", "created", "retitled")


@dataclass(eq=False, repr=False)
class Outcome:
    status: str = "ok"
    reason: str | None = None
    changed: bool = False
    ids: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    spared: Counter[str] = field(default_factory=Counter)
    by_rule: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    backup: str | None = None
    backups_removed: list[str] = field(default_factory=list)
    archives: list[str] = field(default_factory=list)
    backup_bytes: int = 0
    archive_bytes: int = 0
    removed_bytes: int = 0  # old backups, expired archives and transcript files
    bytes_before: int = 0
    bytes_after: int | None = None
    sessions: int | None = None
    messages: int | None = None
    warnings: list[str] = field(default_factory=list)
    details: Json = field(default_factory=dict)  # keys that only some commands return

    def note(self, action: str, ids: Iterable[str], rule: str | None = None) -> None:
        names = list(ids)
        self.ids[action] += names
        self.changed = self.changed or bool(names)
        if rule and names:
            self.by_rule[rule][action] += len(names)

    def spare(self, conversation: Conversation, reason: str) -> None:
        self.spared[reason] += len(conversation.members)

    def stop(self, error: EngineError) -> None:
        self.status = "skipped" if isinstance(error, Refusal) else "failed"
        self.reason = str(error)
        if isinstance(error, Locked):
            self.details["locked"] = True

    def heading(self, store: Store) -> Json:
        return {
            "home": store.home,
            "profile": store.profile,
            "path": store.path,
            "status": self.status,
            "reason": self.reason,
            "warnings": list(dict.fromkeys(self.warnings)),
        }

    def result(self, store: Store, run: str, estimate: bool, id_limit: int) -> Json:
        after = self.bytes_before if self.bytes_after is None else self.bytes_after
        result = {
            **self.heading(store),
            "run": run,
            "changed": self.changed,
            "estimate": estimate,
            **{action: len(self.ids.get(action, ())) for action in ACTIONS},
            "ids": {action: sorted(self.ids.get(action, ()))[:id_limit] for action in ACTIONS},
            "spared": dict(sorted(self.spared.items())),
            "by_rule": {rule: dict(counts) for rule, counts in self.by_rule.items()},
            "backup": self.backup,
            "backups_removed": self.backups_removed,
            "archives": self.archives,
            "backup_bytes": self.backup_bytes,
            "archive_bytes": self.archive_bytes,
            "bytes_before": self.bytes_before,
            "bytes_after": after,
            "freed_bytes": max(0, self.bytes_before - after),
            "net_bytes": after - self.bytes_before + self.backup_bytes + self.archive_bytes - self.removed_bytes,
            "sessions": self.sessions,
            "messages": self.messages,
            **self.details,
        }
        return {**result, "summary": summary(result)}


def summary(result: Json) -> str:
    if result["status"] != "ok":
        return f"{result['profile']}: {result['status']}: {result['reason']}"
    others = "".join(f" {action}={result[action]}" for action in ACTIONS[3:] if result[action])
    return (
        f"{result['profile']}: zombies={result['closed']} pruned={result['pruned']}{others} freed={size_text(result['freed_bytes'])} "
        f"remaining={result['sessions']} sessions, {result['messages']} messages{_stuck(result)}"
    )


def _stuck(result: Json) -> str:
    if not result.get("stuck"):
        return ""
    first = result["stuck"][0]
    most = "most " if len(result["stuck"]) > 1 else ""
    return f"; {result['stuck_sessions']} past their age stay, {most}because {first['cause']}. {first['remedy']}."
