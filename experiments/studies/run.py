"""Runs a study: a Hydra sweep, after its likely cost and before its comparison. See docs/studies.md."""

import itertools
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

import yaml
from cost import forecast

from discover.cli.compose import compose
from discover.cli.jobs import sweep
from discover.cli.main import main as discover
from discover.cli.overrides import expand, key_of
from discover.errors import UserError
from discover.plan import fresh_folder

STUDIES = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.yaml"))}


def jobs_of(study: dict, small: bool, words: list[str]) -> list[list[str]]:
    """Each job's overrides. The user's `words` outrank the study's."""
    values = study["sweep"] | (study["small"] | {"llm.model": "none"} if small else {})
    axes = {key.lstrip("+"): _choices(key, value) for key, value in values.items()}
    for word in words:
        listed = axes.get(key_of(word), [])
        axes[key_of(word)] = [
            choice
            for [override] in expand([word], sweep=True)
            for choice in [own for own in listed if own[0].lstrip("+") == override.lstrip("+")] or [[override]]
        ]
    jobs = (itertools.chain(*choices) for choices in itertools.product(*axes.values()))
    return [list({key_of(override): override for override in job}.values()) for job in jobs]


def _choices(key: str, value: object) -> list[list[str]]:
    """Hydra's `a,b`, or a list in which each value may be followed by overrides that go with it."""
    if isinstance(value, list):
        return [f"{key}={item}".split() for item in value]
    return expand([f"{key}={value}"], sweep=True)


def run(args: Namespace) -> int:
    study = yaml.safe_load(STUDIES[args.study].read_text(encoding="utf-8"))
    jobs = jobs_of(study, args.small, [f"output={fresh_folder(args.study)}", *args.words])
    # Hydra is slow, and the seed does not change the cost.
    unseeded = [tuple(override for override in job if key_of(override) != "seed") for job in jobs]
    composed = {job: compose(job, {}) for job in dict.fromkeys(unseeded)}
    text, pays = forecast([composed[job] for job in unseeded])
    print(study["about"], *["This is its small form, which is no test of that."] * args.small, flush=True)
    print(text, flush=True)
    if args.dry_run:
        return 0
    if pays and not (args.yes or (sys.stdin.isatty() and input("Go on? [y/N] ").strip().lower() in ("y", "yes"))):
        raise UserError("Nothing was run. Pass --yes to spend that, or --small for a form that needs no model.")
    configs = [compose(job, {}) for job in jobs]
    code, folders = sweep(jobs, configs), list(dict.fromkeys(str(config["output"]) for config in configs))
    return discover(["compare", *folders, "--format", "pdf", "-o", f"{folders[0]}/comparison"]) or code


def main(words: list[str]) -> int:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=STUDIES)
    parser.add_argument("words", nargs="*", metavar="key=value", help="overrides, which may be swept")
    parser.add_argument("--small", action="store_true", help="a few short runs, with no model and no download")
    parser.add_argument("--dry-run", action="store_true", help="print the likely cost, and run nothing")
    parser.add_argument("--yes", action="store_true", help="spend without asking")
    try:
        return run(parser.parse_intermixed_args(words))
    except UserError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
