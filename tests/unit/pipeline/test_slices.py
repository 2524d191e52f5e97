"""A conversation too large for one transaction beside Hermes goes and comes back in slices.

Hermes sees all of it or none.
"""

import json

import pytest

from plugins.module_utils._engine.runtime.writing import write_context
from plugins.module_utils._engine.store.archive.container import Archive
from plugins.module_utils._engine.store.db import writer
from plugins.module_utils._engine.store.tables import slices
from tests.support import interrupting
from tests.support.holders import holding
from tests.support.homes import NOW, Home, noise, run

OPTIONS = {"vacuum": "never", "backup": False}


@pytest.fixture(params=[22, 33])
def live(request, tmp_path, monkeypatch):
    """A held store with a conversation that takes a dozen slices."""
    monkeypatch.setattr(write_context.WriteContext, "_slice_from", lambda _site: 10_000)
    monkeypatch.setattr(write_context.WriteContext, "_limit", lambda _site: 5_000)
    monkeypatch.setattr(writer, "PAUSE_SECONDS", 0)
    home = Home(tmp_path / "home", request.param)
    home.fill(60, 1, prefix="new")
    messages = [{"content": noise(str(number), 300), "role": ("user", "tool")[number % 2]} for number in range(80)]
    home.add("large", 100, messages=messages)
    if home.schema == 33:  # compaction's copies, which Hermes's triggers keep in step
        home.sql("UPDATE messages SET display_identity = x'01', display_order = 121 WHERE id IN (121, 190)")
    with holding(home):
        yield home


def at_slice(monkeypatch, name, number, action):
    calls, real = [], getattr(slices, name)

    def counted(*arguments):
        calls.append(name)
        if len(calls) == number:
            action(arguments[0])
        return real(*arguments)

    monkeypatch.setattr(slices, name, counted)
    return calls


def count(home):
    return home.sql("SELECT count(*) FROM messages WHERE session_id = 'large'")[0][0]


def test_it_goes_and_comes_back_cell_for_cell(live, monkeypatch):
    before = live.rows()
    out, back = (at_slice(monkeypatch, name, 0, None) for name in ("take_out", "put_in"))
    assert live.exactly(**OPTIONS)["ids"]["pruned"] == ["large"] and len(out) > 8 and len(live.archives()) == 1
    assert live.exactly("restore", run="last")["ids"]["restored"] == ["large"] and len(back) > 8
    assert live.rows() == before and not list(live.folder.glob("maintenance/slices*"))
    live.assert_sound()


def test_it_gets_new_ids_in_order_where_its_own_are_taken(live):
    said = live.sql("SELECT content FROM messages WHERE session_id = 'large' ORDER BY id")
    live.ok(**OPTIONS)
    live.sql(
        "INSERT INTO messages(id, session_id, role, content, timestamp) VALUES (130, 'new00000', 'user', 'x', ?)", NOW
    )
    assert live.exactly("restore", ids="large")["renumbered"] == ["large"]
    assert live.sql("SELECT content FROM messages WHERE session_id = 'large' ORDER BY id") == said
    live.assert_sound()


def said(home):
    return [row[0] for row in home.sql("SELECT content FROM messages WHERE session_id = 'large' ORDER BY id")]


def between_slices(monkeypatch, action):
    real = writer.Writer.rest
    monkeypatch.setattr(writer.Writer, "rest", lambda self: (action(), real(self)))


def half_way(monkeypatch, home, action):
    done = []

    def once():
        if not done and 25 < count(home) < 50:
            done.append(action())

    between_slices(monkeypatch, once)
    return done


def client(home, how):
    """What Hermes does for a client that brings the id itself."""
    if how == "route":
        return home.route("large")
    if how == "edit":
        return home.sql("UPDATE messages SET token_count = 1 WHERE id = 200")
    home.sql("INSERT OR IGNORE INTO sessions(id, source, started_at) VALUES ('large', 'api_server', ?)", NOW)
    seen = home.sql("SELECT role, content FROM messages WHERE session_id = 'large' ORDER BY id")
    if how == "retry":
        home.sql("DELETE FROM messages WHERE session_id = 'large'")
    elif how == "compact":
        home.sql("UPDATE messages SET active = 0, compacted = 1 WHERE session_id = 'large'")
    for turn in [*(seen[:-1] if how == "retry" else []), ("user", "hi")]:
        home.sql("INSERT INTO messages(session_id, role, content, timestamp) VALUES ('large', ?, ?, ?)", *turn, NOW)
    return None


def archived(home):
    archive = Archive(str(home.archives()[0]))
    rows = (row for entry in archive.entries() for row in archive.items(entry) if row.table == "messages")
    return [row.cell("content") for row in rows]


def killed_at_the_fourth_slice(monkeypatch, name, work):
    def killed():
        at_slice(monkeypatch, name, 4, lambda _connection: interrupting.die())
        work()

    return interrupting.in_child(killed)


def test_it_has_no_row_while_only_a_part_of_it_is_there(live, monkeypatch):
    seen = []
    between_slices(monkeypatch, lambda: seen.append((count(live), "large" in live.ids())))
    live.ok(**OPTIONS)
    live.ok("restore", run="last")
    assert len({each for each in seen if 0 < each[0] < 80}) > 8
    assert {messages for messages, has_row in seen if has_row} == {80}


@pytest.mark.parametrize("how", ["append", "route", "edit"])
def test_one_that_wakes_during_its_delete_ends_whole(live, monkeypatch, how):
    before = said(live)
    live.sql("UPDATE sessions SET title = 'Walruses' WHERE id = 'large'")
    woken = half_way(monkeypatch, live, lambda: client(live, how))
    result = live.ok(**OPTIONS)
    assert woken and (result["pruned"], result["spared"]["changed"]) == (0, 1) and "diverged" not in result
    assert said(live) == before + ["hi"] * (how == "append")
    assert live.sql("SELECT title, message_count FROM sessions WHERE id = 'large'") == [("Walruses", count(live))]
    live.assert_sound()


def test_turns_that_are_added_during_its_restore_come_after_it(live, monkeypatch):
    before = said(live)
    live.sql("UPDATE sessions SET source = 'cron' WHERE id = 'large'")  # which a trigram index leaves out
    live.ok(retention=[], **OPTIONS)
    woken = half_way(monkeypatch, live, lambda: client(live, "append"))
    assert live.ok("restore", run="last")["ids"]["restored"] == ["large"] and woken
    assert said(live) == [*before, "hi"] and live.sql("SELECT max(message_count) FROM sessions") == [(81,)]
    live.assert_sound()


@pytest.mark.parametrize("command", ["maintain", "restore"])
@pytest.mark.parametrize("how", ["retry", "compact"])
@pytest.mark.parametrize("killed", [False, True])
def test_one_that_is_rewritten_half_way_is_named_as_diverged(live, monkeypatch, command, how, killed):
    before, options = said(live), OPTIONS
    if command == "restore":
        live.ok(**OPTIONS)
        options = {"run": "last"}
    if killed:
        name = "put_in" if command == "restore" else "take_out"
        assert killed_at_the_fourth_slice(monkeypatch, name, lambda: live.ok(command, **options))
        client(live, how)
    else:
        half_way(monkeypatch, live, lambda: client(live, how))
    result = live.run(command, **options)
    assert result["diverged"] == ["large"] and "large" in result["summary"]
    assert result["status"] == ("failed" if command == "restore" else "ok") and result["pruned"] == 0
    assert len(set(said(live))) == count(live) and said(live)[-1] == "hi" and archived(live) == before
    assert not live.ok("facts")["unfinished"]
    live.assert_sound()


def test_with_no_archive_a_client_keeps_only_its_own_turns(live, monkeypatch):
    half_way(monkeypatch, live, lambda: client(live, "append"))
    assert live.ok(archive=False, **OPTIONS)["diverged"] == ["large"] and said(live) == ["hi"]
    live.assert_sound()


def assert_unfinished(home, work):
    assert 0 < count(home) < 80 and "large" not in home.ids()
    facts = home.ok("facts", gather_subset=["health", "integrity"])
    assert facts["unfinished"] == [{"session": "large", "work": work}] and not facts["orphan_messages"]
    assert facts["integrity"]["ok"] and facts["health"]["status"] == "ok"
    assert not any("no session" in each for each in facts["health"]["notes"])
    pytest.importorskip("ansible", reason="the report is made on the controller")
    from plugins.plugin_utils._report import building

    findings = building.build({"host": run("facts", [home])}, "report").attention
    assert [each.text for each in findings if each.kind == "unfinished"] == [
        f"The {work} of the conversation large is unfinished, and Hermes does not see it. The command finishes it."
    ]
    if home.schema == 22:
        word = said(home)[0].split()[0]
        listed = "[each['id'] for each in db.list_sessions_rich(limit=999) if each['id'] == 'large']"
        assert home.hermes(f"result = [{listed}, db.search_messages({word!r}), db.get_session('large')]") == [
            [],
            [],
            None,
        ]


@pytest.mark.parametrize("archive", [True, False])
def test_the_next_writing_command_finishes_a_killed_delete(live, monkeypatch, archive):
    before = live.rows()
    assert killed_at_the_fourth_slice(monkeypatch, "take_out", lambda: live.ok(archive=archive, **OPTIONS))
    assert_unfinished(live, "delete")
    result = live.exactly(orphans="remove", **OPTIONS)
    assert "finishes it first" in result["warnings"][0] and not any(result["orphans"].values()) and not count(live)
    live.assert_sound()
    if archive:
        assert live.exactly("restore", run="last")["ids"]["restored"] == ["large"] and live.rows() == before


@pytest.mark.parametrize(("command", "options"), [("maintain", OPTIONS), ("restore", {"run": "last"})])
def test_the_next_writing_command_finishes_a_killed_restore(live, monkeypatch, command, options):
    before = live.rows()
    live.ok(**OPTIONS)
    assert killed_at_the_fourth_slice(monkeypatch, "put_in", lambda: live.ok("restore", run="last"))
    assert_unfinished(live, "restore")
    preview, result = live.ok(command, check=True, **options), live.ok(command, **options)
    assert all(preview[key] == result[key] for key in ("ids", "sessions", "messages")) and result["restored"] == 1
    assert live.rows() == before and not list(live.folder.glob("maintenance/slices*"))
    assert not live.ok(command, **options)["changed"]
    live.assert_sound()


def test_what_is_left_of_a_delete_stays_if_its_archive_is_gone(live, monkeypatch):
    assert killed_at_the_fourth_slice(monkeypatch, "take_out", lambda: live.ok(**OPTIONS))
    left = count(live)
    live.archives()[0].unlink()
    result = live.ok(**OPTIONS)
    assert "cannot be finished" in result["warnings"][0] and result["orphans"]["messages"] == count(live) == left


def test_a_conversation_that_release_1_1_0_left_half_deleted_is_made_whole(live):
    before = live.rows()
    live.ok("archive", action="copy", older_than=90, backup=False)
    live.sql("DELETE FROM messages WHERE session_id = 'large' AND id < 160")
    state = live.folder / "maintenance/state.json"
    noted = {"slices": {"archive": str(live.archives()[0]), "id": "large"}}
    state.write_text(json.dumps({"format": 1, **noted}))
    assert live.ok("facts")["unfinished"] == [{"session": "large", "work": "restore"}]
    assert live.ok("backup")["messages"] == 200 and live.rows() == before and "slices" not in state.read_text()
    live.assert_sound()


def test_it_is_slimmed_and_unslimmed_in_slices(live):
    before = live.rows()["messages"]
    policy = {
        "slim_min_size": 210,
        "retention": [{"match": {"ids": "large"}, "slim_after": 1, "delete_after": "never"}],
    }
    assert live.exactly(**policy, **OPTIONS)["slimmed"] == 1
    assert live.sql("SELECT count(*) FROM messages WHERE content LIKE '%removed by%'") == [(40,)]
    assert live.exactly("restore", run="last")["unslimmed"] == 1 and live.rows()["messages"] == before


def test_what_cannot_be_done_is_not_promised_and_makes_no_copy(home):
    home.add("monolith", 100, messages=["word " * 100_000])
    with holding(home):
        result = home.exactly(max_lock=0.1)
    assert result["spared"] == {"max_lock": 1} and "too long to delete" in result["summary"]
    assert not home.archives() and not home.backups()
    assert home.ok(max_lock=0.1)["pruned"] == 1
