"""The course that all trials share: set the scene, run the command, judge, run it again, and judge the end."""

from contextlib import suppress
from functools import reduce
from typing import NamedTuple

from plugins.module_utils._engine.config.commands import COMMANDS
from tests.support.homes import run
from tests.support.interrupting import before_each_write

from . import judge
from .judge import LIVE, Judge, require, stopped, told
from .scenes import word
from .stage import apart


class Rehearsal(NamedTuple):
    """What an undisturbed run does."""

    writes: list  # the kind of each, and whether a kill before it leaves other files than one before the last
    goal: judge.Contents
    result: dict


class Play:
    """One row on its freshly set scene."""

    def __init__(self, stage, row, weight, temp="other"):
        stage.set(row.scene, weight)
        self.stage, self.row, self.weight, self.home, self.hermes = stage, row, weight, stage.home, stage.hermes
        self.options = dict(row.settings(self.home))
        self.row = row = row._replace(options=dict(self.options))
        if "temp_dir" in COMMANDS[row.command].options:
            self.options["temp_dir"] = str((stage.disk if temp == "same" else stage.other) / "temp")
        self.judge, self.open = Judge(stage, row), False
        if row.held:
            self.start_hermes()
            self.append()

    def start_hermes(self):
        self.hermes.ask("open", str(self.home.path))
        self.open = True

    def stop_hermes(self):
        self.hermes.ask("close")
        self.open = False

    def append(self, even_before_a_rebuild=False):
        """A rebuild overwrites no conversation, so there Hermes says nothing until the end."""
        if self.row.command != "rebuild" or even_before_a_rebuild:
            said = word(LIVE, len(self.judge.appended))
            self.hermes.ask("append", LIVE, said)
            self.judge.appended.append(said)

    def engine(self):
        whole = run(self.row.command, [self.home], **self.options)
        return (whole.get("stores") or [{"status": "failed", "reason": whole.get("msg")}])[0]

    def write_under(self, act):
        return self.hermes.ask("write_under", self.row.target, act, word("client", 0))

    def after_a_kill(self):
        """Where Hermes is not running, the next run must find the files as the kill left them."""
        if not self.open:
            return self.judge.store(self.stage.copy_of_the_store())
        self.judge.view()
        self.append()
        return self.judge.store(self.home)

    def after_a_run(self, result, before=None):
        """Returns the contents, and what is left to do."""
        require(self.home.path.exists() or not self.judge.had_store, "state.db exists")
        if self.open:
            self.judge.view()
            self.append()
        elif self.judge.had_store and self.row.command != "rebuild":
            self.start_hermes()
            self.append()
            self.stop_hermes()
        now = self.judge.store(self.home)
        self.judge.result(result, now, before)
        usual = self.stage.rehearsals.get((self.row.name, self.weight))
        left = self.judge.left_to_do(now, usual.goal if usual else now)
        if left and not stopped(result) and not self.judge.client:
            spared, usually = (sum(each.get("spared", {}).values()) for each in (result, usual.result if usual else {}))
            require(result["warnings"] or spared > usually, "the truth", f"it says ok and no more, but {left}")
        return now, left

    def again(self):
        """With nothing in its way, the same command finishes the job."""
        if self.row.refused:
            self.stop_hermes()
        result = apart(self.engine)
        now, left = self.after_a_run(result)
        # A merge takes several conversations or none, and one that diverged fails a restore.
        if not (self.judge.client and (self.row.command == "compact" or self.judge.diverged)):
            require(not left, "the next run finishes", f"{left}; {told(result)}")
            require(not stopped(result) or self.judge.client, "the next run finishes", told(result))
        return now, result

    def end(self, now):
        if self.judge.client:
            self.judge.written_under(now)
        self.judge.finished(now)
        if not self.open:
            self.start_hermes()
        self.append(even_before_a_rebuild=True)
        last = self.judge.appended[-1]
        seen = self.hermes.ask("look", LIVE, [last])
        require(seen["listed"] and seen["found"] and seen["resumed"][-1] == last, "Hermes works", seen)

    def conclude(self, result):
        """After a run that came to its end."""
        now, left = self.after_a_run(result, self.judge.start)
        if left or stopped(result) or self.judge.client:
            now, _result = self.again()
        self.end(now)


def _with_its_writes(play):
    """Many writes leave a killed run's files as they were: a sync, an unlink of nothing, or the note of progress."""
    writes, earlier = [], None

    def notice(kind):
        nonlocal earlier
        files = {}
        for path in play.stage.disk.rglob("*"):
            if "progress" not in path.name and not path.name.endswith("-shm"):
                with suppress(FileNotFoundError):  # restic's come and go
                    status = path.stat()
                    files[path] = path.is_file() and (status.st_ino, status.st_size, status.st_blocks)
        in_place = writes and writes[-1][0] in ("commit", "vacuum", "incremental_vacuum", "wal_checkpoint", "backup")
        writes.append((kind, bool(in_place) or files != earlier))
        earlier = files

    return before_each_write(notice, play.engine), writes


def rehearse(stage, row, weight):
    """Play the row undisturbed, once. It must take the path that it is in the table for."""
    if (row.name, weight) not in stage.rehearsals:
        play = Play(stage, row, weight)
        result, writes = apart(lambda: _with_its_writes(play))
        if row.refused:
            require(stopped(result) or result.get("needs_window"), "a held store is refused", told(result))
            play.stop_hermes()
            result = apart(play.engine)
        require(not stopped(result), "an undisturbed run succeeds", told(result))
        for path, wanted in row.shows.items():
            found = reduce(lambda it, key: it[int(key)] if key.isdigit() else it.get(key, {}), path.split("."), result)
            require(found == wanted, "the row takes its path", f"{path} is {found!r}; {told(result)}")
        now, left = play.after_a_run(result, play.judge.start)
        require(not left, "an undisturbed run succeeds", left)
        play.end(now)
        stage.rehearsals[row.name, weight] = Rehearsal(writes, now, result)
    return stage.rehearsals[row.name, weight]
