"""Asks every question that the log does not settle, several at a time."""

import threading
import time
from collections import deque
from collections.abc import Sequence
from contextvars import copy_context

from ppa_arrays.progress import begin, tracked
from ppa_lang.audience import option
from ppa_lang.errors import EndpointError
from ppa_lang.study.asking.caller import Caller, Pace, stopped_by
from ppa_lang.study.asking.completions import ERROR, Reply
from ppa_lang.study.asking.costs import Budget
from ppa_lang.study.asking.endpoint import Endpoint
from ppa_lang.study.asking.ledger import Job, Ledger
from ppa_lang.study.asking.requests import Request
from ppa_lang.text import counted

_GRACE = 3.0
"""Seconds for which an interrupted run waits for the replies in flight, which are paid for."""


class Interviewer:
    def __init__(self, ledger: Ledger, endpoint: Endpoint, per_minute: float | None, budget: Budget) -> None:
        self._ledger, self._budget, self._pace = ledger, budget, Pace(per_minute)
        self._callers = {each.model: Caller(endpoint, self._pace) for each in ledger.respondents}
        self._errors: list[BaseException] = []
        self._failures: list[EndpointError] = []
        self._ended, self._tried = threading.Semaphore(0), set[Job]()
        self.unstructured = 0
        """How many replies came without the structured output that was asked for."""

    def run(self, jobs: Sequence[Job], concurrency: int) -> None:
        """Raises `EndpointError` if a job is left that a later run could settle."""
        begin("Asking")
        for request, reply in self._ledger.charged():
            self._budget.charge(request, reply)
        # Each model's first reply comes alone, so that a bad key or name costs one request.
        for model, caller in self._callers.items():
            own = (job for job in jobs if job.model == model)
            while not caller.has_replied and not self._pace.stopped.is_set() and (job := next(own, None)):
                self._work_through([job], 1)
        self._work_through([job for job in jobs if job not in self._tried], concurrency)
        if self._errors:
            raise self._errors[0]
        if self._failures:
            raise EndpointError(
                f"{counted(len(self._failures), 'request')} failed. The last was to {self._failures[-1]}"
            )

    def _work_through(self, jobs: Sequence[Job], concurrency: int) -> None:
        """The threads are daemons, so that a hung request cannot keep an interrupted program alive."""
        waiting = deque(jobs)
        threads = [
            threading.Thread(target=self._work, args=[waiting], daemon=True, context=copy_context())
            for _ in jobs[:concurrency]
        ]
        try:
            for thread in threads:
                thread.start()
            for _ in tracked(jobs):
                while not self._ended.acquire(timeout=0.2):
                    continue
        except BaseException:
            self._pace.stopped.set()
            deadline = time.monotonic() + _GRACE
            for thread in filter(threading.Thread.is_alive, threads):
                thread.join(max(deadline - time.monotonic(), 0))
            raise

    def _work(self, waiting: deque[Job]) -> None:
        while True:
            try:
                job = waiting.popleft()
            except IndexError:
                return
            try:
                self._settle(job)
            except BaseException as error:
                self._stop(error)
            self._ended.release()

    def _settle(self, job: Job) -> None:
        self._tried.add(job)
        while not self._pace.stopped.is_set() and isinstance(request := self._ledger.state(job), Request):
            if not self._ask(request):
                return

    def _ask(self, request: Request) -> bool:
        """Returns whether a reply was logged."""

        def keep(reply: Reply, is_unstructured: bool) -> bool:
            self._ledger.log.add(request.key, reply, request.about | ({"structured": False} if is_unstructured else {}))
            self._budget.charge(request, reply)
            self.unstructured += is_unstructured and reply.finish != ERROR
            return not self._budget.is_overdrawn

        if (set_aside := self._budget.set_aside(request)) is None:
            advice = f"That could pass the {option('budget')}. Raise it, and the same command goes on."
            raise EndpointError(f"{self._budget.shortfall(request)}. {advice}")
        try:
            if fault := self._callers[request.respondent.model].reply(request, keep):
                self._failures.append(stopped_by(fault, request))
        finally:
            self._budget.give_back(set_aside)
        return request.key in self._ledger.log.replies or self._budget.is_overdrawn

    def _stop(self, error: BaseException) -> None:
        self._errors.append(error)
        self._pace.stopped.set()
