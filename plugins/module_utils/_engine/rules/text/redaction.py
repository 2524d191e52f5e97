"""Replace secrets in any value, however deeply it is nested or often it was encoded as JSON."""

from __future__ import annotations

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import partial
from typing import Any

from ...model.errors import InputError
from ...model.limits import parse_json
from ...model.text import content
from .secret_shapes import CREDENTIALS, HEADERS, PERSONAL, Shape

_ESCAPE_BEFORE = re.compile(r"(?:\\[nrtbf]|\\u[0-9a-fA-F]{4}|%[0-9A-Fa-f]{2}|\[[0-9;]{0,8}m)$")
_HEADER_NAME = re.compile(HEADERS, re.IGNORECASE)
_IMAGE = re.compile(r"data:image/[\w.+-]{1,30};base64,[A-Za-z0-9+/=]{2000,}")
_ENV_LINE = re.compile(
    r"""^[ \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*=[ \t]*(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|([^\n]*))""",
    re.MULTILINE | re.DOTALL,
)
_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASS|PWD|CREDENTIAL|AUTH|COOKIE|WEBHOOK|DSN|SALT", re.IGNORECASE)
_PLAIN_NAME = re.compile(
    r"(?:MODEL|PROVIDER|URL|HOST|SERVER|DIR|PATH|CWD|HOME|IMAGE|REGION|CHANNEL|NAME|TZ|TIMEZONE|MODE)S?$", re.IGNORECASE
)


def secrets_in_env(text: str) -> set[str]:
    """The values of a .env file that could be secrets: those with such a name, and any other long one that is not a
    plain setting.
    """
    found = set()
    for name, double, single, bare in _ENV_LINE.findall(text):
        value = double or single or re.split(r"[ \t]#", bare, maxsplit=1)[0].strip()
        if len(value) >= 6 if _SECRET_NAME.search(name) else len(value) >= 12 and not _PLAIN_NAME.search(name):
            found |= {
                value,
                re.sub(r"\\(.)", lambda escape: "\n" if escape[1] == "n" else escape[1], value) if double else value,
            }
    return found


def names_in_env(text: str) -> list[str]:
    """Of the variables that have a value."""
    return [name for name, *values in _ENV_LINE.findall(text) if any(each.strip() for each in values)]


class Redactor:
    def __init__(self, secrets: Iterable[str] = (), patterns: Iterable[str] = (), personal: Iterable[str] = ()) -> None:
        self.counts: Counter[str] = Counter()
        self._secrets = sorted(
            {spelling for secret in secrets for form in _forms(secret) for spelling in _spellings(form)},
            key=len,
            reverse=True,
        )
        shapes = [
            *CREDENTIALS,
            *(Shape("pattern", ("",), each) for each in patterns),
            *(shape for kind in personal for shape in PERSONAL[kind]),
        ]
        self._shapes = [(shape, re.compile(shape.pattern)) for shape in shapes]

    def value(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, dict):
            return {self.text(str(key)): self._field(str(key), item) for key, item in value.items()}
        if isinstance(value, (list, tuple)):
            return [self.value(item) for item in value]
        return value

    def _field(self, key: str, item: Any) -> Any:
        clean = self.value(item)
        if (
            isinstance(item, str)
            and clean == item
            and len(item) >= 8
            and "[REDACTED:" not in item
            and _HEADER_NAME.fullmatch(key)
        ):
            return self._mark("http_credentials")
        return clean

    def text(self, text: str) -> str:
        if not text or _IMAGE.fullmatch(text):  # megabytes of base64 look like a key somewhere, by chance
            return text
        parts = content.parts_of(text)
        if parts is not None:
            clean = self.value(parts)
            return text if clean == parts else content.stored(clean)
        return self._inside_json(self._flat(text))

    def _inside_json(self, text: str) -> str:
        """JSON can spell any character as an escape, and name a header in a key."""
        if text[0] not in '{["' or not ("\\u" in text or "\\/" in text or _HEADER_NAME.search(text)):
            return text
        try:
            parsed = parse_json(text)
        except (ValueError, InputError):
            return text
        clean = self.value(parsed)
        return text if clean == parsed else json.dumps(clean)

    def _flat(self, text: str) -> str:
        for secret in self._secrets:
            if secret in text:
                self.counts["env"] += text.count(secret)
                text = text.replace(secret, "[REDACTED:env]")
        lowered = text.lower()
        for shape, pattern in self._shapes:
            for sign in shape.signs:
                if sign in lowered:
                    text = pattern.sub(partial(self._replace, shape), text)
                    break
        return text

    def _replace(self, shape: Shape, found: re.Match[str]) -> str:
        groups, start = found.groupdict(), found.start()
        before = found.string[max(0, start - 12) : start]
        inside_word = (
            shape.starts_word and before[-1:].isalnum() and before[-1].isascii() and not _ESCAPE_BEFORE.search(before)
        )
        if not found[0] or inside_word or groups.get("code") or ("tail" in groups and not groups["tail"]):
            return found[0]
        if groups.get("secret") is None:
            return self._mark(shape.kind)
        return (
            found.string[start : found.start("secret")]
            + self._mark(shape.kind)
            + found.string[found.end("secret") : found.end()]
        )

    def _mark(self, kind: str) -> str:
        self.counts[kind] += 1
        return f"[REDACTED:{kind}]"


def _forms(secret: str) -> set[str]:
    """An editor may save an accent as one character or as two."""
    return {secret, unicodedata.normalize("NFC", secret), unicodedata.normalize("NFD", secret)}


def _spellings(secret: str) -> set[str]:
    """As it is, inside JSON up to three levels deep, and inside a URL."""
    found = {
        secret,
        "".join(
            each
            if re.fullmatch(r"[\w.~-]", each, re.ASCII)
            else "".join(f"%{byte:02X}" for byte in each.encode(errors="replace"))
            for each in secret
        ),
    }
    for _level in range(3):
        found |= {json.dumps(each, ensure_ascii=ascii_only)[1:-1] for each in found for ascii_only in (True, False)}
    return found
