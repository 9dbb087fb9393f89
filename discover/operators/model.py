"""Ask a model for SEARCH/REPLACE edits, for the whole program, or for a merge of two."""

from discover.operators.base import Operator, Request
from discover.records import Job


class ModelEdit(Operator):
    def __init__(self, form: str) -> None:
        self._form = form

    def propose(self, ticket: int, job: Job) -> Request | None:
        if self._form == "merge":
            return Request("merge", job) if job.parent and job.mate else None
        return Request(self._form if job.parent else "rewrite", job)
