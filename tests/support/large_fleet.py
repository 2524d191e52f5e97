"""Invented results of a large fleet that has findings, ages and holds."""

import random

from plugins.module_utils._engine.model.facts import AGES
from plugins.module_utils._engine.model.units import DAY, iso
from tests.benchmarks.reporting import invented_fleet

_DAMAGE = {"hurt": "the table messages", "detail": "page 212 is malformed", "cost": "Some chats cannot be opened"}


def host_name(number):
    if number % 4 == 1:
        return f"hermes-agent-{number:03}.production.eu-central-1.compute.internal.example.com"
    return f"node-{number:03}"


def _fill_in(store, chance, now, number):
    facts, size = store["facts"], store["bytes_after"]
    shares = zip(AGES, (0.9, 0.7, 0.45, 0.2, 0.05, 0))
    backup = int(size * chance.uniform(0.1, 0.5))
    facts["ages"] = [
        {
            "days": days,
            "sessions": int(share * chance.uniform(500, 3000)),
            "freed_bytes": int(size * share),
            "net_bytes": backup - int(size * share) if share else 0,
        }
        for days, share in shares
    ]
    facts["last_backup"] = iso(now - chance.choice([0.2, 0.5, 2, 9, 10, 45, 100]) * DAY)
    facts["disk_used_percent"] = chance.uniform(20, 85)
    store["policy"] = {"prune_after": "30d" if number % 10 == 0 else "90d"}
    store.update(archived=store["pruned"], slimmed=7 if number % 10 == 3 else 0)
    if number % 7 == 0:
        store["net_bytes"] = size // 10
    if number % 4 == 2:
        store["holds"] = [{"name": f"case-{number % 3}", "in_store": number, "in_archives": 3}]


def _add_trouble(result, number):
    store = result["stores"][-1]
    facts, which = store["facts"], number % 50
    if which == 1:
        facts["health"] = {"status": "damaged", "problems": [_DAMAGE]}
        if number % 100 == 1:
            facts["last_backup"] = None
    elif which == 2:
        result.update(now=None, stores=[], problem={"status": "unreachable", "reason": "Connection timed out"})
    elif which == 5:
        facts["disk_alert"] = {"level": "urgent", "reason": "Its disk is 96% full", "excess_bytes": 10**9}
        facts["disk_used_percent"] = 96
    elif which == 8:
        facts.update(last_backup=None, no_backup="It has no backup")
    elif which in (9, 19):
        facts["wal"] = {"bytes": 31 * 10**6, "urgency": "medium", "reason": "24MB are not in the database yet"}
    elif which in (13, 23, 33):
        store["warnings"] = ["12 messages belong to no session"]


def large_fleet(hosts=500, profiles=("default", "support")):
    chance, results = random.Random(7), invented_fleet(map(host_name, range(hosts)), profiles)
    for number, result in enumerate(results.values()):
        for store in result["stores"]:
            _fill_in(store, chance, result["now"], number)
        _add_trouble(result, number)
    return results
