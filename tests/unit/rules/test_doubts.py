"""Which spared sessions are reported as stuck."""

import pytest

from plugins.module_utils._engine.model.sessions import Doubt, Guards
from plugins.module_utils._engine.rules.retention.doubts import stuck
from plugins.module_utils._engine.rules.retention.planning import plan_maintain
from tests.unit.rules.made_up import NOW, session, settings, snapshot

ODD = Doubt("a table that is not known names them", "Upgrade the collection")


def stuck_among(guards, *sessions, **options):
    return stuck(plan_maintain(snapshot(*sessions, guards=guards), settings(**options), NOW).kept, guards, NOW)


@pytest.mark.parametrize(
    ("columns", "guards", "options", "reasons"),
    [
        ({"keyed": True, "idle": 90}, Guards({}), {}, ["keyed"]),
        ({"source": "telegram"}, Guards({}, routes_known=False), {}, ["routes_unknown"]),
        ({}, Guards({"a": "external_media"}), {}, ["external_media"]),
        ({}, Guards({"a": "unreadable_id"}), {}, ["unreadable_id"]),
        ({"idle": 89}, Guards({"a": "external_media"}), {}, []),
        ({}, Guards({"a": "external_media"}), {"prune_after": "never"}, []),
        ({}, Guards({"a": "routed"}), {}, []),
        ({"pinned": True}, Guards({"a": "external_media"}, doubts={"a": ODD}), {}, []),
    ],
)
def test_only_what_is_due_and_not_understood_is_stuck(columns, guards, options, reasons):
    assert [each.reason for each in stuck_among(guards, session("a", **columns), **options)] == reasons


def test_a_doubt_of_its_own_wins_and_the_most_sessions_come_first():
    guards = Guards({"tip": "external_media", "other": "external_media"}, doubts={"tip": ODD})
    first, second = stuck_among(
        guards, session("other", 200), session("root", end_reason="compression"), session("tip", parent="root")
    )
    assert (first.cause, first.remedy, first.sessions) == (*ODD, 2)
    assert "media files" in second.cause and second.sessions == 1
