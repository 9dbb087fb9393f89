"""One random mutation of the parent: of its syntax tree if it is Python, or of its tokens."""

from discover.operators import tokens, trees
from discover.operators.base import BlindEdit
from discover.records import Job, Program

ANY_LANGUAGE: tuple[tokens.Mutation, ...] = (tokens.swap_token, tokens.nudge_number, tokens.move_line)
PYTHON: tuple[tokens.Mutation, ...] = (
    tokens.swap_token,
    tokens.nudge_number,
    trees.swap_operands,
    trees.drop_operand,
    trees.add_coefficient,
    trees.delete_statement,
    trees.swap_statements,
)


class Mutate(BlindEdit):
    origin = "mutate"

    def parents(self, job: Job) -> tuple[Program, ...]:
        return (job.parent,) if job.parent else ()

    def change(self, *programs: str) -> str | None:
        mutations = PYTHON if self.entry.endswith(".py") else ANY_LANGUAGE
        children = (
            mutation(programs[0], self.entry, self.rng) for mutation in self.rng.sample(mutations, len(mutations))
        )
        return next(filter(None, children), None)
