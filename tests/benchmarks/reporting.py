"""How long the report of a large fleet takes, on invented results."""

import random
import tempfile
import time

from playwright.sync_api import sync_playwright

from plugins.module_utils._engine.model.units import DAY, iso
from plugins.plugin_utils._report import building, folder, formats, prose
from tests.support import needs


def invented_store(chance, profile, now):
    home, size = "/srv/hermes", int(chance.uniform(0.2, 1.5) ** 2 * 9e8)
    freed, growth, pruned = (
        int(size * chance.uniform(0.1, 0.9)),
        int(size * chance.uniform(0.002, 0.02)),
        chance.randrange(40, 900),
    )
    shares = {"telegram": 0.38, "cron": 0.27, "cli": 0.17, "slack": 0.12, "discord": 0.06}
    kinds = {"tool_output": 0.52, "other": 0.22, "reasoning": 0.17, "images": 0.09}
    facts = {
        "bytes": size,
        "schema": chance.choice([14, 22, 31, 31]),
        "growth_per_day": growth,
        "days_until_full": chance.randrange(90, 600),
        "wal": {"bytes": chance.randrange(10**5, 4 * 10**6), "urgency": "none", "reason": "the WAL is small"},
        "last_backup": iso(now - chance.choice([0, 0, 0, 3, 20]) * DAY),
        "schedule": {"kind": "cron", "time": "0 4 1 * *"},
        "storage": {
            "by_source": {name: int(size * share / 2) for name, share in shares.items()},
            "by_kind": {name: int(size * share / 2) for name, share in kinds.items()},
            "backup_bytes": size // 3,
            "archive_bytes": freed // 8,
        },
    }
    return {
        "home": home,
        "profile": profile,
        "path": f"{home}/state.db" if profile == "default" else f"{home}/profiles/{profile}/state.db",
        "status": "ok",
        "closed": pruned // 40,
        "pruned": pruned,
        "sessions": size // 400_000,
        "messages": size // 9000,
        "bytes_before": size + freed,
        "bytes_after": size,
        "freed_bytes": freed,
        "net_bytes": -freed // 2,
        "facts": facts,
    }


def invented_fleet(hosts, profiles):
    chance, now = random.Random(5), int(time.time())
    return {
        host: {"now": now, "stores": [invented_store(chance, profile, now) for profile in profiles]} for host in hosts
    }


def report():
    results = invented_fleet([f"host{number}" for number in range(500)], [f"profile{number}" for number in range(10)])
    with tempfile.TemporaryDirectory() as scratch:
        started = time.monotonic()
        built = building.build(results, "run")
        folder.write(built, scratch)
        prose.table(built)
        formats.artifacts(built)
        yield "Report of 5,000 stores on 500 hosts, all formats", f"{time.monotonic() - started:.1f} s"
        yield "The slowest sort of those rows in Chromium, until it is drawn", f"{_slowest_sort(scratch):.2f} s"


def _slowest_sort(scratch):
    click = """async heading => {
        const started = performance.now();
        heading.click();
        await new Promise(done => requestAnimationFrame(() => setTimeout(done)));
        return performance.now() - started;
    }"""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=needs.program("chromium")).new_page()
        page.goto(f"file://{scratch}/report.html")
        return max(each.evaluate(click) for each in page.locator("#stores th").all()) / 1000
