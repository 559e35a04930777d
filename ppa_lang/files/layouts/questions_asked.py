"""The rows of a crosstab, as questions with their answers and bases."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from ppa_lang.language.names import fold

_BASE = re.compile(
    r"(?P<kind>(un)?weighted)?[ :(]*(base|n|count|sample( size)?|respondents)[ :(]*(?P<after>(un)?weighted)?\)?"
    r"|(?P<only>(un)?weighted) total"
)
_SUMMARY = re.compile(r"NET\b|(?i:net ?[:(-]|(sub)?total$|sum$)")
_STATISTIC = re.compile(r".*[(\[]net[)\]]|(top|bottom) ?\d ?box.*|mean( score)?|median|st(andar)?d\.? (dev|err)\w*\.?")
"""These may be answers too, so they are read if the spec has them."""
_WHO = r"(?:among|base|asked (?:only )?(?:of|if)|only (?:if|those))\b"
FILTERED = re.compile(rf"\s*[(\[]?((?i:{_WHO})[^:\])]*|IF\b[^a-z:\])]*)[:\])]|.*[(\[]((?i:{_WHO}|if\b)[^\])]*)[\])]")
"""A question that says who was asked it."""


class Line(NamedTuple):
    number: int
    label: str
    cells: list[str]


@dataclass
class Question:
    text: str
    answers: list[Line] = field(default_factory=list)
    bases: dict[str, Line] = field(default_factory=dict)
    """By kind: `weighted`, `unweighted`, or empty where the label does not say."""
    base_note: str = ""

    @property
    def counts(self) -> Line | None:
        """Unweighted numbers of respondents are not the shares that the figures were weighted to."""
        return self.bases.get("weighted") or self.bases.get("")

    @property
    def base(self) -> Line | None:
        return self.bases.get("unweighted") or self.counts


def read_questions(rows: Iterable[tuple[int, list[str]]], first: int) -> list[Question]:
    """`first` is the first column of figures."""
    questions, times, above = [Question("")], Counter[str](), ""
    for number, cells in rows:
        has_figures, last = any(each not in ("", "%") for each in cells[first:]), questions[-1]
        text, label = cells[:2] if first == 2 else ("", cells[0]) if has_figures else (cells[0], "")
        if has_figures and _kind_of_base(text, cells[first:]) is not None:
            text, label = "", label or text
        if not has_figures and last.text and not last.answers and re.match(r"base\b", fold(text or label)):
            last.base_note = text or label
            continue
        kind = _kind_of_base(label, cells[first:], is_first=bool(text) or not last.answers) if has_figures else None
        # A question's text may be repeated beside each of its rows.
        if text and (text != above or kind in last.bases or (not label and last.answers)):
            times[fold(text)] += 1
            questions.append(last := Question(text if times[fold(text)] == 1 else f"{text} ({times[fold(text)]})"))
        above = text if any(cells) else above
        if kind is not None:
            last.bases.setdefault(kind, Line(number, label, cells))
        elif has_figures and not label and last.answers and _has_signs(cells) > _has_signs(last.answers[-1].cells):
            # An answer's percentages may stand under its counts.
            last.answers[-1] = last.answers[-1]._replace(number=number, cells=cells)
        elif (label or has_figures) and not (_SUMMARY.match(label) and last.answers):
            last.answers.append(Line(number, label, cells))
    return questions


def is_a_statistic(label: str) -> bool:
    return bool(_STATISTIC.fullmatch(fold(label))) or (label.startswith("TOTAL ") and label.isupper())


def _has_signs(cells: list[str]) -> bool:
    return any(cell.endswith("%") for cell in cells[2:])


def _kind_of_base(label: str, figures: list[str], is_first: bool = False) -> str | None:
    if any(cell.endswith("%") for cell in figures):
        return None
    if base := _BASE.fullmatch(re.sub(r"(?<=base):.*", "", fold(label))):
        return base["kind"] or base["after"] or base["only"] or ""
    # Numbers of people under this label do not say whether they are weighted, so they give no shares.
    has_people = any(re.fullmatch(r"\d{1,3}([, ]?\d{3})+|[2-9]\d\d|1(?!00)\d\d", cell) for cell in figures)
    return "unweighted" if is_first and fold(label) == "total" and has_people else None
