"""Solves (C D Cᵀ + damping) y = r for every column of a batch."""

import numpy as np

from ppa_arrays.grouping import Floats, join, number
from ppa_solvers.factors import Factors
from ppa_solvers.quadratic import Pattern, Scatter

DENSE_ROWS = 160
"""Up to this size a dense factorisation is faster than a sparse one."""
_FEW_ROWS, _MANY_COLUMNS = 16, 100
"""So many systems this small are factorised all at once."""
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

    def solve(self, coefficient: Floats, softness: Floats, row_scale: Floats | float, right: Floats) -> Floats:
        """`softness` is the diagonal of D. `row_scale` damps rows whose variables are all at a bound."""
        values = self._assemble(coefficient[self._one] * coefficient[self._other] * softness[self._variable])
        diagonal = values[: self.size]
        diagonal += DAMPING * (diagonal + row_scale)
        if self.size > DENSE_ROWS:
            return self._by_sparse_factors(values, right)
        if self.size <= _FEW_ROWS and right.shape[1] >= _MANY_COLUMNS:
            return self._by_elimination(values, right)
        return self._by_dense_factors(values, right)

    def _by_elimination(self, values: Floats, right: Floats) -> Floats:
        matrix = np.zeros((self.size, self.size, 1, right.shape[1]))
        matrix[self._rows, self._columns, 0] = values
        return Factors(matrix, np.ones((self.size, 1, 1), np.bool_)).solve(right[:, None].copy())[:, 0]

    def _by_dense_factors(self, values: Floats, right: Floats) -> Floats:
        # With a unit diagonal, pivoting cannot mix a large row into a tiny one.
        scale = 1 / np.sqrt(values[: self.size])
        matrices = np.zeros((right.shape[1], self.size, self.size))
        matrices[:, self._rows, self._columns] = (values * scale[self._rows] * scale[self._columns]).T
        y: Floats = np.linalg.solve(matrices, (scale * right).T[:, :, None])[:, :, 0].T
        return np.ascontiguousarray(scale * y)

    def _by_sparse_factors(self, values: Floats, right: Floats) -> Floats:
        from scipy.sparse import csc_array
        from scipy.sparse.linalg import splu

        size, count = right.shape
        shift = size * np.arange(count)
        places = (self._rows[:, None] + shift).ravel(), (self._columns[:, None] + shift).ravel()
        matrix = csc_array((values.ravel(), places), (size * count, size * count))
        factors = splu(matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
        return np.ascontiguousarray(factors.solve(right.T.ravel().astype(np.float64)).reshape(count, size).T)
