"""Holds a result against what its module documents."""

from dataclasses import fields
from functools import cache

from plugins.module_utils._engine.config.commands import MODULES
from plugins.module_utils._engine.model.results import Details
from tools.result_docs import always_empty, result_keys

COMMON = {"changed", "failed", "msg", "warnings", "stores"}
# The host and the controller take these out before a user sees the result.
PRIVATE = {each.name for each in fields(Details) if not each.metadata}


@cache
def _known(command):
    return (
        COMMON.union(result_keys("top", command)),
        PRIVATE.union(result_keys("store", command)),
        always_empty(command),
    )


def undocumented(command, result):
    """The keys that the module's page lacks, and those that have a value although it calls them empty."""
    if command not in MODULES:
        return set()
    top, own, empty = _known(command)
    return (result.keys() - top) | {
        f"stores.{name}"
        for store in result["stores"]
        for name, value in store.items()
        if name not in own and (value or name not in empty)
    }
