"""The report's page in real Chromium."""

import json
import os
import re
from collections import Counter

import pytest

from plugins.plugin_utils._report import building, folder, formats
from tests.benchmarks.reporting import invented_fleet
from tests.support.browser import bars, column, opened
from tests.support.playbooks import play
from tests.support.troubles import troubled_fleet

HOSTILE = '<img src=x onerror="alert(1)"></script>'


def agrees(page, report):
    total, preview = report["totals"], report["mode"] == "preview"
    stores = [
        state.split()[0] for state, path in zip(*(column(page, "stores", each) for each in ("Status", "Store"))) if path
    ]
    hosts = dict(zip(column(page, "hosts", "Host"), (each.split()[0] for each in column(page, "hosts", "Status"))))
    assert hosts == {name: host["state"] for name, host in report["hosts"].items()} and hosts["well"] == "ok"
    urgent = {each["host"] for each in report["attention"] if each["level"] == "urgent"}
    assert urgent == {name for name in hosts if hosts[name] == "urgent"}
    for tile, states, key in (("host-count", hosts.values(), "hosts_by_state"), ("size", stores, "stores_by_state")):
        said = re.findall(r"(\d+) (urgent|warning|ok)", page.inner_text(f"#{tile}"))
        assert {state: int(count) for count, state in said} == Counter(states) == total[key]
    assert bars(page, "Stores by status") == total["stores_by_state"]
    for title in ("Size by host", "Content by source", "Content by kind"):
        assert sum(bars(page, title).values()) == total["bytes"]
    for title in ("WAL urgency", "last backup", "Hermes schema"):
        assert sum(bars(page, title).values()) == total["stores"]
    net, *parts = bars(page, "How disk use").values()
    assert net == sum(parts) == total["net_bytes"] and page.inner_text("#net b") == formats.size(abs(net))
    assert page.inner_text("#net dt").startswith("Less room" if net > 0 else "More room")
    for table in ("hosts", "stores"):
        pruned = column(page, table, "To prune" if preview else "Pruned")
        assert "unknown" in pruned and formats.count(total["pruned"]) == page.inner_text("#pruned b")
        assert sum(int(each.replace(",", "")) for each in pruned if each != "unknown") == total["pruned"]
    assert column(page, "ages", "Sessions")[1] == formats.count(total["ages"][1]["sessions"])
    assert (column(page, "holds", "Hold"), column(page, "holds", "In the store")) == (["case"], ["1"])
    assert column(page, "ages", "prune_after")[3].startswith("90 days current")
    page.click("#attention .all")
    assert page.locator("#attention [data-attention=urgent]").count() == total["urgent"]
    assert "ansible-playbook" not in page.locator("#attention li", has_text="damage.header").locator("p").inner_text()
    assert page.locator("#attention li b").first.text_content() == "damage"
    assert ("Nothing has been changed" in page.inner_text("main")) == preview == ("Preview" in page.title())
    assert [each["host"] for each in report["attention"] if each["kind"] == "WAL"] == ["WAL"] * preview


def fits(page, name):
    """Set HERMES_SESSIONS_PICTURES to a folder to look at it."""
    pictures = os.environ.get("HERMES_SESSIONS_PICTURES")
    cut = "all => all.filter(each => each.scrollWidth > each.clientWidth).length"
    for width, media, scheme in ((1280, "screen", "light"), (390, "screen", "dark"), (718, "print", "dark")):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(media=media, color_scheme=scheme)
        if pictures:
            page.screenshot(path=f"{pictures}/{name}-{width}.png", full_page=True)
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert not page.eval_on_selector_all(".bar span, pre" + ", .scroll" * (media == "print"), cut)
        page.eval_on_selector("#stores .scroll", "box => box.scrollLeft = 5000")
        assert page.locator("#stores td").first.bounding_box()["x"] >= 0
        page.eval_on_selector("#stores .scroll", "box => box.scrollLeft = 0")
    assert page.evaluate("getComputedStyle(document.body).color") == "rgb(27, 33, 48)"  # dark ink on paper
    if pictures:
        page.pdf(path=f"{pictures}/{name}.pdf", prefer_css_page_size=True)


@pytest.mark.slow
def test_tiles_tables_charts_and_json_agree_on_every_kind_of_trouble(tmp_path):
    with troubled_fleet(tmp_path) as fleet:
        for arguments in (["--check"], []):
            play(tmp_path, "maintain.yml", *fleet.inventory(), *arguments, expect=2)
            report = json.loads((tmp_path / "report/report.json").read_text())
            with opened(tmp_path / "report/report.html") as page:
                agrees(page, report)
                fits(page, report["mode"])


def test_sorting_and_filtering_cover_all_rows_and_findings_also_after_back(tmp_path):
    results = invented_fleet([f"host{number}" for number in range(30)], [f"p{number}" for number in range(5)])
    results["host29"]["stores"][4].update(path=HOSTILE, status="failed", reason=HOSTILE)
    for store in (store for name in ("host1", "host2") for store in results[name]["stores"]):
        store["warnings"] = [f"something about {store['profile']}"]
    results["gone"] = {"problem": {"status": "unreachable", "reason": "refused"}}
    report = building.build(results, "run")
    with opened(folder.write(report, str(tmp_path))["html"]) as page:
        assert HOSTILE in column(page, "stores", "Store") and page.locator("img").count() == 0
        sizes = [formats.size(each) for each in sorted(store["bytes"] for store in report.stores)]
        for expected in (sizes[::-1], sizes):
            page.locator("#stores").get_by_role("button", name="Size").click()
            assert column(page, "stores", "Size") == expected[:100]
            page.click("#stores .all")
            assert column(page, "stores", "Size") == [*expected, "unknown"]
        page.check("#troubled")
        assert page.text_content("#stores output") == "12 of 151"
        page.fill("#filter", "about P4")
        assert page.locator("#attention li:visible").count() == 2
        page.fill("#filter", "URGENT")
        page.goto("about:blank")
        page.go_back()
        page.wait_for_timeout(200)
        assert page.input_value("#filter") == "URGENT" and page.locator("#attention li:visible").count() == 2
        assert all(sorted(column(page, each, "Host")) == ["gone", "host29"] for each in ("hosts", "stores"))
