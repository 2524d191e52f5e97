"""The engine's own source, for a worker, the runner and recall. It is read from wherever this file came from."""

from __future__ import annotations

from functools import cache
from typing import Any

PACKAGE = "hermes_sessions"


@cache
def zipapp() -> bytes:
    """The runner. The same source gives the same bytes on every host, so nothing is compressed or dated."""
    import io
    import zipfile

    content = {
        **source(),
        "__main__.py": f"from {PACKAGE}.cli.main import main\n\nraise SystemExit(main())\n",
    }
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_STORED) as archive:
        for name in sorted(content):
            archive.writestr(zipfile.ZipInfo(name, (1980, 1, 1, 0, 0, 0)), content[name])
    return buffer.getvalue()


@cache
def source() -> dict[str, str]:
    """Source by file name, under PACKAGE."""
    loader: Any = __spec__.loader
    if hasattr(loader, "source"):
        return dict(loader.source)
    if hasattr(loader, "archive"):
        import zipfile

        with zipfile.ZipFile(loader.archive) as archive:
            return {name: archive.read(name).decode() for name in archive.namelist() if name.startswith(PACKAGE + "/")}
    from pathlib import Path

    root = Path(__file__).parents[2]
    return {f"{PACKAGE}/{path.relative_to(root)}": path.read_bytes().decode() for path in sorted(root.rglob("*.py"))}
