"""`make bench`, or `make bench ONLY="usual live"`. Prints the rows of docs/performance.md."""

import os
import platform
import sqlite3
import sys

from . import (
    agent,
    bulk,
    calls,
    cleanup,
    clustering,
    damage,
    erasing,
    fleet,
    long_chat,
    recall,
    recovery,
    remote,
    reporting,
    reserve,
    space,
)

GROUPS = {"usual": cleanup.usual, "live": cleanup.live, "quick": cleanup.quick, "large": cleanup.large}
GROUPS.update(
    calls=calls.calls,
    whole_commands=calls.whole_commands,
    tenth=space.tenth,
    nights=space.nights,
    thousand_nights=space.thousand_nights,
    quarter=space.quarter,
    full_disk=space.full_disk,
    reserve=reserve.reserve,
    long_chat=long_chat.long_chat,
    health=damage.health,
    salvage=damage.salvage,
    remote=remote.nights,
    remote_memory=remote.memory,
    agent_nights=agent.nights,
    needle=recovery.needle,
    bulk=recovery.bulk,
    small=bulk.small,
    undo=bulk.undo,
    redaction=recovery.redaction,
    erase_search=erasing.search,
    recall=recall.recall,
    status=recall.status,
    fleet=fleet.fleet,
    report=reporting.report,
    duplicates=clustering.duplicates,
    clustering=clustering.clustering,
    embeddings=clustering.embeddings,
)

ON_REQUEST = {"huge": space.huge}  # it needs 60 GB of disk, and about an hour

print(f"{os.cpu_count()} cores, {platform.machine()}, SQLite {sqlite3.sqlite_version}")
for name in sys.argv[1:] or GROUPS:
    for case, figure in {**GROUPS, **ON_REQUEST}[name]():
        print(f"| {case} | {figure} |", flush=True)
