"""Damage of the kinds that SQLite reads through without an error."""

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
