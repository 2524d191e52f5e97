"""Hosts with their homes, the folders and the repository that they share, and their clock."""

import os
import shutil
import signal
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from unittest import mock

from plugins.module_utils._engine.config.commands import COMMANDS
from plugins.module_utils._engine.config.needs import Need
from plugins.module_utils._engine.model.errors import StoreError
from tests.support.homes import DAY, NOW, run
from tests.support.interrupting import at_write, in_child
from tests.support.remotes import Repository
from tools.hermes_envs import ROOT

from . import releases, words
from .account import KEEP, Broken, expect_none

CLASSES = [{"name": "slim", "match": {"source": "slack"}, "slim_after": 10, "delete_after": 50}]
_POLICY = {
    "prune_after": 30,
    "archive_keep": KEEP / DAY,
    "backup_keep": "never",
    "restore_grace": 0,
    "min_idle": 0,
    "retention": CLASSES,
}
_PREVIEWED = ("status", "ids", "spared", "by_rule", "sessions", "messages", "changed", "backups_removed")
_LOCK_SECONDS = "plugins.module_utils._engine.store.remote.repository.LOCK_SECONDS"
_YEAR = 365 * DAY


def _outcome(store):
    """Without the names of files and the times, which differ whenever a history is played."""
    same = {key: store.get(key) for key in (*_PREVIEWED, "missing_sessions", "clock_jumped", "not_found", "holds")}
    counted = {key: len(store.get(key) or ()) for key in ("backups_removed", "archives", "warnings")}
    return {
        **same,
        **counted,
        "backup": bool(store.get("backup")),
        "last_run": (store.get("last_run") or {}).get("command"),
    }


def _copies_the_held(command):
    """An erase makes no new copy, and some commands read no rows."""
    return COMMANDS[command].writes and not COMMANDS[command].needs & (Need.NO_ROWS | Need.SCRUBBING)


class Host:
    """Only the disk of the host in use is at `disk`, so all hosts have the same paths and none sees another's files."""

    def __init__(self, root, name, number):
        self.name, self.machine_id, self.folder_name, self.accounts = name, f"{number:032x}", "home", {}
        self.wrote = set()  # the names of the copies and snapshots that its runs have made
        self.inherited = set()  # the names of those that there were when it was rebuilt
        self.disk = self.parked = root / f"host-{number}"
        self.disk.mkdir()

    @property
    def home(self):
        return self.disk / self.folder_name


class World:
    def __init__(self):
        self.root = Path(tempfile.mkdtemp(prefix="hermes-months-")).resolve()
        self.mount, self._machine_id = self.root / "mount", self.root / "machine-id"
        self.hosts, self.host, self.repository, self.finder = [], None, None, words.Finder()
        self.policy, self.previews, self.outcomes, self._count = dict(_POLICY), False, [], 0
        self.shared_names, self.erases = set(), []  # that two living hosts have had; each host and session
        self.of_clones = set()  # the names of their copies and snapshots, which no restore of the source reads
        self.offset, self.skew = NOW - time.time(), 0  # the second is how wrong the clock is
        for name in ("mount", "temp", "user"):
            (self.root / name).mkdir()
        self._patches = releases.pretend(
            ROOT, lambda: self.host.name if self.host else "web0", self._machine_id, lambda: self.offset + self.skew
        )
        own = {"HOME": "user", "XDG_CACHE_HOME": "user", "HERMES_HOME": "user", "TMPDIR": "temp"}
        self._patches.enter_context(mock.patch.dict(os.environ, {key: str(self.root / own[key]) for key in own}))
        self._patches.enter_context(mock.patch("tempfile.tempdir", str(self.root / "temp")))
        self._patches.enter_context(mock.patch(_LOCK_SECONDS, 1))

    def close(self):
        self._patches.close()
        shutil.rmtree(self.root)

    def number(self):
        self._count += 1
        return self._count

    def add_host(self, name):
        self.hosts.append(Host(self.root, name, self.number()))
        self.turn_to(self.hosts[-1])
        return self.host

    def turn_to(self, host):
        if self.host:
            self.host.disk = self.host.disk.rename(self.host.parked)
        self.host, host.disk = host, host.disk.rename(self.root / "disk")
        self._machine_id.write_text(host.machine_id)

    def share_folders(self):
        self.policy.update(archive_dir=str(self.mount / "archives"), backup_dir=str(self.mount / "backups"))

    def new_repository(self):
        self.repository = Repository(self.root / f"repository-{self.number()}")
        self.policy["remote"] = self.repository.remote(keep={"daily": 2})

    # Running our commands

    def options(self, command, given):
        """The policy, as far as the command takes it. An option that is given as None is left out."""
        policy = {name: value for name, value in self.policy.items() if name in COMMANDS[command].options}
        merged = {"now": time.time(), **policy, **given}
        return {name: value for name, value in merged.items() if value is not None}

    def ask(self, command, home=None, check=False, extra=None, **options):
        """The whole result, with no account kept. A store may fail or be refused, but never by a bug."""
        result = run(command, [home or self.host.home], check, extra, **self.options(command, options))
        self.outcomes.append((command, [_outcome(each) for each in result["stores"]]))
        expect_none("a bug", [each["reason"] for each in result["stores"] if "This is a bug" in str(each["reason"])])
        return result

    def run(self, command, account=None, release=None, killed_at=None, **options):
        """On one store, whose result it returns, or else on the whole home. A killed run has an empty result."""
        self.offset += 60
        accounts = [account] if account else list(self.host.accounts.values())
        options = {"now": time.time(), **({"profiles": [account.name]} if account else {}), **options}
        before, copies, sent = [each.stored() for each in accounts], self.copies(), self._snapshots()
        held_off_host = self._off_host(set().union(*(each.held for each in accounts)))
        if release:
            given = {"homes": [str(self.host.home)], **self.options(command, options)}
            stores = releases.run_earlier(release, command, given, self._machine_id, self.offset + self.skew)
        elif killed_at:
            stores = self._kill(killed_at, command, options)
        else:
            stores = self._preview_and_run(command, options)
        expect_none("held, and no longer off the host", held_off_host - self._off_host(held_off_host))
        results = {each["profile"]: each for each in stores}
        made = {path.name for path in set(self.copies()) - set(copies)}
        self.host.wrote |= made | (self._snapshots() - sent)
        believed = time.time() - (self.skew if abs(self.skew) > _YEAR else 0)  # a small error cannot be noticed
        for each, stored in zip(accounts, before):
            each.after_our_run(stored, believed)
            each.had_sessions = bool(each.stored())
            if release != "1.0.0":
                each.made |= made
            is_done = not release and results.get(each.name, {}).get("status") == "ok"
            if is_done and COMMANDS[command].writes:
                each.in_imported_index, each.is_adopted = set(), True
            if is_done and _copies_the_held(command):
                each.cover(stored | each.stored())
        if release and not any(each.is_adopted for each in accounts):  # what it does before the upgrade is done
            self.accept_the_damage()
        return results.get(accounts[0].name, {})

    def _preview_and_run(self, command, options):
        previews = self.previews and COMMANDS[command].writes
        preview = self.ask(command, check=True, **options)["stores"] if previews else []
        stores = self.ask(command, **options)["stores"]
        for said, done in zip(preview, stores):
            keys = _PREVIEWED if done["status"] == "ok" else ["status"]
            keys = [key for key in keys if key != "changed" or not done.get("remote", {}).get("error")]  # it is said
            differing = {key: (said.get(key), done.get(key)) for key in keys if said.get(key) != done.get(key)}
            if differing:
                reason = said["reason"] or done["reason"] or ""
                raise Broken(f"the preview of {command} differs in {min(differing)}", f"{differing} {reason}")
        return stores

    def _kill(self, write, command, options):
        def work():
            os.setpgid(0, 0)  # so that restic dies too
            at_write(write, lambda: os.killpg(os.getpid(), signal.SIGKILL), lambda: self.ask(command, **options))

        in_child(work)
        return []

    # Judging

    def copies(self, host=None):
        return words.copies_under((host or self.host).home, self.mount)

    def in_copies(self, host=None):
        remote = self.finder.in_repository(self.repository, without=self.of_clones) if self.repository else set()
        return self.finder.in_files(self.copies(host)) | remote

    def names_of_copies(self):
        return {path.name for path in self.copies()} | self._snapshots()

    def _off_host(self, wanted):
        return wanted & self.finder.in_repository(self.repository) if wanted and self.repository else set()

    def _snapshots(self):
        return {path.name for path in (self.repository.folder / "snapshots").iterdir()} if self.repository else set()

    def kept_for(self, host, also=frozenset()):
        """The words in its copies. Those of another living host, which may rotate them, count only if in `also`."""
        theirs = self.of_clones.union(*(each.wrote - also for each in self.hosts if each is not host))
        paths = [each for each in self.copies(host) if each.name not in theirs or each.is_relative_to(host.home)]
        remote = self.finder.in_repository(self.repository, without=theirs) if self.repository else set()
        return self.finder.in_files(paths) | remote

    def accept_the_damage(self):
        """What has just been destroyed, and not by us, is no longer owed unless it is somewhere else too."""
        for host in self.hosts:
            for account in host.accounts.values():
                account.settle_for(account.stored() | self.kept_for(host))

    def check(self):
        for host in self.hosts:
            copies = self.copies(host)
            in_files = self.finder.in_files(copies)
            for account in host.accounts.values():
                absent = (account.owed | account.held) - account.check_the_store() - in_files
                absent = absent and absent - self.in_copies(host)
                expect_none("held, and lost", absent & account.held)
                expect_none("lost", absent)
                own = [path for path in copies if path.name in account.made]
                archives = [path for path in own if path.name.endswith(".jsonl.gz")]
                expect_none("erased, and in an archive", self.finder.in_files(archives) & account.erased)
                expect_none("erased, and in a backup", self.finder.in_files(own) & account.scrubbed)
                if indexed := words.in_index(account.folder):
                    expect_none("erased, and in the index", indexed & account.erased - account.in_imported_index)
                    if host is self.host:
                        self._check_recall(account, indexed)

    def _check_recall(self, account, indexed):
        barred = (account.erased | account.deleted | indexed.difference(*account.written.values())) & indexed
        with suppress(StoreError):  # with a damaged log it gives nothing
            expect_none("erased, deleted or another store's, and recalled", words.recalled(account, barred))
