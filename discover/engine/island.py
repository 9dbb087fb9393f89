"""One island: a policy that picks parents, and operators that turn them into proposals."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from discover.engine.blueprint import Blueprint
from discover.engine.freezing import Freezable
from discover.engine.orders import Ask, Call, Found, Offer, Order, Receive, Tell
from discover.operators.advice import Advisor
from discover.operators.base import Draft, Operator, Request
from discover.prompts.order import ContextOrder
from discover.records import Failure, Job, Program, Question

PARENTS_TRIED = 20


class Island(Freezable):
    def __init__(self, blueprint: Blueprint, index: int) -> None:
        self._blueprint, self._index = blueprint, index
        self._rng, scope = blueprint.rng(index, "island"), blueprint.scope(index, "policy")
        self._prompts, self.policy = scope.prompts, blueprint.search.policy(scope)
        self._operators = blueprint.make_operators(index)
        self._advisor = Advisor(blueprint.advice_after) if blueprint.advice_after else None
        self._open: dict[int, tuple[Job, Operator]] = {}
        self._retries: dict[int, Job] = {}  # by the ticket that failed
        self._last, self._order = Job(None), ContextOrder()

    def apply(self, orders: Iterable[Order], first_open: int = 0) -> list[Offer]:
        """Tickets before `first_open` are only being replayed, and need no prompt."""
        offers = []
        for order in orders:
            match order:
                case Ask(ticket=ticket):
                    if isinstance(proposal := self._ask(order), Request):
                        proposal = replace(proposal, job=self._order.arranged(proposal.job))
                    if ticket >= first_open:
                        offers.append(Offer(ticket, self._index, self._worded(ticket, proposal)))
                case Tell(outcome=str(advice)) if self._advisor and advice:
                    self._advisor.advice = advice
                case Tell(outcome=Program() as child, retry=retry):
                    self._tell(child, retry)
                case Found(search=search):
                    self.policy = search.policy(self._blueprint.scope(self._index, "policy"))
                case Receive(programs=programs):
                    self._receive(programs)
        return offers

    def _ask(self, order: Ask) -> Draft | Request | None:
        """The last try is open to every operator."""
        retry = self._retries.pop(order.retry_of or 0, None)
        if order.retry_of and not retry:  # an earlier version wrote the journal, and this one chose otherwise
            retry = self._last
        for tries_left in reversed(range(PARENTS_TRIED)):
            job = self._last = retry or self._job(order.brief)
            if self._advisor and not retry and self._advisor.is_due():
                return Request("advice", job)
            if proposal := self._propose(order.ticket, job if tries_left else replace(job, operators=())):
                return proposal
        return None

    def _job(self, brief: Any) -> Job:
        job = brief if isinstance(brief, Job) else self.policy.ask(brief)
        advice = self._advisor.advice if self._advisor else ""
        return replace(job, advice=f"{job.advice}\n{advice}".strip()) if advice else job

    def _propose(self, ticket: int, job: Job) -> Draft | Request | None:
        weights = self._blueprint.weights
        # A weighted draw of the whole order, so that an operator with nothing to offer passes its turn on.
        names = [name for name in job.operators if name in self._operators]
        for name in names or sorted(weights, key=lambda name: self._rng.expovariate(weights[name])):
            if proposal := self._operators[name].propose(ticket, job):
                self._open[ticket] = job, self._operators[name]
                return proposal
        return None

    def _worded(self, ticket: int, proposal: Draft | Request | None) -> Draft | Call | Question | None:
        if not isinstance(proposal, Request):
            return proposal
        job, form = proposal.job, proposal.form
        messages = tuple(self._prompts.build(job, form, self._blueprint.rng(ticket, "wording")))
        if form == "advice":
            return Question(form, messages)
        parents = filter(None, (job.parent, job.mate if form == "merge" else None))
        draft = Draft.of(proposal.origin or job.origin or form, tuple(parents), job.parent.files if job.parent else {})
        return Call(draft, messages, job.model, job.temperature)

    def _tell(self, child: Program, retry: bool) -> None:
        self.policy.tell(child)
        if self._advisor:
            self._advisor.observe(child)
        if child.id in self._open:  # unless an earlier version, which chose otherwise, wrote the journal
            job, operator = self._open.pop(child.id)
            operator.tell(child)
            if retry:
                self._retries[child.id] = replace(job, failures=(*job.failures, _failure(child)))

    def _receive(self, programs: Iterable[Program]) -> None:
        for program in programs:
            self.policy.receive(program)
            if self._advisor:
                self._advisor.observe(program)


def _failure(child: Program) -> Failure:
    artifacts = (f"{name}: {text}" for name, text in child.evaluation.artifacts.items())
    return Failure("\n".join([child.evaluation.feedback, *artifacts]), child.files)
