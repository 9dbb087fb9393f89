"""Model-written arithmetic in a few steps, each problem with one number that does not matter."""

import random
from typing import Any

from datasets import Dataset


def dataset(**_: Any) -> dict[str, Any]:
    rng = random.Random(0)
    problems = [problem for _ in range(12) for problem in _problems(*rng.sample(range(3, 40), 5))]
    return {"train": Dataset.from_list(problems[:24]), "test": Dataset.from_list(problems[24:])}


def _problems(a: int, b: int, c: int, d: int, idle: int) -> list[dict[str, str]]:
    answers = {
        f"A depot with {idle} doors gets {a} crates of {b + 40} jars. {c} jars break, and then {d} more crates come. "
        "How many whole jars are there?": (a + d) * (b + 40) - c,
        f"A tank, {idle} years old, holds {a * b + 50} litres. It loses {a} litres an hour for {b} hours, and then "
        f"gains {c} litres an hour for {d} hours. How many litres does it hold now?": 50 + c * d,
        f"Train {idle} has {a} coaches of {b + 40} seats. All but {c} seats are sold, at {d} coins each. "
        "How many coins is that?": (a * (b + 40) - c) * d,
        f"A field of {a} m by {b} m, {idle} km from town, gets a fence at {c} coins a metre, and two gates that add "
        f"{d} coins each. How many coins does it cost?": 2 * (a + b) * c + 2 * d,
    }
    return [{"problem": problem, "answer": str(answer)} for problem, answer in answers.items()]
