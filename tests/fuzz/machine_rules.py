"""What happens to hosts, disks, clocks and repositories."""

import copy
import random
import shutil
import sqlite3
from contextlib import contextmanager, suppress

from plugins.module_utils._engine.store.notes import caches
from tests.support import damage
from tests.support.homes import DAY, Home
from tests.support.remotes import PASSWORD

from . import words
from .account import Account, expect_none
from .command_rules import is_ok
from .rules import CHATS, EITHER, rule

_IDLE = {"old": 40, "due": 25, "bulky": 8, "twin0": 3, "twin1": 2, "chat": 0}
_ERRANDS = ("night", "back_up", "prune", "erase")


class MachineRules:
    def _set_up_host(self, name, schema, profiles, release=None):
        host = self.world.add_host(name)
        for profile, its_schema in (("default", schema), ("work", 33 if schema == 22 else 22))[:profiles]:
            self.store = host.accounts[profile] = Account(host, profile, its_schema)
            for chat, idle in [*_IDLE.items(), *[(None, 0)] * 4]:
                self._begin(chat, idle)
        self.store = host.accounts["default"]
        result = self._night(release=release)
        assert release or result["pruned"] == 1, result["reason"]
        self._begin()  # as on any morning, a chat is newer than the backup

    def _errand(self, errand, chat, by="ids"):
        if errand == "night":
            self.time_passes(1, 1)
        elif errand == "back_up":
            self._begin()
            self.back_up(False)
        elif errand == "prune":
            self.prune(chat, True)
        else:
            self.erase(chat, by)

    def _doubt_whose_copies_they_are(self):
        """An erase may now leave the earlier copies alone."""
        for account in self.world.host.accounts.values():
            account.made = set()

    @rule(1.5, needs="profiles")
    def turn_to_the_other_profile(self):
        self.store = next((each for each in self.world.host.accounts.values() if each is not self.store), self.store)

    @rule()
    def turn_to_the_other_host(self):
        world = self.world
        if len(world.hosts) == 1:
            self._set_up_host("web2", self.store.schema, 1)
        else:
            world.turn_to(world.hosts[world.hosts.index(world.host) - 1])
            self.store = world.host.accounts["default"]

    @rule(0.5)
    def rename_the_host(self):
        self.world.host.name = f"host{self.world.number()}"

    @rule(to_another_disk=EITHER)
    def move(self, to_another_disk):
        host = self.world.host
        old, host.folder_name = host.home, f"home{self.world.number()}"
        if to_another_disk:
            shutil.copytree(old, host.home)
            shutil.rmtree(old)
            self._doubt_whose_copies_they_are()
        else:
            old.rename(host.home)

    @rule(with_store=EITHER, with_open=EITHER)
    def clone(self, with_store, with_open=False):
        """The clone shares the folders, and destroys all that it can. Its snapshot keeps the chats that it spares."""
        world, clone = self.world, self.world.host.disk / f"clone{self.world.number()}"
        shutil.copytree(world.host.home, clone)
        before = world.names_of_copies()
        if not with_store:
            empty = Home(clone, self.store.schema)
            world.ask("restore", clone, run="last", profiles=["default"])
            if world.host.accounts["default"].had_sessions:  # or it cannot be told from a home that has moved
                expect_none("an undo filled a clone with the source's chats", words.in_database(empty.path))
        everything = {"source": ["cli", "slack", "recovered"]}
        released = [{"name": name, "match": {"ids": [name]}, "hold": False} for name in sorted(self.store.holds)]
        world.ask("erase", clone, match=everything, include_open=with_open, copies="erase", retention=released)
        world.of_clones |= world.names_of_copies() - before
        shutil.rmtree(clone)

    @rule(1.5, runs="rebuild", needs="elsewhere", same_name=EITHER, old_host_lives=EITHER)
    def rebuild(self, same_name, old_host_lives):
        """A new machine takes over from the shared folders or the repository."""
        world, old = self.world, self.world.host
        if not world.policy.keys() & {"remote", "backup_dir"} or len(world.hosts) > 2:
            return
        new = world.add_host(old.name if same_name else f"host{world.number()}")
        new.folder_name = old.folder_name
        new.home.mkdir()
        is_unknown = old.wrote.isdisjoint(world.names_of_copies()) and "backup_dir" not in world.policy
        stores = world.ask("rebuild", from_host=old.name, from_home=str(new.home))["stores"]
        has_namesake = old.name in world.shared_names and (is_unknown or "store had this name" in str(stores))
        if sorted(each["profile"] for each in stores if is_ok(each)) != sorted(old.accounts) or has_namesake:
            world.turn_to(old)  # it was refused, or the name may mean another living host, so the old one stays in use
            world.hosts.remove(new)
            return
        new.accounts = copy.deepcopy(old.accounts, {id(old): new})
        new.inherited = (old.wrote | old.inherited) & world.names_of_copies()
        self.store = new.accounts[self.store.name]
        self._doubt_whose_copies_they_are()
        if not old_host_lives:
            world.hosts.remove(old)
        elif same_name:
            world.shared_names.add(old.name)
        for account in new.accounts.values():
            account.condemned.update(*(account.written[each] for host, each in world.erases if host is not old))
            account.owed, account.is_adopted = account.owed - account.condemned, True
            account.settle_for(account.stored() | world.kept_for(new))

    @contextmanager
    def _unmounted(self):
        mount = self.world.mount
        away = mount.rename(mount.with_name("away"))
        mount.mkdir()
        try:
            yield
        finally:
            shutil.rmtree(mount)  # what was written under the mount point is hidden from now on
            away.rename(mount)

    @rule(needs="shared", errand=_ERRANDS, chat=CHATS)
    def while_unmounted(self, errand, chat):
        with self._unmounted():
            if errand == "night":
                self._night(prune_after=0)
            else:
                self._errand(errand, chat)

    @rule(0.3, needs="shared")
    def lose_the_mount_for_good(self):
        world, in_use = self.world, self.world.host
        shutil.rmtree(world.mount)
        world.mount.mkdir()
        world.accept_the_damage()
        for host in world.hosts:
            world.turn_to(host)
            self._night(gone_folders=[str(world.mount)])
        world.turn_to(in_use)

    @rule(0.7, which=range(4))
    def lose_an_archive(self, which):
        """`which` counts back from the newest."""
        world = self.world
        archives = [each for each in world.copies() if each.name.endswith(".jsonl.gz") and each.name in self.store.made]
        if archives:
            lost = sorted(archives, key=lambda each: -each.stat().st_mtime_ns)[which % len(archives)]
            self.store.in_lost_archives |= world.finder.in_files([lost])
            lost.unlink()
            world.accept_the_damage()

    @rule(1.5, days=(3650, 30, -30, -3650), errand=_ERRANDS, chat=CHATS, by=("ids", "user"))
    def with_the_clock_off_by(self, days, errand, chat, by="ids"):
        self.world.skew = days * DAY
        self._errand(errand, chat, by)
        self.world.skew = 0

    @rule(1.5, tree=("messages", "sessions"), page=range(4), night_first=EITHER)
    def damage_the_store(self, tree, page, night_first):
        """A page is overwritten, and a salvage must fill the gap from the copies."""
        store, world = self.store, self.world
        before = store.stored()
        if not before:
            return
        with suppress(sqlite3.DatabaseError, IndexError):
            store.sql("PRAGMA integrity_check")
            leaves = damage.pages_of(store, tree)[1]
            store.settle_for(world.kept_for(world.host))
            damage.overwrite(store, leaves[page % len(leaves)])
        if night_first:
            self._night(prune_after="never", retention=[])
        result = self._run("repair", salvage=True)
        if is_ok(result):
            expect_none("in a copy, and not salvaged", (before & store.owed) - store.stored(), str(result["warnings"]))

    @rule(2, which=range(12), how=("garble", "cut", "empty", "delete"), put_back=EITHER)
    def damage_a_note(self, which, how, put_back):
        """`which` counts through the files in the maintenance folder, or names one."""
        folder = self.store.folder / "maintenance"
        notes = sorted(path for path in folder.rglob("*") if path.is_file() and path.stat().st_size)
        if not notes:
            return
        path = folder / which if isinstance(which, str) else notes[which % len(notes)]
        self.remarks.append(f"the damaged note is {path.name}")
        whole = path.read_bytes()
        damaged = {"garble": random.Random(0).randbytes(len(whole)), "cut": whole[: len(whole) // 2]}.get(how, b"")
        path.write_bytes(damaged)
        if how == "delete":
            path.unlink()
        self._doubt_whose_copies_they_are()
        self.time_passes(1, 1)
        if put_back and path.exists() and path.read_bytes() == damaged:
            path.write_bytes(whole)

    @rule(0.7)
    def delete_the_caches(self):
        for account in self.world.host.accounts.values():
            for name in caches.NAMES:
                (account.folder / "maintenance" / name).unlink(missing_ok=True)

    @rule(0.7)
    def import_older_notes(self):
        """The first call sets the maintenance folder aside, as a zip of Hermes's does. Later ones copy it back."""
        folder = self.store.folder / "maintenance"
        aside = self.world.host.disk / f"notes-{self.store.name}"
        if aside.exists():
            shutil.copytree(aside, folder, dirs_exist_ok=True)
            self.store.in_imported_index = words.in_index(self.store.folder) & self.store.erased
            self._doubt_whose_copies_they_are()
        elif folder.exists():
            shutil.copytree(folder, aside)

    @rule(needs="remote")
    def copy_the_repository(self):
        """With restic copy, and the first one is given up."""
        world, first = self.world, self.world.repository
        if first:
            password = world.root / "password"
            password.write_text(PASSWORD)
            world.new_repository()
            first.restic("unlock", "--remove-all")
            world.repository.restic("copy", "--from-repo", first.address, "--from-password-file", password)

    @rule(needs="remote", which=range(4))
    def with_a_snapshot_unreadable(self, which):
        repository = self.world.repository
        snapshots = sorted(repository.halves(), key=lambda each: (each["time"], each["paths"])) if repository else []
        if snapshots:
            path = repository.folder / "snapshots" / snapshots[which % len(snapshots)]["id"]
            self.world.finder.in_repository(repository)  # so that the judge knows its words while it is unreadable
            whole = path.read_bytes()
            path.chmod(0o600)
            path.write_bytes(bytes(len(whole)))
            self._night()
            if path.exists():
                path.write_bytes(whole)
