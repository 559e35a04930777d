"""Solves (C D Cᵀ + damping) y = r for every column of a batch."""

from __future__ import annotations

import numpy as np

from ppa_arrays.grouping import Floats, join, number
from ppa_solvers.quadratic import Pattern, Scatter

DENSE_ROWS = 160
DAMPING = 1e-12
"""Relative to the diagonal. It lets constraints repeat each other, and costs only a further step now and then."""


class NormalEquations:
    def __init__(self, pattern: Pattern) -> None:
        self.size = pattern.shape[0]
        self._one, self._other = join(pattern.variable, pattern.variable)
        self._variable = pattern.variable[self._one]
        # Every row gets a diagonal entry, numbered first, even if it is empty.
        diagonal = np.arange(self.size)
        rows, columns = (np.concatenate([diagonal, pattern.row[entry]]) for entry in (self._one, self._other))
        place, first = number(rows, columns)
        self._rows, self._columns = rows[first], columns[first]
        self._assemble = Scatter(place[self.size :], len(first))

    def solve(self, coefficient: Floats, softness: Floats, floor: Floats, right: Floats) -> Floats:
        """`softness` is the diagonal of D. `floor` damps rows whose variables are all at a bound."""
        values = self._assemble(coefficient[self._one] * coefficient[self._other] * softness[self._variable])
        diagonal = values[: self.size]
        diagonal += DAMPING * (diagonal + floor)
        size, count = right.shape
        if size <= DENSE_ROWS:
            matrices = np.zeros((count, size, size))
            matrices[:, self._rows, self._columns] = values.T
            return np.ascontiguousarray(np.linalg.solve(matrices, right.T[:, :, None])[:, :, 0].T)

        from scipy.sparse import csc_array
        from scipy.sparse.linalg import splu

        shift = size * np.arange(count)
        places = (self._rows[:, None] + shift).ravel(), (self._columns[:, None] + shift).ravel()
        matrix = csc_array((values.ravel(), places), (size * count, size * count))
        factors = splu(matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
        return np.ascontiguousarray(factors.solve(right.T.ravel().astype(np.float64)).reshape(count, size).T)
