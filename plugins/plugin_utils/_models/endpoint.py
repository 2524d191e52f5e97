"""Where a model is, and talking to an OpenAI-compatible server. Private to this collection."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from ...module_utils._engine.config import values
from ...module_utils._engine.model.errors import EngineError, InputError

DEFAULT_EMBEDDINGS = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
DEFAULT_TOKENS = 8192
EMBEDDINGS_KEYS: dict[str, Callable[[Any], Any]] = {
    "base_url": values.text,
    "model": values.text,
    "api_key": values.text,
    "timeout": values.timeout,
}
LLM_KEYS = {**EMBEDDINGS_KEYS, "max_calls": values.count, "max_tokens": values.positive_count}
_MEANINGS = {
    400: " (the text may be too long for it)",
    401: " (check api_key)",
    404: " (check base_url and model)",
    429: " (rate limit)",
    501: " (it was not started for this kind of request)",
}


class Endpoint(NamedTuple):
    base_url: str = ""  # empty for a model that runs on the controller
    model: str = DEFAULT_EMBEDDINGS
    api_key: str = "unused"  # the SDK insists on one, and must not fall back on the environment's
    timeout: float | None = 180.0
    max_calls: int = 50
    max_tokens: int | None = None


def read_llm(value: Any) -> Endpoint:
    return _read("llm", value, LLM_KEYS)


def read_embeddings(value: Any) -> Endpoint:
    return _read("embeddings", value, EMBEDDINGS_KEYS)


def _read(option: str, value: Any, readers: dict[str, Callable[[Any], Any]]) -> Endpoint:
    """Complaints never quote a value, since one of them is a key."""
    value, local = values.unquoted(value), option == "embeddings"
    if not isinstance(value, dict):
        shape = ": {} for the default model, or one with model" if local else " with base_url and model"
        raise InputError(f"{option} must be a dictionary{shape}")
    read: dict[str, Any] = {}
    with values.reading(option):
        for name, item in values.mapping(value, readers).items():
            try:
                read.update({} if name == "api_key" and not item else {name: readers[name](item)})
            except InputError as error:
                raise InputError(
                    f"{name} is not valid" if name in ("api_key", "base_url") else f"{name}: {error.cause}"
                ) from None
        served = "model" in read and read.get("base_url", "").lower().startswith(("http://", "https://"))
        if not served and not (local and read.keys().isdisjoint(("base_url", "api_key"))):
            raise InputError(
                "it needs a base_url that starts with http:// or https://, and a model", "There is no default endpoint"
            )
    return Endpoint(**read)


class Unusable(Exception):
    """Why a request gave nothing. It may be shown."""


class Silent(Unusable):
    """The server is down, or too slow."""


class Refused(Unusable):
    def __init__(self, status: int, said: str) -> None:
        super().__init__(f"the model's server answered HTTP {status}{_MEANINGS.get(status, '')}")
        self.status, self.said = status, said  # its words may quote the text or the key, and are never shown


def connect(option: str, endpoint: Endpoint, retries: int) -> Any:
    try:
        import openai
    except ImportError:
        raise EngineError(
            f"{option} needs the Python package openai on the controller", f"Install it, or leave {option} out"
        ) from None
    # The SDK would send the headers, organisation and project that these name to any server.
    hidden = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith("OPENAI_")}
    try:
        return openai.OpenAI(
            base_url=endpoint.base_url, api_key=endpoint.api_key, timeout=endpoint.timeout, max_retries=retries
        )
    finally:
        os.environ.update(hidden)


@contextmanager
def asking() -> Iterator[None]:
    """Around a request and the reading of its reply."""
    import openai

    try:
        yield
    except openai.APITimeoutError:
        raise Silent("the model did not answer within the timeout") from None
    except openai.APIStatusError as error:
        raise Refused(error.status_code, error.message.lower()) from None
    except openai.OpenAIError:
        raise Silent("the model's server could not be reached") from None
    except (AttributeError, LookupError, TypeError, ValueError):
        raise Unusable("the model's server sent no reply") from None
