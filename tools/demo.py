"""`make demo`: a few homes are made in a scratch folder, and the playbooks maintain them."""

from __future__ import annotations

import json
import os
import secrets
import shlex
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from plugins.module_utils._engine.model.units import net_text, size_text

from . import hermes_envs
from .hermes_envs import ROOT

# Home, profile folder, schema and number of sessions.
STORES = (
    ("laptop", "", 22, 90),
    ("laptop", "profiles/research", 22, 40),
    ("gateway", "", 14, 120),
    ("old-server", "", 11, 50),
    ("workstation", "", 33, 120),
)


def say(text: str) -> None:
    sys.stdout.write(text + "\n")
    sys.stdout.flush()


def play(scratch: Path, title: str, playbook: str, *arguments: str) -> None:
    """Run a playbook and show its diff and summary, without Ansible's line for every task."""
    say(f"\n== {title}\n$ {shlex.join(['ansible-playbook', playbook, *arguments])}")
    environment = {
        **os.environ,
        "ANSIBLE_HOME": str(scratch / "ansible"),
        "ANSIBLE_REMOTE_TMP": str(scratch / "ansible/tmp"),
        "ANSIBLE_DISPLAY_OK_HOSTS": "false",
        "ANSIBLE_DISPLAY_SKIPPED_HOSTS": "false",
        "ANSIBLE_LOCALHOST_WARNING": "false",
        "ANSIBLE_INVENTORY_UNPARSED_WARNING": "false",
        "PYTHONWARNINGS": "ignore",
    }
    command = ["ansible-playbook", playbook, "-i", str(scratch / "inventory.json"), *arguments]
    done = subprocess.run(
        command,
        cwd=ROOT,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    for line in done.stdout.splitlines():
        if done.returncode or (line.strip() and not line.startswith(("PLAY [", "TASK [", "changed: ["))):
            say(line)
    if done.returncode:
        raise SystemExit(done.returncode)


def make_homes(scratch: Path) -> None:
    say(
        f"Hermes {', '.join(hermes_envs.RELEASES.values())} and a generator for 0.23 are making stores in {scratch} ..."
    )
    hosts = {}
    for seed, (name, profile, schema, sessions) in enumerate(STORES):
        hermes_envs.make_store(scratch / name / profile, sessions, schema, seed)
        python = (
            hermes_envs.python(schema) if schema in hermes_envs.RELEASES else sys.executable
        )  # the one that built the index
        hosts[name] = {"hermes_maintenance_homes": [str(scratch / name)], "hermes_maintenance_python": str(python)}
    common = {
        "ansible_connection": "local",
        "ansible_python_interpreter": sys.executable,
        "hermes_maintenance_id_limit": 3,
    }
    common.update(
        hermes_maintenance_schedule="keep", hermes_maintenance_report_dir=str(scratch / "report")
    )  # no crontab line is left behind
    (scratch / "inventory.json").write_text(json.dumps({"all": {"hosts": hosts, "vars": common}}, indent=1))


def restart_one_task(home: Path) -> None:
    """Hermes records one task begun three times, as people do."""
    script = """
import time, hermes_state
db = hermes_state.SessionDB()
for day, (request, reply) in enumerate([
    ("Move the photo library from the old NAS to Backblaze with rclone",
     "Start with rclone config to add the Backblaze bucket."),
    ("I still need to move the NAS photo library to Backblaze using rclone",
     "We decided on rclone sync with checksums to the Backblaze bucket."),
    ("Back to the rclone move of the photo library from the NAS to Backblaze",
     "The rclone sync finished. Next step: check the bucket."),
]):
    name = db.create_session(f"photos_{day}", "cli")
    db.append_message(name, "user", request, timestamp=time.time() - (5 - day) * 86400)
    db.append_message(name, "assistant", reply, timestamp=time.time() - (5 - day) * 86400)
    db.end_session(name, "cli_close")
"""
    subprocess.run([hermes_envs.python(), "-I", "-c", script], env=hermes_envs.environment(home), check=True)


def disk_use(scratch: Path) -> int:
    """Of the homes, with every backup and archive."""
    homes = {scratch / name for name, *_rest in STORES}
    return sum(path.lstat().st_blocks * 512 for home in homes for path in home.rglob("*"))


def sessions_in(home: Path) -> set[str]:
    with closing(sqlite3.connect(home / "state.db")) as connection:
        return {name for (name,) in connection.execute("SELECT id FROM sessions")}


def lose_a_home(scratch: Path) -> None:
    """The repository is a folder here. On a real host it is SFTP, S3 or whatever else restic takes."""
    if not shutil.which("restic"):
        say("\nInstall restic to see a backup off the host, and a rebuild, as well.")
        return
    home, settings = scratch / "gateway", scratch / "remote.json"
    cache = {"RESTIC_CACHE_DIR": str(scratch / "restic-cache")}
    remote = {"repository": str(scratch / "vault"), "password": secrets.token_hex(), "env": cache}
    elsewhere = {"hermes_maintenance_remote": remote, "hermes_maintenance_report_dir": str(scratch / "gateway-report")}
    settings.write_text(json.dumps(elsewhere))
    there = ("--limit", "gateway", "-e", f"@{settings}")
    play(scratch, "A snapshot goes off the host", "maintain.yml", *there)
    had = sessions_in(home)
    shutil.rmtree(home)
    from_host = f"hermes_maintenance_from_host={os.uname().nodename}"
    play(scratch, "The home is deleted, and rebuilt", "rebuild.yml", *there, "-e", from_host)
    say(f"{len(had & sessions_in(home))} of its {len(had)} sessions are back.")


def main() -> None:
    scratch = Path(tempfile.mkdtemp(prefix="hermes-demo-"))
    make_homes(scratch)
    before, sessions = disk_use(scratch), sessions_in(scratch / "old-server")
    play(scratch, "The preview changes nothing", "maintain.yml", "--check", "--diff")
    play(scratch, "The run does exactly that", "maintain.yml")
    play(scratch, "A second run is quiet", "maintain.yml")
    play(
        scratch,
        "A pruned conversation comes back",
        "restore.yml",
        "--limit",
        "old-server",
        "-e",
        f"hermes_maintenance_ids={max(sessions - sessions_in(scratch / 'old-server'))}",
    )
    restart_one_task(scratch / "laptop")
    proposals = ("--limit", "laptop", "-e", f"hermes_maintenance_proposals={scratch / 'proposals.yml'}")
    play(scratch, "The compactor proposes merges and titles", "compact.yml", *proposals, "--check")
    play(scratch, "The reviewed proposals are applied", "compact.yml", *proposals, "--diff")
    after = disk_use(scratch)
    lose_a_home(scratch)
    say(f"\nThe homes took {size_text(before)}, and now take {size_text(after)} with their backups and archives.")
    say(f"That is {net_text(after - before)} than at the start.")
    say(f"\nThe homes stay in {scratch} for you to look at; remove that folder when you are done.")
    say(f"Open the report: {scratch / 'report/report.html'}")


if __name__ == "__main__":
    main()
