"""Plain classes as Ray actors. Starting one costs a second, so those of a finished run serve the next."""

import functools
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import ray

# Task events feed only Ray's dashboard, and cost CPU on every call.
remote: Any = functools.partial(ray.remote, enable_task_events=False)


def _restart(self: Any, *arguments: Any) -> None:
    vars(self).clear()
    self.__init__(*arguments)


@functools.cache
def _actor_class(kind: type) -> Any:
    """Actors reserve no CPU: they mostly wait, and would crowd out evaluations."""
    return remote(num_cpus=0)(type(kind.__name__, (kind,), {"restart": _restart}))


class Actors:
    def __init__(self) -> None:
        self._spare: dict[type, list[Any]] = defaultdict(list)

    def take(self, kind: type, *arguments: Any) -> Any:
        try:
            actor = self._spare[kind].pop()
        except IndexError:
            return _actor_class(kind).remote(*arguments)
        actor.restart.remote(*arguments)
        return actor

    def give_back(self, kind: type, actors: Iterable[Any]) -> None:
        self._spare[kind] += actors

    def dismiss(self, actors: Iterable[Any] = ()) -> None:
        """With the spare ones, which whatever ended these may have ended too."""
        spare, self._spare = self._spare, defaultdict(list)
        for actor in (*actors, *(actor for kind in spare.values() for actor in kind)):
            ray.kill(actor)
