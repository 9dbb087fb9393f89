"""Reads a folder that holds a statement and test cases."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from discover.bench.files import read_data
from discover.bench.instance import Instance, between
from discover.bench.judge.languages import language_of
from discover.bench.judge.packing import Case, Problem
from discover.bench.judge.running import Allowance
from discover.caches import cache_folder
from discover.errors import UserError
from discover.task import read_text
from discover.text import digest, excerpt

HERE = Path(__file__).parent
EXAMPLE = "example"
STATEMENT = r"(statement|problem)(\.en)?\.(md|txt|tex|html)"
CHECKER, INTERACTOR = r"(chk|check|checker)\.(cc|cpp)", r"interactor\.(cc|cpp)"
SAMPLE = r"(?<![a-z])(sample|example)"
SAMPLES_SHOWN = 5
VERDICT_SECONDS, QUEUE = 3600, 100  # a submission may wait behind so many others


def prepare(
    source: str | None,
    seconds: Annotated[float, Field(gt=0, le=3600)],
    memory_mb: Annotated[int, between(16, 2**20)],
    tolerance: Annotated[float, between(0, 1)],
    build: str | None,
    run: str | None,
    remote: str | None,
    submit: Literal["winner", "all"],
    pause: Annotated[float, between(0, 3600)],
    suffix: str,
) -> Instance:
    if not (root := Path(source or HERE / EXAMPLE).expanduser().resolve()).is_dir():
        raise UserError(f"{root} is no folder. Set bench.source to one that holds a statement and test cases.")
    paths = sorted((path for path in root.rglob("*") if path.is_file() and _is_meant(path, root)), key=_natural)
    if not (written := _named(STATEMENT, paths)):
        raise UserError(f"{root} has no statement. Save it there as statement.md or statement.txt.")
    statement, unfit = read_text(written, "statement"), (HERE / "seed.py",) if source or suffix != ".py" else ()
    judge = _remote(Path(remote).expanduser().resolve(), root.name, suffix, pause) if remote else None
    if judge and submit == "all":
        rules = f"Write one whole program, as a {suffix} file."
        return replace(judge, hide=(*judge.hide, *unfit), statement=f"{rules}\n\n{statement.strip()}")
    allowance, language = Allowance(seconds, memory_mb), language_of(suffix, build, run)
    problem = _problem(root, paths, statement, allowance, tolerance)
    cases = (path for case in problem.cases for path in (case.given, case.answer))
    secrets = _covering(root, [problem.checker, *root.glob("submissions"), *cases])
    local = problem.instance(language, root.name, [*secrets, *unfit, *(judge.hide if judge else ())])
    return replace(local, held_out=judge, passing=1) if judge else local


def _problem(root: Path, paths: list[Path], statement: str, allowance: Allowance, tolerance: float) -> Problem:
    if any(part.startswith("output_validator") for path in paths for part in path.relative_to(root).parts):
        raise UserError(f"{root} has a Kattis output validator, which cannot run here. Replace it by a checker.cpp.")
    interactor = _named(INTERACTOR, paths)
    checker = interactor or _named(CHECKER, paths)
    cases = _cases(root, paths, allowance, answers_needed=not checker)
    samples = [_shown(case) for case in cases if case.revealed and not interactor][:SAMPLES_SHOWN]
    headers = [path for path in paths if path.suffix == ".h"]
    return Problem("\n\n".join([statement.strip(), *samples]), cases, checker, bool(interactor), headers, tolerance)


def _is_meant(path: Path, root: Path) -> bool:
    """Not what an archiver or an editor left."""
    return not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(root).parts)


def _natural(path: Path) -> list[str]:
    return [part.zfill(12) if part.isdigit() else part for part in re.split(r"(\d+)", str(path).lower())]


def _named(pattern: str, paths: list[Path]) -> Path | None:
    found = (path for path in paths if re.fullmatch(pattern, path.name.lower()))
    return min(found, key=lambda path: len(path.parts), default=None)


def _cases(root: Path, paths: list[Path], allowance: Allowance, answers_needed: bool) -> list[Case]:
    by_name = {str(path).lower(): path for path in paths}
    names = {path: str(path.relative_to(root).with_suffix("")) for path in paths if path.suffix.lower() == ".in"}
    if not names:
        raise UserError(f"{root} has no test cases. Save each as NAME.in with NAME.ans. A sample will do.")
    samples = {path for path, name in names.items() if _is_sample(name.lower())}
    cases = []
    for path, name in names.items():
        answers = (by_name.get(str(path.with_suffix(suffix)).lower()) for suffix in (".ans", ".out"))
        if not (answer := next(filter(None, answers), None)) and answers_needed:
            raise UserError(f"{path} has no answer. Save it as {path.stem}.ans or {path.stem}.out.")
        shown = path in samples
        cases.append(Case(name, path, answer, allowance, shown, scored=not shown or len(samples) == len(names)))
    return cases


def _is_sample(name: str) -> bool:
    return "secret" not in Path(name).parts and bool(re.search(SAMPLE, name))


def _shown(case: Case) -> str:
    parts = (("input", case.given), ("output", case.answer))
    return "\n".join(f"Sample {what}:\n{excerpt(read_data(path).strip(), 1000)}" for what, path in parts if path)


def _covering(root: Path, secrets: list[Path | None]) -> list[Path]:
    """The folder itself may hold the user's seed, Python or runs, which must stay in sight."""
    return sorted({root / path.relative_to(root).parts[0] for path in secrets if path})


def _remote(hook: Path, name: str, suffix: str, pause: float) -> Instance:
    if not re.search(r"(?m)^(def submit\(|submit *=)", text := read_text(hook, "remote judge's hook")):
        raise UserError(f"{hook} defines no submit(source, suffix). Add that, returning (passed, total, message).")
    turns = cache_folder("judges") / digest(hook)
    params = {"name": name, "suffix": suffix, "hook": [str(hook), text], "turns": str(turns), "pause": pause}
    timeout = VERDICT_SECONDS + QUEUE * pause
    return Instance(None, name, params, hide=(hook,), timeout=timeout, network=True, write=(turns.parent,))
