"""The conditions. A trial's name is its kind and its arguments, such as `kill:12` or `room:9:same`."""

import sys
import threading
from contextlib import contextmanager

from plugins.module_utils._engine.config.commands import COMMANDS
from plugins.module_utils._engine.rules.space import strategy
from plugins.module_utils._engine.runtime.copies import archiver
from plugins.module_utils._engine.steps.restore import recount
from tests.support import disks
from tests.support.homes import run
from tests.support.interrupting import at_write, before_each_write

from . import judge
from .judge import LIVE, require, stopped, told
from .play import Play, rehearse
from .scenes import word
from .stage import Harm, apart, die

LIGHT, HEAVY = 1, 4
ACTS = ("append", "retry", "compact")
# Free MiB. Each leaves a command another amount to use, from nothing to enough.
_LEVELS, _LEVELS_GIVING_BACK = (1, 7, 8, 8.5, 9.5, 11, 17), (1, 2.5, 5, 9, 17)
_FORECASTS = {
    strategy: "_REINDEX_KEPT _DROP_ALL _VACUUM_KEPT _UNINDEX_GOING _PER_SESSION _PER_MESSAGE _LEAST_WAL "
    "DISK_PER_BYTE WORKING_ROOM",
    archiver: "_COMPRESSED_SHARE _ENTRY_BYTES",
    recount: "_STORED_PER_BYTE",
}


def _spoil_forecasts(factor):
    """For good, so only in the engine's own process."""

    def scaled(value):
        if isinstance(value, dict):
            return {key: scaled(each) for key, each in value.items()}
        return max(1, round(value * factor)) if isinstance(value, int) and value else value * factor

    engine = [each for name, each in sys.modules.items() if name.startswith("plugins.module_utils._engine.")]
    for module, names in _FORECASTS.items():
        for name in names.split():
            right = getattr(module, name)
            for each in engine:  # also where it is imported by name
                if vars(each).get(name) is right:
                    setattr(each, name, scaled(right))
    shortage = strategy._shortage
    strategy._shortage = lambda needs, *rest, **more: shortage(scaled(dict(needs)), *rest, **more)


@contextmanager
def _lowest_free(disk):
    """Yields a list whose only item is the least free space yet, and a function that looks once more."""
    lowest, over = [disks.free(disk)], threading.Event()
    lock = threading.Lock()

    def look(*_write):
        with lock:
            lowest[0] = min(lowest[0], disks.free(disk))

    def watch():
        while not over.wait(0.001):
            look()

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield lowest, look
    finally:
        over.set()
        thread.join()
        look()


def _play(stage, row, weight=LIGHT, **more):
    rehearse(stage, row, weight)
    return Play(stage, row, weight, **more)


def room(stage, row, megabytes, temp, factor=None):
    """The disk is nearly full, and Hermes is quiet."""
    play = _play(stage, row, HEAVY, temp=temp)
    disks.fill(stage.disk, int(float(megabytes) * 2**20))
    free = disks.free(stage.disk)

    def work():
        if factor:
            _spoil_forecasts(float(factor))
        with _lowest_free(stage.disk) as (lowest, look):
            result = before_each_write(look, play.engine)
        return result, lowest[0]

    result, lowest = apart(work)
    judge.kept_the_reserve(row.command, free, lowest)
    if play.home.path.exists():
        judge.can_be_checkpointed(play.home)
    now, left = play.after_a_run(result, play.judge.start)
    if (left or stopped(result)) and not row.refused:
        judge.names_the_room(result)
    (stage.disk / "ballast").unlink()
    play.end(play.again()[0] if left or stopped(result) else now)


def forecast(stage, row, factor, megabytes):
    """The same, with every forecast that much of what it was."""
    room(stage, row, megabytes, "same", factor)


def busy(stage, row, factor):
    """Hermes appends all the while, and every forecast is that much of what it was."""
    play = _play(stage, row, HEAVY)
    play.hermes.send("keep_appending", LIVE, word(LIVE, "100{}"))
    try:
        result = apart(lambda: _spoil_forecasts(float(factor)) or play.engine())
    finally:
        play.hermes.send("can_lock")
        answer, _free = play.hermes.receive(), play.hermes.receive()
    require("error" not in answer, "no append is lost", answer.get("error"))
    play.judge.appended += answer["value"]
    play.conclude(result)


def kill(stage, row, number):
    """The run is killed before its write of that number."""
    play = _play(stage, row)
    apart(lambda: at_write(int(number), die, play.engine))
    play.after_a_kill()
    play.end(play.again()[0])


def _between_transactions(play, action):
    """Run the engine, with `action` before each transaction. Returns the result, and what the actions returned."""
    returned, harms = [], []

    def notice(kind):
        try:
            if kind == "begin" and not harms and play.hermes.ask("can_lock"):
                returned.append(action(len(returned) + 1))
        except Harm as harm:  # SQLite would swallow it
            harms.append(f"{harm}, before transaction {len(returned) + 1}")

    ended = apart(lambda: (before_each_write(notice, play.engine), returned, harms))
    if ended and ended[2]:
        raise Harm(ended[2][0])
    return ended and ended[:2]


def watch(stage, row):
    """Before each transaction Hermes looks at the conversation, and appends to another."""
    play = _play(stage, row)
    result, appended = _between_transactions(
        play, lambda _number: play.judge.view() or play.append() or play.judge.appended[-1]
    )
    play.judge.appended += appended
    play.conclude(result)


def write(stage, row, act, number):
    """Before that transaction, a client writes under the id of the very conversation."""
    play = _play(stage, row)
    result, acts = _between_transactions(play, lambda at: play.write_under(act) if at == int(number) else None)
    play.judge.client = next(filter(None, acts), None)
    play.conclude(result)


def abandon(stage, row, act, number):
    """The run is killed before that transaction. Then a client writes under the id, or another command runs."""
    play = _play(stage, row)
    _between_transactions(play, lambda at: at == int(number) and die())
    halves = play.after_a_kill().rowless()
    if act in ACTS:
        play.judge.client = play.write_under(act)
    else:
        result = apart(lambda: run(act, [play.home], max_lock=play.options["max_lock"])["stores"][0])
        now, goal = play.judge.store(play.home), rehearse(stage, row, LIGHT).goal
        for name in halves:
            ended = (name in now.sessions, now.turns.get(name)) == (name in goal.sessions, goal.turns.get(name))
            require(ended and not stopped(result), "the next command finishes the work", told(result))
    play.end(play.again()[0])


KINDS = {each.__name__: each for each in (room, forecast, busy, kill, watch, write, abandon)}


def trials_of(stage, row):
    """The names of all the row's trials."""
    writes = rehearse(stage, row, LIGHT).writes
    levels = _LEVELS_GIVING_BACK if row.command in judge.GIVING_BACK else _LEVELS
    levels = (1, 9.5) if row.refused else levels
    temps = ("same", "other") if "temp_dir" in COMMANDS[row.command].options else ("same",)
    boundaries = range(1, [kind for kind, _differs in writes].count("begin") + 1)
    names = [f"room:{level}:{temp}" for level in levels for temp in temps]
    names += [f"forecast:0.2:{level}" for level in levels[-4:]] + [f"forecast:5:{levels[-1]}"]
    names += [f"kill:{number}" for number, (_kind, differs) in enumerate(writes, 1) if differs]
    if row.held and not row.refused:
        names += ["watch", "busy:0.2", "busy:5"]
    if row.target:
        names += [f"write:{act}:{number}" for act in ACTS for number in boundaries]
    if row.sliced:
        names += [f"abandon:{act}:{number}" for act in (*ACTS, "close") for number in boundaries]
    return names


def play_trial(stage, row, name):
    kind, *arguments = name.split(":")
    KINDS[kind](stage, row, *arguments)
