"""Take erased conversations out of what the compactor keeps on the controller. Private to this collection."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from typing import Any

from ...module_utils._engine.model.errors import InputError
from ...module_utils._engine.model.plain import Json
from .._models import cache_files
from .._proposals import USUAL_PATH, ProposalsFile
from .._variables import PREFIX


def remove(record: Json, hostvars: Mapping[str, Any]) -> None:
    """Adds to each store of the record what was rewritten, or could not be."""
    for store in (each for each in record["stores"] if each["erased"]):
        for path in _proposals_files(hostvars[store["host"]]):
            try:
                if ProposalsFile(path, store["host"], "erase").drop_sessions(set(store["erased"])):
                    store["scrubbed"].append(path)
            except (InputError, OSError) as error:
                remedy = f"It is on the controller, and was not changed: {error} Delete it"
                place = {"kind": "unread", "path": path, "inside": None, "table": None, "until": None, "remedy": remedy}
                store["still_held_by"].append(place)
                store["complete"] = record["complete"] = False
        cache_files.forget(store["host"], store["path"])


def _proposals_files(variables: Mapping[str, Any]) -> Iterator[str]:
    paths = {
        os.path.abspath(os.path.expanduser(str(each)))
        for each in (variables.get(PREFIX + "proposals"), USUAL_PATH)
        if each
    }
    return filter(os.path.exists, sorted(paths))
