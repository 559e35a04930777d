"""Asks every question of a plan that the log does not answer."""

from __future__ import annotations

import hashlib
import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from threading import Event
from typing import Any, NamedTuple

import polars as pl

from ppa_arrays.progress import begin, tracked
from ppa_lang.study.asking.endpoint import Endpoint
from ppa_lang.study.asking.log import ReplyLog
from ppa_lang.study.asking.plans import Plan
from ppa_lang.study.asking.questionnaire import given_text
from ppa_lang.study.asking.replies import UnreadableError, read_reply


@dataclass(frozen=True)
class Elicitation:
    estimates: pl.DataFrame
    """A dump. An unanswered question has rows with no value."""
    answers: int
    """Questions × samples."""
    pending: int
    """How many of those the log had not settled at the start."""
    requests: int
    unanswered: dict[str, int]
    """By the fault of the last reply."""


class _Outcome(NamedTuple):
    values: tuple[float, ...] | None
    fault: str = ""


class Interviewer:
    def __init__(self, plan: Plan, endpoint: Endpoint, log: ReplyLog, attempts: int) -> None:
        self.plan, self.endpoint, self.log, self.attempts = plan, endpoint, log, attempts
        self.prompts: list[str] = plan.prompts["prompt"].to_list()
        self._setup = [endpoint.url, endpoint.model, endpoint.settings, endpoint.structured]
        self._stopped = Event()

    def run(self, samples: int, concurrency: int, dry_run: bool) -> Elicitation:
        jobs = [(index, sample) for sample in range(1, samples + 1) for index in range(len(self.prompts))]
        outcomes, logged = {job: self._answer(*job, may_ask=False) for job in jobs}, len(self.log.replies)
        pending = [job for job, outcome in outcomes.items() if outcome is None]
        if pending and not dry_run:
            begin("Asking")
            self.log.prepare()
            # The first goes alone, so that a bad key or model costs one request.
            outcomes[pending[0]] = self._answer(*pending[0])
            with ThreadPoolExecutor(concurrency) as pool:
                try:
                    futures = [(job, pool.submit(self._answer, *job)) for job in pending[1:]]
                    for job, future in tracked(futures):
                        outcomes[job] = future.result()
                finally:
                    self._stopped.set()
        frames = []
        for sample in range(1, samples + 1):
            values: list[float | None] = []
            for index, question in enumerate(self.plan.questions):
                outcome = outcomes[index, sample]
                values += outcome.values if outcome and outcome.values else [None] * len(question.keys)
            frames.append(self.plan.dump(values).with_columns(sample=sample))
        faults = Counter(outcome.fault for outcome in outcomes.values() if outcome and outcome.fault)
        return Elicitation(
            pl.concat(frames), len(jobs), len(pending), len(self.log.replies) - logged, dict(faults.most_common())
        )

    def _answer(self, index: int, sample: int, may_ask: bool = True) -> _Outcome | None:
        """None if it would take a request that may not be made."""
        question, prompt, schema, fault = self.plan.questions[index], self.prompts[index], self._schema(index), ""
        for attempt in range(1, self.attempts + 1):
            about = {"target": question.name, "given": given_text(question.given), "sample": sample, "attempt": attempt}
            key = hashlib.sha256(
                json.dumps([self._setup, prompt, schema, question.outcomes, about]).encode()
            ).hexdigest()
            if key not in self.log.replies:
                if not may_ask or self._stopped.is_set():
                    return None
                try:
                    reply = self.endpoint.ask(prompt, schema)
                    self.log.add(
                        key, reply, {"model": self.endpoint.model, **self.endpoint.settings, **about, "prompt": prompt}
                    )
                except BaseException:
                    self._stopped.set()
                    raise
            try:
                return _Outcome(read_reply(*self.log.replies[key], question, prompt))
            except UnreadableError as error:
                fault = str(error)
        return _Outcome(None, fault)

    def _schema(self, index: int) -> dict[str, Any]:
        properties = {"reasoning": {"type": "string"}} if self.plan.prompter.reasons else {}
        properties |= {key: {"type": "number"} for key in self.plan.questions[index].keys}
        return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}
