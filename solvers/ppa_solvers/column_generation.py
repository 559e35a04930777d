"""A linear program some of whose variables must be a sum of columns from a set that is too large to list.

It is solved with a few of them. Its duals price the others, and those that would lower the cost join in.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ppa_arrays.grouping import Floats, Ints, find
from ppa_arrays.progress import tracked
from ppa_solvers.highs import LinearProgram, Optimum, answer, is_optimal, loaded_for_changes, scaled_program
from ppa_solvers.problem import Columns

_NO_GAIN = 1e-9
"""A reduced cost nearer to 0 may be the solver's error."""
_MISS_COST = 1e4
"""For each unit by which the variables miss the sum. It keeps the program feasible while the columns are few."""
_MET = 1e-10
"""The variables count as a sum of the columns if none misses it by more: HiGHS's own tolerance."""


class Enough(NamedTuple):
    """When an answer will do although it is not optimal. The amounts must add up to at most 1 for the last."""

    below: float = -np.inf
    """Any with a lower cost."""
    unproved_below: float = -np.inf
    """One with a lower cost, if no cheap column is found. Any other, once the optimum is proved to be no lower."""


def minimise_with_columns(program: LinearProgram, variables: Ints, columns: Columns, enough: Enough) -> Optimum | None:
    """None if it is infeasible, or past the limit of work."""
    master = _Master(program, variables, columns)
    master.add(columns.to_start())
    for _ in tracked(range(columns.rounds)):
        if (found := master.solve()) is None:
            return None
        cost, price, is_met = found
        if is_met and cost < enough.below:
            return master.optimum()
        keys, reduced = columns.cheap(price, master.used)
        if master.add(keys[reduced < -_NO_GAIN]):
            continue
        if is_met and cost < enough.unproved_below:
            return master.optimum()
        if (cheapest := columns.cheapest(price)) is None:
            return None
        keys, reduced = cheapest
        is_bounded = is_met and cost + reduced.min() >= enough.unproved_below > -np.inf
        if is_bounded or not master.add(keys[reduced < -_NO_GAIN]):
            return master.optimum() if is_met else None
    return None


class _Master:
    """After the program's rows come those that tie the variables to the columns; after its variables, the misses."""

    def __init__(self, program: LinearProgram, variables: Ints, columns: Columns) -> None:
        from scipy import sparse

        self._columns, self._variables, (self._rows, self._width) = columns, variables, program.matrix.shape
        self._scaled, self._row_size, self._size = scaled_program(program)
        scaled, ties, each = self._scaled, np.zeros(len(variables)), sparse.eye_array(len(variables))
        picked = sparse.diags_array(self._size, format="csr")[variables]
        self._program = LinearProgram(
            cost=np.append(scaled.cost, np.full(2 * len(ties), _MISS_COST)),
            matrix=sparse.block_array([[scaled.matrix, None, None], [picked, each, -each]], format="csr"),
            least=np.append(scaled.least, ties),
            most=np.append(scaled.most, ties),
            lower=np.concatenate([scaled.lower, ties, ties]),
            upper=np.append(scaled.upper, np.full(2 * len(ties), np.inf)),
        )
        self._highs = loaded_for_changes(self._program, "simplex")
        self._keys = self.used = columns.last_used[:0]

    def add(self, keys: Ints) -> bool:
        """Returns whether any was new."""
        from scipy import sparse

        keys = keys[find(self._keys, keys) < 0]
        new, zeros = sparse.csc_array(-self._columns.of(keys)), np.zeros(len(keys))
        entries = new.nnz, new.indptr[:-1], self._rows + new.indices, new.data
        self._highs.addCols(len(keys), zeros, zeros, zeros + np.inf, *entries)
        self._keys = np.concatenate([self._keys, keys])
        return bool(len(keys))

    def solve(self) -> tuple[float, Floats, bool] | None:
        """The cost, the variables' prices, and whether they are a sum of the columns."""
        if not isinstance(found := answer(self._highs), Optimum):
            return None
        own, self._amounts = np.split(found.x, [len(self._program.cost)])
        self._x, self._duals, self.used = own[: self._width], found.duals, self._keys[self._amounts > 0]
        return float(self._program.cost @ own), found.duals[self._rows :], bool(own[self._width :].max() <= _MET)

    def optimum(self) -> Optimum | None:
        """With the variables added up again from the columns. None unless it is optimal at these prices."""
        scaled, cost = self._scaled, self._scaled.cost.copy()
        cost[self._variables] -= self._duals[self._rows :] * self._size[self._variables]
        if not is_optimal(replace(scaled, cost=cost), self._x, self._duals[: self._rows]):
            return None
        self._columns.last_used, self._columns.last_amounts = self.used, self._amounts[self._amounts > 0]
        x = np.clip(self._x, scaled.lower, scaled.upper) * self._size
        x[self._variables] = self._columns.of(self.used) @ self._columns.last_amounts
        return Optimum(x, self._duals[: self._rows] / self._row_size, None)
