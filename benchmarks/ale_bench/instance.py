"""Checks ALE-Bench's toolkit, Docker and the data, and builds the problem's tools."""

import importlib
import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from discover.bench.data import GENERATED, PUBLISHED, Published, cached
from discover.bench.instance import Instance, between
from discover.bench.judge import ale
from discover.bench.judge.jail import warn_of_gaps
from discover.bench.judge.languages import language_of
from discover.errors import UserError

HERE = Path(__file__).parent
LITE = ("ahc008", "ahc011", "ahc015", "ahc016", "ahc024", "ahc025", "ahc026", "ahc027", "ahc039", "ahc046")
REPOSITORY, IMAGE = "https://github.com/SakanaAI/ALE-Bench", f"ale-bench:{ale.LANGUAGE}-{ale.VERSION}"
SETUP_SECONDS, CASE_SECONDS = 600, 15  # beyond the program's own time
EXAMPLE = """\
Each case allows 1 s of CPU time and 256 MB.

A courier must call at 100 of 200 addresses, and come back to the first. Each of the input's 200 lines has an address's
x and y, from 0 to 999. Print the numbers (from 0) of 100 different addresses, in the order of the calls. A case's score
is the length of that round trip, rounded. Lower is better."""


def prepare(
    source: str,
    problem: str | None,
    cases: Annotated[int, between(1, 1000)],
    lite: bool,
    workers: Annotated[int, between(1, 256)],
    suffix: str,
) -> Instance:
    if suffix not in (".cpp", ".cc"):
        raise UserError(f"This benchmark's program is C++, not a {suffix} file. Name a .cpp file.")
    warn_of_gaps()
    if source == GENERATED and not problem:
        language_of(suffix)
        params = {"name": GENERATED, "cases": cases, "private": False}
        public = Instance(None, GENERATED, params, statement=EXAMPLE, timeout=SETUP_SECONDS + 4 * cases)
        return replace(public, held_out=replace(public, params=params | {"private": True}))
    if source == GENERATED or not problem:
        raise UserError(f"Set bench.source to {PUBLISHED} or a folder, and bench.problem to one of {', '.join(LITE)}.")
    host = _docker_host()
    original = Published("SakanaAI/ALE-Bench", (f"{problem}.zip",)).find(source)[0]
    toolkit = {"archive": cached(original.read_bytes(), ".zip"), "problem": problem, "lite": lite, "workers": workers}
    return _through_toolkit(toolkit | {"docker_host": host}, cases, original)


def _docker_host() -> str:
    try:
        docker, _ = importlib.import_module("docker"), importlib.import_module("ale_bench")
    except (ImportError, OSError) as error:  # the second is for a missing Cairo
        raise UserError(
            f"This benchmark needs ALE-Bench's toolkit ({str(error).splitlines()[0]}). "
            f"Install it with: apt install libcairo2 && pip install git+{REPOSITORY}.git"
        ) from None
    host = os.environ.get("DOCKER_HOST") or "unix:///var/run/docker.sock"
    try:
        docker.DockerClient(host).images.get(IMAGE)
    except docker.errors.ImageNotFound:
        raise UserError(
            f"Docker has no image {IMAGE}. In a clone of {REPOSITORY}, build it with: "
            f"bash scripts/docker_build_{ale.VERSION}.sh $(id -u) $(id -g)"
        ) from None
    except docker.errors.DockerException:
        raise UserError(
            f"ALE-Bench needs Docker, and none answers at {host}. Install it with `apt install docker.io`, "
            "or set DOCKER_HOST."
        ) from None
    return f"unix://{Path(host.removeprefix('unix://')).resolve()}" if host.startswith("unix://") else host


def _through_toolkit(toolkit: dict[str, Any], cases: int, original: Path) -> Instance:
    name, archive, host = toolkit["problem"], toolkit["archive"], toolkit["docker_host"]
    try:
        with ale.session(**toolkit) as session:
            problem, private_cases = session.problem, session.num_private_cases
    except Exception as error:  # of the toolkit, of Docker, or of whatever reads the archive
        raise UserError(
            f"ALE-Bench cannot start {name} from {original}: {type(error).__name__}: {error}. Check that the file is "
            "whole, and that Docker's containers can reach the network, to build the problem's Rust tools."
        ) from None
    seconds, megabytes = problem.constraints.time_limit, problem.constraints.memory_limit >> 20
    statement = f"Each case allows {seconds:g} s and {megabytes} MB.\n\n{problem.statement}"
    params = {"name": name, "cases": cases, "private": False, "toolkit": toolkit}
    public = Instance(
        workload=name,
        params=params,
        read=(archive, ale.tools_of(archive)),
        hide=(HERE / "seed.cpp",),
        statement=statement,
        timeout=SETUP_SECONDS + cases * (seconds + CASE_SECONDS),
        network=True,  # without namespaces, that is also what opens a socket
        write=(Path(host.removeprefix("unix://")),) if host.startswith("unix://") else (),
    )
    timeout = SETUP_SECONDS + private_cases * (seconds + CASE_SECONDS)
    return replace(public, held_out=Instance(params=params | {"private": True}, timeout=timeout))
