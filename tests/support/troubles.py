"""A fleet with every kind of trouble. Each host is named for the finding that it should have."""

import json
import shutil
import socket
from contextlib import ExitStack, contextmanager

from plugins.module_utils._engine.model.units import iso

from . import disks
from .damage import overwrite, pages_of
from .holders import holding
from .homes import DAY, NOW, Home, run
from .playbooks import inventory
from .remotes import Repository

OF_A_RUN = ("skipped", "unfinished", "notice")  # a report alone does not find these
ODD = "{{ 7*7 }} it's"  # in a path that only the host knows


def _backdate(home, moment):
    path = home.folder / "maintenance/history.jsonl"
    path.write_text(json.dumps({**json.loads(path.read_text()), "time": iso(moment)}) + "\n")


class Fleet:
    def __init__(self, folder, resources):
        self.folder, self.resources, self.hosts, self.homes = folder, resources, {}, {}

    def host(self, name, place=None, backed_up=True, **variables):
        """With one recent chat, and maintained once."""
        home = self.homes[name] = Home((place or self.folder) / name)
        home.add("chat", 1)
        home.ok(now=NOW - 10 * DAY, backup_every="1d" if backed_up else "never")
        self.hosts[name] = {"homes": [home], **variables}
        return home

    def inventory(self):
        return inventory(self.folder, **self.hosts)

    def of_the_stores(self):
        self.host("well", retention=[{"name": "case", "match": {"ids": "chat"}, "hold": True}])
        self.host("no_backup", backed_up=False)
        self.host("no_store", profiles=["other"])
        self.host("damage.header").path.write_bytes(b"garbage" * 1000)
        odd = self.homes["damage.index"] = Home(self.folder / ODD)
        (self.folder / "link").symlink_to(odd.folder)
        self.hosts["damage.index"] = {"homes": [self.folder / "link"]}
        odd.fill(20, 100)
        odd.ok("backup")
        overwrite(odd, pages_of(odd, "messages_fts_content")[1][-1])
        self.host("vanished.restore").path.unlink()
        self.host("vanished.none", backed_up=False).profile("work").ok()
        self.homes["vanished.none"].ok("backup")
        shutil.rmtree(self.homes["vanished.none"].folder / "profiles/work")
        shared = {"backup_dir": str(self.folder / "shared")}
        work = self.host("vanished.rebuild", **shared).profile("work")
        work.add("chat", 1)
        run("maintain", [work], backup_every="1d", **shared)
        shutil.rmtree(work.folder)
        self.host("notice").add("orphan", 100)
        self.homes["notice"].sql("DELETE FROM sessions WHERE id = 'orphan'")
        self.host("skipped", max_delete=2).fill(5, 100)
        self.host("unfinished", max_duration="0.001s").fill(60, 100, size=8000)
        self.homes["unfinished"].fill(100, 1, "new", size=8000)
        self.resources.enter_context(holding(self.homes["unfinished"]))

    def of_the_upkeep(self):
        _backdate(self.host("overdue", expect_every="1d"), NOW - 9 * DAY)
        self.host("unproved").note(proof={"error": "the backup could not be read"})
        repository = Repository(self.folder / "repository")
        self.host("remote", remote=repository.remote()).ok(remote=repository.remote(password="a wrong one"))
        noted = {
            "format": 1,
            "time": "2026-05-31T04:00:00Z",
            "error": "notify_command ended with status 1",
            "text": "x",
        }
        self.host("notify", notify_command=f"cat > {self.folder}/mail/inbox")
        self.homes["notify"].write("maintenance/undelivered.json", json.dumps(noted))

    def of_the_machine(self):
        disk = self.resources.enter_context(disks.small_disk(self.folder / "small", 80))
        self.host("disk", disk).fill(900, 45, size=1000)
        self.homes["disk"].sql("UPDATE messages SET content = replace(hex(zeroblob(200)), '00', 'word ') || content")
        self.hosts["disk"].update(disk_warning="50%")
        disks.fill(disk, leave=38_000_000)
        home = self.host("WAL")
        self.holder = self.resources.enter_context(holding(home))
        self.holder.do("db.execute('PRAGMA wal_autocheckpoint = 0'); print()")
        self.holder.do("db.executescript('CREATE TABLE t AS SELECT zeroblob(12000000); DROP TABLE t'); print()")
        self.host("hazard").path.chmod(0o400)
        closed = self.resources.enter_context(socket.socket())
        closed.bind(("127.0.0.1", 0))
        away = {"ansible_connection": "ssh", "ansible_host": "127.0.0.1", "ansible_port": closed.getsockname()[1]}
        self.host("unreachable", **away)
        self.host("failed", python="/no/such/python")

    def do_what_only_a_person_can(self):
        (self.folder / "mail").mkdir()
        self.homes["hazard"].path.chmod(0o600)
        for name in ("unreachable", "failed"):
            self.hosts[name] = {"homes": [self.homes[name]]}
        self.inventory()


@contextmanager
def troubled_fleet(folder):
    with ExitStack() as resources:
        fleet = Fleet(folder, resources)
        fleet.of_the_stores()
        fleet.of_the_upkeep()
        fleet.of_the_machine()
        yield fleet
