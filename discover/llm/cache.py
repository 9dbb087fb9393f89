"""Replies kept on disk, a file to each, so that a run that repeats an earlier one pays nothing."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from discover.caches import keep
from discover.llm.models import Model
from discover.records import Message, Reply
from discover.text import digest

_REPLY = TypeAdapter(Reply)

log = logging.getLogger(__name__)


class ReplyCache:
    def __init__(self, folder: Path) -> None:
        self._folder, self._writable = folder, True

    def place(self, draw: str, model: Model, messages: Sequence[Message], temperature: float | None) -> Path:
        """`draw` names one call of one seed's run, so that no other gets the same sample."""
        key = digest([draw, model.name, model.api_base, model.params, temperature, [*map(vars, messages)]])
        return self._folder / key[:2] / f"{key}.json"

    def get(self, place: Path) -> Reply | None:
        try:
            return replace(_REPLY.validate_json(place.read_bytes()), reused=True)
        except OSError, ValidationError:
            return None

    def put(self, place: Path, reply: Reply) -> None:
        """A failure must not cost the run its reply."""
        if not self._writable:
            return
        try:
            keep(self._folder, place, _REPLY.dump_json(reply))
        except OSError as error:
            self._writable = False
            log.warning("No more replies are cached, because %s cannot be written: %s.", self._folder, error.strerror)
