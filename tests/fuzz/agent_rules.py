"""Copies with a name, the agent's own files, and proving that copies restore."""

from .account import expect_none
from .command_rules import is_ok
from .rules import CHATS, EITHER, rule

_LABELS = ("one", "two")
_FILES = ("memories/MEMORY.md", "skills/tusks/SKILL.md")


def _agent_files(folder):
    paths = (path for name in _FILES for path in folder.glob(f"{name}*"))
    return {str(path.relative_to(folder)): path.read_text() for path in paths}


class AgentRules:
    def _copies(self, label=None):
        """As the store lists them, or None if it cannot."""
        (result,) = self.world.ask("verify", check=True, profiles=[self.store.name])["stores"]
        return [each for each in result["copies"] if label in (None, each["label"])] if is_ok(result) else None

    def _outlast_rotation(self):
        self.time_passes(max(2, self.world.policy["backup_count"]) + 1, 1)

    @rule(runs="verify", back_up_first=EITHER)
    def verify(self, back_up_first):
        """It changes no rows and no copy, but for copying what is held, and a backup that was just made passes."""
        made = back_up_first and self._run("backup")
        before = self.store.stored() | set(map(str, self.world.copies()))
        result = self._run("verify")
        changed = before ^ (self.store.stored() | set(map(str, self.world.copies())))
        expect_none("changed by a proof", [each for each in changed if each in before or "-held-" not in each])
        if made and is_ok(made) and not made.get("remote", {}).get("error") and result["status"] == "failed":
            expect_none("a new copy failed its proof", [result["reason"]])

    @rule(label=_LABELS)
    def label(self, label):
        self._run("backup", label=label)

    @rule(0.7, label=_LABELS)
    def release_the_label(self, label):
        if is_ok(self._run("backup", release_label=label)):
            expect_none("released, and still labelled", [each["name"] for each in self._copies(label) or ()])

    @rule(label=_LABELS)
    def go_back_to_a_label(self, label):
        """Whatever copy has the label, which may be from before an erase."""
        self._run("restore", database=label)

    @rule(chat=CHATS, erase=EITHER)
    def label_and_go_back_later(self, chat, erase):
        """The copy outlasts rotation, and an erase reaches it."""
        label, store = f"before-{self.world.number()}", self.store
        if not is_ok(self._run("backup", label=label)):
            return
        labelled, kinds = store.stored() - store.condemned, {each["kind"] for each in self._copies(label) or ()}
        if erase:
            self.erase(chat, copies="erase")
            labelled &= store.stored()
        self._outlast_rotation()
        if (left := self._copies(label)) is not None:
            expect_none("labelled, and rotated", kinds - {each["kind"] for each in left})
        if is_ok(self._run("restore", database=label)):
            expect_none("in a labelled copy, and not restored with it", labelled - store.stored())

    @rule(1.5, needs="remote", name=_FILES)
    def write_a_file(self, name):
        self.store.write(name, f"version {self.world.number()}")

    @rule(1.5, needs="remote", asked=(*_FILES, "skills"), killed_at=(None, None, 2, 4, 6, 9))
    def restore_files(self, asked, killed_at=None, **which):
        """No version of a file is lost, nothing else changes, and the store is left alone."""
        before, stored = _agent_files(self.store.folder), self.store.stored()
        if not self.world.repository:
            return {}
        result = self._run("restore", files=[asked], killed_at=killed_at, **which)
        after = _agent_files(self.store.folder)
        expect_none("overwritten by a restore", set(before.values()) - set(after.values()))
        changed = {name for name, _text in before.items() ^ after.items()}
        expect_none("restored, and not asked for", [name for name in changed if not name.startswith(asked)])
        expect_none("changed by a restore of files", stored ^ self.store.stored())
        return result

    @rule(1.5, needs="remote", name=_FILES, by_label=EITHER)
    def overwrite_a_file_and_restore_it(self, name, by_label):
        self.write_a_file(name)
        sent, which = (
            _agent_files(self.store.folder)[name],
            {"label": f"files-{self.world.number()}"} if by_label else {},
        )
        made = self._run("backup", backup_scope="agent", **which)
        if not is_ok(made) or not made.get("remote", {}).get("sent"):
            return
        self.write_a_file(name)
        if by_label:
            self._outlast_rotation()
        result = self.restore_files(name, **which)
        if _agent_files(self.store.folder)[name] != sent:
            expect_none("a file did not come back", [name], result["reason"] or "")
