"""`make bench`, or `make bench ONLY="usual live"`. Prints the rows of docs/performance.md."""

import os
import platform
import sqlite3
import sys

from . import cleanup, clustering, fleet, long_chat, recovery, reporting

GROUPS = {"usual": cleanup.usual, "live": cleanup.live, "quick": cleanup.quick, "large": cleanup.large}
GROUPS.update(
    long_chat=long_chat.long_chat,
    needle=recovery.needle,
    bulk=recovery.bulk,
    redaction=recovery.redaction,
    fleet=fleet.fleet,
    report=reporting.report,
    clustering=clustering.clustering,
)

print(f"{os.cpu_count()} cores, {platform.machine()}, SQLite {sqlite3.sqlite_version}")
for name in sys.argv[1:] or GROUPS:
    for case, figure in GROUPS[name]():
        print(f"| {case} | {figure} |", flush=True)
