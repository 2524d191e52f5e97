"""The two tiers on labelled conversations, with a real embedding model and no store."""

import os
from functools import partial
from itertools import combinations
from unittest.mock import patch

from plugins.module_utils._engine.config.options import Settings
from plugins.module_utils._engine.rules.duplicates import meaning, vectors
from plugins.plugin_utils._models import closeness as nearness
from plugins.plugin_utils._models import embedders
from plugins.plugin_utils._models.endpoint import Endpoint
from plugins.plugin_utils._models.vector_cache import VectorCache
from tools import embedding_model

from .labelled import Score, same_task

OFFLINE = {"FASTEMBED_CACHE_PATH": str(embedding_model.FOLDER), "HF_HUB_OFFLINE": "1"}


def closeness(documents, cache, model=embedding_model.NAME):
    with patch.dict(os.environ, FASTEMBED_CACHE_PATH=str(embedding_model.FOLDER)):
        texts = [*nearness.YARDSTICKS, *vectors.gists(documents)]
        embedded = VectorCache(cache).vectors(texts, partial(embedders.embed, Endpoint(model=model)))
    pairs = nearness.pairs(embedded, [each.scope for each in documents], [0] * len(documents))
    return {(documents[a].id, documents[b].id): near for a, b, near in pairs}


def scores(documents, cache, model=embedding_model.NAME):
    """Of the sure tier, and of both."""
    same = {(a.id, b.id) for a, b in combinations(documents, 2) if same_task(a, b)}
    tiers = meaning.tiers(documents, closeness(documents, cache, model), model, Settings.similarity)
    sure, likely = ({pair for each in tier for pair in combinations(sorted(each.ids), 2)} for tier in tiers)
    return [
        Score(len(documents), len(each & same), len(each - same), len(same - each)) for each in (sure, sure | likely)
    ]
