"""A conversation in a few lines, by extraction: what it was for, what was decided, how it ended, what is open."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence

from . import words

Said = tuple[str, str]
"""A role and its text."""

SECTIONS = {"goal": "Goal", "decisions": "Decisions", "outcome": "Outcome", "open_items": "Open items"}
DIGEST_CHARACTERS = 6000
_WINDOW, _LONGEST_SECRET = 8000, 1200
_ENDS, _MIDDLE, _PER_TURN = 3, 30, 600
_LATEST_TURNS = 6
_DECISION = re.compile(
    r"\b(?:decid|agree|chose|let'?s (?:go|use)|we(?:'ll| will) use|go "
    r"with|instead|switched|settled)|决定|決定|採用|решил|entschied|decidi",
    re.IGNORECASE,
)
_OPEN = re.compile(
    r"\b(?:todo|to do|next step|still (?:need|fail|open)|remain|not yet|follow[ -]up|pending|left "
    r"to)|待办|还需|残り|осталось",
    re.IGNORECASE,
)


def excerpt(turns: Iterable[Said], redact: Callable[[str], str]) -> list[Said]:
    """The first and the last turns, redacted.

    Text is cut well past what is kept, so that no cut leaves half a secret.
    """
    head: list[Said] = []
    tail: list[Said] = []
    for role, text in turns:
        (head if len(head) < _ENDS else tail).append((role, text[:_WINDOW]))
        del tail[:-_MIDDLE]
    return [(role, redact(text)[: None if len(text) < _WINDOW else -_LONGEST_SECRET]) for role, text in head + tail]


def _line(text: str, limit: int) -> str:
    flat = " ".join(text.split())
    return flat if len(flat) <= limit else flat[: limit - 1].rstrip() + "…"


def extract(conversations: Sequence[Sequence[Said]]) -> dict[str, list[str]]:
    """The sections, from excerpts that come oldest first."""
    turns = [turn for conversation in conversations for turn in conversation]

    def sentences(pattern: re.Pattern[str], source: Sequence[Said]) -> list[str]:
        return list(
            dict.fromkeys(
                _line(part, 240)
                for _role, text in source
                for part in words.SENTENCE_END.split(text)
                if pattern.search(part)
            )
        )[-6:]

    goals = (next((text for role, text in conversation if role == "user"), "") for conversation in conversations)
    unanswered = [f"Unanswered: {_line(turns[-1][1], 240)}"] if turns and turns[-1][0] == "user" else []
    return {
        "goal": list(dict.fromkeys(_line(goal, 400) for goal in goals if goal))[:3],
        "decisions": sentences(_DECISION, turns),
        "outcome": [_line(text, 600) for role, text in turns if role == "assistant"][-1:],
        "open_items": sentences(_OPEN, conversations[-1]) + unanswered,
    }


def summary(sections: Mapping[str, Sequence[str]]) -> str:
    return "\n".join(
        f"{heading}:\n" + "".join(f"- {_line(each, 600)}\n" for each in sections.get(key) or ["none recorded"])
        for key, heading in SECTIONS.items()
    )


def opening(conversation: Sequence[Said]) -> str:
    return _line(next((text for role, text in conversation if role == "user"), ""), 110)


def gist(conversation: Sequence[Said]) -> str:
    sections = extract([conversation])
    return " → ".join(_line(each, 160) for each in sections["goal"] + sections["outcome"])


def for_model(conversations: Sequence[Sequence[Said]]) -> str:
    """At most DIGEST_CHARACTERS. Of many conversations, the first and the latest are shown."""
    shown = [*conversations[:1], *conversations[1:][-7:]]
    parts = []
    for number, conversation in enumerate(shown, 1):
        turns = [*conversation[:2], *conversation[2:][-2:]]
        room = min(_PER_TURN, DIGEST_CHARACTERS // len(shown) // max(1, len(turns)) - 20)
        parts += [f"Conversation {number}", *(f"{role}: {_line(text, room)}" for role, text in turns)]
    return "\n".join(parts)[:DIGEST_CHARACTERS]


def merged(originals: Sequence[str], summary: str, turns: Iterable[Said]) -> list[Said]:
    """The messages of a merged session: the summary, and the latest turns from a request on.

    Roles alternate, as providers require.
    """
    intro = f"This session merges earlier ones about the same task: {', '.join(originals)}.\n\n{summary}".strip()
    joined = [("user", intro), ("assistant", "Noted. The latest turns follow word for word.")]
    latest = list(deque(turns, _LATEST_TURNS))
    for role, text in latest[next((at for at, turn in enumerate(latest) if turn[0] == "user"), 0) :]:
        if joined[-1][0] == role:
            joined[-1] = (role, f"{joined[-1][1]}\n\n{text}")
        else:
            joined.append((role, text))
    return joined
