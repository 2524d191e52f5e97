"""How rows are deleted and space is given back."""

import pytest

from plugins.module_utils._engine.model.errors import Refusal
from plugins.module_utils._engine.model.results import Counts
from plugins.module_utils._engine.model.storage import Pages
from plugins.module_utils._engine.rules.space.strategy import Disk, Load, choose_delete, choose_reclaim
from tests.unit.rules.made_up import settings

MB = 10**6


def load(free=0, incremental=False, held=False, **rest):
    """Of a store of 1 GB, with `free` MB of it unused."""
    return Load(Pages(1000, MB, free * 1000, incremental, True), held, **rest)


def disks(free, **elsewhere):
    """One disk with `free` MB, but for the places that have their own."""
    shared = dict.fromkeys(("store", "backup", "archive", "temp"), Disk(0, free * MB))
    return {**shared, **{place: Disk(device, room * MB) for device, (place, room) in enumerate(elsewhere.items(), 1)}}


ROOMY = disks(9000)
HALF = {"deletes": True, "can_rebuild": True, "share": 0.5}


@pytest.mark.parametrize(
    ("work", "room", "options", "method"),
    [
        (load(), ROOMY, {}, "none"),
        (load(**{**HALF, "share": 0.4}), ROOMY, {}, "rebuild"),
        (load(**{**HALF, "share": 0.39}), ROOMY, {}, "batches"),
        (load(**{**HALF, "can_rebuild": False}), ROOMY, {}, "batches"),
        (load(**HALF, held=True), ROOMY, {}, "batches"),
        (load(**HALF, held=True), ROOMY, {"max_lock": "5min"}, "rebuild"),
        (load(**HALF, held=True), ROOMY, {"max_lock": "never"}, "rebuild"),
        (load(**HALF), disks(1300), {}, "batches"),
        (load(**HALF), disks(1), {}, "batches"),
        (load(**HALF), disks(1300, temp=300), {}, "rebuild"),
        (load(**HALF, backup_bytes=1000 * MB), disks(50, backup=1000), {}, "batches"),
        (load(**HALF, archive_bytes=100 * MB, incremental=True), disks(50), {}, "batches"),
    ],
)
def test_how_to_delete(work, room, options, method):
    assert choose_delete(work, room, settings(**options)).method == method


@pytest.mark.parametrize(
    ("work", "room", "options", "remedy"),
    [
        (load(**HALF, backup_bytes=1000 * MB, incremental=True), disks(50), {}, "another disk with backup_dir"),
        (load(**HALF, archive_bytes=100 * MB), disks(50), {}, "another disk with archive_dir"),
        (
            load(**HALF, archive_bytes=100 * MB, incremental=True),
            disks(50),
            {"vacuum": "never"},
            "another disk with archive_dir",
        ),
        (load(**HALF, archive_bytes=100 * MB, incremental=True), disks(9000, archive=50), {}, "Free 50"),
        (load(**HALF), disks(0), {}, "needed: WAL"),
    ],
)
def test_no_room_is_refused_with_a_remedy(work, room, options, remedy):
    with pytest.raises(Refusal, match=remedy):
        choose_delete(work, room, settings(**options))


@pytest.mark.parametrize(
    ("work", "room", "options", "method", "why_not"),
    [
        (load(free=199), ROOMY, {}, "none", None),
        (load(free=200), ROOMY, {}, "full", None),
        (load(free=900, unreclaimed=True), ROOMY, {"vacuum": "never"}, "none", None),
        (load(), ROOMY, {"vacuum": "always"}, "none", None),
        (load(fragmented=True, incremental=True), ROOMY, {"vacuum": "always"}, "full", None),
        (load(free=1, unreclaimed=True), ROOMY, {}, "full", None),
        (load(free=1, unreclaimed=True, incremental=True), ROOMY, {}, "incremental", None),
        (load(free=1, unreclaimed=True, incremental=True, has_remains=True), ROOMY, {}, "full", None),
        (load(free=300, incremental=True), ROOMY, {}, "full", None),
        (load(free=300, incremental=True, held=True), ROOMY, {}, "incremental", None),
        (load(free=300, held=True), ROOMY, {}, "skipped", "max_lock"),
        (load(free=900, held=True), ROOMY, {}, "full", None),
        (load(free=900, held=True, slowness=10), ROOMY, {}, "skipped", "max_lock"),
        (load(free=300), disks(1000), {}, "skipped", "temp_dir"),
        (load(free=300), disks(1000), {}, "skipped", "cannot punch"),
        (load(free=300, can_punch=True), disks(1000), {}, "punch", None),
        (load(free=300, can_punch=True, held=True), ROOMY, {}, "punch", None),
        (load(free=300, can_punch=True, held=True), ROOMY, {"punch_holes": False}, "skipped", "max_lock"),
        (load(free=300, can_punch=True, given_back=299 * MB), ROOMY, {}, "none", None),
        (load(free=1, can_punch=True, unreclaimed=True), ROOMY, {}, "punch", None),
        (load(free=1, can_punch=True, unreclaimed=True, has_remains=True), ROOMY, {}, "full", None),
        (load(free=300), disks(1000, temp=1000), {}, "full", None),
    ],
)
def test_how_to_give_space_back(work, room, options, method, why_not):
    chosen = choose_reclaim(work, room, settings(**options))
    assert chosen.method == method
    assert why_not in chosen.why_not if why_not else chosen.why_not is None


def test_many_small_sessions_cost_their_rows_and_not_only_their_bytes():
    small = Load(Pages(1000, 140_000, 0, False, True), True, 0.99, deletes=True, can_rebuild=True)
    many = small._replace(going=Counts(150_000, 300_000))
    assert choose_delete(small, ROOMY, settings()).method == "rebuild"
    assert choose_delete(many, ROOMY, settings()).method == "batches"
    assert 31 / 2 < choose_delete(many._replace(held=False), ROOMY, settings()).lock_seconds < 31 * 2
