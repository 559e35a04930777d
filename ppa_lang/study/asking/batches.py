"""Requests as an OpenAI batch file, and replies from a batch or any harness into the log."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ppa_lang import limits
from ppa_lang.audience import either, option
from ppa_lang.errors import FileError, LimitError
from ppa_lang.study.asking.completions import ERROR, Fault, Reply, read_response, text_of
from ppa_lang.study.asking.ledger import Job, Ledger
from ppa_lang.study.asking.requests import Request, with_the_newer_limit
from ppa_lang.text import StrPath, decode, file_label, printable, read_bytes, shown

_CUSTOM_ID = re.compile(r"([0-9a-f]{16})-([1-9]\d{0,6})-([1-9]\d{0,2})-([0-9a-f]{16})")
_SAME_OPTIONS = "Give `ingest` the spec and the options that `plan` had."

Record = tuple[str, Any]
"""A line's place, and its JSON."""


def batch_lines(ledger: Ledger) -> list[dict[str, Any]]:
    """One for each answer that the log does not settle. Its id holds the start of its key, so that a mix-up shows."""
    requests = [each for each in map(ledger.state, ledger.jobs()) if isinstance(each, Request)]
    is_openai = ledger.respondents[0].url == "https://api.openai.com/v1"
    return [
        {
            "custom_id": f"{each.prompt.id}-{each.sample}-{each.attempt}-{each.key[:16]}",
            "method": "POST",
            "url": "/v1/chat/completions",
            "body": with_the_newer_limit(each.body()) if is_openai else each.body(),
        }
        for each in requests
    ]


def read_records(source: StrPath | Sequence[Mapping[str, Any]]) -> Iterator[Record]:
    if isinstance(source, Sequence) and not isinstance(source, str):
        yield from ((f"reply {index}", each) for index, each in enumerate(source))
        return
    name = printable(file_label(source))
    for number, line in enumerate(decode(read_bytes(source), name, encoding="utf-8-sig").split("\n"), 1):
        try:
            if line.strip():
                yield f"{name}:{number}", json.loads(line)
        except ValueError, RecursionError:
            raise FileError(
                f"{name}:{number}: this line is not JSON. Replies are JSON Lines, one object a line."
            ) from None


class Ingestion:
    """Every line is matched to its request before any is logged."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._times = ledger, Counter[tuple[str, int]]()
        self._index = {ledger.plan.prompt(index).id: index for index in range(len(ledger.plan))}

    def run(self, records: Sequence[Record]) -> tuple[int, int]:
        """How many lines hold an error, and how many new replies are to questions that were settled."""
        matched, log = [self._match(*each) for each in records], self._ledger.log
        self._ledger.samples = max([self._ledger.samples, *(job.sample for job, _, _ in matched)])
        if self._ledger.samples * len(self._index) * len(self._ledger.respondents) > limits.REQUESTS:
            raise LimitError(f"a `sample` of {self._ledger.samples:,} makes more than {limits.REQUESTS:,} answers")
        log.prepare()
        failed = surplus = 0
        for job, attempt, reply in sorted(matched, key=lambda each: each[1]):
            if isinstance(reply, Fault) or reply.finish == ERROR:
                failed += 1
            elif request := self._free_request(job, attempt, reply):
                surplus += not isinstance(state := self._ledger.state(job), Request) and bool(state.figures)
                log.add(request.key, reply, request.about | {"ingested": True})
        return failed, surplus

    def _free_request(self, job: Job, attempt: int, reply: Reply) -> Request | None:
        """The first attempt that has no reply. None if this reply is there already, as when a file is read twice."""
        at = 1
        while (logged := self._ledger.log.replies.get((request := self._ledger.request(job, at)).key)) is not None:
            if logged == reply and at >= attempt:
                return None
            at += 1
        return request

    def _match(self, place: str, record: Any) -> tuple[Job, int, Reply | Fault]:
        if isinstance(record, Mapping) and "custom_id" in record:
            return self._of_a_batch(place, record)
        if not isinstance(record, Mapping) or "id" not in record or "reply" not in record:
            raise FileError(
                f"{place}: a reply needs the `id` of its question and the `reply`, or a batch's `custom_id`"
            )
        if self._ledger.plan.shuffles or self._ledger.plan.by_letter:
            options = f"{option('shuffle_options', True)} or {option('method', 'logprobs')}"
            raise FileError(f"{place}: only a batch's replies can go with {options}")
        index, respondents = self._question(place, record["id"]), self._ledger.respondents
        if record.get("prompt", (text := self._ledger.plan.prompt(index).text)) != text:
            raise FileError(f"{place}: this reply is to another prompt. {_SAME_OPTIONS}")
        model = record.get("model", respondents[0].model if len(respondents) == 1 else None)
        if (who := next((each for each in respondents if each.model == model), None)) is None:
            raise FileError(f"{place}: its `model` must be one that {option('model')} names, not {shown(str(model))}")
        self._times[who.model, index] += 1
        sample = record.get("sample", self._times[who.model, index])
        if type(sample) is not int or sample < 1:
            raise FileError(f"{place}: a `sample` is a whole number from 1, not {shown(str(sample))}")
        return Job(who.model, index, sample, who), 1, _of_a_harness(record)

    def _of_a_batch(self, place: str, record: Mapping[str, Any]) -> tuple[Job, int, Reply | Fault]:
        if not (parts := _CUSTOM_ID.fullmatch(str(record["custom_id"]))):
            maker = either(shell="`ppa plan --batch`", python="`ppa.batch`")
            raise FileError(f"{place}: the `custom_id` {shown(str(record['custom_id']))} is not from {maker}")
        if "response" not in record and "error" not in record:
            raise FileError(f"{place}: this line has no `response`. Is it the batch's input, and not its output?")
        index, sample, attempt = self._question(place, parts[1]), int(parts[2]), int(parts[3])
        jobs = (Job(each.model, index, sample, each) for each in self._ledger.respondents)
        if not (job := next((e for e in jobs if self._ledger.request(e, attempt).key.startswith(parts[4])), None)):
            raise FileError(f"{place}: this reply is to another model, prompt or setting. {_SAME_OPTIONS}")
        response = record.get("response") if isinstance(record.get("response"), dict) else None
        if response is None:
            return job, attempt, read_response(200, {"error": record.get("error") or "no response"})
        return job, attempt, read_response(response.get("status_code", 200), response.get("body"))

    def _question(self, place: str, name: Any) -> int:
        if str(name) not in self._index:
            raise FileError(f"{place}: no question has the id {shown(str(name))}. {_SAME_OPTIONS}")
        return self._index[str(name)]


def _of_a_harness(record: Mapping[str, Any]) -> Reply | Fault:
    """Its `reply` is text, a list of parts, a whole chat completion, or null where the request failed."""
    reply = record["reply"]
    if isinstance(reply, dict) and ("choices" in reply or "error" in reply):
        return read_response(200, reply)
    text = json.dumps(reply) if isinstance(reply, dict) else text_of(reply)
    choice = {"message": {"content": text}, "finish_reason": ERROR if reply is None else record.get("finish")}
    return read_response(200, {"choices": [choice], "usage": record.get("usage")})
