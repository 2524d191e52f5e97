"""The records that results are made from. The modules' documentation and the reference are generated from them."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .enums import DeleteMethod, EraseProof, PlaceKind, Scope, Status, Trouble, VacuumMethod, WayBack
from .health import HealthReport, Repair
from .plain import ABSENT, Json
from .reasons import Reason


def key(help: str, commands: str = "") -> Any:
    """A key of a result, left out until it is set.

    `commands` are those that return it, if not all that use the record.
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
        "The cause, if it is C(lost_writes) (a process's writes no longer reach the store), C(damage), C(too_many) "
        "(for max_delete), C(not_planned) or C(out_of_time)."
    )


@dataclass(eq=False, repr=False)
class Tally:
    """What every command that writes says, besides a count for each action."""

    run: str = key("The run's id.")
    changed: bool = key("Whether anything changed, or would. The run history does not count.")
    estimate: bool = key("True in check mode, where sizes are estimates. Counts and ids are exact.")
    summary: str = key("One line for people.")
    ids: dict[str, list[str]] = key("For each count of sessions, their ids, up to O(id_limit).")
    spared: dict[Reason, int] = key("Sessions that stay, counted by reason.")
    by_rule: dict[str, dict[str, int]] = key("The counts by the class or option behind them.")
    backup: str | None = key("The backup that was written, or null.")
    backups_removed: list[str] = key("Backups that rotation removed.")
    archives: list[str] = key("The paths of the archives that were written.")
    backup_bytes: int = key("What the new backup takes.")
    archive_bytes: int = key("What the new archives take.")
    bytes_before: int = key("Database plus WAL on disk before the run.")
    bytes_after: int = key("Database plus WAL on disk after the run.")
    freed_bytes: int = key("By how much they shrank, plus what was tidied away; never negative.")
    net_bytes: int = key(
        "The change in disk use, counting backups, archives and removed files. Negative when space was gained."
    )
    sessions: int | None = key("Sessions in the store after the run.")
    messages: int | None = key("Messages in the store after the run.")


@dataclass(eq=False, repr=False)
class Details:
    """What a command says only when it applies. Lists and counters that steps report add up; other values replace."""

    net_bytes_elsewhere: int = key("The part of C(net_bytes) that is on other disks than the store's, if any.")
    locked: bool = key("True when the store was skipped because another run has it.")
    halts: bool = key("True when the store was skipped for something that stops a rolling run.")
    due: int = key("Where max_delete refused, the sessions that were due.", "maintain prune archive")
    planned: dict[str, list[str]] = key("For a plan, all that the run would do, by id.", "maintain erase")
    warned_of: dict[Trouble, str] = key(
        "The warning that is about C(orphans), and those about C(missing_sessions) and an C(empty_hold).",
        "writing facts info",
    )
    complete: bool = key("False when the run stopped early and the next one carries on.")
    undated: list[str] = key("Sessions that are kept because they have no usable date.", "writing info")
    stuck: list[Stuck] = key(
        "Why sessions that are past their age stay because something is not understood. Each entry has the C(reason), "
        "C(cause), C(remedy) and number of C(sessions).",
        "writing info",
    )
    stuck_sessions: int = key("How many sessions those are in all.", "writing info")
    holds: list[HoldCount] = key(
        "For each hold its C(name), and the sessions that it covers C(in_store) and C(in_archives).",
        "maintain info facts",
    )
    missing_sessions: int = key(
        "About how many sessions left the store, not by us, while that is not settled.", "writing facts"
    )
    clock_jumped: bool = key("True while nothing is destroyed for good, because the clock has jumped.")
    not_restored: list[str] = key("Sessions of O(run) that no archive holds any more, up to O(id_limit).", "restore")
    policy: Json = key("The policy in force for this store, with overrides and recorded holds.", "maintain info")
    orphans: dict[str, int] = key(
        "The C(messages), C(files) and C(dangling_parents) of sessions that no longer exist, before the run.",
        "maintain info",
    )
    orphans_removed: Counter[str] = key(
        "For how many missing C(sessions) how many C(messages) and C(files) were removed.", "maintain erase"
    )
    compacted_copies: dict[str, int] = key(
        "The surplus copies of turns before the run, if any: in how many C(sessions), "
        "and their C(messages) and C(bytes).",
        "maintain",
    )
    tidied: list[str] = key("What was tidied away, as paths inside the profile, up to O(id_limit).", "maintain tidy")
    tidied_by_kind: Counter[str] = key("How many files or folders that is, by kind.", "maintain tidy")
    tidied_bytes: int = key("The disk space that they took.", "maintain tidy")
    terms: dict[str, Found] = key(
        "For each of O(verify_terms), the sessions that search found C(before) and C(after).", "maintain prune"
    )
    still_held_by: StillHeld = key(
        "For text that went with no archive, the C(backups) that still hold it and C(until) when, which is null for "
        "the newest. Under C(remote), the repositories that may hold it, and C(until) when if runs go on making "
        "snapshots. After an erase, also the C(exports), and under C(unchecked) all other files that have the text or "
        "could not be read. C(places) then has each with its C(kind), C(path), the file C(inside) it, the C(table), "
        "C(until) when, and the C(remedy).",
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
    backup_reused: str = key("The earlier backup that served in place of a new one.")
    remote: Sent = key(
        "With O(remote), the C(repository), the store's newest C(snapshot), whether this run C(sent) it and C(created) "
        "the repository, and the C(error) if it could not.",
        "maintain backup",
    )
    backup_scope: Scope = key("With O(remote), what its snapshots hold.", "maintain backup")
    agent: AgentSize = key(
        "What the agent's files take in a snapshot: their C(bytes), the largest C(by_folder), those that are very "
        "C(large), and the C(links_out) of the profile, whose targets are not in it.",
        "maintain backup",
    )
    agent_files: AgentFiles = key(
        "How many of the agent's files were C(restored) and their C(names), up to O(id_limit); those C(kept) as they "
        "are here; where earlier versions were C(set_aside); the C(keys) to supply; and the settings that still name "
        "the C(old_path).",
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
    snapshots_forgotten: list[str] = key("The snapshots in O(remote) that were past its C(keep).", "maintain backup")
    available: list[Available] = key(
        "What there is to rebuild from, newest first, each with its C(source), C(time) and C(sessions).", "rebuild"
    )
    strategy: Approach = key(
        "How rows are deleted (C(delete)) and space given back (C(vacuum)), whether the store is C(held), "
        "and the C(expected_lock) in seconds."
    )
    longest_lock: float = key("The longest that the run held the write lock, in seconds.")
    proof: Proof = key("Session and message counts at the C(baseline), C(removed), added C(by_others) and C(final).")
    wal: WalReport = key(
        "The WAL's figures C(before) and C(after), the C(frames_checkpointed), whether the checkpoint was C(busy), "
        "and the C(freed_bytes)."
    )
    restored_from: dict[str, str] = key("For each restored session, up to O(id_limit), the file it is from.", "restore")
    completed: list[str] = key("Restored sessions that were in the store, and got the messages they lacked.", "restore")
    diverged: list[str] = key(
        "Sessions that did not come back because the store has other messages, or that a client rewrote while they "
        "were being deleted or restored."
    )
    left_erased: list[str] = key(
        "Sessions that a copy holds, and that stay out because they were erased.", "restore rebuild"
    )
    renamed: list[str] = key("Restored sessions whose title was taken and got a suffix.", "restore")
    renumbered: list[str] = key("Restored sessions whose messages got new ids.", "restore")
    adopted: dict[str, str] = key(
        "The new ids of local sessions that were restored into another profile, by their old ids.", "restore"
    )
    reversed_run: str | None = key("The run that O(run) meant here, if this store has archives of it.", "restore")
    not_found: list[str] = key("Those of O(ids) that neither this store nor its copies have.", "restore")
    database: str = key("The backup that replaced the database.", "restore rebuild")
    lost: list[str] = key(
        "Sessions that the backup lacks, or lacks messages of. They go into an archive first.", "restore"
    )
    moved_aside: list[str] = key("Where a corrupt database and its sidecars were moved.", "restore repair")
    health: HealthReport = key("What was wrong before the repair, as in the facts.", "repair")
    repairs: list[Repair] = key("The C(step) and C(target) of each repair, in order.", "repair")
    needs_window: list[Repair] = key("The repairs that have to wait until nothing holds the store.", "repair")
    saved: str = key("The copy that was saved before a repair in place.", "repair")
    filled_from: dict[str, dict[str, int]] = key(
        "For each copy that filled a gap, the rows it gave, by table.", "repair"
    )
    placeholders: list[str] = key("Sessions that were made for messages whose own session is lost.", "repair")
    merges: list[Merged] = key(
        "For each merged session its C(id), its C(originals), and when retention would delete it (C(delete_at)).",
        "compact",
    )
    index: str = key("The path of the memory index.", "dream")
    vanished: bool = key("True for a store that was maintained before and is gone.", "facts maintain")
    way_back: WayBack = key("For such a store, C(restore), C(rebuild) or C(none).", "facts maintain")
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
        "maintain erase",
    )
    schedules: list[Json] = key(
        "Unless O(schedule) is V(keep), for each home its C(kind), C(time), C(policy_changes), any C(problem), "
        "whether it was C(withheld) because a store failed or halts, "
        "and the C(cron) lines and C(units) that have to change. The role changes them, and the module alone does not.",
        "maintain uninstall",
    )
    absent_profiles: list[str] = key(
        "Those of O(profiles) that match no store on this host, if any. C(restore.yml) fails if no host has one.",
        "restore",
    )
    absent_ids: list[str] = key("Those of O(ids) that no store or copy on this host has, if any.", "restore")
    planned_policy: Json = key("For a plan, the options that are not at their defaults.", "maintain erase")
    host_name: str = key("The machine's own name, where a store's C(way_back) is to rebuild it.", "facts maintain")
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
    lost: dict[str, int | None] = key("After a salvage, the rows of each table that are gone; null if nothing tells.")
