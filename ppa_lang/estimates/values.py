"""The `value` column, and the range that each kind of figure must lie in."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from ppa_arrays.grouping import Floats, Ints, Mask, offsets
from ppa_lang.estimates.invalid import Origins
from ppa_lang.estimates.questions import COUNT, SHARE, Questions
from ppa_lang.files.layouts.table import Table
from ppa_lang.files.numbers import parse_figures
from ppa_lang.files.read_options import ReadOptions
from ppa_lang.graph.space import lengths
from ppa_lang.language.spec import Spec

LARGEST = 1e100
"""Sums of squares of anything smaller stay finite."""
_FLOAT_NOISE = 1e-12


class Values(NamedTuple):
    value: Floats
    bare: Mask
    """Whether it came without a percent sign."""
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
        for start, each in zip(self.starts, parsed):
            cause = (
                "is not a number. Write it like 0.45, 45%, 4.5e-1 or, from low to high, 0.4..0.6. Or leave it empty."
            )
            self._reject(start + each.unreadable, cause)
            either = start + each.ambiguous
            cause = (
                "could have a decimal mark or a thousands mark. Say which is the decimal one: --decimal , "
                "or --decimal ."
            )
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
        if options.percent:
            # A census is another file, from another hand: its shares are percentages only if one of them shows it.
            converted = (
                self.fraction
                & bare
                & ~(whole & (value == 1))
                & (~known | (value[known & bare & shares[question]] > 1).any())
            )
            value, in_percent = np.where(converted, value / 100, value), in_percent | converted
            half_width = None if half_width is None else np.where(converted, half_width / 100, half_width)
        for end in () if half_width is None else (value + half_width, value - half_width):
            self._check_ranges(end, in_percent)
        if ((value < 0) | (value > 1)).any():
            self._check_ranges(value, in_percent)
            value = np.where(self.fraction, np.clip(value, 0, 1), value)
        if not bare.all():
            self._check_percent_signs(value, bare)
        cause = "must be 1: with no `outcome`, it is the share of `given` in itself. Name the subgroup in `outcome`."
        self._reject(np.flatnonzero(whole)[np.abs(value[whole] - 1) > 1e-9], cause)
        return Values(value, bare, half_width)

    def _check_ranges(self, value: Floats, in_percent: Mask) -> None:
        odd = np.flatnonzero((value < -_FLOAT_NOISE) | (value > 1 + _FLOAT_NOISE))
        value, fraction, question = value[odd], self.fraction[odd], self.question[odd]
        self._reject(odd[np.abs(value) > LARGEST], "is not a number that ppa can work with: the limit is 1e100")
        self._reject(odd[fraction & in_percent[odd]], "is outside 0% to 100%")
        self._reject(
            odd[fraction & (value > 1) & (value <= 100)],
            "is outside [0, 1]. If it is a percentage, add a % sign or use --percent.",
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
                self.origins.reject(own, "`" + typed + f"` {cause}")
