"""The shortest form of each history that has broken a promise. Add to it when the fault is mended."""

HISTORIES = {
    "a repair is the first to see a wipe": ["start()", "wipe()", "repair(False)", "time_passes(3, 1)"],
    "a vacuum is given no policy": ["start(backups=5)", "time_passes(3, 1)", "say('chat')", "vacuum(False)"],
    "a backup is made with the clock ahead": [
        "start()",
        "with_the_clock_off_by(30, 'back_up', 'chat')",
        "say('chat')",
        "restore_the_database(True)",
    ],
    "a home is renamed and cloned": ["start(shared=True)", "move(False)", "clone(True)"],
    "a held chat is deleted and its id used again": [
        "start()",
        "hold('chat', 'id')",
        "delete('chat')",
        "say('chat')",
        "time_passes(3, 1)",
    ],
    "a user is erased whose chat only Hermes's snapshot has": [
        "start(backups=1)",
        "take_a_snapshot_in_hermes()",
        "delete('due')",
        "time_passes(2, 1)",
        "erase('due', 'user')",
        "restore_what_is_missing()",
    ],
    "a host is rebuilt just after an erase": ["start(remote=True)", "erase('due')", "rebuild(False, False)"],
    "a planned chat is used and falls due again": ["start()", "plan_and_apply('due', 35)"],
    "older notes are imported over an erasure": [
        "start()",
        "erase('bulky')",
        "import_older_notes()",
        "erase('due')",
        "import_older_notes()",
        "restore_the_database(False)",
    ],
    "a salvage after a killed run": [
        "start()",
        "time_passes(3, 7)",
        "kill_and_undo(9, False)",
        "damage_the_store('messages', 3, True)",
        "time_passes(3, 25)",
    ],
    "a hold is placed on a chat whose archive has expired": [
        "start()",
        "time_passes(2, 65)",
        "say('twin1')",
        "hold('twin1', 'id')",
    ],
}
