"""A Debian host with its own systemd, accounts and loopback. Ansible runs on it from a copy of this clone."""

import json
import os
import re
import shlex
import shutil
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

from tools import debian_host, hermes_envs

from . import needs
from .gateway import KEY, wait_for
from .homes import DAY, NOW, Home

CLONE, BARE_UID, MODEL_PORT = "/srv/clone", 10000, 8000
_MODEL = f"""
import time
from tests.support.model_server import model_server
with model_server(port={MODEL_PORT}):
    time.sleep(86400)
"""
_TURN = """
import json, sys, urllib.request
port, key, session = sys.argv[1:]
body = json.dumps({"messages": [{"role": "user", "content": "hello"}]}).encode()
headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json", "X-Hermes-Session-Id": session}
request = urllib.request.Request(f"http://127.0.0.1:{port}/v1/chat/completions", body, headers)
urllib.request.urlopen(request, timeout=90)
"""


def today():
    """The `idle` of a session that was just used. A schedule goes by the clock, not by NOW."""
    return (NOW - time.time()) / DAY


class Host:
    def __init__(self, root, group, pid):
        self.root, self.group, self.pid = root, group, pid

    def path(self, inside):
        return self.root / str(inside).lstrip("/")

    def write(self, inside, text, mode=0o644):
        self.path(inside).parent.mkdir(parents=True, exist_ok=True)
        self.path(inside).write_text(text)
        self.path(inside).chmod(mode)

    def call(self, command, user=None):
        """Run a shell command in the clone. A user gets a login session, as over SSH."""
        path = f"{hermes_envs.ansible('2.16.20').parent}:/usr/local/bin:/usr/sbin:/usr/bin"
        script = f"export PATH={path} LC_ALL=C.UTF-8 ANSIBLE_PIPELINING=true; cd {CLONE}; {command}"
        shell = ["/usr/sbin/runuser", "--login", user, "-c", script] if user else ["/bin/sh", "-c", script]
        join = ["sh", "-c", 'echo $$ >"$0" && exec "$@"', self.group / "shell/cgroup.procs"]
        return subprocess.run(
            [*join, "nsenter", "--all", "--target", str(self.pid), "env", "-i", "HOME=/root", *shell],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
        )

    def run(self, command, user=None, fails=False):
        done = self.call(command, user)
        assert bool(done.returncode) == fails and "Traceback" not in done.stdout, f"{command}\n{done.stdout}"
        return done.stdout.strip()

    def playbook(self, name, **variables):
        """The command. Variables are given without the role's prefix."""
        given = {"schedule": "keep", "report_dir": f"/tmp/report-{os.urandom(4).hex()}", **variables}
        named = {f"hermes_maintenance_{key}": value for key, value in given.items()}
        named["ansible_python_interpreter"] = "/usr/bin/python3"
        return shlex.join(["ansible-playbook", name, "-e", json.dumps(named)])

    def maintain(self, user=None, fails=False, **variables):
        return self.run(self.playbook("maintain.yml", **variables), user, fails)

    def account(self, name):
        self.run(f"id {name} || useradd --create-home {name}")
        return int(self.run(f"id -u {name}"))

    def home(self, inside, uid):
        """With one recent session."""
        home = Home(self.path(inside))
        home.inside, home.uid = inside, uid
        home.add("recent", today())
        self.hand_over(home)
        return home

    def hand_over(self, home):
        self.run(f"chown -R {home.uid}:{home.uid} {shlex.quote(home.inside)} && chmod 700 {shlex.quote(home.inside)}")

    def set_up_gateway(self, home, port):
        model = {"provider": "custom", "base_url": f"http://127.0.0.1:{MODEL_PORT}/v1", "default": "stub"}
        settings = {"model": {**model, "context_length": 128000}, "security": {"tirith_enabled": False}}
        home.write("config.yaml", json.dumps(settings))
        home.write(".env", f"API_SERVER_KEY={KEY}\nAPI_SERVER_PORT={port}\nHERMES_DISABLE_LAZY_INSTALLS=1\n")
        home.port = port
        self.hand_over(home)
        self.run(
            "systemctl is-active model || "
            f"systemd-run --unit=model --same-dir /usr/bin/python3 -B -c {shlex.quote(_MODEL)}"
        )

    def listens(self, port):
        return f"0100007F:{port:04X} 00000000:0000 0A" in Path(f"/proc/{self.pid}/net/tcp").read_text()

    def assert_gateway_works(self, home):
        """It answers a turn, and stores it."""
        wait_for(lambda: self.listens(home.port), "the gateway", 120)
        session = f"chat-{os.urandom(4).hex()}"
        self.run(shlex.join(["python3", "-c", _TURN, str(home.port), KEY, session]))
        assert home.sql("SELECT role FROM messages WHERE session_id = ?", session)[:2] == [("user",), ("assistant",)]
        return session


@contextmanager
def booted(folder):
    """Whatever runs or is mounted there ends with its pid 1."""
    needs.mount_namespace()
    needs.need(debian_host.ROOT.exists(), "the root folder that `make test-hosts` makes")
    unified = re.search(r"(?m)^\S+ (\S+) cgroup2 ", Path("/proc/self/mounts").read_text())
    needs.need(unified, "cgroup2")
    own = re.search(r"(?m)^0::(.*)", Path("/proc/self/cgroup").read_text())[1]
    root, group = folder / "root", Path(unified[1] + own) / f"hermes-test-{os.getpid()}"
    subprocess.run(["cp", "-a", "--reflink=auto", debian_host.ROOT, root], check=True)
    left_out = shutil.ignore_patterns(".*", "__pycache__", "data", "dist", "hermes-report")
    shutil.copytree(hermes_envs.ROOT, root / CLONE[1:], symlinks=True, ignore=left_out)
    (group / "shell").mkdir(parents=True)
    command = ["bash", hermes_envs.ROOT / "tests/hosts/boot.sh", root, group, hermes_envs.CACHE]
    boot = subprocess.Popen(command, stdin=subprocess.DEVNULL)
    try:
        wait_for(lambda: boot.poll() is not None or _systemd_of(boot), "the boot")
        assert boot.poll() is None
        host = Host(root, group, _systemd_of(boot))
        wait_for(lambda: host.call("systemctl is-system-running").stdout.strip() in ("running", "degraded"), "systemd")
        yield host
    finally:
        boot.kill()
        boot.wait()
        wait_for(lambda: "populated 0" in (group / "cgroup.events").read_text(), "the host's processes to end")
        for each, _folders, _files in os.walk(group, topdown=False):
            os.rmdir(each)
        shutil.rmtree(root)


def _systemd_of(boot):
    return int(subprocess.run(["pgrep", "-P", str(boot.pid), "-x", "systemd"], capture_output=True).stdout or 0)
