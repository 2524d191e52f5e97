"""Turn texts into vectors, on the controller or through a server. Private to this collection."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...module_utils._engine.model.errors import EngineError
from . import cache_files
from .endpoint import Endpoint, Unusable, asking, connect

_BATCH = 32  # the most that some servers take
_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_optimized.onnx", "model.onnx")


def embed(endpoint: Endpoint, texts: Sequence[str]) -> Iterator[Any]:
    """One vector for each text."""
    return _served(endpoint, texts) if endpoint.base_url else _local(endpoint.model, texts)


def _served(endpoint: Endpoint, texts: Sequence[str]) -> Iterator[Any]:
    client = connect("embeddings", endpoint, retries=2)
    for at in range(0, len(texts), _BATCH):
        batch = list(texts[at : at + _BATCH])
        try:
            with asking():
                # Not every server knows the SDK's default, base64.
                data = client.embeddings.create(model=endpoint.model, input=batch, encoding_format="float").data
                vectors = [list(map(float, each.embedding)) for each in sorted(data, key=lambda each: each.index or 0)]
            if len(vectors) != len(batch):
                raise Unusable(f"the model's server sent {len(vectors)} vectors for {len(batch)} texts")
        except Unusable as why:
            raise EngineError(
                f"embeddings: {why}", "Check the server and run again, or leave embeddings out. Nothing was merged"
            ) from None
        yield from vectors


def _local(name: str, texts: Sequence[str]) -> Iterator[Any]:
    # One at a time, because a quantised model's vector depends on the rest of its batch.
    yield from load(name).embed(texts, batch_size=1)


def load(name: str) -> Any:
    """Downloads the model if need be."""
    os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"
    models = os.environ.get("FASTEMBED_CACHE_PATH") or str(cache_files.folder() / "models")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            from fastembed import TextEmbedding
            from loguru import logger

            logger.disable("fastembed")
            listed = {each["model"].lower() for each in TextEmbedding.list_supported_models()}
            if name.lower() in listed and not os.path.isabs(name):
                return TextEmbedding(name, cache_dir=models)
            return _unlisted(_folder(name, models), models)
    except Exception as error:  # noqa: BLE001  # the hub, the tokenizer and ONNX Runtime share no base class
        cause = " ".join(str(error).partition("\n")[0].split())[:200].rstrip(".")
        raise EngineError(
            f"embeddings: the model {name} could not be downloaded or loaded ({cause})",
            "Check its name and the way to Hugging Face, or set model to a folder that holds it. Nothing was merged",
        ) from None


def _weights(folder: Path) -> str:
    for each in _WEIGHTS:
        if (folder / each).is_file():
            return each
    raise FileNotFoundError("it has no ONNX weights")


def _folder(name: str, models: str) -> Path:
    from huggingface_hub import list_repo_files, snapshot_download

    if (folder := Path(name).expanduser()).is_dir():
        return folder
    with suppress(OSError):
        for each in Path(models, "models--" + name.replace("/", "--"), "snapshots").iterdir():
            if _weights(each) and (each / "tokenizer.json").is_file():
                return each
    offered = list_repo_files(name)
    wanted = ["*config.json", "tokenizer.json", "special_tokens_map.json", *[x for x in _WEIGHTS if x in offered][:1]]
    return Path(str(snapshot_download(name, cache_dir=models, allow_patterns=wanted)))


def _unlisted(folder: Path, models: str) -> Any:
    """fastembed has to be told how such a model pools its tokens. Nearly all take the mean."""
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    alias = str(folder.absolute())
    with suppress(ValueError):  # known already
        TextEmbedding.add_custom_model(alias, PoolingType.MEAN, True, ModelSource(hf=alias), 0, _weights(folder))
    return TextEmbedding(alias, cache_dir=models, specific_model_path=alias)
