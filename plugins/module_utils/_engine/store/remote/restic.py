"""Run restic. Its secrets, and the repository, which may hold one, reach it only through its environment."""

from __future__ import annotations

import io
import json
import os
import selectors
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import IO, Any, NamedTuple

from ...config.remote import URL_PASSWORD, Remote
from ..system import files, reserve
from . import faults
from .faults import RemoteError, RemoteFault

INCOMPLETE = 3  # the exit status of a backup that could not read some files
_USUAL_PATH = "/usr/local/bin:/usr/bin:/bin:/opt/homebrew/bin"  # cron's is shorter
_TICK_SECONDS, _GRACE_SECONDS = 0.2, 5
_READ_BYTES = 1 << 16
_WRITING = ("init", "backup", "forget", "prune")
_CACHE_FROM = 256_000_000  # of spare room on its disk. With less, restic runs without a cache
_CLOSE_TICK_SECONDS = 0.002  # while a disk that restic writes to has less than that
_RETRY = "returned error, retrying"


class Call(NamedTuple):
    arguments: Sequence[str]
    feed: Iterable[bytes] = ()
    watch: Callable[[], None] = lambda: None  # called several times a second, also while restic takes no input
    timeout: float | None = None  # in place of the usual one
    retries: int | None = None  # of failed requests. Left alone, restic goes on for a quarter of an hour
    passing: Sequence[int] = (0,)


class Restic:
    def __init__(self, remote: Remote, temp_folder: str, timeout: float | None, store_folder: str) -> None:
        """It leaves the reserve on the disk of `store_folder`."""
        self.name, self._timeout, self._store_folder = remote.name, timeout, store_folder
        self.said = ""  # by the last call, without secrets
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("RESTIC_")}
        password = {"RESTIC_PASSWORD_FILE": os.path.expanduser(remote.password_file)} if remote.password_file else {}
        self._environment = {
            **inherited,
            "PATH": f"{inherited.get('PATH') or _USUAL_PATH}:{_USUAL_PATH}",
            "TMPDIR": files.existing_ancestor(temp_folder),
            **remote.env,
            **(password or {"RESTIC_PASSWORD": str(remote.password)}),
            "RESTIC_REPOSITORY": os.path.expanduser(remote.repository),
            "TZ": "UTC",  # of --time, and of the days that are kept
        }
        in_url = (found[2] for found in URL_PASSWORD.finditer(remote.repository))
        secrets = [remote.password or "", *in_url, *(each for each in remote.env.values() if len(each) > 5)]
        self._secrets = sorted(filter(None, secrets), key=len, reverse=True)

    def run(self, call: Call) -> bytes:
        return b"".join(self._output(call))

    def ask(self, *arguments: str, **limits: Any) -> Any:
        """A question that changes nothing, here or in the repository."""
        answer = self.run(Call([*arguments, "--json", "--no-lock", "--no-cache"], **limits))
        return json.loads(answer) if answer.strip() else None

    @contextmanager
    def reading(self, snapshot: str, path: str) -> Iterator[IO[bytes]]:
        """A file of a snapshot, or a folder as a tar file."""
        with closing(self._output(Call(["dump", "--no-lock", "--no-cache", snapshot, path]))) as output:
            yield io.BufferedReader(_Reader(output), _READ_BYTES)
            for _rest in output:  # only its exit status says that all was read
                pass

    def _start(self, arguments: Sequence[str]) -> subprocess.Popen[bytes]:
        program = shutil.which("restic", path=self._environment["PATH"])
        if not program:
            raise RemoteError(
                "remote is set, and restic is not installed",
                "Set hermes_maintenance_remote_install: true, or install restic 0.14 or later (apt install restic)",
            )
        pipe = subprocess.PIPE
        return subprocess.Popen(  # with no terminal, neither restic nor ssh can wait for an answer
            [program, *arguments],
            bufsize=0,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            env=self._environment,
            cwd="/",
            start_new_session=True,
        )

    def _where_it_writes(self, arguments: Sequence[str]) -> tuple[Sequence[str], list[str]]:
        """The folders of this host that the call fills, and its arguments with no cache if room is short there."""
        if arguments[0] not in _WRITING or "--no-lock" in arguments:
            return (arguments if "--no-cache" in arguments else [*arguments, "--no-cache"]), []
        environment, repository = self._environment, self._environment["RESTIC_REPOSITORY"].removeprefix("local:")
        usual = environment.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        cache = files.existing_ancestor(os.path.abspath(environment.get("RESTIC_CACHE_DIR") or usual))
        folders = [
            files.existing_ancestor(each) for each in (environment["TMPDIR"], repository) if each.startswith("/")
        ]
        if not os.access(cache, os.W_OK) or reserve.spare(cache) < _CACHE_FROM:  # an owner with no account has no home
            return [arguments[0], "--no-cache", *arguments[1:]], folders
        return arguments, [*folders, cache]

    def _output(self, call: Call) -> Generator[bytes, None, None]:
        limit, started, said = call.timeout or self._timeout, time.monotonic(), bytearray()
        arguments, folders = self._where_it_writes(call.arguments)
        device = files.free_space(self._store_folder)[0]
        folders = [each for each in folders if files.free_space(each)[0] == device]
        # It goes on writing for a moment after it is told to stop. A prune frees room, so it gets what there is.
        watch = reserve.Watch(*folders, margin=0 if arguments[0] == "prune" else reserve.BYTES)
        for folder in folders if arguments[0] in ("init", "backup") else ():
            reserve.require(folder, reserve.BYTES)

        def tick() -> float:
            return _CLOSE_TICK_SECONDS if any(reserve.spare(each) < _CACHE_FROM for each in folders) else _TICK_SECONDS

        with self._start(arguments) as process:
            try:
                for output, complaint in _exchange(process, iter(call.feed), tick):
                    if shortage := watch.shortage():
                        raise shortage
                    said = (said + complaint)[-_READ_BYTES:]
                    if complaint and _is_hopeless(self._clean(said), call.retries):
                        raise faults.explain(self.name, None, self._clean(said))
                    if limit and time.monotonic() - started > limit:
                        cause = f"the repository {self.name} did not answer within {limit:.0f} s"
                        remedy = (
                            RemoteFault.UNREACHABLE.remedy
                            if call.timeout
                            else "If it is only slow, raise backup_timeout"
                        )
                        raise RemoteError(cause, remedy, RemoteFault.UNREACHABLE)
                    call.watch()
                    if output:
                        yield output
            except BaseException:
                _stop(process)
                raise
        self.said = self._clean(said)
        if process.returncode not in call.passing:
            raise faults.explain(self.name, process.returncode, self.said)

    def _clean(self, said: bytearray) -> str:
        text = said.decode(errors="replace")
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return text


def _is_hopeless(said: str, retries: int | None) -> bool:
    retried = "\n".join(line for line in said.splitlines() if _RETRY in line)
    too_often = retries is not None and retried.count(_RETRY) > retries
    return too_often or RemoteFault.DENIED.shows_in(retried) or RemoteFault.FULL.shows_in(retried)


def _exchange(
    process: subprocess.Popen[bytes], feed: Iterator[bytes], tick: Callable[[], float]
) -> Iterator[tuple[bytes, bytes]]:
    """Write the feed, and yield what comes out and what is complained of, at least once a tick."""
    stdin, stdout, stderr = (each for each in (process.stdin, process.stdout, process.stderr) if each)
    os.set_blocking(stdin.fileno(), False)
    waiting = memoryview(b"")
    with selectors.DefaultSelector() as selector:
        selector.register(stdin, selectors.EVENT_WRITE)
        for pipe in (stdout, stderr):
            selector.register(pipe, selectors.EVENT_READ)
        while selector.get_map():
            has_ended = process.poll() is not None  # asked first, or what it wrote in between would be dropped
            ready = [key.fileobj for key, _events in selector.select(0 if has_ended else tick())]
            if has_ended and not ready:  # a connection that ssh keeps open has the pipes
                return
            if stdin in ready:
                waiting = waiting or memoryview(next(feed, b""))
                if not waiting or (written := _write(stdin, waiting)) is None:
                    selector.unregister(stdin)
                    stdin.close()
                else:
                    waiting = waiting[written:]
            read = {pipe: os.read(pipe.fileno(), _READ_BYTES) for pipe in (stdout, stderr) if pipe in ready}
            for pipe in (pipe for pipe, data in read.items() if not data):
                selector.unregister(pipe)
            yield read.get(stdout, b""), read.get(stderr, b"")


def _write(pipe: IO[bytes], data: memoryview) -> int | None:
    """None once restic has gone, and its exit status says why."""
    try:
        return pipe.write(data) or 0
    except BrokenPipeError:
        return None


def _stop(process: subprocess.Popen[bytes]) -> None:
    """An interrupt lets it remove its lock."""
    process.send_signal(signal.SIGINT)
    for pipe in filter(None, (process.stdout, process.stdin)):
        pipe.close()
    with suppress(subprocess.TimeoutExpired):
        process.wait(_GRACE_SECONDS)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)


class _Reader(io.RawIOBase):
    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces, self._rest = pieces, b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or next(self._pieces, b"")
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size
