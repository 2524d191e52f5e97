"""The command that mends a store, as its operator would type it."""

from __future__ import annotations

import json
import shlex

from ...model.enums import Trouble
from ...model.errors import REPAIR, EngineError, NoRoom
from ...model.storage import Store
from ...rules.space.strategy import WORKING_ROOM
from ..job import Job


def repair_command(job: Job, salvage: bool = False, store: Store | None = None) -> str:
    profile = (store or job.store).profile
    if program := job.request.circumstances.program:
        return shlex.join([*program, "repair", "--profile", profile, *["--salvage"] * salvage])
    chosen = {"homes": [job.store.home], "profiles": [profile], **({"salvage": True} if salvage else {})}
    variables = json.dumps({f"hermes_maintenance_{name}": value for name, value in chosen.items()}, ensure_ascii=False)
    return shlex.join(["ansible-playbook", "repair.yml", "-e", variables])


def mend_it(job: Job, store: Store | None = None) -> str:
    return f"Mend it with: {repair_command(job, store=store)} (that loses no row)"


def exact(job: Job, error: EngineError) -> EngineError:
    """The error, with the command for this store if its remedy is a repair, or the room that is enough for a copy."""
    if isinstance(error, NoRoom) and not error.missing:
        return error.needing(2 * job.outcome.bytes_before + WORKING_ROOM)
    if error.remedy != REPAIR:
        return error
    damage = type(error)(error.cause, mend_it(job))
    damage.trouble = Trouble.DAMAGE
    return damage
