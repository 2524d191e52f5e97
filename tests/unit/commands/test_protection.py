"""What must survive any policy."""

import json

import pytest

from tests.support.homes import DAY, NOW


def test_a_chat_begun_long_ago_and_used_recently_survives(any_home):
    any_home.add("hour", 1 / 24, began=200)
    any_home.add("week", 7, began=200, ended_at=NOW - 199 * DAY)
    assert any_home.exactly()["spared"] == {"recent": 1, "not_due": 1}


def test_a_fresh_last_activity_stamp_keeps_a_session(newest):
    newest.add("stamped", 100, last_activity_at=NOW - DAY)
    assert newest.exactly()["spared"] == {"not_due": 1}


def test_old_ancestors_of_a_live_continuation_survive(any_home):
    any_home.add("root", 300, end_reason="compression")
    any_home.add("middle", 200, end_reason="compression", parent="root")
    any_home.add("tip", 1, parent="middle")
    any_home.add("branch", 150, parent="root", model_config='{"_branched_from": "root"}')
    assert any_home.exactly()["ids"]["pruned"] == ["branch"]


def test_a_continuation_that_inherited_a_marker_is_still_a_continuation(home):
    marker = '{"_branched_from": "origin"}'
    home.add("origin", 400)
    home.add("branch", 300, parent="origin", end_reason="compression", model_config=marker)
    home.add("tip", 1, parent="branch", model_config=marker)
    assert home.exactly()["ids"]["pruned"] == ["origin"]


def test_a_pin_spares_its_whole_chain(newest):
    newest.add("pinned", 300, end_reason="compression", pinned=1)
    newest.add("child", 200, parent="pinned", open=True)
    assert newest.exactly()["spared"] == {"pinned": 2}
    assert newest.exactly("prune", match={"source": "cli"})["spared"] == {"pinned": 2}


def test_a_delegate_stays_while_its_parent_stays(home):
    for parent, idle in (("young", 1), ("old", 200)):
        home.add(parent, idle, began=250)
        home.add(
            f"of_{parent}", 240, parent=parent, source="subagent", model_config=json.dumps({"_delegate_from": parent})
        )
        home.add(f"deep_{parent}", 241, parent=f"of_{parent}", source="subagent")
    result = home.exactly()
    assert result["ids"]["pruned"] == ["deep_old", "of_old", "old"]
    assert result["spared"] == {"not_due": 1, "parent_stays": 2}


def test_a_routed_session_is_never_closed(any_home):
    any_home.add("chat", 200, open=True, source="telegram")
    any_home.route("chat")
    assert any_home.exactly()["spared"] == {"routed": 1}


def test_an_ended_session_that_the_routing_table_names_is_kept(home):
    home.add("chat", 200, source="telegram")
    home.sql("INSERT INTO gateway_routing VALUES ('', 'key', ?, 0)", '{"session_id": "chat"}')
    assert home.exactly()["spared"] == {"routed": 1}


def test_a_route_of_another_profile_counts(home):
    other = home.profile("work")
    other.add("chat", 200, source="telegram")
    other.add("filed", 200, source="telegram")
    home.sql("INSERT INTO gateway_routing VALUES ('', 'key', ?, 0)", '{"session_id": "chat"}')
    home.route("filed")
    assert other.exactly()["spared"] == {"routed": 2}


def test_unreadable_routes_spare_every_messaging_session(home):
    home.add("chat", 200, source="telegram")
    home.add("local", 200)
    home.write("sessions/sessions.json", '{"agent:main": {"session_')
    result = home.exactly()
    assert result["spared"] == {"routes_unknown": 1} and "sessions.json is not valid JSON" in result["warnings"][-1]


@pytest.mark.parametrize(
    ("reason", "statement"),
    [
        ("leased", f"INSERT INTO session_turn_leases VALUES ('root', 'x', 0, {NOW + 60})"),
        ("locked", f"INSERT INTO compression_locks VALUES ('tip', 'x', 0, {NOW + 60})"),
        (None, f"INSERT INTO compression_locks VALUES ('tip', 'x', 0, {NOW - 60})"),
        (
            "background",
            "INSERT INTO async_delegations(delegation_id, origin_session, parent_session_id, state, dispatched_at, "
            "updated_at) VALUES (1, '', 'tip', 'running', 0, 0)",
        ),
        ("background", "UPDATE sessions SET handoff_state = 'pending' WHERE id = 'tip'"),
        ("hidden", "UPDATE sessions SET archived = 1 WHERE id = 'tip'"),
        ("hidden", "UPDATE sessions SET hidden = 1 WHERE id = 'root'"),
        ("ledger", "CREATE TABLE session_admissions AS SELECT 'tip' AS target_session_id"),
        ("unknown_reference", "CREATE TABLE plugin_notes AS SELECT 'root' AS session_id"),
    ],
)
def test_what_protects_one_member_protects_the_conversation(newest, reason, statement):
    newest.add("root", 300, end_reason="compression")
    newest.add("tip", 200, parent="root")
    newest.add("other", 200)
    newest.sql(statement)
    assert newest.exactly()["spared"] == ({reason: 2} if reason else {})


def test_a_foreign_key_from_an_unknown_table_to_a_message_spares_its_session(home):
    home.add("starred", 200)
    home.add("other", 200)
    home.sql("CREATE TABLE stars (what REFERENCES messages)")
    home.sql("INSERT INTO stars VALUES (1)")
    assert home.exactly()["spared"] == {"unknown_reference": 1} and home.ids() == {"starred"}


def test_a_session_listed_as_active_is_spared(home):
    home.add("tab", 200, open=True)
    home.write("runtime/active_sessions.json", json.dumps({"entries": [{"session_id": "tab", "pid": 1}]}))
    assert home.exactly()["spared"] == {"active": 1}


def test_hidden_sessions_go_only_when_included(home):
    home.add("a", 200, archived=1)
    assert home.exactly(include_archived=True)["pruned"] == 1


def test_implausible_cells_are_ignored_and_undated_sessions_are_kept_and_named(home):
    odd = [5e246, 3.9e-310, "yesterday", NOW * 1000]
    home.add(
        "mixed",
        200,
        model_config='{"_delegate_from',
        messages=["real", *({"content": "x", "timestamp": each} for each in odd)],
    )
    for number, value in enumerate(odd):
        home.add(f"undated{number}", 200, started_at=value, messages=[{"content": "x", "timestamp": value}])
    home.fill(5, 1)
    result = home.exactly()
    assert result["ids"]["pruned"] == ["mixed"]
    assert result["undated"] == [f"undated{number}" for number in range(4)]


def test_ids_that_are_not_text_and_links_that_loop_do_no_harm(home):
    home.sql(
        "INSERT INTO sessions(id, source, started_at, ended_at) VALUES (NULL, 'cli', ?1, ?1), (CAST(x'ff' AS TEXT), "
        "'cli', ?1, ?1)",
        NOW - 200 * DAY,
    )
    home.add("a", 200, parent="b", end_reason="compression")
    home.add("b", 200, parent="a", end_reason="compression")
    result = home.exactly()
    assert (result["ids"]["pruned"], result["spared"]) == (["a", "b"], {"unreadable_id": 2})


@pytest.mark.slow
def test_forty_thousand_sessions_go_in_one_run(home):
    home.add_all((f"s{number}", 100, {"messages": []}) for number in range(40000))
    result = home.ok(archive=False, backup=False)
    assert (result["pruned"], len(result["ids"]["pruned"]), home.ids()) == (40000, 1000, set())


def test_stale_open_sessions_are_counted_by_source_and_closed_as_their_own_step(home):
    home.fill(10, 100, prefix="c", source="cron", open=True)
    home.fill(10, 100, prefix="s", source="subagent", open=True)
    home.fill(2, 0.01, prefix="fresh", open=True)
    assert home.ok("facts")["zombies_by_source"] == {"cron": 10, "subagent": 10}
    assert home.ok("prune", older_than=1)["spared"] == {"open": 20, "recent": 2}
    assert home.exactly("close")["closed"] == 20
    assert home.exactly("prune", older_than=1)["pruned"] == 20


def test_open_sessions_that_are_left_are_counted_with_the_reason(home):
    for source in ("cli", "cron", "desktop", "webhook"):
        home.add(source, 200, source=source, open=True)
    result = home.exactly()
    assert (result["ids"]["closed"], result["spared"]) == (["cli", "cron", "webhook"], {"open": 1})


def test_a_class_can_shorten_or_lengthen_the_age(home):
    for name, idle, source in (
        ("c10", 10, "cron"),
        ("c60", 60, "cron"),
        ("t60", 60, "telegram"),
        ("s120", 120, "slack"),
    ):
        home.add(name, idle, source=source)
    classes = [{"match": {"source": "cron"}, "delete_after": 30}, {"match": {"source": "slack"}, "delete_after": "1y"}]
    assert home.exactly(retention=classes)["ids"]["pruned"] == ["c60"]
