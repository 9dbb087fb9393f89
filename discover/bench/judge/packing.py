"""A contest problem as one file in the cache, so that its own folder can be hidden. This runs in the driver."""

import io
import json
import subprocess
import tempfile
import zipfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from discover.bench.data import cached, stored
from discover.bench.files import read_data
from discover.bench.instance import Instance
from discover.bench.judge.jail import warn_of_gaps
from discover.bench.judge.judging import CHECKER, CHECKING, MANIFEST
from discover.bench.judge.languages import COMPILING, CPP, Language
from discover.bench.judge.running import Allowance
from discover.errors import UserError
from discover.text import digest, excerpt

MAX_CASES, MAX_BYTES = 10_000, 2**30


@dataclass(frozen=True)
class Case:
    name: str
    given: Path
    answer: Path | None
    allowance: Allowance
    revealed: bool = False  # whether the model may see what happened in it
    scored: bool = True


@dataclass(frozen=True)
class Problem:
    statement: str
    cases: Sequence[Case]
    checker: Path | None = None  # with testlib's conventions; without one, words are compared
    interactive: bool = False  # the checker then talks with the program
    headers: Sequence[Path] = ()  # which the checker may include
    tolerance: float = 0

    def instance(self, language: Language, workload: str, hide: Sequence[Path]) -> Instance:
        warn_of_gaps()
        archive, allowances = cached(self._packed(language), ".zip"), [case.allowance for case in self.cases]
        seconds, memory_mb = min(each.seconds for each in allowances), min(each.memory_mb for each in allowances)
        rules = (
            f"Write one whole program in {language.name}. It reads standard input and writes standard output"
            f"{', and must flush after each message to the judge' if self.interactive else ''}. "
            f"Each case allows one process {seconds:g} s of CPU time and {memory_mb} MB."
        )
        return Instance(
            workload=workload,
            params={"archive": str(archive), "name": workload},
            read=(archive,),
            hide=tuple(hide),
            statement=f"{rules}\n\n{self.statement.strip()}",
            timeout=COMPILING.wall_seconds + sum(4 * each.wall_seconds + CHECKING.wall_seconds for each in allowances),
        )

    def _packed(self, language: Language) -> bytes:
        files = [path for case in self.cases for path in (case.given, case.answer) if path and path.exists()]
        if len(self.cases) > MAX_CASES or sum(path.stat().st_size for path in files) > MAX_BYTES:
            raise UserError(f"The problem is over the limit of {MAX_CASES:,} cases or 1 GB. Leave some cases out.")
        cases = [
            {"name": case.name, "revealed": case.revealed, "scored": case.scored} | asdict(case.allowance)
            for case in self.cases
        ]
        rules = {"language": asdict(language), "interactive": self.interactive, "tolerance": self.tolerance}
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:  # a ZipInfo has no date to change the digest
            archive.writestr(zipfile.ZipInfo(MANIFEST), json.dumps(rules | {"cases": cases}))
            for number, case in enumerate(self.cases):
                archive.writestr(zipfile.ZipInfo(f"{number}.in"), read_data(case.given))
                archive.writestr(zipfile.ZipInfo(f"{number}.ans"), read_data(case.answer) if case.answer else "")
            if self.checker:
                archive.writestr(zipfile.ZipInfo(CHECKER), _compiled(self.checker, self.headers))
        return buffer.getvalue()


def _compiled(checker: Path, headers: Sequence[Path]) -> bytes:
    """testlib.h takes seconds to compile, so the result is kept."""
    CPP.require()
    try:
        sources = {path.name: path.read_bytes() for path in headers} | {CPP.source: checker.read_bytes()}
    except OSError as error:
        raise UserError(f"Cannot read {error.filename}: {error.strerror}. Get the problem again.") from None
    version = subprocess.run(["g++", "-v"], capture_output=True, check=False).stderr
    return stored(f"{digest([sources, version, CPP.build])}.checker", lambda: _built(checker, sources)).read_bytes()


def _built(checker: Path, sources: dict[str, bytes]) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        for name, data in sources.items():
            Path(folder, name).write_bytes(data)
        built = subprocess.run([*CPP.build.split(), "-I."], cwd=folder, capture_output=True, check=False)
        if built.returncode:
            said = excerpt(built.stderr.decode(errors="replace"), 1500)
            raise UserError(f"{checker} does not compile. Correct it, or put the headers it needs beside it.\n{said}")
        return Path(folder, "main").read_bytes()
