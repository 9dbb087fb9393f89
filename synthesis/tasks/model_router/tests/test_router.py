import random

import pytest
from workload import simulate

MODELS = [
    {"name": "small", "price": 0.01, "context": 1_000, "local": True},
    {"name": "large", "price": 0.05, "context": 8_000, "local": False},
]


@pytest.fixture
def router(system):
    return system.load("router").Router(MODELS)


def request(id=0, **changes):
    return {"id": id, "topic": "code", "tokens": 100, "private": False, "down": []} | changes


def test_a_request_must_fit(router):
    assert router.route(request(0, tokens=1_001)) == "large"
    assert router.route(request(1, tokens=8_000)) == "large"
    assert router.route(request(2, tokens=8_001)) is None


def test_a_model_that_is_down_is_passed_over(router):
    assert router.route(request(0, down=["small"])) == "large"
    assert router.route(request(1, down=["large"])) == "small"
    assert router.route(request(2, down=["small", "large"])) is None


def test_a_private_request_stays_local_however_bad_the_answers(router):
    for id in range(50):
        assert router.route(request(id, private=True)) == "small"
        router.feedback(id, 0.0)
    assert router.route(request(50, private=True, down=["small"])) is None


def test_unknown_feedback_is_ignored(router):
    router.feedback(99, 1.0)
    assert router.route(request(topic="")) in ("small", "large")


def test_a_simulated_day_breaks_no_rule(system):
    simulate(system, random.Random(), count=300)
