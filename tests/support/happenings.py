"""What Hermes, people and time do to a home between our runs."""

import io
import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path

from tools.hermes_envs import ROOT

from . import needs
from .homes import DAY, NOW, Home

RELEASES = {"1.0.0": "6d98394", "1.1.0": "9a119c8"}
_OLDER_RUN = """
import json, sys
from plugins.module_utils._engine.host import driver, launch
command, options = json.load(sys.stdin)
if options.get("schedule") == "cron":
    from plugins.module_utils._engine.host.schedule import crontab
    crontab.require, crontab.doubt, crontab.changes = lambda home: None, lambda: None, lambda *arguments: []
print(json.dumps(driver.run(command, options, False, worker=launch.run_here)))
"""


def opened(folder):
    """The home that is in the folder already, or will be."""
    home = Home.__new__(Home)
    home.folder, home.path, home.schema = Path(folder), Path(folder) / "state.db", 22
    return home


def hold(**match):
    return {"name": "case", "match": match, "hold": True}


def delete_in_hermes(home, *names):
    for name in names:
        home.sql("DELETE FROM messages WHERE session_id = ?", name)
        home.sql("DELETE FROM sessions WHERE id = ?", name)


def say(home, name, text, when=NOW):
    home.sql("INSERT INTO messages(session_id, role, content, timestamp) VALUES (?, 'user', ?, ?)", name, text, when)
    home.sql("UPDATE sessions SET message_count = message_count + 1 WHERE id = ?", name)


def said(home, name=None):
    """The text of one session's messages, or of all."""
    rows = home.sql("SELECT content FROM messages WHERE session_id = coalesce(?, session_id) ORDER BY id", name)
    return "\n".join(str(content) for (content,) in rows)


def back_up_daily(home, days, **options):
    """Each day brings a new chat and a backup. Returns the results."""
    results = []
    for day in days:
        home.add(f"day{day}", -day)
        results.append(home.run("backup", now=NOW + day * DAY, **options))
    return results


def aged(path, days):
    os.utime(path, (NOW - days * DAY,) * 2)
    return path


def call_the_host(monkeypatch, name):
    now = os.uname()
    monkeypatch.setattr(os, "uname", lambda: os.uname_result((now.sysname, name, *now[2:])))


def told(store):
    """All that a result says in words."""
    return "\n".join([store.get("reason") or "", *store["warnings"]])


def older_release(version, scratch):
    """A function that runs a command of that release on a home, and returns the store's result."""
    paths = [RELEASES[version], "plugins"]
    packed = subprocess.run([needs.program("git"), "-C", ROOT, "archive", *paths], capture_output=True)
    needs.need(packed.returncode == 0, "the earlier releases in git's history")
    folder = scratch / f"release-{version}"
    with tarfile.open(fileobj=io.BytesIO(packed.stdout)) as archive:
        archive.extractall(folder, **({"filter": "data"} if hasattr(tarfile, "data_filter") else {}))

    def run(home, command="maintain", **options):
        done = subprocess.run(
            [sys.executable, "-B", "-E", "-c", _OLDER_RUN],
            input=json.dumps([command, {"homes": [str(home)], "now": NOW, **options}]),
            cwd=folder,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)["stores"][0]

    return run
