"""The tuner by itself, on functions of a program's numbers."""

import random
import re

import pytest

from discover.operators.tuner import Tuner
from discover.records import Evaluation, Program, Status


class Bench:
    def __init__(self, score, name="a.c", seconds=lambda *_: 0, seed=0):
        self.tuner, self.score, self.name, self.seconds = Tuner(random.Random(seed)), score, name, seconds
        self.drafts, self.rng = [], random.Random(seed)

    def measured(self, id, text):
        numbers = [float(found) for found in re.findall(r"(?<== )-?[\d.]+(?:e[-+]?\d+)?", text)]
        score = self.score(*numbers)
        evaluation = Evaluation(Status.ERROR if score is None else Status.OK, score, seconds=self.seconds(*numbers))
        return Program(id, {self.name: text}, evaluation, "tune")

    def tune(self, text, budget, in_flight=1):
        """Results come in a random order."""
        study, out, goal = self.tuner.study(self.measured(0, text)), {}, len(self.drafts) + budget
        while True:
            while len(out) < in_flight and (ticket := len(self.drafts) + 1) <= goal:
                if not (draft := self.tuner.confirm(ticket) or self.tuner.propose(ticket, study)):
                    break
                self.drafts.append(draft)
                out[ticket] = draft.files[self.name]
            if not out:
                return study.head
            self.tuner.tell(self.measured(ticket := self.rng.choice(sorted(out)), out.pop(ticket)))


@pytest.mark.parametrize("in_flight", [1, 4])
def test_floats_integers_and_block_sizes_are_tuned_and_the_rest_stays(in_flight):
    text = "float  a = 1.0f; // was 3.5\nint n = 10;\n#define B = 32\n"
    bench = Bench(lambda a, n, b: -((a + 2.5) ** 2) - abs(n - 23) - abs(b - 256) / 64)
    tuned = bench.tune(text, 100, in_flight).text
    a = float(re.search(r"a = (\S+)f", tuned)[1])
    assert tuned == f"float  a = {a}f; // was 3.5\nint n = 23;\n#define B = 256\n" and a == pytest.approx(
        -2.5, abs=0.02
    )


def test_it_follows_a_narrow_valley():
    assert Bench(lambda a, b: -20 * (a - b) ** 2 - (a + b - 8) ** 2).tune("a = 1.0; b = 1.0;", 120).score > -0.5


def test_literals_with_no_effect_are_soon_left_alone_and_stay_so_in_a_child():
    idle = "".join(f"{name} = 0.5;\n" for name in "pqrs")
    bench = Bench(lambda a, *rest: -abs(a - 2) - (rest[4] - 7) ** 2 * 0.1 if len(rest) > 4 else -abs(a - 2))
    parent = bench.tune(f"a = 1.0;\n{idle}", 500)
    assert len(bench.drafts) < 150 and parent.text.endswith(idle)
    before = len(bench.drafts)
    child = bench.tune(f"{parent.text}z = 5.0;\n", 12)
    assert all(idle in draft.files["a.c"] for draft in bench.drafts[before:]) and child.score > -0.02


def test_it_does_not_chase_noise():
    moved = 0
    for seed in range(10):
        rng = random.Random(seed)
        bench = Bench(lambda a, b, rng=rng: 10 - (a - 3) ** 2 + rng.gauss(0, 0.01), seed=seed)
        head = bench.tune("a = 1.0;\nb = 1.0;\n", 500)
        assert len(bench.drafts) < 60 and head.score > 9.8
        moved += not head.text.endswith("b = 1.0;\n")
    assert moved <= 3  # with no margin, nearly every run moves it


def test_noise_is_measured_anew_once_scores_have_grown():
    moved = 0
    for seed in range(10):
        rng = random.Random(seed)
        bench = Bench(lambda *numbers, rng=rng: 100 ** len(numbers) * rng.gauss(1, 0.03), seed=seed)
        bench.tune("a = 1.0;", 5)
        before, fast = len(bench.drafts), "a = 1.0; b = 1.0;"
        moved += bench.tune(fast, 8, in_flight=4).text != fast
        assert all(draft.luck > 50 for draft in bench.drafts[before:])
    assert moved <= 3


def test_it_stops_buying_score_with_time():
    assert Bench(lambda n: n, seconds=lambda n: n / 100).tune("steps = 100;", 200).evaluation.seconds < 10


@pytest.mark.parametrize("score", [lambda a, n: None if a != 1 else 0, lambda a, n: 1e300 * (a > 1) - 1e300 * (n < 3)])
def test_failures_and_cliffs_end_the_study(score):
    bench = Bench(score)
    bench.tune("a = 1.0; n = 3;", 1000)
    assert len(bench.drafts) < 300


@pytest.mark.parametrize("seed", range(20))
def test_any_scores_in_any_order_leave_only_the_numbers_changed(seed):
    rng = random.Random(seed)
    scores = rng.sample([None, 0.0, 1.0, -1e300, 1e300, 1e-300, *(rng.uniform(-9, 9) for _ in range(4))], 4)
    bench = Bench(lambda *numbers: random.Random(repr(numbers)).choice(scores) if numbers[0] else 0.5, seed=seed)
    bench.tune("a = 0.0; b = -3; c = 64; d = 1e-9; e = 1;", 60, in_flight=1 + seed % 5)
    shape = r"a = \S+; b = -?\d+; c = \d+; d = \S+; e = 1;"
    assert bench.drafts and all(re.fullmatch(shape, draft.files["a.c"]) for draft in bench.drafts)
