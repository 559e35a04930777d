"""The columns `moe` and `se`, which give each row's margin of error."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from ppa_arrays.grouping import Floats, Ints, Mask, number
from ppa_lang.audience import decimal_marks, option
from ppa_lang.estimates.margins import STANDARD_ERRORS
from ppa_lang.estimates.questions import FIRST_TARGET
from ppa_lang.estimates.values import LARGEST, ValueReader, Values
from ppa_lang.files.layouts.table import Table
from ppa_lang.files.numbers import parse_numbers, without_marks
from ppa_lang.files.read_options import ReadOptions
from ppa_lang.language.names import fold


def read_errors(
    reader: ValueReader, values: Values, frame: pl.DataFrame, columns: Sequence[str], options: ReadOptions
) -> Floats:
    """For each row of the input; NaN where it has none. `frame` has the columns of all the reader's tables."""
    errors = [_column(reader, values, frame[name], options) for name in columns]
    if len(errors) > 1:
        reader.origins.reject(np.flatnonzero(~np.isnan(sum(errors))), "give a `moe` or an `se`, not both")
    error: Floats = np.fmax.reduce(errors)
    for table, start in zip(reader.tables, reader.starts):
        if table.wide is not None:
            rows = start + np.arange(table.frame.height)
            served = _served_in_a_wide_row(reader, table, rows, ~np.isnan(values.value[rows] + error[rows]))
            error[rows[~served]] = np.nan
    return error


def _column(reader: ValueReader, values: Values, cells: pl.Series, options: ReadOptions) -> Floats:
    name, reject, fraction = fold(cells.name), reader.origins.reject, reader.fraction
    text, (bare, percent) = without_marks(cells.cast(pl.String).str.replace(r"^\s*(±|\+/-|\+-)", "")), values.units
    read = parse_numbers(text, reader.tables[0].separator, options.decimal)
    advice = f"If the column means something else, use {option('ignore', name)}."
    odd = np.union1d(read.unreadable, np.flatnonzero((read.value < 0) | (read.value > LARGEST)))
    reject(odd, f"the `{name}` must be a number of 0 or more, or empty. {advice}")
    unclear = read.ambiguous[~fraction[read.ambiguous]]
    reject(unclear, f"the `{name}` could have a decimal mark or a thousands mark. Use {decimal_marks()}")
    cause = f"with a % sign, the `{name}` could be relative to the figure, or not. Write it in the figure's own units."
    reject(np.flatnonzero(~read.bare & ~fraction & bare), cause)
    cause = f"the figure has a % sign, but its `{name}` has none. Add one, or use {option('percent', True)}."
    reject(np.flatnonzero(read.bare & ~bare & ~percent & (read.value > 0)), cause)
    error = np.where(percent & read.bare, read.value / 100, read.value)
    cause = f"the `{name}` of a probability cannot be above 1. If it is in percentage points, add a % sign."
    reject(np.flatnonzero(fraction & (error > 1) & ~np.isnan(values.value)), cause)
    return np.asarray(error * (STANDARD_ERRORS if name == "se" else 1))


def _served_in_a_wide_row(reader: ValueReader, table: Table, rows: Ints, given: Mask) -> Mask:
    """A row's margin is that of its probabilities or its mean, and of its share or count only if it has neither."""
    assert table.wide is not None
    question, line = reader.question[rows], table.wide.row
    target, is_mean = reader.questions.target[question], reader.numeric[question]
    of_target = given & (target >= FIRST_TARGET) & ~(is_mean & (reader.questions.outcome[question] > 0))
    served = of_target | (given & (target < FIRST_TARGET) & ~np.isin(line, line[of_target]))
    unit = np.where(reader.fraction[rows], -1, target)
    units = np.bincount(line[served][number(line[served], unit[served])[1]], minlength=line.max(initial=0) + 1)
    cause = "one margin of error cannot serve figures in different units. Use the long layout, with a row for each."
    mixed = np.flatnonzero(served & (units[line] > 1))
    reader.origins.reject(rows[mixed[number(line[mixed])[1]]], cause)
    return np.asarray(served)
