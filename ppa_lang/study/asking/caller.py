"""Gets one model's replies from a server that may be busy, down, or particular about a request's form."""

import random
import re
import threading
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

from ppa_lang.audience import either, option
from ppa_lang.errors import EndpointError
from ppa_lang.study.asking.completions import BLOCKED, ERROR, Cause, Fault, Reply
from ppa_lang.study.asking.endpoint import Endpoint
from ppa_lang.study.asking.requests import Request, with_the_newer_limit
from ppa_lang.text import printable, shown

_RETRIES = {Cause.PASSING: 6, Cause.TIMEOUT: 2, Cause.REQUEST: 0}
_FEWER_RETRIES = 2
"""For a server that has never been reached, or whose last request failed."""
_FIRST_WAIT, _LONGEST_WAIT = 0.5, 60.0
_PATIENCE = 900.0
"""Seconds for which a server may answer nothing but that it is asked too often."""
_FAILURES_IN_A_ROW = 3
"""Fewer may be the fault of their own prompts, so the run goes on."""
_OF_THE_FORMAT = re.compile(r"response.format|json.schema|structured.output|guided.(json|decoding)|grammar", re.I)
_NOT_OFFERED = re.compile(r"support|unknown|unrecogni|unavailable|not (avail|implem|permit|allow|enabl)|must be", re.I)


class Pace:
    """When the next request to the server may start."""

    def __init__(self, per_minute: float | None) -> None:
        self._gap, self._next, self._lock = 60 / per_minute if per_minute else 0.0, 0.0, threading.Lock()
        self.stopped = threading.Event()

    def wait(self) -> bool:
        """False if the run stops first."""
        while not self.stopped.is_set():
            with self._lock:
                if (early := self._next - time.monotonic()) <= 0:
                    self._next = time.monotonic() + self._gap
                    return True
            self.stopped.wait(early)
        return False

    def pause(self, seconds: float) -> None:
        with self._lock:
            self._next = max(self._next, time.monotonic() + seconds)


class Caller:
    def __init__(self, endpoint: Endpoint, pace: Pace) -> None:
        self._endpoint, self._pace = endpoint, pace
        self.has_replied = self._took_the_format = self._lacks_the_format = self._wants_newer_limit = False
        self._failures_in_a_row, self._last_reply = 0, time.monotonic()

    def reply(self, request: Request, keep: Callable[[Reply, bool], bool]) -> Fault | None:
        """Hands every reply, whole or not, to `keep`, with whether it lacked the structured output that was asked for.

        That says whether there is room for another. Returns the fault if this request fails, and raises
        `EndpointError` if all will.
        """
        tries, is_plain = Counter[Cause](), False
        while self._pace.wait():
            body = self._adapted(request.body(), is_plain or self._lacks_the_format)
            found, asked_wait = self._endpoint.send(body)
            was_plain = "response_format" in request.body() and "response_format" not in body
            if isinstance(found, Reply) and request.prompt.by_letter and _lacks_logprobs(found):
                keep(found._replace(finish=ERROR), was_plain)
                model = shown(body["model"])
                advice = f"Leave out {option('method', 'logprobs')}."
                raise EndpointError(f"the server gave no logprobs for {model}. {advice}")
            if isinstance(found, Reply):
                keep(found, was_plain)
                self.has_replied, self._failures_in_a_row, self._last_reply = True, 0, time.monotonic()
                self._took_the_format |= "response_format" in body and found.finish != BLOCKED
                return None
            if found.partial and not keep(found.partial, was_plain):
                return None
            if "max_tokens" in body and found.cause is Cause.REQUEST and "max_completion_tokens" in found.message:
                self._wants_newer_limit = True
            elif "response_format" in body and self._refuses_the_format(found):
                is_plain = True
            elif not self._waited(found, tries, asked_wait, request):
                return found
        return None

    def _adapted(self, body: dict[str, Any], is_plain: bool) -> dict[str, Any]:
        body = {name: value for name, value in body.items() if not (is_plain and name == "response_format")}
        return with_the_newer_limit(body) if self._wants_newer_limit else body

    def _refuses_the_format(self, fault: Fault) -> bool:
        """It is left out of later requests too only if the server says that it has none."""
        if fault.status not in (400, 422, 500, 501) or fault.partial or not _OF_THE_FORMAT.search(fault.message):
            return False
        self._lacks_the_format |= not self._took_the_format and bool(_NOT_OFFERED.search(fault.message))
        return True

    def _waited(self, fault: Fault, tries: Counter[Cause], asked_wait: float | None, request: Request) -> bool:
        """Whether to try again, after waiting for as long as that takes."""
        if fault.cause is Cause.ACCOUNT:
            raise stopped_by(fault, request)
        tries[fault.cause] += 1
        backoff = min(_FIRST_WAIT * 2 ** min(tries[fault.cause] - 1, 16), _LONGEST_WAIT) * random.uniform(0.75, 1)
        wait = backoff if asked_wait is None else asked_wait
        if fault.cause is Cause.RATE_LIMIT:
            if time.monotonic() + wait - self._last_reply > _PATIENCE:
                raise stopped_by(fault, request)
            self._pace.pause(max(wait, backoff / 10))
            return True
        is_unreached = fault.status is None and not self.has_replied
        retries = _RETRIES[fault.cause]
        if tries[fault.cause] <= (min(retries, _FEWER_RETRIES) if is_unreached or self._failures_in_a_row else retries):
            self._pace.stopped.wait(min(wait, _LONGEST_WAIT))
            return True
        self._failures_in_a_row += 1
        if self._failures_in_a_row >= _FAILURES_IN_A_ROW or (is_unreached and fault.cause is Cause.PASSING):
            raise stopped_by(fault, request)
        return False


def _lacks_logprobs(reply: Reply) -> bool:
    return reply.logprobs is None and bool(reply.text) and reply.finish not in (BLOCKED, "refusal")


def stopped_by(fault: Fault, request: Request) -> EndpointError:
    model = shown(request.respondent.model)
    advice = {
        401: "Put the key in OPENAI_API_KEY for OpenAI; for another server, name its variable with "
        f"{option('key_env')}.",
        404: f"Does it have the model {model}, and does {option('base_url')} end as it should, often in /v1?",
    }
    if "top_logprobs" in fault.message:
        fewer = '{"top_logprobs": 5}'
        example = either(shell=f"--extra-body '{fewer}'", python=f"`extra_body={fewer}`")
        advice[400] = f"If it gives fewer, ask for so many, as in {example}."
    cause = printable(f"{model}: {fault.message.rstrip('.')}. {advice.get(fault.status or 0, '')}".strip())
    return EndpointError(f"{cause}\nThe replies so far are in the log: the same command goes on from there.")
