"""The records that results are made from. The modules' documentation and the reference are generated from them."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .enums import DeleteMethod, EraseProof, PlaceKind, Scope, Status, Trouble, VacuumMethod, WayBack
from .health import HealthReport, Repair
from .plain import ABSENT, Json
from .reasons import Reason

_CHECKING = "all -rebuild -repair -uninstall"  # they first look for a jump of the clock, and for missing sessions
FINISHING = "writing -rebuild -repair -uninstall"  # they first finish what an interrupted run left
_PLANNING = "maintain close prune archive vacuum compact retitle erase"  # they go through pipeline/planner.py
_BACKING_UP = "maintain prune archive vacuum backup compact retitle"


def key(help: str, commands: str = "") -> Any:
    """A key of a result, left out until it is set.

    `commands` are those that return it, if not all that use the record. `all` and `writing` stand for several, and
    a minus leaves one out.
    """
    return field(default=ABSENT, metadata={"help": help, "commands": commands})  # pylint: disable=invalid-field-call


class Stuck(NamedTuple):
    reason: Reason
    cause: str
    remedy: str
    sessions: int


class Approach(NamedTuple):
    delete: DeleteMethod
    vacuum: VacuumMethod
    held: bool
    expected_lock: float


class Counts(NamedTuple):
    sessions: int = 0
    messages: int = 0

    def plus(self, other: Counts, times: int = 1) -> Counts:
        return Counts(self.sessions + times * other.sessions, self.messages + times * other.messages)


class Proof(NamedTuple):
    baseline: Counts
    removed: Counts
    by_others: Counts
    final: Counts


class WalFigures(NamedTuple):
    bytes: int
    active_frames: int | None
    backfilled_frames: int | None


class WalReport(NamedTuple):
    method: str
    busy: bool
    frames: int
    frames_checkpointed: int
    before: WalFigures = ABSENT
    after: WalFigures = ABSENT
    freed_bytes: int = ABSENT


class Holding(NamedTuple):
    path: str
    until: str | None


class Place(NamedTuple):
    """Where erased text still is, or may be."""

    kind: PlaceKind
    path: str
    inside: str | None = None  # the file inside a zip or a snapshot
    table: str | None = None
    until: str | None = None
    remedy: str = ""


class Verdict(NamedTuple):
    complete: bool
    proof: EraseProof


class StillHeld(NamedTuple):
    backups: list[Holding]
    exports: list[str] = ABSENT
    unchecked: list[str] = ABSENT
    remote: list[Holding] = ABSENT
    places: list[Place] = ABSENT


class Sent(NamedTuple):
    repository: str
    snapshot: str | None = None
    sent: bool = False
    created: bool = False
    error: str | None = None


class AgentSize(NamedTuple):
    bytes: int
    by_folder: dict[str, int]
    large: list[str]
    links_out: list[str]


class Staying(NamedTuple):
    kind: str
    path: str
    files: int
    bytes: int | None


class CopyUsed(NamedTuple):
    time: str | None
    schema: int | None
    label: str | None


class AgentFiles(NamedTuple):
    restored: int
    names: list[str]
    kept: list[str]
    set_aside: list[str] = ABSENT
    keys: list[str] = ABSENT
    old_path: list[str] = ABSENT


class Verified(NamedTuple):
    method: str
    passed: list[str]
    faults: list[str]


class Available(NamedTuple):
    source: str
    time: str
    sessions: int | None


class Found(NamedTuple):
    """How many sessions search finds a term in."""

    before: int
    after: int


class HoldCount(NamedTuple):
    name: str
    in_store: int
    in_archives: int


class Merged(NamedTuple):
    id: str
    originals: list[str]
    delete_at: str | None


@dataclass(eq=False, repr=False)
class Heading:
    """What every command says of a store."""

    home: str = key("The Hermes home.")
    profile: str = key("The profile; C(default) for the home's own store.")
    path: str = key("The path of C(state.db).")
    status: Status = key("C(ok), C(skipped) (nothing unsafe was attempted) or C(failed).")
    reason: str | None = key("The cause and the remedy, unless the status is C(ok).")
    warnings: list[str] = key("What deserves attention in this store.")
    trouble: Trouble = key(
        "Set for these causes: C(lost_writes) (a process's writes no longer reach the store), C(damage), C(too_many) "
        "(over C(max_delete)), C(not_planned) and C(out_of_time)."
    )


@dataclass(eq=False, repr=False)
class Tally:
    """What every command that writes says, besides a count for each action."""

    run: str = key("The run's id.")
    changed: bool = key("Whether anything changed, or would. The run history does not count.")
    estimate: bool = key("True in check mode, where sizes are estimates. Counts and ids are exact.")
    summary: str = key("One line for people.")
    ids: dict[str, list[str]] = key("The session ids behind each count, up to O(id_limit).")
    spared: dict[Reason, int] = key(
        "Sessions that stay, counted by reason.", "maintain close prune archive restore compact retitle dream erase"
    )
    by_rule: dict[str, dict[str, int]] = key(
        "The counts, split by the retention class or option that caused them.",
        "maintain close prune archive compact retitle erase",
    )
    backup: str | None = key("The backup that was written, or null.", f"{_BACKING_UP} restore")
    backups_removed: list[str] = key("Backups that rotation removed.", _BACKING_UP)
    archives: list[str] = key(
        "The paths of the archives that were written.", "maintain close prune archive restore compact retitle"
    )
    backup_bytes: int = key("The size of the new backup.", f"{_BACKING_UP} restore repair")
    archive_bytes: int = key("The size of the new archives.", "writing -repair -uninstall")
    bytes_before: int = key("Database plus WAL on disk before the run.")
    bytes_after: int = key("Database plus WAL on disk after the run.")
    freed_bytes: int = key("How much the database and WAL shrank, plus the files tidied away; never negative.")
    net_bytes: int = key(
        "The change in disk use, counting backups, archives and removed files. Negative when space was gained."
    )
    sessions: int | None = key("Sessions in the store after the run.")
    messages: int | None = key("Messages in the store after the run.")


@dataclass(eq=False, repr=False)
class Details:
    """What a command says only when it applies. Lists and counters that steps report add up; other values replace."""

    net_bytes_elsewhere: int = key("The part of C(net_bytes) that is not on the store's disk.")
    locked: bool = key("True when the store was skipped because another run has locked it.")
    halts: bool = key("True when the reason for skipping the store also stops a rolling run.", "all")
    due: int = key("How many sessions were due, if O(max_delete) stopped the run.", "maintain prune archive")
    planned: dict[str, list[str]] = key(
        "In a preview that writes a plan, all that the run would do, by id.", "maintain erase"
    )
    warned_of: dict[Trouble, str] = key(
        "The warnings about C(orphans), C(missing_sessions) and an C(empty_hold), under those keys.",
        _CHECKING,
    )
    complete: bool = key("False when the run stopped early and the next one carries on.", FINISHING)
    undated: list[str] = key(
        "Sessions that are kept because they have no usable date.", "maintain close prune archive vacuum info"
    )
    stuck: list[Stuck] = key(
        "Why sessions that are due stay because something is not understood. Each entry has the C(reason), C(cause), "
        "C(remedy) and number of C(sessions).",
        "maintain close prune archive info",
    )
    stuck_sessions: int = key("The number of sessions in C(stuck).", "maintain close prune archive info")
    holds: list[HoldCount] = key(
        "For each hold its C(name), and the sessions that it covers C(in_store) and C(in_archives).",
        "maintain info facts",
    )
    missing_sessions: int = key(
        "Roughly how many sessions something else removed, until they are back or the loss is accepted.", _CHECKING
    )
    clock_jumped: bool = key(
        "True after a jump of the host's clock. Meanwhile nothing is destroyed for good.", _CHECKING
    )
    not_restored: list[str] = key("Sessions of O(run) that no archive holds any more, up to O(id_limit).", "restore")
    policy: Json = key("The policy in force for this store, with overrides and recorded holds.", "maintain info")
    orphans: dict[str, int] = key(
        "The C(messages), C(files) and C(dangling_parents) of sessions that no longer exist, before the run.",
        "maintain info",
    )
    orphans_removed: Counter[str] = key(
        "How many C(messages) and C(files) were removed, and of how many missing C(sessions).", "maintain erase"
    )
    compacted_copies: dict[str, int] = key(
        "The surplus copies of turns before the run, if any: in how many C(sessions), "
        "and their C(messages) and C(bytes).",
        "maintain",
    )
    tidied: list[str] = key(
        "The files and folders that were removed, as paths inside the profile, up to O(id_limit).", "maintain tidy"
    )
    tidied_by_kind: Counter[str] = key("The number of files and folders tidied away, by kind.", "maintain tidy")
    tidied_bytes: int = key("The disk space that tidying freed.", "maintain tidy")
    terms: dict[str, Found] = key(
        "For each of O(verify_terms), the sessions that search found C(before) and C(after).", "maintain prune"
    )
    still_held_by: StillHeld = key(
        "Where text that was deleted without an archive still is. C(backups) lists backups, each kept C(until) a date "
        "(null for the newest). C(remote) lists repositories that may have it, with dates that assume further "
        "snapshots. An erase adds C(exports), C(unchecked) (other files that have the text or are unreadable) and "
        "C(places): all of these, with C(kind), C(path), the file C(inside), C(table), C(until) and C(remedy).",
        "maintain prune erase",
    )
    erasure: Verdict = key(
        "Whether the erase is C(complete), and its C(proof): C(searched), C(nothing_matched), or C(none) if there was "
        "no distinctive text to look for.",
        "erase",
    )
    snapshots_replaced: list[str] = key(
        "The snapshots that O(copies=erase) replaced with ones without the text.", "erase"
    )
    protected: dict[str, Reason] = key("Matching sessions that could not be erased, with the reason.", "erase")
    scrubbed: list[str] = key(
        "The backups, exports and set-aside copies that O(copies=erase) rewrote or removed.", "erase"
    )
    left_in_archives: int = key(
        "How many selected conversations were not exported because they are only in archives. See O(from_archives).",
        "export",
    )
    exports: list[str] = key("The export files, up to O(id_limit).", "maintain export")
    redacted: dict[str, int] = key("How many secrets were replaced, by kind.", "maintain export")
    backup_reused: str = key("The earlier backup that served in place of a new one.", _BACKING_UP)
    remote: Sent = key(
        "With O(remote), the C(repository), the store's newest C(snapshot), whether this run C(sent) it and C(created) "
        "the repository, and the C(error) if it could not.",
        "maintain backup erase",
    )
    backup_scope: Scope = key("With O(remote), what its snapshots hold.", "maintain backup erase")
    agent: AgentSize = key(
        "The agent's files in a snapshot: their C(bytes), the largest folders (C(by_folder)), the very C(large) ones, "
        "and links out of the profile (C(links_out)), whose targets are not saved.",
        "maintain backup erase",
    )
    agent_files: AgentFiles = key(
        "The agent's files: how many were C(restored), their C(names) up to O(id_limit), those C(kept) unchanged, "
        "where earlier versions were C(set_aside), the C(keys) that you must supply, and settings that still name the "
        "C(old_path).",
        "restore rebuild",
    )
    verified: Verified = key(
        "The copies that C(passed) a restore into a scratch folder, and the C(faults).", "maintain verify"
    )
    copies: list[Json] = key(
        "All backups and snapshots, newest first, each with its C(kind), C(name), C(time), C(label), C(schema), "
        "C(sessions), and its C(bytes) or C(scope).",
        "verify",
    )
    recall: bool = key("Whether recall is on, if this run changed that.", "maintain uninstall")
    staying: list[Staying] = key(
        "The copies that stay, each with its C(kind), C(path), C(files) and C(bytes).", "uninstall"
    )
    database_copy: CopyUsed = key("The C(time), C(schema) and C(label) of the copy in C(database).", "restore rebuild")
    snapshots_forgotten: list[str] = key(
        "The snapshots that were removed from O(remote) under its C(keep).", "maintain backup erase"
    )
    available: list[Available] = key(
        "The copies to rebuild from, newest first, each with its C(source), C(time) and C(sessions).", "rebuild"
    )
    strategy: Approach = key(
        "The methods chosen to C(delete) and C(vacuum), whether another process has the store open (C(held)), and the "
        "C(expected_lock) in seconds.",
        _PLANNING,
    )
    longest_lock: float = key("The longest that the run held the write lock, in seconds.")
    proof: Proof = key(
        "Session and message counts: before the run (C(baseline)), C(removed), added C(by_others) and C(final).",
        _PLANNING,
    )
    wal: WalReport = key(
        "The WAL's figures C(before) and C(after), the C(frames_checkpointed), whether the checkpoint was C(busy), "
        "and the C(freed_bytes).",
        _PLANNING,
    )
    restored_from: dict[str, str] = key("For each restored session, up to O(id_limit), the file it is from.", "restore")
    completed: list[str] = key("Sessions that were still in the store, and got their missing messages back.", "restore")
    diverged: list[str] = key(
        "Sessions that did not come back because the store has other messages, or that a client rewrote while they "
        "were being deleted or restored.",
        FINISHING,
    )
    left_erased: list[str] = key(
        "Sessions that a copy holds, and that stay out because they were erased.", "restore rebuild"
    )
    renamed: list[str] = key("Restored sessions whose title was taken and got a suffix.", "restore")
    renumbered: list[str] = key("Restored sessions whose messages got new ids.", "restore")
    adopted: dict[str, str] = key(
        "The new ids of local sessions that were restored into another profile, by their old ids.", "restore"
    )
    reversed_run: str | None = key("The id of the reversed run, if this store has archives of it.", "restore")
    not_found: list[str] = key("Those of O(ids) that neither this store nor its copies have.", "restore")
    database: str = key("The backup that replaced the database.", "restore rebuild")
    lost: list[str] = key("Sessions that are missing or incomplete in the backup. They are archived first.", "restore")
    moved_aside: list[str] = key("Where a corrupt database and its sidecars were moved.", "restore repair")
    health: HealthReport = key("What was wrong before the repair, as in the facts.", "repair")
    repairs: list[Repair] = key("The C(step) and C(target) of each repair, in order.", "repair")
    needs_window: list[Repair] = key("The repairs that must wait until no process has the store open.", "repair")
    saved: str = key("The copy that was saved before a repair in place.", "repair")
    filled_from: dict[str, dict[str, int]] = key("How many rows each copy supplied, by table.", "repair")
    placeholders: list[str] = key("Sessions that were created for messages whose own session is lost.", "repair")
    merges: list[Merged] = key(
        "For each merged session its C(id), its C(originals), and when retention would delete it (C(delete_at)).",
        "compact",
    )
    index: str = key("The path of the memory index.", "dream")
    vanished: bool = key("True for a store that was maintained before and is gone.", "facts maintain")
    way_back: WayBack = key("How to get a vanished store back: C(restore), C(rebuild) or C(none).", "facts maintain")
    facts: Json = key("With O(facts), what C(hermes_sessions_facts) returns for the store, after the run.", "maintain")
    # For the host and the controller, which take them out of the result:
    old_runner: bool = ABSENT
    file_diffs: list[Json] = ABSENT
    examples: list[Json] = ABSENT
    described: dict[str, str] = ABSENT
    unseen_sources: list[str] = ABSENT
    entries: list[Json] = ABSENT


@dataclass(eq=False, repr=False)
class HostResult:
    """What a module returns, besides its stores."""

    now: float = key(
        "The time that ages were measured from, in Unix seconds. Pass it to a later run to apply exactly this preview."
    )
    become: bool = key("Whether the module ran as root through sudo.")
    run: str = key("The run's id.", "writing")
    totals: dict[str, int] = key("The number of stores by status, and the sums of their counts and sizes.", "writing")
    services: Json = key(
        "With O(service_action), the C(action), the C(names) of the services acted on, and any C(error).",
        "maintain repair erase",
    )
    schedules: list[Json] = key(
        "Unless O(schedule) is V(keep), each home's C(kind), C(time), C(policy_changes), any C(problem), whether it "
        "was C(withheld) because a store failed or halts, and the C(cron) lines and C(units) to change. Only the role "
        "changes those.",
        "maintain uninstall",
    )
    absent_profiles: list[str] = key(
        "Those of O(profiles) that match no store on this host, if any. C(restore.yml) fails if no host has one.",
        "restore",
    )
    absent_ids: list[str] = key("Those of O(ids) that no store or copy on this host has, if any.", "restore")
    planned_policy: Json = key(
        "In a preview that writes a plan, the options that are not at their defaults.", "maintain erase"
    )
    host_name: str = key("The machine's name, if a store's C(way_back) is C(rebuild).", "facts maintain")
    proposals: str = key("The proposals file that was written or applied.", "compact retitle dream")
    model_calls: int = key("How many requests went to the model.", "compact retitle dream")
    embedded: int = key("With O(embeddings), how many conversations were not in the cache.", "compact")
    likely: int = key("How many proposals are switched off, and so not merged.", "compact")
    left_alone: list[Json] = key(
        "Proposals that the model vetoed or failed on, each with its C(store), C(ids) and C(reason).",
        "compact retitle dream",
    )


@dataclass(eq=False, repr=False)
class Salvaged:
    lost: dict[str, int | None] = key("After a salvage, how many rows each table lost; null if unknown.")
