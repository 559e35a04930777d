"""Guesses what each column of a sheet holds, with no spec to go by. The draft writes every guess down."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from itertools import takewhile

import numpy as np
import polars as pl

from ppa_arrays.grouping import Floats, Mask
from ppa_lang.errors import DumpError
from ppa_lang.files.drafts.pivots import pivot_figures
from ppa_lang.files.drafts.structures import have_overlapping_bands
from ppa_lang.files.formats.cells import Sheet
from ppa_lang.files.formats.data_frames import as_labels, as_values
from ppa_lang.files.layouts.roles import MOMENT_NAMES, ROW, Figure, Roles, take_long_columns
from ppa_lang.files.layouts.table import ABOUT_FIGURES, Table
from ppa_lang.files.layouts.vocabulary import TOTALS, Vocabulary
from ppa_lang.files.layouts.wide import wide_table
from ppa_lang.files.numbers import is_number, is_unanswered, parse_figures, without_marks
from ppa_lang.files.read_options import ReadOptions
from ppa_lang.files.wordings import conditions_in
from ppa_lang.language.names import fold
from ppa_lang.text import listed, printable, shown

_OF_RUNS = {"model", "run", "forecaster", "expert", "seed", "repeat", "trial", "prompt", "temperature", "who", "user"}
_OF_RUNS |= {"respondent", "question", "year", "quarter", "month", "week", "wave", "date", "time"}
_LABELS = {"id", "index", "row", "code", "key", "fips", "zip", "rank", "grouping", "level", "depth", "unnamed"}
_COUNTS = {"n", "count", "num", "number", "pop", "population", "persons", "people", "freq", "frequency", "total"}
_OF_A_SAMPLE = {"sample", "base", "unweighted", "respondents"}
_NOT_MEANS = {"median", "quantile", "quartile", "percentile", "min", "max", "sum", "se", "sem", "moe", "error", "ci"}
_NOT_MEANS |= {"lower", "upper", "size"}
_FOR_EVERYONE = re.compile(r"(all|both|total|everyone|everybody|overall)\b.*|.*\btotal")
_FEW = 12


@dataclass
class Guesser:
    options: ReadOptions
    has_census: bool
    everyone: list[str] = field(default_factory=list)
    unclear: list[str] = field(default_factory=list)
    """Columns of numbers that are not read."""

    def table(self, sheet: Sheet) -> Table:
        columns = _Columns(sheet, self.options)
        roles = Roles(named=dict.fromkeys(columns.of_conditions[:1], "given"))
        keys = columns.keys()
        roles.is_numbered = not columns.tell_apart(keys) and ROW not in map(fold, sheet.frame.columns)
        measures = [name for name in columns.numeric if name not in keys and not _has_word(name, _LABELS | _OF_RUNS)]
        measures = [name for name in measures if fold(name) not in (*ABOUT_FIGURES, "sample", *columns.of_runs)]
        roles.figures = self._figures(columns, measures, keys)
        take_long_columns(roles, [name for name in sheet.frame.columns if name not in roles.figures])
        if not roles.figures:
            raise DumpError(
                f"{printable(sheet.name)}:{sheet.header}: no column seems to hold estimates. The columns are "
                f"{listed([*map(shown, sheet.frame.columns)])}. Write the spec by hand, with a line such as "
                "`column NAME: P(target)` for each column of figures."
            )
        self.unclear += [name for name in measures if name not in roles.figures]
        roles.splits = {name: (name,) for name in self._splits(columns, keys, roles)}
        words = [word for name in roles.splits for word in columns.for_everyone[name] if fold(word) not in TOTALS]
        self.everyone += [word for word in dict.fromkeys(words) if word not in self.everyone]
        return wide_table(sheet, roles, Vocabulary(None, self.everyone))

    def _splits(self, columns: _Columns, keys: list[str], roles: Roles) -> list[str]:
        """A split is a column that the rows need in order to differ, and that some row leaves open."""
        keys = [name for name in keys if name not in roles.named and fold(name) not in ("sample", *columns.of_runs)]
        keys = [name for name in keys if columns.for_everyone[name] or not _has_word(name, _OF_RUNS | _LABELS)]
        figures = roles.figures.values()
        has_sizes = any(each.target in ("share", "count") for each in figures) and not any(e.given for e in figures)
        has_sizes |= self.has_census
        is_open = [name for name in keys if columns.for_everyone[name]]
        if is_open or "given" in roles.named.values():
            return [name for name in keys if name in is_open or columns.overlaps(name)]
        is_small = not roles.is_numbered and all(columns.labels[name].n_unique() <= _FEW for name in keys)
        return keys if has_sizes or is_small else []

    def _figures(self, columns: _Columns, measures: list[str], keys: list[str]) -> dict[str, Figure]:
        measures = [name for name in measures if fold(name) != "value" or not columns.is_tidy]
        if figures := pivot_figures(columns.sheet, {name: columns.numbers(name) for name in measures}):
            return figures
        sums = [name for name in measures if fold(name) not in ("share", "count") and columns.holds_sums(name, keys)]
        means = [name for name in measures if name not in sums and not _has_word(name, _NOT_MEANS, measures)]
        figures = {name: _figure(name, measures) for name in means}
        # Numbers of respondents are often unweighted, and then not the shares that the figures have.
        counts = [name for name in sums if _has_word(name, _COUNTS)]
        counts = [e for e in counts if not figures or not (fold(e) == "n" or _has_word(e, _OF_A_SAMPLE))]
        if counts and not any(each.target in ("share", "count") for each in figures.values()):
            figures[max(counts, key=lambda name: float(np.nansum(columns.numbers(name))))] = Figure("count")
        return figures


class _Columns:
    def __init__(self, sheet: Sheet, options: ReadOptions) -> None:
        self.sheet, self._decimal = sheet, options.decimal
        self.of_runs = {*map(fold, (*(options.by or ()), *options.ignore))}
        labels = pl.DataFrame([as_labels(column) for column in sheet.frame])
        self._distinct = {column.name: column.unique(maintain_order=True).cast(pl.String) for column in labels}
        self.numeric = [name for name, cells in self._distinct.items() if _all_numbers(cells)]
        # A note under the table is no row of it.
        self._rows = labels.select(
            pl.any_horizontal(False, *(labels[n].is_not_null() for n in self.numeric))
        ).to_series()
        self.labels = labels.filter(self._rows) if self.numeric else labels
        self.for_everyone = {column.name: _for_everyone(column.unique().cast(pl.String)) for column in self.labels}
        self.of_conditions = [name for name, cells in self._distinct.items() if _all_conditions(cells)]
        self.is_tidy = bool({"target", "outcome"} & {*map(fold, labels.columns)})

    def numbers(self, name: str) -> Floats:
        cells = without_marks(as_values(self.sheet.frame[name])).filter(self._rows)
        return parse_figures(cells, self.sheet.separator, self._decimal).value

    def keys(self) -> list[str]:
        """The columns that the rows need in order to differ."""
        named = [
            name
            for name in self.numeric
            if fold(name) in ("sample", *self.of_runs) or _has_word(name, _OF_RUNS | _LABELS)
        ]
        texts = [name for name in self.labels.columns if name not in self.numeric and self.labels[name].count()]
        # A name that differs in every row is a caption or a row's number, if the others can do without it.
        is_caption = {name: self._differs_everywhere(name) for name in (*texts, *named)}
        keys = [name for name in self.labels.columns if name in is_caption and not is_caption[name]]
        codes = [name for name in self.numeric[:-1] if name not in named and self._holds_codes(name)]
        # Whole numbers to the left of all the fractions may number the items.
        leading = list(takewhile(lambda name: (np.nan_to_num(self.numbers(name)) % 1 == 0).all(), self.numeric))
        items = [name for name in leading if name not in named and len(leading) < len(self.numeric)][:1]
        captions = [name for name, flag in is_caption.items() if flag]
        for more in [[name for name in codes if self.for_everyone[name]]] if captions else [codes, items]:
            if (
                not self.tell_apart(keys)
                and self.tell_apart([*keys, *more])
                and not any(map(self._differs_everywhere, more))
            ):
                keys += more
        if not self.tell_apart(keys):
            keys += captions[:1]
        for name in sorted(keys, key=lambda name: name in self.numeric)[::-1]:
            fewer = [other for other in keys if other != name]
            if fewer and self._different_rows(fewer) == self._different_rows(keys):
                keys = fewer
        return keys

    def tell_apart(self, names: list[str]) -> bool:
        return self._different_rows(names) >= self.labels.height

    def holds_sums(self, name: str, keys: list[str]) -> bool:
        """Whole numbers that are largest for everyone cannot be means."""
        value = self.numbers(name)
        if not (np.nan_to_num(value) % 1 == 0).all() or np.nanmin(value, initial=0) < 0:
            return False
        is_named = _has_word(name, _COUNTS | _OF_A_SAMPLE) and not _has_word(name, {"mean", "average", "avg", "per"})
        if not (openness := sum(self._is_open(key) * 1 for key in keys) + np.zeros(len(value))).any():
            return is_named
        widest, others = (np.nanmax(value[rows], initial=0) for rows in (openness == openness.max(), openness == 0))
        return bool(widest > others and (is_named or (widest > 100 and widest > 1.25 * others)))

    def overlaps(self, name: str) -> bool:
        return not _has_word(name, _OF_RUNS) and have_overlapping_bands(self._distinct[name].drop_nulls())

    def _is_open(self, name: str) -> Mask:
        return self.labels[name].cast(pl.String).fill_null("").is_in(self.for_everyone[name]).to_numpy()

    def _differs_everywhere(self, name: str) -> bool:
        return self.labels[name].n_unique() == self.labels.height and not self.for_everyone[name]

    def _holds_codes(self, name: str) -> bool:
        """pandas writes them as 1.0 and 2.0 once a cell is blank."""
        cells = self._distinct[name].drop_nulls()
        is_few = len(cells) <= min(_FEW, (self.labels.height + 2) // 2) or self.labels[name].has_nulls()
        is_whole = bool(cells.str.contains(r"^-?\d{1,2}(\.0)?$").all())
        return is_few and is_whole and "." not in name and fold(name) not in ("share", "count")

    def _different_rows(self, names: list[str]) -> int:
        return self.labels.select(names).n_unique() if names else 1


def _has_word(name: str, words: set[str], others: list[str] | None = None) -> bool:
    """What follows a point is an outcome, unless it is such a word and `others`, if given, have the target's mean."""
    target, _, outcome = name.partition(".")
    is_statistic = fold(outcome) in words and (others is None or bool({target, f"{target}.mean"} & {*others}))
    if outcome[:1].strip() and not is_statistic:
        name = target
    found = re.findall(r"[a-z]+", fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))
    return bool(words.intersection(found)) or (words >= _LABELS and name.startswith("column "))


def _all_numbers(cells: pl.Series) -> bool:
    """A stray note among many numbers is an invalid row to report later, not a reason to lose the column."""
    cells = without_marks(cells)
    answered = cells.filter(~is_unanswered(cells) & ~cells.str.starts_with("#").fill_null(False))
    return len(answered) > 0 and is_number(answered).mean() >= 0.9 and not _for_everyone(answered)


def _all_conditions(cells: pl.Series) -> bool:
    found = [conditions_in(cell or "") for cell in cells.head(100)]
    return any(found) and None not in found


def _for_everyone(cells: pl.Series) -> list[str]:
    """The labels of a column that leave its split open."""
    labels = cells.fill_null("").to_list()
    likely = [label for label in labels if _FOR_EVERYONE.fullmatch(fold(label))]
    return [label for label in labels if fold(label) in TOTALS] or likely * (len(likely) == 1)


def _figure(column: str, others: list[str]) -> Figure:
    if fold(column) in ("share", "count"):
        return Figure(fold(column))
    target, _, outcome = column.partition(".")
    if (
        not target
        or not outcome.strip()
        or outcome[0] == " "
        or (target in others and fold(outcome) not in MOMENT_NAMES)
    ):
        return Figure(column)
    return Figure(target, MOMENT_NAMES.get(fold(outcome), outcome))
