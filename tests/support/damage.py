"""Damage of the kinds that SQLite reads through without an error."""

import random
import struct
from contextlib import closing, contextmanager


def _rewrite_schema(home, statement, *parameters):
    with closing(home.connect()) as connection:
        connection.execute("PRAGMA writable_schema = ON")
        connection.execute(statement, parameters)


@contextmanager
def unindexed(home, table):
    """Rows that the body adds to the table are missing from its named indexes."""
    indexes = home.sql("SELECT * FROM sqlite_master WHERE type = 'index' AND tbl_name = ? AND sql NOT NULL", table)
    assert indexes
    for index in indexes:
        _rewrite_schema(home, "DELETE FROM sqlite_master WHERE name = ?", index[1])
    yield
    for index in indexes:
        _rewrite_schema(home, "INSERT INTO sqlite_master VALUES (?, ?, ?, ?, ?)", *index)


@contextmanager
def lost_write(home, tree):
    """What the body writes to a table or index of one page never reaches the disk."""
    ((root, size),) = home.sql("SELECT rootpage, page_size FROM sqlite_master, pragma_page_size WHERE name = ?", tree)
    page = home.path.read_bytes()[(root - 1) * size : root * size]
    yield
    with home.path.open("r+b") as file:
        file.seek((root - 1) * size)
        file.write(page)


def free_a_page_in_use(home):
    """The freelist names the root of messages in place of one of its own pages, so each tree is sound by itself."""
    home.sql("CREATE TABLE filler AS SELECT zeroblob(40000)")
    home.sql("DROP TABLE filler")
    ((root, size),) = home.sql(
        "SELECT rootpage, page_size FROM sqlite_master, pragma_page_size WHERE name = 'messages'"
    )
    trunk = int.from_bytes(home.path.read_bytes()[32:36], "big")
    with home.path.open("r+b") as file:
        file.seek((trunk - 1) * size + 8)
        file.write(root.to_bytes(4, "big"))


def pages_of(home, tree):
    """The interior pages and the leaves of a table's tree, each in order."""
    ((root, size),) = home.sql("SELECT rootpage, page_size FROM sqlite_master, pragma_page_size WHERE name = ?", tree)
    data, interior, leaves = home.path.read_bytes(), [], []

    def visit(number):
        page = data[(number - 1) * size : number * size]
        (interior if page[0] < 10 else leaves).append(number)
        if page[0] < 10:
            places = struct.unpack_from(f">{int.from_bytes(page[3:5], 'big')}H", page, 12)
            for at in (*places, 8):
                visit(int.from_bytes(page[at : at + 4], "big"))

    visit(root)
    return interior, leaves


def overwrite(home, page, seed=0, length=4096):
    with home.path.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(random.Random(seed).randbytes(length))


def edit_schema(statement):
    return lambda home: _rewrite_schema(home, statement)
