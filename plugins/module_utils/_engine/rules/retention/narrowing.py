"""Cut a plan down to what was approved."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from ...model.enums import ORPHANS, UNARCHIVED, Action
from ...model.plans import Change, Fate, Plan
from ...model.reasons import Reason
from ...model.sessions import Conversation, Snapshot
from .classes import keep_delegates

Covers = Callable[[str, Iterable[str]], bool]


def narrowed(plan: Plan, snapshot: Snapshot, covers: Covers, previewed: float) -> Plan:
    """A conversation is taken whole or not at all, and not if it has been used since the time of the preview."""

    def is_as_planned(action: str, conversation: Conversation, ids: Iterable[str]) -> bool:
        return conversation.last_active <= previewed and covers(action, ids)

    def edits(action: Action, changes: Sequence[Change]) -> tuple[Change, ...]:
        return tuple(
            each for each in changes if is_as_planned(action, each.conversation, (edit.session for edit in each.edits))
        )

    close = edits(Action.CLOSED, plan.close)
    still_open = {each.conversation.id for each in plan.close} - {each.conversation.id for each in close}

    def may_go(fate: Fate) -> bool:
        ids = fate.conversation.ids
        as_safely = fate.archive or not covers(Action.ARCHIVED, ids)
        return (
            is_as_planned(Action.PRUNED, fate.conversation, ids)
            and as_safely
            and fate.conversation.id not in still_open
        )

    def may_shrink(action: Action, fate: Fate, ids: set[str]) -> bool:
        return is_as_planned(action, fate.conversation, ids) and (fate.archive or covers(UNARCHIVED, ids))

    decided = keep_delegates(
        [fate if may_go(fate) else fate._replace(reason=Reason.NOT_PLANNED) for fate in plan.delete]
    )
    return plan._replace(
        close=close,
        hide=edits(Action.HIDDEN, plan.hide),
        delete=tuple(fate for fate in decided if fate.reason is None),
        kept=(*plan.kept, *(fate for fate in decided if fate.reason)),
        slim=tuple(
            each
            for each in plan.slim
            if may_shrink(Action.SLIMMED, each, snapshot.bulky.keys() & set(each.conversation.ids))
        ),
        trim=tuple(each for each in plan.trim if may_shrink(Action.TRIMMED, each.fate, {each.session})),
        orphans=tuple(fate for fate in plan.orphans if covers(ORPHANS, fate.conversation.ids)),
    )
