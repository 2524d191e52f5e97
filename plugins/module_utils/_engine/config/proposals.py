"""The shape of a proposal: what the compactor would write, for a person or a model to change first."""

from __future__ import annotations

from typing import Any, NamedTuple

from ..model.errors import InputError
from . import values

SURE, LIKELY = "sure", "likely"
_SUMMARY_CHARACTERS = 20_000
_INFORMATION = ("score", "reason", "note", "digest", "openings")  # for the reader; ignored here


class Proposal(NamedTuple):
    store: str
    sessions: dict[str, str]  # the first session of each conversation, with the hash of its content
    title: str
    summary: str = ""
    topic: str = ""
    by_model: bool = False
    enabled: bool = True
    tier: str = SURE


class Neighbours(NamedTuple):
    """What the controller's embeddings say of one host."""

    model: str
    stores: dict[str, tuple[list[str], str]]  # conversations; and pairs of them as "position position thousandths ..."

    def closeness(self, store: str) -> dict[tuple[str, str], float]:
        ids, pairs = self.stores.get(store, ([], ""))
        numbers = map(int, pairs.split())
        return {(ids[a], ids[b]): near / 1000 for a, b, near in zip(numbers, numbers, numbers)}


def read_neighbours(value: Any) -> Neighbours:
    given = values.mapping(value, Neighbours._fields)
    return Neighbours(given.get("model", ""), given.get("stores", {}))


def read_proposal(value: Any) -> Proposal:
    given = values.mapping(value, (*Proposal._fields, *_INFORMATION))
    read: dict[str, Any] = {}
    for name, reader in (("store", values.path), ("title", values.text), ("sessions", _read_sessions)):
        with values.reading(name):
            read[name] = reader(given.get(name))
    for name in ("summary", "topic"):
        with values.reading(name):
            read[name] = values.text(given[name]).encode(errors="replace").decode() if given.get(name) else ""
            if len(read[name]) > _SUMMARY_CHARACTERS:
                raise InputError(f"it is longer than {_SUMMARY_CHARACTERS} characters")
    for name, choose in (
        ("by_model", values.boolean),
        ("enabled", values.boolean),
        ("tier", values.choice(SURE, LIKELY)),
    ):
        with values.reading(name):
            read.update({name: choose(given[name])} if name in given else {})
    # Only a word switches a likely one on, and not the loss of a line.
    return Proposal(**{"enabled": read.get("tier") != LIKELY, **read})


def _read_sessions(value: Any) -> dict[str, str]:
    listed = values.many(lambda each: values.mapping(each, ("id", "hash", "title")))(value or [])
    if not listed or not all(each.get("id") and each.get("hash") for each in listed):
        raise InputError(
            "each needs the id and the hash that the preview wrote",
            "To merge sessions of your own choice, preview with match",
        )
    return {values.text(each["id"]): values.word(each["hash"]) for each in listed}


def read_proposals(value: Any) -> tuple[Proposal, ...]:
    found = []
    for position, entry in enumerate(values.many(lambda each: each)(value), 1):
        with values.reading(f"entry {position}"):
            found.append(read_proposal(entry))
    return tuple(found)
