"""Stores of Hermes 0.23 (schema 33), where local sessions have receipts, routes and ledger rows."""

import json
import shutil
import time

import pytest

from tests.support import interrupting, tasks
from tests.support.holders import holding
from tests.support.homes import DAY, NOW, Home
from tests.support.lineages import assert_accepted
from tools import hermes_envs

DUE = (
    "local-a01 local-a02 local-a03 local-a04 20260103_090000_a00005 local-b01 20260111_090000_b00002 cron_aaaaaaaaaaaa "
    "local-c01 local-c02 local-c03 local-d01 local-d02 20260114_090000_e00001"
)
RESET_LINEAGE = "local-f02 20260123_090000_f00003 20260224_090000_f00004"
KEPT = f"20260115_090000_e00002 local-f01 local-f05 {RESET_LINEAGE}"
MARKER, RECEIPT = "gateway.retired_session.v1.", "gateway.local_policy.v1:"
SPILL = "cache/spillover/call_1.txt"


class Sample(Home):
    def __init__(self, folder):
        super().__init__(folder, 33, sample=True)
        self.everyone = self.ids()

    def named(self, prefixes):
        return sorted(name for name in self.everyone if name.startswith(tuple(prefixes.split())))

    def one(self, prefix):
        (name,) = self.named(prefix)
        return name

    def meta(self, key):
        return next((row[0] for row in self.sql("SELECT value FROM state_meta WHERE key = ?", key)), None)

    def set_meta(self, key, value):
        self.sql(
            "INSERT OR REPLACE INTO state_meta VALUES (?, ?)",
            key,
            value if isinstance(value, str) else json.dumps(value),
        )

    def admission(self, prefix):
        return self.sql("SELECT admission_id FROM session_admissions WHERE target_session_id = ?", self.one(prefix))[0][
            0
        ]

    def accepted(self, command="maintain", **options):
        result = self.exactly(command, **options)
        assert_accepted(self.path)
        self.assert_sound()
        return result

    def anywhere(self, word):
        return [
            path.name
            for path in self.folder.rglob("*")
            if path.is_file() and word.encode() in path.read_bytes().lower()
        ]


@pytest.fixture
def current(tmp_path):
    return Sample(tmp_path / "home")


def test_defaults_prune_what_hermes_would_and_undo_gives_back_every_cell(current):
    spill, before = current.write(SPILL, "harbour,12:00,4.1\n"), current.rows()
    result = current.accepted()
    assert result["ids"]["pruned"] == current.named(DUE) and result["pruned"] == 14
    assert sorted(current.ids()) == current.named(KEPT)
    assert result["spared"] == {"open": 3, "pinned": 1, "routed": 1, "unfinished_turn": 1} and result["warnings"] == []
    assert not spill.exists()
    left = str(
        current.sql("SELECT key, value FROM state_meta WHERE key NOT GLOB ? || '*'", MARKER)
        + current.sql("SELECT * FROM gateway_routing")
    )
    assert not [name for name in current.named(DUE) if name in left]
    marker = json.loads(current.meta(MARKER + current.one("local-a01")))
    assert marker == {"retired_at": pytest.approx(time.time(), abs=600), "own": True, "expires": True}

    current.accepted("restore", run="last")
    assert current.rows() == before and spill.read_text() == "harbour,12:00,4.1\n"


def test_a_lineage_goes_and_comes_back_whole_across_resets(current):
    before = current.rows()
    assert set(current.named(RESET_LINEAGE)) <= set(current.accepted(zombie_exclude_sources=[])["ids"]["pruned"])
    assert current.accepted("restore", ids=[current.one("20260123")])["ids"]["restored"] == current.named(RESET_LINEAGE)
    current.accepted("restore", run="last")
    assert current.rows() == before


def test_a_recent_tip_keeps_its_whole_lineage(current):
    current.sql(
        "UPDATE sessions SET ended_at = ?1, last_activity_at = ?1 WHERE id = ?2", NOW - DAY, current.one("20260224")
    )
    current.accepted()
    assert current.ids() >= set(current.named(RESET_LINEAGE))


@pytest.mark.parametrize(
    ("command", "options", "action"),
    [
        ("close", {"zombie_exclude_sources": []}, "closed"),
        ("archive", {"action": "hide", "older_than": 1}, "hidden"),
        ("archive", {"action": "move", "match": {"source": "cli"}}, "pruned"),
        ("retitle", {}, "retitled"),
        ("erase", {"match": {"title": "Canal*"}}, "erased"),
    ],
)
def test_hermes_accepts_every_lineage_after_each_kind_of_write(current, command, options, action):
    current.sql("UPDATE sessions SET title = NULL WHERE title GLOB 'Canal*' AND ?", command == "retitle")
    assert current.accepted(command, **options)[action]


def test_source_means_the_surface_that_made_the_session(current):
    assert current.ok("facts")["by_source"] == {
        "cli": 6,
        "cron": 6,
        "desktop": 4,
        "telegram": 2,
        "tui": 1,
        "oneshot": 1,
    }
    assert current.accepted("prune", match={"source": "tui"})["ids"]["pruned"] == current.named("local-a02")
    assert current.accepted("restore", match={"source": "tui"})["ids"]["restored"] == current.named("local-a02")


def test_a_hold_on_the_source_local_still_holds(current):
    result = current.accepted(retention=[{"name": "mine", "match": {"source": "local"}, "hold": True}])
    assert result["spared"]["held"] == 11


@pytest.mark.parametrize("job", ["aaaaaaaaaaaa", "nightly:report"])
def test_keep_last_counts_by_the_job_in_the_receipt(current, job):
    for name in current.named("local-c0"):
        current.set_meta(RECEIPT + name, current.meta(RECEIPT + name).replace("aaaaaaaaaaaa", job))
    current.accepted(retention=[{"match": {"source": "cron"}, "delete_after": 7, "keep_last": 1}])
    older = "" if job == "aaaaaaaaaaaa" else " cron_"
    assert sorted(current.ids()) == current.named(f"{KEPT} local-c03 local-d02{older}")


def test_erase_leaves_no_copy_of_the_text_in_the_home(current):
    current.accepted("erase", match={"title": "Walnut harvest"})
    assert current.anywhere("walnut") == []


def test_erase_reaches_the_reply_that_hermes_own_prune_left(current):
    (key,) = (row[0] for row in current.sql("SELECT key FROM state_meta WHERE key GLOB 'gateway.terminal_admission.*'"))
    dead = json.loads(current.meta(key))
    current.set_meta(f"gateway.admission.result.v1.{dead['admission_id']}", {"result": {"final_response": "Quokka."}})
    assert current.accepted("erase", match={"ids": [dead["target_session_id"]]})["erased"] == 1
    assert current.anywhere("quokka") == [] and current.meta(MARKER + dead["target_session_id"])


def test_slimming_reaches_the_ledger_and_spilled_files_and_is_undone(current):
    name, output = current.one("local-a02"), f"/opt/data/{SPILL}\n" + "plankton " * 500
    spill = current.write(SPILL, "plankton")
    turn = [{"role": "tool", "content": output}, {"role": "assistant", "content": "High tide is at noon."}]
    current.sql("UPDATE messages SET content = ? WHERE session_id = ? AND role = 'tool'", output, name)
    current.set_meta(
        f"gateway.admission.result.v1.{current.admission('local-a02')}",
        {"result": {"messages": turn, "last_reasoning": output}},
    )
    current.sql("UPDATE worker_receipts SET result_json = ? WHERE sequence = 1", json.dumps({"messages": turn}))
    before = current.rows()
    policy = {"prune_after": "never", "retention": [{"match": {"source": "tui"}, "slim_after": 1}]}
    assert current.accepted(**policy)["ids"]["slimmed"] == [name]
    assert not current.holds_text("plankton") and current.holds_text("High tide is at noon") and not spill.exists()

    assert current.accepted("restore", run="last")["unslimmed"] == 1
    assert {**current.rows(), "sessions": 0} == {
        **before,
        "sessions": 0,
    }  # Hermes's trigger counts each change in transcript_revision
    assert spill.read_text() == "plankton"

    tombstones = current.sql("SELECT * FROM state_meta WHERE key GLOB 'gateway.*'")
    current.ok(**policy, restore_grace=0)
    current.ok("prune", match={"source": "tui"}, restore_grace=0)
    current.accepted("restore", ids=[name])
    assert not current.sql("SELECT 1 FROM state_meta WHERE key GLOB 'gateway.terminal_*'")  # they had expired
    before["state_meta"] = [each for each in before["state_meta"] if each in current.rows()["state_meta"]]
    assert len(tombstones) - len(current.sql("SELECT * FROM state_meta WHERE key GLOB 'gateway.*'")) == 4
    assert {**current.rows(), "sessions": 0} == {**before, "sessions": 0} and spill.exists()


def test_a_spilled_file_stays_while_another_session_names_it(current):
    spill = current.write(SPILL, "tides")
    current.add("reader", 1, messages=[f"Look at /opt/data/{SPILL}."])
    current.accepted()
    assert spill.exists()
    current.accepted("prune", match={"ids": ["reader"]})
    assert not spill.exists()
    current.accepted("restore", ids=[current.one("local-a02")])
    assert spill.read_text() == "tides"


def test_the_next_run_removes_the_spilled_file_that_a_killed_one_left(current):
    spill = current.write(SPILL, "tides")
    assert interrupting.in_child(lambda: interrupting.watched(current, interrupting.at_step("count", interrupting.die)))
    assert spill.exists()
    current.accepted()
    assert not spill.exists()


def test_a_message_cannot_name_a_file_outside_the_spill_folders(current):
    current.write(SPILL, "tides")
    config = current.write("config.yaml", "model: x")
    current.add("sly", 200, messages=["cache/spillover/../../config.yaml"])
    current.accepted()
    assert config.exists()


def test_a_merged_session_is_one_that_hermes_adopts(current):
    names = current.named("local-a01 local-a02 local-b01")
    before = current.rows()
    (merged,) = current.ok("compact", match={"ids": names})["ids"]["created"]
    assert_accepted(current.path)
    identity = "source, session_key, chat_id, origin_json, user_id, profile_name, parent_session_id"
    assert current.sql(f"SELECT {identity} FROM sessions WHERE id = ?", merged) == [("cli", *[None] * 6)]
    assert merged in [each["id"] for each in current.ok("info", match={"user": "uid:10000"})["conversations"]]
    current.accepted("restore", run="last")
    assert current.rows() == before


def test_a_merge_of_chats_keeps_answering_to_their_source_and_user(tmp_path):
    home = Sample(tmp_path / "home")
    names = tasks.restarted(home, source="telegram", user_id="77", chat_id="77")
    (merged,) = home.ok("compact", match={"ids": names})["ids"]["created"]
    assert home.sql("SELECT source, user_id FROM sessions WHERE id = ?", merged) == [("cli", None)]
    assert home.ok("prune", match={"source": "telegram", "user": "77"})["ids"]["pruned"] == [merged]


@pytest.mark.parametrize("schema", [22, 33])
def test_another_profile_gets_a_session_that_it_can_adopt(current, schema):
    current.ok()
    other = Home(current.folder / "profiles/work", schema)
    result = other.exactly("restore", src=str(current.folder / "session-archive"), ids=current.named("local-b01"))
    first = result["adopted"][current.one("local-b01")]
    identity = "id, parent_session_id, source, session_key, chat_id, user_id"
    assert other.sql(f"SELECT {identity} FROM sessions ORDER BY started_at") == [
        (first, None, "cli", None, None, None),
        (current.one("20260111"), first, "cli", None, None, None),
    ]
    assert other.sql("SELECT key FROM state_meta WHERE key GLOB 'gateway.*'") == [] and other.search("canal")
    other.assert_sound()


def test_a_backup_gives_back_what_hermes_own_prune_took(current):
    name, admission = current.one("local-a03"), current.admission("local-a03")
    before, backup = current.rows(), current.ok("backup")["backup"]
    current.ok("prune", match={"ids": [name]}, archive=False, backup=False)
    current.set_meta(MARKER + name, {"retired_at": NOW, "own": True})
    current.set_meta(
        f"gateway.terminal_admission.v1.{admission}", {"admission_id": admission, "target_session_id": name}
    )
    current.set_meta("gateway.terminal_identity.v1.abc", json.dumps(admission))
    current.set_meta(f"gateway.admission.result.v1.{admission}", {"result": {"messages": []}})
    current.accepted("restore", src=backup, ids=[name])
    assert current.rows() == before


def test_a_restore_lifts_the_fence_in_the_homes_own_store(tmp_path):
    root, work = Home(tmp_path / "home", 33), Sample(tmp_path / "home/profiles/work")
    before = work.rows()
    work.ok(profiles="work")
    root.sql("INSERT INTO state_meta VALUES (?, '{}')", f"gateway.retired_route.v1.work:{work.one('local-a01')}")
    work.accepted("restore", run="last")
    assert work.rows() == before and root.sql("SELECT 1 FROM state_meta WHERE key GLOB 'gateway.*'") == []


def test_local_routes_protect_nothing_wherever_they_are_copied(current):
    name = current.one("local-a01")
    current.write("sessions/sessions.json", json.dumps({f"agent:main:local:dm:{name}": {"session_id": name}}))
    current.route(current.one("local-a02"))
    assert current.accepted()["ids"]["pruned"] == [
        each for each in current.named(DUE) if not each.startswith("local-a02")
    ]


def break_receipt(home):
    home.set_meta(RECEIPT + home.one("local-b01"), "{")


UNKNOWN = {
    "gateway.plans.v9:": (
        lambda home: home.set_meta(f"gateway.plans.v9:{home.one('20260111')}", "{}"),
        "local-b01 20260111",
    ),
    "gateway.votes.v1.": (
        lambda home: home.set_meta(f"gateway.votes.v1.{home.admission('local-a03')}", "{}"),
        "local-a03",
    ),
    "does not parse": (break_receipt, "local-b01 20260111"),
    "worker_receipts.mood": (
        lambda home: home.sql("ALTER TABLE worker_receipts ADD mood"),
        DUE.replace("cron_aaaaaaaaaaaa", ""),
    ),
    "schema 34": (
        lambda home: home.sql("UPDATE schema_version SET version = 34"),
        DUE.replace("cron_aaaaaaaaaaaa", ""),
    ),
    "delete_guard": (
        lambda home: home.sql("DROP TRIGGER sessions_runtime_ledger_delete_guard"),
        DUE.replace("cron_aaaaaaaaaaaa", ""),
    ),
    "table notes": (
        lambda home: home.sql("CREATE TABLE notes AS SELECT ? AS session_id", home.one("local-a01")),
        "local-a01",
    ),
    "derives their ids": (
        lambda home: home.sql("UPDATE sessions SET source = 'webhook' WHERE id GLOB '*e00001'"),
        "20260114",
    ),
}


@pytest.mark.parametrize("cause", UNKNOWN)
def test_what_is_not_understood_is_spared_aloud(current, cause):
    change, touched = UNKNOWN[cause]
    change(current)
    result = current.exactly()
    assert sorted(current.ids()) == current.named(f"{KEPT} {touched}")
    assert result["stuck_sessions"] >= len(current.named(touched))
    count = f"{result['stuck_sessions']} "
    assert all(
        cause in text and count in text and result["stuck"][0]["remedy"] in text
        for text in (result["summary"], *result["warnings"])
    )
    assert len(result["warnings"]) == 1


def test_a_lineage_that_lost_its_middle_is_mended_by_the_remedy(current):
    middle, backup, before = current.one("20260123"), current.ok("backup")["backup"], current.rows()
    for statement in ("DELETE FROM messages WHERE session_id = ?", "DELETE FROM sessions WHERE id = ?"):
        current.sql(statement, middle)
    current.sql("UPDATE sessions SET parent_session_id = NULL WHERE parent_session_id = ?", middle)
    (stuck,) = current.ok(check=True)["stuck"]
    assert stuck["sessions"] == 2 and middle in stuck["remedy"]
    current.accepted("restore", ids=[middle], src=backup)
    assert current.rows() == before


def test_a_week_must_pass_before_an_admitted_session_goes(current):
    result = current.accepted("prune", older_than=0, now=1770613800 + DAY, match={"source": "cron"})
    assert result["spared"]["retry_window"] == 1 and current.one("local-d02") in current.ids()


@pytest.mark.parametrize("change", ["turn", "key"])
def test_the_ledger_is_checked_again_inside_the_transaction(current, change):
    name = current.one("local-a01")

    def act():
        if change == "turn":
            current.sql("UPDATE session_admissions SET status = 'queued' WHERE target_session_id = ?", name)
        else:
            current.set_meta(f"gateway.plans.v9:{name}", "{}")

    result = interrupting.watched(current, interrupting.at_step("prune", act), archive=False)
    assert result["spared"]["changed"] == 1 and name in current.ids()


def test_a_gateway_that_saves_its_routes_again_holds_nothing_up(current):
    resave = interrupting.at_step(
        "prune", lambda: current.sql("UPDATE gateway_routing SET updated_at = updated_at + 1")
    )
    assert interrupting.watched(current, resave)["pruned"] == 14


def test_markers_expire_after_a_week_once_no_gateway_can_have_the_route(current):
    old = {"retired_at": NOW - 8 * DAY, "own": True, "expires": True}
    for name, marker in {
        "old": old,
        "listed": old,
        "young": {**old, "retired_at": NOW - DAY},
        "kept": {"retired_at": 1},
    }.items():
        current.set_meta(MARKER + name, marker)
    current.write("sessions/sessions.json", json.dumps({"agent:main:local:dm:listed": {"session_id": "listed"}}))
    current.ok("prune", match={"source": "tui"})
    assert [name for name in ("old", "listed", "young", "kept") if not current.meta(MARKER + name)] == ["old"]


def test_a_marker_outlasts_a_gateway_that_began_before_it(current, monkeypatch):
    with holding(current):
        current.set_meta(MARKER + "old", {"retired_at": time.time() + 1, "own": True, "expires": True})
        later = time.time() + 8 * DAY
        monkeypatch.setattr("plugins.module_utils._engine.host.driver._CLOCK_SKEW", 9 * DAY)
        assert current.ok("prune", match={"source": "tui"}, now=later)["pruned"]
        assert current.meta(MARKER + "old")
    current.ok("prune", match={"source": "cron"}, now=later)
    assert not current.meta(MARKER + "old")


@pytest.mark.parametrize(
    ("config", "stamp", "warned"),
    [
        ("", None, False),
        ("", NOW - 40 * DAY, False),
        ("", NOW - DAY, True),
        ("sessions: {auto_prune: true}", None, True),
    ],
)
def test_auto_prune_is_warned_of_only_where_it_is_on(current, config, stamp, warned):
    current.write("config.yaml", config)
    if stamp:
        current.set_meta("last_auto_prune", str(stamp))
    assert any("auto-prune" in each for each in current.ok(check=True)["warnings"]) == warned


def test_a_generated_store_goes_and_comes_back_cell_for_cell(tmp_path):
    hermes_envs.make_store(tmp_path / "made", 150, 33, now=NOW)
    home = Home(tmp_path / "home", 33)
    shutil.copytree(tmp_path / "made", home.folder, dirs_exist_ok=True)
    before, spilled = home.rows(), sorted(home.folder.glob("cache/*/*"))
    result = home.exactly(prune_after=20)
    assert_accepted(home.path)
    assert result["pruned"] > 100 and "stuck" not in result and len(list(home.folder.glob("cache/*/*"))) < len(spilled)
    home.exactly("restore", run="last")
    assert_accepted(home.path)
    assert home.rows() == before and sorted(home.folder.glob("cache/*/*")) == spilled
