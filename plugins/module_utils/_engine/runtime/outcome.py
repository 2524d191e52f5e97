"""What a run did to one store, or would do, and its form as a result."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ..model.effects import Effects
from ..model.enums import ORPHANS, UNARCHIVED, Action, Removed, Status, Trouble
from ..model.errors import Deferred, EngineError, Locked, Overrun, Refusal, window
from ..model.plain import ABSENT, Json, given, plain
from ..model.reasons import Reason
from ..model.results import Counts, Details, Heading, Salvaged, Tally
from ..model.sessions import Conversation
from ..model.storage import Store
from ..model.units import counted, printable, signed_size, size_text, some

if TYPE_CHECKING:
    from ..model.facts import Audit, Facts, Info

_IN_EVERY_SUMMARY = (Action.CLOSED, Action.ARCHIVED, Action.PRUNED)


@dataclass(eq=False, repr=False)
class Outcome:
    error: EngineError | None = None
    shortfall: EngineError | None = None  # fails the store once the rest is done
    overrun: Overrun | None = None  # the longest write that was left out for max_lock
    changed: bool = False
    intended: set[str] = field(default_factory=set)  # the sessions that the log says this run changes
    ids: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # by action
    spared: Counter[Reason] = field(default_factory=Counter)
    by_rule: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    ids_by_rule: dict[tuple[str, str], list[str]] = field(default_factory=dict)  # and action, for the history
    unarchived: list[str] = field(default_factory=list)  # for a plan
    backup: str | None = None
    backups_removed: list[str] = field(default_factory=list)
    archives: list[str] = field(default_factory=list)
    backup_bytes: int = 0
    archive_bytes: int = 0
    removed_bytes: Counter[str] = field(default_factory=Counter)  # by place
    not_given_back: int = 0  # blocks that were freed or overwritten, and that the file system still keeps
    bytes_before: int = 0
    bytes_after: int | None = None
    counts: Counts | None = None  # of the store, as the run leaves it
    change: Counts = Counts()  # the run's own part in them
    warnings: list[str] = field(default_factory=list)
    details: Details = field(default_factory=Details)
    report: Facts | Info | Audit | Salvaged | None = None  # keys that are one command's own

    @property
    def status(self) -> Status:
        return Status.OK if self.error is None else Status.SKIPPED if isinstance(self.error, Refusal) else Status.FAILED

    @property
    def _growth(self) -> int:
        return 0 if self.bytes_after is None else self.bytes_after - self.bytes_before

    @property
    def freed_bytes(self) -> int:
        return max(0, max(0, -self._growth) + (self.details.tidied_bytes or 0) - self.not_given_back)

    @property
    def net_bytes(self) -> int:
        return (
            self._growth
            + self.backup_bytes
            + self.archive_bytes
            - sum(self.removed_bytes.values())
            + self.not_given_back
        )

    def add(self, effects: Effects) -> None:
        for mark in effects.marks:
            self.note(*mark)
        self.spared.update(effects.spared)
        self.change = self.change.plus(effects.counts)
        self.counts = self.counts and self.counts.plus(effects.counts)
        self.changed |= effects.changed or bool(effects.backup or effects.backups_removed or effects.archives)
        self.backup = effects.backup or self.backup
        self.backup_bytes += effects.backup_bytes
        self.backups_removed += effects.backups_removed
        self.archives += effects.archives
        self.archive_bytes += effects.archive_bytes
        self.removed_bytes[effects.removed_from] += effects.removed_bytes
        self.bytes_after = self.bytes_after if effects.bytes_after is None else effects.bytes_after
        self.warnings += effects.warnings
        if effects.details:
            self._add_details(effects.details)
        if effects.failure:
            raise effects.failure

    def _add_details(self, details: Details) -> None:
        for name, value in given(details).items():
            earlier = getattr(self.details, name)
            if isinstance(earlier, Counter):
                earlier.update(value)
            else:
                setattr(self.details, name, earlier + value if isinstance(earlier, list) else value)

    def note(self, action: str, ids: Iterable[str], rule: str | None = None) -> None:
        names = list(ids)
        self.ids[action] += names
        self.changed = self.changed or bool(names)
        if rule and names:
            self.by_rule[rule][action] += len(names)
            self.ids_by_rule.setdefault((rule, action), []).extend(names)

    def spare(self, conversation: Conversation, reason: Reason) -> None:
        self.spared[reason] += len(conversation.members)

    def stop(self, error: EngineError) -> None:
        self.error = error
        if isinstance(error, Locked):
            self.details.locked = True
        self.details.halts = (isinstance(error, Refusal) and not isinstance(error, Deferred)) or ABSENT

    def advise(self, trouble: Trouble, warning: str) -> None:
        """A warning for which the report knows a command."""
        self.warnings.append(warning)
        self.details.warned_of = {**(self.details.warned_of or {}), trouble: warning}

    def planned(self) -> dict[str, list[str]]:
        """All that it does, by name. Backups go by the names of their files."""
        removed = {
            Removed.BACKUPS: [os.path.basename(each) for each in self.backups_removed],
            Removed.SNAPSHOTS: self.details.snapshots_forgotten,
            Removed.TIDIED: self.details.tidied,
            UNARCHIVED: self.unarchived,
        }
        return {str(action): sorted(names) for action, names in (*self.ids.items(), *removed.items()) if names}

    def heading(self, store: Store) -> Json:
        reason, trouble = str(self.error) if self.error else None, (self.error and self.error.trouble) or ABSENT
        heading = Heading(
            store.home,
            store.profile,
            store.path,
            self.status,
            reason,
            [*map(printable, dict.fromkeys(self.warnings))],
            trouble,
        )
        return {**plain(heading), **plain(self.details), **plain(self.report or {})}

    def result(self, store: Store, run: str, estimate: bool, id_limit: int) -> Json:
        actions: list[str] = [*Action, *(name for name in self.ids if name not in (*Action, ORPHANS))]
        freed, net = self.freed_bytes, self.net_bytes
        tally = Tally(
            run=run,
            changed=self.changed,
            estimate=estimate,
            summary=printable(self._summary(store, actions, freed, net)),
            ids={action: sorted(self.ids.get(action, ()))[:id_limit] for action in actions},
            spared=dict(sorted(self.spared.items())),
            by_rule={rule: dict(counts) for rule, counts in self.by_rule.items()},
            backup=self.backup,
            backups_removed=sorted(self.backups_removed),
            archives=self.archives,
            backup_bytes=self.backup_bytes,
            archive_bytes=self.archive_bytes,
            bytes_before=self.bytes_before,
            bytes_after=self.bytes_before + self._growth,
            freed_bytes=freed,
            net_bytes=net,
            sessions=self.counts.sessions if self.counts else None,
            messages=self.counts.messages if self.counts else None,
        )
        return {**self.heading(store), **{str(action): self.count(action) for action in actions}, **plain(tally)}

    def count(self, action: str) -> int:
        return len(self.ids.get(action, ()))

    def _summary(self, store: Store, actions: list[str], freed: int, net: int) -> str:
        if self.error:
            return f"{store.profile}: {self.status}: {self.error}"
        others = "".join(
            f" {each}={self.count(each)}" for each in actions if self.count(each) and each not in _IN_EVERY_SUMMARY
        )
        others += f" tidied={sum(self.details.tidied_by_kind.values())}" if self.details.tidied_by_kind else ""
        others += f" repairs={len(self.details.repairs)}" if self.details.repairs else ""
        sessions, messages = self.counts or (None, None)
        return (
            f"{store.profile}: zombies={self.count(Action.CLOSED)} pruned={self.count(Action.PRUNED)}{others} "
            f"freed={size_text(freed)} remaining={sessions} sessions, {messages} messages, "
            f"net={signed_size(net)}{self._remote()}{self._agent()}{self._holds()}{self._stuck()}{self._left()}"
            + f"; {self.spared[Reason.NOT_PLANNED]} due but not in the plan"
            * bool(self.spared[Reason.NOT_PLANNED])
        )

    def _remote(self) -> str:
        if self.details.database:
            used = self.details.database_copy
            return f"; from {self.details.database}" + (f" ({used.time}, schema {used.schema})" if used else "")
        if not (remote := self.details.remote):
            return ""
        state = ["new snapshot"] * remote.sent + [remote.error or ""] * bool(remote.error)
        return f"; remote: {', but '.join(state) or 'up to date'}"

    def _agent(self) -> str:
        sent, back, proved = self.details.agent, self.details.agent_files, self.details.verified
        parts = [
            f"{name} takes {size_text(sent.by_folder.get(name, 0))} of the snapshot (.nobackup in it leaves it out)"
            for name in (sent.large[:3] if sent else ())
        ]
        if sent and sent.links_out:
            parts.append(f"the snapshot has {some(sent.links_out)} only as links")
        if back:
            parts.append(f"{counted(back.restored, 'file')} of the agent restored")
        if proved:
            parts.append(f"copies proved to restore: {len(proved.passed)} of {len(proved.passed) + len(proved.faults)}")
        return "".join(f"; {each}" for each in parts)

    def _holds(self) -> str:
        return "".join(
            f"; hold {name}: {here} in store, {there} in archives" for name, here, there in self.details.holds or ()
        )

    def _left(self) -> str:
        """What was asked for and not done, although the store is ok."""
        parts = [f"diverged: {some(self.details.diverged)}"] if self.details.diverged else []
        if self.spared[Reason.MAX_LOCK] and not self.details.stuck:
            parts.append(f"{self.spared[Reason.MAX_LOCK]} did not fit max_lock. {window()}")
        if self.details.complete is False:
            parts.append("stopped early, and the warning says why")
        return "".join(f"; {each}" for each in parts)

    def _stuck(self) -> str:
        if not self.details.stuck:
            return ""
        first, most = self.details.stuck[0], "most " if len(self.details.stuck) > 1 else ""
        return f"; {self.details.stuck_sessions} past their age stay, {most}because {first.cause}. {first.remedy}."
