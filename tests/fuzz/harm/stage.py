"""What trials are played on: two real disks, real Hermes at the end of a pipe, and the engine in a child process."""

import importlib
import json
import os
import pkgutil
import shutil
import signal
import subprocess
import tempfile
import traceback
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from unittest import mock

from plugins.module_utils import _engine
from plugins.module_utils._engine.store.db import writer
from tests.support import disks
from tests.support.homes import Home
from tools import hermes_envs

from .scenes import WORD

_HUNG_SECONDS = 300


class Harm(AssertionError):
    """A promise was broken. The message names it."""


class Hermes:
    def __init__(self, process):
        self.process = process

    def send(self, *request):
        self.process.stdin.write(json.dumps(request).encode() + b"\n")

    def receive(self):
        """Nothing is read ahead, since the engine's process asks through the same pipe."""
        line = b""
        while not line.endswith(b"\n"):
            line += (piece := self.process.stdout.read(1))
            assert piece, "Hermes has ended"
        return json.loads(line)

    def ask(self, *request):
        self.send(*request)
        answer = self.receive()
        if "error" in answer:
            raise Harm(f"Broken: Hermes works. It could not {request[0]}: {answer['error']}")
        return answer["value"]


class Place(Home):
    """A home, whatever is in it."""

    def __init__(self, folder):
        self.folder, self.path, self.schema = folder, folder / "state.db", 22


class Stage:
    """Every scene is made and played at the same path, since a store knows where it was last seen."""

    def __init__(self, disk, other, hermes):
        self.disk, self.other, self.hermes = disk, other, hermes
        self.home = Place(disk / "home")
        self.rehearsals = {}

    def set(self, scene, weight):
        self.hermes.ask("close")
        for path in self.disk.iterdir():
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        kept = self.other / f"{scene.__name__}-{weight}"
        if kept.exists():
            _copy(kept, self.disk)
        else:
            apart(lambda: scene(Home(self.home.folder), weight) and None)
            _copy(self.disk, kept)

    def copy_of_the_store(self):
        """To look at without recovering or checkpointing the store itself."""
        copy = Place(self.other / "copy")
        shutil.rmtree(copy.folder, ignore_errors=True)
        copy.folder.mkdir()
        for name in ("state.db", "state.db-wal", "state.db-journal"):
            with suppress(FileNotFoundError):
                shutil.copyfile(self.home.folder / name, copy.folder / name)
        return copy


def _copy(source, target):
    subprocess.run(["cp", "-aT", source, target], check=True)  # which keeps holes


def die():
    """With its children, since restic has a session of its own and would go on."""
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            if int(path.read_text().rpartition(")")[2].split()[1]) == os.getpid():
                os.kill(int(path.parent.name), signal.SIGKILL)
    os.kill(os.getpid(), signal.SIGKILL)


def apart(work):
    """What `work` returns in a process of its own, or None if that was killed."""
    with tempfile.TemporaryFile("w+") as reply:
        child = os.fork()
        if not child:
            try:
                signal.alarm(_HUNG_SECONDS)
                try:
                    json.dump({"value": work()}, reply)
                except BaseException:  # noqa: BLE001
                    json.dump({"error": traceback.format_exc()}, reply)
                reply.flush()
            finally:
                os._exit(0)
        try:
            os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
        finally:
            os.kill(child, signal.SIGKILL)  # in case we were interrupted
            status = os.waitpid(child, 0)[1]
        if os.WIFSIGNALED(status):
            if os.WTERMSIG(status) != signal.SIGKILL:
                raise Harm(f"Broken: the run ends. It hung or crashed, with signal {os.WTERMSIG(status)}")
            return None
        reply.seek(0)
        answer = json.load(reply)
    if "error" in answer:
        raise RuntimeError(answer["error"])
    return answer["value"]


@contextmanager
def staged():
    for module in pkgutil.walk_packages(_engine.__path__, f"{_engine.__name__}."):
        if not module.name.endswith("__main__"):
            importlib.import_module(module.name)  # once, and not in each child
    with ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="hermes-harm-")))
        disk = stack.enter_context(disks.small_disk(root / "disk", 72))
        other = stack.enter_context(disks.small_disk(root / "other", 512))
        account = {"PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8", "HOME": str(disk / "account")}
        stack.enter_context(mock.patch.dict(os.environ, account, clear=True))
        stack.enter_context(mock.patch.object(writer, "PAUSE_SECONDS", 0))
        process = stack.enter_context(
            subprocess.Popen(
                [hermes_envs.python(), "-I", Path(__file__).with_name("client.py"), WORD.pattern],
                env=hermes_envs.environment(root / "hermes"),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                bufsize=0,
            )
        )
        stack.callback(process.kill)
        yield Stage(disk, other, Hermes(process))
