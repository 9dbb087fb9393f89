"""A real cluster of three nodes. test_deploy.py runs this file in namespaces that have only loopback, and end with it.

The workers see an empty folder where the task is, and the head has no CPUs. The replies are scripted.
"""

import base64
import io
import os
import signal
import subprocess
import sys
import tarfile
import threading
from pathlib import Path

import pytest

from discover.store.events import Recorded
from discover.store.journal import read_journal
from support import SEED
from support.runs import DISCOVER, Run, eventually, fresh_environment, signal_all

RAY, HEAD, DASHBOARD = str(Path(sys.executable).with_name("ray")), "127.0.0.1:6379", "http://127.0.0.1:8265"
EVALUATOR = """\
import runpy, time
from pathlib import Path

from helpers.scale import FACTOR

HERE = Path(__file__).parent


def evaluate(path):
    time.sleep(0.05)
    value = runpy.run_path(path)["solve"]() * FACTOR + int((HERE / "bonus.txt").read_text())
    return {"combined_score": value, "home": str(HERE)}
"""


class Nodes:
    def __init__(self, root):
        self.root, self.task, self.workers = root, root / "tasks/toy", []
        self.env = fresh_environment() | {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": "0" * 64}
        self.env |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_health_check_period_ms": "500", "RAY_TMPDIR": "/mnt"}
        self.env["PATH"] = f"{Path(RAY).parent}{os.pathsep}{self.env['PATH']}"
        (self.task / "helpers").mkdir(parents=True)
        files = {"seed.py": SEED, "evaluator.py": EVALUATOR, "helpers/scale.py": "FACTOR = 10", "bonus.txt": "5"}
        for name, text in (files | {".env": "KEY=sk-very-secret"}).items():
            (self.task / name).write_text(text)

    def start(self, *flags, before="true"):
        command = [RAY, "start", "--block", "--object-store-memory=80000000", *flags]
        said = self.root / f"node{len(list(self.root.glob('node*')))}"
        script = f'{before} && exec "$@" >{said} 2>&1'
        node = subprocess.Popen(["unshare", "--mount", "sh", "-c", script, "sh", *command], env=self.env, cwd="/")
        # One at a time, or two take the same socket.
        assert eventually(lambda: said.exists() and "Ray runtime started" in said.read_text()), said.read_text()
        return node

    def add_worker(self):
        cache, port = self.root / f"cache{len(self.workers)}", 20000 + 2000 * len(self.workers)
        flags = [f"--address={HEAD}", "--num-cpus=1", f"--min-worker-port={port}", f"--max-worker-port={port + 999}"]
        before = f"mount -t tmpfs none {self.task.parent} && export XDG_CACHE_HOME={cache}"
        flags.append(f"--dashboard-agent-listen-port={port - 1}")
        self.workers.append(self.start(*flags, before=before))

    def run(self, *command):
        return subprocess.run(command, env=self.env, cwd=self.task, capture_output=True, text=True, timeout=200)


@pytest.fixture(scope="module")
def nodes(tmp_path_factory, no_credentials):
    assert os.getpid() == 1 or os.getppid() == 1, "run this through test_deploy.py"
    subprocess.run(["mount", "-t", "tmpfs", "none", "/mnt"], check=True)  # Ray's sockets need a short path
    nodes = Nodes(tmp_path_factory.mktemp("cluster"))
    nodes.start("--head", "--num-cpus=0")
    nodes.add_worker()
    nodes.add_worker()
    return nodes


def words(server):
    return [
        "run",
        "seed.py",
        "evaluator.py",
        "-s",
        "islands",
        "-m",
        "toy",
        "--api-base",
        server.url,
        "wandb.mode=disabled",
    ]


def test_a_run_with_no_shared_disk_outlives_the_loss_of_a_node(nodes, server):
    journal = nodes.task / "out/journal.jsonl"

    def homes():
        return {event.program.evaluation.metrics.get("home") for event in read_journal(journal, Recorded)} - {None}

    def lose_a_node():
        assert eventually(lambda: journal.exists() and len(homes()) == 2)
        signal_all(nodes.workers[0].pid, signal.SIGKILL)

    (killer := threading.Thread(target=lose_a_node)).start()
    result = nodes.run(*DISCOVER, *words(server), "-o", "out", "iterations=150", f"ray.address={HEAD}")
    killer.join()
    assert result.returncode == 0, result.stderr
    run = Run(nodes.task / "out")
    assert run.statuses == ["ok"] * 150 and run.summary["best_score"] == 1515 and len(server.calls) == 150
    assert "An evaluation was lost" in (run.folder / "run.log").read_text()
    assert all("/cache" in home for home in homes()) and not list(nodes.root.glob("cache*/**/.env"))


def test_a_submitted_job_runs_on_the_cluster_and_its_results_come_back(nodes, server, tmp_path):
    submit = [RAY, "job", "submit", f"--address={DASHBOARD}"]
    result = nodes.run(*submit, "--working-dir=.", "--", "discover", *words(server), "-o", "runs/toy", "iterations=5")
    assert result.returncode == 0, result.stdout + result.stderr
    fetched = nodes.run(*submit, "--", "sh", "-c", "tar -C ~/runs -cz toy | base64 | sed s/^/@/").stdout
    packed = base64.b64decode("".join(line[1:] for line in fetched.splitlines() if line.startswith("@")))
    with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
        archive.extractall(tmp_path, filter="data")
    assert Run(tmp_path / "toy").summary["best_score"] == 65
    result = nodes.run(*submit, "--working-dir=.", "--", "discover", "resume", "runs/toy", "iterations=7")
    assert "7 iterations" in result.stdout and len(server.calls) == 7, result.stdout


def test_a_node_that_is_large_enough_is_waited_for_but_not_for_ever(nodes):
    command = ["run", "seed.py", "evaluator.py", "evaluator.gpus=1", f"ray.address={HEAD}", "ray.wait_seconds=1"]
    result = nodes.run(*DISCOVER, *command)
    assert result.returncode == 2 and "Waiting up to" in result.stderr and "raise ray.wait_seconds" in result.stderr
