"""Get one JSON object from a chat model, however its server differs from OpenAI's. Private to this collection."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from typing import Any

from ...module_utils._engine.model.plain import Json
from .endpoint import DEFAULT_TOKENS, Endpoint, Refused, Silent, Unusable, asking, connect

_MOST_SILENCES = 3
_END_OF_THOUGHT = re.compile(r"</think(?:ing)?>|\[/think\]", re.IGNORECASE)  # the prompt may hold its beginning
_THOUGHT = re.compile(r"\s*(?:<think(?:ing)?>|\[think\])", re.IGNORECASE)
_ABOUT_FORMAT = re.compile(r"response_format|json_schema|json_object|structured output")
_ABOUT_LIMIT = re.compile(r"max_(?:completion_|new_)?tokens|in the completion|output tokens")


class Chat:
    """What a server refuses once is not sent to it again."""

    def __init__(self, endpoint: Endpoint) -> None:
        # No retries: max_calls counts requests, and the next run asks again.
        self._client, self._endpoint, self.calls = connect("llm", endpoint, retries=0), endpoint, 0
        self._formats = ["json_schema", "json_object"]
        # Ollama ignores the newer name without a word. OpenAI's reasoning models refuse this one, and both together.
        self._limit: str | None = "max_tokens"
        self._silences: list[Silent] = []

    def ask(self, messages: list[Json], name: str, schema: Json) -> Any:
        while True:
            if len(self._silences) >= _MOST_SILENCES:
                raise self._silences[-1]
            if self.calls >= self._endpoint.max_calls:
                raise Unusable(f"max_calls ({self._endpoint.max_calls}) was reached")
            try:
                return _json_in(self._request(messages, {"name": name, "strict": True, "schema": schema}))
            except Silent as silence:
                self._silences.append(silence)
                raise
            except Refused as refusal:
                if not self._gives_way(refusal):
                    raise

    def _request(self, messages: list[Json], schema: Json) -> str:
        tokens = self._endpoint.max_tokens or DEFAULT_TOKENS
        wishes: Json = {self._limit: tokens} if self._limit else {}
        for kind in self._formats[:1]:
            wishes["response_format"] = {"type": kind, **({kind: schema} if kind == "json_schema" else {})}
        self.calls += 1
        with asking():
            choice = self._client.chat.completions.create(
                model=self._endpoint.model, messages=messages, **wishes
            ).choices[0]
            self._silences.clear()
            if choice.finish_reason == "length":
                raise Unusable(f"the model's reply was cut off; raise max_tokens ({tokens}) or the server's context")
            content = choice.message.content or ""
            return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)

    def _gives_way(self, refusal: Refused) -> bool:
        """Whether the request has been changed to suit."""
        said, malformed = refusal.said, refusal.status in (400, 422)
        if self._formats and refusal.status in (400, 422, 500, 501) and _ABOUT_FORMAT.search(said):
            return bool(self._formats.pop(0))
        if malformed and self._limit == "max_tokens" and "max_completion_tokens" in said:
            self._limit = "max_completion_tokens"
            return True
        if malformed and self._limit and _ABOUT_LIMIT.search(said):
            if self._endpoint.max_tokens:
                raise Unusable(f"the model's server refuses max_tokens: {self._endpoint.max_tokens}; lower it")
            self._limit = None  # the model's own is lower than our default
            return True
        return bool(malformed and self._formats and "context" not in said and self._formats.pop(0))


def _json_in(text: str) -> Any:
    """It may follow the model's thoughts, and stand in a code fence or between remarks. A draft never counts."""
    answer = _END_OF_THOUGHT.split(text, maxsplit=1)[-1]
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    if not _THOUGHT.match(answer):
        with suppress(ValueError, RecursionError):
            return json.loads(answer[answer.index("{") : answer.rindex("}") + 1])
    raise Unusable("the model's reply is not valid JSON")
