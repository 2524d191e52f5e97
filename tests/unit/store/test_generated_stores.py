"""The generator of schema-33 stores, and the check of lineages that other tests lean on."""

import hashlib
import json
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.homes import NOW, SHARED
from tests.support.lineages import LEGACY, MARKER, RECEIPT, TOMBSTONE, assert_accepted
from tests.support.needs import need
from tools import hermes_envs


def sql(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def column(path, statement):
    return {row[0] for row in sql(path, statement)}


def receipts(path):
    return [
        json.loads(text)
        for (text,) in sql(path, f"SELECT value FROM state_meta WHERE key GLOB '{RECEIPT}*' ORDER BY key")
    ]


def generate(folder, sessions, seed=1):
    hermes_envs.make_store(folder, sessions, 33, seed, NOW)
    return folder / "state.db"


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    return generate(tmp_path_factory.mktemp("generated"), 300)


@pytest.fixture
def sample_33(tmp_path):
    need(SHARED.is_dir(), "the sample stores in ../shared")
    return shutil.copyfile(SHARED / "schema-33.db", tmp_path / "sample.db")


def test_a_generated_store_is_sound_and_accepted(generated):
    assert_accepted(generated)
    assert sql(generated, "SELECT count(*) FROM sessions") == [(300,)]
    assert sql(generated, "PRAGMA integrity_check") == [("ok",)] and sql(generated, "PRAGMA foreign_key_check") == []
    assert sql(generated, "PRAGMA journal_mode") == [("wal",)]
    for index in ("messages_fts", "messages_fts_trigram"):
        sql(generated, f"INSERT INTO {index}({index}, rank) VALUES ('integrity-check', 1)")


def test_a_generated_store_has_all_that_the_runtime_leaves(generated):
    surfaces = column(generated, "SELECT source || '/' || created_source FROM sessions")
    assert surfaces >= {"local/cli", "local/tui", "local/desktop", "oneshot/oneshot", "cron/cron", "telegram/telegram"}
    links = "SELECT p.source || '/' || p.end_reason FROM sessions c JOIN sessions p ON p.id = c.parent_session_id"
    assert column(generated, links) >= {"local/compression", "local/session_reset", "telegram/session_reset"}
    assert column(generated, "SELECT scope FROM gateway_routing") == {"", str(generated.parent / "sessions")}
    for prefix in (LEGACY, "gateway.mutation.v1.", "gateway.admission.result.v1."):
        assert sql(generated, f"SELECT 1 FROM state_meta WHERE key GLOB '{prefix}*'"), prefix
    assert sql(generated, "SELECT 1 FROM worker_receipts") and sql(
        generated, "SELECT count(*) FROM system_prompts"
    ) == [(4,)]
    assert sql(generated, "SELECT count(*) FROM session_admissions") == sql(
        generated, "SELECT count(*) FROM messages WHERE role = 'user'"
    )
    runs = column(generated, "SELECT request_id FROM session_admissions WHERE principal_id = 'cron-owner'")
    assert len({each.split(":")[1] for each in runs}) == 12
    named = {
        Path(text.splitlines()[1])
        for text in column(generated, "SELECT content FROM messages WHERE content LIKE '<persisted%'")
    }
    assert named and named == set(generated.parent.glob("cache/spillover/*"))


def test_local_ids_are_derived_from_home_principal_and_request(generated):
    derived = [each for each in receipts(generated) if "legacy_session_id" not in each]
    assert len(derived) > 200
    for each in derived:
        identity = '["{profile_id}","{principal_id}","{request_id}"]'.format(**each)
        assert each["session_id"] == "local-" + hashlib.sha256(identity.encode()).hexdigest()


def test_the_seed_decides_every_row(tmp_path):
    def rows(seed):
        path = generate(tmp_path / "home", 12, seed)
        tables = column(path, "SELECT name FROM sqlite_master WHERE type = 'table'")
        found = {table: sql(path, f"SELECT * FROM {table}") for table in tables}
        shutil.rmtree(path.parent)
        return found

    assert rows(1) == rows(1) != rows(2)


def test_an_empty_store_has_the_schema_of_the_sample(sample_33, tmp_path):
    def schema(path):
        found = sql(path, "SELECT name, coalesce(sql, '') FROM sqlite_master")
        return {name: re.sub(r"--.*|sample store: ", "", text).split() for name, text in found}

    empty = generate(tmp_path / "home", 0)
    assert schema(empty) == schema(sample_33) and sql(empty, "SELECT * FROM schema_version") == [(33,)]
    assert list(empty.parent.iterdir()) == [empty]
    assert_accepted(empty)


def test_the_sample_is_accepted_also_with_every_tip_ended(sample_33):
    assert_accepted(sample_33)
    sql(sample_33, "UPDATE sessions SET ended_at = started_at + 60, end_reason = 'agent_close' WHERE ended_at IS NULL")
    assert_accepted(sample_33)


# `root`, `next` and `tip` are of a lineage that begins with a compression; `reset` follows a reset.
BREAKS = [
    ("DELETE FROM sessions WHERE id = '{next}'", "segments are missing"),
    ("DELETE FROM sessions WHERE id = '{reset}'", "segments are missing"),
    ("UPDATE sessions SET parent_session_id = NULL WHERE id = '{next}'", "lost its parent link"),
    ("UPDATE sessions SET end_reason = 'cli_close' WHERE id = '{root}'", "inner end reason cli_close"),
    ("UPDATE sessions SET end_reason = NULL WHERE id = '{root}'", "inner end reason None"),
    ("UPDATE sessions SET model_config = NULL WHERE id = '{reset}'", "wrong _reset_from"),
    ("UPDATE sessions SET source = 'tool' WHERE id = '{next}'", "not the continuation"),
    (
        "INSERT INTO sessions(id, source, parent_session_id, started_at, end_reason) VALUES ('rival', 'cli', '{root}', "
        "2e9, 'compression')",
        "not the continuation",
    ),
    (
        "UPDATE sessions SET end_reason = 'compression' WHERE id = '{tip}';"
        "INSERT INTO sessions(id, source, parent_session_id, started_at) VALUES ('later', 'cli', '{tip}', 2e9)",
        "tip has a continuation",
    ),
    *(
        (f"UPDATE sessions SET {name} = NULL WHERE id = '{{tip}}'", f"tip's {name}")
        for name in ("session_key", "chat_id", "user_id")
    ),
    ("DELETE FROM gateway_routing WHERE scope = '' AND session_key LIKE '%{root}'", "no route"),
    (
        "UPDATE gateway_routing SET entry_json = json_set(entry_json, '$.session_id', "
        "'{root}') WHERE session_key LIKE '%{root}'",
        "no route",
    ),
    (f"UPDATE state_meta SET value = json_remove(value, '$.lineage') WHERE key = '{RECEIPT}{{root}}'", "does not lead"),
    (f"UPDATE state_meta SET value = 'cut' WHERE key = '{RECEIPT}{{root}}'", "unreadable"),
    (f"DELETE FROM state_meta WHERE key = '{RECEIPT}{{root}}'", "local session without its receipt"),
    (f"DELETE FROM state_meta WHERE key = '{RECEIPT}{{root}}'", "local route or legacy key without its receipt"),
    (
        "INSERT INTO sessions(id, source, started_at) VALUES ('merged', 'local', 1)",
        "merged: a local session without its receipt",
    ),
    (f"DELETE FROM state_meta WHERE key GLOB '{LEGACY}*'", "legacy key does not match"),
    (f"INSERT INTO state_meta VALUES ('{MARKER}{{next}}', '1')", "marker on a live id"),
    (
        f"INSERT INTO state_meta SELECT '{TOMBSTONE}' || min(admission_id), '1' FROM session_admissions",
        "beside a live admission",
    ),
    (
        "INSERT INTO state_meta SELECT 'gateway.terminal_identity.v1.x', "
        "json_quote(min(admission_id)) FROM session_admissions",
        "beside a live admission",
    ),
    (
        "INSERT INTO state_meta SELECT 'gateway.terminal_worker.v1.' || execution_id, '1' FROM worker_executions",
        "beside a live execution",
    ),
    (
        "UPDATE session_admissions SET target_session_id = 'gone' WHERE target_session_id = '{root}'",
        "ledger row without its session",
    ),
    ("UPDATE worker_executions SET session_id = 'gone'", "ledger row without its session"),
    ("DELETE FROM worker_executions", "worker receipt without its execution"),
    ("DELETE FROM session_admissions WHERE target_session_id = '{root}'", "result without its admission"),
]


@pytest.mark.parametrize(("statement", "fault"), BREAKS, ids=[fault for _, fault in BREAKS])
def test_each_kind_of_break_is_rejected(generated, tmp_path, statement, fault):
    path = shutil.copyfile(generated, tmp_path / "state.db")
    compressed = column(path, "SELECT id FROM sessions WHERE end_reason = 'compression'")
    lineage = next(each["lineage"] for each in receipts(path) if each["session_id"] in compressed)
    reset = min(column(path, "SELECT id FROM sessions WHERE source = 'local' AND model_config IS NOT NULL"))
    for each in statement.format(root=lineage[0], next=lineage[1], tip=lineage[-1], reset=reset).split(";"):
        sql(path, each)
    with pytest.raises(AssertionError, match=fault):
        assert_accepted(path)
    path.unlink()
