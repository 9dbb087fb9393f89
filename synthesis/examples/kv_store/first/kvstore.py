"""A dict for lookups, sorted keys for scans, and a log that is written at each sync."""

from bisect import bisect_left, insort

from changelog import ChangeLog


class Store:
    def __init__(self, folder):
        self._log = ChangeLog(folder)
        self._data, self._dirty = {}, {}
        for changes in self._log.replay():
            self._data.update(changes)
        self._keys = sorted(self._data)
        self.get = self._data.get

    def put(self, key, value):
        if key not in self._data:
            insort(self._keys, key)
        self._data[key] = self._dirty[key] = value

    def delete(self, key):
        if self._data.pop(key, None) is None:
            return False
        del self._keys[bisect_left(self._keys, key)]
        self._dirty.pop(key, None)
        return True

    def scan(self, start, limit):
        first, data = bisect_left(self._keys, start), self._data
        return [(key, data[key]) for key in self._keys[first : first + limit]]

    def sync(self):
        if self._dirty:
            self._log.append(self._dirty)
            self._dirty = {}
