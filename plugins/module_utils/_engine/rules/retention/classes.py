"""The fate of every conversation under a policy."""

from __future__ import annotations

import re
from collections import Counter

from ...config.options import Settings
from ...config.policy import INHERIT, RetentionClass
from ...model.plans import Fate
from ...model.reasons import Reason
from ...model.sessions import Conversation, Snapshot
from ...model.units import size_text
from . import matching
from .protection import Standing, against_retiring

DEFAULT_RULE = "prune_after"
_CRON_RUN = re.compile(r"cron_(.+?)_\d{8}_\d{6}")


def fates(
    standings: list[Standing], classes: tuple[RetentionClass, ...], snapshot: Snapshot, settings: Settings, now: float
) -> list[Fate]:
    """One fate for each standing, in the same order. The first class that matches governs."""
    fallback = RetentionClass(DEFAULT_RULE, {})
    rules = [
        next(
            (
                rule
                for rule in classes
                if matching.selects(rule.match, each.conversation, snapshot.profile, snapshot.missing)
            ),
            fallback,
        )
        for each in standings
    ]
    governing: dict[str | None, RetentionClass] = {}
    for position, each in enumerate(standings):
        # Outliving a sensitive owner would cost a delegate the mark, so it follows the owner's class.
        if rules[position] is fallback and each.sensitive:
            rules[position] = governing.get(each.conversation.owner, fallback)
        governing[each.conversation.id] = rules[position]
    latest = _latest_runs([each.conversation for each in standings], rules)
    return keep_delegates(
        [_fate(each, rule, each.conversation.id in latest, settings, now) for each, rule in zip(standings, rules)]
    )


def _fate(standing: Standing, rule: RetentionClass, among_latest: bool, settings: Settings, now: float) -> Fate:
    conversation = standing.conversation

    def due(age: float | None) -> float | None:
        return None if age is None or standing.hold or not conversation.last_active else conversation.last_active + age

    delete_at = due(settings.prune_after if rule.delete_after == INHERIT else rule.delete_after)
    reason = standing.protection
    if reason is None:
        if any(member.is_open for member in conversation.members):
            reason = Reason.OPEN
        elif delete_at is None:
            reason = Reason.FOREVER if rule.delete_after is None else Reason.NOT_SELECTED
        elif now < delete_at:
            reason = Reason.NOT_DUE
        if among_latest and reason != Reason.OPEN:
            reason = Reason.KEEP_LAST
        reason = reason or against_retiring(conversation, now)
    archiving = standing.sensitive or rule  # a sensitive mark limits copies whichever class governs
    return Fate(
        conversation,
        standing.hold or rule.name,
        reason,
        delete_at=delete_at,
        hide_at=due(rule.hide_after),
        slim_at=due(rule.slim_after),
        protected=standing.protection is not None,
        sensitive=standing.sensitive is not None,
        archive=settings.archive if archiving.archive == INHERIT else archiving.archive,
        archive_keep=settings.archive_keep if archiving.archive_keep == INHERIT else archiving.archive_keep,
        export=rule.export,
    )


def cron_job(conversation: Conversation) -> str | None:
    found = _CRON_RUN.match(conversation.id)
    return conversation.newest("job") or (found.group(1) if found else None)


def _latest_runs(conversations: list[Conversation], rules: list[RetentionClass]) -> set[str]:
    """The newest keep_last conversations of each cron job. A class's other conversations count as one job."""
    seen: Counter[tuple[str, str | None]] = Counter()
    latest = set()
    counted = [pair for pair in zip(conversations, rules) if pair[1].keep_last]
    for conversation, rule in sorted(counted, key=lambda pair: (pair[0].last_active, pair[0].id), reverse=True):
        job = (rule.name, cron_job(conversation))
        seen[job] += 1
        if seen[job] <= rule.keep_last:
            latest.add(conversation.id)
    return latest


def keep_delegates(decided: list[Fate]) -> list[Fate]:
    """A delegate stays while its owner stays. Owners come first in the list."""
    going: set[str] = set()
    result = []
    for fate in decided:
        stays = fate.reason is None and fate.conversation.owner is not None and fate.conversation.owner not in going
        result.append(fate._replace(reason=Reason.PARENT_STAYS) if stays else fate)
        if result[-1].reason is None:
            going.add(fate.conversation.id)
    return result


def fit_size(decided: list[Fate], sizes: dict[str, int], limit: int, now: float) -> tuple[list[Fate], str | None]:
    """Also let the oldest unprotected conversations go until the rest fit. Returns the fates and a warning."""
    going = {fate.conversation.id for fate in decided if fate.reason is None}
    remaining = sum(size for name, size in sizes.items() if name not in going)
    result = []
    for fate in decided:
        name, owner = fate.conversation.id, fate.conversation.owner
        follows_owner = fate.reason == Reason.PARENT_STAYS
        spare = (
            fate.reason in (Reason.NOT_DUE, Reason.NOT_SELECTED)
            and remaining > limit
            and not against_retiring(fate.conversation, now)
        )
        if (follows_owner or spare) and (owner is None or owner in going):
            going.add(name)
            remaining -= sizes[name]
            result.append(fate._replace(reason=None, rule=fate.rule if follows_owner else "max_size"))
        else:
            result.append(fate)
    if remaining > limit:
        return decided, (
            f"protected conversations alone take {size_text(remaining)}, more than max_size ({size_text(limit)}), "
            "so nothing is deleted for size. Raise max_size, or release what protects them."
        )
    return result, None
