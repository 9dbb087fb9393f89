"""A file of records, each with its length in front. A record that a kill has torn is dropped whole."""

import marshal
from pathlib import Path

HEADER = 8


class ChangeLog:
    def __init__(self, folder):
        self._file = Path(folder, "changes").open("a+b")  # noqa: SIM115

    def replay(self):
        self._file.seek(0)
        data, place = self._file.read(), 0
        while (end := place + HEADER + int.from_bytes(data[place : place + HEADER])) <= len(data):
            yield marshal.loads(data[place + HEADER : end])
            place = end
        self._file.truncate(place)

    def append(self, changes):
        record = marshal.dumps(changes)
        self._file.write(len(record).to_bytes(HEADER) + record)
        self._file.flush()
