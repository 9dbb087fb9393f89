import random

from workload import expected, operations


def test_put_get_and_delete(store):
    assert store.get("a") is None
    store.put("a", "1")
    store.put("a", "2")
    assert store.get("a") == "2"
    assert store.delete("a") is True
    assert store.delete("a") is False
    assert store.get("a") is None


def test_scan_is_ordered_and_bounded(store):
    for key in "dbeac":
        store.put(key, key.upper())
    store.delete("c")
    assert store.scan("b", 2) == [("b", "B"), ("d", "D")]
    assert store.scan("bb", 9) == [("d", "D"), ("e", "E")]
    assert store.scan("f", 9) == store.scan("a", 0) == []


def test_any_string_survives_a_kill(store, reopen):
    pairs = {"": "empty key", "empty value": "", "line\nbreak\r": "tab\t\0", "größe": "日本語" * 10_000}
    for key, value in pairs.items():
        store.put(key, value)
    store.sync()
    assert reopen().scan("", 9) == sorted(pairs.items())


def test_writing_goes_on_after_a_kill(store, reopen):
    store.put("first", "1")
    store.sync()
    for number in range(300):
        store.put(f"unsynced {number}", "x" * 100)
    store = reopen()
    store.put("second", "2")
    store.sync()
    store = reopen()
    assert (store.get("first"), store.get("second")) == ("1", "2")


def test_a_random_mix_agrees_with_a_model(system, store):
    calls = operations(random.Random(), count=3_000, keys=300)
    assert system.batch(store, calls) == expected(calls)
