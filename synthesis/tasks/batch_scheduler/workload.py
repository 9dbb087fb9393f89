"""A simulation: no GPU is used, and the clock is the simulator's."""

from collections import deque
from typing import NamedTuple


class Request(NamedTuple):
    id: int
    arrival: float
    prompt: int
    max_output: int
    output: int


def traffic(rng, count, per_second=60, prompt=5.3, output=3.6):
    now, requests = 0.0, []
    for id in range(count):
        now += rng.expovariate(per_second)
        length, most = min(int(rng.lognormvariate(prompt, 0.9)) + 1, 2_000), rng.choice([128, 256, 512])
        requests.append(Request(id, now, length, most, min(int(rng.lognormvariate(output, 0.8)) + 1, most)))
    return requests


def simulate(system, requests, batch_tokens, cache_tokens):
    """Returns each request's latency."""
    step = system.load("scheduler").Scheduler(batch_tokens, cache_tokens).step
    coming, live, held, finished, latencies, now = deque(requests), {}, {}, [], [], 0.0
    for _ in range(20 * sum(request.prompt + request.output for request in requests)):
        if not (live or coming):
            return latencies
        now, arrived = now if live else max(now, coming[0].arrival), []
        while coming and coming[0].arrival <= now:
            request = coming.popleft()
            live[request.id], held[request.id] = request, 0
            arrived.append({"id": request.id, "prompt": request.prompt, "max_output": request.max_output})
        batch, evicted = step(now, arrived, finished)
        assert type(batch) is dict and type(evicted) is list, "step() must return a dict and a list"
        assert batch and {*batch, *evicted} <= live.keys(), "a batch is empty, or names a request that is not there"
        held |= dict.fromkeys(evicted, 0)
        for id, tokens in batch.items():
            most = max(live[id].prompt - held[id], 1)
            assert type(tokens) is int and 1 <= tokens <= most, f"request {id} got {tokens} tokens, of at most {most}"
            held[id] += tokens
        assert sum(batch.values()) <= batch_tokens, "a batch has too many tokens"
        assert sum(held.values()) <= cache_tokens, "the cache overflows"
        now += 0.005 + 0.00002 * sum(batch.values())
        finished = [id for id in batch if held[id] == live[id].prompt + live[id].output]
        for id in finished:
            latencies.append(now - live.pop(id).arrival)
            del held[id]
    raise AssertionError("the requests do not all finish")


def measure(system, rng, **shape):
    """A burst that comes faster than it can be served. At a lighter load, luck would outweigh the scheduler."""
    latencies = simulate(system, traffic(rng, 400, **shape), batch_tokens=512, cache_tokens=4_000)
    return len(latencies) / sum(latencies)
