"""After a rebuild, a search index holds what the store's own triggers would have left in it."""

import shutil
from contextlib import closing

import pytest

from tests.support.homes import Home

LONG_OUTPUT = {"role": "tool", "content": "opening " + "filler " * 1500 + "tailword"}
MARK = "(SELECT CAST(value AS INTEGER) FROM state_meta WHERE key = 'fts_tool_full_content_high_water')"
CUT = (
    f"CASE WHEN ROW.role = 'tool' AND ROW.id > COALESCE({MARK}, -1) THEN substr(ROW.content, 1, "
    "8192) ELSE ROW.content END"
)
ODD = "ROW.content || ' Old.X; END ) ''q'' ?0 ' || (1.5 >= 1) || x'41' /* it's; */ || -- a note\n (ROW.role != 'tool')"
EXTERNAL = "content='messages', content_rowid='id'"
LAYOUTS = {
    "cut past a mark": (EXTERNAL, CUT, "1"),
    "contentless": ("content=''", CUT, "1"),
    "some rows only": (EXTERNAL, "ROW.content", "ROW.role <> 'tool'"),
    "odd SQL": ('content = "messages" , content_rowid=id', ODD, "ROW.id NOT IN (2, 3)"),
}


def lay_out(home, options, text, when, then=""):
    """Replace the word index, with its triggers."""
    add = f'INSERT INTO "messages_fts"(rowid, content) VALUES (new.id, {text.replace("ROW", "new")})'
    remove = (
        "INSERT INTO messages_fts(messages_fts, rowid, content) VALUES ('delete', OLD.id, "
        f"{text.replace('ROW', 'OLD')})"
    )
    with closing(home.connect()) as connection:
        connection.executescript(f"""
            DROP TRIGGER messages_fts_insert; DROP TRIGGER messages_fts_delete; DROP TRIGGER messages_fts_update;
            DROP TABLE messages_fts;
            CREATE VIRTUAL TABLE messages_fts USING fts5(content, tool_name, {options});
            CREATE TRIGGER messages_fts_insert AFTER INSERT ON messages WHEN {when.replace("ROW", "new")}
                BEGIN {add}; {then} END;
            CREATE TRIGGER messages_fts_delete AFTER DELETE ON messages WHEN {when.replace("ROW", "old")}
                BEGIN {remove}; END;
            INSERT INTO state_meta SELECT 'fts_tool_full_content_high_water', total(seq) + 1
                FROM sqlite_sequence WHERE name = 'messages';
        """)


def fill(home):
    home.add("whole", 1, messages=[LONG_OUTPUT])
    home.add("cut", 1, messages=["run it", LONG_OUTPUT, "done"])
    home.add("job", 1, source="cron")
    return home.fill(40, 100)


def postings(home):
    with closing(home.connect()) as connection:
        found = {}
        for index in ("messages_fts", "messages_fts_trigram"):
            connection.execute(f"CREATE VIRTUAL TABLE temp.{index}_words USING fts5vocab(main, {index}, instance)")
            found[index] = [
                connection.execute(f"SELECT * FROM {index}_{part}").fetchall() for part in ("words", "docsize")
            ]
        return found


def prune_beside_the_triggers(home, tmp_path, method):
    going = fill(home)
    twin = Home(tmp_path / "twin")
    shutil.copyfile(home.path, twin.path)
    twin.sql("DELETE FROM messages WHERE session_id GLOB 'old*'")
    assert home.ok(check=True)["strategy"]["delete"] == method
    result = home.exactly()
    assert (result["pruned"], result["strategy"]["delete"]) == (len(going), method)
    assert postings(home) == postings(twin)
    assert len(home.ok("info", verify="rehearsal")["verified"]["passed"]) == 2
    report = home.ok("facts", gather_subset="integrity")["integrity"]
    assert report["ok"], report
    return report


def test_on_the_layouts_of_real_hermes(any_home, tmp_path):
    assert not prune_beside_the_triggers(any_home, tmp_path, "rebuild")["indexes_not_compared"]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_where_the_triggers_index_something_else_than_the_content_table(newest, tmp_path, layout):
    lay_out(newest, *LAYOUTS[layout])
    assert not prune_beside_the_triggers(newest, tmp_path, "rebuild")["indexes_not_compared"]
    newest.sql("DELETE FROM messages")
    assert postings(newest)["messages_fts"] == [[], []]


@pytest.mark.parametrize("unknown", ["a second statement", "a trigger on sessions"])
def test_triggers_that_are_not_understood_mean_batches(newest, tmp_path, unknown):
    lay_out(newest, *LAYOUTS["cut past a mark"], then="SELECT 1;" if unknown == "a second statement" else "")
    if unknown == "a trigger on sessions":
        newest.sql(
            "CREATE TRIGGER titles AFTER UPDATE OF title ON sessions BEGIN INSERT INTO messages_fts(content) VALUES "
            "(new.title); END"
        )
    assert prune_beside_the_triggers(newest, tmp_path, "batches")["indexes_not_compared"] == ["messages_fts"]


def test_an_inline_index_whose_trigger_keeps_some_deleted_rows_means_batches(home, tmp_path):
    home.sql("DROP TRIGGER messages_fts_delete")
    home.sql(
        "CREATE TRIGGER messages_fts_delete AFTER DELETE ON messages WHEN old.role <> 'system' "
        "BEGIN DELETE FROM messages_fts WHERE rowid = old.id; END"
    )
    prune_beside_the_triggers(home, tmp_path, "batches")


def test_an_index_that_holds_more_than_its_triggers_will_remove_is_reported_and_a_rebuild_mends_it(newest):
    lay_out(newest, *LAYOUTS["cut past a mark"])
    fill(newest)
    newest.sql("INSERT INTO messages_fts(messages_fts) VALUES ('rebuild')")
    assert newest.search("tailword") == {"whole", "cut"}
    assert list(newest.ok("facts", gather_subset="integrity")["integrity"]["index_faults"]) == ["messages_fts"]
    newest.ok()
    assert newest.search("tailword") == {"whole"} and newest.ok("facts", gather_subset="integrity")["integrity"]["ok"]
