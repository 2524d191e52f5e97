"""One host's part of an approved plan, as a digest: small enough for a job artifact, and with no id in clear."""

from __future__ import annotations

import base64
import hashlib
import json
import zlib
from collections.abc import Iterable, Mapping
from typing import Any

from ..model.errors import InputError
from ..model.plain import Json
from . import secrets, values
from .commands import COMMANDS, read_options
from .options import OPTIONS

FORMAT = 1
PREVIEW_AGAIN = "Preview again with --check, and approve that plan"
_WIDTH = 6  # bytes of a fingerprint: an id outside a plan of a million passes for one in it once in 280 million
_NO_PART_OF_POLICY = ("now", "run_id", "id_limit", "facts", "gather_subset", "expect_every", "planning", "approved")


def _fingerprint(name: str) -> bytes:
    return hashlib.sha256(name.encode(errors="surrogatepass")).digest()[:_WIDTH]


def _meaning(name: str, value: Any) -> Any:
    """The same for every spelling of a value, and whatever the secrets are."""
    read: Any = read_options({name: value}).get(name)
    if name == "overrides":
        return [{key: _meaning(key, item) for key, item in values.mapping(each, OPTIONS).items()} for each in read]
    return [read.name, read.keep] if name == "remote" and read else None if OPTIONS[name].secret else read


def _checksum(name: str, value: Any) -> str:
    return _fingerprint(json.dumps(_meaning(name, value), sort_keys=True, default=str)).hex()


def _shown(name: str, value: Any) -> str:
    """A match may have a title, which is conversation text."""
    return "withheld" if name == "match" else json.dumps(value, ensure_ascii=False, default=str)


def policy_of(command: str, options: Mapping[str, Any]) -> Json:
    """Each option that is not at its default, as a checksum of its meaning and as it was written."""
    names = set(COMMANDS[command].options).difference(_NO_PART_OF_POLICY)
    written = secrets.without({name: options[name] for name in sorted(names) if name in options})
    return {
        name: {"checksum": checksum, "value": _shown(name, written[name])}
        for name in written
        if (checksum := _checksum(name, options[name])) != _checksum(name, OPTIONS[name].default)
    }


def digest(now: float, policy: Json, stores: Iterable[Json]) -> str:
    """Each store has its `home`, its `profile` and its `actions`, which are lists of names."""
    homes: Json = {}
    for store in stores:
        homes.setdefault(store["home"], {})[store["profile"]] = {
            action: base64.b64encode(b"".join(sorted(map(_fingerprint, names)))).decode()
            for action, names in store["actions"].items()
        }
    return _packed({"now": now, "policy": policy, "homes": homes})


def refusal(error: InputError) -> str:
    """In place of a digest, so that the host fails with the reason as it does for any other."""
    return _packed({"refusal": [error.cause, error.remedy]})


def _packed(content: Json) -> str:
    return base64.b64encode(zlib.compress(json.dumps({"format": FORMAT, **content}).encode())).decode()


def require(packed: str, command: str, options: Mapping[str, Any]) -> Json:
    """Returns its `now` and `homes`, if it is a plan for these options."""
    try:
        content: Json = json.loads(zlib.decompress(base64.b64decode(packed)))
        if content["format"] > FORMAT:
            raise InputError("the plan was written by a newer release of hermes_ops.sessions", "Upgrade the collection")
    except (ValueError, LookupError, TypeError, zlib.error):
        raise InputError("the plan's digest is cut short or altered", PREVIEW_AGAIN) from None
    if "refusal" in content:
        raise InputError(*content["refusal"])
    planned, present, default = (
        content["policy"],
        policy_of(command, options),
        {"checksum": None, "value": "the default"},
    )
    pairs = {name: (planned.get(name, default), present.get(name, default)) for name in sorted({*planned, *present})}
    changes = [
        f"{name} was {then['value']} and is {now['value']}"
        for name, (then, now) in pairs.items()
        if then["checksum"] != now["checksum"]
    ]
    if changes:
        raise InputError(f"the policy is not the one that was planned: {'; '.join(changes)}", PREVIEW_AGAIN)
    return content


class Approved:
    """What the plan allows in one store."""

    def __init__(self, actions: Mapping[str, str], now: float) -> None:
        self.now = now
        joined = {action: base64.b64decode(text) for action, text in actions.items()}
        self._known = {
            action: {data[at : at + _WIDTH] for at in range(0, len(data), _WIDTH)} for action, data in joined.items()
        }

    def covers(self, action: str, names: Iterable[str]) -> bool:
        return all(_fingerprint(name) in self._known.get(action, ()) for name in names)
