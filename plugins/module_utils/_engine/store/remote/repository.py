"""Our snapshots in a restic repository (docs/formats.md).

restic cannot take a stream and files at once, so one snapshot of ours is two of its own: the rows, and then the files,
whose tags name the rows. It counts only with both, so a stream that was cut short never does.
"""

from __future__ import annotations

import calendar
import json
import os
import random
import re
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple, TypeVar
from urllib.parse import quote, unquote

from ...config.remote import Keep
from ...model.enums import Scope
from ...model.plain import Json
from .faults import RemoteError, RemoteFault
from .restic import INCOMPLETE, Call, Restic

FORMAT = 2  # format 1 had no agent, no label, and no two snapshots with the same rows
ROWS, MANIFEST = "/rows.jsonl", "snapshot.json"
ANSWER_SECONDS, LOCK_SECONDS = 45, 60
_OURS = "hermes-sessions"
_PERIOD_OF = {"daily": "%Y%j", "weekly": "%G%V", "monthly": "%Y%m"}
_PASSED_OVER = re.compile("ignoring|could not load|failed to load", re.IGNORECASE)
T = TypeVar("T")


class RemoteSnapshot(NamedTuple):
    """All from `rows` on are tags."""

    id: str
    taken: float
    host: str
    manifest: str  # its path
    rows: str  # the id of the other half
    store: str  # whose it is
    home: str
    profile: str
    sequence: int
    sessions: int
    state: str  # a digest of what it was made from
    after_loss: int  # 1 if most of the store had vanished
    scope: Scope = Scope.SESSIONS
    label: str | None = None
    schema: int | None = None
    source: str | None = None  # a digest of the store's signature, and the week in which the rows were sent
    of: str | None = None  # the stores that its own was rebuilt or moved from, joined by hyphens
    cloned_from: str | None = None  # those that it was cloned from, likewise

    @property
    def forerunners(self) -> list[str]:
        return self.of.split("-") if self.of else []

    @property
    def line(self) -> set[str]:
        """Its store, and every store that this one came from."""
        return {self.store, *self.forerunners, *(self.cloned_from.split("-") if self.cloned_from else ())}


class Listing(NamedTuple):
    snapshots: list[RemoteSnapshot]  # newest first
    halves: dict[str, str]  # that do not count, with the `attempt` tag of each
    newer: int = 0  # how many a later release wrote
    unread: bool = False  # restic passed over one, so a half may only seem to be alone
    replaced: Sequence[RemoteSnapshot] = ()  # by one without erased text. They only wait to be forgotten
    originals: Mapping[str, str] = {}  # the first id of each that `restic copy` or `restic tag` has given another

    def lasting_id(self, name: str) -> str:
        """The id by which a tag should name a snapshot: its first, which restic keeps through every copy."""
        return self.originals.get(name, name)


def _tags(entry: Json) -> dict[str, str]:
    pairs = (tag.partition("=") for tag in entry.get("tags") or ())
    return {name: unquote(value, errors="surrogateescape") for name, _equals, value in pairs}


def _snapshot(entry: Json, tags: Mapping[str, str]) -> RemoteSnapshot:
    (manifest,) = (path for path in entry["paths"] if os.path.basename(path) == MANIFEST)
    taken = calendar.timegm(time.strptime(entry["time"], "%Y-%m-%dT%H:%M:%SZ"))
    if not re.fullmatch("[0-9a-f]+", tags["rows"] + tags["store"]):
        raise ValueError
    texts, numbers = ("rows", "store", "home", "profile", "state"), ("sequence", "sessions", "after_loss")
    told: Json = {**{name: tags[name] for name in texts}, **{name: int(tags[name]) for name in numbers}}
    told.update({name: tags.get(name) for name in ("label", "source", "of", "cloned_from")})
    told["scope"] = Scope(tags.get("scope", Scope.SESSIONS))
    told["schema"] = int(tags["schema"]) if "schema" in tags else None
    return RemoteSnapshot(entry["id"][:8], taken, entry["hostname"], manifest, **told)


def halves_of(going: Sequence[RemoteSnapshot], staying: Iterable[RemoteSnapshot]) -> list[str]:
    """The ids to forget. Snapshots of an unchanged store share their rows."""
    in_use = {each.rows for each in staying if each not in going}
    return [*(each.id for each in going), *sorted({each.rows for each in going} - in_use)]


def _earliest_twins(own: Sequence[RemoteSnapshot], chosen: set[str]) -> set[str]:
    """Among snapshots of the same second restic chooses by chance. Its choice is moved to the earliest of them."""
    wanted, earliest = Counter(each.taken for each in own if each.id in chosen), set()
    for each in sorted(own, key=lambda each: each.sequence):
        if wanted[each.taken]:
            wanted[each.taken] -= 1
            earliest.add(each.id)
    return earliest


class Repository:
    def __init__(self, restic: Restic, host: str) -> None:
        self.restic, self.name, self._host = restic, restic.name, host

    def exists(self) -> bool:
        """Raises unless the answer is sure."""
        try:
            self.restic.ask("cat", "config", timeout=ANSWER_SECONDS, retries=1)
        except RemoteError as error:
            if error.fault is RemoteFault.ABSENT:
                return False
            raise
        return True

    def create(self) -> None:
        try:
            self.restic.run(Call(["init"], retries=2))
        except RemoteError:
            if not self.exists():  # else another host was quicker
                raise

    def listed(self) -> Listing:
        tagged = [(entry, _tags(entry)) for entry in self.restic.ask("snapshots", "--tag", _OURS) or ()]
        known = [(entry, tags) for entry, tags in tagged if tags.get("format") in ("1", str(FORMAT))]
        halves, whole = {entry["id"][:8]: tags.get("attempt", "") for entry, tags in known}, []
        originals = {entry["id"][:8]: entry["original"][:8] for entry, _tags in known if entry.get("original")}
        ids_now = {**{first: now for now, first in originals.items()}, **{name: name for name in halves}}
        for entry, tags in known:
            if tags.get("rows") in ids_now:
                with suppress(LookupError, ValueError):
                    whole.append(_snapshot(entry, {**tags, "rows": ids_now[tags["rows"]]}))
        for each in whole:
            del halves[each.id]
            halves.pop(each.rows, None)
        whole.sort(key=lambda each: (each.sequence, each.taken), reverse=True)
        by_id = {each.id: each for each in whole}
        successors = ((by_id.get(entry["id"][:8]), ids_now.get(tags.get("replaces", ""))) for entry, tags in known)
        old = {name for new, name in successors if new and name in by_id and by_id[name].store == new.store}
        return Listing(
            [each for each in whole if each.id not in old],
            halves,
            len(tagged) - len(known),
            bool(_PASSED_OVER.search(self.restic.said)),
            [each for each in whole if each.id in old],
            originals,
        )

    def unlocked(self, work: Callable[[], T]) -> T:
        """Hosts that share a repository wait for each other. restic removes only locks whose owner is dead."""
        deadline, cleared = time.monotonic() + LOCK_SECONDS, False
        while True:
            try:
                return work()
            except RemoteError as error:
                if error.fault is not RemoteFault.LOCKED or (cleared and time.monotonic() > deadline):
                    raise
            if cleared:
                time.sleep(random.uniform(0, LOCK_SECONDS / 10))
            self.restic.run(Call(["unlock"]))  # each time: the restic of a killed run outlives it a little
            cleared = True

    def as_host(self, host: str) -> Repository:
        return Repository(self.restic, host)

    def send_rows(self, about: Json, taken: float, pieces: Iterable[bytes], watch: Callable[[], None]) -> str:
        arguments = ["--stdin", "--stdin-filename", ROWS[1:]]
        return self._back_up(Call(arguments, pieces, watch), {**about, "part": "rows"}, taken)

    def send_files(
        self,
        about: Json,
        taken: float,
        paths: Sequence[str],
        parent: RemoteSnapshot | None,
        excluded: Iterable[str] = (),
    ) -> str:
        """`excluded` are restic's patterns. What could not be read is in `restic.said`.

        Copies of databases are made anew for each snapshot, so restic is to judge a file by its size and time alone.
        """
        arguments = ["--files-from-raw", "-", "--ignore-inode", *(["--parent", parent.id] if parent else [])]
        arguments += (f"--exclude={each}" for each in excluded)
        given = set(paths)  # restic may overlook the patterns in a folder of which it is also given a part
        names = b"".join(os.fsencode(path) + b"\0" for path in paths if os.path.dirname(path) not in given)
        return self._back_up(Call(arguments, [names], passing=(0, INCOMPLETE)), {**about, "part": "files"}, taken)

    def _back_up(self, call: Call, about: Json, taken: float) -> str:
        tags = [
            f"{name}={quote(os.fsencode(str(value)))}"
            for name, value in {"format": FORMAT, **about}.items()
            if value is not None
        ]
        arguments = ["backup", "--json", "--quiet", "--host", self._host, "--tag", ",".join([_OURS, *tags])]
        arguments += ["--time", time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(taken)), *call.arguments]
        summary = self.restic.run(call._replace(arguments=arguments)).splitlines()[-1]
        return str(json.loads(summary)["snapshot_id"][:8])

    def past_keep(self, own: Sequence[RemoteSnapshot], keep: Keep, coming: float) -> list[RemoteSnapshot]:
        """Those that restic's policy drops once there is a snapshot from `coming`, which uses up one of each count."""
        if not own:
            return []
        last = max(own, key=lambda each: (each.taken, each.sequence))
        fresh = {
            period: time.strftime(form, time.gmtime(last.taken)) != time.strftime(form, time.gmtime(coming))
            for period, form in _PERIOD_OF.items()
        }
        counts = {period: max(0, count - fresh[period]) for period, count in keep._asdict().items()}
        dropped = set() if any(counts[period] and fresh[period] for period in counts) else {last.id}
        if len(own) > 1:
            policy = [f"--keep-{period}={count}" for period, count in {"last": 1, **counts}.items()]
            selected = f"{_OURS},part=files,store={last.store}"
            groups = self.restic.ask("forget", "--dry-run", "--group-by=", "--tag", selected, *policy)
            dropped |= _earliest_twins(
                own, {entry["id"][:8] for each in groups or () for entry in each["remove"] or ()}
            )
        return [each for each in own if each.id in dropped]

    def forget(self, ids: Sequence[str]) -> None:
        self.unlocked(lambda: self.restic.run(Call(["forget", "--quiet", *ids])))
        listing = self.listed()  # restic can end well although it was denied
        whole = (name for each in (*listing.snapshots, *listing.replaced) for name in (each.id, each.rows))
        if not {*listing.halves, *whole}.isdisjoint(ids):
            raise RemoteError(f"the repository {self.name} is append-only", "", RemoteFault.DENIED)

    def check(self) -> None:
        """Raises if data is gone. restic trusts its index, so later snapshots would lean on that data too."""
        try:
            self.restic.run(Call(["check", "--quiet", "--no-lock", "--no-cache"]))
        except RemoteError as error:
            if error.fault.passes or "repository contains errors" not in self.restic.said:
                raise
            remedy = "Run restic check, and mend it as that advises, or use a new repository"
            raise RemoteError(f"the repository {self.name} is damaged", remedy) from None

    def prune(self) -> None:
        """By default restic would leave some unused data, which may be erased text."""
        self.unlocked(lambda: self.restic.run(Call(["prune", "--quiet", "--max-unused", "0"])))
