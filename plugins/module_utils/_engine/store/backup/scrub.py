"""Take sessions out of a scratch copy of a database, so that none of their text is left in the file."""

from __future__ import annotations

from ...model.storage import Store
from ..db import connection as db
from ..db import rows, search
from ..db import schema as schemas
from ..system import files

_MERGE_PAGES = 4000


def remove_sessions(path: str, store: Store, ids: list[str], temp_folder: str) -> None:
    folder = files.existing_ancestor(temp_folder).replace("'", "''")
    with db.scratch(path) as copy:
        mode = db.scalar(copy, "PRAGMA journal_mode")
        copy.executescript(
            f"PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF; PRAGMA temp_store_directory = '{folder}'"
        )
        schema = schemas.inspect(copy)
        search.load_tokenizer(copy, store, schema)
        copy.execute("BEGIN")
        rows.delete(copy, schema, ids)
        copy.commit()
        for index in schema.indexes:  # an index keeps deleted words until its segments are merged
            search.unsettle(copy, index)
            first = True
            while search.merge_step(copy, index, _MERGE_PAGES, first):
                first = False
        copy.execute("VACUUM")
        db.scalar(copy, f"PRAGMA journal_mode = {mode}")
