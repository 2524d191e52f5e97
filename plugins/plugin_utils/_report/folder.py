"""The report's files on the controller."""

from __future__ import annotations

import json
import os
import tempfile
from contextlib import suppress

from . import formats, page, prose
from .model import Report

_ONE_HOST = "one-host"
_WRITERS = {"html": page.as_html, "csv": formats.as_csv, "md": prose.as_markdown, "json": formats.as_json}


def previous(folder: str) -> object:
    """The report before this one, if it can be read."""
    with suppress(OSError, ValueError), open(os.path.join(folder, "report.json"), encoding="utf-8") as file:
        return json.load(file)
    return None


def write(report: Report, folder: str) -> dict[str, str]:
    """Returns the paths by format."""
    os.makedirs(folder, mode=0o700, exist_ok=True)
    if report.beside_the_fleet:
        _remember_homes(report, folder)
        folder = os.path.join(folder, _ONE_HOST)
        os.makedirs(folder, mode=0o700, exist_ok=True)
    paths = {kind: os.path.join(folder, f"report.{kind}") for kind in _WRITERS}
    for kind, render in _WRITERS.items():
        _replace(paths[kind], render(report))
    return paths


def _remember_homes(report: Report, folder: str) -> None:
    """Updates the fleet's list of homes, which the next report compares with, and nothing else of its report."""
    fleet = previous(folder)
    if isinstance(fleet, dict) and fleet.get("known_homes") != report.known_homes:
        _replace(os.path.join(folder, "report.json"), formats.json_text({**fleet, "known_homes": report.known_homes}))


def _replace(path: str, content: str) -> None:
    """A reader sees the old file or the new one, never a part."""
    descriptor, draft = tempfile.mkstemp(dir=os.path.dirname(path), prefix=".report-")
    try:
        with open(descriptor, "w", encoding="utf-8", newline="") as file:
            file.write(content)
        os.replace(draft, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)
