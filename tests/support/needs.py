"""What some tests need from the machine. Under .ci/run a missing need fails instead of skipping."""

import os
import shutil
import subprocess

import pytest


def need(available, what):
    if not available:
        (
            pytest.fail
            if os.environ.get("HERMES_SESSIONS_NO_SKIP") and what != os.environ.get("HERMES_SESSIONS_MAY_LACK")
            else pytest.skip
        )(f"needs {what}")


def root():
    need(os.geteuid() == 0, "root")


def program(name):
    path = shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin")
    need(path, f"the program {name}")
    return path


def mount_namespace():
    root()
    need(subprocess.run([program("unshare"), "-m", "true"]).returncode == 0, "mount namespaces")
