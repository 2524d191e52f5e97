"""The first rounds of the campaign that `make fuzz` plays in full."""

import pytest

from tests.fuzz import damage


@pytest.mark.parametrize("schema", damage.SCHEMAS)
def test_random_damage_ends_in_a_sound_store_with_no_row_invented(tmp_path, schema):
    home = damage.original(tmp_path / "home", schema)
    sound = home.path.read_bytes()
    assert {damage.play(home, sound, seed) for seed in range(15)} >= {"repairable", "damaged"}
