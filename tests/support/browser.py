"""The report's page in real Chromium."""

from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

from . import needs


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=needs.program("chromium"))


@contextmanager
def opened_in(browser, path, width=1280, **options):
    """With no error, and no request for anything else."""
    events, address = [], Path(path).as_uri()
    with browser.new_context(viewport={"width": width, "height": 800}, **options) as context:
        page = context.new_page()
        for name in ("console", "pageerror", "dialog", "request"):
            page.on(name, lambda event: events.append(getattr(event, "url", event)))
        page.goto(address)
        yield page
    assert set(events) == {address}


@contextmanager
def opened(path):
    with chromium() as browser, opened_in(browser, path) as page:
        yield page


def cells(page, table, heading):
    number = page.locator(f"#{table} th").all_text_contents().index(heading) + 1
    return page.locator(f"#{table} tbody td:nth-child({number})")


def column(page, table, heading):
    return cells(page, table, heading).all_inner_texts()


def sort_by(page, table, heading):
    page.locator(f"#{table} th").get_by_text(heading, exact=True).click()


def bars(page, title):
    found = page.locator("figure", has_text=title).locator(".bar").all()
    return {each.locator("span").inner_text(): float(each.get_attribute("data-value")) for each in found}
