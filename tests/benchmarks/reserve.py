"""How long Hermes can go on writing on a disk that has only so much free."""

import shutil
import tempfile
from pathlib import Path

from tests.support import disks
from tests.support.homes import Home
from tools import hermes_envs

APPENDING = """
import random
dice = random.Random(1)
words = ["".join(dice.choices("etaoinshrdlu", k=dice.randint(2, 9))) for _word in range(3000)]
db.create_session("chat", "cli")
result = 0
try:
    while result < 900:
        db.append_message("chat", "user", " ".join(dice.choices(words, k=160)))
        result += 1
except Exception:
    pass
"""


def reserve():
    with tempfile.TemporaryDirectory() as folder:
        made = Path(folder, "made")
        hermes_envs.make_store(made, 300)
        for megabytes in (1, 2, 4, 6, 8):
            with disks.small_disk(Path(folder, f"disk-{megabytes}"), 120) as disk:
                home = Home(disk / "home")
                shutil.copyfile(made / "state.db", home.path)
                hermes_envs.environment(home.folder)
                disks.fill(disk, leave=megabytes * 10**6)
                yield f"Messages of 1 kB that Hermes appends with {megabytes} MB free", str(home.hermes(APPENDING))
