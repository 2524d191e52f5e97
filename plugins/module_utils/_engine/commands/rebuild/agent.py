"""The agent's files in a rebuild: which come, which stay as they are here, and what is left for the operator."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack

from ...model.effects import Effects
from ...model.plain import ABSENT
from ...model.results import AgentFiles, Details
from ...model.storage import Store
from ...model.units import MIB, some
from ...runtime.job import OpenedJob
from ...steps.restore.agent_files import PutAgentFiles, require_unused
from ...steps.restore.database import Incoming
from ...steps.step import Step
from ...store.agent.defaults import Defaults
from ...store.agent.tree import FileState, Tree
from ...store.hermes import repeats
from ...store.hermes.repeats import Erased
from ...store.remote.contents import SnapshotContents
from ...store.system import files

_MAY_NAME_PATHS = (".yaml", ".yml", ".json", ".env", ".sh", ".py", ".toml")
_MAY_MENTION_PEOPLE = ("memories", "memory_store.db", "skills", "cron/output", "kanban.db")


def plan(job: OpenedJob, snapshot: SnapshotContents | None, incoming: Incoming, resources: ExitStack) -> list[Step]:
    agent = snapshot.manifest.agent if snapshot else None
    if not (snapshot and agent):
        job.warn("these copies have no settings, memories or skills. A snapshot with backup_scope: agent has them.")
        return []
    scratch = resources.enter_context(job.places.scratch())
    tree, store, limit = snapshot.fill(Tree(scratch)), job.store, job.settings.id_limit
    erased = {*incoming.erased, *job.erasures.times} - incoming.sessions.keys()
    repeats.clean_profile(Store(scratch, "default"), Erased(erased), incoming.plain)
    old_home = snapshot.snapshot.home
    for name, target in tree.links.items():
        tree.links[name] = store.home + target.removeprefix(old_home) if target.startswith(old_home + "/") else target
    names, kept = _sorted_out(tree, store)
    keys = [each for each in agent.keys if ": " in each or not os.path.lexists(store.file(each))]
    old_path = list(_naming(tree, old_home)) if old_home != store.home else []
    mentioning = [name for name in _MAY_MENTION_PEOPLE if erased and os.path.exists(os.path.join(scratch, name))]
    warnings = {
        f"{some(kept)} were changed here, and stay. To take the snapshot's, restore them with files.": kept,
        f"supply these keys, which are in no snapshot: {some(keys, 20)}.": keys,
        f"these still name {old_home}: {some(old_path, 20)}.": old_path,
        f"{some(mentioning)} may mention erased conversations, and are never edited.": mentioning,
        "if the old host is alive, stop its Hermes first, or the cron jobs and bots of both will run.": True,
    }
    told = AgentFiles(len(names), names[:limit], kept[:limit], ABSENT, keys, old_path[:limit])
    stated = Effects(
        details=Details(agent_files=told), warnings=[text for text, applies in warnings.items() if applies]
    )
    return [PutAgentFiles(tree, names, {}, stated)]


def _sorted_out(tree: Tree, store: Store) -> tuple[list[str], list[str]]:
    """The names to put here, and those that stay as they are."""
    defaults, names, kept = Defaults(store), list[str](), list[str]()
    for name in tree.names:
        standing, path = tree.standing(name, store.folder), store.file(name)
        if (
            standing is FileState.DIFFERENT
            and not os.path.islink(path)
            and (os.path.isdir(path) or defaults.includes(name))
        ):
            require_unused(path)
            names.append(name)
        elif standing is not FileState.SAME:
            (names if standing is FileState.ABSENT else kept).append(name)
    return names, kept


def _naming(tree: Tree, old_home: str) -> Iterator[str]:
    """Each line of a settings file or script that has the path."""
    for name in (each for each in tree.names if each in tree.modes and each.endswith(_MAY_NAME_PATHS)):
        path = os.path.join(tree.folder, name)
        text = (files.content(path) or b"") if files.size_of(path) < MIB else b""
        for number, line in enumerate(text.splitlines() if os.fsencode(old_home) in text else (), 1):
            yield from [f"{name}:{number}"] if os.fsencode(old_home) in line else ()
