"""Every answer that a study wants, and what the log has for it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from ppa_lang.errors import ReplyError
from ppa_lang.study.asking.completions import BLOCKED, Reply
from ppa_lang.study.asking.log import ReplyLog
from ppa_lang.study.asking.plans import Planned
from ppa_lang.study.asking.replies import read_letters, read_reply
from ppa_lang.study.asking.requests import Request, Respondent


@dataclass(frozen=True)
class Job:
    """One sample of one model's answer to one question."""

    model: str
    index: int
    sample: int
    respondent: Respondent = field(compare=False)


class Answer(NamedTuple):
    figures: dict[str, float]
    """By outcome. Empty if no reply could be read."""
    fault: str = ""
    """That of the last reply."""
    mass: float | None = None
    """What the options' letters had of the probability of the first word."""


class Ledger:
    def __init__(
        self, plan: Planned, respondents: Sequence[Respondent], log: ReplyLog, samples: int, attempts: int
    ) -> None:
        self.plan, self.respondents, self.log, self.samples, self.attempts = plan, respondents, log, samples, attempts

    def jobs(self) -> list[Job]:
        """Sample by sample, with the models side by side, so that a study that stops early can still compare them."""
        return [
            Job(each.model, index, sample, each)
            for sample in range(1, self.samples + 1)
            for index in range(len(self.plan))
            for each in self.respondents
        ]

    def pending(self) -> list[Job]:
        return [job for job in self.jobs() if isinstance(self.state(job), Request)]

    def request(self, job: Job, attempt: int) -> Request:
        return Request(job.respondent, self.plan.prompt(job.index, job.sample), job.sample, attempt)

    def state(self, job: Job) -> Answer | Request:
        """Its answer, or the request to make next. A reply that is logged counts even past the last attempt."""
        answer, attempt = Answer({}), 1
        while (reply := self.log.replies.get((request := self.request(job, attempt)).key)) is not None:
            answer, attempt = _answer(request, reply), attempt + 1
            # A filter, and the probabilities of tokens, would come out the same again.
            if answer.figures or reply.finish == BLOCKED or request.prompt.by_letter:
                return answer
        return answer if attempt > self.attempts else request

    def charged(self) -> Iterator[tuple[Request, Reply]]:
        """Every reply in the log that this study has paid for."""
        for job in self.jobs() if self.log.replies or self.log.failures else ():
            for request in (self.request(job, attempt) for attempt in count(1)):
                yield from ((request, each) for each in self.log.failures.get(request.key, ()))
                if request.key not in self.log.replies:
                    break
                yield request, self.log.replies[request.key]


def _answer(request: Request, reply: Reply) -> Answer:
    question, mass = request.prompt.question, None
    try:
        if request.prompt.by_letter:
            values, mass = read_letters(reply, question)
        else:
            values = read_reply(reply.text, reply.finish, question.form, request.prompt.text)
    except ReplyError as error:
        return Answer({}, str(error))
    return Answer(dict(zip(question.outcomes, values)), mass=mass)
