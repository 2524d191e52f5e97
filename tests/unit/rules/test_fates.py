"""What becomes of each conversation of one snapshot under many policies, against tests/data/golden/fates.golden.

After a change that is meant, rewrite the file with UPDATE_GOLDEN=1 and read its diff.
"""

import os
from dataclasses import replace
from pathlib import Path

import pytest

from plugins.module_utils._engine.model.errors import Refusal
from plugins.module_utils._engine.model.sessions import Guards, Marks
from plugins.module_utils._engine.rules.retention.planning import (
    check_delete_limit,
    plan_archive,
    plan_close,
    plan_export,
    plan_maintain,
    plan_prune,
)
from tests.unit.rules.made_up import DAY, NOW, session, settings, snapshot

GOLDEN = Path(__file__).parents[2] / "data/golden/fates.golden"
SESSIONS = [
    session("old"),
    session("just_due", 90),
    session("nearly_due", 89.9),
    session("month", 30, title="Budget"),
    session("active", 0.01),
    session("zombie", 3, open=True),
    session("old_zombie", 200, open=True),
    session("desk", 200, open=True, source="desktop"),
    session("pinned", pinned=True),
    session("routed", source="telegram"),
    session("chat", 95, source="telegram"),
    session("shelved", archived=True),
    session("hidden_by_us", archived=True),
    session("restored"),
    session("undated", last_active=None),
    session("keyed", keyed=True),
    session("admitted", 3, admitted=True),
    session("root", 300, end_reason="compression", cwd="/hr"),
    session("tip", 20, parent="root", cwd="/work"),
    session("helper", 250, parent="root", delegate_from="root", source="subagent"),
    *(session(f"cron_{job}_2026010{run}_000000", 12 - run, source="cron") for job in "ab" for run in (1, 2)),
]
SNAPSHOT = snapshot(
    *SESSIONS,
    guards=Guards({"routed": "routed"}),
    marks=Marks({"restored": NOW - 5 * DAY}, frozenset({"hidden_by_us"})),
    sizes={each.id: 1000 for each in SESSIONS},
    bulky={"month": 800, "pinned": 800},
)
CLI, CRON, HR = {"source": "cli"}, {"source": "cron"}, {"cwd": "/hr"}
PLANNERS = {
    "maintain": plan_maintain,
    "close": plan_close,
    "prune": plan_prune,
    "archive": plan_archive,
    "export": plan_export,
}
POLICIES = [
    ("maintain", {}),
    ("maintain", {"prune_after": "never", "zombie_after": "never", "retention": []}),
    ("maintain", {"prune_after": "1h", "min_idle": 0}),
    ("maintain", {"include_archived": True, "restore_grace": "5d", "zombie_exclude_sources": []}),
    (
        "maintain",
        {"archive": False, "retention": [{"match": CRON, "delete_after": 1, "archive": True, "archive_keep": 30}]},
    ),
    ("maintain", {"retention": [{"match": CRON, "delete_after": 1, "keep_last": 1}]}),
    ("maintain", {"retention": [{"match": CLI, "delete_after": 1, "keep_last": 4}]}),
    (
        "maintain",
        {"retention": [{"match": {"title": "bud*"}, "delete_after": "never"}, {"match": CLI, "delete_after": 10}]},
    ),
    ("maintain", {"retention": [{"match": CLI, "delete_after": 1}, {"name": "legal", "match": HR, "hold": True}]}),
    ("maintain", {"prune_after": 10, "retention": [{"name": "hr", "match": HR, "sensitive": True, "archive": False}]}),
    (
        "maintain",
        {
            "retention": [
                {"match": CLI, "slim_after": 10, "hide_after": 25},
                {"match": {"source": "telegram"}, "export": True},
            ]
        },
    ),
    ("maintain", {"max_size": "12kB"}),
    ("maintain", {"max_size": "1kB"}),
    ("close", {}),
    ("prune", {"older_than": 15}),
    ("prune", {"match": {"source": "telegram"}}),
    *(("archive", {"older_than": 95, "action": action}) for action in ("copy", "move", "hide", "unhide")),
    ("export", {"match": CLI, "older_than": 95}),
]


def described(fate):
    marks = [name for name in ("protected", "sensitive", "export") if getattr(fate, name)] + (
        [] if fate.archive else ["no archive"]
    )
    times = {"delete": fate.delete_at, "hide": fate.hide_at, "slim": fate.slim_at}
    marks += [f"{name} {(moment - NOW) / DAY:+.4g}d" for name, moment in times.items() if moment is not None]
    marks += [f"archived for {fate.archive_keep / DAY:g}d"] if fate.archive_keep else []
    return f"{'+'.join(fate.conversation.ids):24}{fate.reason or 'GOES':14}{fate.rule:13}{', '.join(marks)}".rstrip()


def report(command, options):
    plan = PLANNERS[command](SNAPSHOT, settings(command, **options), NOW)
    yield f"\n{command} {options}"
    yield from (f"  {described(fate)}" for fate in (*plan.delete, *plan.kept))
    for name, changes in {"close": plan.close, "hide": plan.hide, "unhide": plan.unhide}.items():
        if changes:
            yield f"  {name}: {' '.join(edit.session for _conversation, edits in changes for edit in edits)}"
    for name, fates in {"slim": plan.slim, "copy": plan.copy}.items():
        if fates:
            yield f"  {name}: {' '.join(fate.conversation.id for fate in fates)}"
    yield from (f"  warning: {warning}" for warning in plan.warnings)


def test_the_fates_are_the_golden_ones():
    text = "\n".join(line for policy in POLICIES for line in report(*policy)).lstrip() + "\n"
    if os.environ.get("UPDATE_GOLDEN"):
        GOLDEN.write_text(text)
    assert text == GOLDEN.read_text()


@pytest.mark.parametrize(("command", "options"), POLICIES)
def test_the_order_of_the_rows_decides_nothing(command, options):
    backwards = replace(SNAPSHOT, sessions=dict(reversed(SNAPSHOT.sessions.items())))
    plan, other = (PLANNERS[command](each, settings(command, **options), NOW) for each in (SNAPSHOT, backwards))
    assert plan == other


@pytest.mark.parametrize(("enough", "too_few"), [(2, 1), ("50%", "49%")])
def test_max_delete_counts_sessions_and_allows_its_limit(enough, too_few):
    store = snapshot(session("a", end_reason="compression"), session("b", parent="a"), session("c", 1), session("d", 1))
    plan = plan_maintain(store, settings(), NOW)
    check_delete_limit(plan, store, settings(max_delete=enough))
    with pytest.raises(Refusal, match="would delete 2 of 4 sessions, and max_delete allows 1"):
        check_delete_limit(plan, store, settings(max_delete=too_few))
