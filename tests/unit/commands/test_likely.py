"""The host's side of embeddings: what it hands out, and what it does with likely pairs."""

import pytest

from plugins.module_utils._engine.config.proposals import Neighbours
from plugins.module_utils._engine.model.errors import InputError
from tests.support import secrets
from tests.support.homes import Home
from tests.support.tasks import OTHERS, PHOTOS, restarted, restated


def proposed(home, *pairs):
    ids = sorted({name for pair in pairs for name in pair})
    packed = " ".join(f"{ids.index(a)} {ids.index(b)} 500" for a, b in pairs)
    return home.ok("compact", propose=True, neighbours=Neighbours("m", {str(home.path): (ids, packed)})._asdict())[
        "entries"
    ]


def test_only_redacted_openings_of_what_is_not_private_are_handed_out(home):
    for number, (text, _secret) in enumerate(secrets.TOKENS):
        home.add(f"leak{number}", 5, messages=[f"{'Please deploy. ' * 45}{text} now", f"{'Done. ' * 47}{text}"])
    for name in ("hr", "legal"):
        home.add(name, 5, cwd=f"/{name}", messages=["Draft the confidential dismissal letter"])
    marks = [
        {"name": "hr", "match": {"cwd": "/hr"}, "sensitive": True, "archive": False},
        {"name": "legal", "match": {"cwd": "/legal"}, "hold": True},
    ]
    before = home.files()
    listed = home.ok("compact", propose=True, digests=True, retention=marks)["entries"]
    assert {each["id"] for each in listed} == home.ids() - {"hr", "legal"} and home.files() == before
    secrets.assert_clean(str(listed))


@pytest.mark.parametrize("switch", [{}, {"enabled": "No"}, {"enabled": " OFF "}, None])
def test_a_likely_pair_stays_until_it_is_switched_on(home, switch):
    pair = restated(home)
    (entry,) = proposed(home, pair)
    assert entry["openings"][0].startswith("My laptop") and entry["openings"][1].startswith("Notebook")
    off = {key: value for key, value in entry.items() if key != "enabled"} if switch is None else {**entry, **switch}
    assert not home.ok("compact", entries=[off])["changed"]
    with pytest.raises(InputError, match="entry 1.*enabled"):
        home.run("compact", entries=[{**entry, "enabled": "maybe"}])
    assert home.exactly("compact", entries=[{**entry, "enabled": "Yes"}])["ids"]["merged"] == pair
    assert home.search("overheats")
    home.ok("restore", run="last")
    assert home.ids() == set(pair)


@pytest.mark.parametrize("schema", [22, 33])
def test_pairs_that_are_switched_on_join_what_they_overlap(tmp_path, schema):
    home = Home(tmp_path / "home", schema)
    photos, heat = restarted(home), restated(home)
    sure, *likely = proposed(home, heat, (heat[0], photos[0]), photos[:2])
    assert len(likely) == 2 and "enabled" not in sure
    entries = [*({**each, "enabled": True} for each in likely), {**sure, "title": "As edited", "summary": "Mine."}]
    result = home.exactly("compact", entries=entries)
    assert (result["merged"], result["created"]) == (5, 1) and home.sql("SELECT title FROM sessions") == [
        ("As edited",)
    ]
    ((intro,),) = home.sql("SELECT content FROM messages ORDER BY id LIMIT 1")
    assert "Mine." in intro and "overheats" in intro
    home.assert_sound()


def test_a_conversation_with_no_folder_does_not_join_two_folders(home):
    for name, cwd, messages in zip("abc", ("/a", None, "/c"), (*OTHERS, PHOTOS[0])):
        home.add(name, 5, cwd=cwd, messages=messages)
    entries = [{**each, "enabled": True} for each in proposed(home, "ab", "bc", "ac")]
    result = home.ok("compact", entries=entries)
    assert len(entries) == result["merged"] == 2 and "two folders" in result["warnings"][0]


def test_a_pair_with_a_protected_member_is_not_proposed(home):
    home.add("open", 5, messages=OTHERS[0], open=True)
    assert proposed(home, (restated(home)[0], "open")) == []
