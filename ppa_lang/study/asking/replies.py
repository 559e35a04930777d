"""The figures in a model's reply. Whatever is in doubt is no answer."""

import json
import math
import re
from string import ascii_uppercase
from typing import Any

from ppa_lang.errors import ReplyError
from ppa_lang.estimates.panels import MOST_OFF
from ppa_lang.study.asking.completions import BLOCKED, ERROR, Reply, bare
from ppa_lang.study.asking.questionnaire import Form, Question

_DECIMAL = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,3})?"
_NUMBER = re.compile(rf"({_DECIMAL})\s*(?:(%)|/\s*({_DECIMAL}))?", re.ASCII)
_OPENING = re.compile(r'\[\[([^\[\]]*)\]\](?!\()|\{(?=\s*")')
_THOUSANDS = re.compile(r"(?<![\d.])\d{1,3},\d{3}(?!\d)")
_MARK = r"[<\[◁]{}(?:think|thinking|thought|reasoning)[>\]▷]"
_THINKING_STARTS = re.compile(_MARK.format("") + r"|<\|channel\|>analysis", re.IGNORECASE)
_THINKING_ENDS = re.compile(_MARK.format("/") + r"|<\|channel\|>final", re.IGNORECASE)
_PROSE = re.compile(r"\W*[AI](?: +[a-z]|['’][a-z])")
"""It starts with a word that is also a letter."""
_SUMS_TO_ONE = ("shares", "ordinal", "nominal")

_LEAST_MASS = 0.01
"""If the letters have less of the probability, the model was about to say something else."""
_UNFINISHED = dict.fromkeys(("length", "max_tokens", "model_length"), "cut short") | {"faulty_json": "faulty JSON"}
_UNFINISHED |= dict.fromkeys(("content_filter", "refusal", "safety", BLOCKED), "refused") | {ERROR: "server error"}


def _why_unfinished(finish: str | None) -> str | None:
    return _UNFINISHED.get((finish or "").lower())


def read_letters(reply: Reply, question: Question) -> tuple[tuple[float, ...], float]:
    """The options' probabilities, given that the first word is one of their letters; and the probability of that."""
    if _why_unfinished(reply.finish) == "refused":
        raise ReplyError("refused")
    letters = ascii_uppercase[: question.options(by_letter=True)]
    masses = [sum(math.exp(min(p, 0)) for token, p in reply.logprobs or () if bare(token) == each) for each in letters]
    if not sum(masses) >= _LEAST_MASS or _PROSE.match(reply.text):
        raise ReplyError("no letter")
    values = tuple(each / sum(masses) for each in masses)
    if question.kind == "probability":
        yes = 1 if question.no_first else 0
        values = (values[yes],)
    return values, min(sum(masses), 1)


def read_reply(text: str, finish: str | None, form: Form, prompt: str) -> tuple[float, ...]:
    if fault := _why_unfinished(finish):
        raise ReplyError(fault)
    is_mean = form.kind == "numeric"
    text, found, end = _THINKING_STARTS.split(_THINKING_ENDS.split(text)[-1])[0], set(), 0
    cells: list[Any] | None
    while match := _OPENING.search(text, end):
        if match[1] is not None:
            end, cells = match.end(), re.split("[,;]", match[1])
            if _THOUSANDS.search(match[1]):
                cells = [match[1]]
        else:
            end, cells = _from_json(text, match.start(), form)
        if cells is not None and _squeezed(text[match.start() : end]) not in _squeezed(prompt):
            found.add(tuple(_number(cell, not is_mean) for cell in cells))
    if len(found) != 1:
        raise ReplyError("several answers" if found else "no answer")
    values = found.pop()
    if len(values) != len(form.keys):
        raise ReplyError("the wrong number of figures")
    ranges = [form.bounds, (0, math.inf)] if is_mean else [form.bounds] * len(values)
    if not all(low <= value <= high and math.isfinite(value) for value, (low, high) in zip(values, ranges)):
        raise ReplyError("out of range")
    if form.kind in _SUMS_TO_ONE and abs(sum(values) - 1) > MOST_OFF:
        raise ReplyError("a sum far from 1")
    return values


def _from_json(text: str, start: int, form: Form) -> tuple[int, list[Any] | None]:
    """Where the object ends, and its figures; None if it is about something else."""
    decoder = json.JSONDecoder(object_pairs_hook=tuple, parse_float=str, parse_int=str, strict=False)
    try:
        pairs, end = decoder.raw_decode(text, start)
    except ValueError, RecursionError:
        raise ReplyError("faulty JSON") from None
    cells = [[value for name, value in pairs if name == key] for key in form.keys]
    if any(len(each) > 1 for each in cells):
        raise ReplyError("several answers")
    if form.kind in _SUMS_TO_ONE and all(cells) and len(pairs) > len(cells):
        own, everything = _sum([each[0] for each in cells]), _sum([value for _, value in pairs])
        if abs(everything - 1) < abs(own - 1):
            raise ReplyError("an option that was not offered")
    return end, [value for each in cells for value in each] or None


def _sum(cells: list[Any]) -> float:
    """Of those that are numbers."""
    return sum(_number(each, True) for each in cells if isinstance(each, str) and _NUMBER.fullmatch(each.strip()))


def _number(cell: object, is_probability: bool) -> float:
    match = _NUMBER.fullmatch(cell.strip()) if isinstance(cell, str) else None
    if match:
        digits, percent_sign, denominator = match.groups()
        divisor = 100.0 if percent_sign else float(denominator or 1)
        if divisor and (is_probability or not percent_sign):
            return float(digits) / divisor
    raise ReplyError("not one number")


def _squeezed(text: str) -> str:
    return "".join(text.split())
