"""The page of 500 hosts in real Chromium: by keyboard, on a phone, and whether it can be misread."""

from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from plugins.plugin_utils._report import building, folder, formats
from tests.support.browser import bars, cells, chromium, column, opened_in, sort_by
from tests.support.large_fleet import host_name, large_fleet

pytestmark = pytest.mark.slow

FOCUS_IS_IN_SIGHT = """() => {
    const {left, right, top, bottom} = document.activeElement.getBoundingClientRect();
    const onTop = x => document.elementFromPoint(x, (top + bottom) / 2);
    return [left + 2, right - 2].every(x => document.activeElement.contains(onTop(x)));
}"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture(scope="module")
def report():
    return building.build(large_fleet(), "preview")


@pytest.fixture(scope="module")
def path(report, tmp_path_factory):
    return folder.write(report, str(tmp_path_factory.mktemp("page")))["html"]


@pytest.fixture
def visit(browser, path):
    with ExitStack() as pages:
        yield lambda other=path, **options: pages.enter_context(opened_in(browser, other, **options))


@pytest.fixture
def page(visit):
    return visit()


def counts(page):
    return {each: page.text_content(f"#{each} output") for each in ("attention", "hosts", "stores")}


@pytest.mark.parametrize("width", [1280, 700])
def test_a_focused_heading_is_never_under_the_pinned_column(visit, width):
    page = visit(width=width)
    headings = page.locator("#stores th button")
    headings.first.focus()
    for key in ("Tab", "Shift+Tab"):
        for _each in range(headings.count() - 1):
            page.keyboard.press(key)
            assert page.evaluate(FOCUS_IS_IN_SIGHT), page.evaluate("document.activeElement.textContent")
    expect(headings.first).to_be_focused()


@pytest.mark.parametrize("has_clipboard", [True, False])
def test_a_command_takes_the_focus_and_is_copied(page, report, has_clipboard):
    if not has_clipboard:
        page.evaluate("Object.defineProperty(navigator, 'clipboard', {value: undefined})")
    command = report.attention[0].command
    page.locator("#kinds button").last.focus()
    page.keyboard.press("Tab")
    assert page.evaluate("[document.activeElement.textContent, String(getSelection())]") == [command, command]
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator(".copy").first).to_have_text("Copied")
    page.focus("#filter")
    page.keyboard.press("Control+V")
    expect(page.locator("#filter")).to_have_value(command)


@pytest.mark.parametrize(("section", "first", "more", "total"), [("attention", 5, 15, 90), ("hosts", 100, 200, 500)])
def test_showing_more_moves_the_focus_to_the_first_new_item(page, section, first, more, total):
    items = page.locator(f"#{section} [data-names]")
    for button, before, after in (("more", first, more), ("all", more, total)):
        page.press(f"#{section} .{button}", "Enter")
        assert items.count() == after
        expect(items.nth(before)).to_be_focused()
        expect(items.nth(before)).to_be_in_viewport()
    assert not page.locator(f"#{section} .paging button:visible").count()


def test_sorting_and_filtering_go_back_to_the_first_row(page, report):
    box = page.locator("#stores .scroll")
    for change in (lambda: sort_by(page, "stores", "Size"), lambda: page.fill("#filter", "srv")):
        assert box.evaluate("box => { box.scrollTop = 2000; return box.scrollTop }") == 2000
        change()
        assert box.evaluate("box => box.scrollTop") == 0
        assert column(page, "stores", "Size")[0] == formats.size(max(each["bytes"] for each in report.stores))


def test_no_backup_finds_damaged_stores_too_and_nothing_else(page):
    page.fill("#filter", "No  backup")
    assert counts(page) == {"attention": "15 of 90", "hosts": "15 of 500", "stores": "15 of 990"}
    assert set(column(page, "stores", "Last backup")) == {"no backup"}
    page.click("#kinds >> text=10 damage")
    page.click("#attention .all")
    assert ["The store has no backup." in each for each in page.locator("#attention li p").all_inner_texts()] == [
        True,
        False,
    ] * 5


def test_each_kind_of_finding_is_counted_and_leads_to_those_findings(page):
    kinds = page.locator("#kinds button").all()
    assert len(kinds) == 6
    for each in kinds:
        each.click()
        assert counts(page)["attention"] == f"{each.inner_text().split()[0]} of 90"
    kinds[-1].click()
    assert counts(page)["attention"] == "90"


def test_a_preview_says_what_goes_under_which_age_and_that_it_is_archived(page, report):
    said = page.inner_text("#preview")
    assert f"delete {report.totals()['pruned']:,} sessions, under prune_after (90d in 880 stores, 30d in 100" in said
    assert "Each is archived first" in said and "slim 700 sessions" in said


def test_a_preview_that_only_slims_says_so(visit, tmp_path):
    results = large_fleet()
    for store in (store for result in results.values() for store in result["stores"]):
        store.update(pruned=0, archived=0)
    said = visit(folder.write(building.build(results, "preview"), str(tmp_path))["html"]).inner_text("#preview")
    assert "delete no session" in said and "slim 700 sessions" in said and "archived first" not in said


def test_each_age_by_host_gives_the_net_change_sorts_by_it_and_marks_the_current_age(page, report):
    ages = [host["ages"][3] for host in report.by_host().values() if host["stores"]]
    ages.sort(key=lambda each: each["net_bytes"])
    assert ages[-1]["freed_bytes"] > 0 and ages[-1]["net_bytes"] > 0 > ages[0]["net_bytes"]
    for age, word in ((ages[0], "more"), (ages[-1], "less")):
        sort_by(page, "host-ages", "90 days")
        first = column(page, "host-ages", "90 days")[0]
        assert first.startswith(f"{formats.size(abs(age['net_bytes']))} {word} room")
        assert first.endswith(f"{age['sessions']:,} sessions")
    current = column(page, "host-ages", "prune_after")
    assert set(current) == {"30d", "90d"}
    for days in (7, 30, 90):
        marked = ["current" in each for each in column(page, "host-ages", f"{days} days")]
        assert marked == [each == f"{days}d" for each in current]


def test_copies_are_on_top_of_the_stores_and_a_net_change_is_in_words(page, report):
    total = report.totals()
    copies = total["backup_bytes"] + total["archive_bytes"]
    assert [page.inner_text(f"#{each} b") for each in ("size", "copies")] == [
        *map(formats.size, (total["bytes"], copies))
    ]
    assert f"on top of the stores: {formats.size(total['bytes'] + copies)} in all" in page.inner_text("#copies")
    assert "less room on 71 hosts" in page.inner_text("#net")
    for table in ("hosts", "stores"):
        words = {each.partition(" ")[2] for each in column(page, table, "Net change") if each != "unknown"}
        assert words == {"more room", "less room"}


def test_the_last_backup_is_in_sight_and_is_an_age_that_sorts_as_one(page):
    heading = page.locator("#stores th", has_text="Last backup").bounding_box()
    assert heading["x"] + heading["width"] < 1280 - 32
    sort_by(page, "stores", "Last backup")
    page.click("#stores .all")
    days = [f"{each} days ago" for each in (100, 45, 10, 9, 2)]
    in_order = ["no backup", *days, "12 hours ago", "4 hours ago", "unknown"]
    assert list(dict.fromkeys(column(page, "stores", "Last backup"))) == in_order


def test_a_long_host_name_takes_one_line_and_the_others_do_not_dwarf_the_named_bars(page):
    lines = """all => Math.max(...all.map(each => {
        const text = new Range();
        text.selectNodeContents(each);
        return text.getClientRects().length;
    }))"""
    chart = page.locator("figure", has_text="Size by host")
    for names in (cells(page, "hosts", "Host"), cells(page, "stores", "Host"), chart.locator("span")):
        assert names.evaluate_all(lines) == 1
    first = cells(page, "hosts", "Host").first
    assert (first.inner_text(), first.get_attribute("title")) == ("hermes-agent-001…", host_name(1))
    widths = chart.locator("i i").evaluate_all("all => all.map(each => each.offsetWidth / each.parentNode.offsetWidth)")
    assert len(widths) == 7 and min(widths) > 0.8 and list(bars(page, "Size by host"))[-1].startswith("483 others")


@pytest.mark.parametrize("width", [390, 320])
def test_on_a_phone_nothing_is_hidden_in_a_box(visit, width):
    page = visit(width=width)
    cut = """all => all.filter(each => each.scrollWidth > each.clientWidth + 1
        || (getComputedStyle(each).overflowY !== "visible" && each.scrollHeight > each.clientHeight)).length"""
    assert page.eval_on_selector_all(".card, .card *", cut) == 0
    assert page.evaluate("document.documentElement.scrollWidth") == width
    for table in ("hosts", "stores"):
        size = cells(page, table, "Size").first
        size.scroll_into_view_if_needed()
        expect(size).to_be_in_viewport(ratio=0.99)
        assert size.evaluate("cell => getComputedStyle(cell, '::before').content") == '"Size"'


def test_on_a_phone_findings_start_on_the_first_screen_and_charts_on_the_second(visit):
    page = visit(width=390)
    assert page.locator("#attention li").first.bounding_box()["y"] < 800
    assert page.locator("#charts").bounding_box()["y"] < 1450
    page.click("nav >> text=Charts")
    expect(page.locator("figure").first).to_be_in_viewport()


def test_turning_a_phone_keeps_what_was_unfolded(visit):
    page = visit(width=390)
    page.click("#attention .more")
    page.set_viewport_size({"width": 800, "height": 390})
    expect(page.locator("#holds [data-names]")).to_have_count(100, timeout=30_000)
    assert page.locator("#attention li").count() == 12


def test_only_the_first_rows_are_ever_laid_out(page):
    page.add_init_script("""addEventListener("DOMContentLoaded", () => {
        const items = [...document.querySelectorAll("[data-names]")];
        window.laidOut = items.filter(each => each.getClientRects().length).length;
    })""")
    page.reload()
    assert page.evaluate("laidOut") == 5 + 4 * 100


def test_paper_and_a_browser_without_scripts_get_every_row(page, visit):
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    for each in (page, visit(java_script_enabled=False)):
        assert [each.locator(f"#{name} [data-names]:visible").count() for name in ("attention", "hosts")] == [90, 500]


def test_the_filter_matches_names_but_no_figures_and_says_when_nothing_matches(page):
    size = column(page, "stores", "Size")[0]
    page.fill("#filter", "212")  # also the damaged page in ten findings, and many a count
    assert set(column(page, "stores", "Host")) == {"node-212"} and counts(page)["attention"] == "0 of 90"
    page.fill("#filter", "eu-central-1 malformed")
    assert counts(page)["attention"] == "5 of 90"
    page.fill("#filter", "case-1")
    assert set(column(page, "holds", "Hold")) == {"case-1"}
    page.fill("#filter", f"{size} <b>")
    assert page.locator(".nothing:visible").all_inner_texts() == [f"Nothing here matches “{size} <b>”."] * 5
    page.fill("#filter", size)
    assert not page.locator(".box:visible, figure:visible, .paging button:visible").count()
    page.fill("#filter", "")
    assert not page.locator(".nothing:visible").count() and page.locator(".box:visible").count() == 6
