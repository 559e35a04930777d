"""The `value` column, and the range that each kind of figure must lie in."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from ppa_arrays.grouping import Floats, Ints, Mask, offsets
from ppa_lang.audience import decimal_marks, option
from ppa_lang.errors import DumpError
from ppa_lang.estimates.invalid import Origins
from ppa_lang.estimates.questions import COUNT, SHARE, Questions
from ppa_lang.files.layouts.table import Table
from ppa_lang.files.numbers import parse_figures
from ppa_lang.files.read_options import ReadOptions
from ppa_lang.graph.space import lengths
from ppa_lang.language.spec import Spec
from ppa_lang.text import printable, shown

LARGEST = 1e100
"""Sums of squares of anything smaller stay finite."""
_FLOAT_NOISE = 1e-12
"""A probability that is outside [0, 1] by no more was computed so, and is taken to be at that end."""
_WHOLE_NOISE = 1e-9
"""What a subgroup's share of itself may miss 1 by, as it may have been summed from many parts."""


class Units(NamedTuple):
    """For each row of the input."""

    bare: Mask
    """Whether it came without a percent sign."""
    percent: Mask
    """Whether it is a percentage even so."""


class Values(NamedTuple):
    value: Floats
    units: Units
    half_width: Floats | None
    """If there are intervals."""


class ValueReader:
    """Reads the values of all tables, one after another, and rejects the rows whose values cannot be."""

    def __init__(
        self, spec: Spec, tables: Sequence[Table], questions: Questions, question: Ints, origins: Origins
    ) -> None:
        self.tables, self.questions, self.question, self.origins = tables, questions, question, origins
        self.targets = list(spec.targets.values())
        self.starts = offsets(np.array([table.frame.height for table in tables]))
        self.numeric = np.array([False, False, *(target.kind == "numeric" for target in self.targets)])[
            questions.target
        ]
        self.fraction = (~self.numeric & (questions.target != COUNT))[question]

    def read(self, options: ReadOptions, known: Mask) -> Values:
        questions, question = self.questions, self.question
        parsed = [parse_figures(table.frame["value"], table.separator, options.decimal) for table in self.tables]
        value, bare = np.concatenate([each.value for each in parsed]), np.concatenate([each.bare for each in parsed])
        for start, table, each in zip(self.starts, self.tables, parsed):
            self._reject_unreadable(start + each.unreadable, table.frame["value"].gather(each.unreadable))
            either = start + each.ambiguous
            cause = f"could have a decimal mark or a thousands mark. Say which is the decimal one: {decimal_marks()}"
            self._reject(either[~self.fraction[either]], cause)

        shares = questions.target == SHARE
        whole = (shares & (lengths(questions.wordings)[questions.outcome * shares] == 0))[question]
        in_percent = ~bare
        half_width: Floats | None = None
        if any(each.half_width is not None for each in parsed):
            half_width = np.concatenate(
                [np.zeros(len(e.bare)) if e.half_width is None else e.half_width for e in parsed]
            )
            self._reject(np.flatnonzero(known & (half_width > 0)), "is an interval, but a known share must be exact")
        percent = self._in_percent(options, known, np.where(self.fraction & bare, value, np.nan))
        if percent.any():
            converted = percent & bare & ~(whole & (value == 1))
            value, in_percent = np.where(converted, value / 100, value), in_percent | converted
            half_width = None if half_width is None else np.where(converted, half_width / 100, half_width)
        for end in () if half_width is None else (value + half_width, value - half_width):
            self._check_ranges(end, in_percent)
        if ((value < 0) | (value > 1)).any():
            self._check_ranges(value, in_percent)
            value = np.where(self.fraction, np.clip(value, 0, 1), value)
        if not bare.all():
            self._check_percent_signs(value, bare)
        self._check_whole_shares(value, whole)
        return Values(value, Units(bare, percent), half_width)

    def _check_whole_shares(self, value: Floats, whole: Mask) -> None:
        odd = np.flatnonzero(whole)[np.abs(value[whole] - 1) > _WHOLE_NOISE]
        is_long = np.array([table.causes is None for table in self.tables])[self.origins.file[odd]]
        cause = "must be 1: with no `outcome`, it is the share of `given` in itself. Name the subgroup in `outcome`."
        self._reject(odd[is_long], cause)
        self._reject(odd, "must be 1, as it is everyone's share: the row names no subgroup.")

    def _in_percent(self, options: ReadOptions, known: Mask, bare_fractions: Floats) -> Mask:
        """A census is from another hand, and a repaired dump from ours: they have percentages only if one shows it."""
        percent = np.zeros(len(known), np.bool_)
        for table, start, end in zip(self.tables, self.starts, self.starts[1:]):
            if not options.percent and not np.any(table.percent):
                continue
            fractions, is_long = bare_fractions[start:end], table.causes is None
            shows_it, is_census = (fractions > 1).any(), known[start:end].any()
            must_show_it = table.is_ours or (is_census and (options.percent or is_long))
            if shows_it or not must_show_it:
                percent[start:end] = options.percent | table.percent
            only_the_spec_says_so = is_long and not shows_it and not options.percent
            if only_the_spec_says_so and (fractions > 0)[percent[start:end]].any():
                raise DumpError(
                    f"{printable(table.name)}: the spec says that `value` is in percent, but no figure is above 1. "
                    f"If they are percentages even so, use {option('percent', True)}. If not, remove `percent` from "
                    "the spec."
                )
        return np.asarray(percent & self.fraction)

    def _reject_unreadable(self, rows: Ints, typed: pl.Series) -> None:
        for start, cause in (
            ("#UNCOMPUTED", "is a formula that was never computed. Open the workbook in a spreadsheet, and save it."),
            ("#", "is a spreadsheet's error. Mend its formula, or leave the cell empty."),
            ("", "is not a number. Write it like 0.45, 45%, 4.5e-1 or, from low to high, 0.4..0.6. Or leave it empty."),
        ):
            self._reject(rows[typed.cast(pl.String).str.starts_with(start).to_numpy()], cause)

    def _check_ranges(self, value: Floats, in_percent: Mask) -> None:
        odd = np.flatnonzero((value < -_FLOAT_NOISE) | (value > 1 + _FLOAT_NOISE))
        value, fraction, question = value[odd], self.fraction[odd], self.question[odd]
        self._reject(odd[np.abs(value) > LARGEST], "is not a number that ppa can work with: the limit is 1e100")
        self._reject(odd[fraction & in_percent[odd]], "is outside 0% to 100%")
        self._reject(
            odd[fraction & (value > 1) & (value <= 100)],
            f"is outside [0, 1]. If it is a percentage, add a % sign or use {option('percent', True)}.",
        )
        self._reject(odd[fraction], "is outside [0, 1]")
        self._reject(
            odd[(self.numeric & (self.questions.outcome > 0))[question] & (value < 0)],
            "is negative, which an sd or a variance cannot be",
        )
        self._reject(
            odd[(self.questions.target[question] == COUNT) & (value < 0)], "is negative, which a count cannot be"
        )

    def _check_percent_signs(self, value: Floats, bare: Mask) -> None:
        target = self.questions.target[self.question]
        self._reject(np.flatnonzero((target == COUNT) & ~bare), "is not a count. Use the target `share`.")
        wide = np.array([False, False, *(1 < each.bounds[1] < np.inf for each in self.targets)])
        wide |= np.bincount(target[bare & (np.abs(value) > 1)], minlength=len(wide)) > 0
        cause = "could be the number before the % sign, or a hundredth of it. Write it without the sign."
        self._reject(np.flatnonzero(self.numeric[self.question] & ~bare & wide[target]), cause)

    def _reject(self, rows: Ints, cause: str) -> None:
        """The cause follows each cell as it was typed."""
        for table, start, end in zip(self.tables, self.starts, self.starts[1:]):
            if len(own := rows[(start <= rows) & (rows < end)]):
                typed = table.frame["value"].gather(own - start).cast(pl.String).str.strip_chars().str.head(60)
                self.origins.reject(own, "`" + typed + "`" + _in_column(table, own - start) + f" {cause}")


def _in_column(table: Table, rows: Ints) -> pl.Series | str:
    """Where a sheet has several of figures."""
    if table.wide is None or len(table.wide.roles.figures) == 1:
        return ""
    return pl.Series([f" in {shown(name)}" for name in table.wide.roles.figures]).gather(table.wide.column[rows])
