"""Judge an erase by its words: they are in the places that it names and in no other, and nowhere if it is complete."""

import re
from fnmatch import fnmatch
from pathlib import Path

from tests.support import searching

from .account import expect_none
from .words import PATTERN, session_of

_NOTES = re.compile(r"(history|log|log-\w+)\.jsonl$")  # which have ids and no text


class Judge:
    """Make one before the erase."""

    def __init__(self, world, store, session):
        self._world, self._store, self._kin = world, store, store.kin(session)
        own = world.finder.in_files(path for path in world.copies() if path.name in store.made)
        # Words that are only in a damaged file or in somebody else's copy give the erase nothing to look for.
        self._words = store.stored(session) or own & store.written[session]
        self._sent = self._in_the_repository()

    def _in_the_repository(self):
        return searching.in_repository(PATTERN, self._world.repository) if self._world.repository else set()

    def check(self, result):
        found = searching.in_folders(PATTERN, self._world.host.home, self._world.mount) | self._in_the_repository()
        erased, places = self._words - self._store.stored(), result["still_held_by"]["places"]
        later_hosts = self._world.hosts[self._world.hosts.index(self._world.host) + 1 :]
        theirs = set().union(
            *(each.wrote for each in later_hosts)
        )  # a replacement is a store of its own, with its own erase
        holding = {path for path, _inside, _table, word in found if word in erased and Path(path).name not in theirs}
        if result["erasure"]["complete"]:
            expect_none("an erase is complete, and its words are left", holding)
        if result["status"] == "ok":
            named = [each["path"] for each in places]
            unnamed = [path for path in holding if not any(fnmatch(path, each) for each in named)]
            expect_none("erased words are in a place that is not named", unnamed, str(named))
            rightly = self._may_be_named(found)
            sure = {each["path"] for each in places if each["kind"] != "unread"}
            wrong = [each for each in sure if not any(fnmatch(path, each) for path in rightly)]
            expect_none("a place is named that has no erased word", wrong)

    def _may_be_named(self, found):
        """A forgotten snapshot's data stays until the next prune, and a copy may have only a session's title.

        The twins have much the same text, and so do the chats of one name in every store.
        """
        names = {each[:-2] for each in self._kin}
        chats = names | {"twin0", "twin1"} if names & {"twin0", "twin1"} else names
        with_words = {path for path, _inside, _table, word in found | self._sent if session_of(word)[:-2] in chats}
        ids, world = rf"(?:{'|'.join(chats)})\d[dw]".encode(), self._world
        listing = {path for path, *_rest in searching.in_folders(ids, world.host.home, world.mount)}
        if world.repository and world.repository.address not in with_words:
            listing.update(path for path, *_rest in searching.in_repository(ids, world.repository))
        return with_words | {path for path in listing if not _NOTES.search(path) and path != str(self._store.path)}
