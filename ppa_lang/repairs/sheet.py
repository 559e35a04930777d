"""Puts repaired values back into the wide sheet that they came from."""

from __future__ import annotations

import numpy as np
import polars as pl

from ppa_arrays.grouping import Floats, Ints, find, number
from ppa_lang.estimates.questions import SHARE
from ppa_lang.estimates.rows import Dump, Rows
from ppa_lang.files.columns import numbers
from ppa_lang.files.layouts.table import WideCells
from ppa_lang.language.names import fold
from ppa_lang.repairs.output import values_by_row
from ppa_lang.repairs.stages import Repaired


def repaired_sheet(repaired: Repaired, cells: WideCells) -> pl.DataFrame:
    """The other columns and the order of the rows stay. A figure that was not repaired becomes blank."""
    rows = repaired.estimates.dump.rows
    value, done = values_by_row(repaired)
    value = np.where(np.abs(value - rows.value) <= 1e-13 * np.abs(value), rows.value, value)
    own = np.flatnonzero(~rows.known & done)
    figures = np.full((len(cells.columns), cells.frame.height), np.nan)
    figures[cells.column[rows.origin[own]], cells.row[rows.origin[own]]] = value[own]
    columns = dict(zip(cells.columns, figures))
    if rows.known.any():
        # The sheet must stand alone, so it gets the known shares.
        name = next((name for name in columns if fold(name) == "share"), "share")
        masses = _masses(repaired, cells)
        columns[name] = np.where(np.isnan(masses), columns.get(name, masses), masses)
    sheet = cells.frame.with_columns(numbers(values).rename(name) for name, values in columns.items())
    return _without_repeats(sheet, repaired, cells)


def _without_repeats(sheet: pl.DataFrame, repaired: Repaired, cells: WideCells) -> pl.DataFrame:
    """Rows that only an ignored column told apart become one. Their figures are the panel's, and no member's."""
    dump = repaired.estimates.dump
    ignored = [name for name in sheet.columns if fold(name) in map(fold, dump.options.ignore)]
    rows = dump.rows.take(~dump.rows.known)
    line, first = np.unique(cells.row[rows.origin], return_index=True)
    kept = line[number(rows.run[first], _wordings(dump, rows)[first])[1]]
    if not ignored or len(kept) == len(line):
        return sheet
    return sheet.drop(*ignored, *(name for name in sheet.columns if fold(name) == "sample"))[kept]


def _wordings(dump: Dump, rows: Rows) -> Ints:
    """Of each one's row of the sheet."""
    questions = dump.questions
    return np.where(questions.target == SHARE, questions.outcome, questions.given)[rows.question]


def _masses(repaired: Repaired, cells: WideCells) -> Floats:
    """The share of each row's subgroup, where the shares determine it."""
    dump = repaired.estimates.dump
    rows, questions = dump.rows.take(~dump.rows.known), dump.questions
    node = np.append(repaired.node, -1)[find(repaired.estimates.graph.rows, questions.subgroups)][_wordings(dump, rows)]
    population, masses = repaired.population, np.full(cells.frame.height, np.nan)
    determined = (node >= 0) & (population.drift[node, rows.run] == 0) & population.solved[rows.run]
    masses[cells.row[rows.origin]] = np.where(determined, np.minimum(population.mass[node, rows.run], 1), np.nan)
    return masses
