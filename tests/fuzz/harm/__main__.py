"""Play trials: `python -m tests.fuzz.harm [ROW[/TRIAL]...]`, all by default. Both may be globs. It needs root."""

import signal
import sqlite3
import sys
import time
from collections import Counter
from fnmatch import fnmatchcase

from .stage import Harm, staged
from .table import ROWS
from .trials import play_trial, trials_of


def _chosen(stage, row, patterns):
    """A trial that is named in full is played even if it is not among the usual ones."""
    globs = [each for each in patterns if set(each) & set("*?[")]
    usual = trials_of(stage, row) if globs else []
    return [name for name in usual if any(fnmatchcase(name, each) for each in globs)] + [
        each for each in patterns if each not in globs
    ]


def _report(row, name, error):
    print(f"{error!s:.600}\n    python -m tests.fuzz.harm {row.name}{name and '/'}{name}", flush=True)


def main(arguments):
    wanted = [each.partition("/")[::2] for each in arguments or ["*"]]
    if unknown := [rows for rows, _trials in wanted if not any(fnmatchcase(row.name, rows) for row in ROWS)]:
        return f"There is no row {unknown[0]}. The rows are {', '.join(row.name for row in ROWS)}."
    played, failed = Counter(), Counter()
    with staged() as stage:
        for row in ROWS:
            patterns = [trials or "*" for rows, trials in wanted if fnmatchcase(row.name, rows)]
            began = time.monotonic()
            try:
                names = _chosen(stage, row, patterns)
            except (Harm, sqlite3.Error) as error:
                names = []
                played["undisturbed"] += 1
                failed["undisturbed"] += 1
                _report(row, "", error)
            for name in names:
                kind = name.partition(":")[0]
                played[kind] += 1
                try:
                    play_trial(stage, row, name)
                except (Harm, sqlite3.Error) as error:
                    failed[kind] += 1
                    _report(row, name, error)
            if names:
                print(f"{row.name}: {len(names)} trials in {time.monotonic() - began:.0f} s", flush=True)
    print("harm, failed of played:", ", ".join(f"{kind} {failed[kind]} of {count}" for kind, count in played.items()))
    return bool(failed) or not played


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the disks are unmounted
    sys.exit(main(sys.argv[1:]))
