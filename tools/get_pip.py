"""Install pip from the package index, with the copy that Python bundles. ansible-test runs this as its get-pip.py."""

from __future__ import annotations

import ensurepip
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

# Debian keeps the wheel outside ensurepip.
folders = [Path(ensurepip.__file__).parent / "_bundled", *filter(None, [sysconfig.get_config_var("WHEEL_PKG_DIR")])]
wheel = next(each for folder in folders for each in Path(folder).glob("pip-*.whl"))
arguments = [each for each in sys.argv[1:] if not each.startswith("--no-")]
subprocess.run(
    [sys.executable, "-m", "pip", "install", "--ignore-installed", *arguments],
    env={**os.environ, "PYTHONPATH": str(wheel)},
    check=True,
)
