"""worker_command, with a mount namespace in place of a container."""

import os

from plugins.module_utils._engine.host import driver
from tests.support import needs
from tests.support.homes import NOW, Home


def test_the_worker_runs_inside_as_the_owner_and_results_name_the_hosts_paths(public_path):
    needs.mount_namespace()
    home, inside = Home(public_path / "closed/data"), public_path / "opt-data"
    home.add("old", 100)
    inside.mkdir()
    for path in (home.folder, home.path):
        os.chown(path, 10000, 10000)
    home.folder.parent.chmod(0o700)  # on the host the container's account cannot reach its own home
    options = {"homes": [str(home)], "now": NOW}
    assert driver.run("maintain", options, False)["failed"]

    enter = ["unshare", "-m", "sh", "-c", 'mount --bind "$0" "$1" && shift && exec "$@"', str(home), str(inside)]
    (store,) = driver.run(
        "maintain",
        {**options, "worker_command": enter, "worker_home": str(inside), "python": "/usr/bin/python3"},
        False,
    )["stores"]
    assert (store["pruned"], store["path"], store["backup"]) == (1, str(home.path), str(home.backups()[0]))
    assert {path.stat().st_uid for path in home.folder.rglob("*")} == {10000} and not list(inside.iterdir())
