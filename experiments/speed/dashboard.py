"""How soon `discover view` paints a long run: dashboard.py [PROGRAMS]. It needs `chromium`, and 0.7 GB of disk.

The journal is made up: programs of 6 KB with random scores, a tenth of them with a prompt and a reply.
"""

import contextlib
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from playwright.sync_api import Browser, Page, sync_playwright
from task import program

from discover.records import Evaluation, Message, Program, Reply, Status, Usage
from discover.store.events import Asked, Migrated, Recorded, Replied, Started, Stopped
from discover.store.journal import Journal

REPEATS = 3
VIEWS = ("progress", "lineage", "islands", "grid", "front", "spending", "program")
STAGES = {"paint": "#progress :is(.sketch, .point)", "interactive": "#progress .point"}
# Seconds from navigation to the frame after the one that holds the element.
PAINTED = """(element) => new Promise((done) => (function look() {
  requestAnimationFrame(document.querySelector(element) ? () => done(performance.now() / 1000) : look);
})())"""


def write_journal(path: Path, programs: int) -> None:
    rng, text = random.Random(0), program()
    with contextlib.closing(Journal(path)) as journal:
        journal.append(Started("made-up", "program.py", "islands", ("stand-in",), {}))
        for id in range(programs):
            score = (id / programs) ** 0.3 - rng.expovariate(8) if rng.random() < 0.85 else None
            metrics = {"combined_score": score, "size": rng.random()}
            evaluation = Evaluation(Status.ERROR if score is None else Status.OK, score, metrics)
            origin, parents = "tune" if id % 10 else "diff", (int(id * rng.uniform(0.9, 1)),) if id else ()
            journal.append(Asked(id, id))
            if origin == "diff":
                reply = Reply("stand-in", "An edit.", Usage(2000, 0, 100, 0.001))
                journal.append(Replied(id, id, id % 4, (Message("user", text),), reply, origin, parents))
            files = {"program.py": f"# {id}{text}"}
            journal.append(Recorded(id, Program(id, files, evaluation, origin, parents, id % 4)))
            if id % 50 == 49:
                journal.append(Migrated(id, id % 4, (id + 1) % 4, (id,)))
        journal.append(Stopped(programs, "iterations"))


def cpu_seconds() -> dict[int, float]:
    """Of the browser's processes and the viewer, by id."""
    used = {}
    for child in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            used[child.pid] = sum(child.cpu_times()[:2])
    return used


def window(browser: Browser) -> Page:
    """Of a new profile, so that nothing is cached, and with its own start behind it."""
    page = browser.new_page(viewport={"width": 1500, "height": 900})
    page.wait_for_timeout(3000)
    return page


def paint(page: Page, url: str, name: str) -> dict[str, float]:
    before = cpu_seconds()
    page.goto(url, wait_until="commit")
    figures = {}
    for stage, element in STAGES.items():
        figures[f"{name}_{stage}_s"] = page.evaluate(PAINTED, element)
        figures[f"{name}_{stage}_cpu_s"] = sum(used - before.get(pid, 0) for pid, used in cpu_seconds().items())
    return figures


def measure(browser: Browser, folder: str) -> dict[str, float]:
    page, began = window(browser), time.monotonic()
    words = [sys.executable, "-m", "discover", "view", folder, "--port", "0"]
    with psutil.Popen(words, stderr=subprocess.PIPE, text=True) as viewer:
        try:
            url = viewer.stderr.readline().split()[-1]
            figures = {"url_s": time.monotonic() - began}
            first = paint(page, url, "reading")
            page.locator("#status", has_text="stopped").wait_for(timeout=600_000)
            figures |= {"all_read_s": time.monotonic() - began, "viewer_cpu_s": sum(viewer.cpu_times()[:2])}
            page.close()
            later = paint(page := window(browser), url, "read")
            root, _, token = url.partition("#token=")
            headers = {"Authorization": f"Bearer {token}"}
            page.goto("about:blank")
            for view in VIEWS:
                began = time.monotonic()
                assert page.request.post(f"{root}api/0/{view}", data={"id": 1}, headers=headers).ok
                figures["slowest_view_s"] = max(figures.get("slowest_view_s", 0), time.monotonic() - began)
            page.close()
            return figures | first | later | {"memory_mb": viewer.memory_info().rss / 2**20}
        finally:
            viewer.terminate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        write_journal(Path(folder, "journal.jsonl"), int(sys.argv[1]) if sys.argv[1:] else 100_000)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        runs = [measure(browser, folder) for _ in range(REPEATS)]
    for name in runs[0]:
        values = [run[name] for run in runs]
        print(f"{name:28}median {statistics.median(values):.3g}, from {min(values):.3g} to {max(values):.3g}")
