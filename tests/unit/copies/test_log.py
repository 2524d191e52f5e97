"""The log merges in any order, shows damage, and is mended from its copy."""

import codecs
import json
import random

import pytest

from plugins.module_utils._engine.copies import log, noted
from plugins.module_utils._engine.copies.account import Account
from plugins.module_utils._engine.copies.log import Happened, Log
from plugins.module_utils._engine.copies.noted import Noted
from plugins.module_utils._engine.store.archive.container import Archive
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
    assert log.read(str(path)).damaged_bytes == len(last.line)


@pytest.fixture
def held(home):
    home.add("held", 10, messages=["A narwhal?", "Yes."])
    home.ok(retention=[hold(ids=["held"])])
    return home.folder / "maintenance/log.jsonl"


HARMS = {
    "changed": lambda text: text.replace(b"held", b"hold"),
    "emptied": lambda _text: b"",
    "zeroed": lambda text: bytes(len(text)),
    "garbled into many lines": lambda text: text.replace(b",", b"\n"),
    "saved with CRLF": lambda text: text.replace(b"\n", b"\r\n"),
    "saved with a BOM": lambda text: codecs.BOM_UTF8 + text,
}


@pytest.mark.parametrize("harm", HARMS)
def test_a_damaged_or_emptied_log_is_mended_from_its_copy(home, held, harm):
    sound = held.read_bytes()
    held.write_bytes(HARMS[harm](sound))
    assert home.exactly(now=NOW + 200 * DAY)["spared"]["held"] == 1
    assert held.read_bytes().startswith(sound)
    home.assert_hermes_works("held", "narwhal")


@pytest.mark.parametrize("harm", ["zeroed", "garbled into many lines"])
def test_a_copy_that_lacks_a_hold_does_not_pass_for_the_whole_of_a_damaged_log(home, held, harm):
    spare = home.folder / "backups/.hermes-sessions-log-default.jsonl"
    older = spare.read_bytes()
    home.add("later", 10)
    home.ok(retention=[{**hold(ids=["later"]), "name": "audit"}])
    spare.write_bytes(older)  # as a kill leaves it
    held.write_bytes(HARMS[harm](held.read_bytes()))
    result = home.run(now=NOW + 200 * DAY)
    assert result["status"] == "failed" and "log.jsonl is damaged" in result["reason"]
    assert home.ids() == {"held", "later"}


def test_a_damaged_log_without_a_copy_fails_the_store(home, held):
    held.write_bytes(held.read_bytes().replace(b"held", b"hold"))
    (home.folder / "backups/.hermes-sessions-log-default.jsonl").unlink()
    result = home.run(now=NOW + 200 * DAY)
    assert result["status"] == "failed" and "log.jsonl is damaged" in result["reason"] and home.ids() == {"held"}


def test_only_the_log_is_needed_to_know_holds_grace_folders_and_the_last_change(home, held, tmp_path):
    home.add("back", 100)
    home.add("gone", 95)
    home.ok(archive_dir=str(tmp_path / "elsewhere"), prune_after=98)
    home.ok("restore", run="last")
    home.ok("prune", match={"ids": ["gone"]}, archive_dir=str(tmp_path / "elsewhere"))
    for each in held.parent.glob("*.json*"):
        if each.name not in ("log.jsonl", "identity.json"):
            each.unlink()
    assert home.ok()["spared"] == {"held": 1, "restored": 1}
    assert home.ok("restore", run="last")["ids"]["restored"] == ["gone"]


@pytest.mark.parametrize("seed", range(20))
def test_the_changes_to_what_is_noted_add_up_to_it(seed):
    chance, states = random.Random(seed), [Noted()]

    def some():
        return chance.sample(["a", "b", "c", "\udcff"], chance.randrange(4))

    for _step in range(20):
        changes = {
            "hidden": frozenset(some()),
            "last_change": chance.choice([None, "one", "two"]),
            "running": chance.choice([None, {"run": "one"}, {"run": "two", "settled": True}]),
            "remotes": {name: {"snapshots": dict.fromkeys(some(), 1.5), "abandoned": some()} for name in some()},
            "sequence": chance.randrange(3),
        }
        states.append(states[-1]._replace(**dict(chance.sample(sorted(changes.items()), 2))))
    patches = json.loads(json.dumps([*map(noted.patch_between, states, states[1:])]))
    assert [noted.after(patches[:count]) for count in range(len(states))] == states


def test_a_log_that_was_merged_in_releases_nothing_even_after_a_move():
    source = began("a")
    placed = place(source, "a", "legal")
    clone = began("b", source.ordered())
    clone.add("b", Happened.RELEASED, {"of": [placed.id]})
    source.merge(clone.ordered())
    place(source, "a", "audit")
    source.add("c", Happened.BEGAN, {"as": "moved", "of": ["a"]})
    assert holds(source, "c") == ["legal", "audit"]


def test_a_run_with_nothing_to_do_adds_no_event(home, held):
    before = held.read_bytes()
    home.ok(now=NOW + 3600)
    assert held.read_bytes() == before


def test_no_number_is_given_to_two_copies_after_the_log_was_mended_from_an_older_copy(home, tmp_path):
    shared = {"archive_dir": str(tmp_path / "archives"), "backup": False}
    home.fill(5, 1, size=100)
    spare, numbers = home.folder / "backups/.hermes-sessions-log-default.jsonl", []
    for name in ("first", "second", "third"):
        home.add(name, 100)
        older = spare.read_bytes() if name == "second" else None
        (archive,) = home.ok(prune_after=30, **shared)["archives"]
        numbers.append(Archive(archive).sequence)
        if older:
            spare.write_bytes(older)
            (home.folder / "maintenance/log.jsonl").unlink()
    assert numbers == sorted(set(numbers))
