"""The keys of the options that are dictionaries. Which keys there are comes from their readers."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from plugins.module_utils._engine.config import commands, policy
from plugins.module_utils._engine.config.remote import Keep, Remote
from plugins.module_utils._engine.config.services import Service
from plugins.plugin_utils._models import endpoint

from . import version_added

Spec = dict[str, Any]
_ENDPOINT = endpoint.Endpoint()
_MEASURES = {"messages": "messages", "tool_calls": "tool calls", "tokens": "tokens", "cost": "US dollars of cost"}


def _key(type: str, description: str, **more: Any) -> Spec:
    return {"description": description, "type": type, **more}


def _texts(description: str) -> Spec:
    return _key("list", description, elements="str")


def _checked(read: Iterable[str], documented: Spec) -> Spec:
    if differing := documented.keys() ^ set(read):
        raise SystemExit(f"tools/suboptions.py and the reader disagree about the keys {', '.join(sorted(differing))}")
    return documented


_MATCH = _checked(
    policy.FILTERS,
    {
        "ids": _texts("The exact id of any session of the conversation."),
        "profile": _texts("The profile's name, as a glob in any letter case."),
        "source": _texts("Where the session began, such as V(cli) or V(cron), in any letter case."),
        "title": _texts("The title, as a glob in any letter case. Only V(*) and V(?) are special."),
        "model": _texts("The model's name, as a glob in any letter case."),
        "provider": _texts("The model's provider, in any letter case."),
        "user": _texts("The exact user id."),
        "chat_id": _texts("The exact chat id."),
        "chat_type": _texts("The type of chat, in any letter case."),
        "end_reason": _texts("Why the session ended, in any letter case."),
        "cwd": _texts("The working folder, or one above it. It may hold V(*), and V(~) is the owner's home."),
        "branch": _texts("The Git branch, as a glob in any letter case."),
        **{
            f"{bound}_{measure}": _key("float", f"The conversation has at {limit} this many {unit}.")
            for measure, unit in _MEASURES.items()
            for bound, limit in (("min", "least"), ("max", "most"))
        },
        **{
            f"{event}_{side}": _key("str", f"It {verb} {when} this time. ISO (UTC without an offset) or Unix seconds.")
            for event, verb in (("started", "started"), ("active", "was last active"))
            for side, when in (("after", "at or after"), ("before", "before"))
        },
    },
)
_RETENTION = _checked(
    policy._CLASS_KEYS,
    {
        "name": _key("str", "Names the class in results and history. Required with C(hold) or C(sensitive)."),
        "match": _key(
            "dict",
            "The conversations that belong to the class. Required, unless the class only releases a hold or mark.",
            suboptions=_MATCH,
        ),
        "hold": _key(
            "bool",
            "Nothing closes, hides, slims, merges, deletes or erases them, and their archives do not expire. "
            "The store remembers a hold until a class of the same name sets V(false).",
        ),
        "sensitive": _key(
            "bool", "Never export them unredacted or send them to a model. Needs C(archive_keep) or C(archive=false)."
        ),
        "hide_after": _key("str", "Set Hermes's C(archived) flag at this age, which frees nothing."),
        "slim_after": _key("str", "At this age, replace large tool output, reasoning and inline images with a marker."),
        "delete_after": _key("str", "Delete them at this age, or V(never). By default C(prune_after) applies."),
        "keep_last": _key(
            "int",
            "Always keep this many of the newest, for each cron job. The other conversations count as one job.",
            default=policy.RetentionClass._field_defaults["keep_last"],
        ),
        "archive": _key(
            "bool", "V(false) deletes and slims with no archive. By default the option of this name applies."
        ),
        "archive_keep": _key(
            "str", "How long their archived rows are kept. By default the option of this name applies."
        ),
        "export": _key(
            "bool", "Write a redacted export before deleting.", default=policy.RetentionClass._field_defaults["export"]
        ),
    },
)
_REMOTE = _checked(
    Remote._fields,
    {
        "repository": _key(
            "str", "A path on the host or a restic URL. Only V({}), which means no remote, may lack it."
        ),
        "password": _key("str", "The repository's password. Give either this or C(password_file)."),
        "password_file": _key("str", "A file on the host that holds the password."),
        "env": _key("dict", "Environment variables for restic, such as cloud keys."),
        "keep": _key(
            "dict",
            "How many snapshots to keep. If it is given, a period that it leaves out keeps none.",
            default=Keep()._asdict(),
            suboptions={each: _key("int", f"How many {each} snapshots to keep.") for each in Keep._fields},
        ),
    },
)
_SERVICES = _checked(
    Service._fields,
    {
        "name": _key("str", "The name of a systemd unit."),
        "user": _key("str", "The account whose user unit it is. Leave it out for a system unit."),
        "stop": _key("str", "A shell command that stops the service. Needs C(start), and excludes C(user)."),
        "start": _key("str", "A shell command that starts it again. Needs C(stop)."),
    },
)
_SERVER = {
    "api_key": _key("str", "The server's key, if it needs one. It never leaves the controller for a host."),
    "timeout": _key("str", "How long to wait for a reply.", default=f"{_ENDPOINT.timeout:g}s"),
}
_LLM = _checked(
    endpoint.LLM_KEYS,
    {
        "base_url": _key("str", "The server's URL, such as V(http://127.0.0.1:8080/v1).", required=True),
        "model": _key("str", "The model's name.", required=True),
        **_SERVER,
        "max_calls": _key("int", "The most requests for one host.", default=_ENDPOINT.max_calls),
        "max_tokens": _key("int", "The most tokens in a reply, thinking included.", default=endpoint.DEFAULT_TOKENS),
    },
)
_EMBEDDINGS = _checked(
    endpoint.EMBEDDINGS_KEYS,
    {
        "base_url": _key(
            "str", "The URL of an OpenAI-compatible server. Without it, the model runs on the controller."
        ),
        "model": _key(
            "str",
            "The model's name, or its folder on the controller. Required with C(base_url).",
            default=_ENDPOINT.model,
        ),
        **_SERVER,
    },
)
_OVERRIDES = {
    "homes": _texts("The homes to which the entry applies."),
    "profiles": _texts("The profiles to which the entry applies, as globs."),
}
_KEYS = {
    "match": _MATCH,
    "retention": _RETENTION,
    "remote": _REMOTE,
    "services": _SERVICES,
    "llm": _LLM,
    "embeddings": _EMBEDDINGS,
    "overrides": _OVERRIDES,
}
_ADDED = {("llm", "max_tokens"): "1.1.0"}  # the other keys are as old as their option


def of(option: str, release: str) -> Spec:
    """`release` is the one in which the module got the option."""
    if option not in _KEYS:
        raise SystemExit(f"tools/suboptions.py lacks the keys of {option}")
    return {
        name: {**spec, **version_added.if_later(_ADDED.get((option, name), release), release)}
        for name, spec in _KEYS[option].items()
    }


def override_limits(options: Iterable[str]) -> list[str]:
    """Sentences that say which of a module's options an entry of `overrides` cannot set."""
    limits = (("An entry", commands._HOST_WIDE), ("An entry with C(profiles) also", commands._PER_HOME))
    return [
        f"{subject} cannot set {', '.join(f'O({name})' for name in options if name in refused)}."
        for subject, refused in limits
    ]
