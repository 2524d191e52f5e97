"""The lines that end a run. Private to this collection."""

from __future__ import annotations

import json
import shlex
from collections.abc import Sequence

from ..module_utils._engine.host.results import totals
from ..module_utils._engine.model import tables
from ..module_utils._engine.model.enums import REVERSIBLE, Status
from ..module_utils._engine.model.plain import Json
from ..module_utils._engine.model.units import net_text, signed_size, size_text
from ._report.untrusted import items, mapping, text, texts


def lines(hosts: dict[str, Json], check: bool) -> list[str]:
    """`hosts` holds each host's module result, with a `problem` if it has one."""
    stores = [store for result in hosts.values() for store in result.get("stores", ())]
    found = ["Preview: nothing was changed, and sizes are estimates."] if check else []
    for host, result in hosts.items():
        if not result.get("stores"):
            problem = result.get("problem")
            found.append(
                f"{host}: {problem['status']}: {problem['reason']}" if problem else f"{host}: no Hermes store found"
            )
        home = None
        for store in result.get("stores", ()):
            if store["home"] != home:
                home = store["home"]
                found.append(f"{host}:{home}")
            found.append(f"  {store.get('summary') or store['status']}")
            found += [f"    {path}" for path in texts(store.get("exports"))[:3]]
            found += [f"    {text(line)}" for line in tables.of_copies(store["copies"])] if store.get("copies") else []
        for schedule in map(mapping, items(result.get("schedules"))):
            found += [
                f"  policy of {text(schedule.get('home'))}: {change}"
                for change in texts(schedule.get("policy_changes"))
            ]
    total = totals(stores)
    trouble = "".join(f", {total[status]} {status}" for status in (Status.SKIPPED, Status.FAILED) if total[status])
    found.append(
        f"Total: {total['stores']} stores{trouble}: net={signed_size(total['net_bytes'])} "
        f"({net_text(total['net_bytes'])}) zombies={total['closed']} pruned={total['pruned']} "
        + "".join(
            f"{action}={total[action]} " for action in ("slimmed", "trimmed", "expired", "restored") if total[action]
        )
        + f"freed={size_text(total['freed_bytes'])} backups={signed_size(total['backup_bytes'])} "
        f"archives={signed_size(total['archive_bytes'])}"
    )
    if any(
        mapping(store.get("policy")).get("archive_keep") == "never" and store.get("archive_bytes") for store in stores
    ):
        found.append("Archives are kept for ever, unless their class sets archive_keep.")
    return found


def undo_command(hosts: dict[str, Json], playbook: str, inventories: Sequence[str]) -> str | None:
    changed = {
        host: result
        for host, result in hosts.items()
        if any(
            store.get("archives") and any(store.get(action) for action in REVERSIBLE)
            for store in result.get("stores", ())
        )
    }
    if not changed:
        return None
    words = ["ansible-playbook", playbook]
    if list(hosts) != ["localhost"] or inventories:
        words += [word for source in inventories for word in ("-i", source)]
    if any(result.get("become") for result in changed.values()):
        words.append("--become")
    commands = []
    for run in sorted({result["run"] for result in changed.values()}):
        # Homes may have been given on the command line, so repeat them where all hosts agree.
        homes = {json.dumps(result.get("homes") or [], ensure_ascii=False) for result in changed.values()}
        named = (
            ["-e", f'{{"hermes_maintenance_homes": {next(iter(homes))}}}']
            if len(homes) == 1 and homes != {"[]"}
            else []
        )
        commands.append(shlex.join([*words, "-e", f"hermes_maintenance_run={run}", *named]))
    return "; ".join(commands)
