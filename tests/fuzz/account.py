"""A store, and what has been promised about the messages that were written to it."""

import sqlite3
from collections import Counter, defaultdict
from contextlib import suppress

from tests.support.homes import DAY, Home

from . import words
from .words import session_of

KEEP = 60 * DAY  # archive_keep


class Broken(AssertionError):
    """Two failures with the same `promise` count as one fault while a history is shortened."""

    def __init__(self, promise, detail):
        super().__init__(f"{promise}: {detail}")
        self.promise = promise


def expect_none(promise, offenders, note=""):
    if offenders:
        raise Broken(promise, f"{sorted(offenders)} {note}".strip())


class Account(Home):
    def __init__(self, host, profile, schema):
        self.host, self.name, self.schema, self.tag = host, profile, schema, host.name[-1] + profile[0]
        self.written = defaultdict(set)  # by session
        self.owed = set()  # words that must be in the store or in a copy
        self.left = {}  # when one of our runs took a word out of the store
        self.ever_left = {}  # the same, also for those that have come back
        self.deleted = set()  # they went only by the user's hand, in Hermes
        self.of_tools = set()  # words that neither the user nor the agent said
        self.holds = {}  # for each hold, the words that it has covered
        self.in_lost_archives = set()  # words of archives that were destroyed since a run last copied the held
        self.by_title = set()  # holds that have not met their session yet
        self.erased, self.scrubbed = set(), set()  # the second are erased from backups too
        self.condemned = set()  # an erase was asked for and did not end well, so they may stay or go
        self.in_imported_index = set()  # an import has put these back, and our next run must take them out
        self.had_sessions = False  # after our last run
        self.is_adopted = False  # this release has ended a run here, so that earlier ones must refuse
        self.made = set()  # the names of the copies that are this store's own beyond doubt
        self.forked = set()  # sessions that went on from an earlier state, so that no one row can have all their words
        self.merged = self.was_wiped = False
        Home(self.folder, schema)

    @property
    def folder(self):
        return self.host.home if self.name == "default" else self.host.home / "profiles" / self.name

    @property
    def path(self):
        return self.folder / "state.db"

    @property
    def held(self):
        return set().union(*self.holds.values())

    def id_of(self, name):
        return name + self.tag

    def kin(self, session):
        """The originals of a merge are held and erased together."""
        twins = {self.id_of("twin0"), self.id_of("twin1")}
        return twins if self.merged and session in twins else {session}

    def stored(self, session=None):
        """Nothing, if the store is damaged."""
        with suppress(sqlite3.DatabaseError):
            return {word for word in words.in_database(self.path) if session in (None, session_of(word))}
        return set()

    def after_our_run(self, before, clock):
        stored = self.stored()
        self.left = {
            word: at for word, at in {**self.left, **dict.fromkeys(before, clock)}.items() if word not in stored
        }
        self.ever_left.update(dict.fromkeys(before - stored, clock))
        self.deleted -= stored | self.ever_left.keys()
        expired = {word for word, at in self.left.items() if at + KEEP - DAY / 2 <= clock}
        self.owed = (stored | (self.owed - expired)) - self.condemned

    def cover(self, present):
        """A run has seen the holds, and the words that are `present`."""
        self.in_lost_archives = set()
        for session in list(self.by_title):
            with suppress(sqlite3.DatabaseError):
                if self.sql("SELECT 1 FROM sessions WHERE id = ? AND title = ?", session, f"Case {session}"):
                    self.by_title.remove(session)
        for session in self.holds.keys() - self.by_title:
            self.holds[session] |= (present & self.written[session]) - self.erased - self.condemned

    def settle_for(self, remaining):
        """Something that is not ours has destroyed all the rest. An archive keeps its date."""
        self.left = {word: self.ever_left[word] for word in self.ever_left.keys() - self.stored()}
        with_turns = set(map(session_of, remaining - self.of_tools))  # slimmed text alone has nowhere to go back to
        remaining = {word for word in remaining if session_of(word) in with_turns}
        self.owed &= remaining
        self.holds = {session: covered & remaining for session, covered in self.holds.items()}

    def check_the_store(self):
        """Returns the words that it has."""
        try:
            said, quoted = words.in_database(self.path), words.quoted_in(self.path)
        except sqlite3.DatabaseError:
            return words.in_bytes(self.path) if self.path.exists() else set()
        expect_none("erased, and in the store", quoted & self.erased)
        expect_none("another store's, and in this one", quoted.difference(*self.written.values()))
        expect_none("in the store twice", [word for word, count in Counter(said).items() if count > 1])
        return set(said)
