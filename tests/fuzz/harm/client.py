"""Run with Hermes's Python: real Hermes, which does what each line of stdin asks and answers with a line."""

import json
import re
import select
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

from hermes_state import SessionDB

WORD = re.compile(sys.argv[1])


def words(messages):
    return [" ".join(found[0] for found in WORD.finditer(each["content"])) for each in messages]


class Client:
    db = None

    def open(self, path):
        self.path, self.db = path, SessionDB(db_path=Path(path))

    def close(self):
        if self.db:
            self.db.close()
        self.db = None

    def append(self, session, word):
        self.db.ensure_session(session, "cli")
        self.db.append_message(session, "user", word)

    def keep_appending(self, session, pattern):
        """Until the next request comes. Returns the words that were acknowledged."""
        said = []
        while not said or not select.select([sys.stdin], [], [], 0.02)[0]:
            self.append(session, pattern.format(len(said)))
            said.append(pattern.format(len(said)))
        return said

    def can_lock(self):
        with closing(sqlite3.connect(self.path, timeout=0, isolation_level=None)) as probe:
            try:
                probe.execute("BEGIN IMMEDIATE")
            except sqlite3.OperationalError:
                return False
        return True

    def look(self, session, sought):
        """What a person can reach without knowing the id beforehand."""
        resolved = self.db.resolve_session_id(session) == session
        return {
            "listed": session in [each["id"] for each in self.db.list_sessions_rich(limit=1000)],
            "found": [
                word for word in sought if session in [hit["session_id"] for hit in self.db.search_messages(word)]
            ],
            "resumed": self.resume(session) if resolved else None,
        }

    def resume(self, session):
        return words(self.db.get_messages_as_conversation(session))

    def write_under(self, session, how, word):
        """As a client that brings the id itself."""
        had_row = self.db.get_session(session) is not None
        self.db.ensure_session(session, "cli")
        history, new = self.db.get_messages_as_conversation(session), {"role": "user", "content": word}
        if how == "append":
            self.db.append_message(session, **new)
        elif how == "retry":
            self.db.replace_messages(session, [*history[:-1], new])
        else:
            self.db.archive_and_compact(session, [new, *history[-2:]])
        return {"how": how, "word": word, "had_row": had_row, "read": words(history), "left": self.resume(session)}


client = Client()
while line := sys.stdin.readline():
    name, *arguments = json.loads(line)
    try:
        answer = {"value": getattr(client, name)(*arguments)}
    except Exception as error:  # noqa: BLE001
        answer = {"error": repr(error)}
    print(json.dumps(answer), flush=True)
