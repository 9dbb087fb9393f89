"""Left to itself, Ollama has a context of as little as 4,096 tokens, and silently cuts a longer prompt."""

from collections.abc import Sequence
from typing import Any

from discover.records import Message

PORT, PROVIDERS = 11434, ("ollama", "ollama_chat")
LEAST_TOKENS, REPLY_TOKENS, CHARS_PER_TOKEN = 32_768, 8_192, 3


class Window:
    """It only grows, by doubling, since Ollama loads the model anew for each size. Ollama caps it at the model's."""

    def __init__(self) -> None:
        self._tokens = LEAST_TOKENS

    def arguments(self, messages: Sequence[Message], given: dict[str, Any]) -> dict[str, Any]:
        needed = sum(len(message.content) for message in messages) // CHARS_PER_TOKEN
        while self._tokens < needed + (given.get("max_tokens") or REPLY_TOKENS):
            self._tokens *= 2
        # Its completions, unlike its chat, lose the roles, and whether the reply was cut off.
        model = str(given["model"]).replace("ollama/", "ollama_chat/", 1)
        body = {"truncate": False, "shift": False} | given.get("extra_body", {})
        return {"num_ctx": self._tokens} | given | {"model": model, "extra_body": body}
