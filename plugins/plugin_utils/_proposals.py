"""The proposals file on the controller: one YAML file for a fleet, with a section for each host and command.

Private to this collection.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
from typing import Any

import yaml

from ..module_utils._engine.config import values
from ..module_utils._engine.config.proposals import read_proposals
from ..module_utils._engine.model.errors import InputError
from ..module_utils._engine.model.plain import Json
from ..module_utils._engine.store.system import files
from ._locks import folder_lock

FORMAT = 1
USUAL_PATH = "hermes-proposals/proposals.yml"  # as compact.yml has it
_HEADING = """\
# Proposals of hermes_ops.sessions. A run without --check applies exactly what this file holds.
# Delete an entry or a session to leave it alone, and change titles and summaries as you like. Leave the hashes.
# A likely pair is merged only if you set enabled: true. Those that you switch on join what they overlap.
# Once you have edited a section, --check previews it and no longer rewrites it. Delete the file for fresh proposals.
"""


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        """Switches and scores were read as text with the rest, and are written back without quotes."""
        kind = "bool" if data in ("true", "false") else "float" if re.fullmatch(r"[01]\.[0-9]+", data) else "str"
        return self.represent_scalar(f"tag:yaml.org,2002:{kind}", data, style="|" if "\n" in data else None)


_Dumper.add_representer(str, _Dumper.represent_str)


def _parse(data: bytes | str) -> Any:
    """Every value is text: YAML would read an id such as 20260101_093000_123456 as a number."""
    return yaml.load(data, yaml.BaseLoader)


def _dump(content: Any) -> str:
    return yaml.dump(json.loads(json.dumps(content)), Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=120)


def _checksum(parsed: Any) -> str:
    return hashlib.sha256(json.dumps(parsed, sort_keys=True).encode()).hexdigest()[:16]


class ProposalsFile:
    def __init__(self, path: str, host: str, command: str) -> None:
        self.path, self._host, self._command = os.path.abspath(os.path.expanduser(path)), host, command

    def _hosts(self) -> Json:
        try:
            with open(self.path, "rb") as source:
                content = _parse(source)  # type: ignore[arg-type]
        except FileNotFoundError:
            return {}
        except (yaml.YAMLError, RecursionError) as error:
            mark = getattr(error, "problem_mark", None)  # the error's own text would quote the file
            raise InputError(f"{self.path} is not valid YAML" + (f" at line {mark.line + 1}" if mark else "")) from None
        if (
            not isinstance(content, dict)
            or not isinstance(content.get("hosts"), dict)
            or not str(content.get("format")).isdigit()
        ):
            raise InputError(f"{self.path} is not a proposals file", "Name another path")
        if int(content["format"]) > FORMAT:
            raise InputError(
                f"{self.path} was written by a newer release of hermes_ops.sessions", "Upgrade the collection"
            )
        hosts: Json = content["hosts"]
        return hosts

    def _section(self) -> Json:
        commands = self._hosts().get(self._host)
        section = commands.get(self._command) if isinstance(commands, dict) else None
        with values.reading(self.path):
            return values.mapping(section or {}, ("checksum", "entries"))

    def entries(self) -> list[Json]:
        if not os.path.exists(self.path):
            raise InputError(f"proposals: {self.path} does not exist", "Run with --check first, which writes it")
        listed = self._section().get("entries") or []
        with values.reading(self.path):
            read_proposals(listed)
        return listed if isinstance(listed, list) else [listed]

    def is_edited(self) -> bool:
        section = self._section()
        return bool(section) and section.get("checksum") != _checksum(section.get("entries"))

    def write(self, entries: list[Json]) -> None:
        with folder_lock(os.path.dirname(self.path)):
            hosts = self._hosts()
            section = {"checksum": _checksum(_parse(_dump(entries))), "entries": entries}
            hosts[self._host] = {**(hosts.get(self._host) or {}), self._command: section}
            self._save(hosts)

    def drop_sessions(self, ids: set[str]) -> bool:
        """Remove the host's entries that name one, under every command. Returns whether there were any."""
        with folder_lock(os.path.dirname(self.path)):
            hosts, changed = self._hosts(), False
            for command in hosts.get(self._host) or ():
                part = ProposalsFile(self.path, self._host, command)
                entries = part.entries()
                kept = [each for each in entries if ids.isdisjoint(_texts_in(each))]
                if kept != entries:
                    checksum = "edited" if part.is_edited() else _checksum(_parse(_dump(kept)))
                    hosts[self._host][command], changed = {"checksum": checksum, "entries": kept}, True
            if changed:
                self._save(hosts)
        return changed

    def _save(self, hosts: Json) -> None:
        with files.writing(self.path) as output:
            output.write((_HEADING + _dump({"format": FORMAT, "hosts": hosts})).encode())


def _texts_in(parsed: Any) -> list[str]:
    inside = parsed.values() if isinstance(parsed, dict) else parsed
    return [parsed.strip()] if isinstance(parsed, str) else [text for each in inside for text in _texts_in(each)]
