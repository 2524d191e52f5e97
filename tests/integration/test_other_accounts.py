"""Which processes of other accounts count as holders of a store. Its owner cannot see what they have open."""

import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest

from plugins.module_utils._engine.host import discovery, driver, launch
from plugins.module_utils._engine.store.system import holders
from tests.support import needs
from tests.support.homes import NOW, Home

OWNER, OTHER = 61011, 61012
GATEWAY = ["/opt/venv/bin/python3", "/opt/venv/bin/hermes", "gateway"]


@pytest.fixture
def owned(public_path):
    needs.root()
    home = Home(public_path / "home")
    home.add("chat", 1)
    shutil.copyfile(home.path, home.folder / "copy.db")
    for path in (home.folder, *home.folder.rglob("*")):
        os.lchown(path, OWNER, OWNER)
    return home


@contextmanager
def running(words, uid, stdin=None):
    """A process that shows those words as its command line. `yes` takes any, and waits once its pipe is full."""
    with subprocess.Popen(
        [words[0], *(word.lstrip("-") for word in words[1:])],
        executable=shutil.which("yes"),
        user=uid,
        stdin=stdin,
        stdout=subprocess.PIPE,
    ) as process:
        process.stdout.read(1)
        yield process.pid
        process.kill()


def suspects(home):
    found = launch.as_owner(discovery.Home("", OWNER, OWNER), lambda: holders.find(str(home.path)).suspects)
    return [each[0] for each in found]


def restore(home):
    options = {"homes": [str(home)], "now": NOW, "database": str(home.folder / "copy.db")}
    return driver.run("restore", options, False)["stores"][0]


@pytest.mark.parametrize(
    ("words", "uid", "mode", "counts"),
    [
        (GATEWAY, 0, 0o600, True),
        (["hermes", "gateway"], 0, 0o600, True),
        (["python3.13", "-m", "hermes_cli.main"], 0, 0o600, True),
        (GATEWAY, OTHER, 0o660, True),
        (GATEWAY, OTHER, 0o644, False),
        (["sudo", "-u", "hermes"], 0, 0o600, False),
        (["journalctl", "-fu", "hermes"], 0, 0o600, False),
    ],
)
def test_only_a_hermes_that_may_write_the_store_counts(owned, words, uid, mode, counts):
    owned.path.chmod(mode)
    with running(words, uid) as pid:
        assert (pid in suspects(owned)) is counts


def test_a_refusal_names_the_process_to_stop(owned):
    with owned.path.open("rb") as file, running(GATEWAY, 0, stdin=file) as pid:
        file.close()
        store = restore(owned)
    assert store["status"] == "skipped" and f"yes (pid {pid})" in store["reason"]


def test_a_hermes_of_root_that_has_no_store_of_the_owner_open_is_not_in_the_way(owned):
    owned.add("newer", 1)
    with running(GATEWAY, 0):
        store = restore(owned)
    assert store["status"] == "ok" and owned.ids() == {"chat"}


def test_a_lost_store_is_restored_beside_the_hermes_of_another_account(owned):
    owned.path.unlink()
    with running(GATEWAY, 0):
        store = restore(owned)
    assert store["status"] == "ok", store["reason"]
    assert owned.ids() == {"chat"}
