"""A private view of this machine, with its own accounts, crontabs and units. Nothing of it outlives the test."""

import getpass
import os
import signal
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

from tools.hermes_envs import ROOT

from . import needs
from .gateway import free_port, listens, wait_for

FIRST_UID = 61100
_SETUP = """
set -e
for name in passwd group shadow crontab; do [ ! -e /etc/$name ] || mount --bind "$0/$name" /etc/$name; done
for folder in /run /etc/systemd/system /etc/cron.d; do [ ! -d $folder ] || mount -t tmpfs -o mode=755 none $folder; done
[ ! -d /var/spool/cron/crontabs ] ||
  mount -t tmpfs -o mode=1730,gid=$(stat -c %g /var/spool/cron/crontabs) none /var/spool/cron/crontabs
mkdir -p /run/sshd /run/systemd/system
[ -z "$1" ] || hostname "$1"
echo ready
exec cat
"""
_SYSTEMD_RUN = """#!/usr/bin/python3
import os, sys
words, uid = sys.argv[1:], 0
while words[0].startswith("--"):
    if (flag := words.pop(0)).startswith("--property=User="):
        uid = int(flag.rpartition("=")[2])
os.setuid(uid)
os.execv(words[0], [each.replace("$$", "$") for each in words])
"""


class Machine:
    def __init__(self, folder, accounts, pid):
        self.folder, self.pid, self.daemons = folder, pid, []
        self.uids = {name: FIRST_UID + number for number, name in enumerate(accounts)}
        self.enter = ["nsenter", "-t", str(pid), "-m", "-u", "env", "-C", str(ROOT)]
        self.playbook = (*self.enter, "SYSTEMD_OFFLINE=1", "ansible-playbook")

    def run(self, *command, check=True):
        return subprocess.run(
            [*self.enter, *map(str, command)], capture_output=True, text=True, check=check, stdin=subprocess.DEVNULL
        )

    def path(self, path):
        return Path(f"/proc/{self.pid}/root{path}")

    def crontab(self, user):
        return self.run("crontab", "-u", user, "-l", check=False).stdout

    def give(self, folder, owner):
        uid = self.uids.get(owner, owner)
        for path in (folder, *folder.rglob("*")):
            os.lchown(path, uid, uid)

    def start(self, *command):
        self.daemons.append(
            subprocess.Popen([*self.enter, *map(str, command)], stdin=subprocess.DEVNULL, start_new_session=True)
        )

    def stand_in_for_systemd_run(self):
        """No systemd runs here, so a script starts the command as the account that is asked for."""
        script = self.folder / "systemd-run"
        script.write_text(_SYSTEMD_RUN)
        script.chmod(0o755)
        self.run("mount", "--bind", script, needs.program("systemd-run"))

    def start_sshd(self):
        """Returns the inventory variables that reach it."""
        port = free_port()
        for name in ("host_key", "key"):
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.folder / name], check=True)
        (self.folder / "sshd_config").write_text(
            f"ListenAddress 127.0.0.1\nPort {port}\nHostKey {self.folder}/host_key\nAuthorizedKeysFile "
            f"{self.folder}/key.pub\n"
            "StrictModes no\nUsePAM no\nPasswordAuthentication no\nMaxStartups 100\nSubsystem sftp internal-sftp\n"
        )
        self.start(needs.program("sshd"), "-D", "-f", self.folder / "sshd_config")
        wait_for(lambda: listens(port), "sshd")
        return {
            "ansible_host": "127.0.0.1",
            "ansible_port": port,
            "ansible_python_interpreter": "/usr/bin/python3",
            "ansible_ssh_private_key_file": str(self.folder / "key"),
            "ansible_ssh_common_args": "-o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o LogLevel=ERROR",
            "ansible_control_path_dir": str(self.folder / "control"),
        }


def _write_accounts(folder, accounts):
    entries = {
        "passwd": "{name}:x:{uid}:{uid}::{home}:/bin/sh\n",
        "group": "{name}:x:{uid}:\n",
        "shadow": "{name}:*:20000::::::\n",
    }
    homes = {name: folder / name for name in accounts}
    for file, entry in entries.items():
        added = "".join(
            entry.format(name=name, uid=FIRST_UID + at, home=homes[name]) for at, name in enumerate(accounts)
        )
        kept = entry.format(name=getpass.getuser()) if file == "shadow" else Path("/etc", file).read_text()
        (folder / file).write_text(kept + added)
    (folder / "crontab").touch()
    for at, home in enumerate(homes.values()):
        home.mkdir()
        os.chown(home, FIRST_UID + at, FIRST_UID + at)


def _kill_all_inside(pid):
    """Whatever sshd and cron started, too."""
    inside = os.readlink(f"/proc/{pid}/ns/mnt")
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.readlink(process / "ns/mnt") == inside:
                os.kill(int(process.name), signal.SIGKILL)


@contextmanager
def machine(folder, *accounts, name=None):
    """`name` is its host name."""
    needs.mount_namespace()
    _write_accounts(folder, accounts)
    with subprocess.Popen(
        ["unshare", "-mu", "sh", "-c", _SETUP, folder, name or ""],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as holder:
        assert holder.stdout.readline() == "ready\n"
        view = Machine(folder, accounts, holder.pid)
        try:
            yield view
        finally:
            _kill_all_inside(holder.pid)
            for daemon in view.daemons:
                daemon.wait()
