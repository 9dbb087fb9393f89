"""`discover compare`."""

import math
from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path

from discover.errors import UserError


def _parser() -> ArgumentParser:
    about = "Compare methods over seeds: a table, and the best score against calls, dollars, evaluations and time."
    parser = ArgumentParser("discover compare", description=about)
    parser.add_argument("runs", nargs="+", metavar="RUN_OR_SWEEP", help="a run, a sweep, or a folder of those")
    parser.add_argument("-o", "--output", type=Path, metavar="DIR", help="by default, a new folder in outputs/")
    parser.add_argument("--format", action="append", default=[], choices=["png", "pdf", "svg"], help="beside PNG")
    parser.add_argument("--log-x", action="store_true", help="show spending on a logarithmic scale")
    parser.add_argument("--min-score", type=float, metavar="SCORE", help="start the figures' score axis here")
    axes = ["model_calls", "cost_usd", "evaluations", "seconds"]
    parser.add_argument("--against", action="append", default=[], choices=axes, help="draw only the panels named")
    return parser


def main(words: Sequence[str]) -> int:
    args = _parser().parse_intermixed_args(words)
    if not math.isfinite(args.min_score or 0):
        raise UserError("--min-score must be a finite number.")
    from discover.plan import fresh_folder
    from discover.report.comparing.comparison import compare

    print(comparison := compare(*args.runs), flush=True)
    folder = args.output or fresh_folder("comparison")
    report = comparison.save(folder, args.format, log_x=args.log_x, min_score=args.min_score, against=args.against)
    print(f"\nThe report is {report}, with its figures and CSV files beside it.")
    return 0
