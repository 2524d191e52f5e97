"""A conversation too large for one transaction beside Hermes goes and comes back in slices, and always ends whole."""

import pytest

from plugins.module_utils._engine.runtime.writing import worksite
from plugins.module_utils._engine.store.db import slices, writer
from tests.support import interrupting
from tests.support.holders import holding
from tests.support.homes import NOW, Home, noise

OPTIONS = {"vacuum": "never", "backup": False}


@pytest.fixture(params=[22, 33])
def live(request, tmp_path, monkeypatch):
    """A held store with a conversation that takes a dozen slices."""
    monkeypatch.setattr(worksite.Worksite, "_slice_from", lambda _site: 10_000)
    monkeypatch.setattr(worksite.Worksite, "_limit", lambda _site: 5_000)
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


@pytest.mark.parametrize("archive", [True, False])
@pytest.mark.parametrize("how", ["message", "route", "edit"])
def test_one_that_wakes_half_way_ends_whole(live, monkeypatch, archive, how):
    before, real = live.rows()["messages"], writer.Writer.rest

    def between_slices(self):
        if count(live) < 50 and not woken:
            woken.append(True)
            if how == "route":
                live.route("large")
            elif how == "edit":
                live.sql("UPDATE messages SET token_count = 1 WHERE id = 200")
            else:
                live.sql(
                    "INSERT INTO messages(session_id, role, content, timestamp) VALUES ('large', 'user', 'hi', ?)", NOW
                )
        real(self)

    woken = []
    monkeypatch.setattr(writer.Writer, "rest", between_slices)
    result = live.ok(archive=archive, **OPTIONS)
    assert woken and result["pruned"] == 0 and result["spared"]["changed"] == 1
    assert len(set(before) - set(live.rows()["messages"])) == (how == "edit") and count(live) == 80 + (how == "message")
    live.assert_sound()


@pytest.mark.parametrize("archive", [True, False])
def test_the_next_writing_command_reverses_a_killed_delete(live, monkeypatch, archive):
    before = live.rows()

    def killed():
        at_slice(monkeypatch, "take_out", 4, lambda _connection: interrupting.die())
        live.ok(archive=archive, **OPTIONS)

    assert interrupting.in_child(killed) and 0 < count(live) < 80
    assert "made whole first" in live.ok("backup", check=True)["warnings"][0]
    assert live.ok("backup")["messages"] == 200 and live.rows() == before
    assert not list(live.folder.glob("maintenance/slices*"))


def test_the_next_writing_command_finishes_a_killed_restore(live, monkeypatch):
    before = live.rows()
    live.ok(**OPTIONS)

    def killed():
        at_slice(monkeypatch, "put_in", 4, lambda _connection: interrupting.die())
        live.ok("restore", run="last")

    assert interrupting.in_child(killed) and 0 < count(live) < 80
    assert live.ok(**OPTIONS)["pruned"] == 0 and live.rows() == before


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
