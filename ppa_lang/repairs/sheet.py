"""Puts repaired values back into the sheet that they came from, in its own units."""

import numpy as np
import polars as pl

from ppa_arrays.grouping import Floats, Ints, Mask, find, number
from ppa_lang.estimates.questions import SHARE
from ppa_lang.estimates.rows import Dump, Rows
from ppa_lang.files.columns import distinct_rows, numbers
from ppa_lang.files.formats.data_frames import as_labels
from ppa_lang.files.layouts.roles import ASKING, Figure
from ppa_lang.files.layouts.table import WideCells
from ppa_lang.language.names import fold
from ppa_lang.repairs.output import values_by_row
from ppa_lang.repairs.stages import Repaired
from ppa_lang.repairs.tolerances import FLOAT_NOISE

_DIGITS = 15
"""So that 100 × 0.57 is 57."""


def has_a_cell_for_each(cells: WideCells) -> bool:
    """A cell under a branch of two splits is two figures, which a repair may tell apart."""
    return len(number(cells.row, cells.column)[1]) == len(cells.row)


class RepairedSheet:
    """The other columns and the order of the rows stay. A figure that was not repaired becomes blank."""

    def __init__(self, repaired: Repaired, cells: WideCells) -> None:
        self._repaired, self._dump, self._cells = repaired, repaired.estimates.dump, cells
        self._rows = self._dump.rows.take(~self._dump.rows.known)

    def frame(self, with_signs: bool) -> pl.DataFrame:
        """With signs, a column whose figures had % signs is text that has them too."""
        figures, percent, signed = self._figures(), self._by_cell(self._dump.units.percent), self._signed()
        roles = self._cells.roles
        if self._dump.rows.known.any() and roles.splits and not {*ASKING} & {*roles.named.values()}:
            self._put_known_shares(figures, percent)
        columns = []
        for name, value in figures.items():
            in_percent, column = pl.Series(percent[name]), numbers(value)
            hundredfold = (100 * column).round_sig_figs(_DIGITS)
            column = hundredfold.zip_with(in_percent, column)
            if with_signs and (column % 1 == 0).all() and (column.abs() < 2**53).all():
                column = column.cast(pl.Int64)
            if with_signs and name in signed and signed[name].any():
                text = hundredfold.cast(pl.String).str.strip_suffix(".0") + "%"
                column = text.zip_with(pl.Series(signed[name]), column.cast(pl.String))
            columns.append(column.rename(name))
        return self._without_repeats(self._cells.sheet.frame.with_columns(columns))

    def header(self, names: list[str]) -> list[tuple[str, ...]]:
        """Its rows over these columns, if it had several."""
        typed = self._cells.sheet.headers
        rows = max(map(len, typed.values()), default=0)
        return list(zip(*(typed.get(name, (name, *[""] * rows)[:rows]) for name in names)))

    def _figures(self) -> dict[str, Floats]:
        rows, cells, (value, done) = self._dump.rows, self._cells, values_by_row(self._repaired)
        value = np.where(np.abs(value - rows.value) <= FLOAT_NOISE * np.abs(value), rows.value, value)
        own = np.flatnonzero(~rows.known & done)
        figures = np.full((len(cells.roles.figures), cells.sheet.frame.height), np.nan)
        figures[cells.column[rows.origin[own]], cells.row[rows.origin[own]]] = value[own]
        return dict(zip(cells.roles.figures, figures))

    def _by_cell(self, flags: Mask) -> dict[str, Mask]:
        """From the rows of the input."""
        cells = self._cells
        found = np.zeros((len(cells.roles.figures), cells.sheet.frame.height), np.bool_)
        found[cells.column, cells.row] = flags[: len(cells.row)]
        return dict(zip(cells.roles.figures, found))

    def _signed(self) -> dict[str, Mask]:
        """The probabilities and shares of the columns that have a sign, unless bare ones are percentages too."""
        units, rows = self._dump.units, self._dump.rows
        could_be = ~units.bare
        could_be[rows.origin[self._repaired.estimates.is_fraction]] = True
        had, could = self._by_cell(~units.bare), self._by_cell(could_be & ~units.percent)
        return {name: could[name] & had[name].any() for name in had}

    def _put_known_shares(self, figures: dict[str, Floats], percent: dict[str, Mask]) -> None:
        """The sheet then stands alone."""
        own = {n: each for n, each in self._cells.roles.figures.items() if each[:3] == Figure("share")[:3]}
        name, masses = next(iter(own), "share"), self._masses()
        figures[name] = np.where(np.isnan(masses), figures.get(name, masses), masses)
        percent[name] = np.full(len(masses), self._dump.options.percent or (name in own and own[name].percent))

    def _masses(self) -> Floats:
        """The share of each row's subgroup, where the shares determine it."""
        repaired, cells, roles = self._repaired, self._cells, self._cells.roles.figures.values()
        is_plain = np.array([not (each.given or (each.target == "share" and each.outcome)) for each in roles])
        rows = self._rows.take(is_plain[cells.column[self._rows.origin]])
        subgroup = find(repaired.estimates.graph.rows, self._dump.questions.subgroups)[_wordings(self._dump, rows)]
        node: Ints = np.append(repaired.node, -1)[subgroup]
        population = repaired.population
        determined: Mask = (node >= 0) & (population.drift[node, rows.run] == 0) & population.solved[rows.run]
        mass: Floats = np.minimum(population.mass[node, rows.run], 1)
        masses = np.full(cells.sheet.frame.height, np.nan)
        masses[cells.row[rows.origin]] = np.where(determined, mass, np.nan)
        return masses

    def _without_repeats(self, sheet: pl.DataFrame) -> pl.DataFrame:
        """Rows that only an ignored column told apart become one. Their figures are the panel's, and no member's."""
        roles, rows = self._cells.roles, self._rows
        if not self._dump.ignored:
            return sheet
        line, first = np.unique(self._cells.row[rows.origin], return_index=True)
        asking = [name for name, role in roles.named.items() if role in ASKING]
        labels = pl.DataFrame([as_labels(sheet[name]) for name in (*roles.splits, *asking)])
        kept = line[number(rows.run[first], distinct_rows(labels, sheet.height)[0][line])[1]]
        if len(kept) == len(line):
            return sheet
        repeats = {*map(fold, self._dump.ignored), "sample"}
        return pl.DataFrame([e for e in sheet if fold(roles.named.get(e.name, e.name)) not in repeats])[kept]


def _wordings(dump: Dump, rows: Rows) -> Ints:
    """Of each one's row of the sheet."""
    questions = dump.questions
    of_questions: Ints = np.where(questions.target == SHARE, questions.outcome, questions.given)
    return of_questions[rows.question]
