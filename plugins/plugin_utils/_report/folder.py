"""The report's files on the controller."""

from __future__ import annotations

import json
import os
import tempfile
from contextlib import suppress

from . import formats, page, prose
from .model import Report

_WRITERS = {"html": page.as_html, "csv": formats.as_csv, "md": prose.as_markdown, "json": formats.as_json}


def previous(folder: str) -> object:
    """The report before this one, if it can be read."""
    with suppress(OSError, ValueError), open(os.path.join(folder, "report.json"), encoding="utf-8") as file:
        return json.load(file)
    return None


def write(report: Report, folder: str) -> dict[str, str]:
    """Returns the paths by format. A reader sees the old file or the new one, never a part."""
    os.makedirs(folder, mode=0o700, exist_ok=True)
    paths = {kind: os.path.join(folder, f"report.{kind}") for kind in _WRITERS}
    for kind, render in _WRITERS.items():
        descriptor, draft = tempfile.mkstemp(dir=folder, prefix=".report-")
        try:
            with open(descriptor, "w", encoding="utf-8", newline="") as file:
                file.write(render(report))
            os.replace(draft, paths[kind])
        finally:
            with suppress(FileNotFoundError):
                os.unlink(draft)
    return paths
