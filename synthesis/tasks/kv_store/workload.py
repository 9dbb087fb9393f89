import bisect
import tempfile
import time

MIX = {"get": 50, "put": 40, "delete": 6, "scan": 3.9, "sync": 0.1}


def operations(rng, count, keys, mix=MIX, skew=0.8, name="user{:08x}"):
    names = [name.format(rng.getrandbits(32)) for _ in range(keys)]
    drawn = rng.choices(names, [(rank + 1) ** -skew for rank in range(keys)], k=count)
    calls = [("put", key, rng.randbytes(24).hex()) for key in names]
    for method, key in zip(rng.choices(list(mix), list(mix.values()), k=count), drawn, strict=True):
        more = {"put": (key, rng.randbytes(24).hex()), "scan": (key, rng.randint(1, 20)), "sync": ()}
        calls.append((method, *more.get(method, (key,))))
    return calls


def expected(calls):
    data, order, results = {}, [], []
    for method, *arguments in calls:
        key, result = arguments[0] if arguments else "", None
        place = bisect.bisect_left(order, key)
        if method == "put":
            order[place : place + (key in data)], data[key] = [key], arguments[1]
        elif method == "get":
            result = data.get(key)
        elif method == "delete":
            result = data.pop(key, None) is not None
            del order[place : place + result]
        elif method == "scan":
            result = [(found, data[found]) for found in order[place : place + arguments[1]]]
        results.append(result)
    return results


def measure(system, rng, **shape):
    """The best of three rounds, each with operations and a store of its own."""
    module, rates = system.load("kvstore"), []
    for _ in range(3):
        calls, folder = operations(rng, count=12_000, keys=2_000, **shape), tempfile.mkdtemp(dir=system.folder)
        began = time.perf_counter()
        results = system.batch(module.Store(folder), [*calls, ("sync",)])
        rates.append(len(calls) / (time.perf_counter() - began))
        assert results[:-1] == expected(calls), "an operation gave a wrong result"
    return max(rates)
