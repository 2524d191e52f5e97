"""The tool archive_search. It runs inside Hermes, only reads, and never opens the store."""

from __future__ import annotations

import heapq
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..copies import log_files
from ..copies.account import Account
from ..model.enums import RecordKind
from ..model.errors import BadCopy
from ..model.plain import Json
from ..model.sessions import Conversation
from ..model.storage import Store
from ..model.text import searching
from ..model.units import iso, plausible
from ..rules.retention import matching
from ..store.archive import records, shelf
from ..store.archive.container import Archive
from ..store.index import archive_index
from ..store.index.archive_index import Index, Located
from ..store.notes import identity

_HIDDEN_SOURCES = ("subagent", "tool", "kanban")  # from Hermes's own search
_RESULTS, _AROUND, _TURN_LENGTH, _SNIPPET = 5, 5, 1200, 120
_SCANNED = 300  # of the best turns, among which chats go before cron runs, as in Hermes's own search
_QUERY_LENGTH = 1000


class _Recallable:
    """Which records the agent may see, by the log as it is now."""

    def __init__(self, store: Store) -> None:
        known, found = identity.recorded(store.folder), log_files.read(store, [log_files.spare_copy(store)])
        account, noted = Account(found.ordered(), known.id if known else ""), log_files.noted_of(store, found)
        unfinished = (noted.running or {}).get("run")
        runs = (replace(each, left=set()) if each.run == unfinished else each for each in account.runs())
        self._ids = account.only_in_archives(runs)
        self._erasures, self._profile = account.erasures, store.profile
        self._sensitive = [each.noted["match"] for each in account.marks if each.noted["mark"] == "sensitive"]
        self.archives = shelf.paths({store.file("session-archive"), *noted.archive_folders})

    def conversation(self, entry: Json) -> Conversation | None:
        if (
            entry["record"] != RecordKind.CONVERSATION
            or entry.get("sensitive")
            or not self._ids.issuperset(entry["ids"])
        ):
            return None
        found, missing = records.conversation_of(entry), frozenset(entry["missing"])
        is_hidden = found.owner or found.newest("source") in _HIDDEN_SOURCES or self._erasures.keeps_out(found)
        is_sensitive = any(matching.covers(each, found, self._profile, missing) for each in self._sensitive)
        return None if is_hidden or is_sensitive or (entry["keep_until"] or float("inf")) <= time.time() else found


def answer(folder: str, arguments: Mapping[str, Any]) -> Json:
    """`folder` is the profile's, and `arguments` are the model's."""
    store, query = Store.at(f"{folder}/state.db"), str(arguments.get("query") or "")[:_QUERY_LENGTH]
    allowed = _Recallable(store)
    with archive_index.reading(store, allowed.archives) as index:
        indexes = [index, archive_index.in_memory(index.lacking)]
        if arguments.get("session_id"):
            return _around(indexes, allowed, str(arguments["session_id"]).strip(), query, arguments.get("around"))
        if not searching.words(query):
            return {"error": "Give some words in query."}
        syntaxes = filter(None, dict.fromkeys(_as_fts5(query, joint) for joint in (" ", " OR ")))
        results = next(filter(None, (_best(indexes, allowed, each, query) for each in syntaxes)), [])
    if indexes[1].lacking:
        return {"results": results, "note": "Some archives were not searched: they are damaged or not yet indexed."}
    return {"results": results} if results else {"results": [], "note": "No archived conversation has these words."}


def _as_fts5(query: str, joint: str) -> str:
    """Quoted phrases, a * at the end of a word, and OR work as in Hermes's own search."""
    groups = []
    for part in re.split(r"\sOR\s", query):
        terms = (each for each in re.findall(r'"[^"]*"|[^\s()]+', part) if each != "AND" and searching.words(each))
        groups.append(joint.join(f'"{" ".join(searching.words(each))}"' + "*" * each.endswith("*") for each in terms))
    return " OR ".join(f"({each})" for each in groups if each)


def _latest(indexes: Sequence[Index], session: str) -> Located | None:
    """A session that came back and was pruned again is in two archives. What the index lacks is the newer."""
    found = (each for index in reversed(indexes) for each in index.of_session(session))
    return next((each for each in found if each[1]["record"] == RecordKind.CONVERSATION), None)


def _hits(indexes: Sequence[Index], allowed: _Recallable, syntax: str) -> Iterator[tuple[Located, Conversation, int]]:
    """The best conversations first, each with the position of its best turn."""

    def ranked(at: int) -> Iterator[tuple[float, int, int, int]]:
        return ((*each, at) for each in indexes[at].ranked(syntax))

    seen: set[tuple[int, int]] = set()
    cron_runs: list[tuple[Located, Conversation, int]] = []
    for rank, (_score, record, position, at) in enumerate(heapq.merge(*map(ranked, range(len(indexes))))):
        if rank == _SCANNED:
            yield from cron_runs
            cron_runs.clear()
        found = None if (record, at) in seen else indexes[at].record(record)
        seen.add((record, at))
        if found and (conversation := allowed.conversation(found[1])) and found == _latest(indexes, conversation.id):
            if rank < _SCANNED and conversation.newest("source") == "cron":
                cron_runs.append((found, conversation, position))
            else:
                yield found, conversation, position
    yield from cron_runs


def _best(indexes: Sequence[Index], allowed: _Recallable, syntax: str, query: str) -> list[Json]:
    results = []
    for found, conversation, position in _hits(indexes, allowed, syntax):
        with suppress(BadCopy, OSError):  # one damaged record must not hide the others
            turn = _turns(found)[position]
            snippet = searching.snippet(turn["text"], searching.words(query), _SNIPPET) or turn["text"][: 2 * _SNIPPET]
            results.append({**_about(conversation), "around": position, "role": turn["role"], "snippet": snippet})
        if len(results) == _RESULTS:
            break
    return results


def _turns(found: Located) -> list[Json]:
    return list(archive_index.turns_of(Archive(found[0]).items(found[1])))


def _about(conversation: Conversation) -> Json:
    return {
        "session_id": conversation.id,
        "date": iso(conversation.last_active)[:10] if conversation.last_active else None,
        "title": conversation.newest("title"),
        "source": conversation.newest("source"),
    }


def _around(indexes: Sequence[Index], allowed: _Recallable, session: str, query: str, around: object) -> Json:
    found = _latest(indexes, session)
    conversation = allowed.conversation(found[1]) if found else None
    if not (found and conversation):
        return {"error": "No archived conversation has that session_id. Search with query first."}
    turns, wanted = _turns(found), searching.words(query)
    hits = [sum(word in each["text"].casefold() for word in wanted) for each in turns]
    middle = int(str(around)) if str(around).isdigit() else hits.index(max(hits)) if hits else 0
    first = max(0, min(middle, len(turns) - 1) - _AROUND)
    shown = [
        {
            "position": position,
            "role": turn["role"],
            "time": iso(moment) if (moment := plausible(turn["time"])) else None,
            "text": _shortened(turn["text"], wanted),
        }
        for position, turn in enumerate(turns[first : first + 2 * _AROUND + 1], first)
    ]
    return {**_about(conversation), "messages": shown, "total_messages": len(turns)}


def _shortened(text: str, wanted: Sequence[str]) -> str:
    if len(text) <= _TURN_LENGTH:
        return text
    return searching.snippet(text, wanted, _TURN_LENGTH // 2) or text[:_TURN_LENGTH] + "…"
