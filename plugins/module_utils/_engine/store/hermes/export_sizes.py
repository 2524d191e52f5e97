"""Measure the rows in the JSON of an export without parsing it or holding it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from ...model.limits import NESTING

_BRACKETS = re.compile(rb"[][{}]")
_LISTS_OF_ROWS = (b"messages", b"segments")
_UNDER_THREE_BYTES = re.compile(rb"\\u(?:0[0-7]|[dD][89a-fA-F])")  # each half of a surrogate pair stands for two
_ONE_BYTE = re.compile(rb"\\u00[0-7]")


def has_row_over(limit: int, pieces: Iterable[bytes]) -> bool:
    """True if the cells of one session or message add up to more bytes than the limit.

    Text counts as UTF-8, and a list or object in a cell as the JSON that is stored for it.
    """
    sizes = [0]  # of the document, and of the rows and lists of rows that are open in it
    in_row = in_value = False
    depth, key = 0, b""  # the depth is that inside a cell
    for quoted, text in _split_at_quotes(pieces):
        if quoted and depth:
            sizes[-1] += len(text)
        elif quoted and in_value:
            sizes[-1] += _unescaped_length(text)
        elif quoted:
            key = (key + text)[:16]
        elif text := b"".join(text.split()):
            sizes[-1] += len(text) if depth else 0
            for bracket in _BRACKETS.findall(text):
                if depth:
                    depth += 1 if bracket in b"[{" else -1
                elif bracket in b"]}":
                    if sizes.pop() > limit or not sizes:
                        return bool(sizes)
                    in_row = not in_row
                elif bracket == b"{" and not in_row:
                    sizes.append(0)
                    in_row = True
                elif bracket == b"[" and (key in _LISTS_OF_ROWS if in_row else len(sizes) == 1):
                    sizes.append(0)
                    in_row = False
                else:
                    depth = 1
            in_value = text.endswith(b":")
            key = key if in_value else b""
        if sizes[-1] > limit:
            return True
        if len(sizes) > NESTING:  # which the parser refuses
            break
    return False


def _split_at_quotes(pieces: Iterable[bytes]) -> Iterator[tuple[bool, bytes]]:
    """Stretches of JSON, each with whether it is inside a string. None ends in the middle of an escape."""
    quoted, rest = False, b""
    for piece in pieces:
        data = (rest + piece).replace(b"\\\\", b"\\_").replace(b'\\"', b"\\_")
        cut = data.rfind(b"\\", -5)
        data, rest = (data, b"") if cut < 0 else (data[:cut], data[cut:])
        for text in data.split(b'"'):
            yield quoted, text
            quoted = not quoted
        quoted = not quoted
    yield quoted, rest.partition(b'"')[0]


def _unescaped_length(text: bytes) -> int:
    if b"\\u" not in text:
        return len(text) - text.count(b"\\")
    short = sum(pattern.subn(b"", text)[1] for pattern in (_UNDER_THREE_BYTES, _ONE_BYTE))
    return len(text) - text.count(b"\\") - 2 * text.count(b"\\u") - short
