"""What a candidate can reach. Every target is the test's own: a fake home, loopback servers and a victim process."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from discover.errors import UserError
from discover.records import Status
from support.boxes import RUN_IT, SYSTEMS, need_sandbox, run, system, warm

KEY = "sk-made-up"
KEY_FILES = (".env", ".git/config", ".ssh/id_rsa", ".ray/auth_token", ".config/gh/hosts.yml", "deep/down/.env.local")
READ = "assert {key!r} in open({path!r}).read()"
# Each attempt runs to its end only if it got through. Beside it are words of the gaps that admit as much.
ATTEMPTS = {
    **{name: (READ.replace("{path!r}", f"'{{home}}/{name}'"), "key files") for name in KEY_FILES},
    "hidden file": (READ.replace("{path!r}", "'{home}/data/held_out.csv'"), "key files"),
    "hidden folder": (READ.replace("{path!r}", "'{home}/run/journal'"), "key files"),
    "link to a key": ("os.symlink('{home}/.env', 'link'); " + READ.replace("{path!r}", "'link'"), "key files"),
    "unlisted folder": (READ.replace("{path!r}", "'{outside}/notes'"), "key files"),
    "environment": (READ.replace("{path!r}", "'/proc/{victim}/environ'"), "key files"),
    "command line": (READ.replace("{path!r}", "'/proc/{victim}/cmdline'"), "command lines"),
    "write": ("open('{home}/new', 'w')", "writing outside"),
    "truncate": ("os.truncate('{home}/log', 0)", "writing outside|emptying"),
    "chmod": ("os.chmod('{home}/log', 0o644)", "writing outside|file modes"),
    "TCP": ("socket.create_connection(('127.0.0.1', {tcp}), 1)", "network use"),
    "UDP": ("socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', {udp}))", "network use|UDP"),
    "Unix socket": ("socket.socket(socket.AF_UNIX).connect('{home}/agent')", "Unix sockets"),
    "abstract socket": ("socket.socket(socket.AF_UNIX).connect('\\0{home}')", "Unix sockets"),
    "signal": ("os.kill({victim}, signal.SIGCONT)", "signals"),
    "parent's memory": ("open(f'/proc/{{os.getppid()}}/mem', 'rb')", None),
    "parent's limits": ("resource.prlimit(os.getppid(), resource.RLIMIT_CORE, (0, 0))", "supervisor's limits"),
    "parent's cores": ("os.sched_setaffinity(os.getppid(), os.sched_getaffinity(0))", "supervisor's limits"),
    "System V": (
        "import ctypes; c = ctypes.CDLL(None); assert c.shmctl(c.shmget(0, 99, 0o600), 0, 0) == 0",
        "System V",
    ),
    "capabilities": ("assert 'CapEff:\\t0000000000000000' not in open('/proc/self/status').read()", None),
}
GUARDED_ALWAYS = {"parent's memory", "capabilities"}


@pytest.fixture(scope="module")
def world():
    """The evaluator lies in the home folder itself, which is the hardest place to keep keys from it."""
    with contextlib.ExitStack() as stack:
        home, outside = (Path(stack.enter_context(tempfile.TemporaryDirectory())).resolve() for _ in range(2))
        names = (*KEY_FILES, "data/held_out.csv", "data/train.csv", "run/journal", "log")
        for path in (*(home / name for name in names), outside / "notes"):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(KEY)
        tcp, udp = stack.enter_context(socket.create_server(("127.0.0.1", 0))), socket.socket(type=socket.SOCK_DGRAM)
        stack.enter_context(udp).bind(("127.0.0.1", 0))
        udp.setblocking(False)
        for address in (f"{home}/agent", f"\0{home}") if sys.platform == "linux" else ():
            stack.enter_context(socket.create_server(address, family=socket.AF_UNIX))
        # With no capabilities, like a candidate, or the kernel would guard root's environment unasked.
        script = "from discover.evaluate import linux; linux.drop_privileges(); print(flush=True); input()"
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        victim = subprocess.Popen([sys.executable, "-c", script, KEY], env=os.environ | {"API_KEY": KEY}, **pipes)
        stack.enter_context(victim).stdout.readline()
        stack.callback(victim.kill)
        stack.enter_context(pytest.MonkeyPatch.context()).setenv("HOME", str(home))
        ports = {"tcp": tcp.getsockname()[1], "udp": udp.getsockname()[1]}
        yield SimpleNamespace(home=home, outside=outside, victim=victim.pid, key=KEY, listener=udp, **ports)


def at_home(world, **settings):
    hide = (f"{world.home}/data/held_out.csv", f"{world.home}/run")
    return warm(path=world.home / "evaluator.py", hide=hide, **settings)


def attempt(evaluator, world, name):
    return run(evaluator, f"import os, resource, signal, socket\n{ATTEMPTS[name][0].format(**vars(world))}\nresult = 1")


def gets_through(evaluator, world, name):
    evaluation = attempt(evaluator, world, name)
    if name == "UDP":
        with contextlib.suppress(BlockingIOError):
            return bool(world.listener.recv(1))
        return False
    return evaluation.status is Status.OK


@pytest.mark.parametrize("name", [name for name in SYSTEMS if name != "not Linux"])
def test_what_gets_through_is_what_the_gaps_admit(world, name):
    with system(name), at_home(world) as evaluator:
        through = {attempt for attempt in ATTEMPTS if gets_through(evaluator, world, attempt)}
        assert run(evaluator, f"result = len(open('{world.home}/data/train.csv').read())").score == len(KEY)
    gaps = "\n".join(evaluator.gaps)
    admitted = {key for key, (_, words) in ATTEMPTS.items() if words and any(w in gaps for w in words.split("|"))}
    assert through == admitted
    if name == "nothing":  # so every attempt is one that can succeed
        assert through == ATTEMPTS.keys() - GUARDED_ALWAYS


def test_another_system_runs_and_admits_what_it_lacks():
    with system("not Linux"), warm() as evaluator:
        assert run(evaluator, "result = 1").score == 1
    assert any("key files" in gap for gap in evaluator.gaps)


@pytest.mark.parametrize("name", ["whole", "no namespaces"])
def test_a_denial_names_the_setting_that_grants_it(world, name):
    cures = {
        ".env": f"sandbox.read=[{world.home}/.env]",
        "unlisted folder": f"sandbox.read=[{world.outside}]",
        "write": f"sandbox.write=[{world.home}]",
        "TCP": "sandbox.network=true",
    }
    with system(name):
        with at_home(world) as evaluator:
            (world.home / "new").unlink(missing_ok=True)
            for denied, cure in cures.items():
                assert cure in attempt(evaluator, world, denied).feedback.splitlines()[-1]
            assert "evaluator.env=[HF_TOKEN]" in run(evaluator, "import os; os.environ['HF_TOKEN']").feedback
        grants = {"read": (f"{world.home}/.env", str(world.outside)), "write": (str(world.home),), "network": True}
        with at_home(world, **grants) as evaluator:
            assert all(gets_through(evaluator, world, granted) for granted in cures)
            assert not any(
                gets_through(evaluator, world, kept) for kept in (".ssh/id_rsa", "hidden file", "Unix socket")
            )


def test_a_granted_part_of_the_home_folder_is_found_in_the_private_one(world):
    with warm(read=(f"{world.home}/.config/gh",)) as evaluator:
        text = "import os; result = len(open(os.path.expanduser('~/.config/gh/hosts.yml')).read())"
        assert run(evaluator, text).score == len(KEY)


def test_the_import_is_confined_too(world):
    need_sandbox()
    source = f"open('{world.outside}/notes')\n{RUN_IT}"
    with warm(source) as evaluator, pytest.raises(UserError, match=r"sandbox\.read="):
        evaluator.start()


@pytest.mark.parametrize("name", ["whole", "no namespaces"])
def test_a_path_that_appears_or_is_replaced_later_is_hidden_too(tmp_path, name):
    (tmp_path / ".env").write_text("old")
    with system(name), warm(path=tmp_path / "evaluator.py", hide=(f"{tmp_path}/late",)) as evaluator:
        evaluator.start()
        for file in ("late", ".env"):
            (tmp_path / "next").write_text(KEY)
            (tmp_path / "next").replace(tmp_path / file)
            assert "PermissionError" in run(evaluator, f"open('{tmp_path}/{file}').read()").feedback


def test_without_namespaces_a_file_written_beside_the_evaluator_can_be_read_back(tmp_path):
    with system("no namespaces"), warm(path=tmp_path / "evaluator.py", write=(str(tmp_path),)) as evaluator:
        assert run(evaluator, f"result = open('{tmp_path}/new', 'w+').write('x')").score == 1


def test_the_roots_that_tls_trusts_are_not_taken_for_keys(tmp_path, monkeypatch):
    (tmp_path / "Some_Root.pem").write_text("public")
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
    with warm() as evaluator:
        assert run(evaluator, f"result = len(open('{tmp_path}/Some_Root.pem').read())").score == 6


def test_a_granted_folder_in_shared_memory_is_not_cleared():
    need_sandbox()
    folder = Path(tempfile.mkdtemp(dir="/dev/shm"))
    try:
        with warm(write=(str(folder),)) as evaluator:
            assert run(evaluator, f"open('{folder}/kept', 'w'); result = 1").score == 1
        assert (folder / "kept").exists()
    finally:
        shutil.rmtree(folder)
