"""Classes, filters, holds and limits."""

import json
import os

import pytest
import yaml

from plugins.module_utils._engine.model.errors import InputError
from tests.support.homes import DAY, IMAGE, NOW, Home, noise, run
from tools.hermes_envs import ROOT

EXAMPLE = {
    key.removeprefix("hermes_maintenance_"): value
    for key, value in yaml.safe_load((ROOT / "docs/examples/policy.yml").read_text()).items()
}
BULKY = {"messages": ["hello", {"role": "tool", "content": "x" * 9000}]}
HOLD = {"name": "legal", "match": {"title": "LEGAL*"}, "hold": True}

# id, days idle, columns; then class, reason to stay, actions
FATES = [
    ("held", 900, {"title": "legal hold 7", "source": "cron", "open": True}, "legal", "held", []),
    ("hr_new", 10, {"cwd": "/srv/hr/reviews"}, "sensitive", "not_due", []),
    ("hr_old", 15, {"cwd": "/srv/hr"}, "sensitive", None, ["archive", "prune"]),
    ("hrx", 15, {"cwd": "/srv/hrx"}, "active", "not_due", []),
    ("test_old", 2, {"title": "Test-1"}, "test", None, ["prune"]),
    ("test_open", 2, {"title": "test-2", "open": True}, "test", None, ["close", "prune"]),
    ("test_new", 0.05, {"title": "test-3"}, "test", "recent", []),
    ("test_chat", 2, {"title": "test-4", "source": "slack"}, "reference", "not_due", []),
    *((f"cron_a_2026010{n}_000000", 30 - n, {"source": "cron"}, "cron", None, ["archive", "prune"]) for n in (1, 2)),
    *((f"cron_a_2026010{n}_000000", 30 - n, {"source": "cron"}, "cron", "keep_last", []) for n in (3, 4, 5)),
    ("cron_b_20250101_000000", 500, {"source": "cron"}, "cron", "keep_last", []),
    ("ref_40", 40, {"source": "telegram", **BULKY}, "reference", "not_due", ["hide"]),
    ("ref_70", 70, {"source": "telegram", **BULKY}, "reference", "not_due", ["slim", "hide"]),
    ("ref_70_light", 70, {"source": "slack"}, "reference", "not_due", ["hide"]),
    ("ref_400", 400, {"source": "telegram"}, "reference", None, ["export", "archive", "prune"]),
    ("ref_routed", 400, {"source": "telegram", **BULKY}, "reference", "routed", []),
    ("ref_put_away", 400, {"source": "telegram", "archived": 1}, "reference", "hidden", []),
    ("work_100", 100, {}, "active", "not_due", []),
    ("work_200", 200, {"source": "tui"}, "active", None, ["archive", "prune"]),
    ("desk_open", 200, {"source": "desktop", "open": True}, "active", "open", []),
    ("other_80", 80, {"source": "discord"}, "prune_after", "not_due", []),
    ("other_100", 100, {"source": "discord"}, "prune_after", None, ["archive", "prune"]),
]


@pytest.fixture
def example(home):
    home.add_all(each[:3] for each in FATES)
    home.route("ref_routed")
    return home


@pytest.mark.parametrize(("name", "rule", "reason", "actions"), [(each[0], *each[3:]) for each in FATES])
def test_the_fate_of_each_conversation_under_the_example_policy(example, name, rule, reason, actions):
    (seen,) = example.ok("info", match={"ids": name}, **EXAMPLE)["conversations"]
    assert (seen["class"], seen["reason"], seen["actions"]) == (rule, reason, actions)


def test_a_run_does_what_info_says_and_last_reverses_all_of_it(example):
    example.sql("DELETE FROM messages WHERE session_id IN ('test_old', 'test_open')")
    example.sql("DELETE FROM sessions WHERE id IN ('test_old', 'test_open')")
    example.add("zombie", 3, open=True)
    before, expected = example.rows(), [each for each in FATES if each[0] in example.ids()]
    result = example.exactly(**EXAMPLE)
    for key, action in (("pruned", "prune"), ("hidden", "hide"), ("slimmed", "slim"), ("exported", "export")):
        assert result["ids"][key] == sorted(each[0] for each in expected if action in each[5])
    assert result["by_rule"]["reference"]["slimmed"] == 1 and len(result["exports"]) == 1
    undone = example.exactly("restore", run="last")
    assert (undone["unslimmed"], undone["unhidden"], undone["reopened"]) == (1, 3, 1) and example.rows() == before
    assert example.exactly(**EXAMPLE)["spared"]["restored"] == result["pruned"] + 4
    assert example.ok(now=NOW + 31 * DAY, **EXAMPLE)["pruned"] >= result["pruned"]


def test_info_gives_the_dates_and_forecasts(example):
    (seen,) = example.ok("info", match={"ids": "ref_40"}, **EXAMPLE)["conversations"]
    assert (seen["hide_at"], seen["slim_at"], seen["delete_at"]) == (
        "2026-05-22T00:00:00Z",
        "2026-06-21T00:00:00Z",
        "2027-04-22T00:00:00Z",
    )
    assert "title" not in seen
    assert (
        example.ok("info", match={"ids": "ref_40"}, now="2099-01-01", **EXAMPLE)["conversations"][0]["fate"] == "prune"
    )


def test_what_a_class_hid_is_still_deleted_in_its_time(example):
    example.ok(**EXAMPLE)
    pruned = example.ok(check=True, now=NOW + 400 * DAY, **EXAMPLE)["ids"]["pruned"]
    assert "ref_40" in pruned and "ref_put_away" not in pruned


FILTERS = {
    "ids": "TARGET",
    "source": " Slack ",
    "title": "[a] storm ?",
    "model": "GPT-*",
    "provider": "OpenAI",
    "user": 1001,
    "chat_id": -5,
    "chat_type": "DM",
    "end_reason": "idle",
    "cwd": "/srv/app/",
    "branch": "fix/*",
    "min_messages": 3,
    "min_tool_calls": "4",
    "min_tokens": 150,
    "min_cost": 0.5,
    "started_after": "2026-05-10",
    "active_after": "2026-05-22 00:00",
}


@pytest.fixture
def pair(home):
    columns = {
        "source": "slack",
        "title": "[A] Storm 1",
        "model": "gpt-5",
        "billing_provider": "openai",
        "user_id": "1001",
        "chat_id": "-5",
    }
    columns.update(
        chat_type="dm",
        end_reason="idle",
        cwd="/srv/app/x",
        git_branch="fix/y",
        tool_call_count=4,
        input_tokens=100,
        output_tokens=50,
    )
    home.add("TARGET", 10, messages=["a", "b", "c"], estimated_cost_usd=0.5, **columns)
    home.add("target", 50, title="a storm 2", cwd="/srv/application")
    return home


@pytest.mark.parametrize("name", FILTERS)
def test_each_filter_selects_and_keeps_the_age(pair, name):
    assert pair.ok("prune", check=True, match={name: FILTERS[name]})["ids"]["pruned"] == ["TARGET"]
    assert pair.ok("prune", check=True, match={name: FILTERS[name]}, older_than=20)["pruned"] == 0


@pytest.mark.parametrize(
    "match", [{"max_messages": 2}, {"max_cost": 0.4}, {"started_before": "2026-05-10"}, {"active_before": "2026-05-22"}]
)
def test_upper_bounds(pair, match):
    assert pair.ok("prune", check=True, match=match)["ids"]["pruned"] == ["target"]


def test_all_filters_must_hold(pair):
    assert pair.ok("prune", check=True, match={**FILTERS, "profile": "def*"})["pruned"] == 1
    assert pair.ok("prune", check=True, match={**FILTERS, "profile": "work"})["pruned"] == 0


def test_a_filter_on_a_missing_column_selects_nothing_but_in_a_hold_protects(tmp_path):
    home = Home(tmp_path / "home", 11)
    home.add("a", 200)
    result = home.ok("prune", match={"chat_id": "5"})
    assert result["pruned"] == 0 and "selects nothing here" in result["warnings"][0]
    result = home.ok(retention={"name": "h", "match": {"chat_id": "5"}, "hold": True})
    assert result["spared"] == {"held": 1} and "protects" in result["warnings"][0]


@pytest.mark.parametrize(
    ("command", "options", "words"),
    [
        ("prune", {}, "nothing to select by"),
        ("erase", {}, "nothing to select by"),
        ("archive", {"action": "move"}, "nothing to select by"),
        ("prune", {"match": {}}, "no filter"),
        ("prune", {"match": {"source": []}, "older_than": 1}, "list is empty"),
        ("prune", {"match": {"title": " "}}, "title: the value is empty"),
        ("prune", {"match": {"user": None}}, "user: the value is missing"),
        ("erase", {"match": {"sorce": "cli"}}, "Did you mean source"),
        ("prune", {"match": "source=cli"}, "not a dictionary"),
        ("prune", {"match": {"min_cost": 2, "max_cost": 1}}, "nothing could match"),
        ("maintain", {"retention": [{"match": {"source": "cli"}, "delete_afer": 1}]}, "Did you mean delete_after"),
        ("maintain", {"retention": [{"name": "x", "delete_after": 1}]}, "no match"),
        ("maintain", {"retention": [{"name": "x", "match": {"source": "cli"}, "sensitive": True}]}, "archive_keep"),
        ("maintain", {"retention": [{"match": {"source": "cli"}, "hold": True}]}, "Add a name"),
        ("maintain", {"overrides": [{"prune_after": 1}]}, "names no homes"),
        ("maintain", {"overrides": [{"profiles": "x", "prune_afer": 1}]}, "Did you mean prune_after"),
    ],
)
def test_unsafe_criteria_are_refused_before_anything_is_written(home, command, options, words):
    home.add("a", 200)
    before = home.files()
    with pytest.raises(InputError, match=words):
        home.run(command, **options)
    assert home.files() == before


def test_a_recorded_hold_survives_every_module_until_its_name_releases_it(home):
    home.add("root", 300, title="Legal matter", end_reason="compression", **BULKY)
    home.add("tip", 200, title="renamed", parent="root", open=True)
    home.add("helper", 250, parent="tip", source="subagent", open=True)
    home.ok("close", check=True, retention=HOLD)
    assert not (home.folder / "maintenance").exists()
    home.ok("backup", retention=HOLD)
    before = home.rows()
    everything = {"match": {"profile": "*"}}
    home.ok(retention=[{**everything, "slim_after": 0, "hide_after": 0, "delete_after": 0}], max_size="1B")
    home.ok("close")
    home.ok("prune", **everything)
    home.ok("archive", action="move", **everything)
    assert "held" in home.run("erase", **everything)["reason"]
    narrowed = home.ok(retention={**HOLD, "match": {"title": "LEGAL other"}})
    assert home.rows() == before and len(narrowed["policy"]["retention"]) == 2
    assert home.exactly(retention={"name": "Legal", "hold": False})["pruned"] == 3


def test_a_damaged_record_of_holds_fails_the_store_rather_than_dropping_them(home):
    home.add("a", 200)
    home.write("maintenance/holds.json", '{"format": 1, "mar')
    assert "holds.json is damaged" in home.run()["reason"] and home.ids() == {"a"}


def test_overrides_give_a_profile_its_own_policy_and_the_result_shows_it(home, tmp_path):
    workers, other = home.profile("workers"), Home(tmp_path / "other")
    for each in (home, workers, other):
        each.add("a", 10)
    overrides = [{"profiles": "work*", "prune_after": "7d", "backup": False}, {"homes": f"{other}/", "prune_after": 5}]
    stores = run("maintain", [home, other], overrides=overrides)["stores"]
    assert [(each["pruned"], each["policy"]["prune_after"], bool(each["backup"])) for each in stores] == [
        (0, "90d", False),
        (1, "7d", False),
        (1, "5d", True),
    ]


def test_max_size_removes_the_oldest_unprotected_until_the_rows_fit(home):
    for age in (50, 40, 30, 20):
        home.add(f"s{age}", age, messages=[noise(str(age), 9000)])
    home.route("s50")
    result = home.exactly(max_size="25kB", vacuum="never")
    assert result["ids"]["pruned"] == ["s30", "s40"] and result["by_rule"] == {"max_size": {"pruned": 2}}
    result = home.exactly(max_size="5kB", vacuum="never")
    assert result["pruned"] == 0 and "protected conversations alone" in result["warnings"][0]


@pytest.mark.parametrize(
    ("limit", "status"),
    [(2, "skipped"), (3, "ok"), ("50%", "skipped"), ("75 %", "ok"), (0.5, "skipped"), (0, "skipped")],
)
def test_max_delete_stops_a_run_before_it_writes(home, limit, status):
    home.fill(3, 100, open=True)
    home.add("new", 1)
    before = home.rows()
    assert home.run(check=True, max_delete=limit)["status"] == home.run(max_delete=limit)["status"] == status
    assert (home.rows() == before and not home.backups()) == (status == "skipped")


def test_orphans_are_reported_then_archived_and_removed_on_request(home):
    for name, idle in (("lost", 200), ("lost_today", 0.01), ("lost_routed", 200)):
        home.add(name, idle, messages=[f"zqzq{name}x"])
    home.add("child", 1, parent="lost")
    home.route("lost_routed")
    home.sql("INSERT INTO session_model_usage(session_id, model) VALUES ('lost', 'm')")
    home.sql("DELETE FROM sessions WHERE id LIKE 'lost%'")
    transcript = home.write("sessions/only_a_file.jsonl", "text")
    os.utime(transcript, (NOW - DAY, NOW - DAY))
    before = home.rows()
    result = home.exactly()
    assert (
        result["orphans"] == {"messages": 3, "files": 1, "dangling_parents": 1}
        and "orphans: remove" in result["warnings"][0]
    )
    assert home.exactly(orphans="remove", archive=False)["orphans_removed"] == {
        "sessions": 2,
        "messages": 1,
        "files": 1,
    }
    assert not home.holds_text("zqzqlostx") and not transcript.exists()
    assert home.sql("SELECT parent_session_id FROM sessions") == [(None,)] and not home.sql(
        "SELECT * FROM session_model_usage"
    )
    home.exactly("restore", run="last")
    assert (
        all(home.rows()[table] == before[table] for table in ("messages", "session_model_usage"))
        and transcript.exists()
    )


def test_verify_terms_fail_a_run_that_loses_one_and_the_preview_says_so_first(home):
    home.add("old", 100, messages=["the lighthouse and the harbour"])
    home.add("new", 1, messages=["the harbour"])
    assert home.ok(check=True, verify_terms=["harbour", "never said"])["terms"]["harbour"] == {"before": 2, "after": 1}
    assert "no longer finds 'lighthouse'" in home.run(check=True, verify_terms="lighthouse")["reason"]
    result = home.run(verify_terms="lighthouse")
    assert result["status"] == "failed" and result["run"] in result["reason"]


def test_text_without_an_archive_is_traced_to_the_backups_that_hold_it(home):
    home.ok("backup", now=NOW - DAY)
    home.add("a", 100)
    result = home.ok(archive=False)
    assert result["still_held_by"]["backups"] == [{"path": result["backup"], "until": None}]


@pytest.mark.parametrize(
    ("schema", "config", "options", "warned"),
    [
        (31, "model: x\n", {"prune_after": 180}, True),
        (31, "", {"prune_after": 30}, False),
        (31, "\ufeffsessions:\r\n\r\n  auto_prune: False # ours\r\n", {"prune_after": 180}, False),
        (22, "", {"prune_after": 180}, False),
        (22, "# sessions:\n#   auto_prune: true\nother:\n  auto_prune: true\n", {}, False),
        (22, "sessions:\n  auto_prune: yes\n  retention_days: 20\nnext: 1", {"prune_after": 30}, True),
        (22, "sessions: {auto_prune: true, retention_days: 400}", {}, False),
        (22, json.dumps({"sessions": {"auto_prune": True}}), {"prune_after": 30, "retention": HOLD}, True),
    ],
)
def test_hermes_own_auto_prune_is_warned_of_when_it_would_get_there_first(tmp_path, schema, config, options, warned):
    home = Home(tmp_path / "home", schema)
    home.write("config.yaml", config)
    assert ("auto-prune" in str(home.ok(check=True, **options)["warnings"])) == warned


def test_a_past_auto_prune_counts_as_a_sign_that_it_is_on(home):
    home.sql("INSERT INTO state_meta VALUES ('last_auto_prune', '1')")
    assert "after 90 days" in home.ok(check=True, prune_after=180)["warnings"][0]


def test_a_source_that_no_store_has_gets_a_warning(home):
    home.profile("work").add("a", 1, source="telegram")
    assert run("maintain", [home], check=True)["warnings"] == []
    (warning,) = run("maintain", [home], check=True, retention={"match": {"source": ["telegram", "telgram"]}})[
        "warnings"
    ]
    assert "'telgram'" in warning


def test_images_tool_output_and_reasoning_are_slimmed_and_come_back(sample):
    calls = json.dumps([{"id": "c1", "type": "function", "function": {"name": "t", "arguments": "{}"}}])
    thought = {
        "role": "assistant",
        "content": "long prose " * 500,
        "tool_calls": calls,
        "reasoning": "zqzqthought " * 400,
        "reasoning_details": json.dumps(["d" * 3000]),
    }
    sample.add(
        "fat",
        70,
        source="slack",
        messages=[IMAGE, thought, {"role": "tool", "tool_call_id": "c1", "content": "zqzqoutput " * 900}],
    )
    if "display_identity" in sample.columns("messages"):
        sample.sql("UPDATE messages SET display_identity = randomblob(8)")
    before, policy = (
        sample.rows(),
        {
            "prune_after": "never",
            "zombie_after": "never",
            "retention": {"match": {"source": "slack"}, "slim_after": 60},
        },
    )
    assert sample.exactly(**policy)["ids"]["slimmed"] == ["fat"]
    image, prose, output = sample.sql(
        "SELECT content, reasoning_details, tool_calls, tool_call_id FROM messages WHERE session_id = 'fat' ORDER BY id"
    )
    assert json.loads(image[0][6:]) == [
        {"type": "text", "text": "look"},
        {"type": "text", "text": "[12kB of image removed by session maintenance]"},
    ]
    assert prose == (thought["content"], None, calls, None) and output[::3] == (
        "[9.9kB of tool output removed by session maintenance]",
        "c1",
    )
    assert not any(map(sample.holds_text, ("zqzqthought", "zqzqoutput", "QUJDQUJD")))
    sample.assert_sound()
    assert sample.exactly("restore", ids="fat")["unslimmed"] == 1 and sample.rows() == before
    sample.assert_sound()

    sample.ok(restore_grace=0, **policy)
    sample.ok("prune", match={"ids": "fat"}, restore_grace=0)
    sample.exactly("restore", ids="fat")
    assert sample.rows() == before


def test_an_override_of_the_classes_keeps_the_holds_and_a_misspelt_profile_is_noticed(home):
    home.add("a", 100, title="LEGAL x")
    result = run(
        "maintain",
        [home],
        retention=[HOLD],
        overrides=[{"profiles": "default", "retention": []}, {"profiles": "defualt", "backup": False}],
    )
    assert result["stores"][0]["spared"] == {"held": 1} and "Did you mean default" in result["warnings"][0]


@pytest.mark.parametrize("match", [{"user": 15550100}, {"cwd": "~/case"}, {"cwd": "/*/cas?"}])
def test_a_hold_holds_however_its_filter_was_typed(home, tmp_path, match):
    home.add("a", 100, user_id="+15550100", cwd=f"{tmp_path}/case/notes")
    assert home.ok(retention={**HOLD, "match": match})["spared"] == {"held": 1}


def test_a_delegate_goes_with_its_sensitive_owner_and_gets_no_archive_either(home):
    home.add("owner", 10, source="telegram")
    home.add("helper", 10, source="subagent", parent="owner")
    result = home.exactly(
        retention={"name": "s", "match": {"source": "telegram"}, "sensitive": True, "archive": False, "delete_after": 7}
    )
    assert (result["pruned"], result["archived"]) == (2, 0)


def test_max_size_spares_a_class_that_says_never(home):
    home.add("kept", 50, source="slack")
    home.fill(3, 10, size=9000)
    assert home.exactly(max_size="12kB", retention={"match": {"source": "slack"}, "delete_after": "never"})[
        "spared"
    ] == {
        "forever": 1,
        "not_due": 1,
    }


@pytest.mark.parametrize(
    "options",
    [{"max_size": 0}, {"max_size": 500}, {"archive_keep": 0}, {"overrides": {"profiles": "x", "older_than": None}}],
)
def test_values_that_would_remove_far_more_than_was_meant_are_refused(home, options):
    with pytest.raises(InputError):
        home.run(**options)


def test_an_erase_that_is_blocked_names_the_setting_that_releases_it(home):
    home.add("a", 100)
    home.ok()
    home.ok("restore", ids="a")
    assert (
        "a (restored). Erase again after you set restore_grace: 0." in home.run("erase", match={"ids": "a"})["reason"]
    )
    assert home.ok("erase", match={"ids": "a"}, restore_grace=0)["erased"] == 1
