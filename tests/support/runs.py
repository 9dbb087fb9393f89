"""Start the product as a user would, and read what it leaves."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from discover.store.events import Recorded, Replied
from discover.store.journal import read_journal

DISCOVER = (sys.executable, "-m", "discover")
UNSHARE = ("unshare", "--map-root-user")
OFFLINE = (*UNSHARE, "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh")  # only loopback exists


class Run:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.summary = json.loads((self.folder / "summary.json").read_text())
        self.events = list(read_journal(self.folder / "journal.jsonl"))
        self.programs = [event.program for event in self.events if isinstance(event, Recorded)]
        self.replies = [event for event in self.events if isinstance(event, Replied)]
        self.statuses = [program.evaluation.status for program in self.programs if program.origin != "seed"]

    @property
    def course(self):
        """What the search did, without its timings."""
        return [(p.id, p.island, p.parents, p.model, p.files, p.evaluation.status, p.score) for p in self.programs]

    def files_holding(self, text):
        return [path for path in self.folder.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


def fresh_environment():
    """Without the settings of the Ray that the tests share, or the switches that the product must set itself."""
    return {name: value for name, value in os.environ.items() if not name.startswith(("RAY_", "LITELLM_", "WANDB_"))}


def need(condition, what):
    if not condition:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def need_tools(*names):
    for name in names:
        need(shutil.which(name), name)


def need_namespaces():
    need_tools("unshare", "ip")
    need(subprocess.run([*OFFLINE, "true"], check=False).returncode == 0, "namespaces")


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return result


def signal_all(pid, number):
    for process in (root := psutil.Process(pid), *root.children(recursive=True)):
        with contextlib.suppress(psutil.NoSuchProcess):
            process.send_signal(number)


def alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
