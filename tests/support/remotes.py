"""Real restic, and real servers for it on loopback."""

import json
import os
import shutil
import signal
import subprocess
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from tools.debian_host import NEWEST_RESTIC
from tools.hermes_envs import ROOT

from . import needs
from .gateway import free_port, listens, wait_for

PASSWORD = "correct horse battery"
TOOLS = Path(os.environ.get("HERMES_SESSIONS_REMOTE_TOOLS", "/var/tmp/hermes-sessions-remote/bin"))
ONLY = os.environ.get("HERMES_SESSIONS_RESTIC")  # the version for every test that does not name one
VERSIONS = [ONLY] if ONLY else ["0.14", "0.18"]


def tool(name):
    needs.need((TOOLS / name).exists(), f"{name} from conda-forge in {TOOLS}, as .ci/run installs it")
    return TOOLS / name


@cache
def restic(version):
    if version == "0.19":
        needs.need(NEWEST_RESTIC.exists(), "the restic that `make test-hosts` unpacks")
        program = NEWEST_RESTIC
    else:
        program = Path(needs.program("restic")) if version == "0.14" else tool("restic")
    if ONLY:
        assert subprocess.check_output([program, "version"], text=True).startswith(f"restic {version}.")
    return program


class Repository:
    def __init__(self, folder, version=VERSIONS[0], empty=True):
        """`empty` starts from a repository whose key is quick to derive; restic's own take half a second a call."""
        self.folder, self.address, self.version = Path(folder), str(folder), version
        self.program = restic(version)
        self.env = {"PATH": f"{self.program.parent}:/usr/bin:/bin"}
        if empty:
            shutil.copytree(ROOT / "tests/data/restic-empty", folder)
            for name in ("data", "index", "locks", "snapshots"):
                (self.folder / name).mkdir()

    def remote(self, **changes):
        return {"repository": self.address, "password": PASSWORD, "env": self.env, **changes}

    def start(self, *arguments, **pipes):
        environment = {**self.env, "RESTIC_REPOSITORY": self.address, "RESTIC_PASSWORD": PASSWORD}
        return subprocess.Popen([self.program, "--no-cache", *arguments], env=environment, **pipes)

    def restic(self, *arguments):
        with self.start(*arguments, stdout=subprocess.PIPE) as process:
            output = process.stdout.read()
        assert process.returncode == 0
        return output

    def halves(self, tag="hermes-sessions"):
        return json.loads(self.restic("snapshots", "--json", "--no-lock", "--tag", tag)) or []

    def days(self):
        return sorted(each["time"][:10] for each in self.halves("part=files"))

    def files(self):
        return sorted(path for path in self.folder.rglob("*") if path.is_file())

    @contextmanager
    def locked(self):
        """By a backup that waits for input, so nothing can be forgotten. Yields its process."""
        with self.start("backup", "--stdin", "-q", stdin=subprocess.PIPE) as process:
            wait_for(lambda: any(len(each.name) == 64 for each in (self.folder / "locks").iterdir()), "the lock")
            yield process
            process.send_signal(signal.SIGINT)


@contextmanager
def _serving(port, command, **environment):
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, stdout=quiet, stderr=quiet, env={**os.environ, **environment}) as server:
        try:
            wait_for(lambda: listens(port), command[0].name, seconds=90)
            yield
        finally:
            server.kill()


@contextmanager
def rest_server(repository, *flags, login=None):
    port, user = free_port(), ["--user", "agent", "--pass", login] if login else []
    address = f"127.0.0.1:{port}"
    with _serving(port, [tool("rclone"), "serve", "restic", repository.folder, "--addr", address, *user, *flags]):
        repository.address = f"rest:http://{f'agent:{login}@' if login else ''}{address}/"
        yield


@contextmanager
def s3_server(repository):
    keys = {"AWS_ACCESS_KEY_ID": "test-key-id", "AWS_SECRET_ACCESS_KEY": "test-secret-key"}
    ports = {
        f"-{part}.port{kind}": free_port() for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
    }
    repository.folder.mkdir()
    command = [tool("weed"), "server", "-s3", f"-dir={repository.folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]
    command += ["-master.volumeSizeLimitMB=16", "-volume.max=50", "-master.telemetry=false"]
    with _serving(ports["-s3.port"], command + [f"{flag}={port}" for flag, port in ports.items()], **keys):
        repository.address = f"s3:http://127.0.0.1:{ports['-s3.port']}/hermes"
        repository.env.update(keys)
        yield
