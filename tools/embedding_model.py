"""The small embedding model that tests use. It is downloaded here, so that they need only loopback."""

from __future__ import annotations

import os

from .hermes_envs import CACHE

NAME = "Xenova/all-MiniLM-L6-v2"
FOLDER = CACHE / "models"

if __name__ == "__main__":
    from plugins.plugin_utils._models import embedders

    os.environ["FASTEMBED_CACHE_PATH"] = str(FOLDER)
    embedders.load(NAME)
