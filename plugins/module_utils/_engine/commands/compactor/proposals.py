"""A host proposes, and applies its own proposals or those that come back reviewed."""

from __future__ import annotations

from collections.abc import Callable

from ...config.proposals import LIKELY, Proposal, read_proposals
from ...model.plain import Json
from ...model.reasons import Reason
from ...model.units import some
from ...rules.text import digests
from .inventory import Candidates, Known

Accepted = list[tuple[Proposal, list[Known]]]


def accepted(inventory: Candidates, propose: Callable[[Candidates], list[Json]]) -> Accepted:
    """The proposals to apply, with their conversations. None when the controller only asked for proposals."""
    job = inventory.job
    job.outcome.spared.clear()  # a read can be repeated
    if job.settings.propose:
        job.outcome.details.entries = propose(inventory)
        return []
    proposals = read_proposals(propose(inventory)) if job.settings.entries is None else job.settings.entries
    return _current(inventory, [each for each in proposals if each.enabled and each.store == job.store.path])


def _current(inventory: Candidates, proposals: list[Proposal]) -> Accepted:
    """The proposals whose conversations are as they were.

    A conversation counts in its first proposal only, except that likely pairs join what they overlap.
    """
    found: Accepted = []
    pairs: Accepted = []
    stale = []
    used: set[str] = set()
    for proposal in proposals:
        members = inventory.unchanged(proposal.sessions)
        if members and proposal.tier == LIKELY:
            pairs.append((proposal, members))
        elif members is None or used.intersection(proposal.sessions):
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
    for pair in pairs:
        found = _joined(inventory, found, *pair)
    return [_summarised(inventory, *each, pairs) for each in found] if pairs else found


def _joined(inventory: Candidates, found: Accepted, pair: Proposal, members: list[Known]) -> Accepted:
    """The earliest of the proposals gives the title."""
    touched = [each for each in found if not each[0].sessions.keys().isdisjoint(pair.sessions)]
    parts = [*touched, (pair, members)]
    everyone = {each.conversation.id: each for _proposal, known in parts for each in known}
    if len({each.conversation.newest("cwd") or None for each in everyone.values()} - {None}) > 1:
        inventory.job.warn(f"the likely pair {some(list(pair.sessions))} would join two folders, and is skipped.")
        return found
    whole = parts[0][0]._replace(
        sessions={name: digest for proposal, _known in parts for name, digest in proposal.sessions.items()},
        summary="\n".join(dict.fromkeys(proposal.summary for proposal, _known in parts if proposal.summary)),
    )
    gone = {id(each) for each in touched}
    return [*(each for each in found if id(each) not in gone), (whole, list(everyone.values()))]


def _summarised(
    inventory: Candidates, proposal: Proposal, members: list[Known], pairs: Accepted
) -> tuple[Proposal, list[Known]]:
    """Adds what a likely pair with no summary has brought in."""
    bare = {name for pair, _known in pairs if not pair.summary for name in pair.sessions}
    added = [each for each in members if each.conversation.id in bare and not inventory.reason_to_stay(each)]
    if not added:
        return proposal, members
    added.sort(key=lambda each: each.conversation.last_active)
    summary = digests.summary(digests.extract([inventory.excerpt(each) for each in added]))
    return proposal._replace(summary=f"{proposal.summary}\n{summary}".lstrip()), members
