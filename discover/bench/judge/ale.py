"""A session of ALE-Bench's own toolkit, which builds, runs and scores a program in Docker."""

import contextlib
import importlib
import os
import platform
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

from discover.caches import keep

LANGUAGE, VERSION = "cpp20", "202301"
_TOOLS = ("gen", "tester", "vis")
_PRCTL = {"arm64": 167, "aarch64": 167}.get(platform.machine(), 157)

# The toolkit runs a program beside the hidden input, the tester, the stream that carries the score and the file that
# holds its time. This shuts it off from those with Landlock, and waits for whatever it starts. Debian always has Perl.
_CONFINE = """
syscall(PRCTL, $_, 1, 0, 0, 0) for 36, 38;  # be a subreaper; gain no privileges
if (my $program = fork // exit 1) {
    my $status;
    while ((my $ended = wait) > 0) { $status = $? if $ended == $program }
    exit($status ? 1 : 0);
}
open STDERR, ">", "/dev/null";
my $handled = pack "QQQ", 0x1fff, 0, syscall(444, 0, 0, 1) >= 6 ? 2 : 0;  # files, ports and signals
my $rules = syscall(444, $handled, 24, 0);
for my $path (qw(. /usr /bin /lib /lib64 /etc /opt /sys /dev/null /dev/urandom /dev/random)) {
    sysopen(my $target, $path, 0) or next;
    my $rule = pack "Ql", -d $target ? 13 : 6, fileno $target;  # read and run; read and write
    syscall(445, $rules, 1, $rule, 0);
}
syscall(446, $rules, 0);
syscall(436, 3, 1 << 30, 0);  # close_range
exec @ARGV;
exit 1;
"""


def confined(command: str) -> str:
    """In hexadecimal, since the toolkit passes a command through a shell and into JSON with no quoting."""
    script = _CONFINE.replace("PRCTL", str(_PRCTL)).encode().hex()
    return f"perl -X -e eval+pack+q:H{len(script)}:,q:{script}: {command}"


def tools_of(archive: Path) -> Path:
    return archive.with_suffix(".tools")


@contextlib.contextmanager
def session(archive: Path, problem: str, lite: bool, workers: int, docker_host: str) -> Iterator[Any]:
    """It reads only `archive`. The problem's Rust tools are built once, where the toolkit would for each session."""
    starting = importlib.import_module("ale_bench.start")
    running = importlib.import_module("ale_bench.tool_wrappers.case_runner")
    build, run_command = starting.build_rust_tools, running.get_run_command

    def build_once(folder: Path) -> None:
        kept, built = tools_of(archive), folder / "target" / "release"
        if (kept / "done").exists():
            shutil.copytree(kept, built, dirs_exist_ok=True)
        else:
            build(folder)
            for name in (*_TOOLS, "done"):
                keep(archive.parent, kept / name, (built / name).read_bytes() if (built / name).exists() else b"")
        for tool in filter(Path.exists, (built / name for name in _TOOLS)):
            tool.chmod(0o755)

    with contextlib.ExitStack() as stack:
        data = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (data / f"{problem}.zip").symlink_to(archive)
        for name in ("problem_ids.txt", "problem_ids_lite.txt"):
            (data / name).write_text(problem)
        variables = {"ALE_BENCH_DATA": str(data), "ALE_BENCH_CACHE": str(data), "DOCKER_HOST": docker_host}
        stack.enter_context(mock.patch.dict(os.environ, variables))
        stack.enter_context(mock.patch.object(starting, "build_rust_tools", build_once))
        stack.enter_context(mock.patch.object(running, "get_run_command", lambda *a: confined(run_command(*a))))
        opened = starting.start(problem, lite_version=lite, num_workers=workers, session_duration=10**8)
        yield stack.enter_context(contextlib.closing(opened))
