"""From a snapshot to a plan. Each step sees the store as the step before leaves it."""

from __future__ import annotations

from dataclasses import replace

from ..config.options import Settings
from ..config.policy import RetentionClass
from ..errors import Refusal
from ..model import Conversation, Edit, Fate, Plan, Snapshot
from . import matching, protection, retention
from .protection import Standing

# Hermes reopens a session that ended for this reason. With one of our own, a chat would lose its history.
ZOMBIE_END_REASON = "agent_close"


def plan_maintain(snapshot: Snapshot, settings: Settings, now: float) -> Plan:
    plan = Plan(warnings=_unchecked_filters(settings.retention, snapshot))
    standings = _close_zombies(plan, protection.standings(snapshot, settings, now), settings, now)
    decided = retention.fates(standings, settings.retention, snapshot, settings, now)
    if settings.max_size is not None and snapshot.sizes:
        sizes = {fate.conversation.id: _size_after_slimming(fate, snapshot, now) for fate in decided}
        decided, warning = retention.fit_size(decided, sizes, settings.max_size, now)
        plan.warnings += [warning] if warning else []
    _divide(plan, decided)
    plan.slim = [fate for fate in slim_candidates(plan, now) if any(name in snapshot.bulky for name in fate.conversation.ids)]
    _hide(plan, [fate for fate in plan.kept if _is_due(fate, fate.hide_at, now)], snapshot)
    return plan


def plan_close(snapshot: Snapshot, settings: Settings, now: float) -> Plan:
    plan = Plan()
    standings = _close_zombies(plan, protection.standings(snapshot, settings, now), settings, now)
    plan.kept = retention.fates(standings, (), snapshot, replace(settings, prune_after=None), now)
    return plan


def plan_prune(snapshot: Snapshot, settings: Settings, now: float) -> Plan:
    plan, decided = _select(snapshot, settings, now)
    _divide(plan, decided)
    return plan


def plan_archive(snapshot: Snapshot, settings: Settings, now: float) -> Plan:
    plan, decided = _select(snapshot, settings, now)
    if settings.action in ("copy", "move"):
        decided = retention.keep_delegates([fate if fate.archive else fate._replace(reason="sensitive") for fate in decided])
    if settings.action == "move":
        _divide(plan, decided)
        return plan
    chosen = [fate for fate in decided if _is_selected(fate, snapshot, settings, now)]
    if settings.action == "copy":
        plan.copy = [fate for fate in chosen if fate.archive and not _unarchivable(fate, snapshot)]
    elif settings.action == "hide":
        _hide(plan, [fate for fate in chosen if not fate.protected], snapshot)
    else:
        plan.unhide = _set_archived(chosen, archived=False)
    plan.kept = [fate._replace(reason=fate.reason or "selected") for fate in decided]
    return plan


def plan_export(snapshot: Snapshot, settings: Settings, now: float) -> Plan:
    plan, decided = _select(snapshot, settings, now)
    plan.copy = [fate for fate in decided if _is_selected(fate, snapshot, settings, now) and fate.reason != "unreadable_id"]
    return plan


def plan_erase(snapshot: Snapshot, settings: Settings, now: float, chosen: set[str]) -> Plan:
    """`kept` holds only those of the chosen that are protected. It may take a delegate from an owner that stays."""
    plan, decided = Plan(), []
    for conversation, protected, _hold, _sensitive in protection.standings(snapshot, settings, now):
        if not chosen.isdisjoint(conversation.ids):
            reason = protected or ("open" if any(member.is_open for member in conversation.members) else None)
            reason = reason or ("keyed" if any(member.keyed for member in conversation.members) else None)
            decided.append(Fate(conversation, "match", reason, archive=False))
    _divide(plan, decided)
    return plan


def unchecked_match(settings: Settings, snapshot: Snapshot) -> list[str]:
    return _unchecked_filters((RetentionClass("match", settings.match or {}),), snapshot)


def plan_nothing(snapshot: Snapshot, settings: Settings, now: float) -> Plan:  # noqa: ARG001 - the signature of a planner
    return Plan()


def slim_candidates(plan: Plan, now: float) -> list[Fate]:
    return [fate for fate in plan.kept if _is_due(fate, fate.slim_at, now)]


def check_delete_limit(plan: Plan, snapshot: Snapshot, settings: Settings) -> None:
    if settings.max_delete is None:
        return
    going, allowed = sum(len(fate.conversation.members) for fate in plan.delete), settings.max_delete.sessions(len(snapshot.sessions))
    if going > allowed:
        raise Refusal(
            f"the run would delete {going} of {len(snapshot.sessions)} sessions, and max_delete allows {allowed}",
            "Check the policy with hermes_sessions_info, or raise max_delete",
        )


def _is_due(fate: Fate, moment: float | None, now: float) -> bool:
    return moment is not None and moment <= now and not fate.protected


def _size_after_slimming(fate: Fate, snapshot: Snapshot, now: float) -> int:
    saved = sum(snapshot.bulky.get(name, 0) for name in fate.conversation.ids) if _is_due(fate, fate.slim_at, now) else 0
    return snapshot.size_of(fate.conversation) - saved


def _close_zombies(plan: Plan, standings: list[Standing], settings: Settings, now: float) -> list[Standing]:
    after = []
    for standing in standings:
        conversation = standing.conversation
        idle = not standing.protection and protection.reached(conversation.last_active, settings.zombie_after, now)
        ends = {
            member.id: {"ended_at": member.last_active, "end_reason": member.end_reason or ZOMBIE_END_REASON}
            for member in conversation.members
            if idle and member.is_open and not any(each.lower() in settings.zombie_exclude_sources for each in member.sources)
        }
        if not ends:
            after.append(standing)
            continue
        edits = [
            Edit(each.id, {"ended_at": None, "end_reason": each.end_reason}, ends[each.id])
            for each in conversation.members
            if each.id in ends
        ]
        plan.close.append((conversation, edits))
        members = tuple(member._replace(**ends.get(member.id, {})) for member in conversation.members)  # type: ignore[arg-type]
        after.append(standing._replace(conversation=conversation._replace(members=members)))
    return after


def _select(snapshot: Snapshot, settings: Settings, now: float) -> tuple[Plan, list[Fate]]:
    """A single-step module's `match` and `older_than`, as a policy of one class."""
    age = settings.older_than if "older_than" in settings.given else 0.0
    rule = RetentionClass("match" if settings.match else "older_than", settings.match or {"profile": ("*",)}, delete_after=age)
    marked = tuple(each for each in settings.retention if each.hold or each.sensitive)
    standings = protection.standings(snapshot, settings, now)
    decided = retention.fates(standings, (rule,), snapshot, replace(settings, prune_after=None), now)
    return Plan(warnings=_unchecked_filters((rule, *marked), snapshot)), decided


def _is_selected(fate: Fate, snapshot: Snapshot, settings: Settings, now: float) -> bool:
    if "older_than" in settings.given and not protection.reached(fate.conversation.last_active or now, settings.older_than, now):
        return False
    return not settings.match or matching.selects(settings.match, fate.conversation, snapshot.profile, snapshot.missing)


def _unarchivable(fate: Fate, snapshot: Snapshot) -> bool:
    return any(snapshot.guards.reasons.get(name) in ("unreadable_id", "too_large") for name in fate.conversation.ids)


def _divide(plan: Plan, decided: list[Fate]) -> None:
    plan.delete = [fate for fate in decided if fate.reason is None]
    plan.kept = [fate for fate in decided if fate.reason is not None]


def _hide(plan: Plan, chosen: list[Fate], snapshot: Snapshot) -> None:
    if chosen and "archived" in snapshot.missing:
        plan.warnings.append("this Hermes cannot hide sessions (the store has no archived column), so none is hidden.")
    else:
        plan.hide = _set_archived(chosen, archived=True)


def _set_archived(chosen: list[Fate], archived: bool) -> list[tuple[Conversation, list[Edit]]]:
    before, after = {"archived": int(not archived)}, {"archived": int(archived)}
    changes = (
        (fate.conversation, [Edit(member.id, before, after) for member in fate.conversation.members if member.archived != archived])
        for fate in chosen
    )
    return [change for change in changes if change[1]]


def _unchecked_filters(classes: tuple[RetentionClass, ...], snapshot: Snapshot) -> list[str]:
    return [
        f"this store has no column for the filter {name}, so {rule.name!r} "
        + ("protects as if that filter matched." if rule.hold or rule.sensitive else "selects nothing here.")
        for rule in classes
        for name in matching.lacking(rule.match, snapshot.missing)
    ]
