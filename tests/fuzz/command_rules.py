"""Our commands, as operators and schedules run them."""

import re

from plugins.module_utils._engine.model.errors import InputError
from plugins.plugin_utils import _plans
from tests.support.homes import DAY

from .account import expect_none
from .proofs import Judge
from .releases import RELEASES
from .rules import CHATS, EITHER, rule
from .words import in_text, recalled, session_of
from .world import CLASSES

_WRITES = (3, 6, 9, 12, 16, 20, 25, 30, 36, 42, 50, 60, 75, 90)


def is_ok(result):
    return result.get("status") == "ok"


class CommandRules:
    def _run(self, command, **options):
        return self.world.run(command, self.store, **options)

    def _match(self, chat):
        return {"ids": [self.store.id_of(chat)]}

    def _archived(self):
        return self.world.finder.in_files(each for each in self.world.copies() if ".jsonl" in each.name)

    def _in_hermess_copies(self):
        return self.world.finder.in_files(self.store.folder.glob("state-snapshots/*/state.db"))

    def _night(self, **options):
        """The whole home is maintained, with a backup whether or not that needs one."""
        return self.world.run("maintain", backup_every="1h", **options)

    @rule(3, runs="maintain", nights=(1, 2, 3), days=(1, 7, 25, 65))
    def time_passes(self, nights, days):
        for _night in range(nights):
            self.world.offset += days * DAY
            for _chat in range(2):
                self._begin()
            self._night()
            self.world.check()

    @rule(2, runs="backup", compress=EITHER)
    def back_up(self, compress):
        self._run("backup", compress=compress)

    @rule(3, chat=CHATS, by=("id", "title"))
    def hold(self, chat, by):
        store, session = self.store, self.store.id_of(chat)
        if session in store.holds:
            return
        if by == "title":
            self.rename(chat, "Case")
        match = self._match(chat) if by == "id" else {"title": f"Case {session}"}
        present = store.stored() | self.world.kept_for(self.world.host, also=self.world.host.inherited)
        if is_ok(self._run("backup", retention=[{"name": session, "match": match, "hold": True}, *CLASSES])):
            store.holds[session] = set()
            store.by_title.update([session] * (by == "title"))
            store.cover(present if by == "id" else store.stored())
            unsaved = self._in_hermess_copies() & store.holds[session] - store.stored() - self._archived()
            expect_none("held, and only in a copy that Hermes may remove", unsaved)

    @rule(0.7, chat=CHATS)
    def release(self, chat):
        session = self.store.id_of(chat)
        if self.store.holds.pop(session, None) is not None:
            self.store.by_title.discard(session)
            self._run("backup", retention=[{"name": session, "match": self._match(chat), "hold": False}, *CLASSES])

    @rule(2, runs="prune", chat=CHATS, archive=(True, True, False))
    def prune(self, chat, archive):
        before = self.store.stored()
        self._run("prune", match=self._match(chat), archive=archive, include_archived=True)
        if not archive and before - self.store.stored():
            self.store.owed -= self.store.written[self.store.id_of(chat)]

    @rule(runs="archive", chat=CHATS, action=("copy", "move", "hide", "unhide"))
    def archive(self, chat, action):
        self._run("archive", match=self._match(chat), action=action)

    @rule(2, runs="erase", chat=CHATS, by=("ids", "user"), copies=("report", "erase"))
    def erase(self, chat, by="ids", copies="report", **how):
        store, session = self.store, self.store.id_of(chat)
        judge = None if how else Judge(self.world, store, session)  # a killed run or an earlier release proves nothing
        result = self._run("erase", match={by: [session]}, copies=copies, include_open=True, **how)
        if is_ok(result) and "erase it with ids" in str(result["warnings"]) and session not in result["ids"]["erased"]:
            self.erase(chat, "ids", copies, **how)
            return
        self.world.erases += [(self.world.host, each) for each in store.kin(session)]
        if judge and "erasure" in result:
            judge.check(result)
        store.owed -= set().union(*(store.written[each] for each in store.kin(session))) - store.stored()
        is_held = bool(store.kin(session) & store.holds.keys() - store.by_title)
        is_unrecorded = how.get("release") == "1.0.0" and session not in result.get("ids", {}).get("erased", ())
        if is_ok(result) and not is_held and not is_unrecorded:  # that release knew nothing of what only a backup had
            store.erased |= store.written[session]
            store.scrubbed |= store.written[session] if copies == "erase" else set()
        elif not is_held and ("killed_at" in how or session in result.get("ids", {}).get("erased", ())):
            store.condemned.update(*(store.written[each] for each in store.kin(session)))
            store.owed -= store.condemned

    @rule(1.5, runs="restore")
    def undo(self):
        self._run("restore", run="last")

    @rule(1.5, chat=CHATS)
    def restore(self, chat):
        self._run("restore", **self._match(chat))

    @rule(1.5)
    def restore_what_is_missing(self):
        self._run("restore", missing=True)

    @rule(1.5, back_up_first=EITHER)
    def restore_the_database(self, back_up_first):
        store = self.store
        backed_up = store.stored() if back_up_first and is_ok(self._run("backup")) and not store.was_wiped else set()
        self._begin()
        if is_ok(self._run("restore", database="last")):
            expect_none("in the last backup, and not restored with it", backed_up - store.stored() - store.condemned)

    @rule(1.5)
    def restore_all_that_is_owed(self):
        """A copy must also serve. Only archives are searched for a session that has messages in the store."""
        store, stored, archived = self.store, self.store.stored(), self._archived()
        present = set(map(session_of, stored))
        absent = {
            word
            for word in (store.owed | store.held) - stored
            if session_of(word) not in store.forked and (word in archived or session_of(word) not in present)
        }
        if absent and is_ok(self._run("close")):  # or else it is known that the store needs mending first
            ids = sorted(set(map(session_of, absent)))
            result = self._run("restore", ids=ids)
            if "repair.yml" in str(result["reason"]):  # damage that a run with nothing to close does not meet
                self.repair(salvage=True)
                result = self._run("restore", ids=ids)
            for session, path in re.findall(
                r"later messages of (\w+)\. .*? src=(\S+?)\.(?=\n|$)", "\n".join(result["warnings"])
            ):
                self._run("restore", ids=[session], src=path)
            expect_none(
                "did not come back", absent & (store.owed | store.held) - store.stored(), result["reason"] or ""
            )

    @rule(1.5, runs="compact")
    def merge(self):
        twins = [self.store.id_of(each) for each in ("twin0", "twin1")]
        before = self.store.stored()
        self._run("compact", match={"ids": twins}, similarity=0.3)
        self.store.merged |= bool(before - self.store.stored())

    @rule(0.7, runs="vacuum", with_policy=EITHER)
    def vacuum(self, with_policy):
        """With no options it keeps as many backups as the policy that was last given."""

        before = [each for each in self.world.copies() if each.name in self.store.made and ".db" in each.name]
        wanted = [each for each in before if self.world.finder.in_files([each]) & self.store.owed]
        left_out = {} if with_policy else {"backup_count": None, "backup_keep": None}
        self._run("vacuum", vacuum="always", **left_out)
        if len(before) < self.world.policy["backup_count"]:
            expect_none("rotated too soon", [each.name for each in wanted if not each.exists()])

    @rule(0.7, runs="tidy")
    def tidy(self):
        """Hermes's own copies go with no archive."""
        theirs = self._in_hermess_copies()
        self._run("tidy", older_than=0)
        if not self.store.was_wiped:
            self.store.owed -= theirs - self.store.stored() - self.store.left.keys()

    @rule(0.7, runs="repair", salvage=EITHER)
    def repair(self, salvage):
        self._run("repair", salvage=salvage)

    @rule(0.3, runs="close")
    def close(self):
        self._run("close", zombie_after=0)

    @rule(0.3, runs="retitle")
    def retitle(self):
        self._run("retitle")

    @rule(0.3, runs="dream")
    def dream(self):
        self._run("dream")

    @rule(0.3, runs="export", from_archives=EITHER)
    def export(self, from_archives):
        self._run("export", older_than=0, from_archives=from_archives)

    @rule(0.3, runs="facts")
    def gather_facts(self):
        self._run("facts")

    @rule(0.3, runs="info", verify=("none", "checksums", "rehearsal"))
    def inspect(self, verify):
        self._run("info", verify=verify)

    @rule(0.3, runs="audit")
    def audit(self):
        pruned = self._run("maintain", prune_after=0).get("ids", {}).get("pruned", ())
        result = self._run("audit")
        if is_ok(result):
            listed = {name for each in result["removals"] for name in each["ids"]}
            expect_none("pruned, and not in the audit", set(pruned) - listed)

    @rule(0.7, runs="show", chat=CHATS)
    def show(self, chat):
        store, session = self.store, self.store.id_of(chat)
        result = self._run("show", ids=[session], extra={"wants_text": True})
        shown = in_text(str([each for each in result.get("conversations", ()) if session in each["ids"]]))
        expect_none("erased, and shown", shown & store.erased)
        if is_ok(result):
            expect_none("in the store, and not shown", store.stored(session) - shown)
        if is_ok(result) and not (shown or result["warnings"]):
            expect_none("owed, and not shown", store.owed & store.written[session])

    @rule(3, runs="recall", on=(True, True, True, False))
    def recall(self, on):
        """From here on there is an index, which the world checks."""
        self._run("recall", recall=on)

    @rule(2, chat=CHATS)
    def prune_and_recall(self, chat):
        store, session = self.store, self.store.id_of(chat)
        before = store.stored(session)
        if is_ok(self._run("maintain", prune_after=0, recall=True)) and not store.stored(session):
            said = before - store.of_tools - store.condemned
            expect_none("pruned, and not recalled", said - recalled(store, said))

    @rule(0.3, runs="uninstall")
    def uninstall(self):
        if is_ok(self._run("uninstall")):
            expect_none(
                "left by uninstall",
                [each for each in self.store.folder.glob("maintenance/*") if each.suffix in (".db", ".pyz")],
            )

    @rule(chat=CHATS, days=(0, 35))
    def plan_and_apply(self, chat, days):
        """Someone writes in a chat between the preview and the run, which must remove only what the preview saw."""
        world, store, path = self.world, self.store, str(self.world.root / "plan.json")
        world.offset += 10 * DAY
        preview = world.ask("maintain", check=True, planning=True, profiles=[store.name])
        try:
            _plans.write(_plans.of_preview({"host": preview}), path)
        except InputError:
            return
        seen = store.stored()
        self.say(chat)
        unseen = store.stored() - seen
        world.offset += days * DAY
        if is_ok(preview["stores"][0]):
            self._run("maintain", approved=_plans.for_host("host", path, None))
            expect_none("removed under a plan that never saw it", unseen - store.stored())

    @rule(2, command=("maintain", "backup", "undo", "database", "erase"), write=_WRITES, chat=CHATS)
    def kill(self, command, write, chat):
        if command == "erase":
            return self.erase(chat, copies="erase", killed_at=write)
        options = {"maintain": {"prune_after": 20}, "undo": {"run": "last"}, "database": {"database": "last"}}
        name = "restore" if command in ("undo", "database") else command
        return self._run(name, killed_at=write, **options.get(command, {}))

    @rule(write=_WRITES, rerun=EITHER)
    def kill_and_undo(self, write, rerun):
        before = self.store.stored()
        self._run("maintain", prune_after=0, killed_at=write)
        if rerun:
            self._run("maintain", prune_after=0)
        if before - self.store.stored():
            result = self._run("restore", run="last")
            expect_none(
                "the killed run was not reversed",
                before - self.store.stored() - self.store.condemned,
                result["reason"] or "",
            )

    @rule(0.7, release=tuple(RELEASES), command=("maintain", "backup", "erase"), chat=CHATS)
    def go_back_to(self, release, command, chat):
        """One run by an earlier release, which may refuse."""
        if command == "erase":
            self.erase(chat, release=release)
        else:
            self.world.offset += DAY
            self._begin()
            self._run(command, release=release)
