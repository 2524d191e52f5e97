"""The option table. Argument specs, documentation, role variables and the runner's checks all come from here.

Each class is a group, and its docstring the group's heading. To add an option, add a field to a group, name it in the
commands that take it, and run `make generate`.
"""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any

from . import kinds, policy, services, values
from .cron import Cron, read_cron
from .kinds import Kind, Option, one_of, option, some_of
from .policy import DeleteLimit, Match, RetentionClass
from .proposals import Neighbours, Proposal, read_neighbours, read_proposals
from .remote import Remote, read_remote
from .services import Service

_FULLNESS = Kind(values.percentage, "str")


@dataclass(init=False, eq=False, repr=False)
class _Stores:
    """Which stores, and when"""

    homes: tuple[str, ...] = option(
        kinds.PATHS,
        [],
        "Hermes homes, as a list of paths. A path may also name one profile's folder or a C(state.db). "
        "When empty, the homes of all accounts are discovered.",
    )
    profiles: tuple[str, ...] = option(
        kinds.WORDS, ["*"], "Profiles to work on, as globs. A home's own store is C(default)."
    )
    overrides: tuple[dict[str, Any], ...] = option(
        Kind(values.many(lambda entry: entry), "list", "dict"),
        [],
        "Other options for some stores. Each entry has C(homes), C(profiles) or both, and any options to change there. "
        "Later entries win.",
    )
    python: str | None = option(
        kinds.PATH,
        None,
        "The Python that opens the stores. By default Hermes's own if one is found, else the module's.",
    )
    worker_command: tuple[str, ...] = option(
        kinds.COMMAND,
        [],
        "A prefix that starts the worker inside a container, such as C(docker exec -i hermes). "
        "One string is split into words.",
    )
    worker_home: str = option(kinds.PATH, "/opt/data", "The home's path as seen through O(worker_command).")
    now: float | None = option(
        kinds.MOMENT,
        None,
        "The time to measure ages from, as an ISO time (UTC unless it has an offset) or Unix seconds. "
        "A future time is a forecast, allowed only where nothing is written.",
    )
    run_id: str | None = option(kinds.RUN_ID, None, "The id to give this run, so that several hosts can share one.")
    id_limit: int = option(
        kinds.COUNT, 1000, "The most session ids, or conversations, listed under one key of a store's result."
    )


@dataclass(init=False, eq=False, repr=False)
class _Retention:
    """What goes and what stays"""

    zombie_after: float | None = option(kinds.AGE, "1d", "Close open sessions that have been idle this long.")
    zombie_exclude_sources: tuple[str, ...] = option(
        kinds.WORDS, ["desktop"], "Sources whose open sessions are never closed."
    )
    prune_after: float | None = option(
        kinds.AGE, "90d", "Delete conversations idle this long, unless their class sets C(delete_after)."
    )
    retention: tuple[RetentionClass, ...] = option(
        Kind(policy.read_retention, "list", "dict"),
        [{"name": "cron", "match": {"source": "cron"}, "delete_after": "7d"}],
        "Retention classes, in order. A conversation follows the first whose C(match) fits, but a hold applies "
        "wherever it is in the list. Modules that do a single step use only the holds and C(sensitive) marks.",
    )
    match: Match | None = option(
        Kind(policy.read_match, "dict"),
        None,
        "Filters that must all hold; a list means any of its values. "
        f"The filters are {', '.join(f'C({name})' for name in policy.FILTERS)}.",
    )
    older_than: float | None = option(
        kinds.AGE,
        None,
        "Select only conversations that have been idle this long, or for C(hermes_tidy) files this old.",
    )
    min_idle: float | None = option(kinds.AGE, "2h", "Protect conversations that were active within this time.")
    include_archived: bool = option(
        kinds.FLAG, False, "Treat sessions that were archived or hidden in Hermes like any other."
    )
    include_open: bool = option(
        kinds.FLAG,
        False,
        "Also erase open conversations that are idle for O(min_idle) and not being worked on. One that a gateway "
        "routes a chat to loses that route, and is erased only while no gateway has the store open.",
    )
    copies: str = option(
        one_of("report", "erase"),
        "report",
        "V(report) lists our backups, exports and snapshots that still hold erased text. V(erase) also removes it "
        "from them. Copies that Hermes made are only listed.",
    )
    restore_grace: float | None = option(kinds.AGE, "30d", "Protect restored sessions for this long.")
    max_size: int | None = option(
        Kind(values.size_limit, "str"),
        "never",
        "Also delete the oldest unprotected conversations until the rows' bytes fit in this size.",
    )
    max_delete: DeleteLimit | None = option(
        Kind(policy.read_delete_limit, "str"),
        "never",
        "Skip a store, before writing, where more sessions than this would be deleted. A count, "
        "or a share such as V(25%).",
    )
    action: str = option(
        one_of("copy", "move", "hide", "unhide"),
        "copy",
        "V(copy) writes an archive. V(move) also deletes. V(hide) and V(unhide) set Hermes's own C(archived) flag, "
        "which frees nothing.",
    )

    slim_min_size: int | None = option(
        kinds.SIZE, "2kB", "Slimming replaces tool output, reasoning and inline images larger than this."
    )
    recall: bool | None = option(
        kinds.FLAG,
        None,
        "Give the agent the tool C(archive_search), with which it finds the conversations that were pruned. "
        "V(false) takes it away. Unless it is set, a profile stays as it is.",
    )
    orphans: str = option(
        one_of("report", "remove"),
        "report",
        "V(report) counts messages, files and parent links of sessions that no longer exist. "
        "V(remove) archives and removes them.",
    )
    compacted_copies: str = option(
        one_of("report", "remove"),
        "report",
        "V(report) counts the inactive copies of a turn that Hermes stores each time it compacts a session in place. "
        "V(remove) archives and removes all but the first, also in a routed chat that has been idle for O(min_idle).",
    )
    tidy_after: float | None = option(
        kinds.AGE,
        "never",
        "Remove Hermes's own snapshots, zips, rotated logs, cron output and media caches at this age, "
        "as C(hermes_tidy) does. They are not archived.",
    )


@dataclass(init=False, eq=False, repr=False)
class _Exports:
    """Exports"""

    dest: str | None = option(
        kinds.PATH,
        None,
        "Where exports go, in a subfolder for each store. By default the profile's C(session-exports).",
    )
    format: str = option(
        one_of("jsonl", "json", "markdown"),
        "jsonl",
        "The form of exports. V(jsonl) is one file with a line for each conversation; "
        "V(json) and V(markdown) are a file for each.",
    )
    from_archives: bool = option(
        kinds.FLAG, False, "Also export the selected conversations that are only in this collection's archives."
    )
    redact: bool = option(
        kinds.FLAG, True, "Replace secrets in exports. Conversations of a C(sensitive) class are redacted regardless."
    )
    redact_patterns: tuple[str, ...] = option(kinds.PATTERNS, [], "Regular expressions for more text to redact.")
    redact_personal: tuple[str, ...] = option(
        some_of("email", "phone", "ip"),
        [],
        "Personal data to redact as well.",
    )


@dataclass(init=False, eq=False, repr=False)
class _Safety:
    """Safety nets"""

    verify_terms: tuple[str, ...] = option(
        kinds.TEXTS,
        [],
        "Words that search must still find after the run, if it found them before. The store fails otherwise.",
    )
    archive: bool = option(
        kinds.FLAG,
        True,
        "Write a lossless archive, and read it back, before changing rows. Without it a run cannot be undone.",
    )
    archive_dir: str | None = option(
        kinds.PATH,
        None,
        "Where archives go, in a subfolder for each store. By default the profile's C(session-archive).",
    )
    archive_keep: float | None = option(
        kinds.LIFETIME, "never", "How long newly archived rows are kept, unless their class says otherwise."
    )
    backup: bool = option(kinds.FLAG, True, "Make and verify a copy of the whole database before changing it.")
    backup_dir: str | None = option(
        kinds.PATH, None, "Where backups go, in a subfolder for each store. By default the profile's C(backups)."
    )
    backup_keep: float | None = option(kinds.AGE, "30d", "Remove our backups at this age. The newest always stays.")
    backup_count: int = option(kinds.POSITIVE_COUNT, 3, "The most backups kept for a store.")
    backup_max_size: int | None = option(
        kinds.SIZE, "never", "The most space that a store's backups take together. The newest always stays."
    )
    backup_reuse: float | None = option(
        kinds.AGE, "never", "Let a verified backup younger than this serve in place of a new one."
    )
    backup_every: float | None = option(
        kinds.AGE,
        "never",
        "Make a backup when the newest is this old and the store has changed since, even if nothing else is due. "
        "One that is twice as old is reported as late.",
    )
    backup_timeout: float | None = option(kinds.TIMEOUT, "1h", "Give up on a backup that takes longer than this.")
    gone_folders: tuple[str, ...] = option(
        kinds.PATHS,
        [],
        "Backup, archive, profile or home folders that are gone for good. Otherwise a missing folder of copies, as on "
        "an unmounted disk, blocks every erase and whatever would write there. Give this once, and never keep it in "
        "a policy.",
    )
    label: str | None = option(
        kinds.LABEL,
        None,
        "A name for the backup and its snapshot, such as V(before-0.20). They are kept until O(release_label) names "
        "it, and never replaced. With O(files), the snapshot to restore from.",
    )
    release_label: str | None = option(kinds.LABEL, None, "Let the copies with this label rotate like any other.")
    compress: bool = option(kinds.FLAG, False, "Compress backups with gzip.")
    backup_index: bool = option(
        kinds.FLAG,
        False,
        "Include the search index, which is most of a store, in backups. Otherwise it is left out if a restore can "
        "rebuild it.",
    )


@dataclass(init=False, eq=False, repr=False)
class _OffHost:
    """Off the host"""

    remote: Remote | None = option(
        Kind(read_remote, "dict"),
        None,
        "A restic repository, which gets a snapshot of each store that has changed at the end of a backup or of "
        "maintenance. A dictionary with C(repository), C(password) or C(password_file), and optionally C(env) for "
        "cloud keys and C(keep), with counts for C(daily) (7), C(weekly) (4) and C(monthly) (6).",
        secret=("password", "env"),
    )
    backup_scope: str | None = option(
        one_of("sessions", "agent", "agent_and_keys"),
        None,
        "What a snapshot holds. V(sessions) is the conversations. V(agent) adds settings, memories, skills, cron jobs "
        "and all else that cannot be made again, except keys. V(agent_and_keys) adds the keys. By default the same "
        "as the store's newest snapshot, or V(agent) for its first.",
    )
    verify_every: float | None = option(
        kinds.AGE,
        None,
        "Restore the newest backup and snapshot into a scratch folder this often, as C(verify.yml) does. "
        "By default 30 days where there is a O(remote), and else never.",
    )
    at: float | None = option(
        kinds.MOMENT,
        None,
        "Read only the newest snapshot in O(remote) that was taken by this time. A date alone is its start, UTC.",
    )
    from_host: str | None = option(
        kinds.TEXT, None, "The host name of the machine whose stores are to be rebuilt here."
    )
    from_home: str | None = option(kinds.PATH, None, "The home's path on O(from_host), if that host had several.")
    create_only: bool = option(
        kinds.FLAG, False, "Set by the role, so that one host creates a shared repository. Not for playbooks."
    )


@dataclass(init=False, eq=False, repr=False)
class _Live:
    """Beside a running Hermes"""

    vacuum: str = option(
        one_of("auto", "always", "never", false="never"),
        "auto",
        "When to merge the search index and give disk space back. V(auto): after a delete, or when a fifth of the "
        "file is free; if the rows were archived, the merge waits until a tenth of the store is deleted. V(always): "
        "rewrite the file whenever that gains anything. V(never): do neither.",
    )
    incremental_vacuum: bool = option(
        kinds.FLAG, True, "Switch a store to incremental vacuum during a full VACUUM, so that later runs need none."
    )
    punch_holes: bool = option(
        kinds.FLAG,
        True,
        "If a VACUUM needs too much room or gains too little, give free pages back by punching holes in the file. It "
        "keeps its length and takes less of the disk.",
    )
    max_lock: float | None = option(
        kinds.TIMEOUT, "5s", "The longest that one step may keep a running Hermes from writing."
    )
    max_duration: float | None = option(
        kinds.TIMEOUT, "never", "Stop between steps once a host's run has taken this long. The next run carries on."
    )
    temp_dir: str | None = option(
        kinds.PATH, None, "Where SQLite keeps its temporary files, such as the copy that VACUUM makes."
    )
    allow_shared_mount: bool = option(
        kinds.FLAG,
        False,
        "Write to a store on a network or cross-VM mount. Set it only while no other machine has the store open.",
    )
    services: tuple[Service, ...] = option(
        Kind(values.many(services.read_service), "list", "raw"),
        [],
        "What O(service_action) acts on. Each entry is a system unit's name, "
        "a dictionary with C(name) and C(user) for a user unit, "
        "or a dictionary with your own C(stop) and C(start) shell commands.",
    )
    service_action: str = option(
        one_of("none", "stop", "restart", false="none"),
        "none",
        "V(stop) stops O(services) while there is work to do and starts them again, "
        "also when the run fails or the controller goes away. "
        "V(restart) restarts them after a run that changed something. V(none) leaves them alone.",
    )


@dataclass(init=False, eq=False, repr=False)
class _Unattended:
    """Unattended runs"""

    schedule: str = option(
        one_of("cron", "systemd", "hermes", "keep", "none", false="none"),
        "keep",
        "How each home gets maintained from now on, by a runner installed with this policy. "
        "V(cron) is a line in the owner's crontab, "
        "V(systemd) a timer, and V(hermes) a job in Hermes's own cron. V(keep) leaves what is installed alone, "
        "and V(none) removes it. "
        "The module alone only lists the crontab lines and units to change.",
    )
    schedule_time: Cron = option(
        Kind(read_cron, "str", converted=True),
        "0 4 1 * *",
        "When the schedule fires, in the host's time zone. Five cron fields, or V(daily), V(weekly) or V(monthly).",
    )
    schedule_spread: float | None = option(
        kinds.TIMEOUT,
        "never",
        "Delay each home's schedule by up to this time, such as V(2h). A home always gets the same delay.",
    )
    deliver: str = option(
        kinds.TEXT, "local", "With the V(hermes) schedule, where Hermes sends the summary, such as V(telegram)."
    )
    notify_command: str | None = option(
        kinds.TEXT,
        None,
        "A shell command that the runner hands its summary to, on stdin, when something needs attention.",
    )
    metrics_dir: str | None = option(
        kinds.PATH, None, "The folder of Prometheus's textfile collector. Real runs write a file for each home there."
    )
    disk_warning: float | None = option(
        _FULLNESS, "90%", "Warn when a store's disk is fuller than this, as C(df) counts. V(never) does not."
    )
    disk_urgent: float | None = option(
        _FULLNESS, "95%", "Report an urgent finding when a store's disk is fuller than this."
    )
    expect_every: float | None = option(
        kinds.AGE,
        "never",
        "Call a store overdue when its last success is older than this. By default its schedule decides.",
    )
    facts: bool = option(kinds.FLAG, False, "Also return each store's facts as they are after the run, under C(facts).")
    planning: bool = option(kinds.FLAG, False, "Set by the role, for a preview that writes a plan. Not for playbooks.")
    approved: str | None = option(
        kinds.TEXT, None, "Set by the role, to hand the host its part of a plan. Not for playbooks.", secret=True
    )


@dataclass(init=False, eq=False, repr=False)
class _Compactor:
    """The compactor"""

    similarity: float = option(
        kinds.SHARE,
        0.95,
        "How alike two conversations must be, from 0 to 1, to count as one task. Higher merges fewer.",
    )
    harnesses: tuple[str, ...] = option(
        kinds.HARNESSES,
        [],
        "Also read the owner's conversations in V(claude_code) and V(opencode). Their files are never changed.",
    )
    embeddings: Any = option(
        Kind(lambda value: value, "dict"),
        None,
        "Also compare redacted digests of conversations by meaning, on the controller. V({}) runs a multilingual "
        "model with the package fastembed; C(model) names another or its folder. C(base_url) asks an "
        "OpenAI-compatible server instead. Uncertain pairs go to O(llm), or into O(proposals) switched off.",
        secret=("api_key",),
    )
    llm: Any = option(
        Kind(lambda value: value, "dict"),
        None,
        "An OpenAI-compatible model, named by C(base_url) and C(model), to which the controller sends redacted "
        "digests. Without it, text is taken from the conversations themselves.",
        secret=("api_key",),
    )
    proposals: str | None = option(
        kinds.TEXT,
        None,
        "A YAML file on the controller. Check mode writes it for a person to edit; "
        "a real run applies exactly what it holds.",
    )
    propose: bool = option(
        kinds.FLAG, False, "Set by the action plugin, to get proposals from the host. Not for playbooks."
    )
    digests: bool = option(
        kinds.FLAG, False, "Set by the action plugin, to get the text to embed from the host. Not for playbooks."
    )
    neighbours: Neighbours | None = option(
        Kind(read_neighbours, "dict"),
        None,
        "Set by the action plugin, to tell the host which conversations are close in meaning. Not for playbooks.",
    )
    entries: tuple[Proposal, ...] | None = option(
        Kind(read_proposals, "list", "dict"),
        None,
        "Set by the action plugin, to hand proposals to the host. Not for playbooks.",
    )


@dataclass(init=False, eq=False, repr=False)
class _Reading:
    """Reading and restoring"""

    clusters: bool = option(
        kinds.FLAG, False, "Also list the groups of conversations that repeat or continue one task."
    )
    gather_subset: tuple[str, ...] = option(
        some_of("default", "storage", "integrity", "health", "all"),
        ["default"],
        "What to gather besides the V(default) facts. V(storage) says where the bytes are and what each age would "
        "free, "
        "V(integrity) checks a scratch copy "
        "of the store, V(health) also says what mends it, within O(max_duration) or else 10 minutes a store, "
        "and V(all) does all three.",
    )
    salvage: bool = option(
        kinds.FLAG,
        False,
        "If tables or the header are damaged, build a new database from the readable rows and from copies. Rows in "
        "neither are lost. No process may have the store open. The damaged file is kept beside it.",
    )
    ids: tuple[str, ...] = option(kinds.IDS, [], "Sessions to restore, each with its whole conversation.")
    may_lack: bool = option(
        kinds.FLAG, False, "Set by C(restore.yml), where another host may have one of O(ids). Not for playbooks."
    )
    run: str | None = option(
        kinds.RUN_ID, None, "The id of a run to reverse, or V(last) for each store's last run that changed rows."
    )
    src: str | None = option(
        kinds.PATH,
        None,
        "Where to restore from, on the host. An archive, a folder of archives, a backup, a zip made by Hermes, "
        "or JSON from C(hermes sessions export). "
        "By default all the profile's copies are searched.",
    )
    missing: bool = option(
        kinds.FLAG,
        False,
        "Restore the sessions that a copy holds and that are absent or empty in the store, "
        "except those that were pruned, merged, expired or erased.",
    )
    database: str | None = option(
        kinds.DATABASE,
        None,
        "Replace the whole database with the backup at this path or with this label, or with V(last), the newest.",
    )
    files: tuple[str, ...] = option(
        kinds.FILES,
        [],
        "Files or folders of the agent to bring back from the newest snapshot, as paths inside the profile, such as "
        "V(memories/MEMORY.md). Each current version is kept beside the restored one.",
    )
    since: float | None = option(kinds.MOMENT, None, "List the runs from this time on. A date alone is its start, UTC.")
    until: float | None = option(
        Kind(values.end_of, "str"), None, "List the runs up to this time. A date alone is its end, UTC."
    )
    titles: bool = option(
        kinds.FLAG, False, "Include titles, redacted. They are conversation text, and results may end up in logs."
    )
    words: tuple[str, ...] = option(
        kinds.TEXTS,
        [],
        "List only conversations that contain all of these words or phrases, in the store or in any copy.",
    )
    everywhere: bool = option(
        kinds.FLAG, False, "Set by C(find.yml), so that O(match) searches every copy as O(words) do. Not for playbooks."
    )
    verify: str = option(
        one_of("none", "checksums", "rehearsal", true="checksums", false="none"),
        "none",
        "V(checksums) reads every archive and backup through. V(rehearsal) also restores each into a scratch copy. "
        "V(none) does neither.",
    )


@dataclass(eq=False, repr=False)
class Settings(_Stores, _Retention, _Exports, _Safety, _OffHost, _Live, _Unattended, _Compactor, _Reading):
    """Every option, read and checked. A duration or size of None means never."""

    given: frozenset[str] = frozenset()


OPTIONS: dict[str, Option] = {
    each.name: each.metadata["option"]._replace(group=group.__doc__)
    for group in Settings.__bases__
    for each in fields(group)
}
