"""Find slimmed messages again after Hermes has rewritten their session under new ids, as /retry does."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from ...store.archive.records import Slimmed
from ...store.tables.rows import Row


class Moves(NamedTuple):
    ids: dict[tuple[str, int], list[int]]  # the messages that have the markers now, by session and old id
    unsure: set[str]  # sessions with markers that fit more than one original

    def applied(self, original: Slimmed) -> list[Slimmed]:
        moved = None if original.key else self.ids.get((original.session, original.message))
        return [original._replace(message=each) for each in moved] if moved else [original]


def find(originals: Iterable[Slimmed], rows: Iterable[Row]) -> Moves:
    """A message is known by its markers. Equal markers are paired in order, if none has gone."""
    marked: dict[tuple[str, tuple[tuple[str, Any], ...]], set[int]] = {}
    for each in originals:
        if not each.key and (markers := tuple((name, cell) for name, cell in each.after.items() if cell)):
            marked.setdefault((each.session, markers), set()).add(each.message)
    shapes = {tuple(name for name, _cell in markers) for _session, markers in marked}
    holding: dict[Any, set[int]] = {key: set() for key in marked}
    for cells in (row.as_dict() for row in rows if row.table == "messages"):
        for shape in shapes:
            key = cells["session_id"], tuple((name, cells.get(name)) for name in shape)
            if key in holding and cells.get("id"):
                holding[key].add(cells["id"])
    moves = Moves({}, set())
    for key, old in marked.items():
        gone, new = sorted(old - holding[key]), sorted(holding[key] - old)
        if len(old) == 1:  # compaction leaves the old row, and adds a copy
            moves.ids[key[0], min(old)] = sorted(holding[key])
        elif len(gone) == len(new):
            moves.ids.update(((key[0], before), [after]) for before, after in zip(gone, new))
        elif new:
            moves.unsure.add(key[0])
    return moves
