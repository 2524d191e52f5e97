"""The engine's own source, to hand to a worker. It is read from a folder or from a module's zipped payload."""

from __future__ import annotations

import os
from functools import cache

PACKAGE = "hermes_sessions"

# The worker's whole command line. Source and request arrive on stdin, so no file has to be readable by the owner or the
# container.
BOOTSTRAP = f"""
import json, sys
if sys.version_info < (3, 9):
    sys.exit("Python 3.9 or newer is needed")
message = json.loads(sys.stdin.buffer.read())
exec(message["source"]["{PACKAGE}/bytecode.py"])
sys.meta_path.insert(0, Importer(message["source"], message["request"]["home"]))
from {PACKAGE}.worker import serve
sys.exit(serve(message["request"], sys.meta_path[0]))
"""


def zipapp() -> bytes:
    """The runner. The same source gives the same bytes on every host, so nothing is compressed or dated."""
    import io
    import zipfile

    packages = {f"{os.path.dirname(name)}/__init__.py": "" for name in source()}
    content = {
        **packages,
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
    root = os.path.dirname(os.path.dirname(__file__))
    found = {}
    if os.path.isdir(root):
        for folder, _folders, names in os.walk(root):
            for path in (os.path.join(folder, name) for name in names if name.endswith(".py")):
                with open(path, "rb") as file:
                    found[path] = file.read()
    else:
        import zipfile

        payload = __spec__.loader.archive  # type: ignore[union-attr]
        with zipfile.ZipFile(payload) as archive:
            found = {
                f"{payload}/{name}": archive.read(name)
                for name in archive.namelist()
                if f"{payload}/{name}".startswith(root + "/")
            }
    # Ansible fills some empty __init__.py files with lines of its own.
    return {
        PACKAGE + path.removeprefix(root): "" if path.endswith("__init__.py") else data.decode()
        for path, data in sorted(found.items())
    }
