"""A filter selects by a conversation's current values, and protects by any that it has had."""

import pytest

from plugins.module_utils._engine.config.policy import read_match
from plugins.module_utils._engine.rules.retention.matching import covers, selects
from tests.unit.rules.made_up import NOW, conversation, session

CHAT = conversation(
    session(
        "root",
        31,
        source="telegram",
        title="First",
        model="Big-1",
        end_reason="compression",
        user="+15550100",
        merged_from=("was",),
    ),
    session("tip", 0, stored_source="local", title="[cron] Report", cwd="/work/app", tokens=10),
)


@pytest.mark.parametrize(
    ("match", "selected", "covered"),
    [
        ({"ids": "root"}, True, True),
        ({"ids": "ROOT"}, False, False),
        ({"ids": "was"}, False, True),
        ({"source": "CLI"}, True, True),
        ({"source": "local"}, True, True),
        ({"source": "telegram"}, False, True),
        ({"source": ["cron", "cli"]}, True, True),
        ({"source": "cli", "title": "other"}, False, False),
        ({"title": "[cron]*"}, True, True),
        ({"title": "first"}, False, True),
        ({"model": "big-?"}, True, True),
        ({"branch": "*"}, False, False),
        ({"end_reason": "compression"}, False, True),
        ({"user": 15550100}, True, True),
        ({"cwd": "/work/"}, True, True),
        ({"cwd": "/wor"}, False, False),
        ({"profile": "def*"}, True, True),
        ({"profile": "work"}, False, False),
        ({"min_messages": 4, "max_messages": 4}, True, True),
        ({"min_messages": 5}, False, False),
        ({"max_tokens": 9}, False, False),
        ({"started_before": "2026-05-02"}, True, True),
        ({"started_after": "2026-05-02"}, False, False),
        ({"active_after": NOW}, True, True),
        ({"active_before": NOW}, False, False),
    ],
)
def test_filters(match, selected, covered):
    arguments = read_match(match), CHAT, "default", frozenset()
    assert (selects(*arguments), covers(*arguments)) == (selected, covered)


@pytest.mark.parametrize(
    ("match", "column"), [({"cwd": "/work"}, "cwd"), ({"cwd": "/other"}, "cwd"), ({"max_cost": 1}, "cost")]
)
def test_a_filter_without_its_column_selects_nothing_and_protects_everything(match, column):
    arguments = read_match(match), CHAT, "default", frozenset({column})
    assert (selects(*arguments), covers(*arguments)) == (False, True)


def test_no_filter_matches_nothing():
    assert not selects({}, CHAT, "default", frozenset()) and not covers({}, CHAT, "default", frozenset())
