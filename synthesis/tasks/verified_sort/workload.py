import time


def as_text(lists):
    return "".join(" ".join(map(str, numbers)) + "\n" for numbers in lists)


def measure(system, rng, bits=20, lengths=(100, 1_000, 4_000)):
    """The best of three runs, reading and printing included."""
    lists = [[rng.getrandbits(bits) for _ in range(length)] for length in lengths]
    text, wanted, seconds = as_text(lists), as_text(map(sorted, lists)), []
    for _ in range(3):
        began = time.perf_counter()
        printed = system.run(text)
        seconds.append(time.perf_counter() - began)
        assert printed == wanted, "a list came back unsorted"
    return sum(lengths) / min(seconds) / 1000
