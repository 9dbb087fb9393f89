"""For benchmarks whose candidate is a prompt. It is never run, so `run_file` can safely ask the run's models."""

import json
import os
import urllib.error
import urllib.request
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from discover.edits.blocks import marker
from discover.evaluate.result import Invalid
from discover.llm.models import TASK
from discover.text import excerpt

AT_ONCE, SHOWN = 8, 5
Messages = list[dict[str, Any]]


class Refused(Invalid):
    """By the provider, which takes other requests. Any other failure stops the run, and never reaches the scorer."""


def prompt_text(program: Path, max_chars: int) -> str:
    """The limit keeps a prompt from becoming a list of the answers."""
    lines = program.read_text("utf-8").split("\n")
    if not (text := "\n".join(line for line in lines if not marker(line)).strip()):
        raise Invalid("The prompt is empty.")
    if len(text) > max_chars:
        raise Invalid(f"The prompt has {len(text):,} characters, and the limit is {max_chars:,}.")
    return text


def post(route: str, body: dict[str, Any]) -> Any:
    headers = {"authorization": f"Bearer {os.environ['OPENAI_API_KEY']}", "content-type": "application/json"}
    request = urllib.request.Request(f"{os.environ['OPENAI_BASE_URL']}/{route}", json.dumps(body).encode(), headers)
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            return json.load(response)
    except urllib.error.HTTPError as error:
        raise Refused(excerpt(error.read().decode(), 600)) from None


def ask(role: str, messages: Messages, **params: Any) -> str:
    reply = post("chat/completions", {"model": role, "messages": messages, **params})
    return str(reply["choices"][0]["message"]["content"])


def ask_each(chats: Sequence[Messages], **params: Any) -> list[str]:
    """The task model's replies. One that is refused is empty, since a filter may object to the question alone."""
    refusals = []

    def reply(messages: Messages) -> str:
        try:
            return ask(TASK, messages, **params)
        except Refused as refusal:
            refusals.append(refusal)
            return ""

    with ThreadPoolExecutor(AT_ONCE) as pool:
        replies = list(pool.map(reply, chats))
    if len(refusals) == len(chats):
        raise refusals[0]
    return replies


def mistakes(cases: Sequence[tuple[str, str, str]], start: int) -> str:
    """A few (question, reply, right answer), for the writer. `start` varies which, from prompt to prompt."""
    shown = [cases[(start + step) % len(cases)] for step in range(min(SHOWN, len(cases)))]
    return "\n\n".join(
        f"Question: {excerpt(question, 250)}\nReply: {excerpt(reply, 200)}\nExpected: {excerpt(expected, 120)}"
        for question, reply, expected in shown
    )
