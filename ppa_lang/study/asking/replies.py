"""The figures in a model's reply. Whatever is in doubt is no answer."""

from __future__ import annotations

import json
import math
import re
from typing import Any

from ppa_lang.estimates.panels import MOST_OFF
from ppa_lang.study.asking.questionnaire import Question

_DECIMAL = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,3})?"
_NUMBER = re.compile(rf"({_DECIMAL})\s*(?:(%)|/\s*({_DECIMAL}))?", re.ASCII)
_OPENING = re.compile(r'\[\[([^\[\]]*)\]\]|\{(?=\s*")')
_THOUSANDS = re.compile(r"(?<![\d.])\d{1,3},\d{3}(?!\d)")


class UnreadableError(Exception):
    """The message is the cause, as the summary counts it."""


def read_reply(text: str, finish: str | None, question: Question, prompt: str) -> tuple[float, ...]:
    if finish in ("length", "content_filter", "refusal"):
        raise UnreadableError("cut short" if finish == "length" else "refused")
    text, found, end = text.rpartition("</think>")[2].partition("<think>")[0], set(), 0
    cells: list[Any] | None
    while match := _OPENING.search(text, end):
        if match[1] is not None:
            end, cells = match.end(), re.split("[,;]", match[1])
            if _THOUSANDS.search(match[1]):
                cells = [match[1]]
        else:
            end, cells = _from_json(text, match.start(), question)
        if cells is not None and _squeezed(text[match.start() : end]) not in _squeezed(prompt):
            found.add(tuple(_number(cell, not question.is_mean) for cell in cells))
    if len(found) != 1:
        raise UnreadableError("several answers" if found else "no answer")
    values = found.pop()
    if len(values) != len(question.keys):
        raise UnreadableError("the wrong number of figures")
    if not all(low <= value <= high and math.isfinite(value) for value, (low, high) in zip(values, question.ranges)):
        raise UnreadableError("out of range")
    if question.sums_to_one and abs(sum(values) - 1) > MOST_OFF:
        raise UnreadableError("a sum far from 1")
    return values


def _from_json(text: str, start: int, question: Question) -> tuple[int, list[Any] | None]:
    """Where the object ends, and its figures; None if it is about something else."""
    decoder = json.JSONDecoder(object_pairs_hook=tuple, parse_float=str, parse_int=str, strict=False)
    try:
        pairs, end = decoder.raw_decode(text, start)
    except (ValueError, RecursionError):
        raise UnreadableError("faulty JSON") from None
    cells = [[value for name, value in pairs if name == key] for key in question.keys]
    if any(len(each) > 1 for each in cells):
        raise UnreadableError("several answers")
    return end, [value for each in cells for value in each] or None


def _number(cell: object, is_probability: bool) -> float:
    match = _NUMBER.fullmatch(cell.strip()) if isinstance(cell, str) else None
    divisor = 1.0 if not match else 100.0 if match[2] else float(match[3] or 1)
    if not match or not divisor or (match[2] and not is_probability):
        raise UnreadableError("not one number")
    return float(match[1]) / divisor


def _squeezed(text: str) -> str:
    return "".join(text.split())
