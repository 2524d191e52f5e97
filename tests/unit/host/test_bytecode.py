"""A worker keeps its compiled engine for the next one."""

import os

import pytest

from plugins.module_utils._engine.host import driver
from tests.support import needs


def maintain(home, check=False):
    (store,) = driver.run("maintain", {"homes": [str(home)]}, check)["stores"]
    assert store["status"] == "ok", store["reason"]
    return home.folder / "maintenance/engine.cache"


def test_a_real_run_leaves_it_and_later_ones_use_it(home):
    assert not maintain(home, check=True).exists()
    maintain(home)
    written = maintain(home).stat()
    assert maintain(home).stat().st_ino == written.st_ino and written.st_mode & 0o777 == 0o600


@pytest.mark.parametrize("fault", ["cut short", "another release", "writable by others", "another's"])
def test_one_that_cannot_be_trusted_is_replaced(home, fault):
    maintain(home)
    cache = maintain(home)
    content, inode = cache.read_bytes(), cache.stat().st_ino
    if fault == "another's":
        needs.root()
        os.chown(cache, 12345, 12345)
    elif fault == "writable by others":
        cache.chmod(0o666)
    else:
        cache.write_bytes(content[:5000] if fault == "cut short" else b"0" + content)
    assert maintain(home).stat().st_ino != inode
