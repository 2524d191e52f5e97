"""What protects a conversation, and which reason is given when several do."""

import pytest

from plugins.module_utils._engine.model.sessions import Guards, Marks
from plugins.module_utils._engine.rules.retention.protection import against_retiring, standings
from tests.unit.rules.made_up import DAY, NOW, conversation, session, settings, snapshot

ROUTED, BLIND = {"guards": Guards({"a": "routed"})}, {"guards": Guards({}, routes_known=False)}
HOLD = {"name": "legal", "match": {"ids": "a"}, "hold": True}


@pytest.mark.parametrize(
    ("columns", "store", "options", "reason"),
    [
        ({}, {}, {}, None),
        ({"pinned": True}, ROUTED, {"retention": HOLD}, "held"),
        ({"pinned": True}, ROUTED, {}, "pinned"),
        ({"handing_off": True}, ROUTED, {}, "routed"),
        ({"handing_off": True, "idle": 0}, {}, {}, "background"),
        ({"source": "telegram"}, BLIND, {}, "routes_unknown"),
        ({}, BLIND, {}, None),
        ({"last_active": None}, {}, {}, "undated"),
        ({"idle": 0.99, "archived": True}, {}, {"min_idle": "1d"}, "recent"),
        ({"idle": 1}, {}, {"min_idle": "1d"}, None),
        ({"idle": -5}, {}, {"min_idle": 0}, "recent"),
        ({}, {"marks": Marks({"a": NOW - 29 * DAY})}, {}, "restored"),
        ({}, {"marks": Marks({"a": NOW - 30 * DAY})}, {}, None),
        ({}, {"marks": Marks({"a": NOW - 900 * DAY})}, {"restore_grace": "never"}, "restored"),
        ({"archived": True}, {}, {}, "hidden"),
        ({"archived": True}, {}, {"include_archived": True}, None),
        ({"archived": True}, {"marks": Marks({}, frozenset("a"))}, {}, None),
        ({"hidden": True}, {"marks": Marks({}, frozenset("a"))}, {}, "hidden"),
    ],
)
@pytest.mark.parametrize("position", ["root", "tip"])
def test_one_member_protects_its_conversation(columns, store, options, reason, position):
    root, tip = ("a", "b") if position == "root" else ("b", "a")
    own = {"a": columns, "b": {}}
    members = session(root, end_reason="compression", **own[root]), session(tip, parent=root, **own[tip])
    (standing,) = standings(snapshot(*members, **store), settings(**options), NOW)
    assert standing.protection == reason


def test_delegates_share_a_hold_and_a_sensitive_mark_and_forks_do_not():
    store = snapshot(
        session("a"), session("d", parent="a"), session("e", parent="d"), session("f", parent="a", forked_from=("a",))
    )
    found = standings(store, settings(retention={**HOLD, "sensitive": True, "archive": False}), NOW)
    marks = {each.conversation.id: (each.hold, bool(each.sensitive)) for each in found}
    assert marks == {**dict.fromkeys("ade", ("legal", True)), "f": (None, False)}


@pytest.mark.parametrize(
    ("columns", "reason"),
    [
        ({"idle": 1}, None),
        ({"keyed": True}, "keyed"),
        ({"admitted": True, "idle": 6.9}, "retry_window"),
        ({"admitted": True, "idle": 7}, None),
    ],
)
def test_what_the_gateway_runtime_still_needs(columns, reason):
    assert against_retiring(conversation(session("a", **columns)), NOW) == reason
