"""From a snapshot to a plan. Each step sees the store as the step before leaves it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from ...config.options import Settings
from ...config.policy import RetentionClass
from ...model.errors import TooMany
from ...model.plans import Change, Edit, Fate, Plan
from ...model.reasons import Reason
from ...model.sessions import Snapshot
from . import classes as retention
from . import matching, protection
from .protection import Standing

# Hermes reopens a session that ended for this reason. With one of our own, a chat would lose its history.
ZOMBIE_END_REASON = "agent_close"


def plan_maintain(snapshot: Snapshot, settings: Settings, now: float) -> Plan:
    warnings = _unchecked_filters(settings.retention, snapshot)
    close, standings = _close_zombies(protection.standings(snapshot, settings, now), settings, now)
    decided = retention.fates(standings, settings.retention, snapshot, settings, now)
    if settings.max_size is not None and snapshot.sizes:
        sizes = {fate.conversation.id: _size_after_slimming(fate, snapshot, now) for fate in decided}
        decided, warning = retention.fit_size(decided, sizes, settings.max_size, now)
        warnings += [warning] if warning else []
    plan = _divided(decided, warnings)
    slim = tuple(
        fate
        for fate in slim_candidates(plan.kept, now)
        if any(name in snapshot.bulky for name in fate.conversation.ids)
    )
    return _hiding(
        plan._replace(close=close, slim=slim),
        [fate for fate in plan.kept if _is_due(fate, fate.hide_at, now)],
        snapshot,
    )


def plan_close(snapshot: Snapshot, settings: Settings, now: float) -> Plan:
    close, standings = _close_zombies(protection.standings(snapshot, settings, now), settings, now)
    return Plan(
        close=close, kept=tuple(retention.fates(standings, (), snapshot, replace(settings, prune_after=None), now))
    )


def plan_prune(snapshot: Snapshot, settings: Settings, now: float) -> Plan:
    return _divided(*_select(snapshot, settings, now))


def plan_archive(snapshot: Snapshot, settings: Settings, now: float) -> Plan:
    decided, warnings = _select(snapshot, settings, now)
    if settings.action in ("copy", "move"):
        decided = retention.keep_delegates(
            [fate if fate.archive else fate._replace(reason=Reason.SENSITIVE) for fate in decided]
        )
    if settings.action == "move":
        return _divided(decided, warnings)
    chosen = [fate for fate in decided if _is_selected(fate, snapshot, settings, now)]
    plan = Plan(
        kept=tuple(fate._replace(reason=fate.reason or Reason.SELECTED) for fate in decided), warnings=tuple(warnings)
    )
    if settings.action == "copy":
        return plan._replace(copy=tuple(fate for fate in chosen if fate.archive and not _unarchivable(fate, snapshot)))
    if settings.action == "hide":
        return _hiding(plan, [fate for fate in chosen if not fate.protected], snapshot)
    return plan._replace(unhide=_set_archived(chosen, archived=False))


def plan_export(snapshot: Snapshot, settings: Settings, now: float) -> Plan:
    decided, warnings = _select(snapshot, settings, now)
    chosen = (
        fate
        for fate in decided
        if _is_selected(fate, snapshot, settings, now) and fate.reason is not Reason.UNREADABLE_ID
    )
    return Plan(copy=tuple(chosen), warnings=tuple(warnings))


def plan_erase(snapshot: Snapshot, settings: Settings, now: float, chosen: set[str]) -> Plan:
    """`kept` holds only those of the chosen that are protected. It may take a delegate from an owner that stays."""
    decided = []
    for conversation, protected, _hold, _sensitive in protection.standings(snapshot, settings, now):
        if not chosen.isdisjoint(conversation.ids):
            is_open = not settings.include_open and any(member.is_open for member in conversation.members)
            reason = protected or (Reason.OPEN if is_open else None)
            reason = reason or (Reason.KEYED if any(member.keyed for member in conversation.members) else None)
            decided.append(Fate(conversation, "match", reason, archive=False))
    return _divided(decided, [])


def unchecked_match(settings: Settings, snapshot: Snapshot) -> list[str]:
    return _unchecked_filters((RetentionClass("match", settings.match or {}),), snapshot)


def plan_nothing(snapshot: Snapshot, settings: Settings, now: float) -> Plan:  # noqa: ARG001 - the signature of a planner
    return Plan()


def only_with_an_archive(plan: Plan) -> Plan:
    decided = retention.keep_delegates(
        [fate if fate.archive else fate._replace(reason=Reason.CLOCK) for fate in plan.delete]
    )
    safe = _divided(decided, [])
    return plan._replace(
        delete=safe.delete,
        kept=(*plan.kept, *safe.kept),
        slim=tuple(each for each in plan.slim if each.archive),
        trim=tuple(each for each in plan.trim if each.fate.archive),
    )


def slim_candidates(kept: Iterable[Fate], now: float) -> list[Fate]:
    return [fate for fate in kept if _is_due(fate, fate.slim_at, now)]


def check_delete_limit(plan: Plan, snapshot: Snapshot, settings: Settings) -> None:
    if settings.max_delete is None:
        return
    going, allowed = (
        sum(len(fate.conversation.members) for fate in plan.delete),
        settings.max_delete.sessions(len(snapshot.sessions)),
    )
    if going > allowed:
        raise TooMany(
            f"the run would delete {going} of {len(snapshot.sessions)} sessions, and max_delete allows {allowed}",
            "Check the policy with hermes_sessions_info, or raise max_delete",
        )


def _is_due(fate: Fate, moment: float | None, now: float) -> bool:
    return moment is not None and moment <= now and not fate.protected


def _size_after_slimming(fate: Fate, snapshot: Snapshot, now: float) -> int:
    saved = (
        sum(snapshot.bulky.get(name, 0) for name in fate.conversation.ids) if _is_due(fate, fate.slim_at, now) else 0
    )
    return snapshot.size_of(fate.conversation) - saved


def _close_zombies(
    standings: list[Standing], settings: Settings, now: float
) -> tuple[tuple[Change, ...], list[Standing]]:
    """Also returns the standings as closing leaves them."""
    changes, after = [], []
    for standing in standings:
        conversation = standing.conversation
        idle = not standing.protection and protection.reached(conversation.last_active, settings.zombie_after, now)
        ends = {
            member.id: {"ended_at": member.last_active, "end_reason": member.end_reason or ZOMBIE_END_REASON}
            for member in conversation.members
            if idle
            and member.is_open
            and not any(each.lower() in settings.zombie_exclude_sources for each in member.sources)
        }
        if not ends:
            after.append(standing)
            continue
        edits = [
            Edit(each.id, {"ended_at": None, "end_reason": each.end_reason}, ends[each.id])
            for each in conversation.members
            if each.id in ends
        ]
        changes.append(Change(conversation, edits))
        members = tuple(member._replace(**ends.get(member.id, {})) for member in conversation.members)  # type: ignore[arg-type]
        after.append(standing._replace(conversation=conversation._replace(members=members)))
    return tuple(changes), after


def _select(snapshot: Snapshot, settings: Settings, now: float) -> tuple[list[Fate], list[str]]:
    """A single-step module's `match` and `older_than`, as a policy of one class."""
    age = settings.older_than if "older_than" in settings.given else 0.0
    rule = RetentionClass(
        "match" if settings.match else "older_than", settings.match or {"profile": ("*",)}, delete_after=age
    )
    marked = tuple(each for each in settings.retention if each.hold or each.sensitive)
    standings = protection.standings(snapshot, settings, now)
    decided = retention.fates(standings, (rule,), snapshot, replace(settings, prune_after=None), now)
    return decided, _unchecked_filters((rule, *marked), snapshot)


def _is_selected(fate: Fate, snapshot: Snapshot, settings: Settings, now: float) -> bool:
    if "older_than" in settings.given and not protection.reached(
        fate.conversation.last_active or now, settings.older_than, now
    ):
        return False
    return not settings.match or matching.selects(settings.match, fate.conversation, snapshot.profile, snapshot.missing)


def _unarchivable(fate: Fate, snapshot: Snapshot) -> bool:
    return any(
        snapshot.guards.reasons.get(name) in (Reason.UNREADABLE_ID, Reason.TOO_LARGE) for name in fate.conversation.ids
    )


def _set_archived(chosen: list[Fate], archived: bool) -> tuple[Change, ...]:
    before, after = {"archived": int(not archived)}, {"archived": int(archived)}
    changes = (
        Change(
            fate.conversation,
            [Edit(member.id, before, after) for member in fate.conversation.members if member.archived != archived],
        )
        for fate in chosen
    )
    return tuple(change for change in changes if change.edits)


def _unchecked_filters(classes: tuple[RetentionClass, ...], snapshot: Snapshot) -> list[str]:
    return [
        f"this store has no column for the filter {name}, so {rule.name!r} "
        + ("protects as if that filter matched." if rule.hold or rule.sensitive else "selects nothing here.")
        for rule in classes
        for name in matching.lacking(rule.match, snapshot.missing)
    ]


def _divided(decided: list[Fate], warnings: list[str]) -> Plan:
    going, kept = (tuple(fate for fate in decided if (fate.reason is None) == goes) for goes in (True, False))
    return Plan(delete=going, kept=kept, warnings=tuple(warnings))


def _hiding(plan: Plan, chosen: list[Fate], snapshot: Snapshot) -> Plan:
    if chosen and "archived" in snapshot.missing:
        warning = "this Hermes cannot hide sessions (the store has no archived column), so none is hidden."
        return plan._replace(warnings=(*plan.warnings, warning))
    return plan._replace(hide=_set_archived(chosen, archived=True))
