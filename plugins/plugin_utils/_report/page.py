"""The report as one HTML page that needs no other file."""

from __future__ import annotations

import base64
import hashlib
from collections import Counter
from pathlib import Path

import jinja2

from . import formats, headlines, host_names
from .charts import charts
from .model import FindingKind, Report
from .tables import tables

# How many are shown at first: on a wide screen, and on a phone. Laying out thousands is what takes time.
_FINDINGS = (5, 2)
_ROWS = (100, 5)


def as_html(report: Report) -> str:
    template, style, script = (
        Path(__file__).with_name(name).read_text("utf-8") for name in ("page.html.j2", "page.css", "page.js")
    )
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(
        size=formats.size, figure=formats.count, counted=formats.counted, room_at_age=formats.room_at_age
    )
    total, summed = report.totals(), report.by_host()
    names = host_names.shortened(list(summed))
    return environment.from_string(template).render(
        report=report,
        title=formats.TITLES[report.mode],
        total=total,
        previewed=list(headlines.previewed(report, total, summed)),
        tiles=headlines.tiles(report, total, summed),
        kinds=Counter((each.level, kind) for each in report.attention for kind in (each.kind, *each.also)),
        all_kinds=list(FindingKind),
        current_ages=Counter(store["prune_after"] for store in report.stores),
        charts=charts(report, names),
        tables=tables(report, summed, names),
        findings_at_first=_FINDINGS,
        rows_at_first=_ROWS,
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
