"""Our jobs in Hermes's own cron.

They are changed through Hermes's command, whose exit status says little, and checked in jobs.json.
"""

from __future__ import annotations

import json
import os
import sys

from ...model.errors import EngineError
from ...model.plain import Json
from ...model.storage import Store
from ..system import files
from . import install as hermes_install

RUN, CHECK = "hermes-sessions-maintenance", "hermes-sessions-check"
_SCRIPT = """\"\"\"Installed by hermes_ops.sessions. Hermes delivers what this prints.\"\"\"
import os
import sys

runner = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "maintenance", "runner.pyz")
os.execv(sys.executable, [sys.executable, "-I", runner{arguments}])
"""


def script(name: str) -> bytes:
    return _SCRIPT.format(arguments=', "check", "--quiet"' if name == CHECK else "").encode()


def script_path(root: Store, name: str) -> str:
    return root.file("scripts", f"{name}.py")


def _jobs(root: Store, name: str) -> list[Json]:
    path = root.file("cron", "jobs.json")
    try:
        with files.reading(path) as source:
            listed = json.loads(source.read())
        return [job for job in (listed["jobs"] if isinstance(listed, dict) else listed) if job.get("name") == name]
    except (FileNotFoundError, NotADirectoryError):
        return []
    except (ValueError, LookupError, TypeError, AttributeError):
        return []  # Hermes runs nothing from a file that it cannot read either


def is_as_wanted(root: Store, name: str, wanted: Json | None) -> bool:
    found = [
        {"time": (job.get("schedule") or {}).get("expr"), "deliver": job.get("deliver")}
        if job.get("no_agent") and job.get("enabled")
        else {}
        for job in _jobs(root, name)
    ]
    return found == ([wanted] if wanted else [])


def set_job(root: Store, name: str, wanted: Json | None) -> None:
    said = [_hermes(root, "remove", str(job.get("id"))) for job in _jobs(root, name)]
    if wanted:
        file = os.path.basename(script_path(root, name))
        said.append(
            _hermes(
                root,
                "create",
                wanted["time"],
                "--name",
                name,
                "--script",
                file,
                "--no-agent",
                f"--deliver={wanted['deliver']}",
            )
        )
    if not is_as_wanted(root, name, wanted):
        raise EngineError(
            f"`hermes cron` did not change its jobs as asked ({said[-1]})",
            "Check that the home's owner can run `hermes cron list` and that no other account can change that command, "
            "or set python to the interpreter of Hermes's virtual environment, or choose another schedule",
        )


def _program(home: str) -> list[str]:
    """A Python that Hermes's package manager installed finds Hermes only through the launcher."""
    has_hermes = hermes_install.in_virtual_environment(sys.executable) and os.path.exists(
        os.path.join(os.path.dirname(sys.executable), "hermes")
    )
    launchers = [
        os.path.join(home, hermes_install.OWN_LAUNCHER),
        *([] if has_hermes else hermes_install.launchers_on_host()),
    ]
    return next(
        ([each] for each in launchers if hermes_install.may_launch(each)),
        [sys.executable, "-I", "-m", "hermes_cli.main"],
    )


def _hermes(root: Store, *arguments: str) -> str:
    """Returns its last line. Without -p, Hermes would follow the active profile."""
    import subprocess

    command = [*_program(root.home), "-p", "default", "cron", *arguments]
    environment = {
        **os.environ,
        "HERMES_HOME": root.home,
        "HERMES_DISABLE_LAZY_INSTALLS": "1",
    }  # or it may finish an update first
    try:
        done = subprocess.run(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=120,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return "it did not answer in two minutes"
    return ((done.stdout + done.stderr).strip().splitlines() or ["no message"])[-1][:300]
