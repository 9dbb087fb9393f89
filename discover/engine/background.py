"""One event loop for the whole process, on a thread of its own.

LiteLLM's connections belong to the loop that opened them, and a notebook's thread already runs another.
"""

import asyncio
import functools
import threading
from collections.abc import Callable, Coroutine
from typing import Any


@functools.cache
def _event_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="discover", daemon=True).start()
    return loop


def wait[T](work: Coroutine[Any, Any, T]) -> T:
    """If the caller is interrupted, the work is cancelled and has ended before the interruption goes on."""
    began, ended = threading.Event(), threading.Event()

    async def watched() -> T:
        began.set()
        try:
            return await work
        finally:
            ended.set()

    future = asyncio.run_coroutine_threadsafe(watched(), _event_loop())
    try:
        return future.result()
    finally:
        if future.cancel() and began.wait(1):
            ended.wait()


async def aside[T](work: Callable[..., T], *arguments: Any) -> T:
    """Slow work, on a thread so that other jobs go on. A cancellation lets it finish."""
    task = asyncio.ensure_future(asyncio.to_thread(work, *arguments))
    try:
        return await asyncio.shield(task)
    finally:
        await asyncio.wait([task])
