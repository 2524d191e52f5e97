"""Clustering: its accuracy, and its cost at size."""

import sqlite3
from contextlib import closing

from tests.support import labelled

from .bench import LARGE, USUAL, copy_of, ours


def clustering():
    for label, score in (
        ("plain, for tuning", labelled.score(labelled.PLAIN)),
        ("hard, for tuning", labelled.score(labelled.HARD)),
        ("held out", labelled.score(labelled.HELD_OUT)),
        ("held out, at a similarity of 0.7", labelled.score(labelled.HELD_OUT, 0.7)),
    ):
        figure = (
            f"precision {score.precision:.3f} ({score.wrong} wrong pairs); "
            f"recall {score.recall:.3f} ({score.right} of {score.right + score.missed})"
        )
        yield f"{score.conversations} conversations, {label}", figure
    small, large = (_cost(sessions) for sessions in (USUAL, LARGE))
    yield (
        f"Clustering {LARGE:,} sessions against {USUAL:,}",
        f"{large['seconds']:.0f} s and {large['peak']:.0f} MB: {large['seconds'] / small['seconds']:.1f}× the time",
    )


def _cost(sessions):
    """Cron runs would be passed over, so all sessions are made to look like chats."""
    with copy_of(sessions) as home:
        with closing(sqlite3.connect(home / "state.db")) as store, store:
            store.execute("DROP TRIGGER messages_fts_update")
            store.execute("DROP TRIGGER messages_fts_trigram_update")
            store.execute("UPDATE messages SET session_id = 'x' || substr(session_id, 2) WHERE session_id LIKE 'cron%'")
            store.execute("UPDATE sessions SET source = 'cli', id = 'x' || substr(id, 2) WHERE id LIKE 'cron%'")
        return ours(home, "info", clusters=True)
