import random

from workload import Request, simulate, traffic


def test_a_lone_request_is_served(system):
    assert len(simulate(system, [Request(0, 0.0, 10, 8, 5)], batch_tokens=64, cache_tokens=100)) == 1


def test_a_prompt_longer_than_a_batch_is_chunked(system):
    assert len(simulate(system, [Request(0, 0.0, 90, 5, 5)], batch_tokens=16, cache_tokens=100)) == 1


def test_requests_that_each_fill_the_cache_all_finish(system):
    requests = [Request(id, 0.0, 20, 80, 80) for id in range(4)]
    assert len(simulate(system, requests, batch_tokens=64, cache_tokens=100)) == 4


def test_more_requests_than_a_batch_holds(system):
    requests = [Request(id, 0.0, 1, 6, 6) for id in range(30)]
    assert len(simulate(system, requests, batch_tokens=4, cache_tokens=1_000)) == 30


def test_random_traffic_breaks_no_rule(system):
    assert len(simulate(system, traffic(random.Random(), 30), batch_tokens=256, cache_tokens=2_600)) == 30
