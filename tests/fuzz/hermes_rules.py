"""What Hermes and its users do to a store."""

import shutil
import sqlite3
import time
from contextlib import suppress

from tests.support.homes import DAY, NOW, Home, noise
from tests.support.tasks import PHOTOS

from .rules import CHATS, rule
from .words import word_for

_SAY = "INSERT INTO messages(session_id, role, content, timestamp) VALUES (?, ?, ?, ?)"
_FEW = 4  # sessions whose vanishing cannot be told from somebody tidying up


class HermesRules:
    def _write(self, session, work):
        """`work` gets a function that makes the next word. Hermes cannot write to a damaged store."""
        store, new = self.store, set()

        def word():
            new.add(made := word_for(self.world.number(), session))
            return made

        went_back = store.stored(session) != store.written[session]
        self.world.offset += 60
        with suppress(sqlite3.DatabaseError):
            work(word)
            store.written[session] |= new
            store.condemned |= new if store.condemned & store.stored(session) else set()
            store.owed |= new & store.stored(session) - store.condemned
            store.forked.update([session] * went_back)

    def _taken_out(self, session, gone):
        """Hermes removed these words. Held ones stay owed, unless their last copy was lost since our last run."""
        store = self.store
        store.owed -= gone
        if session in store.holds and (unsaved := gone & store.in_lost_archives):
            store.holds[session] -= unsaved - self.world.kept_for(store.host)

    def _has(self, session):
        with suppress(sqlite3.DatabaseError):
            return session in self.store.ids()
        return False

    def _begin(self, chat=None, idle=0, empty=False):
        session = self.store.id_of(chat or f"new{self.world.number()}")

        def work(word):
            texts = PHOTOS[int(chat[-1])] if chat in ("twin0", "twin1") else [noise(session, 60), noise(session, 700)]
            messages = [] if empty else [f"{text} {word()}" for text in texts]
            details = {"user_id": session, "open": chat == "chat"}
            if chat == "bulky" and not empty:
                self.store.of_tools.add(output := word())
                messages.append({"role": "tool", "content": f"{noise('a', 1500)} {output} {noise('b', 1500)}"})
                details["source"] = "slack"
            self.store.add(session, idle + (NOW - time.time() - 60) / DAY, messages=messages, **details)

        self._write(session, work)

    @rule(3, chat=CHATS)
    def say(self, chat):
        """If the session has gone, Hermes uses its id again."""
        session = self.store.id_of(chat)
        if self._has(session):
            self._write(session, lambda word: self.store.sql(_SAY, session, "user", word(), time.time()))
        else:
            self._begin(chat)

    @rule(0.5, chat=CHATS)
    def make_an_empty_row(self, chat):
        if not self._has(self.store.id_of(chat)):
            self._begin(chat, empty=True)

    @rule(chat=CHATS)
    def retry(self, chat):
        """The last message is replaced, and the others are written again under new ids."""
        store, session = self.store, self.store.id_of(chat)
        before = store.stored(session)
        if before:
            with suppress(sqlite3.DatabaseError):
                rows = store.sql(
                    "SELECT role, content, timestamp FROM messages WHERE session_id = ? ORDER BY id", session
                )
                store.sql("DELETE FROM messages WHERE session_id = ?", session)
                for row in rows[:-1]:
                    store.sql(_SAY, session, *row)
            self._taken_out(session, before - store.stored(session))
            self.say(chat)

    @rule(2, chat=CHATS)
    def delete(self, chat):
        store, session = self.store, self.store.id_of(chat)
        if self._has(session):
            with suppress(sqlite3.DatabaseError):
                store.deleted |= store.stored(session) - store.ever_left.keys()
                store.sql("DELETE FROM messages WHERE session_id = ?", session)
                self._taken_out(session, store.written[session])
                store.sql("DELETE FROM sessions WHERE id = ?", session)

    @rule(0.5, chat=CHATS, title=("Notes", "Case"))
    def rename(self, chat, title):
        session = self.store.id_of(chat)
        with suppress(sqlite3.DatabaseError):
            self.store.sql("UPDATE sessions SET title = ? WHERE id = ?", f"{title} {session}", session)

    @rule(0.5)
    def take_a_snapshot_in_hermes(self):
        if self.store.stored():
            folder = self.store.folder / f"state-snapshots/{time.strftime('%Y%m%d-%H%M%S', time.gmtime(time.time()))}"
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(self.store.path, folder / "state.db")
            self.world.offset += 60

    @rule()
    def wipe(self):
        """The store is lost, and Hermes starts an empty one."""
        store = self.store
        if len(store.stored()) < 2 * _FEW:
            return
        for path in store.folder.glob("state.db*"):
            if path.is_file():
                path.unlink()
        Home(store.folder, store.schema)
        store.was_wiped = True
        self.world.accept_the_damage()
        self._begin()
