"""Many linear programs that differ only in their cost and in a few rows, each started from the last one's answer.

Most rows of a large table never bind, so HiGHS gets a row only once an answer has broken it.
"""

from dataclasses import replace

import numpy as np

from ppa_arrays.grouping import Floats, Ints
from ppa_solvers.highs import LinearProgram, Optimum, answer, is_optimal, loaded_for_changes, minimise, scaled_program

_BROKEN = 1e-10
"""HiGHS lets its own rows miss by this much, so a row that misses by no more need not be added."""
_SHORT_ROWS = 4
"""For each variable, so many of the shortest rows are there from the start."""


class Series:
    def __init__(self, program: LinearProgram) -> None:
        self._program, self._row_size, self._size = scaled_program(program)
        self._highs = loaded_for_changes(self._only(np.zeros(0, np.int64)), "ipm")
        self._rows: Ints = np.zeros(0, np.int64)
        self._bound: Ints = self._rows
        """The rows that HiGHS has, in its order; and those that only the last program bound."""
        length = np.where(
            np.isfinite(program.least) | np.isfinite(program.most), np.diff(program.matrix.indptr), np.inf
        )
        shortest = np.argsort(np.where(program.least == program.most, 0, length), kind="stable")
        self._add(shortest[: min(_SHORT_ROWS * len(self._size), np.isfinite(length).sum())])

    def minimise(self, cost: Floats, rows: Ints, least: Floats, most: Floats) -> Floats | None:
        """An optimal x, or None. These `rows` are free in the program, and have these bounds for this once."""
        self._set_bounds(np.setdiff1d(self._bound, rows), -np.inf, np.inf)
        self._add(np.setdiff1d(rows, self._rows))
        self._set_bounds(rows, least / self._row_size[rows], most / self._row_size[rows])
        self._bound, program = rows, replace(self._program, cost=cost * self._size)
        self._highs.changeColsCost(len(cost), np.arange(len(cost)), program.cost)
        while isinstance(found := answer(self._highs), Optimum):
            self._highs.setOptionValue("solver", "simplex")
            value = program.matrix @ found.x
            broken = np.maximum(program.least - value, value - program.most)
            broken[self._rows] = 0
            if not (count := np.count_nonzero(broken > _BROKEN)):
                duals = np.zeros(len(value))
                duals[self._rows] = found.duals
                found = found if is_optimal(program, found.x, duals) else None
                break
            self._add(np.argsort(-broken)[: min(count, len(cost) // 4 + 1)])
        found = minimise(program) if found is None else found
        return np.clip(found.x, program.lower, program.upper) * self._size if isinstance(found, Optimum) else None

    def _only(self, rows: Ints) -> LinearProgram:
        whole = self._program
        return replace(whole, matrix=whole.matrix[rows], least=whole.least[rows], most=whole.most[rows])

    def _add(self, rows: Ints) -> None:
        own = self._only(rows)
        entries = own.matrix.nnz, own.matrix.indptr[:-1], own.matrix.indices, own.matrix.data
        self._highs.addRows(len(rows), own.least, own.most, *entries)
        self._rows = np.append(self._rows, rows)

    def _set_bounds(self, rows: Ints, least: Floats | float, most: Floats | float) -> None:
        program = self._program
        program.least[rows], program.most[rows] = least, most
        for row in rows.tolist():
            self._highs.changeRowBounds(int(np.argmax(self._rows == row)), program.least[row], program.most[row])
