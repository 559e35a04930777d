"""One request to one model: its body, and the key under which its reply is logged."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ppa_lang import limits
from ppa_lang.study.asking.plans import Prompt
from ppa_lang.study.asking.questionnaire import given_text

_TOKENS_FOR_A_LETTER = 4
"""A space or a mark may come before it."""


@dataclass(frozen=True)
class Respondent:
    """A model on a server, with everything but the prompt that bears on its replies."""

    url: str
    model: str
    settings: dict[str, Any]
    """Only those that were set, so that a new kind of setting changes no key."""
    structured: bool
    reasons: bool
    """Whether a structured reply needs room to think before its figures."""


@dataclass(frozen=True)
class Request:
    respondent: Respondent
    prompt: Prompt
    sample: int
    attempt: int

    @cached_property
    def key(self) -> str:
        """Logs outlive versions of ppa, so what is hashed must never change."""
        who, question = self.respondent, self.prompt.question
        setup = [who.url, who.model, who.settings, who.structured]
        hashed = [setup, self.prompt.text, self._schema, question.outcomes, self._place]
        return hashlib.sha256(json.dumps(hashed).encode()).hexdigest()

    @property
    def about(self) -> dict[str, Any]:
        """For the log."""
        run = {"run": dict(self.prompt.run)} if self.prompt.run else {}
        who = {"model": self.respondent.model, **self.respondent.settings}
        return {**who, "id": self.prompt.id, **run, **self._place, "prompt": self.prompt.text}

    @property
    def most_tokens(self) -> int | None:
        """That its reply may have."""
        body = self.body()
        return body.get("max_tokens") or body.get("max_completion_tokens")

    def body(self) -> dict[str, Any]:
        settings = dict(self.respondent.settings)
        system, extra = settings.pop("system", None), settings.pop("extra_body", {})
        messages = [{"role": "system", "content": system}] if system else []
        body = {"model": self.respondent.model, "messages": [*messages, {"role": "user", "content": self.prompt.text}]}
        if self.prompt.by_letter:
            settings = {"logprobs": True, "top_logprobs": limits.LETTERS, "max_tokens": _TOKENS_FOR_A_LETTER} | settings
        elif self.respondent.structured:
            shape = {"name": "estimate", "strict": True, "schema": self._schema}
            settings["response_format"] = {"type": "json_schema", "json_schema": shape}
        return {name: value for name, value in (body | settings | extra).items() if value is not None}

    @property
    def _place(self) -> dict[str, Any]:
        question = self.prompt.question
        where = {"target": question.name, "given": given_text(question.given)}
        return where | {"sample": self.sample, "attempt": self.attempt}

    @property
    def _schema(self) -> dict[str, Any]:
        properties = {"reasoning": {"type": "string"}} if self.respondent.reasons else {}
        properties |= {key: {"type": "number"} for key in self.prompt.question.keys}
        return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def with_the_newer_limit(body: dict[str, Any]) -> dict[str, Any]:
    """OpenAI's reasoning models know `max_tokens` only by another name."""
    return {"max_completion_tokens" if name == "max_tokens" else name: value for name, value in body.items()}
