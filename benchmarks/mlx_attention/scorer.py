"""Grouped-query attention in bfloat16, timed against MLX's own. NumPy checks every output, in another process."""

import base64
import secrets
import statistics
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from discover.bench.records import scored
from discover.bench.subject import Serve, Subject
from discover.evaluate.result import Invalid

HEADS, KV_HEADS, WIDTH = 16, 8, 128  # of Qwen3-0.6B
SCALE = WIDTH**-0.5
TOLERANCE = 0.04  # of the length of each head's output for each query
Mask = np.ndarray | str | None


@dataclass(frozen=True)
class Case:
    queries: int
    keys: int
    mask: str | None = None  # "causal", or "boolean" for a random one
    batch: int = 1
    peaked: bool = False  # with logits that overflow a softmax that does not subtract their maximum


CHECKED = (
    Case(1, 1),
    Case(7, 7),
    Case(5, 37, "causal", batch=2),
    Case(9, 21, "boolean", batch=2),
    Case(3, 19, peaked=True),
)


def widened(bits: np.ndarray) -> np.ndarray:
    """NumPy has no bfloat16, so those travel as the upper halves of float32."""
    return (bits.astype(np.uint32) << 16).view(np.float32)


def narrowed(values: np.ndarray) -> np.ndarray:
    return (values.view(np.uint32) >> 16).astype(np.uint16)


def inputs(case: Case, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray, Mask]:
    sizes = (HEADS, case.queries), (KV_HEADS, case.keys), (KV_HEADS, case.keys)
    q, k, v = (rng.standard_normal((case.batch, *size, WIDTH), np.float32) for size in sizes)
    if case.peaked:
        q = 12 * k[:, :, rng.integers(case.keys, size=case.queries)].repeat(HEADS // KV_HEADS, axis=1)
    mask: Mask = case.mask
    if case.mask == "boolean":
        shape = case.batch, 1, case.queries, case.keys
        mask = (rng.random(shape) < 0.5) | np.eye(case.queries, case.keys, dtype=bool)
    return narrowed(q), narrowed(k), narrowed(v), mask


def reference(q: np.ndarray, k: np.ndarray, v: np.ndarray, mask: Mask) -> np.ndarray:
    """A causal mask lets the last query see every key."""
    groups = widened(q).reshape(len(q), KV_HEADS, -1, WIDTH)
    logits = (groups @ widened(k).swapaxes(2, 3)).reshape(*q.shape[:3], -1) * SCALE
    if isinstance(mask, str):
        mask = np.tri(q.shape[2], k.shape[2], k.shape[2] - q.shape[2], dtype=bool)
    logits = logits if mask is None else np.where(mask, logits, -np.inf)
    weights = np.exp(logits - logits.max(axis=3, keepdims=True))
    weights /= weights.sum(axis=3, keepdims=True)
    return np.asarray(weights.reshape(*groups.shape[:3], -1) @ widened(v)).reshape(q.shape)


class _Runner:
    """In a process of its own. Keys and values come first, as a cache holds them, and the queries start the clock."""

    def __init__(self, device: str, load: Callable[[], Serve] | None) -> None:
        import mlx.core as mx  # it starts threads, which a fork would lose

        mx.set_default_device(mx.gpu if device == "metal" else mx.cpu)
        self._mx, self._attend = mx, load() if load else mx.fast.scaled_dot_product_attention

    def __call__(self, *arrays: Any) -> str | None:
        mx = self._mx
        if len(arrays) == 3:
            *cache, mask = arrays
            self._cache = [mx.array(each).view(mx.bfloat16) for each in cache]
            self._mask = mx.array(mask) if isinstance(mask, np.ndarray) else mask
            mx.eval(self._cache)
            return None
        queries = mx.array(arrays[0]).view(mx.bfloat16)
        output = self._attend(queries, *self._cache, scale=SCALE, mask=self._mask)
        if not (isinstance(output, mx.array) and (output.shape, output.dtype) == (arrays[0].shape, mx.bfloat16)):
            raise Invalid(f"The output must be an mx.array of bfloat16 with the queries' shape, {arrays[0].shape}.")
        return base64.b64encode(np.array(output.view(mx.uint16)).tobytes()).decode()


def call(load: Callable[[], Serve], device: str, context: int, prefill: int, rounds: int) -> dict[str, Any]:
    """MLX's own is timed before the program is loaded, or the program could slow it down."""
    timed = {"decode": Case(1, context), "prefill": Case(prefill, prefill, "causal")}
    found: dict[str, Any] = {}
    for who, loader in (("builtin", None), ("program", load)):
        with Subject(partial(_Runner, device, loader)) as subject:
            rng = np.random.default_rng(secrets.randbits(128))
            trial = partial(_trial, subject, rng, TOLERANCE if loader else np.inf)
            checks = [*map(trial, CHECKED)]
            runs = {name: [trial(case) for _ in range(1 + rounds)] for name, case in timed.items()}
        found[who] = {name: statistics.median(seconds for seconds, _ in each[1:]) for name, each in runs.items()}
        found["error"] = max(error for each in (checks, *runs.values()) for _, error in each)
    return found


def _trial(subject: Subject, rng: np.random.Generator, tolerance: float, case: Case) -> tuple[float, float]:
    """The seconds of one call on new inputs, and its largest error."""
    q, k, v, mask = inputs(case, rng)
    subject.ask(k, v, mask)
    subject.seconds = 0.0
    reply = subject.ask(q)
    try:
        output = widened(np.frombuffer(base64.b64decode(reply), np.uint16)).reshape(q.shape).astype(float)
    except (TypeError, ValueError):
        raise Invalid("The program wrote to the channel that carries its output.") from None
    right = reference(q, k, v, mask)
    errors = np.linalg.norm(output - right, axis=3) / np.linalg.norm(right, axis=3)
    if not errors.max() <= tolerance:
        at = tuple(map(int, np.unravel_index(errors.argmax(), errors.shape)))
        raise Invalid(f"The output is wrong in {case}: batch, head and query {at} are off by {errors[at]:.1%}.")
    return subject.seconds, float(errors.max())


def score(answer: Any, device: str, context: int, prefill: int, rounds: int) -> dict[str, Any]:
    gains = {f"{name}_speedup": answer["builtin"][name] / seconds for name, seconds in answer["program"].items()}
    times = {f"{name}_ms": 1000 * seconds for name, seconds in answer["program"].items()}
    speedup, workload = statistics.geometric_mean(gains.values()), f"generated, on {device}"
    return scored(speedup, speedup=speedup, **gains, **times, largest_error=answer["error"], workload=workload)
