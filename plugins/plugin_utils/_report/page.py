"""The report as one HTML page that needs no other file."""

from __future__ import annotations

import base64
import hashlib
from pathlib import Path

import jinja2

from ...module_utils._engine.model.facts import AGES
from ...module_utils._engine.model.units import net_text
from . import formats
from .charts import charts
from .model import Report

_WARNINGS_IN_VIEW = 8  # every urgent finding is


def as_html(report: Report) -> str:
    template, style, script = (
        Path(__file__).with_name(name).read_text("utf-8") for name in ("page.html.j2", "page.css", "page.js")
    )
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(size=formats.size, net=formats.net, figure=formats.count, net_text=net_text)
    environment.filters.update(known=formats.known, last_backup=formats.last_backup)
    total, summed = report.totals(), report.by_host()
    hosts = [{**summed[host.name], "name": host.name, "kinds": host.kinds} for host in report.hosts]
    return environment.from_string(template).render(
        report=report,
        title=formats.TITLES[report.mode],
        total=total,
        hosts=sorted(hosts, key=formats.rank),
        age_headings=[f"{days} days" for days in AGES],
        charts=charts(report),
        rows=formats.rows(report),
        in_view=total["urgent"] + _WARNINGS_IN_VIEW,
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
