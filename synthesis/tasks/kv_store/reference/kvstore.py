"""A dict, and a log of its changes. A scan looks at every key."""

import heapq
import json
from pathlib import Path


class Store:
    def __init__(self, folder):
        self._data = {}
        self._log = Path(folder, "log").open("a+b")  # noqa: SIM115
        self._log.seek(0)
        whole = self._log.read().rpartition(b"\n")  # a kill may have torn the last line
        self._log.truncate(len(whole[0]) + len(whole[1]))
        for key, value in map(json.loads, whole[0].splitlines()):
            self._apply(key, value)

    def _apply(self, key, value):
        if value is None:
            self._data.pop(key, None)
        else:
            self._data[key] = value

    def _change(self, key, value):
        self._log.write(json.dumps([key, value]).encode() + b"\n")
        self._apply(key, value)

    def put(self, key, value):
        self._change(key, value)

    def get(self, key):
        return self._data.get(key)

    def delete(self, key):
        present = key in self._data
        self._change(key, None)
        return present

    def scan(self, start, limit):
        keys = heapq.nsmallest(limit, (key for key in self._data if key >= start))
        return [(key, self._data[key]) for key in keys]

    def sync(self):
        self._log.flush()
