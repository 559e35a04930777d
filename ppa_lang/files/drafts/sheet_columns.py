"""What the cells of a sheet show of its columns: which hold numbers, which tell the rows apart, and which add up."""

import re
from functools import cache, cached_property
from itertools import takewhile

import numpy as np
import polars as pl

from ppa_arrays.grouping import Floats, Mask, add_by
from ppa_lang.files.columns import distinct_rows
from ppa_lang.files.drafts.column_names import OF_LABELS, OF_RUNS, has_word
from ppa_lang.files.formats.cells import Sheet
from ppa_lang.files.formats.data_frames import as_labels, as_values
from ppa_lang.files.layouts.row_subgroups import without_subtotals
from ppa_lang.files.layouts.vocabulary import TOTALS
from ppa_lang.files.numbers import is_number, is_unanswered, parse_figures, without_marks
from ppa_lang.files.read_options import ReadOptions
from ppa_lang.files.wordings import conditions_in
from ppa_lang.language.names import fold
from ppa_lang.language.spec import SIZES

FEW_LABELS = 12
_FOR_EVERYONE = re.compile(r"(all|both|total|everyone|everybody|overall)\b.*|.*\btotal")
_ROUNDED = 0.02
"""What rounding may leave between a sum and its total, as a part of that."""


class SheetColumns:
    def __init__(self, sheet: Sheet, options: ReadOptions) -> None:
        self.sheet, self._decimal, self.numbers = sheet, options.decimal, cache(self._numbers)
        self.of_runs = {*map(fold, (*(options.by or ()), *options.ignore))}
        labels = pl.DataFrame([without_subtotals(as_labels(column)) for column in sheet.frame])
        self.numeric = [column.name for column in labels if _all_numbers(_distinct(column))]
        # A note under the table is no row of it.
        has_number = pl.any_horizontal(not self.numeric, *(labels[name].is_not_null() for name in self.numeric))
        self._rows = labels.with_columns(has_number.alias("\0"))["\0"]
        self.labels = labels.filter(self._rows)
        self.for_everyone = {column.name: _for_everyone(_distinct(column)) for column in self.labels}
        self.of_conditions = [column.name for column in self.labels if _all_conditions(_distinct(column))]

    @cached_property
    def keys(self) -> list[str]:
        """The columns that the rows need in order to differ."""
        named = [name for name in self.numeric if self._is_named_as_a_label(name)]
        labels = [e.name for e in self.labels if e.name in named or (e.name not in self.numeric and e.count())]
        # A name that differs in every row is a caption or a row's number, if the others can do without it.
        captions = [name for name in labels if self._differs_everywhere(name)]
        keys = [name for name in labels if name not in captions]
        codes = [name for name in self.numeric[:-1] if name not in named and self._holds_codes(name)]
        # Whole numbers to the left of all the fractions may number the items.
        leading = list(takewhile(self.is_whole, self.numeric))
        items = [name for name in leading if name not in named and len(leading) < len(self.numeric)][:1]
        for more in [[name for name in codes if self.for_everyone[name]]] if captions else [codes, items]:
            if not self.tell_apart(keys) and self.tell_apart([*keys, *more]):
                keys += [name for name in more if not self._differs_everywhere(name)]
        keys += captions[:1] * (not self.tell_apart(keys))
        for name in sorted(keys, key=lambda name: name in self.numeric)[::-1]:
            fewer = [other for other in keys if other != name]
            if fewer and self._different_rows(fewer) == self._different_rows(keys):
                keys = fewer
        return keys

    def tell_apart(self, names: list[str]) -> bool:
        return self._different_rows(names) >= self.labels.height

    def is_whole(self, name: str) -> bool:
        return bool((np.nan_to_num(self.numbers(name)) % 1 == 0).all())

    def is_open(self, key: str) -> Mask:
        """The rows that are not conditioned on it."""
        return self.labels[key].cast(pl.String).fill_null("").is_in(self.for_everyone[key]).to_numpy()

    def adds_up(self, name: str) -> bool:
        """Whether most totals are the sum of the rows under them, as a mean's cannot be."""
        value, fits = self.numbers(name), [np.zeros(0, np.bool_)]
        for key in (each for each in self.keys if self.for_everyone[each]):
            others, is_open = [each for each in self.keys if each != key], self.is_open(key)
            group = distinct_rows(self.labels.select(others), self.labels.height)[0]
            total, parts = (add_by(group, np.nan_to_num(value) * rows, group.max() + 1) for rows in (is_open, ~is_open))
            has_parts = add_by(group, (value > 0) & ~is_open, len(total)) > 1
            fits.append((np.abs(total - parts) <= _ROUNDED * total)[has_parts & (total > 0)])
        return bool(np.concatenate(fits).sum() > 0.6 * len(np.concatenate(fits)))

    def of_everyone(self, name: str) -> Floats:
        """Its figures in the rows that have the fewest conditions."""
        openness = sum(map(self.is_open, self.keys), np.zeros(self.labels.height))
        value = self.numbers(name)[openness == openness.max()]
        return np.asarray(value[~np.isnan(value)])

    def _numbers(self, name: str) -> Floats:
        cells = without_marks(as_values(self.sheet.frame[name])).filter(self._rows)
        return parse_figures(cells, self.sheet.separator, self._decimal).value

    def _is_named_as_a_label(self, name: str) -> bool:
        return fold(name) in ("sample", *self.of_runs) or has_word(name, OF_RUNS | OF_LABELS)

    def _differs_everywhere(self, name: str) -> bool:
        return self.labels[name].n_unique() == self.labels.height and not self.for_everyone[name]

    def _holds_codes(self, name: str) -> bool:
        """pandas writes them as 1.0 and 2.0 once a cell is blank."""
        cells = _distinct(self.labels[name]).drop_nulls()
        is_few = len(cells) <= min(FEW_LABELS, (self.labels.height + 2) // 2) or self.labels[name].has_nulls()
        is_short = bool(cells.str.contains(r"^-?\d{1,2}(\.0)?$").all())
        return is_few and is_short and "." not in name and fold(name) not in SIZES

    def _different_rows(self, names: list[str]) -> int:
        return self.labels.select(names).n_unique() if names else 1


def _distinct(labels: pl.Series) -> pl.Series:
    return labels.unique(maintain_order=True).cast(pl.String)


def _all_numbers(cells: pl.Series) -> bool:
    """A stray note among many numbers is an invalid row to report later, not a reason to lose the column."""
    cells = without_marks(cells)
    answered = cells.filter(~is_unanswered(cells) & ~cells.str.starts_with("#").fill_null(False))
    return len(answered) > 0 and bool(is_number(answered).mean() >= 0.9) and not _for_everyone(answered)


def _all_conditions(cells: pl.Series) -> bool:
    found = [conditions_in(cell or "") for cell in cells.head(100)]
    return any(found) and None not in found


def _for_everyone(cells: pl.Series) -> list[str]:
    """The labels of a column that leave its split open."""
    labels = cells.fill_null("").to_list()
    likely = [label for label in labels if _FOR_EVERYONE.fullmatch(fold(label))]
    return [label for label in labels if fold(label) in TOTALS] or likely * (len(likely) == 1)
