"""From a host's digests to the neighbours that it is told of. Private to this collection."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from importlib.util import find_spec

from ...module_utils._engine.config.proposals import Neighbours
from ...module_utils._engine.model.errors import EngineError
from ...module_utils._engine.model.plain import Json
from .._locks import folder_lock
from . import cache_files, embedders
from .endpoint import Endpoint


def require_packages(endpoint: Endpoint) -> None:
    missing = [each for each in (("openai", "numpy") if endpoint.base_url else ("fastembed",)) if not find_spec(each)]
    if missing:
        raise EngineError(
            f"embeddings needs Python packages that the controller lacks: {', '.join(missing)}",
            f"Run `pip install {' '.join(missing)}` where Ansible is installed, or leave embeddings out",
        )


def find(endpoint: Endpoint, host: str, stores: Mapping[str, list[Json]]) -> tuple[Neighbours, int]:
    """Also returns how many conversations had to be embedded."""
    from . import closeness
    from .vector_cache import VectorCache

    found, embedded, folder = {}, 0, cache_files.folder() / "vectors"
    with folder_lock(str(folder)):  # one host at a time, or each of Ansible's forks would hold a model
        for path, listed in stores.items():
            file = cache_files.vectors(host, path, endpoint.base_url, endpoint.model)
            if len(listed) < 2:
                file.unlink(missing_ok=True)
                continue
            cache, texts = VectorCache(file), [each["digest"] for each in listed]
            vectors = cache.vectors([*closeness.YARDSTICKS, *texts], partial(embedders.embed, endpoint))
            pairs = closeness.pairs(vectors, [each["scope"] for each in listed], [each["folder"] for each in listed])
            packed = " ".join(f"{a} {b} {round(near * 1000)}" for a, b, near in pairs)
            found[path] = [each["id"] for each in listed], packed
            embedded += sum(text in cache.embedded for text in texts)
    return Neighbours(endpoint.model, found), embedded
