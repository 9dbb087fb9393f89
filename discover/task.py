"""What a run is asked to do, as plain data that can travel to any worker."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from discover.errors import DATA, UserError
from discover.text import digest

FOLDER = "."  # the entry of a program of several files
MAX_PROGRAM_CHARS, MAX_PROGRAM_FILES = 200_000, 200
MAX_FILE_BYTES = 10_000_000


@dataclass(frozen=True)
class Confinement:
    """What an evaluation may use: the `sandbox.*` settings. Paths are absolute."""

    memory_mb: int | None = None  # None is a share of the node that runs it
    cpu_seconds: float | None = None  # None follows from the time limit
    processes: int = 256
    file_mb: int = 1024
    network: bool = False
    read: tuple[str, ...] = ()
    write: tuple[str, ...] = ()
    hide: tuple[str, ...] = ()  # even inside a folder that may be read


@dataclass(frozen=True)
class Scoring:
    """Which metrics matter, beside `combined_score`."""

    objectives: dict[str, int] = field(default_factory=dict)  # 1 for one to raise, and -1 for one to lower
    fitness_key: str | None = None
    features: tuple[str, ...] = ()  # these describe a program, and are no part of its score


@dataclass(frozen=True)
class Judging:
    weight: float  # of the judge's mark in the score
    criteria: str | None
    models: tuple[str, ...]


@dataclass(frozen=True)
class Address:
    """Of a run's metered endpoint."""

    place: tuple[str, int]
    token: str = field(repr=False)


@dataclass(frozen=True)
class Evaluator:
    """A user's `evaluate(path)` module or, when `function` is set, a benchmark's scorer."""

    path: str
    source: str
    timeout: float
    cpus: float = 1
    gpus: float = 0
    memory_mb: int = 0
    env: dict[str, str] = field(default_factory=dict, repr=False)  # granted by name, and possibly secret
    function: str | None = None  # what a benchmark calls in the candidate; of "a|b", the first that it defines
    params: dict[str, Any] = field(default_factory=dict)
    sandbox: Confinement = Confinement()
    repeats: int = 1
    staged: bool = False  # a kernel benchmark: `evaluate(path, **params)` runs one stage, and returns an Evaluation
    scoring: Scoring = field(default_factory=Scoring)
    cascade: tuple[float, ...] | None = None  # what each stage must score for the next to run; None for no stages
    workdir: str = ""  # where the run began
    judging: Judging | None = None
    calls_model: bool = False
    max_calls: int | None = None  # in one evaluation
    models: dict[str, str] = field(default_factory=dict)  # a digest of the model in each role that a benchmark calls
    endpoint: Address | None = None  # for those calls, once it is open
    container: Any = None  # a ContainerTask, whose digest then stands in `source`
    mode: str = "train"  # what a container is told

    @property
    def stages(self) -> int:
        """At most."""
        return 1 + len(self.cascade or ())

    @property
    def is_paid(self) -> bool:
        return self.calls_model or self.judging is not None

    @property
    def digest(self) -> str:
        """Scores can be compared where this agrees."""
        judging = self.judging if self.judging and self.judging.weight else None
        more = [part for part in (self.cascade, judging, self.models or None) if part is not None]  # as stored runs'
        return digest([self.source, self.function, self.params, vars(self.scoring), *more])


@dataclass(frozen=True)
class Record:
    """The best known result on a benchmark's instance."""

    metric: str  # that holds the natural value
    value: float
    score: float  # that this value earns
    source: str


@dataclass(frozen=True)
class Task:
    name: str
    statement: str
    entry: str  # the file that is edited and handed to the evaluator, or FOLDER
    evaluator: Evaluator
    held_out: Evaluator | None = None  # scores the winner, once the search has ended
    seed_may_fail: bool = False
    remark: str = ""  # said at a run's start and end
    workload: str = ""  # the data that a benchmark runs on
    record: Record | None = None
    passing: float | None = None  # the combined_score that the winner needs, to go to `held_out`


def data_folder(name: str) -> Path:
    """Such as conf/ or benchmarks/: beside the package in a checkout, inside it in a wheel."""
    return DATA / name


class NotText(UserError):
    pass


def read_text(path: Path, what: str, limit: int = MAX_FILE_BYTES) -> str:
    """Read a user's file, so that a BOM or CRLF makes no difference."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(limit + 1)
    except OSError as error:
        raise UserError(f"Cannot read the {what} {path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise NotText(f"The {what} {path} is not UTF-8 text. Save it as UTF-8.") from None
    if "\0" in text:
        raise NotText(f"The {what} {path} holds NUL bytes, as UTF-16 does. Save it as UTF-8.")
    if len(text) > limit:
        raise UserError(f"The {what} {path} is over the limit of {limit:,} characters. Move data out of it.")
    return text


def in_ray_job() -> bool:
    """Whether this is the command of a `ray job submit`."""
    return "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ


def variable(name: str) -> str:
    if name not in os.environ:
        raise UserError(f"The settings name the environment variable {name}, which is not set. Export it.")
    return os.environ[name]
