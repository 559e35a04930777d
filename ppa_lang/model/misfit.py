"""Looks for an x that meets a large trial, by least squares on the amounts by which its fractions miss.

A step costs one pass over the subgroups, where a linear program would take minutes. If no such x is found, the
fractions that still miss are those that a proof will need.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ppa_arrays.grouping import Floats, Ints, add_by, ratio
from ppa_lang.model.fractions import Trials, scaled_rows
from ppa_lang.model.totals import TOTAL

_EXACT = 1e-10
"""What a row that need not hold strictly may miss by, against the size of its terms."""
_SLIGHT = 1e-6
"""Of its size: the least that a variable counts for in those terms."""
_STEEP_ROWS = 100
_STALLED, _PATIENCE = 0.97, 25
"""A fit ends if one in so many of its steps, the latest, leave more than this of its misfit."""


class Fit(NamedTuple):
    x: Floats
    margin: float
    """As in `Margin`, but of this x. It is infinite unless x is a population that obeys the rules."""
    miss: Floats
    """For each fraction, in units of the tolerance."""
    price: Floats
    """The misfit's slope in each variable. It is a sum of the rows with factors ≥ 0, so a solution has price·x ≤ 0."""


class Misfit:
    """One trial at one tolerance. Each end of each fraction is a row·x ≤ 0, and so is each side of an equality."""

    def __init__(self, trial: Trials, tolerance: float, start: Floats) -> None:
        own, equalities = trial.fractions, trial.cone.equalities
        least, most = own.allowance.interval(np.full(len(own), tolerance))
        upper, lower = np.flatnonzero(np.isfinite(most)), np.flatnonzero(np.isfinite(least))
        above = own.top[upper] - scaled_rows(own.base[upper], most[upper])
        below = scaled_rows(own.base[lower], least[lower]) - own.top[lower]
        rows = sparse.vstack([above, below, equalities, -equalities], "csr")
        self._fraction: Ints = np.concatenate([upper, lower, np.full(2 * equalities.shape[0], len(own))])
        self._fractions, self._totals = len(own), trial.cone.totals
        self._free, self._expansion = self._totals.free(len(start)), self._totals.expansion(len(start))

        # Near 0 and 1 an interval grows unevenly, so each end's miss counts against the room that it has.
        low, high = own.allowance.interval(0.0)
        growth = np.append(most[upper] - high[upper], low[lower] - least[lower]) / tolerance
        ends = self._fraction[: len(growth)]
        slope = np.where((own.slope[ends] > 0) & (growth > 0), growth, own.slope[ends])
        ease = np.append(slope * own.mass[ends], np.zeros(2 * equalities.shape[0]))
        self._strict = ease > 0
        unit = np.where(self._strict, ease, abs(rows) @ (trial.typical[0] + _SLIGHT * trial.size[0]))
        # A population of nobody would meet most rows, so the first equality, for the total, must outweigh them all.
        unit[[len(ends), len(ends) + equalities.shape[0]]] /= np.sqrt(len(unit))
        self._rows = scaled_rows(rows, ratio(1.0, unit, 0))
        self._is_equality = np.append(least == most, True)[self._fraction]
        # Jacobi's preconditioner: each variable is measured in what moves the rows by about 1.
        size = trial.size[0, self._free]
        self._unit = np.where(size > 0, np.minimum(ratio(1.0, np.sqrt(self._curvature()), np.inf), 1e3 * size), 0)
        self._unit[TOTAL] = 0
        self._point = np.where(size > 0, start[self._free], 0)
        self._point[TOTAL] = 1

    def fit(self, room: float, steps: int) -> Fit:
        """Aims for a margin of -`room`, from where the last fit ended."""
        for looseness in (0.25, 0.002):
            self._descend(room, looseness * room, steps)
            margin, x = self._margin(polished := self._polished()), self._expansion @ polished
            if margin < 0 or not self._is_near(self._excess(self._point), room, looseness * room):
                break
        miss = np.maximum(self._excess(self._point) + room * self._strict, 0)
        return Fit(x, margin, add_by(self._fraction, miss, self._fractions + 1)[:-1], self._rows.T @ miss)

    def _curvature(self) -> Floats:
        """For each free variable. In a share near 1 the part cancels the base, so steep rows are written out."""
        squares = self._rows.multiply(self._rows).tocsr()
        steep, gentle = np.split(np.argsort(-squares.sum(axis=1)), [_STEEP_ROWS])
        written_out = self._rows[steep] @ self._expansion
        return np.asarray(
            self._expansion.T @ squares[gentle].sum(axis=0) + written_out.multiply(written_out).sum(axis=0)
        )

    def _excess(self, point: Floats) -> Floats:
        return np.asarray(self._rows @ (self._expansion @ point))

    def _is_near(self, excess: Floats, room: float, loose: float) -> bool:
        return bool((excess <= np.where(self._strict, -room / 8, loose)).all())

    def _descend(self, room: float, loose: float, steps: int) -> None:
        from scipy.optimize import Bounds, minimize

        fixed, aim, misfits = self._point * (self._unit == 0), room * self._strict, []
        back, forth, is_near = self._rows.T, self._expansion.T, [self._is_near(self._excess(self._point), room, loose)]

        patience = max(steps // _PATIENCE, 12)

        def misfit(scaled: Floats) -> tuple[float, Floats]:
            excess = self._excess(fixed + scaled * self._unit * room)
            is_near.append(self._is_near(excess, room, loose))
            miss = np.maximum(excess + aim, 0) / room
            return float(miss @ miss) / 2, (forth @ (back @ miss)) * self._unit

        def watch(intermediate_result: Any) -> None:
            misfits.append(intermediate_result.fun)
            if is_near[-1] or (len(misfits) > patience and misfits[-1] > _STALLED * misfits[-1 - patience]):
                raise StopIteration

        if not is_near[-1]:
            options: Any = {"maxiter": steps, "ftol": 0, "gtol": 1e-9}
            first = ratio(self._point, self._unit * room, 0)
            found = minimize(
                misfit, first, method="L-BFGS-B", jac=True, bounds=Bounds(0), callback=watch, options=options
            )
            self._point = fixed + found.x * self._unit * room

    def _polished(self) -> Floats:
        """With the equalities met, and the rules. Each variable changes in proportion, so it stays ≥ 0."""
        from scipy.sparse.linalg import LinearOperator, lsqr

        excess = self._excess(self._point)
        tight = np.flatnonzero(~self._strict & (excess > 0) | self._is_equality & (excess == 0))
        rows, root = self._rows[tight], np.sqrt(self._point * self._unit)
        operator = LinearOperator(
            (len(tight), len(root)),
            matvec=lambda change: rows @ (self._expansion @ (root * change)),
            rmatvec=lambda pull: root * (self._expansion.T @ (rows.T @ pull)),
        )
        change: Floats = lsqr(operator, excess[tight], atol=1e-14, btol=1e-14, iter_lim=500)[0]
        return np.asarray(np.maximum(self._point - root * change, 0))

    def _margin(self, point: Floats) -> float:
        excess = self._excess(point)
        return float(excess.max(where=self._strict, initial=-1)) if (excess[~self._strict] <= _EXACT).all() else np.inf
