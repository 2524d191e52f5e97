"""Write redacted copies for people."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain

from ...model.effects import Effects, Mark
from ...model.enums import Action
from ...model.plain import Json
from ...model.plans import Fate
from ...model.results import Details
from ...model.sessions import Session
from ...model.units import MIB
from ...rules.text import documents
from ...rules.text.redaction import Redactor
from ...runtime.copies import exports
from ...runtime.copies.exports import Documents
from ...runtime.job import OpenedJob
from ...runtime.secrets import redactor_for
from ...runtime.writing.write_context import WriteContext
from ...store.db.connection import Connection
from ...store.db.schema import Schema
from ...store.system import files
from ...store.tables import rows
from ..step import Situation, Stage, Step

_EXTENSIONS = {"jsonl": "jsonl", "json": "json", "markdown": "md"}
Save = Callable[[str, Iterable[bytes]], bool]
"""Takes a path and its content, and returns whether that content is new."""


def plan(situation: Situation) -> Iterator[Step]:
    yield Export(situation.job, situation.found.schema, [fate for fate in situation.plan.delete if fate.export])


@dataclass(frozen=True)
class Export(Step):
    stage = Stage.BEFORE
    job: OpenedJob
    schema: Schema
    fates: Sequence[Fate]
    archived: Mapping[str, Callable[[], Iterator[rows.Row]]] = field(default_factory=dict)  # those not in the store

    def effects(self) -> Effects:
        return self.job.read(lambda connection: self._render(connection, _differs))[0]

    def apply(self, site: WriteContext) -> None:
        effects, contents = self.job.read(lambda connection: self._render(connection, _save))
        if contents:
            exports.note(self.job, contents)
        site.did(effects)

    def _render(self, connection: Connection, save: Save) -> tuple[Effects, Mapping[str, Documents]]:
        """Also returns what each file holds."""
        job, redactor, groups = self.job, redactor_for(self.job), self._by_path()
        if groups:  # raises if it is damaged, so that no export is written that an erase would not find
            exports.listing(job)
        contents: dict[str, dict[str, tuple[Session, ...]]] = {path: {} for path in groups}

        def pieces(path: str) -> Iterator[bytes]:
            for fate in groups[path]:
                digest = hashlib.sha256()
                for text in self._document(connection, fate, redactor):
                    piece = text.encode(errors="replace")
                    digest.update(piece)
                    yield piece
                contents[path][digest.hexdigest()] = fate.conversation.members

        marks = []
        for position, (path, fates) in enumerate(groups.items()):
            job.progress("export", position / len(groups))
            if save(path, pieces(path)):
                marks.append(Mark(Action.EXPORTED, [name for fate in fates for name in fate.conversation.ids]))
        details = Details(exports=list(groups)[: job.settings.id_limit], redacted=dict(redactor.counts))
        return Effects(marks, details=details), contents

    def _by_path(self) -> dict[str, Sequence[Fate]]:
        form, namer = self.job.settings.format, redactor_for(self.job)
        groups: dict[str, Sequence[Fate]]
        if form == "jsonl":  # named after its conversations, so that one export never replaces another
            digest = hashlib.sha256(repr(sorted(fate.conversation.id for fate in self.fates)).encode()).hexdigest()
            groups = {f"sessions-{digest[:12]}": self.fates} if self.fates else {}
        else:
            groups = {_file_name(fate.conversation.id, namer): [fate] for fate in self.fates}
        return {
            os.path.join(self.job.places.exports, f"{name}.{_EXTENSIONS[form]}"): fates
            for name, fates in groups.items()
        }

    def _document(self, connection: Connection, fate: Fate, redactor: Redactor) -> Iterator[str]:
        settings = self.job.settings

        def clean(row: Json) -> Json:
            cells = documents.readable(row)
            return (
                {name: redactor.value(cell) for name, cell in cells.items()}
                if settings.redact or fate.sensitive
                else cells
            )

        archived = self.archived.get(fate.conversation.id)
        source = archived() if archived else rows.read(connection, self.schema, fate.conversation.ids)
        sessions, others = _sessions_first(source)
        if sessions:  # else Hermes deleted it meanwhile
            sessions.sort(key=lambda each: fate.conversation.ids.index(each["id"]))
            render = documents.as_markdown if settings.format == "markdown" else documents.as_json
            yield from render(
                [*map(clean, sessions)], (clean(row.as_dict()) for row in others if row.table == "messages")
            )


def _sessions_first(source: Iterator[rows.Row]) -> tuple[list[Json], Iterator[rows.Row]]:
    """The sessions, each with its system prompt, and the rows that follow them."""
    prompts, sessions = {}, []
    for row in source:
        cells = row.as_dict()
        if row.table == "system_prompts":
            prompts[cells["hash"]] = cells["prompt"]
        elif row.table == "sessions":
            sessions.append(
                {**cells, "system_prompt": cells.get("system_prompt") or prompts.get(cells.get("system_prompt_hash"))}
            )
        else:
            return sessions, chain([row], source)
    return sessions, source


def _file_name(session: str, redactor: Redactor) -> str:
    name = re.sub(r"[^A-Za-z0-9_.-]|^\.", "_", redactor.text(session))[:150]
    return name if name == session else f"{name}-{hashlib.sha256(ascii(session).encode()).hexdigest()[:8]}"


def _digest(pieces: Iterable[bytes]) -> bytes:
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece)
    return digest.digest()


def _content(path: str) -> Iterator[bytes]:
    with suppress(FileNotFoundError), files.reading(path) as existing:
        yield from iter(lambda: existing.read(MIB), b"")


def _differs(path: str, pieces: Iterable[bytes]) -> bool:
    return _digest(pieces) != _digest(_content(path))


def _save(path: str, pieces: Iterable[bytes]) -> bool:
    with files.partial(os.path.dirname(path)) as draft:
        with files.output(draft) as output:
            output.writelines(pieces)
        if is_new := _differs(path, _content(draft)):
            files.publish(draft, path)
    return is_new
