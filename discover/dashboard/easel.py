"""The painter's process. Each line in is an order, and each line out a picture or the reason that there is none."""

import base64
import json
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

from discover.bench.data import GENERATED
from discover.bench.instance import Instance, prepare
from discover.evaluate.harness import load_module
from discover.report.plots import draw_answer
from discover.task import Evaluator, read_text


def draw(folder: str, params: dict[str, Any], answer: str, trusted: bool) -> tuple[str, str]:
    prepares = trusted or params.get("source", GENERATED) == GENERATED  # any other source may be a download
    scorer = Path(folder, "scorer.py")
    with tempfile.TemporaryDirectory() as scratch:
        try:
            if not hasattr(load_module("discover_scorer", str(scorer), source := read_text(scorer, "scorer")), "draw"):
                return "", "This benchmark draws no picture."  # and its `prepare` may download by other parameters
            instance = prepare(scorer.parent, params) if prepares else Instance()
            params = params if instance.params is None else instance.params
            draw_answer(Evaluator(str(scorer), source, 0, params=params), answer, path := Path(scratch, "answer.png"))
        except Exception as error:  # the answer and the parameters are a stranger's
            cure = "" if prepares else " It may need the run's data, which `discover view --trust` loads."
            return "", f"This answer cannot be drawn: {type(error).__name__}: {str(error)[:300]}{cure}"
        return base64.b64encode(path.read_bytes()).decode(), ""


def main() -> None:
    with os.fdopen(os.dup(1), "w") as replies:
        os.dup2(2, 1)  # for whatever a scorer prints
        for line in sys.stdin:
            print(json.dumps(draw(**json.loads(line))), file=replies, flush=True)


if __name__ == "__main__":
    main()
