"""The one way out: whether a copy that is past its retention may be destroyed. Nothing here reads or writes a file."""

from __future__ import annotations

from ..model.enums import Word
from ..store.copies.kept import Kept
from .account import Account


class Stays(Word):
    NOT_OURS = "not_ours", "It may be another store's"
    LABEL = "label", "It has a label that has not been released"
    CLOCK = "clock", "The clock has jumped, so no age can be trusted"
    LOSS = "loss", "Sessions have vanished since it was made"
    LAST = "last", "It alone has text whose archive is lost"
    UNSAVED = "unsaved", "It alone has something that a hold covers, and the archives are out of reach"
    UNREAD = "unread", "A hold may cover something in it, and it cannot be read"


def why_it_stays(account: Account, copy: Kept, is_clock_believed: bool) -> Stays | None:
    """The reason that shows without opening the copy. If there is none, its contents decide."""
    if not copy.is_own:
        return Stays.NOT_OURS
    if account.is_labelled(copy.label, copy.sequence or 0):
        return Stays.LABEL
    if not is_clock_believed:
        return Stays.CLOCK
    if account.loss and (copy.sequence or 0) <= account.loss.sequence:
        return Stays.LOSS
    return None
