"""Journals that are made up, and dashboards to show them."""

import contextlib
import http.client
import json
import re
import subprocess
from dataclasses import replace
from pathlib import Path

from discover.dashboard.address import open_door
from discover.dashboard.server import serving
from discover.dashboard.viewed import Viewed
from discover.engine.background import wait
from discover.records import Message, Reply, Usage
from discover.store.events import Asked, Migrated, Noted, Recorded, Replied, Started, Stopped
from discover.store.folder import RunFolder
from discover.task import Record
from support import program
from support.runs import DISCOVER, fresh_environment

MARKUP = '<script>window.ran = 1</script><img src=x onerror="window.ran = 1"><a href="/away">go</a>'


def write_run(path, events, **started):
    folder = RunFolder(Path(path))
    folder.create(replace(Started("toy", "program.py", "islands", ("toy",), {}), **started))
    append(folder, *events)
    return folder


def append(folder, *events):
    with contextlib.closing(folder.lock()) as journal:
        for event in events:
            journal.append(event)


def family(path, text="plain", **started):
    """0 ─ 1 ─ 2 (tuned) ─ 4, and 0 ─ 3 (failed), 5 (which merges 1 in). `text` is wherever a run has text."""

    def child(id, score, parents, size=0, **more):
        metrics = {"combined_score": score, text: size, "speed": id} if score else {}
        made = program(id, score, f"x = {id}\n# {text}\n", parents=parents, metrics=metrics, **more)
        return replace(made, files=made.files | {f"lib/{text}.txt": text})

    def call(ticket, origin):
        return Replied(1, ticket, 0, (Message("user", f"Asked {text}"),), Reply(text, f"Said {text}", USAGE), origin)

    seed = child(0, 1.0, (), 9, origin="seed", island=None)
    first = child(1, 2.0, [seed], 5, origin=text)
    tuned = child(2, 3.0, [first], 7, origin="tune")
    failed = child(3, None, [seed], feedback=f"Traceback\nError 12: {text}", island=1)
    best = child(4, 5.0, [tuned], 8, artifacts={text: text}, island=1)
    merged = child(5, 1.5, [seed, first], 6, origin="merge", island=1)
    events = [
        *(Recorded(0, seed), Asked(0, 1), call(1, text), Recorded(1, first), Recorded(2, tuned)),
        *(Migrated(2, 0, 1, (2,)), Noted(2, "strategy", f"{text}\nthe code"), call(None, text)),
        *(call(3, "diff"), Recorded(3, failed), call(4, "diff"), Recorded(4, best), Recorded(5, merged)),
        Stopped(6, "iterations"),
    ]
    usual = {"task": text, "objectives": {text: -1, "combined_score": 1}, "record": Record(text, 6, 6, text)}
    return write_run(path, events, **usual | started)


USAGE = Usage(100, 0, 10, 0.25)


class Client:
    def __init__(self, url):
        self.url = url
        self.port, self.token = re.fullmatch(r"http://127\.0\.0\.1:(\d+)/#token=(.+)", url).groups()

    def request(self, method, path, body=None, **headers):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", int(self.port), timeout=120)) as connection:
            headers = {"Authorization": f"Bearer {self.token}"} | headers
            connection.request(method, path, body, {name: value for name, value in headers.items() if value})
            response = connection.getresponse()
            return response.status, response.read(), response.headers

    def __call__(self, view, status=200, **query):
        found, body, headers = self.request("POST", f"/api/0/{view}", json.dumps(query))
        assert found == status, body
        return json.loads(body) if headers["Content-Type"] == "application/json" else body

    def state(self):
        while (state := self("state"))["read"] < 1:
            pass
        return state

    def refusal(self, view, **query):
        return self(view, 400, **query).decode()


@contextlib.contextmanager
def showing(folder, **options):
    """In this process."""
    stack, door = contextlib.AsyncExitStack(), open_door("127.0.0.1", 0)
    wait(stack.enter_async_context(serving([Viewed(folder, **options)], door)))
    try:
        (client := Client(door.url)).state()
        yield client
    finally:
        wait(stack.aclose())


@contextlib.contextmanager
def command(*words, **options):
    """Yields the process, and a client of the dashboard that it names."""
    options = {"stderr": subprocess.PIPE, "text": True, "env": fresh_environment()} | options
    with subprocess.Popen([*DISCOVER, *map(str, words)], **options) as process:
        try:
            line = next(line for line in process.stderr if line.startswith("Dashboard"))
            yield process, Client(line.split()[-1])
        finally:
            process.terminate()
            process.communicate()
