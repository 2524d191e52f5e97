"""Where a conversation's text has spread: to its delegates, and through merges."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping

from ...model.sessions import Conversation


class Lineage:
    def __init__(self) -> None:
        self._with: dict[str, set[str]] = defaultdict(set)  # the rest of its conversation, and its delegates
        self._originals: dict[str, set[str]] = defaultdict(set)
        self._merged_into: dict[str, set[str]] = defaultdict(set)

    def add(self, conversation: Conversation, delegates: Iterable[str] = ()) -> None:
        self._with[conversation.id].update(conversation.ids, delegates)
        if conversation.owner:
            self._with[conversation.owner].add(conversation.id)
        for member in conversation.members:
            self._with[member.id].add(conversation.id)
            for original in member.merged_from:
                self._originals[member.id].add(original)
                self._merged_into[original].add(member.id)

    def with_originals(self, ids: Iterable[str]) -> set[str]:
        """And with their delegates. A merged session is a summary, so only its originals have the full text."""
        return _reach(ids, self._with, self._originals)

    def carrying_text_of(self, ids: Iterable[str]) -> set[str]:
        """Their originals and whatever they were merged into, but not the other originals of such a merge."""
        return _reach(_reach(ids, self._with, self._originals), self._with, self._merged_into)


def _reach(start: Iterable[str], *links: Mapping[str, set[str]]) -> set[str]:
    found = set(start)
    waiting = list(found)
    while waiting:
        name = waiting.pop()
        new = {other for link in links for other in link.get(name, ())} - found
        found |= new
        waiting += new
    return found
