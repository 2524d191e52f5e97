"""The log merges in any order, shows damage, and is mended from its copy."""

import random

import pytest

from plugins.module_utils._engine.copies import log
from plugins.module_utils._engine.copies.account import Account
from plugins.module_utils._engine.copies.log import Happened, Log
from tests.support.happenings import hold
from tests.support.homes import DAY, NOW


def began(store, earlier=()):
    made = Log(earlier)
    made.add(store, Happened.BEGAN, {"as": "cloned" if earlier else "new"})
    return made


def place(made, store, name):
    return made.add(store, Happened.MARKED, {"name": name, "mark": "hold", "match": {}, "since": 0})


def holds(made, store):
    return [each.noted["name"] for each in Account(made.ordered(), store).marks]


@pytest.mark.parametrize("seed", range(20))
def test_two_logs_merge_to_the_same_state_in_any_order(seed):
    chance, first = random.Random(seed), began("a")
    logs = {"a": first, "b": began("b", first.ordered())}
    for number in range(30):
        store, other = chance.sample(sorted(logs), 2)
        made, standing = logs[store], Account(logs[store].ordered(), store).marks
        if (step := chance.randrange(4)) == 0 and standing:
            made.add(store, Happened.RELEASED, {"of": [chance.choice(standing).event]})
        elif step == 1:
            made.add(store, Happened.ERASED, {"sessions": {f"s{number % 5}": number}, "requests": {}})
        elif step == 2:
            made.merge(logs[other].ordered())
        else:
            place(made, store, f"hold{number}")
    events = [*logs["a"].ordered(), *logs["b"].ordered()]
    one, shuffled = Log(events), Log(chance.sample(events, len(events)))
    for store in logs:
        assert holds(one, store) == holds(shuffled, store)
    erased = [Account(each.ordered(), "a").erasures.times for each in (one, shuffled, *logs.values())]
    assert erased[0] == erased[1] and erased[0].keys() == erased[2].keys() | erased[3].keys()


def test_a_clone_adds_holds_to_its_source_and_releases_none():
    source = began("a")
    placed = place(source, "a", "legal")
    clone = began("b", source.ordered())
    clone.add("b", Happened.RELEASED, {"of": [placed.id]})
    place(clone, "b", "audit")
    source.merge(clone.ordered())
    assert holds(source, "a") == ["legal", "audit"] and holds(clone, "b") == ["audit"]


def test_a_last_line_that_was_cut_short_is_no_damage_and_a_changed_one_is(tmp_path):
    made, path = began("a"), tmp_path / "log.jsonl"
    last = place(made, "a", "legal")
    made.save(str(path))
    whole = path.read_bytes()
    for cut in range(1, len(last.line)):
        path.write_bytes(whole[:-cut])
        assert log.read(str(path)) == (made.ordered()[:1], 0, False)
    path.write_bytes(whole.replace(b"legal", b"regal"))
    assert log.read(str(path)).damaged == 1


@pytest.fixture
def held(home):
    home.add("held", 10)
    home.ok(retention=[hold(ids=["held"])])
    return home.folder / "maintenance/log.jsonl"


@pytest.mark.parametrize("harm", [lambda text: text.replace(b"held", b"hold"), lambda text: b""])
def test_a_damaged_or_emptied_log_is_mended_from_its_copy(home, held, harm):
    sound = held.read_bytes()
    held.write_bytes(harm(sound))
    assert home.ok(now=NOW + 200 * DAY)["spared"]["held"] == 1
    assert held.read_bytes().startswith(sound)


def test_a_damaged_log_without_a_copy_fails_the_store(home, held):
    held.write_bytes(held.read_bytes().replace(b"held", b"hold"))
    (home.folder / "backups/.hermes-sessions-log-default.jsonl").unlink()
    result = home.run(now=NOW + 200 * DAY)
    assert result["status"] == "failed" and "log.jsonl is damaged" in result["reason"] and home.ids() == {"held"}


def test_a_hold_outlasts_the_loss_of_what_runs_remember(home, held):
    for name in ("state.json", "history.jsonl"):
        (held.parent / name).unlink()
    assert home.ok(now=NOW + 200 * DAY)["spared"]["held"] == 1
