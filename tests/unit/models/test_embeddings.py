"""Vectors, their cache and their neighbours, with a real model where it matters."""

import pytest

pytest.importorskip("fastembed")

import numpy as np

from plugins.module_utils._engine.model.errors import EngineError
from plugins.module_utils._engine.rules.duplicates import vectors
from plugins.plugin_utils._models import closeness
from plugins.plugin_utils._models.vector_cache import VectorCache
from tests.support import embedded, labelled


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")


def test_the_held_out_set_has_no_wrong_sure_pair(tmp_path):
    sure, both = embedded.scores(labelled.documents("held-out"), tmp_path / "vectors")
    assert sure.wrong == 0 and sure.right > labelled.score(labelled.HELD_OUT).right
    assert both.recall >= 0.8 and both.right + both.wrong <= both.conversations


def test_a_script_that_the_model_cannot_read_gives_no_sure_pair(tmp_path):
    requests = [
        vectors.document(each.id, each.scope, None, [("user", each.requests[0])])
        for part in labelled.HARD
        for each in labelled.documents(part)
        if "\u0e01" <= each.requests[0][0] <= "\u0e5b" and not any(map(str.isdigit, each.requests[0]))
    ]
    assert len(requests) > 4 and embedded.scores(requests, tmp_path / "vectors")[0].wrong == 0


def test_the_cache_embeds_what_changed_survives_a_failure_and_forgets_what_left(tmp_path):
    def embedded_now(*texts, width=2):
        def embed(missing):
            for text in missing:
                if text == "fails":
                    raise EngineError("down")
                yield [len(text)] * width

        cache = VectorCache(tmp_path / "vectors")
        assert cache.vectors(texts, embed).shape == (len(texts), width)
        return cache.embedded

    with pytest.raises(EngineError, match="down"):
        embedded_now("a", "b", "fails")
    assert embedded_now("b", "a", "c", "c") == {"c"} and embedded_now("c") == set() and embedded_now("a", "c") == {"a"}
    with pytest.raises(EngineError, match="another model"):
        embedded_now("a", "d", width=3)
    assert embedded_now("a", "d", width=3) == {"a", "d"}
    for damaged in (b"", b"garbage", (tmp_path / "vectors").read_bytes()[:-40]):
        (tmp_path / "vectors").write_bytes(damaged)
        assert embedded_now("a") == {"a"}
    with pytest.raises(EngineError, match="empty vector"):
        embedded_now("")


def test_neighbours_are_found_in_blocks_within_a_scope_and_a_folder(monkeypatch):
    monkeypatch.setattr(closeness, "_CELLS", 700)
    generator = np.random.default_rng(1)
    twins = np.tile(generator.normal(size=(60, 200)), (2, 1))
    points = np.concatenate([generator.normal(size=(len(closeness.YARDSTICKS), 200)), twins])
    points = (points / np.linalg.norm(points, axis=1, keepdims=True)).astype(np.float16)
    scopes, folders = [1, *[0] * 119], [0, 1, 1, *[0] * 58, 2, *[0] * 58]
    found = [(a, b) for a, b, near in closeness.pairs(points, scopes, folders) if near > 0.9]
    assert found == [(at, at + 60) for at in range(2, 60)]
