"""Every command that writes, with a row for each way in which it does."""

import os
import sqlite3
from contextlib import closing
from typing import Any, Callable, NamedTuple, Optional

from plugins.module_utils._engine.store.hermes.plugin import NAME
from tests.support.remotes import Repository

from . import scenes
from .scenes import SLICING, WORD


class Row(NamedTuple):
    name: str
    command: str
    scene: Callable
    options: Any = None  # or what makes them from the home
    shows: Any = None  # what an undisturbed run's result has, so that the row is known to take its path
    done: Callable = lambda home: True  # what must hold in the end, besides the rows being as after such a run
    target: Optional[str] = None  # the conversation that Hermes writes under
    held: bool = True  # or Hermes starts only afterwards
    refused: bool = False  # until Hermes has stopped
    forfeits: tuple = ()  # sessions that go with no archive
    sliced: bool = False

    def settings(self, home):
        return self.options(home) if callable(self.options) else self.options or {}


def _both(row, **while_held):
    return [row._replace(**while_held), row._replace(name=f"{row.name}-idle", held=False, target=None)]


def _repository(home):
    return Repository(home.folder.parent / "repository", empty=False)


def _remote(home):
    return {"remote": _repository(home).remote()}


def _is_sent(home):
    return bool(_repository(home).halves("part=files"))


def _has_both_memories(home):
    texts = {path.read_text() for path in home.folder.glob("memories/MEMORY.md.before-restore-*")}
    return (home.folder / "memories/MEMORY.md").read_text() == scenes.MEMORY and texts == {"overwritten"}


def _has_a_new_backup(home):
    with closing(sqlite3.connect(home.path)) as store:
        sessions = store.execute("SELECT id, title FROM sessions WHERE id != 'live' ORDER BY id").fetchall()
    for path in home.backups():
        with closing(sqlite3.connect(f"file:{path}?immutable=1", uri=True)) as backup:
            if backup.execute("SELECT id, title FROM sessions WHERE id != 'live' ORDER BY id").fetchall() == sessions:
                return True
    return False


def _is_small(home):
    """Free pages take no more than a little of the disk, at the latest after Hermes's next checkpoint."""
    home.sql("PRAGMA wal_checkpoint(PASSIVE)")
    ((used,),) = home.sql(
        "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, "
        "pragma_page_size"
    )
    return home.path.stat().st_blocks * 512 < used + 500_000


def _is_exported(home):
    text = "".join(path.read_text() for path in home.folder.glob("session-exports/**/[!.]*.jsonl"))
    return {f"old{number}" for number in range(8)} <= set(WORD.findall(text))


def _is_indexed(home):
    page = home.folder / "maintenance/memory-index.md"
    return page.exists() and "photos0" in page.read_text()


def _has_recall(wanted):
    def check(home):
        settings, names = home.folder / "config.yaml", ("maintenance/recall.pyz", f"plugins/{NAME}/__init__.py")
        text = settings.read_text() if settings.exists() else ""
        states = {NAME in text, *((home.folder / each).exists() for each in names)}
        return states == {wanted} and (wanted or text.startswith(scenes.SETTINGS))

    return check


def _is_tidy(home):
    return not any((home.folder / name).exists() for name in scenes.CLUTTER)


def _is_nowhere(name):
    def check(home):
        copies = [path.read_bytes() for path in home.backups()]
        return not any(f"zq{name}zq".encode() in each for each in copies)

    return check


def _from_folders(home):
    return {"from_host": os.uname().nodename, **scenes.shared_folders(home)}


def _backup(home):
    return str(home.backups()[0])


_SLIM = {"retention": [{"name": "all", "match": {"source": "cli"}, "slim_after": "10d"}]}
_LONG = {"match": {"ids": ["long"]}, "backup": False, **SLICING}
_UNDO = {"run": "earlier"}

ROWS = [
    *_both(Row("maintain-rebuild", "maintain", scenes.mostly_old, {}, {"strategy.delete": "rebuild"}, target="old0")),
    Row("maintain-batches", "maintain", scenes.incremental, {}, {"strategy.delete": "batches"}, target="old0"),
    Row("maintain-slices", "maintain", scenes.one_long, SLICING, {"pruned": 1}, target="long", sliced=True),
    Row("maintain-slim", "maintain", scenes.bulky, _SLIM, {"slimmed": 2}, target="bulky0"),
    Row("maintain-trim", "maintain", scenes.compacted, {"compacted_copies": "remove"}, {"trimmed": 1}, target="chat"),
    Row("maintain-orphans", "maintain", scenes.orphaned, {"orphans": "remove"}, {"orphans_removed.messages": 20}),
    Row("maintain-punched", "maintain", scenes.punched, {"backup": False}, {"strategy.vacuum": "full"}),
    Row("maintain-remote", "maintain", scenes.with_a_remote, _remote, {"remote.sent": True}, _is_sent),
    Row("maintain-indexed", "maintain", scenes.recalling, {}, {"pruned": 5}, target="old0"),
    Row("recall", "recall", scenes.pruned, {"recall": True}, {"recall": True}, _has_recall(True)),
    Row("uninstall", "uninstall", scenes.recalling, {}, {"recall": False}, _has_recall(False)),
    Row("close", "close", scenes.mostly_old, {}, {"closed": 1}, target="zombie"),
    Row("prune", "prune", scenes.mostly_new, {"older_than": 90}, {"pruned": 3}, target="old0"),
    Row(
        "prune-slices-unarchived",
        "prune",
        scenes.one_long,
        {**_LONG, "archive": False},
        {"pruned": 1},
        target="long",
        forfeits=("long",),
        sliced=True,
    ),
    Row("archive-copy", "archive", scenes.mostly_old, {"older_than": 90}, {"archived": 8}),
    Row("archive-move", "archive", scenes.mostly_old, {"older_than": 90, "action": "move"}, {"pruned": 8}),
    Row("archive-hide", "archive", scenes.mostly_old, {"older_than": 90, "action": "hide"}, {"hidden": 8}),
    *_both(Row("vacuum", "vacuum", scenes.bloated, {}, {"strategy.vacuum": "full"}, _is_small)),
    Row("vacuum-punch", "vacuum", scenes.bloated, {"max_lock": 0.001}, {"strategy.vacuum": "punch"}, _is_small),
    Row("tidy", "tidy", scenes.cluttered, {"older_than": 30}, {"changed": True}, _is_tidy),
    Row("backup", "backup", scenes.with_a_backup, {"backup_count": 1}, {"changed": True}, _has_a_new_backup),
    Row("backup-remote", "backup", scenes.with_a_remote, _remote, {"remote.sent": True}, _is_sent),
    Row("backup-agent-remote", "backup", scenes.with_an_agent, _remote, {"remote.sent": True}, _is_sent),
    Row("verify", "verify", scenes.with_a_backup, {}, {"verified.faults": []}),
    Row("verify-remote", "verify", scenes.with_a_snapshot, _remote, {"verified.faults": []}),
    Row(
        "restore-files-remote",
        "restore",
        scenes.with_a_snapshot,
        lambda home: {**_remote(home), "files": ["memories"]},
        {"changed": True},
        _has_both_memories,
    ),
    *_both(Row("restore-run", "restore", scenes.pruned, _UNDO, {"restored": 8}, target="old0")),
    Row("restore-ids", "restore", scenes.pruned, {"ids": ["old0", "old1"]}, {"restored": 2}, target="old0"),
    Row(
        "restore-src",
        "restore",
        scenes.pruned,
        lambda home: {"src": _backup(home), "ids": [f"old{number}" for number in range(8)]},
        {"restored": 8},
        target="old0",
    ),
    Row(
        "restore-slices",
        "restore",
        scenes.long_pruned,
        {**_UNDO, **SLICING},
        {"restored": 1},
        target="long",
        sliced=True,
    ),
    Row("restore-slimmed", "restore", scenes.slimmed, _UNDO, {"unslimmed": 2}, target="bulky0"),
    Row("restore-trimmed", "restore", scenes.trimmed, _UNDO, {"untrimmed": 1}, target="chat"),
    Row("restore-merged", "restore", scenes.merged, _UNDO, {"restored": 3}),
    *_both(
        Row("restore-database", "restore", scenes.pruned, lambda home: {"database": _backup(home)}, {"changed": True}),
        refused=True,
    ),
    Row("rebuild-no-store", "rebuild", scenes.gone, _from_folders, {"changed": True}, held=False),
    *_both(Row("rebuild", "rebuild", scenes.begun_anew, _from_folders, {"changed": True}), refused=True),
    *_both(Row("repair-in-place", "repair", scenes.unsearchable, {}, {"repairs.0.step": "rebuild_search_index"})),
    *_both(Row("repair-new-file", "repair", scenes.leaking, {}, {"repairs.0.step": "rewrite"}), refused=True),
    *_both(
        Row("repair-salvage", "repair", scenes.torn, {"salvage": True}, {"repairs.0.step": "salvage"}), refused=True
    ),
    *_both(
        Row(
            "erase",
            "erase",
            scenes.with_a_backup,
            {"match": {"ids": ["old0"]}, "copies": "erase"},
            {"erased": 1},
            _is_nowhere("old0"),
            target="old0",
            forfeits=("old0",),
        )
    ),
    Row(
        "erase-slices",
        "erase",
        scenes.one_long,
        {"match": {"ids": ["long"]}, **SLICING},
        {"erased": 1},
        target="long",
        forfeits=("long",),
        sliced=True,
    ),
    Row("compact", "compact", scenes.repetitive, scenes.MERGING, {"merged": 3}, target="photos0"),
    Row("retitle", "retitle", scenes.repetitive, {}, {"retitled": 5}, target="photos0"),
    Row("dream", "dream", scenes.repetitive, {}, {"indexed": 5}, _is_indexed),
    Row("export", "export", scenes.mostly_old, {"older_than": 90}, {"exported": 8}, _is_exported),
]
BY_NAME = {row.name: row for row in ROWS}
