"""The homes that trials start from. Every message has a word of its own, which names its session and its place there.

A scene fills an empty home. Its `weight` is 1 where only the order of writes matters, and more where their size does.
"""

import json
import os
import re
import shutil
import sqlite3
from contextlib import closing

from tests.support import damage
from tests.support.holders import holding
from tests.support.homes import DAY, NOW, noise
from tests.support.remotes import Repository
from tests.support.tasks import OTHERS, PHOTOS

WORD = re.compile(r"\bzq([a-z0-9]+)zq\d+\b")
SLICING = {"max_lock": 0.5}  # at which `long` is too large for one transaction
MERGING = {"similarity": 0.5}  # since the words of their own set the conversations apart
MEMORY = "The user lives on Spitsbergen."
SETTINGS = "model: mine  # as it was\n"
CLUTTER = [f"logs/agent.log.{number}" for number in (1, 2)] + ["cache/images/img_1.png"]


def word(session, number):
    return f"zq{session}zq{number}"


def _chat(home, name, idle, weight, turns=4, size=300, **columns):
    """Most of the weight is in the prompt, which is quick to write since it is not indexed."""
    said = [f"{word(name, number)} {noise(word(name, number), size * weight)}" for number in range(turns)]
    home.add(name, idle, messages=said, system_prompt=noise(name, 25_000 * (weight - 1)), **columns)


def _chats(home, weight, old, new):
    for number in range(old):
        _chat(home, f"old{number}", 100 + number, weight)
    for number in range(new):
        _chat(home, f"new{number}", 1, weight, title=f"Chat {number}")


def _script(home):
    """Note each conversation as it is when whole, before any run of ours."""
    said = {}
    for session, content in home.sql("SELECT session_id, content FROM messages WHERE active ORDER BY id"):
        said.setdefault(session, []).append(WORD.search(content)[0])
    (home.folder.parent / "script.json").write_text(json.dumps(said))


def _earlier(home, command, **options):
    assert home.ok(command, run_id="earlier", now=NOW - 60, **options)["changed"]


def mostly_old(home, weight):
    _chats(home, weight, old=8, new=4)
    _chat(home, "zombie", 3, weight, open=True)
    home.write("sessions/old1.jsonl", "a transcript")
    _script(home)


def recalling(home, weight):
    """With the plugin and an index, and more to prune."""
    mostly_old(home, weight)
    home.write("config.yaml", SETTINGS)
    _earlier(home, "maintain", recall=True, prune_after=104)


def mostly_new(home, weight):
    _chats(home, weight, old=3, new=12)
    _script(home)


def incremental(home, weight):
    home.sql("PRAGMA journal_mode = DELETE")
    with home.connect() as connection:
        connection.executescript("PRAGMA auto_vacuum = INCREMENTAL; VACUUM; PRAGMA journal_mode = WAL")
    connection.close()
    mostly_new(home, weight)


def one_long(home, weight):
    _chat(home, "long", 100, 1, turns=60, size=2000 + 1000 * weight)
    _chats(home, weight, old=0, new=3)
    for number in range(3, 8):  # enough stays that the index is not simply built again
        home.add(f"new{number}", 1, messages=[word(f"new{number}", 0)], system_prompt=noise("p", 70_000 * weight))
    _script(home)


def bulky(home, weight):
    for name in ("bulky0", "bulky1"):
        turns = [{"content": word(name, number)} for number in range(8)]
        for number in range(1, 8, 2):
            turns[number]["reasoning"] = f"{noise(word(name, number), 3000 * weight**2)} {word(name, 100 + number)}"
        home.add(name, 20, messages=turns)
    _chats(home, weight, old=0, new=3)
    _script(home)


def compacted(home, weight):
    """As after Hermes has compacted a chat in place six times."""
    _chat(home, "chat", 1, weight, turns=6, size=1500)
    columns = ", ".join(sorted(set(home.columns("messages")) - {"id", "active", "compacted"}))
    for _time in range(6):
        home.sql("UPDATE messages SET active = 0, compacted = 1")
        home.sql(f"INSERT INTO messages({columns}) SELECT {columns} FROM messages ORDER BY id LIMIT 6")
    _chats(home, weight, old=0, new=3)
    _script(home)


def orphaned(home, weight):
    _chat(home, "orphan", 100, weight, turns=20, size=1000)
    home.sql("DELETE FROM sessions")
    _chats(home, weight, old=0, new=3)
    _script(home)


def repetitive(home, weight):
    """One task three times. Each has its own word in another place, or they would be one form filled in three ways."""
    task = [" ".join(each) for each in zip(*PHOTOS)]
    for prefix, tasks in (("photos", [task] * 3), ("other", OTHERS)):
        for number, turns in enumerate(tasks):
            name = f"{prefix}{number}"
            split = [text.split() for text in turns]
            said = [
                " ".join([*text[: 4 * number], word(name, at), *text[4 * number :]]) for at, text in enumerate(split)
            ]
            home.add(name, 7 - number, messages=said, system_prompt=noise(name, 100_000 * (weight - 1)))
    _script(home)


def bloated(home, weight):
    """The free pages come first in the file, so a VACUUM moves every row onto them."""
    home.sql("CREATE TABLE filler AS SELECT randomblob(?)", 1_500_000 * weight)
    mostly_old(home, weight)
    home.sql("DROP TABLE filler")


def punched(home, weight):
    bloated(home, weight)
    home.sql("CREATE TABLE filler AS SELECT randomblob(?)", 1_500_000 * weight)
    home.sql("CREATE TABLE extra AS SELECT randomblob(?)", 400_000 * weight)
    home.sql("DROP TABLE filler")
    with holding(home):
        _earlier(home, "vacuum", max_lock=0.001, backup=False)
    assert home.path.stat().st_blocks * 512 < home.path.stat().st_size - 1_000_000 * weight


def cluttered(home, weight):
    mostly_new(home, weight)
    for name in CLUTTER:
        os.utime(home.write(name, "x" * 5000), (NOW - 60 * DAY,) * 2)


def with_a_remote(home, weight):
    mostly_old(home, weight)
    Repository(home.folder.parent / "repository")


def with_an_agent(home, weight):
    with_a_remote(home, weight)
    home.write("memories/MEMORY.md", MEMORY)
    with closing(sqlite3.connect(home.folder / "kanban.db")) as board, board:
        board.execute("CREATE TABLE tasks AS SELECT ? AS body", (noise("task", 50_000 * weight),))


def with_a_snapshot(home, weight):
    """After which the agent has overwritten its memory."""
    with_an_agent(home, weight)
    _earlier(home, "backup", remote=Repository(home.folder.parent / "repository", empty=False).remote())
    home.write("memories/MEMORY.md", "overwritten")


def with_a_backup(home, weight):
    mostly_old(home, weight)
    _earlier(home, "backup")
    home.sql("UPDATE sessions SET title = 'Renamed' WHERE id = 'new0'")


def pruned(home, weight):
    """With no free pages, so that what comes back takes new room."""
    mostly_old(home, weight)
    _earlier(home, "maintain", vacuum="always")
    _chat(home, "since", 0.5, 1)
    script = home.folder.parent / "script.json"
    script.write_text(json.dumps({**json.loads(script.read_text()), "since": [word("since", at) for at in range(4)]}))


def long_pruned(home, weight):
    one_long(home, weight)
    _earlier(home, "maintain", vacuum="always", backup=False)


def slimmed(home, weight):
    bulky(home, weight)
    _earlier(home, "maintain", retention=[{"name": "all", "match": {"source": "cli"}, "slim_after": "10d"}])


def trimmed(home, weight):
    compacted(home, weight)
    _earlier(home, "maintain", compacted_copies="remove")


def merged(home, weight):
    repetitive(home, weight)
    _earlier(home, "compact", **MERGING)


def shared_folders(home):
    return {name: str(home.folder.parent / name) for name in ("backup_dir", "archive_dir")}


def gone(home, weight):
    mostly_old(home, weight)
    _earlier(home, "backup", backup_dir=shared_folders(home)["backup_dir"])
    shutil.rmtree(home.folder)


def begun_anew(home, weight):
    gone(home, weight)
    type(home)(home.folder)


# Hermes can append to each of the damaged stores, and their conversations can be read.


def unsearchable(home, weight):
    _chat(home, "long", 100, 1, turns=20, size=1000 * weight)
    mostly_old(home, weight)
    for index in ("messages_fts", "messages_fts_trigram"):
        home.sql(f"DELETE FROM {index}")


def leaking(home, weight):
    mostly_old(home, weight)
    home.sql("CREATE TABLE extra AS SELECT randomblob(20000)")
    damage.edit_schema("DELETE FROM sqlite_master WHERE name = 'extra'")(home)


def torn(home, weight):
    mostly_old(home, weight)
    home.sql("CREATE TABLE extra AS SELECT id, zeroblob(1000) FROM sessions")
    damage.overwrite(home, damage.pages_of(home, "extra")[1][1])
