"""Conversations for the compactor's tests."""

PHOTOS = [
    [
        "Move the photo library from the old NAS to Backblaze with rclone",
        "Start with rclone config to add the Backblaze bucket.",
    ],
    [
        "I still need to move the NAS photo library to Backblaze using rclone",
        "We decided on rclone sync with checksums to the Backblaze bucket.",
    ],
    [
        "Back to the rclone move of the photo library from the NAS to Backblaze",
        "The rclone sync finished. Next step: verify the quokka album.",
    ],
]
OTHERS = [
    ["Plan a three day walking trip around Lisbon in April", "Day one is Alfama, day two Belem, day three Sintra."],
    ["Why does my sourdough starter smell of acetone", "It is hungry: feed the starter twice a day."],
]


def restarted(home, prefix="photos", **details):
    """One task begun three times, the last five days ago."""
    return [
        home.add(f"{prefix}{number}", 7 - number, messages=messages, **details)
        for number, messages in enumerate(PHOTOS)
    ]


def unrelated(home):
    return [
        home.add(f"other{number}", 6, messages=messages, title=f"Other {number}")
        for number, messages in enumerate(OTHERS)
    ]


def restated(home, **details):
    """One task in two sets of words, which only embeddings join."""
    said = [
        ["My laptop overheats and switches itself off during video calls", "Clean the fan and renew the paste."],
        ["Notebook gets extremely hot, then shuts down when I use Zoom", "Dust probably blocks its cooling vents."],
    ]
    return [home.add(f"heat{number}", 9 - number, messages=each, **details) for number, each in enumerate(said)]
