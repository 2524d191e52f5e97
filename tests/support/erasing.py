"""Two people in a store, of whom one is erased."""

import os

ANN = {"match": {"user": "1001"}, "copies": "erase"}
SAID = "Meine Größe steht im Paß, and the zebrafish lives in the old boathouse by the lake"
COMMON = "Please summarize the figures for the last quarter and send them on"


def people(home):
    ann = {"user_id": "1001", "source": "telegram", "messages": [SAID, "noted", COMMON, "done"]}
    bob = {"user_id": "2002", "source": "telegram", "messages": ["walrus matter", "noted", COMMON, "done"]}
    keyed = "session_key" in home.columns()
    home.add("ann", 5, **ann, **({"session_key": "chat:ann"} if keyed else {}))
    home.add("bob", 5, **bob, **({"session_key": "chat:bob"} if keyed else {}))


def places(result, home):
    found = result["still_held_by"]["places"]
    return {(os.path.relpath(each["path"], home.folder), each["inside"], each["table"]) for each in found}


def erased(home, **options):
    """The preview and a second run name what the run does."""
    options = {**ANN, **options}
    preview, result = home.ok("erase", check=True, **options), home.exactly("erase", **options)
    for other in (preview, home.ok("erase", **options)):
        assert (other["still_held_by"], other["erasure"]) == (result["still_held_by"], result["erasure"])
    return result
