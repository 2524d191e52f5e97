"""The two tiers, with closeness given and no model."""

from itertools import combinations

import pytest

from plugins.module_utils._engine.rules.duplicates import meaning, similarity, vectors
from tests.support import labelled
from tests.support.tasks import OTHERS, PHOTOS


def document(name, *turns, scope="u", cwd=None):
    return vectors.document(name, scope, cwd, zip(("user", "assistant"), turns))


def tiers(*documents, near=1.0):
    others = [document(f"other{at}", *each) for at, each in enumerate(OTHERS)]
    closeness = {(a.id, b.id): near for a, b in combinations(documents, 2)}
    return meaning.tiers([*documents, *others], closeness, "all-MiniLM", 0.95)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("My laptop overheats during video calls", "Notebook gets extremely hot when I use Zoom"),
        ("Send the customer a polite reminder for invoice 7", "Send the customer a polite reminder for invoice 8"),
        ("Send the customer a polite reminder for invoice 4711", "Invoice #4712 is overdue: customer needs a reminder"),
        ("Refund order A-17, the parcel never arrived", "The parcel of order B-17 went missing, so issue a refund"),
        ("Book a cheap flight from Vienna to Paris", "Book a cheap flight from Vienna to Rome"),
    ],
)
def test_the_same_vector_is_not_enough_to_be_sure(first, second):
    found = tiers(document("a", first), document("b", second))
    assert not found.sure and [each.ids for each in found.likely] == [("a", "b")]


def test_meaning_and_words_together_are_sure_where_words_alone_are_not():
    pair = (
        document("a", "How do I show the desktop from a command line script in bash"),
        document("b", "Looking for a terminal command that minimises windows, revealing my desktop"),
    )
    assert not similarity.clusters(pair, 0.95) and not tiers(*pair, near=0.2).sure
    found = tiers(*pair, near=0.7)
    assert [each.ids for each in found.sure] == [("a", "b")] and not found.likely


@pytest.mark.parametrize("apart", ["scope", "cwd"])
def test_users_chats_and_folders_are_in_neither_tier(apart):
    assert tiers(*(document(name, *PHOTOS[0], **{apart: name}) for name in "ab")) == ([], [])


def test_with_nothing_close_the_groups_are_those_of_words():
    documents = labelled.documents("tuning-1")
    assert meaning.tiers(documents, {("gone", documents[0].id): 1}, "", 0.95) == (
        similarity.clusters(documents, 0.95),
        [],
    )


def test_there_are_no_more_likely_pairs_than_conversations():
    found = tiers(*(document(str(at), f"alpha{at} beta{at} gamma{at} delta{at}") for at in range(30)))
    assert len(found.likely) == 32
