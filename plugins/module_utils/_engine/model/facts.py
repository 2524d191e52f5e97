"""The records of the commands that only read."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from .enums import Level, Urgency
from .health import HealthReport
from .plain import Json
from .results import Verified, key
from .storage import Holder

AGES = (7, 30, 60, 90, 180, 365)  # days


class Freed(NamedTuple):
    days: int
    sessions: int
    freed_bytes: int | None
    net_bytes: int | None


class DiskAlert(NamedTuple):
    level: Level
    reason: str
    excess_bytes: int


class WalFacts(NamedTuple):
    bytes: int
    active_frames: int | None
    backfilled_frames: int | None
    active_mib: float | None
    pending_mib: float
    consistent: bool
    over_10_mib: bool
    over_50_mib: bool
    urgency: Urgency
    reason: str


class Schedule(NamedTuple):
    kind: str
    time: str
    next: str


@dataclass(eq=False, repr=False)
class Facts:
    """From hermes_sessions_facts. A store that cannot be opened has only some."""

    bytes: int = key("Database plus WAL on disk.")
    database_bytes: int = key("The database file alone.")
    disk_free_bytes: int = key("Free space on its disk.")
    disk_used_percent: float = key("How full that disk is, as C(df) counts.")
    disk_alert: DiskAlert | None = key(
        "Null unless the disk is fuller than O(disk_warning). Then the C(level), the C(reason) and the "
        "C(excess_bytes) to free."
    )
    filesystem: str | None = key("The type of its file system.")
    python: str = key("The worker's interpreter.")
    sqlite: Json = key("The worker's SQLite C(version), and whether it has the C(wal_reset_race).")
    wal: WalFacts = key(
        "The WAL's size, active and backfilled frames, consistency, thresholds, C(urgency) and C(reason)."
    )
    holders: list[Holder] = key(
        "Other processes that have the store open, each with C(pid), C(command) and C(deleted_sidecar)."
    )
    holders_known: bool = key("False when some process could not be inspected.")
    hazards: list[str] = key("Reasons for which writing would be refused.")
    last_run: Json | None = key("The id, command, time, status and summary of the last real run.")
    last_success: str | None = key("When full maintenance last succeeded.")
    last_backup: str | None = key("When the newest verified backup was taken.")
    progress: Json | None = key("The C(step) that a run is at, the share C(done), and whether it is still C(running).")
    schedule: Schedule | None = key("The installed schedule's C(kind), C(time) and C(next) firing, or null.")
    overdue: str | None = key("Why maintenance is overdue, or null.")
    backup_late: str | None = key("A message if the newest backup is older than twice O(backup_every), else null.")
    no_backup: str | None = key(
        "A message if O(backup) is on and the store has sessions but no backup or snapshot, else null."
    )
    notify_error: str | None = key("How O(notify_command) failed on its last run in this home, or null.")
    last_remote: str | None = key("When the newest snapshot in the remote was taken.")
    remote_error: str | None = key("Why the last run could not use the remote, or null.")
    remote_late: str | None = key(
        "A message if the newest snapshot is older than twice O(backup_every), or than two days after an error, else "
        "null."
    )
    last_verified: str | None = key("When the newest backup and snapshot last passed a trial restore.")
    verify_error: str | None = key("Why the last trial restore failed, or null.")
    verify_late: str | None = key("A message if no trial restore has passed for twice O(verify_every), else null.")
    scope_advice: str | None = key(
        "A message if snapshots hold only sessions and O(backup_scope) is not set, else null."
    )
    stale_runner: str | None = key(
        "If the schedule runs an older release, a message with the command to update it, else null."
    )
    vanished: bool = key("True for a store that was maintained before and is gone.")
    growth_per_day: int | None = key(
        "Bytes a day, net of maintenance, over the last 60 days that had a run. Null until that spans half a day."
    )
    days_until_full: int | None = key("When that growth fills the disk. Null if the store is not growing.")
    schema: int | None = key("Hermes's schema version.")
    search_layout: str = key("C(inline), C(external) or C(none).")
    incremental_vacuum: bool = key("Whether the store can shrink without a full VACUUM.")
    logical_bytes: int = key("The size of the database once the WAL is checkpointed.")
    free_bytes: int = key("Free pages inside the database.")
    sessions: int = key("Sessions in the store.")
    conversations: int = key("The number of conversations.")
    messages: int = key("Messages in the store.")
    orphan_messages: int = key("Messages whose session no longer exists.")
    unfinished: list[Json] = key(
        "The large conversations that a run left half-way, each with its C(session) and the C(work), V(delete) or "
        "V(restore). Hermes does not see them, and the next command that writes finishes the work."
    )
    tokens: int = key("Input plus output tokens.")
    cost: float = key("Actual cost in US dollars, else estimated.")
    by_source: dict[str, int] = key("Sessions by source.")
    zombies_by_source: dict[str, int] = key("Open sessions that a run would close, by source.")
    by_state: dict[str, int] = key("Sessions that are C(open), C(ended), a C(zombie), C(hidden) and C(pinned).")
    by_age: dict[str, int] = key(
        "Sessions last active within a C(day), C(week), C(month), C(quarter) or C(year), C(older), or C(undated)."
    )
    storage: Json = key(
        "With the subset V(storage): bytes by table, index, source and kind, the largest conversations, files beside "
        "the store, and C(findings). C(home_bytes) is the profile's whole folder on disk, which C(by_part) breaks "
        "down. C(unmanaged) lists the largest entries of the part C(other)."
    )
    prune_after: str = key("This store's O(prune_after), to compare with C(ages).")
    ages: list[Freed] = key(
        "With the subset V(storage): what a O(prune_after) of 7, 30, 60, 90, 180 and 365 C(days) would do, as "
        "C(sessions), C(freed_bytes) and C(net_bytes). The sizes are null if the disk is too full for that run."
    )
    health: HealthReport = key(
        "With the subset V(health), or if damage is found: the C(status) (V(ok), V(repairable), V(damaged), or "
        "V(unknown) with a C(reason)), harmless C(notes), and C(problems), each with what is C(hurt), its C(cost) and "
        "the C(command) that mends it."
    )
    integrity: Json = key(
        "With the subset V(integrity): whether all is C(ok), separate lists of faults in tables, foreign keys and "
        "search indexes, and the C(indexes_not_compared) with messages."
    )


@dataclass(eq=False, repr=False)
class Info:
    """From hermes_sessions_info."""

    conversations: list[Json] = key(
        "The newest O(id_limit) conversations, each with C(ids), C(class), C(fate), C(reason), "
        "the C(actions) of a run now, C(hide_at), C(slim_at) and C(delete_at)."
    )
    in_archives: list[Json] = key(
        "With O(match) or O(words), the matching archived conversations, each with its C(archive), C(run), C(class) "
        "and C(keep_until)."
    )
    in_copies: list[Json] = key(
        "With O(words), the conversations that only another copy has, each with its C(path) and its C(kind), "
        "which is C(backup), C(snapshot), C(zip), C(transcript) or C(remote)."
    )
    matched: int = key("How many conversations of the store pass O(match) and O(words).")
    sessions: int = key("Sessions in the store.")
    messages: int = key("Messages in the store.")
    archives: list[Json] = key("All archives, each with C(path), C(run), C(time), C(bytes) and C(first_expiry).")
    backups: list[Json] = key(
        "The verified backups, each with C(path), C(time), C(bytes), C(label), C(schema) and C(sessions)."
    )
    snapshots: list[Json] = key(
        "With O(remote), the snapshots there, each with C(id), C(time), C(host), C(sessions), C(label), C(schema) "
        "and C(scope)."
    )
    by_harness: dict[str, int] = key("With O(clusters) or O(harnesses), the conversations by harness.")
    clusters: list[Json] = key("With O(clusters), the groups, each with its C(ids), C(score) and C(reason).")
    verified: Verified = key("With O(verify), the files that C(passed) and the C(faults).")


@dataclass(eq=False, repr=False)
class Audit:
    """From hermes_audit."""

    removals: list[Json] = key(
        "What was removed between O(since) and O(until), oldest first. Each entry has the C(time), C(run), "
        "C(command), C(started_by), C(action), C(rule), its C(policy) values, the number of C(sessions) and their "
        "C(ids)."
    )
