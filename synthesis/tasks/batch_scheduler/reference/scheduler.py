"""First come, first served. A request is admitted once the cache has room for its longest output."""

from collections import deque


class Scheduler:
    def __init__(self, batch_tokens, cache_tokens):
        self._batch_tokens, self._free = batch_tokens, cache_tokens
        self._waiting, self._unread, self._reserved = deque(), {}, {}

    def step(self, now, arrived, finished):
        self._waiting += arrived
        for id in finished:
            self._free += self._reserved.pop(id)
            del self._unread[id]
        while self._waiting and (need := self._waiting[0]["prompt"] + self._waiting[0]["max_output"]) <= self._free:
            request = self._waiting.popleft()
            self._unread[request["id"]], self._reserved[request["id"]] = request["prompt"], need
            self._free -= need
        batch, room = {}, self._batch_tokens
        for id, unread in self._unread.items():
            if room:
                batch[id] = min(unread or 1, room)
                self._unread[id] = max(unread - batch[id], 0)
                room -= batch[id]
        return batch, []
