"""Remove the routes of conversations that are about to be erased."""

from __future__ import annotations

from dataclasses import dataclass

from ...model.effects import Effects
from ...model.sessions import Conversation
from ...runtime.writing.write_context import WriteContext
from ...store.hermes import routes
from ...store.system import holders
from ..step import Step


@dataclass(frozen=True)
class Unroute(Step):
    """If a gateway has started meanwhile the routes stay, and the delete then spares their conversations."""

    conversations: list[Conversation]

    def effects(self) -> Effects:
        return Effects(changed=True)

    def apply(self, site: WriteContext) -> None:
        store, ids = site.job.store, {name for each in self.conversations for name in each.ids}
        with site.writer.transaction() as connection:
            if holders.find(store.path).held:
                return
            routes.drop_from_tables(connection, site.writer.schema, ids)
            routes.drop_from_file(store, ids)
        site.did(self.effects())
