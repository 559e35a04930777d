"""What a server's response comes to: a reply, or a fault. Live requests and batches are read alike."""

import json
import re
from enum import Enum, auto
from typing import Any, NamedTuple

BLOCKED, ERROR = "blocked", "error"
"""Reasons for finishing: a filter took the prompt; the server failed part of the way."""

_FILTERED = re.compile(
    r"content.?(filter|policy|management)|moderat|flagged|invalid_prompt|usage.polic|prohibited.content|refusal"
    r"|safety (system|filter|setting)|data_inspection_failed|exists risk",
    re.IGNORECASE,
)
_NO_CREDIT = re.compile(r"insufficient_quota|credit balance|billing_hard_limit")
_PREFACES = ("", "answer", "option")
"""What may stand before a letter."""
_NOT_WORDS = " \t\n*_`\"'([.):]"


class Tokens(NamedTuple):
    read: int = 0
    written: int = 0


class Reply(NamedTuple):
    text: str
    finish: str | None
    tokens: Tokens | None = None
    served: str | None = None
    """The version of the model, as the server names it."""
    logprobs: tuple[tuple[str, float], ...] | None = None
    """The likeliest tokens for the first word."""


class Cause(Enum):
    PASSING = auto()
    """It may pass, so the request is made again."""
    RATE_LIMIT = auto()
    TIMEOUT = auto()
    REQUEST = auto()
    """The server will not take this request."""
    ACCOUNT = auto()
    """It will take none: the key, the credit or the model is at fault."""


class Fault(NamedTuple):
    cause: Cause
    message: str
    status: int | None = None
    partial: Reply | None = None
    """What came before it, and may have been charged for."""


def read_response(status: int, body: Any) -> Reply | Fault:
    """`body` is its JSON, or its text if it is none."""
    body = body[0] if isinstance(body, list) and body else body
    fields = body if isinstance(body, dict) else {}
    choices = fields.get("choices")
    choice = choices[0] if isinstance(choices, list) and choices and isinstance(choices[0], dict) else {}
    error = fields.get("error") or choice.get("error")
    if status != 200 or error or choice.get("finish_reason") == ERROR:
        partial = _reply(fields, choice)._replace(finish=ERROR) if choice or _tokens(fields) else None
        return _failure(status, error or (body if status != 200 else "it failed while it replied"), partial)
    if not isinstance(choices, list):
        return Fault(Cause.PASSING, f"the server's reply is not a chat completion: {str(body)[:500]}")
    return _reply(fields, choice)


def text_of(content: Any) -> str:
    """Content may be a list of parts, of which only the text is the answer, and not the thinking."""
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    parts = ({"text": each} if isinstance(each, str) else each for each in content)
    is_text = (e for e in parts if isinstance(e, dict) and e.get("type", "text") in ("text", "output_text"))
    return "".join(text_of(each.get("text")) for each in is_text if not each.get("thought"))


def bare(token: str) -> str:
    """Without the spaces and marks that may stand around a letter."""
    return token.strip(_NOT_WORDS)


def _reply(fields: dict[str, Any], choice: dict[str, Any]) -> Reply:
    message, served = choice.get("message"), fields.get("model")
    about = _tokens(fields), served if isinstance(served, str) else None
    if not isinstance(message, dict):
        return Reply("", BLOCKED, *about)
    if refusal := message.get("refusal"):
        return Reply(text_of(refusal), "refusal", *about)
    finish = choice.get("finish_reason")
    return Reply(text_of(message.get("content")), finish and str(finish), *about, _first_word(choice.get("logprobs")))


def _tokens(fields: dict[str, Any]) -> Tokens | None:
    if not isinstance(usage := fields.get("usage"), dict):
        return None
    read, written, total = (usage.get(f"{each}_tokens") for each in ("prompt", "completion", "total"))
    if not isinstance(read, int) or not isinstance(written, int):
        return None
    # Some servers count the thinking only in the total.
    return Tokens(read, max(written, total - read) if isinstance(total, int) else written)


def _first_word(logprobs: Any) -> tuple[tuple[str, float], ...] | None:
    try:
        places = logprobs["content"]
        place = next((each for each in places if bare(each["token"]).lower() not in _PREFACES), places[0])
        return tuple((str(each["token"]), float(each["logprob"])) for each in place["top_logprobs"]) or None
    except LookupError, TypeError, ValueError, AttributeError:
        return None


def _failure(status: int, error: Any, partial: Reply | None) -> Reply | Fault:
    words = error if isinstance(error, str) else json.dumps(error, ensure_ascii=False)
    fields = error if isinstance(error, dict) else {}
    said = str(fields.get("message") or words)[:2000]
    code = fields.get("code") if status == 200 else status
    status = code if isinstance(code, int) and code >= 400 else 500
    if (status in (400, 403, 451) or not isinstance(code, int)) and _FILTERED.search(words):
        return Reply(said, BLOCKED, partial and partial.tokens)
    if fields.get("code") == "json_validate_failed":
        # The model's own output broke the schema, which counts as an attempt.
        return Reply(said, "faulty_json")
    if status in (401, 402, 403, 404) or _NO_CREDIT.search(words):
        cause = Cause.ACCOUNT
    elif status == 429:
        cause = Cause.RATE_LIMIT
    else:
        cause = Cause.PASSING if status >= 500 or status in (408, 409) else Cause.REQUEST
    return Fault(cause, f"the server said: {said}", status, partial)
