"""A host proposes, and applies its own proposals or those that come back reviewed."""

from __future__ import annotations

from collections.abc import Callable

from ...config.proposals import Proposal, read_proposals
from ...model.plain import Json
from ...model.reasons import Reason
from ...model.units import some
from .inventory import Inventory, Known

Accepted = list[tuple[Proposal, list[Known]]]


def accepted(inventory: Inventory, propose: Callable[[Inventory], list[Json]]) -> Accepted:
    """The proposals to apply, with their conversations. None when the controller only asked for proposals."""
    job = inventory.job
    job.outcome.spared.clear()  # a read can be repeated
    if job.settings.propose:
        job.outcome.details.entries = propose(inventory)
        return []
    proposals = read_proposals(propose(inventory)) if job.settings.entries is None else job.settings.entries
    return _current(inventory, [each for each in proposals if each.store == job.store.path])


def _current(inventory: Inventory, proposals: list[Proposal]) -> Accepted:
    """The proposals whose conversations are as they were. A conversation counts in its first proposal only."""
    found, stale = [], []
    used: set[str] = set()
    for proposal in proposals:
        members = inventory.unchanged(proposal.sessions)
        if members is None or used.intersection(proposal.sessions):
            stale.append(next(iter(proposal.sessions)))
        else:
            used.update(proposal.sessions)
            found.append((proposal, members))
    if stale:
        inventory.job.outcome.spared[Reason.CHANGED] += len(stale)
        inventory.job.warn(
            f"{len(stale)} proposals are skipped because they were applied already, "
            f"or their sessions have changed or are listed twice: {some(stale)}."
        )
    return found
