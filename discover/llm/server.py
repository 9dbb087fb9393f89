"""An OpenAI-compatible endpoint for evaluators and outside engines, who get a token and never a provider's key."""

import contextlib
import functools
import secrets
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import BaseModel, Field, ValidationError

from discover.llm.models import Illustrated
from discover.records import Message, Reply
from discover.task import Address

MAX_REQUEST_BYTES = 16 * 2**20


class _Text(BaseModel):
    type: Literal["text"]
    text: str


class _Data(BaseModel):
    url: Annotated[str, Field(pattern=r"^data:image/\w+;base64,")]  # LiteLLM would fetch a link, outside the sandbox
    detail: Literal["auto", "low", "high"] | None = None


class _Image(BaseModel):
    type: Literal["image_url"]
    image_url: _Data

    @property
    def text(self) -> str:
        return _mention(self.image_url.url.partition(",")[2])


class _Turn(BaseModel):
    role: Literal["system", "developer", "user", "assistant"]
    content: str | list[_Text | _Image]

    @property
    def message(self) -> Message:
        if isinstance(self.content, str):
            return Message(self.role, self.content)
        text = "".join(part.text for part in self.content)
        if not any(isinstance(part, _Image) for part in self.content):
            return Message(self.role, text)
        return Illustrated(self.role, text, [part.model_dump(exclude_none=True) for part in self.content])


class _Request(BaseModel, extra="allow"):
    PASSED_ON: ClassVar[set[str]]  # any other of LiteLLM's arguments could send the call, and the key, elsewhere
    stream: Literal[False] | None = None
    n: Literal[1] | None = None

    @property
    def params(self) -> dict[str, Any]:
        given = self.model_extra or {}
        return {name: value for name, value in given.items() if name in self.PASSED_ON and value is not None}


class Chat(_Request):
    PASSED_ON: ClassVar = {
        *("temperature", "top_p", "max_tokens", "max_completion_tokens", "stop", "seed"),
        *("response_format", "reasoning_effort", "presence_penalty", "frequency_penalty"),
    }
    model: str
    messages: list[_Turn]
    tools: None = None

    @property
    def sent(self) -> tuple[Message, ...]:
        return tuple(turn.message for turn in self.messages)

    def stored(self, reply: Reply) -> tuple[tuple[Message, ...], Reply]:
        return tuple(Message(message.role, message.content) for message in self.sent), reply

    def response(self, reply: Reply) -> dict[str, Any]:
        used, ending = reply.usage, "length" if reply.fault and reply.text.strip() else "stop"
        usage = {"prompt_tokens": used.input_tokens, "completion_tokens": used.output_tokens}
        choice = {"index": 0, "finish_reason": ending, "message": {"role": "assistant", "content": reply.text}}
        head = {"id": secrets.token_hex(8), "object": "chat.completion", "created": 0, "model": reply.model}
        return head | {"choices": [choice], "usage": usage | {"total_tokens": sum(usage.values())}}


class Commission(_Request):
    """Of an image, from the run's one image model."""

    PASSED_ON: ClassVar = {"size", "quality", "style", "background"}
    model: ClassVar[None] = None
    prompt: str

    @property
    def sent(self) -> tuple[Message, ...]:
        return (Message("user", self.prompt),)

    def stored(self, reply: Reply) -> tuple[tuple[Message, ...], Reply]:
        return self.sent, replace(reply, text=reply.text and _mention(reply.text))

    def response(self, reply: Reply) -> dict[str, Any]:
        return {"created": 0, "data": [{"b64_json": reply.text}] if reply.text else []}


Request = Chat | Commission


def _mention(encoded: str) -> str:
    return f"[an image of {len(encoded.rstrip('=')) * 3 // 4:,} bytes]"


@contextlib.asynccontextmanager
async def serving(
    answer: Callable[[Request], Awaitable[Reply]], host: str = "127.0.0.1", routes: Iterable[web.RouteDef] = ()
) -> AsyncIterator[Address]:
    """The token guards `routes` too. Calls that are under way at the end are dropped."""
    token = secrets.token_hex(24)

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        if not secrets.compare_digest(ascii(request.headers.get("authorization")), ascii(f"Bearer {token}")):
            return refusal(401, "Send the token in OPENAI_API_KEY.")
        return await handler(request)

    async def serve(kind: type[Request], request: web.Request) -> web.Response:
        try:
            asked = kind.model_validate_json(await request.read())
        except ValidationError as failure:
            where = ".".join(map(str, failure.errors()[0]["loc"][:3])) or "the request"
            return refusal(400, f"Cannot take {where}. This endpoint gives one whole reply to text and inline images.")
        reply = await answer(asked)
        failed = reply.fault and not reply.seconds
        response = refusal(400, str(reply.fault)) if failed else web.json_response(asked.response(reply))
        response.force_close()  # so that a sandbox's relay can count calls by their connections
        return response

    kinds: dict[str, type[Request]] = {"/v1/chat/completions": Chat, "/v1/images/generations": Commission}
    app = web.Application(middlewares=[guard], client_max_size=MAX_REQUEST_BYTES)
    app.add_routes([*(web.post(path, functools.partial(serve, kind)) for path, kind in kinds.items()), *routes])
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.01)
    await runner.setup()
    try:
        listener = socket.create_server((host, 0))
        await web.SockSite(runner, listener).start()
        yield Address((host, listener.getsockname()[1]), token)
    finally:
        await runner.cleanup()


def refusal(status: int, message: str) -> web.Response:
    return web.json_response({"error": {"message": message, "type": "invalid_request_error"}}, status=status)
