"""Private files that appear whole or not at all."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

from ...model.errors import Refusal, StoreError
from ...model.plain import Json
from ...model.units import MIB

_PARTIAL_PREFIX, _PARTIAL_SUFFIX = ".hermes-sessions-", ".partial"


def private_folder(path: str) -> str:
    """Make the folder and any missing parents 0700. Folders that exist may be shared, and keep their mode."""
    if not os.path.isdir(path):
        parent = private_folder(os.path.dirname(path))
        with suppress(FileExistsError):
            os.mkdir(path, 0o700)
        sync(parent)
    return path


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


def content(path: str) -> bytes | None:
    with suppress(FileNotFoundError, NotADirectoryError), open(path, "rb") as source:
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


def publish(draft: str, path: str) -> None:
    sync(draft)
    os.replace(draft, path)
    sync(os.path.dirname(path))


@contextmanager
def writing(path: str, durable: bool = True) -> Iterator[IO[bytes]]:
    with partial(os.path.dirname(path)) as draft:
        with open(draft, "wb") as output:
            yield output
        (publish if durable else os.replace)(draft, path)


def save(source: IO[bytes], path: str) -> str:
    with writing(path) as output:
        while piece := source.read(MIB):
            output.write(piece)
    return path


def clear_partials(folder: str) -> None:
    """Remove what a killed run left. The caller holds the store's lock."""
    for name in names_in(folder):
        if name.startswith(_PARTIAL_PREFIX) and _PARTIAL_SUFFIX in name:
            remove(os.path.join(folder, name))


def document(version: int, content: Json) -> bytes:
    return json.dumps({"format": version, **content}, indent=1).encode() + b"\n"


def write_document(path: str, version: int, content: Json, durable: bool = True) -> None:
    with writing(path, durable) as output:
        output.write(document(version, content))


def read_document(path: str, version: int) -> Json:
    """One of our own JSON files without its format number; empty if there is no such file."""
    try:
        with open(path, "rb") as source:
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
    return os.stat(anchor).st_dev, status.f_bavail * status.f_frsize


def used_space(path: str) -> int:
    status = os.statvfs(existing_ancestor(path))
    return (status.f_blocks - status.f_bfree) * status.f_frsize
