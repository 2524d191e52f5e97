"""Which sessions are one conversation, who owns whom, and where text has spread."""

import pytest

from plugins.module_utils._engine.rules.retention.conversations import group, link_kind
from plugins.module_utils._engine.rules.retention.lineage import Lineage
from tests.unit.rules.made_up import by_id, conversation, session

COMPRESSED = {"end_reason": "compression"}


@pytest.mark.parametrize(
    ("parent", "child", "kind"),
    [
        ({}, {}, "delegate"),
        (COMPRESSED, {}, "compression"),
        (COMPRESSED, {"source": "tool"}, "delegate"),
        (COMPRESSED, {"delegate_from": "p"}, "delegate"),
        (COMPRESSED, {"forked_from": ("p",)}, "fork"),
        (COMPRESSED, {"delegate_from": "other", "forked_from": ("other",)}, "compression"),
        ({"end_reason": "branched"}, {"idle": 99}, "fork"),
        ({"end_reason": "branched"}, {"idle": 101}, "delegate"),
        ({"end_reason": "session_reset", "session_key": "k"}, {"session_key": "k"}, "fork"),
        ({"end_reason": "session_reset", "session_key": "k"}, {"session_key": "other"}, "delegate"),
        ({"end_reason": "session_reset"}, {}, "delegate"),
    ],
)
def test_the_kind_of_a_link(parent, child, kind):
    assert link_kind(session("c", parent="p", **child), session("p", **parent)) == kind


GROUPS = {
    "oldest first": ([session("a", 1), session("b", 2)], [("b", None), ("a", None)]),
    "a chain": (
        [session("c", parent="b"), session("b", parent="a", **COMPRESSED), session("a", **COMPRESSED)],
        [("abc", None)],
    ),
    "two continuations": (
        [session("a", **COMPRESSED), session("b", 1, parent="a"), session("c", 2, parent="a")],
        [("acb", None)],
    ),
    "an older delegate of the tip": (
        [session("a", **COMPRESSED), session("b", parent="a"), session("d", 200, parent="b")],
        [("ab", None), ("d", "a")],
    ),
    "a delegate that lost its link": ([session("a"), session("d", delegate_from="a")], [("a", None), ("d", "a")]),
    "a fork": ([session("a"), session("f", parent="a", forked_from=("a",))], [("a", None), ("f", None)]),
    "a missing parent": ([session("a", parent="gone")], [("a", None)]),
    "a loop": ([session("a", parent="b", **COMPRESSED), session("b", parent="a", **COMPRESSED)], [("ab", None)]),
    "a receipt over a fork": (
        [session("a", lineage="a"), session("b", parent="a", forked_from=("a",), lineage="a")],
        [("ab", None)],
    ),
    "a receipt over a broken link": ([session("a", lineage="a"), session("b", lineage="a")], [("ab", None)]),
    "two receipts": ([session("a", lineage="a"), session("b", parent="a", lineage="b")], [("a", None), ("b", "a")]),
}


@pytest.mark.parametrize("name", GROUPS)
def test_sessions_are_grouped(name):
    sessions, expected = GROUPS[name]
    assert [("".join(each.ids), each.owner) for each in group(by_id(sessions))] == expected


@pytest.mark.parametrize(
    ("start", "with_originals", "carrying"),
    [("b", "abd", "abdm"), ("d", "d", "d"), ("o", "o", "mo"), ("m", "abdmo", "abdmo"), ("x", "x", "x")],
)
def test_text_spreads_to_delegates_and_through_merges_but_not_to_other_originals(start, with_originals, carrying):
    lineage = Lineage()
    lineage.add(conversation(session("a"), session("b")))
    lineage.add(conversation(session("d"), owner="a"))
    lineage.add(conversation(session("m", merged_from=("a", "o"))))
    assert (lineage.with_originals([start]), lineage.carrying_text_of([start])) == (set(with_originals), set(carrying))
