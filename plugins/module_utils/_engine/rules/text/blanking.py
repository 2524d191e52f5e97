"""Blank the keys in a settings file, and keep the rest as it is. Hosts have no YAML library, so that goes by lines."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any, cast

from .redaction import Redactor

_SECRET = re.compile(
    r"(?:^|_)(?:(?:api|access|secret|private|encrypt|encryption|aes|signing|master|auth|license)_?keys?|token|secret"
    r"|passwords?|passwd|passphrase|password_hash|pwd|authorization|bearer|jwt|cookies?|dsn|client_state|webhook_url"
    r"|connection_string)$|^key$"
)
_OF_ANY_NAMES = re.compile(r"(?:^|_)(?:env|headers)$")  # mappings in which any value may be a key
_HARMLESS = re.compile(r"""["']?(?:(?:Bearer )?\$\{[^}]*\}|op://.*|true|false|null|~|\{\}|\[\])?["']?""", re.IGNORECASE)
_LINE = re.compile(
    r"""(?P<lead>[\s\ufeff#]*(?:- +)*)(?:(?P<key>"[^"]*"|'[^']*'|[\w.@/-]+) *:(?=\s|$))? *(?P<value>.*)"""
)
_PAIR = re.compile(r"""(["']?([\w.-]+)["']? *: *)("(?:[^"\\]|\\.)*"|'[^']*'|[^\s,{}\[\]][^,}\]]*)""")
_FLAG = r"--?(?:[\w-]*[-_])?(?:api-?key|key|token|secret|password)"
# In a command, a list of arguments or a URL.
_ARGUMENT = re.compile(
    rf"""((?:(?<![\w-]){_FLAG}(?:=|["']?,? +["']?)|(?:\b|_)(?:api_?key|key|token|secret|password)=|\bBearer ))"""
    r"""(?!\$|-)[^\s"',&\]]+""",
    re.IGNORECASE,
)
_MARK = re.compile(r"\[REDACTED:\w+\]")


def blanked(text: str, redactor: Redactor) -> tuple[str, list[str]]:
    """Also returns the names of the settings that were blanked. The `redactor` knows keys by their shape."""
    names: list[str] = []
    with suppress(ValueError, RecursionError):
        clean = _in_json(json.loads(text.lstrip("\ufeff")), (), redactor, names)
        return json.dumps(clean, indent=2, ensure_ascii=False) + "\n" if names else text, list(dict.fromkeys(names))
    return "".join(_in_lines(text, redactor, names)), list(dict.fromkeys(names))


def _is_secret(path: tuple[str, ...]) -> bool:
    *outer, last = (re.sub(r"(?<=[a-z])(?=[A-Z])|[-.]", "_", each).lower() for each in ("", *path))
    return bool(_SECRET.search(last) or _OF_ANY_NAMES.search(outer[-1] if outer else ""))


def _in_text(text: str, redactor: Redactor) -> str:
    return _MARK.sub("", redactor.text(_ARGUMENT.sub(r"\1", text)))


def _in_json(value: Any, path: tuple[str, ...], redactor: Redactor, names: list[str]) -> Any:
    if isinstance(value, dict):
        return {key: _in_json(each, (*path, key), redactor, names) for key, each in value.items()}
    if isinstance(value, list):
        after_flag = [re.fullmatch(_FLAG, str(each), re.IGNORECASE) for each in ("", *value)]
        return [
            _in_json(each, (*path, "key") if flag else path, redactor, names) for each, flag in zip(value, after_flag)
        ]
    if value is None or isinstance(value, bool) or _HARMLESS.fullmatch(str(value)):
        return value
    clean = "" if _is_secret(path) else _in_text(value, redactor) if isinstance(value, str) else value
    names += [".".join(path)] if clean != value else []
    return clean


def _in_lines(text: str, redactor: Redactor, names: list[str]) -> Iterator[str]:
    outer: list[tuple[int, str]] = []  # the keys that the line is under, with their indents
    dropping_beyond: int | None = None  # the indent of a blanked value, which may go on over deeper lines
    after_flag = False
    for line in text.splitlines(keepends=True):
        body = line.rstrip("\r\n")
        parts = cast("re.Match[str]", _LINE.fullmatch(body))  # it matches any line
        lead, key, value = parts["lead"], (parts["key"] or "").strip("\"'"), parts["value"].rstrip()
        if dropping_beyond is not None and (not body.strip() or len(body) - len(body.lstrip()) > dropping_beyond):
            continue
        dropping_beyond, is_comment = None, "#" in lead
        if body.strip() and not is_comment:
            outer = [each for each in outer if each[0] < len(lead)]
        path = (*(name for _indent, name in outer if not is_comment), *([key] if key else []))
        if key and not is_comment:
            outer.append((len(lead), key))
        said = re.sub(r"(?:^|\s)#.*|^&\S+\s*", "", value)
        if _HARMLESS.fullmatch(said):
            clean = _in_text(value, redactor) if value != said else value
        elif said[0] in "{[":
            clean = _in_text(_PAIR.sub(partial(_in_pair, path), value), redactor)
            clean = "[]" if said[0] == "[" and _is_secret(path) and said.endswith("]") else clean
        elif (path and _is_secret(path)) or (after_flag and not key):
            anchor = re.match(r"&\S+\s+", value)
            clean, dropping_beyond = f'{anchor[0] if anchor else ""}""', None if is_comment else len(lead) - (not key)
        else:
            clean = _in_text(value, redactor)
        after_flag = not key and bool(re.fullmatch(_FLAG, said.strip("\"'"), re.IGNORECASE))
        names += [".".join(path) or "a line"] if clean != value and not is_comment else []
        yield line if clean == value else body[: parts.start("value")] + clean + line[len(body) :]


def _in_pair(outer: tuple[str, ...], pair: re.Match[str]) -> str:
    """For a mapping on one line, where an inner `env` or `headers` before it counts for all that follows."""
    inner = re.findall(r"""([\w-]+)["']? *: *\{[^{}]*$""", pair.string[: pair.start()])
    is_secret = _is_secret((*outer, *inner, pair[2])) and not _HARMLESS.fullmatch(pair[3].strip())
    return f'{pair[1]}""' if is_secret else pair[0]
