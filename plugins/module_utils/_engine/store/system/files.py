"""Private files that appear whole or not at all, and leave the disk its reserve."""

from __future__ import annotations

import errno
import io
import json
import os
import stat
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import IO, Any, NamedTuple

from ...model.errors import Refusal, StoreError
from ...model.plain import Json
from ...model.units import MIB
from . import mounts, reserve

_PARTIAL_PREFIX, _PARTIAL_SUFFIX = ".hermes-sessions-", ".partial"


def private_folder(path: str) -> str:
    """Make the folder and any missing parents 0700. Folders that exist may be shared, and keep their mode."""
    if not os.path.isdir(path):
        parent = private_folder(os.path.dirname(path))
        with suppress(FileExistsError):
            os.mkdir(path, 0o700)
        sync(parent)
    return path


class Access(NamedTuple):
    """Who may use a file of Hermes's. Another account may share the home through a group."""

    mode: int
    group: int | None = None

    @classmethod
    def of(cls, path: str) -> Access | None:
        try:
            status = os.stat(path)
        except FileNotFoundError:
            return None
        return cls(stat.S_IMODE(status.st_mode), status.st_gid)

    @classmethod
    def noted(cls, value: object) -> Access | None:
        """From one of our files. Those of earlier releases have none."""
        is_pair = isinstance(value, list) and [*map(type, value)] == [int, int]
        return cls(*value) if isinstance(value, list) and is_pair else None

    def give(self, path: str) -> None:
        """Where the owner is not in that group, the group that the file has instead gets no more than others do."""
        mode = self.mode & (0o3777 if os.path.isdir(path) else 0o777)
        try:
            if self.group not in (None, os.stat(path).st_gid):
                os.chown(path, -1, self.group or 0)
        except (OSError, OverflowError):
            mode = mode & ~0o070 | (mode & 0o007) << 3
        os.chmod(path, mode)


def folder_like_its_parent(path: str) -> None:
    """Make a missing folder of Hermes's."""
    if not os.path.isdir(path):
        folder_like_its_parent(os.path.dirname(path))
        access = Access.of(os.path.dirname(private_folder(path)))
        if access:
            access.give(path)


def regular(path: str, flags: int) -> int:
    """An opener for `open` that refuses a named pipe or a device, on which it could wait for ever."""
    descriptor = os.open(path, flags | os.O_NONBLOCK, 0o600)
    mode = os.fstat(descriptor).st_mode
    if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):  # `open` refuses a folder by itself
        os.close(descriptor)
        raise not_regular(path)
    return descriptor


def not_regular(path: str) -> OSError:
    return OSError(errno.ENXIO, "Not a regular file", path)


def reading(path: str) -> IO[bytes]:
    return open(path, "rb", opener=regular)


class _KeepingTheReserve(io.FileIO):
    def write(self, data: Any) -> int:
        size = memoryview(data).nbytes
        if reserve.spare(self.name) < size:
            raise reserve.shortage(self.name)
        return super().write(data)


def output(path: str) -> IO[bytes]:
    """Open a file to write it anew. A write that would take the disk below its reserve raises NoRoom."""
    return io.BufferedWriter(_KeepingTheReserve(path, "w", opener=regular), MIB // 4)


def pour(source: IO[bytes], target: IO[bytes]) -> None:
    while piece := source.read(MIB):
        target.write(piece)


def copy(path: str, target: str) -> None:
    with reading(path) as source, output(target) as written:
        reserve.require(target, size_of(path))
        pour(source, written)


def keep_as(path: str, other: str) -> None:
    """Give a file, or a link, a second name."""
    try:
        os.link(path, other, follow_symlinks=False)
    except PermissionError:  # a file system without hard links
        copy(path, other)


def sync(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def names_in(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return []


def below(path: str) -> list[str]:
    """The regular files in a folder at any depth, or the file itself. No link inside it is followed."""
    found = [os.path.join(folder, name) for folder, _folders, names in os.walk(path) for name in names] or [path]
    return sorted(each for each in found if os.path.isfile(each) and not os.path.islink(each))


def content(path: str) -> bytes | None:
    with suppress(FileNotFoundError, NotADirectoryError), reading(path) as source:
        return source.read()
    return None


def size_of(path: str) -> int:
    try:
        return os.stat(path).st_size
    except FileNotFoundError:
        return 0


def allocated(path: str) -> int:
    """What the file's content takes of the disk: its length, less its holes."""
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return 0
    return min(status.st_size, status.st_blocks * 512)


def holes_in(path: str) -> int:
    return max(0, size_of(path) - allocated(path))


def signature(path: str) -> tuple[int, int, int] | None:
    """Changes whenever the file does."""
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def remove(path: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)


@contextmanager
def partial(folder: str) -> Iterator[str]:
    """The path of a new empty 0600 file, which is removed unless it was renamed meanwhile."""
    path = os.path.join(private_folder(folder), f"{_PARTIAL_PREFIX}{os.urandom(6).hex()}{_PARTIAL_SUFFIX}")
    os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    try:
        yield path
    finally:
        remove(path)


def scratch_folder(near: str) -> AbstractContextManager[str]:
    """A private folder in that one, or in the nearest above it that exists. It goes afterwards."""
    import tempfile

    return tempfile.TemporaryDirectory(dir=existing_ancestor(near))


def publish(draft: str, path: str, access: Access | None = None) -> None:
    if access:
        access.give(draft)
    sync(draft)
    os.replace(draft, path)
    sync(os.path.dirname(path))


@contextmanager
def writing(path: str, durable: bool = True, access: Access | None = None, note: bool = False) -> Iterator[IO[bytes]]:
    """A `note` is small and may use the reserve: a run that frees a full disk has to record what it does."""
    with partial(os.path.dirname(path)) as draft:
        with open(draft, "wb") if note else output(draft) as written:
            yield written
        if durable:
            publish(draft, path, access)
        else:
            os.replace(draft, path)


def append(path: str, data: bytes) -> None:
    """Add all of it durably, or none of it."""
    with open(path, "ab", buffering=0, opener=regular) as file:
        size = file.tell()
        try:
            while data:
                data = data[file.write(data) :]
            os.fsync(file.fileno())
        except OSError:
            file.truncate(size)
            raise


def save(source: IO[bytes], path: str, access: Access | None = None) -> str:
    with writing(path, access=access) as written:
        pour(source, written)
    return path


def clear_partials(folder: str) -> None:
    """Remove what a killed run left. The caller holds the store's lock."""
    for name in names_in(folder):
        if name.startswith(_PARTIAL_PREFIX) and _PARTIAL_SUFFIX in name:
            remove(os.path.join(folder, name))


def document(version: int, content: Json) -> bytes:
    return json.dumps({"format": version, **content}, indent=1).encode() + b"\n"


def write_document(path: str, version: int, content: Json, durable: bool = True) -> None:
    with writing(path, durable, note=True) as written:
        written.write(document(version, content))


def read_document(path: str, version: int) -> Json:
    """One of our own JSON files without its format number; empty if there is no such file."""
    try:
        with reading(path) as source:
            content: Json = json.loads(source.read())
        newer = content.pop("format") > version
    except FileNotFoundError:
        return {}
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        detail = error if isinstance(error, ValueError) else "it has no format number"
        raise StoreError(
            f"{path} is damaged ({detail})", "Put back a good copy, or remove it if you can do without what it recorded"
        ) from None
    if newer:
        raise Refusal(f"{path} was written by a newer release of hermes_ops.sessions", "Upgrade the collection")
    return content


def existing_ancestor(path: str) -> str:
    while not os.path.exists(path):
        path = os.path.dirname(path)
    return path


def free_space(path: str) -> tuple[int, int]:
    """The device that the path is on or would be on, and the bytes that we can still write there."""
    anchor = existing_ancestor(path)
    status = os.statvfs(anchor)
    return mounts.device_of(anchor), status.f_bavail * status.f_frsize


def used_space(path: str) -> int:
    status = os.statvfs(existing_ancestor(path))
    return (status.f_blocks - status.f_bfree) * status.f_frsize
