"""Get the agent's files ready for restic: copy its databases through SQLite, and blank the keys in its settings."""

from __future__ import annotations

import os
import re
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ...model.errors import NoRoom, Refusal
from ...model.plain import plain
from ...rules.text import blanking, redaction
from ...runtime.health import soundness
from ...runtime.job import Job, OpenedJob
from ...runtime.off_host import remote, remote_record
from ...runtime.secrets import redactor_for
from ...store.agent import kinds
from ...store.agent.inventory import Inventory
from ...store.agent.tree import Tree
from ...store.backup import snapshot
from ...store.db import connection as db
from ...store.hermes.transcripts import SPILL_FOLDERS
from ...store.remote.contents import AgentPart, SnapshotContents
from ...store.system import files
from ...store.system.failures import explain
from ...store.system.files import Access


class Ready(NamedTuple):
    part: AgentPart | None = None
    paths: list[str] = []
    excluded: list[str] = []  # restic's patterns


@contextmanager
def ready(job: OpenedJob, found: Inventory | None) -> Iterator[Ready]:
    if not found:
        yield Ready()
        return
    staging = os.path.realpath(files.private_folder(job.places.staging))
    try:
        keys = [
            *_names_of_keys(found),
            *(key for name in found.settings for key in _blank(job, found.root, name, staging)),
        ]
        staged = [*found.settings, *_copy_databases(job, found, staging)]
        paths = [os.path.join(found.root, name) for name in found.tops] + [staging] * bool(staged)
        yield Ready(AgentPart(found.root, staging, staged, keys), paths, _patterns(found))
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _patterns(found: Inventory) -> list[str]:
    """A name that is left out wherever it stands, such as __pycache__, gets one pattern."""

    def literal(path: str) -> str:
        return re.sub(r"[\\*?\[]", r"\\\g<0>", path)

    counts = Counter(map(os.path.basename, found.excluded))
    anywhere = {name for name, count in counts.items() if count > 1 and kinds.is_left_out_anywhere(name)}
    exact = (name for name in found.excluded if os.path.basename(name) not in anywhere and name not in SPILL_FOLDERS)
    return [
        *(f"{literal(found.root)}/**/{literal(name)}" for name in sorted(anywhere)),
        *(literal(f"{found.root}/{name}") for name in exact),
    ]


def _names_of_keys(found: Inventory) -> Iterator[str]:
    for name in found.keys:
        text = (files.content(os.path.join(found.root, name)) or b"") if name == ".env" else b""
        variables = redaction.names_in_env(text.decode("utf-8-sig", "replace"))
        yield from (f"{name}: {each}" for each in variables) if name == ".env" else [name]


def _blank(job: Job, root: str, name: str, staging: str) -> list[str]:
    path, copy = os.path.join(root, name), os.path.join(staging, name)
    text, keys = blanking.blanked(
        (files.content(path) or b"").decode(errors="surrogateescape"), redactor_for(job, keys_only=True)
    )
    with files.writing(copy, durable=False) as output:
        output.write(text.encode(errors="surrogateescape"))
    _like(path, copy)
    return [f"{name}: {each}" for each in keys]


def _like(path: str, copy: str) -> None:
    modified = max((each[2] for each in snapshot.signature_of(path) if each), default=0)
    os.utime(copy, ns=(modified, modified))
    Access(os.stat(path).st_mode & 0o777 | 0o400).give(copy)


def _copy_databases(job: OpenedJob, found: Inventory, staging: str) -> Iterator[str]:
    """In place of one that cannot be copied, the snapshot gets its copy in the snapshot before."""
    sound, now_sound = remote_record.current(job).databases, {}
    for name in found.databases:
        path, copy = os.path.join(found.root, name), os.path.join(staging, name)
        signature = plain(snapshot.signature_of(path))
        files.private_folder(os.path.dirname(copy))
        try:
            snapshot.copy_any(
                path, copy, soundness.giving_way(job, f"copying {name}"), verify=sound.get(name) != signature
            )
            _like(path, copy)
            now_sound[name] = signature
        except (db.Error, Refusal) as error:
            if isinstance(error, NoRoom):
                raise
            files.remove(copy)
            now_sound[name] = []
            has_one = _bring_the_last_copy(job, name, staging)
            job.warn(
                f"{name} could not be copied ({explain(error).cause}), so the snapshot has "
                f"{'its last good copy. If it is damaged, bring that back with files' if has_one else 'no copy of it'}."
            )
        yield from [name] if os.path.exists(copy) else ()
    remote_record.update(job, databases=now_sound)


def _bring_the_last_copy(job: OpenedJob, name: str, staging: str) -> bool:
    for each in remote.own(job):
        earlier = SnapshotContents(job.remote.repository, each)
        if earlier.manifest.agent and name in earlier.manifest.agent.staged:
            tree = earlier.fill(Tree(staging), name)
            tree.become_real()
            return name in tree.modes
    return False
