"""The release in which a module, an option or a role variable first appeared."""

from __future__ import annotations

from pathlib import Path

import yaml

_RELEASES: dict[str, dict[str, str]] = yaml.safe_load(Path(__file__).with_suffix(".yml").read_text())


def of(owner: str, option: str | None = None) -> str:
    """`owner` is a module's name, or `role`."""
    for release, added in _RELEASES.items():
        if owner in added and (option is None or option in added[owner].split()):
            return release
    raise SystemExit(f"tools/version_added.yml lacks {option or 'the options'} of {owner}; add it to the next release")


def if_later(release: str, than: str) -> dict[str, str]:
    """Ansible states the version only of what is newer than the module or option that it belongs to."""
    order = list(_RELEASES)
    return {"version_added": release} if order.index(release) > order.index(than) else {}
