"""Random stores under random policies."""

import gzip
import json
import random

import pytest

from tests.support.homes import DAY, IMAGE, NOW, SCHEMAS, Home, noise

SOURCES = ["cli", "cron", "telegram", "desktop", "subagent"]
AGES = [0.01, 0.5, 2, 8, 20, 45, 100, 400]


def random_store(home, dice):
    """Returns the sessions that nothing may touch, worked out apart from the engine."""
    columns = home.columns()
    sessions, protected = [], set()
    for number in range(dice.randint(5, 25)):
        source, length = dice.choice(SOURCES), dice.choice([1, 1, 1, 2, 3])
        chain = [
            f"cron_job{number % 2}_20260101_{number:04d}{link:02d}" if source == "cron" else f"s{number}_{link}"
            for link in range(length)
        ]
        parent = dice.choice([None, None, *(each[0] for each in sessions[-2:])])
        marker = parent and json.dumps({dice.choice(["_delegate_from", "_branched_from"]): parent})
        ages = sorted(dice.choices(AGES, k=length), reverse=True)
        guard = dice.choice([None] * 8 + ["routed", "pinned", "archived"])
        guarded = dice.choice(chain)
        for link, name in enumerate(chain):
            bulky = [{"role": "tool", "content": noise(name, 6000)}, {"role": "user", "content": IMAGE}]
            details = {
                "source": source,
                "parent": chain[link - 1] if link else parent,
                "model_config": marker,
                "title": f"{source} {name}",
            }
            details["messages"] = [f"hello {name}", *dice.sample(bulky, dice.randint(0, 2))]
            details.update({"end_reason": "compression"} if link < length - 1 else {"open": dice.random() < 0.3})
            if name == guarded and guard in columns:
                details[guard] = 1
            sessions.append((name, ages[link], details))
        if guard == "routed":
            home.route(guarded)
        if guard == "routed" or guard in columns or ages[-1] < 2 / 24:
            protected.update(chain)
    home.add_all(sessions)
    return protected


def random_policy(dice):
    def age():
        return dice.choice(["never", "0", "1d", "7d", "30d", "90d"])

    classes = [
        {"name": source, "match": {"source": source}, "delete_after": age()}
        for source in dice.sample(SOURCES, dice.randint(0, 3))
    ]
    for rule in classes:
        rule.update(
            hide_after=age(),
            slim_after=age(),
            keep_last=dice.choice([0, 0, 1, 3]),
            archive_keep=dice.choice(["never", "30d"]),
        )
    if dice.random() < 0.3:
        classes.append({"name": "legal", "match": {"title": "telegram s1*"}, "hold": True})
    return {
        "max_size": dice.choice(["never", "never", "60kB", "150kB"]),
        "zombie_after": age(),
        "prune_after": age(),
        "retention": classes,
        "vacuum": dice.choice(["auto", "auto", "always", "never"]),
    }


def rows_of(home, ids):
    marks = ",".join("?" * len(ids))
    sessions = home.sql(f"SELECT id, ended_at, end_reason, title FROM sessions WHERE id IN ({marks}) ORDER BY id", *ids)
    return sessions, home.sql(f"SELECT * FROM messages WHERE session_id IN ({marks}) ORDER BY id", *ids)


@pytest.mark.parametrize("seed", range(60))
def test_the_preview_is_exact_nothing_is_lost_and_the_protected_are_untouched(tmp_path, seed):
    dice = random.Random(seed)
    home = Home(tmp_path / "home", SCHEMAS[seed % len(SCHEMAS)])
    protected, policy = random_store(home, dice), random_policy(dice)
    if any(rule.get("hold") for rule in policy["retention"]):
        protected.update(row[0] for row in home.sql("SELECT id FROM sessions WHERE title LIKE 'telegram s1%'"))
    protected = sorted(protected)
    before, untouchable = home.rows(), rows_of(home, protected)
    messages = {row[0] for row in home.sql("SELECT id FROM messages")}
    everyone = home.ids()

    result = home.exactly(**policy)
    home.assert_sound()
    assert everyone - home.ids() == set(result["ids"]["pruned"])
    assert rows_of(home, protected) == untouchable
    lines = [json.loads(line) for path in home.archives() for line in gzip.decompress(path.read_bytes()).splitlines()]
    archived = {line["row"]["id"] for line in lines if line.get("table") == "messages"}
    assert archived | {row[0] for row in home.sql("SELECT id FROM messages")} == messages

    home.exactly("restore", run=result["run"], now=NOW + DAY)
    assert home.rows() == before
    home.assert_sound()

    expiring = {name for line in lines if line["type"] == "entry" and line["keep_until"] for name in line["ids"]}
    assert set(home.exactly(**policy, now=NOW + 40 * DAY)["ids"]["expired"]) == expiring
