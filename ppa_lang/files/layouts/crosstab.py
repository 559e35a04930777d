"""A poll's crosstab: questions and answers down the side, subgroups across the top under two header rows."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from ppa_lang.errors import DumpError
from ppa_lang.files.formats.cells import Grid
from ppa_lang.files.layouts.table import Published, Row, Table, table_of
from ppa_lang.files.layouts.vocabulary import Vocabulary
from ppa_lang.files.numbers import parse_numbers
from ppa_lang.files.wordings import condition_text
from ppa_lang.language.names import fold
from ppa_lang.text import printable, shown

_FIGURE = re.compile(r"[<>]?\s*-?[\d.,]+\s*%?")
_FRACTION = re.compile(r"[\d.,]+\s*%|\d*[.,]\d+")
_SUPPRESSED = re.compile(r"[-–—*†‡.]*|[sx]|\[?[a-z]\]|<\s*[\d.,]+\s*%?", re.IGNORECASE)
_BASE = re.compile(
    r"(?P<kind>(un)?weighted)?[ :(]*(base|n|count|sample( size)?|respondents)[ "
    r":(]*(?P<after>(un)?weighted)?\)?|(?P<only>(un)?weighted) total"
)
_WHO = r"(?:among|base|asked (?:only )?(?:of|if)|only (?:if|those))\b"
FILTERED = re.compile(rf"\s*[(\[]?((?i:{_WHO})[^:\])]*|IF\b[^a-z:\])]*)[:\])]|.*[(\[]((?i:{_WHO}|if\b)[^\])]*)[\])]")
"""A question that says who was asked it."""
_CAPTIONS = ("question", "questions", "answer", "answers", "response", "option")


class Banner(NamedTuple):
    """The row of splits (that of branches follows), and the first column of figures."""

    row: int
    column: int


def find_banner(top: Sequence[Sequence[str]]) -> Banner | None:
    for index, (splits, branches) in enumerate(pairwise(top)):
        below = top[index + 2 :]
        columns = [
            column
            for column in range(1, len(splits))
            if (splits[column] or branches[column])
            and fold(splits[column] or branches[column]) not in _CAPTIONS
            and any(_FIGURE.fullmatch(row[column]) for row in below)
        ]
        if not columns or columns[0] > 2 or not any(splits[columns[0] :]):
            continue
        across, under = splits[columns[0] :], branches[columns[0] :]
        # A split's name stands over its first branch only, or is repeated over each.
        spans = any(
            under[n] and under[n - 1] and any(across[:n]) and across[n] in ("", across[n - 1])
            for n in range(1, len(under))
        )
        names_only = not any(_FRACTION.fullmatch(cell) for cell in (*across, *under))
        return Banner(index, columns[0]) if spans and names_only else None
    return None


@dataclass
class _Question:
    text: str
    answers: list[tuple[int, str, list[str]]] = field(default_factory=list)
    base: tuple[int, list[str]] | None = None
    base_note: str = ""
    unweighted: tuple[int, list[str]] | None = None


def crosstab_table(grid: Grid, banner: Banner, words: Vocabulary) -> Table:
    frame, lines = grid.read(grid.cells)
    cells = [[" ".join((cell or "").split()) for cell in row] for row in frame.iter_rows()]
    columns = _subgroups(
        cells[banner.row], cells[banner.row + 1], banner.column, words, f"{grid.name}:{lines[banner.row]}"
    )
    title = cells[banner.row][0] if fold(cells[banner.row][0]) not in _CAPTIONS else ""
    rows: list[Row] = []
    questions = list(_questions(list(zip(lines.tolist(), cells))[banner.row + 2 :], banner.column))
    published, filtered = Published(title), _with_smaller_base(questions, list(columns))
    for question in questions:
        target = words.target(question.text)
        for line, answer, figures in question.answers:
            name, outcome = target.name if target else question.text, words.outcome(target, answer)
            rows += [(line, name, given, outcome, _figure(figures[column])) for column, given in columns.items()]
        within = [condition_text(*condition) for condition in target.within] if target else []
        if question.text in filtered and not within:
            if target:
                raise DumpError(
                    f"{printable(grid.name)}:{question.answers[0][0]}: {shown(question.text)} has another "
                    f"base than the "
                    "other questions, so their shares do not hold for it. Put its target `within` the "
                    "subgroup that was asked."
                )
            published.own_base.add(question.text)
        elif question.base and (within or target or not FILTERED.match(question.text)):
            line, counts = question.base
            for column, given in columns.items():
                rows.append((line, "count", " & ".join([*within, *filter(None, [given])]), "", _figure(counts[column])))
    rows = list({row[1:] if row[1] == "count" else row: row for row in rows}.values())
    return replace(table_of(grid.name, rows, grid.separator), published=published)


def _with_smaller_base(questions: list[_Question], columns: list[int]) -> set[str]:
    """The largest base is everyone's. Weighted and unweighted ones total about the same."""
    sizes = {
        question.text: np.nan_to_num(
            parse_numbers(pl.Series([_figure(base[1][column]) for column in columns], dtype=pl.String), ",", None).value
        ).max()
        for question in questions
        if (base := question.base or question.unweighted)
    }
    asked = {question.text for question in questions if question.answers}
    noted = {
        each.text
        for each in questions
        if each.base_note and not re.match(r"base\W*(all|total|everyone)\b(?!.* (who|with) )", fold(each.base_note))
    }
    return noted | {text for text, size in sizes.items() if text in asked and size < 0.97 * max(sizes.values())}


def _figure(cell: str) -> str | None:
    return None if _SUPPRESSED.fullmatch(cell) else cell.removeprefix("n=")


def _subgroups(splits: list[str], branches: list[str], first: int, words: Vocabulary, place: str) -> dict[int, str]:
    """Each column's `given`."""
    given, split, totals = {}, "", set()
    for column in range(first, len(splits)):
        split = splits[column] or split
        if not (splits[column] or branches[column]):
            continue
        if split and not words.is_total(words.split(split), branches[column]):
            given[column] = words.condition(split, branches[column])
            continue
        given[column] = ""
        totals |= {label for label in [branches[column] or split] if not words.is_total(None, label)}
        if len(totals) > 1:
            one, other = map(shown, sorted(totals))
            raise DumpError(
                f"{printable(place)}: both {one} and {other} look like everyone's column. Put a split's name "
                f"over a subgroup's."
            )
    return given


def _questions(rows: Sequence[tuple[int, list[str]]], first: int) -> Iterator[_Question]:
    question, seen = _Question(""), Counter[str]()
    label = ""
    for line, cells in rows:
        has_figures = any(cells[first:])
        stub = cells[:2] if first == 2 else ["", cells[0]] if has_figures else [cells[0], ""]
        if (
            has_figures
            and (base := _BASE.fullmatch(re.sub(r"(?<=base):.*", "", fold(stub[1] or stub[0]))))
            and not any("%" in cell for cell in cells[first:])
        ):
            # Unweighted numbers of respondents are not the shares that the figures were weighted to.
            kind = base["kind"] or base["after"] or base["only"]
            if kind == "weighted" or (kind is None and question.base is None):
                question.base = line, cells
            else:
                question.unweighted = line, cells
            continue
        if not has_figures and question.text and not question.answers and re.match(r"base\b", fold(stub[0] or stub[1])):
            question.base_note = stub[0] or stub[1]
            continue
        if stub[0] and (stub[0] != label or not stub[1]):
            yield question
            label = stub[0]
            seen[fold(label)] += 1
            question = _Question(label if seen[fold(label)] == 1 else f"{label} ({seen[fold(label)]})")
        summary = re.match(r"NET\b|(?i:net ?[:(-]|(sub)?total$|sum$)", stub[1]) and question.answers
        if (stub[1] or has_figures) and not summary:
            question.answers.append((line, stub[1], cells))
    yield question
