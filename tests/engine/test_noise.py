"""Repeats, and the winner's held-out score."""

import pytest

from discover.evaluate.repeats import averaged
from discover.records import Evaluation, Status
from support import EVALUATOR
from support.server import assign


def test_repeats_are_averaged_and_one_failure_fails_the_program():
    good = [Evaluation(Status.OK, score, {"combined_score": score, "note": "x"}, seconds=1) for score in (1, 2, 6)]
    result = averaged(iter(good).__next__, 3)
    assert (result.score, result.seconds) == (3, 3)
    assert result.metrics == {"combined_score": 3, "note": "x", "score_std": pytest.approx(7**0.5)}
    assert averaged(iter([good[0], Evaluation(Status.INVALID)]).__next__, 3).status is Status.INVALID


def test_a_noisy_evaluator_is_repeated_and_the_winner_measured_afresh(search, toy):
    (toy / "evaluator.py").write_text("import random\ndef evaluate(path):\n    return random.random()\n")
    run = search("iterations=2", "evaluator.repeats=3", "held_out.repeats=100")
    assert all(program.evaluation.metrics["score_std"] > 0 for program in run.programs)
    assert run.summary["evaluations"] == 3 and run.summary["held_out_score"] == pytest.approx(0.5, abs=0.15)
    assert run.summary["held_out_score"] != run.summary["best_score"]


def test_only_the_held_out_evaluator_sees_its_data_and_only_a_new_winner_meets_it(search, resume, server, toy, capsys):
    (toy / "bonus.txt").write_text("100")
    reading = f"int(open({str(toy / 'bonus.txt')!r}).read())"
    (toy / "final.py").write_text(EVALUATOR.replace('score": value', f'score": value + {reading}'))
    server.script = [assign(reading), assign(f"len(open({str(toy / 'final.py')!r}).read()) or None")]
    run = search("iterations=3", "held_out.evaluator=final.py", "held_out.data=[bonus.txt]")
    assert run.statuses == ["error", "error", "ok"] and "Held out    102" in capsys.readouterr().err
    assert (run.summary["best_score"], run.summary["held_out_score"]) == (2, 102)
    assert [event.event for event in resume().events].count("held_out") == 1
    assert resume("iterations=4").summary["held_out_score"] == 103


def test_a_broken_held_out_evaluator_is_found_before_anything_is_spent(search, server, toy, capsys):
    (toy / "final.py").write_text("import absent_package")
    search("held_out.evaluator=final.py", code=2)
    assert "absent_package" in capsys.readouterr().err and not server.calls


def test_the_winner_cannot_read_a_config_with_a_key_while_it_is_scored_again(search, server, toy):
    (toy / "c.yaml").write_text("llm: {api_key: sk-very-secret}")
    peek = f"2 + ('secret' in __import__('subprocess').getoutput('cat {toy}/c.yaml'))"
    server.script = [assign(peek)]
    run = search("-c", "c.yaml", "iterations=1", "held_out.repeats=1")
    assert (run.summary["best_score"], run.summary["held_out_score"]) == (2, 2)
