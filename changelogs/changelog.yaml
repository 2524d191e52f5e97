---
ancestor: null
releases:
  1.0.0:
    changes:
      release_summary: The first release. It closes, archives, prunes and vacuums
        the session stores of Hermes Agent beside a running gateway, with an exact
        preview, an undo for every run, retention classes and holds, schedules, a
        fleet report and a compactor.
    fragments:
    - first.yml
    modules:
    - description: Archive or hide Hermes conversations
      name: hermes_archive
      namespace: ''
    - description: Back up Hermes session stores
      name: hermes_backup
      namespace: ''
    - description: Close Hermes sessions that were left open
      name: hermes_close
      namespace: ''
    - description: Merge Hermes sessions that repeat one task
      name: hermes_compact
      namespace: ''
    - description: Write a memory index of Hermes conversations
      name: hermes_dream
      namespace: ''
    - description: Remove Hermes conversations for good, archives included
      name: hermes_erase
      namespace: ''
    - description: Write redacted copies of Hermes conversations for people
      name: hermes_export
      namespace: ''
    - description: Close, archive, prune and vacuum Hermes session stores
      name: hermes_maintain
      namespace: ''
    - description: Delete ended Hermes conversations
      name: hermes_prune
      namespace: ''
    - description: Summarize the Hermes session stores of all hosts of a play
      name: hermes_report
      namespace: ''
    - description: Bring back Hermes sessions, a whole run or a whole database
      name: hermes_restore
      namespace: ''
    - description: Replace missing and junk titles of Hermes sessions
      name: hermes_retitle
      namespace: ''
    - description: Gather facts about Hermes session stores
      name: hermes_sessions_facts
      namespace: ''
    - description: Say what happens to each Hermes conversation, and find archived
        ones
      name: hermes_sessions_info
      namespace: ''
    - description: Give the disk space of Hermes session stores back
      name: hermes_vacuum
      namespace: ''
    plugins:
      filter:
      - description: The hosts that this collection's playbooks address
        name: target
        namespace: null
      - description: Complain about misspelt role variables
        name: unknown_variables
        namespace: null
    release_date: '2026-12-25'
  1.1.0:
    changes:
      bugfixes:
      - A run on a large store failed with ``database is locked`` while Hermes merged
        its search index. It now waits.
      - The checkpoint of a very large WAL could keep Hermes from writing for longer
        than ``max_lock``.
      - The Hermes of an account that cannot write the store, or a command such as
        ``sudo -u hermes``, counted as a holder and made a database restore refuse.
        A refusal now names the processes that cannot be inspected.
      - The compactor dropped the arguments of a Claude Code command, which are the
        request.
      - With ``llm``, a reasoning model ran out of tokens, Ollama got no limit, and
        a reply in a code fence, after a ``<think>`` block or from a server without
        ``json_schema`` was lost.
      - A rolling run went on after a store was skipped for a limit, a hazard or damage.
        It now stops and fails, and that home keeps its old schedule.
      - The report counted hosts with urgent findings as ok, showed unknown figures
        as 0, and gave a corrupt store a WAL finding.
      - A damaged index could hide a chat's newest message, so that a chat in use
        was deleted. The whole file is now checked before any change.
      - A hold now covers the originals of a merged session and the delegates of an
        archived one, and an older installed policy cannot release it.
      - A rebuild of the search index could differ from what the store's own triggers
        index.
      - A restore that could not bring back what it was asked for, or that named a
        profile that no host has, ended with ``ok``. It now fails.
      - A run with a wrong clock could expire fresh archives and remove every backup.
      - A title, source or model that is not valid UTF-8 failed the module.
      - An overlong line was held in memory before it was refused, and running out
        of memory was called a bug.
      - An undo left slimmed cells in place after Hermes's ``/retry``, could bring
        back an older copy than the last, and lost the link between a branch and its
        parent.
      - Backups in an earlier ``backup_dir`` were never rotated.
      - Hermes's ``auto_prune`` was warned of where it is off.
      - The middle of a conversation could be pruned on schema 33, after which Hermes
        refused the whole conversation. The warning names the restore that mends it.
      - The report called a store ok whose ``integrity`` facts had faults.
      - '``expected_lock`` was far too low for many small rows. Warnings advised a
        higher ``max_lock``, and blamed a read for a large WAL where there was none.'
      - '``run: last`` after a killed run reversed the run before it.'
      - '``still_held_by`` left out exports on a repeated erase, and copies beside
        the store. Its ``until`` is null for the newest backup.'
      major_changes:
      - With ``hermes_maintenance_plan`` a preview writes a plan, and the real run
        does that or less. In AWX it travels as an artifact.
      - The playbooks ``find.yml``, ``export.yml``, ``erase.yml`` and ``backup.yml``
        work across a fleet. ``erase.yml`` writes a record.
      - Each finding in the report has a command to paste, and the report shows what
        each ``prune_after`` would free.
      - With ``embeddings`` the compactor compares meaning as well as words, and offers
        likely pairs for a person or ``llm`` to switch on.
      - A restore by ``ids`` or ``match`` also searches backups, Hermes's snapshots
        and zips, and transcript files. ``missing`` brings back whatever was lost,
        and ``words`` searches the same places.
      - Backups leave out the search index and take about a quarter of the store.
        A database restore builds it again, and ``backup_index`` copies every page.
      - Each store has an identity, so a clone no longer acts on its source's backups
        and archives, and a moved store keeps its own.
      - Sessions of Hermes 0.23 (schema 33) are archived, pruned, slimmed, erased
        and restored with their receipts, routes, ledger rows and spilled tool output.
      - '``hermes_erase`` takes conversations out of backups and exports with ``copies:
        erase``, and takes open ones with ``include_open``. No restore brings an erased
        conversation back.'
      - '``hermes_repair``, ``repair.yml`` and the runner''s ``repair`` mend a damaged
        store without losing a row, and ``salvage`` saves what can be read of one
        whose tables are hurt. The subset ``health`` finds the damage, and ``report.yml``
        gathers it by default.'
      - '``remote`` sends encrypted snapshots to a restic repository and restores
        from them, with ``at`` for a point in time. ``rebuild.yml`` and ``hermes_rebuild``
        bring a lost host''s profiles to a new one, from there or from shared folders.'
      - '``hermes_tidy`` and ``tidy_after`` age out Hermes''s snapshots, zips, rotated
        logs, cron output and caches.'
      minor_changes:
      - A disk above ``disk_warning`` or ``disk_urgent``, a store with no backup and
        a failing ``notify_command`` are findings and metrics. With ``fail_on_urgent``
        they can fail a playbook that passed before. Notifications name the host.
      - A restore by id across a fleet succeeds when any host had it.
      - The report's page marks a preview plainly, puts the worst first, and fits
        a phone and paper.
      - The option ``llm`` takes ``max_tokens``, and its default ``timeout`` is 180
        s.
      - A conversation of any size is pruned, slimmed and restored beside a running
        Hermes, in slices.
      - A database restore archives what it displaces, grants ``restore_grace``, and
        keeps its source out of rotation. ``hermes_restore`` takes ``archive_keep``.
      - A run that finds most sessions gone says so, and keeps the older backups until
        that is settled.
      - A run that meets damage prints the command that mends it, and no longer advises
        an old backup.
      - A session that is partly in the store gets back the messages that it lacks.
        ``restored_from`` says where each session comes from.
      - After small archived deletes the index merge waits until it pays, so deleted
        words can stay in the file until then. An erase never waits.
      - An absent ``backup_dir`` or ``archive_dir`` stops writing there, and every
        erase. ``gone_folders`` says that one is gone for good.
      - Archives are written in format 2, which 1.0.0 refuses to read.
      - Archives of many small sessions are much smaller, and such sessions are pruned
        and restored faster. A restore reports its progress.
      - Hermes's Python is found through its launchers, and a schedule still fires
        after that Python was replaced.
      - On Hermes 0.23 ``source`` means the surface that made a session, ``keep_last``
        finds the cron job, and a merged session is one that Hermes adopts.
      - Options are documented with their real types and choices, and the role's defaults
        are grouped and commented.
      - Sessions that are past their age but not understood are named in the summary,
        the warnings and the report, and under ``stuck``.
      - Summaries and facts count what each hold covers. A hold that matches nothing,
        and a held session that has left the store, are warnings.
      - Totals, the preview and the report lead with the net change in disk use, ``summary``
        gains ``net=``, and the report's tables show Net in place of Freed. The ``storage``
        facts account for the whole home.
      - Where VACUUM does not fit or does not pay, free pages go back to the disk
        by punching holes (``punch_holes``). Sizes count what a file takes of the
        disk.
      - '``backup_every`` makes backups when nothing else is due, and a late one is
        a finding, a notification and a metric. The runner has a ``backup`` command.'
      - '``compacted_copies`` counts the surplus copies of turns that in-place compaction
        leaves, and can archive and remove them.'
      - '``hermes_export`` counts archived conversations under ``left_in_archives``,
        and exports them with ``from_archives``.'
      release_summary: The main job works on Hermes 0.23, a store's copies stay right
        over months of use, and a run leaves the disk emptier. Run ``maintain.yml``
        once on every host to replace the runners and schedules that 1.0.0 installed;
        until then each is an urgent finding. Everything that 1.0.0 stored opens as
        it is.
    fragments:
    - 1.1.0.yml
    modules:
    - description: Rebuild another host's Hermes session stores here
      name: hermes_rebuild
      namespace: ''
    - description: Mend or salvage damaged Hermes session stores
      name: hermes_repair
      namespace: ''
    - description: Remove old snapshots, logs and caches from Hermes homes
      name: hermes_tidy
      namespace: ''
    release_date: '2026-12-26'
  1.2.0:
    changes:
      breaking_changes:
      - The playbooks refuse a variable such as ``prune_after`` that lacks its prefix,
        and name the right one. It was ignored, so the run used another policy than
        was meant. A common name such as ``backup`` gets a warning.
      - Once this release has written to a home, earlier releases refuse it, because
        they cannot see its holds and erasures.
      - The options that were marked "Not for playbooks" are gone from the modules,
        as are the internal filter ``halts`` and lookup ``approved``.
      bugfixes:
      - A held conversation could be lost after a delete in Hermes, a changed title,
        or ``hermes import``. It now has a copy in an archive, so allow room for that.
      - An erased chat could come back from a snapshot or one of Hermes's copies that
        the erase had not searched.
      - A repair, an erase or a restore after a wipe switched off the protection of
        the good backups.
      - After ``restic copy`` the next run forgot every snapshot in the copy. So could
        a snapshot file that was unreadable for one run.
      - On a busy host the end of restic's output could be dropped, so that a snapshot
        failed or a listing was cut short.
      - A snapshot was forgotten although it alone had a lost archive, if that held
        slimmed text, sessions that a database restore had displaced, or an id that
        was in use again. Such a snapshot now stays until the archive would have expired.
      - A wipe went unnoticed if it took ``maintenance/`` too, or if an older database
        was restored straight after it. The last good backups were then rotated away.
      - A backup that alone has held text stays while the disk of the archives is not mounted.
      - A rebuilt store could make its first backup under the mount point of an unmounted
        disk.
      - After a wipe, the snapshots from before lost their protection if no backup was
        left and an erase or ``restic copy`` had given them new ids, or if only most
        of the sessions had come back.
      - Once a session's slimmed text had expired, the loss of its later archive went
        unnoticed.
      - An erase left words in the search index if Hermes had deleted the chat before,
        and did not look in the archives that only a snapshot had.
      - With a damaged list of exports, an export was written that no erase would find.
      - Snapshots that restic could not remove were reported as forgotten.
      - A copy of a moved home, or a host that had been replaced, could remove the
        other's copies. A store that is rebuilt or moved to another disk now reads
        its earlier copies in shared places, and leaves their removal to you.
      - A module that was not given the retention of backups rotated them by the defaults.
        It now uses the values that the store was last given.
      - The first backup could land under the mount point of a disk that ``/etc/fstab``
        names and that was not mounted.
      - Tidying could remove the only zip that had a profile's store.
      - A restore could take an older copy of a chat that had come back and gone on,
        or pass over a slimmed turn that Hermes had compacted.
      - A second rebuild said ``ok`` when it would have chosen another copy. It is
        now refused, as is a profile that Hermes has marked as deleted.
      - After a wipe, the old messages of a chat that Hermes had begun anew under
        its id rotated out without a warning.
      - After a wipe, the good backups rotated once most sessions were back. They now
        stay until all are.
      - A home that had lost its store and was then moved to another disk could no longer
        read its backups.
      - After a rebuild, ``missing`` and ``database`` brought in the later chats of an old
        host that lived on. A second rebuild from shared folders lacked the first host's
        archives, and undid the erasures of the first replacement.
      - After a database restore was killed, the next backup could reuse the copy that
        it had saved. ``database=last`` then restored an older one.
      - Settling a second loss lifted the protection of the backups from before the first.
      - An erase under a clock that was ahead kept later sessions from being restored.
      - An empty session that was pruned hid an earlier one with its id from a restore.
      - A salvage did not fill in messages that ``/retry`` had renumbered.
      - A salvage did not look in the archives for the rows of a restored conversation.
      - After ``hermes import`` a run could rotate out the backup that it had just
        made.
      - A plan let a slimming run without the archive that it was planned with.
      - A hold that matched nothing in one profile was notified every night.
      - A VACUUM after punching, or a restore that needed more room than forecast,
        could fill the disk.
      - Restoring one very long message kept Hermes waiting past ``max_lock``. It
        is now refused while Hermes runs.
      - Hermes could show, and rewrite, a part of a large conversation that was being
        deleted or restored. It now sees all or none, also after a kill. A killed
        delete is now finished, not reversed.
      - A restore beside a busy Hermes could stop with ``Another program keeps the
        store locked``.
      - A repair that was killed could leave no ``state.db``.
      - A replaced store and a restored transcript lost their mode and group.
      - A repair dropped harmless triggers, and missed a search index that was fed
        twice or listed a segment that was gone.
      - Tidying removed a cron job's newest output, which other jobs read through
        ``context_from``.
      - A store was skipped for ``lost_writes`` when ``/proc`` called its WAL deleted
        although it was in place, as on OpenZFS.
      - A run with ``service_action`` that was started inside one of the units left
        that unit down. It is now refused.
      - A named pipe in a home could hang the run. That store now fails.
      - An export with a row over 128 MiB was read into memory before it was refused.
      - An erase also removes replies that wait for delivery, stored API responses,
        resumable delegates, traces, unstored turns and the output of cron runs.
      - The erasure record no longer says ``complete`` while a copy, a memory or a
        log has the text, and no longer names files that do not have it.
      - Playbooks that cannot be bound by ``hermes_maintenance_plan`` refuse it, where
        they used to ignore it.
      - Rows that name their profile, or its folder, name the one that they are restored
        to.
      - A systemd schedule runs for an owner with no account. A stopped timer is started
        again, a misspelt unit in ``services`` is an error, and what ``notify_command``
        leaves in the background is not killed.
      - restic runs without a cache where the owner has no home, so restic 0.19 sends
        for an owner with no account.
      - Metrics are written into a ``metrics_dir`` that belongs to ``prometheus``.
      - Inside a container, the holders of a store on a volume count as unknown, so
        its database is not replaced unless ``allow_shared_mount`` is set.
      - An unrelated Hermes that runs as root no longer blocks a restore in another
        account's home.
      - On Btrfs no holes are punched, holders are found on subvolumes, and subvolumes
        count as one disk. Space that a copy-on-write file system did not give back
        is not reported as freed.
      - Schedules work with BusyBox's ``setpriv`` and cron, homes are found on Termux,
        and the facts take ``allow_shared_mount``.
      - The ``OPENAI_`` variables of the controller's environment are no longer sent
        to the server in ``base_url``.
      - Stopping the unit that a run was in could leave the gateway of its maintenance
        window down.
      - An erase names the sessions that no filter can select, because their own row
        is lost, and the snapshots that a replacement of the host or a clone has sent.
      - After an archive was deleted or lost, the backup or snapshot that alone had its
        text was rotated away. It now stays, with a warning, until that text is restored
        or would have expired.
      - A wipe of the store is noticed even if the run before it was killed while pruning,
        or if only a compressed backup of release 1.0.0 shows it.
      - A salvage dropped the messages of a removed session that Hermes had used again,
        or that a killed restore had brought back.
      - A clone of a home that only release 1.0.0 has written is recognised as a clone.
        A home of an earlier release finds its copies by its history if a note is lost.
      - A hold on a rebuilt or moved store relied on the earlier store's archives, which
        that store could expire. The held text is now copied.
      - A restore takes slimmed text from a later archive if its own has expired. If a
        session has lost an archive, a restore also looks for its turns in the backups.
      - If a home moved before its upgrade from 1.0.0, a clone of it could erase from its
        copies in shared folders. Both now only read those copies, so delete them yourself
        when you can do without them.
      - A salvage puts slimmed text back into the rows that it takes from a copy. A
        restore takes that text from another copy if its archive is lost.
      - A rebuild from a backup of release 1.0.0 heeds the holds and erasures that came
        after it.
      - A terminal escape in a name no longer reaches the summary.
      - A database restore never lowers ``runtime_epoch``. Sessions with a deferred
        model pick, and chains that were handed off, are pruned like any other.
      major_changes:
      - The command ``hermes-sessions``, which ``pipx``, ``pip`` or ``uvx`` installs,
        does the work on one machine without Ansible. ``show`` prints a conversation
        from any copy, and ``log`` lists what was removed. The runner has the same
        commands, and its old ones keep working.
      - With ``recall`` the agent gets the tool ``archive_search``, which finds pruned
        conversations. It is off by default.
      - '``audit.yml`` lists what was removed across a fleet, under which rule and
        who started the run, as a table and as ``audit.csv``.'
      - '``uninstall.yml`` removes the schedule, runner, credentials, plugin and caches,
        and lists the copies that stay.'
      - An erase is proved by searching every file of the home and every copy for
        the text. ``still_held_by.places`` names what still has it, with the table
        and a remedy, and ``erasure.complete`` is true only if nothing was found and
        everything could be read.
      - Snapshots hold the whole agent - settings, memories, skills, cron jobs and
        other databases, without keys - and ``rebuild.yml`` brings it back. ``backup_scope``
        chooses. A store that already has snapshots stays at ``sessions`` until you
        set it.
      minor_changes:
      - The playbooks print far less, say each message once, and end with the outcome
        and the next command. ``--diff`` gives each session's date, source, size and
        rule. The result key ``summary`` keeps its words.
      - Once archives had begun to expire, every second night merged the whole search
        index. A merge now waits until an archive of the deleted words expires.
      - A module call takes less time, because the engine goes to the host as one
        bundle.
      - '``find`` uses an index of the archives, so it no longer reads them all.'
      - The report's page works by keyboard and on a phone. A run on one host
        writes to ``one-host/`` and no longer overwrites a fleet's report.
      - Results have ``net_bytes_elsewhere`` where copies are on another disk, and facts
        have ``prune_after``.
      - Each line of ``history.jsonl`` has ``started_by`` and ``removals``.
      - The manual is rewritten by task, with the commands for one machine and for
        a fleet.
      - The modules ``hermes_erase`` and ``hermes_repair`` take ``remote``. An erase
        sends a snapshot, and a salvage fills its gaps from there.
      - A restore also searches the databases that Hermes saves beside the store,
        such as ``state.db.retired-wal-*``, and the histories in ``pending_messages``.
        An erase names that folder.
      - The repository is checked once a week.
      - A hold archives what it covers in Hermes's own snapshots and zips, before
        Hermes removes them. It does the same for the backups and snapshots of a store
        that this one was rebuilt from.
      - No command takes a disk below a reserve of 8 MB. A run that reaches it says
        what is left and how much room that needs.
      - A disk with as little as 1 MB free can be cleaned.
      - The fact ``unfinished`` and a finding in the report name a large conversation
        that a run left half-way.
      - The summary names a conversation that has ``diverged`` or did not fit ``max_lock``,
        and a run that stopped early.
      - 'With ``copies: erase``, snapshots that hold erased text are replaced by ones
        without it, and the repository is pruned. Copies that a repair set aside are
        rewritten too.'
      - '``erase.yml`` can be bound to its preview with ``hermes_maintenance_plan``,
        and clears the compactor''s proposals and vectors on the controller.'
      - '``files`` brings back a file or folder of the agent from a snapshot, and
        keeps the present version beside it.'
      - '``label`` names a backup and its snapshot and keeps them until ``release_label``.
        ``database`` takes the name, and says which copy it used.'
      - '``verify.yml`` and ``hermes_verify`` prove that the newest backup and snapshot
        restore, and list all copies. With a remote, maintenance does so every 30
        days (``verify_every``).'
      - Where ``notify_command`` or ``metrics_dir`` is set, the schedule also makes
        a quick daily check, and says each trouble once.
      - The ``storage`` facts name the largest folders that this collection does not
        manage, and tidying takes old copies of a corrupt ``kanban.db``.
      - Snapshots are format 2. Format 1 still restores, and earlier releases pass
        over format 2.
      - A schedule is started once, harmlessly, when it is installed, and the run
        fails with the cause if that does not work.
      - On schema 33, the tombstones and results that Hermes's own prune left are
        archived and cleared after their week.
      - A store is left alone where Hermes is set to keep its sessions in another
        back end.
      release_summary: One machine no longer needs Ansible, thanks to the command
        ``hermes-sessions``, and the agent can recall what was pruned. Snapshots hold
        the whole agent, and an erase is proved by searching for the text. No run
        fills the disk, keeps Hermes waiting past ``max_lock`` or shows it half a
        conversation. There is nothing to do by hand when you upgrade - the first
        run adopts all that earlier releases stored, and replaces their runners.
    fragments:
    - 1.2.0.yml
    modules:
    - description: List what was removed, under which rule, and who started the run
      name: hermes_audit
      namespace: ''
    - description: Remove the schedule, the runner, its credentials, the plugin and
        the caches
      name: hermes_uninstall
      namespace: ''
    - description: Prove that the newest backup and snapshot restore
      name: hermes_verify
      namespace: ''
    release_date: '2026-12-31'
