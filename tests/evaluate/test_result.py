"""From an evaluator's metrics to a score."""

import pytest

from discover.evaluate.result import judge
from discover.task import Scoring

TWO = {"gain": 1, "time": -1}


@pytest.mark.parametrize(
    ("metrics", "scoring", "score"),
    [
        ({"gain": 5, "time": 1, "other": 99}, Scoring(TWO), 2),
        ({"gain": 5, "time": 1, "combined_score": 7}, Scoring(TWO), 7),
        ({"gain": 5, "time": 1, "combined_score": 7}, Scoring(TWO, "time"), -1),
        ({"gain": 5, "size": 1000}, Scoring(features=("size",)), 5),
        ({"example_scores": [1, 0, 0.5]}, Scoring(), 0.5),
        ({"example_scores": [1, float("nan")]}, Scoring(), None),
        ({"gain": 5, "combined_score": 7}, Scoring(TWO), None),
        ({"gain": 5, "time": float("inf"), "combined_score": 7}, Scoring(TWO), None),
        ({"gain": 5, "time": 10**400, "combined_score": 7}, Scoring(TWO), None),
        ({"combined_score": 1, "example_scores": [0] * 10_001}, Scoring(), None),
    ],
)
def test_the_score(metrics, scoring, score):
    assert judge(metrics, {}, scoring).score == score


def test_examples_are_kept_apart_from_the_metrics():
    evaluation = judge({"combined_score": 1, "example_scores": {"a": True, "b": float("nan"), "c": "x"}}, {}, Scoring())
    assert (evaluation.metrics, evaluation.examples) == ({"combined_score": 1}, {"a": 1.0})


def test_an_evaluators_own_error_outranks_a_missing_objective():
    assert judge({"error": "It fell over."}, {}, Scoring(TWO)).feedback == "It fell over."
