"""A poll's crosstab: questions and answers down the side, subgroups across the top under two header rows."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from ppa_arrays.grouping import Floats, ratio
from ppa_lang.errors import DumpError
from ppa_lang.files.formats.cells import Grid
from ppa_lang.files.layouts.banners import CAPTIONS, Banner
from ppa_lang.files.layouts.questions_asked import FILTERED, Line, Question, is_a_statistic, read_questions
from ppa_lang.files.layouts.table import Published, Row, Table, table_of
from ppa_lang.files.layouts.vocabulary import Vocabulary
from ppa_lang.files.numbers import Numbers, parse_numbers, without_marks
from ppa_lang.files.read_options import ReadOptions
from ppa_lang.files.wordings import condition_text
from ppa_lang.language.names import fold, suggestion
from ppa_lang.language.spec import Column
from ppa_lang.text import printable, shown

_SAME_BASE = 0.97
"""A question was put to everyone if its base is at least this part of the largest."""
_OF_EVERYONE = re.compile(r"base\W*(all|total|everyone)\b(?!.* (who|with) )")


def crosstab_table(grid: Grid, banner: Banner, words: Vocabulary, options: ReadOptions) -> Table:
    crosstab, rows = _Crosstab(grid, banner, words, options), list[tuple[Row, str | None]]()
    described = {name: column for name in ("value", *crosstab.asked) if (column := words.column(name, loosely=True))}
    for question in crosstab.questions:
        column = described.get(question.text)
        gives_shares = column is not None and column.role == "split"
        if (column is None or gives_shares) and (words.target(question.text) or not gives_shares):
            rows += crosstab.figures(question)
        rows += [(row, None) for row in crosstab.counts(question)]
        rows += [(row, None) for row in crosstab.shares(question, column)] if column and gives_shares else []
    rows = list({row[1:] if row[1] == "count" else row: (row, cause) for row, cause in rows}.values())
    return replace(
        table_of(grid.name, [row for row, _ in rows], grid.separator),
        published=crosstab.published(),
        percent=any(each.percent for each in described.values()),
        causes=pl.Series([cause for _, cause in rows], dtype=pl.String),
        described={name: each for name, each in described.items() if each.role in ("value", "split", "ignore")},
    )


class _Crosstab:
    def __init__(self, grid: Grid, banner: Banner, words: Vocabulary, options: ReadOptions) -> None:
        self._grid, self._words, self._decimal = grid, words, options.decimal
        frame, lines = grid.read(grid.cells)
        cells = [[" ".join((cell or "").split()) for cell in row] for row in frame.iter_rows()]
        self._title = cells[banner.row][0] if fold(cells[banner.row][0]) not in CAPTIONS else ""
        self._typed = banner.subgroups(grid.top, words, f"{grid.name}:{lines[banner.row]}")
        self._given = [words.condition(*each) if each else "" for each in self._typed.values()]
        self.questions = read_questions(list(zip(lines.tolist(), cells))[banner.row + 2 :], banner.column)
        for question in self.questions:
            answers = [each for each in question.answers if self._is_answer(question, each)]
            question.answers = self._as_fractions(question, answers or question.answers)
        self.asked = [each.text for each in self.questions if each.answers]
        self._bases = {each.text: self._people(each.base) for each in self.questions if each.base}
        self._filtered = self._with_smaller_base()

    def figures(self, question: Question) -> Iterator[tuple[Row, str | None]]:
        """Each with what makes it invalid, if anything. A subgroup in which nobody was asked has none."""
        words, target = self._words, self._words.target(question.text)
        if target and not target.within and question.text in self._filtered:
            raise DumpError(
                f"{printable(self._grid.name)}:{question.answers[0].number}: {shown(question.text)} has another base "
                "than the other questions, so their shares do not hold for it. Put its target `within` the subgroup "
                "that was asked."
            )
        nobody = self._bases.get(question.text, np.ones(len(self._given))) == 0
        of_columns = [self._column_fault(each) for each in self._typed.values()]
        for answer in question.answers:
            name, outcome = target.name if target else question.text, words.outcome(target, answer.label)
            fault = self._answer_fault(question, outcome)
            for given, figure, is_empty, of_column in zip(self._given, self._figures(answer), nobody, of_columns):
                yield (answer.number, name, given, outcome, None if is_empty else figure), fault or of_column

    def counts(self, question: Question) -> Iterator[Row]:
        target = self._words.target(question.text)
        within = [condition_text(*condition) for condition in target.within] if target else []
        of_everyone = question.text not in self._filtered and (target or not FILTERED.match(question.text))
        if (line := question.counts) and (within or of_everyone):
            for given, count in zip(self._given, self._figures(line)):
                yield line.number, "count", " & ".join([*within, *filter(None, [given])]), "", count

    def shares(self, question: Question, column: Column) -> Iterator[Row]:
        """From everyone's answers to a question that says which branch a respondent is in."""
        if "" not in self._given:
            raise DumpError(f"{printable(self._grid.name)}: no column is everyone's, so no question can give shares")
        read = [self._numbers(answer) for answer in question.answers]
        whole = np.array([each.value[self._given.index("")] for each in read])
        is_signed = not all(each.bare[self._given.index("")] for each in read)
        for split in column.splits:
            owners = [self._owner(split, answer.label, each.value) for answer, each in zip(question.answers, read)]
            for condition in dict.fromkeys(filter(None, owners)):
                share = whole[np.array(owners) == condition].sum()
                text = None if np.isnan(share) else f"{100 * share:.12g}%" if is_signed else f"{share:.12e}"
                yield question.answers[owners.index(condition)].number, "share", "", condition, text

    def published(self) -> Published:
        everyone = [
            base for text, base in self._bases.items() if text not in self._filtered and not FILTERED.match(text)
        ]
        largest = _largest(everyone)
        return Published(self._title, self._filtered, dict(zip(self._given, largest.tolist())))

    def _is_answer(self, question: Question, line: Line) -> bool:
        target = self._words.target(question.text)
        return not is_a_statistic(line.label) or bool(
            target and self._words.outcome(target, line.label) in target.entries
        )

    def _as_fractions(self, question: Question, answers: list[Line]) -> list[Line]:
        """Numbers of respondents that add up to the base in every column become percentages of it."""
        if not answers or not (line := question.counts or question.base):
            return answers
        base, people = self._people(line), np.nan_to_num([self._people(each) for each in answers])
        are_counts = (people % 1 == 0).all() and (np.abs(people.sum(axis=0) - base) <= len(answers) / 2).all()
        if not are_counts or np.allclose(base, 100, 0, len(answers) / 2) or base.max() <= len(answers):
            return answers
        cells = [dict(zip(self._typed, (f"{each:.12f}%" for each in 100 * ratio(own, base, 0)))) for own in people]
        return [
            each._replace(cells=[own.get(index, cell) for index, cell in enumerate(each.cells)])
            for each, own in zip(answers, cells)
        ]

    def _owner(self, split: str, answer: str, figures: Floats) -> str | None:
        """The branch that has an answer's name, else the only one in whose column anybody gives it."""
        if branch := self._words.branch(split, answer):
            return condition_text(split, branch)
        own = {condition_text(split, each.name) for each in self._words.splits[split].branches}
        giving = [given for given, figure in zip(self._given, figures) if given in own and figure > 0]
        return giving[0] if len(giving) == 1 else None

    def _with_smaller_base(self) -> set[str]:
        """The largest base is everyone's. Weighted and unweighted ones total about the same."""
        sizes = {each.text: self._people(each.counts or each.base) for each in self.questions if each.base}
        largest = _largest(sizes.values())
        noted = {
            each.text for each in self.questions if each.base_note and not _OF_EVERYONE.match(fold(each.base_note))
        }
        smaller = {text for text, own in sizes.items() if _is_smaller(own, largest)}
        return (noted | smaller) & set(self.asked)

    def _answer_fault(self, question: Question, outcome: str) -> str | None:
        if not self._words.spec:
            return None
        if (target := self._words.target(question.text)) is None:
            return (
                f"the question {self._words.no_target(question.text)}" if question.text else "no question is above it"
            )
        if fold(outcome) in map(fold, target.entries):
            return None
        advice = suggestion(outcome, [*filter(None, target.entries)], "List the answers after its kind in the spec.")
        return f"{shown(outcome)} is not an answer that the spec gives {shown(target.name)}. {advice}"

    def _column_fault(self, typed: tuple[str, str] | None) -> str | None:
        if typed is None or (split := self._words.split(typed[0])) is None or self._words.branch(split, typed[1]):
            return None
        return self._words.no_branch([split], typed[1])

    def _figures(self, line: Line) -> pl.Series:
        return without_marks(pl.Series([line.cells[n].removeprefix("n=") for n in self._typed], dtype=pl.String))

    def _numbers(self, line: Line) -> Numbers:
        return parse_numbers(self._figures(line), self._grid.separator, self._decimal)

    def _people(self, base: Line | None) -> Floats:
        assert base is not None
        return parse_numbers(self._figures(base), ",", self._decimal).value


def _largest(bases: Iterable[Floats]) -> Floats:
    return max(bases, key=lambda base: np.nan_to_num(base).max(), default=np.zeros(0))


def _is_smaller(base: Floats, largest: Floats) -> bool:
    """In the columns where both are given."""
    both = ~np.isnan(base + largest)
    return bool(base[both].max(initial=0) < _SAME_BASE * largest[both].max(initial=0))
