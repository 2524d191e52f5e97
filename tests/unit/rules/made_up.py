"""Sessions, snapshots and settings that come from no database."""

from plugins.module_utils._engine.config.commands import read_settings
from plugins.module_utils._engine.model.sessions import Conversation, Guards, Session, Snapshot

DAY = 86400
NOW = 1780272000.0  # 2026-06-01


def session(name, idle=100, open=False, **columns):
    """`idle` is days before NOW."""
    last = NOW - idle * DAY
    ending = {} if open else {"ended_at": last, "end_reason": "cli_close"}
    return Session(
        name, **{"source": "cli", "started_at": last - 60, "last_active": last, "messages": 2, **ending, **columns}
    )


def conversation(*members, owner=None):
    return Conversation(members, owner)


def by_id(sessions):
    return {each.id: each for each in sessions}


def snapshot(*sessions, guards=None, **rest):
    return Snapshot("default", by_id(sessions), guards or Guards({}), **rest)


def settings(command="maintain", **options):
    return read_settings(command, options)
