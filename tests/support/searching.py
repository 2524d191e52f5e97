"""Find words in any file and any snapshot, with no help from the engine."""

import gzip
import io
import re
import sqlite3
import tarfile
import tempfile
import zipfile
from contextlib import closing, suppress
from pathlib import Path


def _rows(data):
    """A word may lie across two pages of a database."""
    with tempfile.NamedTemporaryFile() as file, suppress(sqlite3.DatabaseError):
        Path(file.name).write_bytes(data)
        with closing(sqlite3.connect(f"file:{file.name}?immutable=1", uri=True)) as connection:
            connection.text_factory = bytes
            names = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage").fetchall()
            for name in (each.decode() for (each,) in names if b"_fts" not in each):
                yield name, repr(connection.execute(f"SELECT * FROM [{name}]").fetchall()).encode()


def in_data(data, pattern, inside=None):
    """Yields the member, the table and the word. For the bytes of a database, the table is None."""
    members = []
    if data.startswith(b"\x1f\x8b\x08"):
        with suppress(EOFError, gzip.BadGzipFile):
            yield from in_data(gzip.decompress(data), pattern, inside)
    elif data.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(io.BytesIO(data)) as packed:
            members = [(name, packed.read(name)) for name in packed.namelist()]
    elif data[257:262] == b"ustar":
        with tarfile.open(fileobj=io.BytesIO(data)) as packed:
            members = [(each.name, packed.extractfile(each).read()) for each in packed if each.isfile()]
    else:
        for table, text in [(None, data), *(_rows(data) if data.startswith(b"SQLite format 3") else ())]:
            yield from ((inside, table, word.decode()) for word in set(re.findall(pattern, text)))
    for name, content in members:
        if name == "rows.jsonl":  # a snapshot's state.db
            for line in content.splitlines():
                table = re.search(rb'"table": ?"(\w+)"', line)
                yield from (
                    ("state.db", table and table[1].decode(), word.decode()) for word in re.findall(pattern, line)
                )
            continue
        yield from in_data(content, pattern, f"{inside}/{name}" if inside else name)


def in_folders(pattern, *folders):
    """The path, the member, the table and the word. A WAL or a journal counts as its database."""
    paths = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    return {
        (re.sub("-(wal|journal)$", "", str(path)), *found)
        for path in paths
        for found in in_data(path.read_bytes(), pattern)
    }


def in_repository(pattern, repository, profile=""):
    """Members below the folder `profile` are named from there."""
    names = [path.name for path in (repository.folder / "snapshots").iterdir() if len(path.name) == 64]
    dumps = (repository.restic("dump", "--no-lock", name, "/") for name in names)
    return {
        (repository.address, inside and inside.removeprefix(f"{profile}/"[1:]), table, word)
        for dump in dumps
        for inside, table, word in in_data(dump, pattern)
    }
