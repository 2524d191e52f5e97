"""Bring back some files of the agent from a snapshot, and keep the present versions beside them."""

from __future__ import annotations

import os

from ...model.effects import Effects
from ...model.errors import InputError, StoreError
from ...model.plain import ABSENT, Json
from ...model.results import AgentFiles, Details
from ...model.storage import Store
from ...model.units import MIB, iso, some, stamp
from ...pipeline import executor
from ...runtime.job import OpenedJob
from ...runtime.off_host import remote
from ...steps.restore.agent_files import PutAgentFiles, require_unused
from ...store.agent import kinds
from ...store.agent.kinds import FileKind
from ...store.agent.tree import FileState, Tree
from ...store.hermes import repeats
from ...store.hermes.repeats import Erased
from ...store.remote.contents import SnapshotContents
from ...store.system import files
from ...store.tables import rows

_KEPT_BESIDE = ".before-restore-"


def restore_files(job: OpenedJob) -> None:
    asked, folder, limit = (
        [_inside(job.store, each) for each in job.settings.files],
        job.store.folder,
        job.settings.id_limit,
    )
    snapshot, job.outcome.counts = _snapshot(job), job.read(rows.visible_counts)
    about = f"the snapshot of {iso(snapshot.snapshot.taken)}"
    with job.places.scratch() as scratch:
        tree = Tree(scratch)
        for name in asked:
            if name not in {*snapshot.fill(tree, name).modes, *tree.folders}:
                raise InputError(
                    f"files: {about} has no file or folder {name}", "Check its spelling, or choose another with at"
                )
        repeats.clean_profile(Store(tree.folder, "default"), Erased(job.erasures.times.keys()), job.store.path)
        standings = {
            name: tree.standing(name, folder) for name in tree.names if _KEPT_BESIDE not in name or name in asked
        }
        if blocked := [name for name, each in standings.items() if each is FileState.BLOCKED]:
            raise StoreError(f"a link or a folder is in the way of {some(blocked)}", "Move that away, and run again")
        names = [name for name, each in standings.items() if each is not FileState.SAME]
        ending = f"{_KEPT_BESIDE}{stamp(job.now)}-{job.request.run[-6:]}"
        aside = {name: name + ending for name in names if standings[name] is FileState.DIFFERENT}
        for name in aside:
            require_unused(job.store.file(name))
        agent = snapshot.manifest.agent
        keys = [each for each in (agent.keys if agent else ()) if each.partition(": ")[0] in names]
        newer = (os.path.relpath(path, folder) for name in asked for path in files.below(job.store.file(name)))
        kept = [name for name in newer if name not in standings and _KEPT_BESIDE not in name]
        told = AgentFiles(len(names), names[:limit], kept[:limit], [*aside.values()][:limit], keys or ABSENT)
        diffs = (
            [_diff(job.store, tree, name, about) for name in names[:limit]]
            if job.request.circumstances.wants_diff
            else ABSENT
        )
        warnings = (
            [f"the keys in these settings are blank: {some(keys)}. Copy them from the version beside it."]
            if keys
            else []
        )
        stated = Effects(changed=bool(names), details=Details(agent_files=told, file_diffs=diffs), warnings=warnings)
        if names:
            executor.execute(job, executor.Course([PutAgentFiles(tree, names, aside, stated)]))
        else:
            job.outcome.add(stated)


def _inside(store: Store, written: str) -> str:
    name = os.path.relpath(os.path.join(store.folder, os.path.expanduser(written)), store.folder)
    if kinds.of_path(name) is FileKind.LEFT_OUT:
        raise InputError(
            f"files: {written} is not a file of the agent in {store.folder}",
            "Give a path inside it, such as memories/MEMORY.md. For conversations use ids or database",
        )
    return name


def _snapshot(job: OpenedJob) -> SnapshotContents:
    label = job.settings.label
    if not job.settings.remote:
        raise InputError("files come from a snapshot, and remote is not set")
    for each in (each for each in remote.readable(job) if label in (None, each.snapshot.label)):
        if not each.manifest.agent:
            raise InputError(
                f"the snapshot of {iso(each.snapshot.taken)} has only the sessions",
                "Set backup_scope: agent for those to come",
            )
        return each
    raise InputError(f"the remote has no snapshot of this store{f' with the label {label}' if label else ''}")


def _diff(store: Store, tree: Tree, name: str, about: str) -> Json:
    """In the form that Ansible shows. Files that may have keys, and those that are not text, are only named."""

    def text(path: str) -> str:
        is_shown = kinds.of_path(name) is FileKind.AGENT and files.size_of(path) < MIB and not os.path.islink(path)
        data = (files.content(path) or b"") if is_shown and not os.path.isdir(path) else b"\0"
        return f"({files.size_of(path)} bytes, not shown)\n" if b"\0" in data else data.decode(errors="replace")

    present, restored = store.file(name), os.path.join(tree.folder, name)
    return {
        "before_header": present,
        "after_header": f"{name} in {about}",
        "before": text(present),
        "after": text(restored),
    }
