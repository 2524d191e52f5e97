"""The command to paste for a finding, with only the variables that it needs."""

from __future__ import annotations

from ...module_utils._engine.model.plain import Json
from .._invocation import Invocation
from .model import FindingKind, Host
from .remedies import Remedy


def command(host: Host, kind: FindingKind, remedy: Remedy, invocation: Invocation) -> str:
    """Where a plan binds, a host that was only missed is still run by it. Anything else needs a new one."""
    playbook = remedy.playbook or invocation.playbook
    variables = _needed(host, playbook, remedy.variables)
    repeats_the_run = not remedy.playbook and not variables.keys() - {"schedule"}
    if playbook != "maintain.yml" or repeats_the_run or host.told["schedule"] == "keep":
        variables = {name: value for name, value in variables.items() if (name, value) != ("schedule", "keep")}
    bound = {"plan": host.told["plan"], "plan_digest": host.told["has_plan_digest"]}
    if playbook != "maintain.yml" or not any(bound.values()):
        check = playbook == "maintain.yml" and invocation.check and not remedy.playbook
        return invocation.command(playbook, host.name, variables, check=check)
    if kind in (FindingKind.UNREACHABLE, FindingKind.NOT_RUN) and not invocation.check:
        return invocation.command(playbook, host.name, {"plan": bound["plan"]} if bound["plan"] else {})
    unbound = {name: None for name, is_set in bound.items() if is_set}
    return invocation.command(playbook, host.name, {**variables, **unbound}, check=not remedy.playbook)


def _needed(host: Host, playbook: str, variables: Json) -> Json:
    """Leaves out `homes` and `profiles` where the host has no other store that they would exclude."""
    homes, needed = variables.get("homes"), dict(variables)
    # A rebuild cannot discover the home that it is to fill, and a wider `profiles` may need a wider `homes`.
    if not homes or playbook == "rebuild.yml" or variables.get("profiles") == ["*"]:
        return needed
    in_the_home = [store for store in host.stores if [store["home"]] == homes]
    if in_the_home and len(in_the_home) == len(host.stores):
        del needed["homes"]
    # The host's own `homes` may name one profile's folder, and ours would then reach the home's other profiles.
    told = host.told["homes"]
    saw_the_whole_home = not told or (isinstance(told, list) and homes[0] in told)
    if len(in_the_home) == 1 and ("homes" not in needed or saw_the_whole_home):
        needed.pop("profiles", None)
    return needed
