"""Erasures are remembered, as ids and a time with no text, so that no restore brings the text back."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from ...config import values
from ...model.storage import Store
from ..system import files
from . import maintenance

FORMAT = 1
NAME = "erasures.json"


class Erasures(NamedTuple):
    times: Mapping[str, float]  # by session

    def covers(self, session: str, began: float | None) -> bool:
        """Whether this is what was erased. A session that Hermes began under the same id afterwards is not."""
        return session in self.times and (began is None or began <= self.times[session])


def read(store: Store) -> Erasures:
    """If the file is damaged, the store fails rather than forget an erasure."""
    noted = files.read_document(maintenance.path(store, NAME), FORMAT)
    return Erasures(noted["sessions"] if noted else _in_history(store))


def _in_history(store: Store) -> dict[str, float]:
    """Release 1.0.0 noted them nowhere else."""
    entries = maintenance.lines(maintenance.path(store, maintenance.HISTORY))
    return {name: values.moment(each["time"]) for each in entries for name in each.get("ids", {}).get("erased", ())}


def record(store: Store, times: Mapping[str, float]) -> None:
    """Call before anything is removed."""
    known = read(store).times
    merged = {**known, **{name: max(moment, known.get(name, moment)) for name, moment in times.items()}}
    if merged != known:
        files.write_document(maintenance.path(store, NAME), FORMAT, {"sessions": merged})


def put_back(store: Store, earlier: Mapping[str, float | None]) -> None:
    """Undo `record` for sessions that stayed after all. None stands for no earlier erasure."""
    merged = {name: moment for name, moment in {**read(store).times, **earlier}.items() if moment is not None}
    files.write_document(maintenance.path(store, NAME), FORMAT, {"sessions": merged})
