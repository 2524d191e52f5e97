"""Our plugin in a profile: its files, and its name under plugins.enabled in the settings.

Hermes's own command for that writes the whole file anew, without its comments, so only those lines are edited.
"""

from __future__ import annotations

import os
import re

from ...model.errors import Refusal
from ...model.storage import Store
from ..notes import maintenance

NAME = "hermes-sessions-recall"
_MANIFEST = f'name: {NAME}\nversion: "1"\ndescription: Search the conversations that were pruned into archives\n'
_CODE = f"""\
\"\"\"Installed by hermes_ops.sessions, format 1. A fault in here must never stop Hermes.\"\"\"
import importlib
import importlib.machinery
import importlib.util
import json
import os
import sys

SCHEMA = {{
    "name": "archive_search",
    "description": (
        "Search older conversations, which have been archived and which session_search no longer finds. Use it when "
        "the user refers to something from the past and session_search has no answer. Give a query to get the best "
        "conversations. Then give one's session_id and its around value to read the messages there."
    ),
    "parameters": {{
        "type": "object",
        "properties": {{
            "query": {{"type": "string", "description": "A few distinctive words, or a phrase in double quotes."}},
            "session_id": {{"type": "string", "description": "A conversation from an earlier result, to read it."}},
            "around": {{"type": "integer", "description": "The position of the message to read around."}},
        }},
    }},
}}


def engine():
    \"\"\"That of the profile whose turn it is. One gateway can serve several, with the plugins of the first.\"\"\"
    from hermes_constants import get_hermes_home

    return os.path.join(os.path.abspath(get_hermes_home()), "maintenance", "{maintenance.RECALL}")


def search(arguments, **_context):
    try:
        path = engine()
        if not os.path.exists(path):
            raise RuntimeError("recall is off in this profile")
        status, profile = os.stat(path), os.path.dirname(os.path.dirname(path))
        name = f"hermes_sessions_{{status.st_ino}}_{{status.st_mtime_ns}}"  # each profile and release has its own
        if name not in sys.modules:
            importlib.invalidate_caches()
            package = importlib.util.module_from_spec(importlib.machinery.ModuleSpec(name, None, is_package=True))
            package.__path__ = [os.path.join(path, "hermes_sessions")]
            sys.modules[name] = package
        found = importlib.import_module(name + ".recall.search").answer(profile, arguments)
    except Exception as error:
        found = {{"error": f"The archives cannot be searched: {{error}}"}}
    return json.dumps(found, ensure_ascii=False).encode(errors="replace").decode()


def register(context):
    try:
        context.register_tool(
            name="archive_search",
            toolset="session_search",
            schema=SCHEMA,
            handler=search,
            check_fn=lambda: os.path.exists(engine()),
        )
    except Exception as error:
        sys.stderr.write(f"{NAME}: {{error}}\\n")
"""
_SECTION = re.compile(
    r"""(?m)^\ufeff?(["']?)plugins\1 *:[ \t]*(?P<empty>\{ *\}|\[ *\]|null|~)?[ \t]*(?:#.*?)?\r?\n"""
    r"(?P<block>(?:(?:(?:[ \t#]|- ).*)?\r?\n)*)"
)
_UNUSUAL = re.compile(r"(?m)\0|\r(?!\n)|^\.\.\.|^<<")  # UTF-16, lone CRs, the end of a document, or merged keys
_ITEM = rf"""["']?{NAME}["']?"""


def folder(store: Store) -> str:
    return store.file("plugins", NAME)


def wanted_files(store: Store, engine: bytes | None) -> dict[str, bytes | None]:
    """Without an `engine`, each is to go."""
    texts = {"plugin.yaml": _MANIFEST, "__init__.py": _CODE}
    own = {os.path.join(folder(store), name): text.encode() if engine else None for name, text in texts.items()}
    return {maintenance.path(store, maintenance.RECALL): engine, **own}


def switched(settings: str, on: bool, profile: str = "default") -> str:
    """The text of config.yaml with the plugin enabled, or named nowhere. Raises Refusal for an unusual form."""
    if not on and NAME not in settings:
        return settings
    end = "\r\n" if "\r\n" in settings else "\n"
    text = settings if settings.endswith("\n") or not settings else settings + end
    result = _edited(text, on, end)
    if result is not None:
        return settings if result == text else result
    if on and re.search(rf"""(?m)^[^#\n]*\benabled["']? *: *(?:&\S+ *)?\[[^\]#]*{NAME}""", text):
        return settings
    raise Refusal(
        "config.yaml is written in a way that we do not edit",
        f"Run `hermes -p {profile} plugins {'enable' if on else 'disable'} {NAME}`",
    )


def _edited(text: str, on: bool, end: str) -> str | None:
    lines = (each for each in text.lstrip("\ufeff").splitlines() if not re.fullmatch(r"\s*(#.*)?|---\s*(#.*)?", each))
    headings = len(re.findall(r"""(?m)^\ufeff?["']?plugins["']? *:""", text))
    is_plain = re.match(r"""["']?\w[^:]*:""", next(lines, "empty:")) and not _UNUSUAL.search(text)
    if is_plain and not headings:
        return text + f"plugins:{end}  enabled:{end}    - {NAME}{end}" * on
    found = _SECTION.search(text)
    if not (is_plain and found and headings == 1) or re.search(r"""(?m)^ *<<|\A\s*[-\[{]""", found["block"]):
        return None
    block = _in_list(found["block"], "disabled", False, end)
    block = None if block is None else _in_list(block, "enabled", on, end)
    if block in (None, found["block"]):
        return None if block is None else text
    heading = text[found.start() : found.start("block")].replace(found["empty"] or "\0", "", 1)
    return f"{text[: found.start()]}{heading}{block}{text[found.end() :]}"


def _in_list(block: str, key: str, wanted: bool, end: str) -> str | None:
    """None if the key's value is not a plain list."""
    indent = next(iter(re.findall(r"(?m)^( +)[^\s#]", block)), "  ")
    found = re.search(
        rf"""(?m)^{indent}["']?{key}["']? *:[ \t]*(\[[^\]#]*\]|null|~)?(.*\n)"""
        rf"((?:(?:[ \t]*(?:#.*)?\r?\n)*{indent}(?: +[^\s#]|-).*\n)*)",
        block,
    )
    if not found:
        return f"{indent}{key}:{end}{indent}  - {NAME}{end}{block}" if wanted else block
    inline, rest, lines = found[1], found[2], found[3].splitlines(keepends=True)
    if not re.fullmatch(r"\s*(#.*\s*)?", rest) or not all(re.match(r"\s*(- |#|$)", each) for each in lines):
        return None if wanted or NAME in found[0] else block
    if inline:
        items = [each.strip() for each in inline[1:-1].split(",") if each.strip()] if inline[0] == "[" else []
        others = [each for each in items if not re.fullmatch(_ITEM, each)]
        if (others != items) == wanted:
            return block
        return f"{block[: found.start(1)]}[{', '.join(others + [NAME] * wanted)}]{block[found.end(1) :]}"
    others = [each for each in lines if not re.fullmatch(rf"\s*- +{_ITEM}\s*(#.*\s*)?", each)]
    if (others != lines) == wanted:
        return block
    dash = next(iter(re.findall(r"(?m)^ *- ", found[3])), f"{indent}  - ")
    has_items = wanted or any(each.lstrip().startswith("-") for each in others)
    heading = f"{indent}{key}:{'' if has_items else ' []'}{' ' * rest.startswith('#')}{rest}"
    return block[: found.start()] + heading + "".join(others) + f"{dash}{NAME}{end}" * wanted + block[found.end() :]
