"""Trials as linear programs over their cells, several side by side.

Every fraction is homogeneous in x. Asking that it hold strictly keeps its base from vanishing, with no floor on masses.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ppa_arrays.grouping import Floats, Ints, Mask, add_by, ratio
from ppa_lang.model.fractions import Fractions, Trials, row_values
from ppa_lang.model.totals import FIRST_CELL, TOTAL
from ppa_solvers.column_generation import Enough, minimise_with_columns
from ppa_solvers.cones import minimise_in_cones
from ppa_solvers.highs import Basis, LinearProgram, Optimum, Sparse, minimise
from ppa_solvers.ratios import Ratios, least_in_turn

_STRICT = -1e-11
"""A margin must be below this to count as negative, so that a tie with the tolerance fails."""
_CLEAR = -0.01
"""Of the tolerance: a margin that will do for a witness, where a better one takes more columns."""
_LARGEST_MARGIN = 10
"""The price of giving up and taking x = 0, which keeps every program feasible."""
_VANISHED = 1e-9
"""Of its expected mass: a base that is smaller has no members."""
_UNBOUNDED = 1e6
"""Of its expected size: a ratio that can reach this has no bound."""
_AT_BOUND = 0.99
"""Of that bound: a solution this near to it has reached it."""
_SIZING_PASSES = 4
_LEAST_SIZING_TOLERANCE = 0.02
"""Variables are sized at no smaller a tolerance, because the same sizes serve while a radius is sought."""
_RELATIVE_STEP, _ABSOLUTE_STEP = 1e-6, 1e-12
"""Of the tolerance, in the finite difference that gives an end's slope."""
_LEAST_OF_EXPECTED = 1e-3
"""A measured slope or mass counts as at least this part of the expected one, so that a strict row stays strict."""


class Margin(NamedTuple):
    margin: Floats
    """How far the tolerance would have to grow, to first order, for each trial's best x. NaN if no solver could say."""
    x: Floats
    pressure: Floats
    """Each fraction's dual value. Those that have any are enough to prove the margin."""

    @property
    def feasible(self) -> Mask:
        return self.margin < _STRICT

    @property
    def refuted(self) -> Mask:
        return self.margin >= _STRICT


def dinkelbach(trials: Trials, largest: float, precision: float) -> tuple[Floats, Floats]:
    """The x with the most room at t meets its fractions at a smaller t, which is tried next.

    It ends when nothing is feasible `precision` below the best, so both sides of the answer are proved.
    """
    count = len(trials)
    low, high, point = np.zeros(count), np.full(count, np.inf), np.zeros(trials.size.shape)
    tolerance, steps = np.full(count, precision), np.full((2, count), np.inf)
    going, rows = np.arange(count), Rows(trials, np.zeros(count))
    while len(going):
        t = tolerance[going]
        found = rows.margins(t, by_tangents=True)
        reached = np.minimum(needed(rows.fractions, found.x, rows.likely), np.where(found.feasible, t, np.inf))
        better = (reached < high[going]) | (np.isinf(high[going]) & (found.x[:, TOTAL] > 0))
        high[going[better]], point[going[better]] = reached[better], found.x[better]
        low[going[found.refuted]] = t[found.refuted]
        high[going[np.isnan(found.margin)]] = np.nan
        rows.expect(found)

        # Newton's step. Where masses vanish at the infimum its steps do not shrink, and bisection takes over.
        ceiling, floor = np.minimum(high, largest)[going], low[going]
        newton: Floats = t + found.margin + precision / 2
        newton = np.minimum(newton, ceiling - precision)
        newton = np.maximum(newton, floor + precision)
        is_slow = np.abs(newton - t) > steps[1, going] / 4
        tolerance[going] = np.where(is_slow | (newton >= ceiling), (floor + ceiling) / 2, newton)
        steps[:, going] = np.abs(tolerance[going] - t), np.where(is_slow, np.inf, steps[0, going])
        unsettled = ceiling - floor > 1.5 * precision
        if not unsettled.all():
            going, rows = going[unsettled], rows.take(np.flatnonzero(unsettled))
    return np.minimum(high, largest), point


def needed(fractions: Fractions, x: Floats, likely: Floats) -> Floats:
    """The tolerance at which each trial's x meets the fractions that depend on it. `likely` is each base's mass."""
    value, base = fractions.at(x)
    vanished = base <= _VANISHED * likely
    own = np.where(fractions.allowance.unit > 0, fractions.allowance.needed(value, fractions.noise), 0)
    # Without members, a strict fraction fails at any tolerance, and any other holds.
    if_vanished = np.where(fractions.slope > 0, np.inf, 0)
    # The total is 1, or 0 where the program gave up.
    worst = np.where(x[:, TOTAL] > 0.5, 0, np.inf)
    np.maximum.at(worst, fractions.trial, np.where(vanished, if_vanished, own))
    return worst


class _Entries(NamedTuple):
    """Part of a sparse matrix."""

    row: Ints
    column: Ints
    value: Floats


class Rows:
    """Some trials side by side. Each end of a fraction is a row: sign × (top - end × base)·x ≤ 0."""

    def __init__(self, trials: Trials, tolerance: Floats, size: Floats | None = None) -> None:
        self.trials, self.fractions = trials, trials.fractions
        allowance = self.fractions.allowance
        self._is_equality = (allowance.low == allowance.high) & (allowance.unit == 0)
        upper, lower = np.isfinite(allowance.high), np.isfinite(allowance.low) & ~self._is_equality
        self._fraction = np.concatenate([np.flatnonzero(upper), np.flatnonzero(lower)])
        self._sign = np.repeat([1.0, -1.0], [upper.sum(), lower.sum()])
        self._trial = self.fractions.trial[self._fraction]
        self._top = self._side_by_side(self.fractions.top[self._fraction], self._trial)
        self._base = self._side_by_side(self.fractions.base[self._fraction], self._trial)
        self._basis: Basis = None
        self.size = self._sizes(np.maximum(tolerance, _LEAST_SIZING_TOLERANCE)) if size is None else size
        self.likely = np.minimum(
            self.fractions.mass, row_values(abs(self.fractions.base), self.size, self.fractions.trial)
        )
        self.mass = self.likely

    def take(self, trials: Ints) -> Rows:
        taken = Rows(self.trials.take(trials), np.zeros(len(trials)), self.size[trials])
        taken.mass = self.mass[self.trials.fractions_of(trials)[1]]
        return taken

    def expect(self, found: Margin) -> None:
        """With each base's mass as its last solution had it, the next margin is a Newton step in the tolerance."""
        base = row_values(self.fractions.base, found.x, self.fractions.trial)
        base = np.maximum(base, _LEAST_OF_EXPECTED * self.likely)
        self.mass = np.where(found.feasible[self.fractions.trial], base, self.mass)

    def margins(self, tolerance: Floats, by_tangents: bool = False) -> Margin:
        """Minimises s, where each strict row may exceed 0 by s × its slope × its base's mass, and the total is 1."""
        count, variables, each = len(self.trials), self.size.size, np.arange(len(self.trials))
        slope = self._tangents(tolerance) if by_tangents else self.fractions.slope[self._fraction]
        ease = slope * self.mass[self._fraction]
        eased = _Entries(np.arange(len(ease)), variables + self._trial, -ease)
        totals = np.concatenate([each * self.size.shape[1] + TOTAL, variables + count + each])
        program = self._program(
            [*self._ends(tolerance), eased],
            own_rows=_Entries(np.tile(each, 2), totals, np.ones(2 * count)),
            own_limits=(np.ones(count), np.ones(count)),
            cost=np.concatenate([np.zeros(variables), np.repeat([1.0, _LARGEST_MARGIN], count)]),
        )
        program.lower[variables : variables + count] = -1
        clear = -np.inf if by_tangents else _CLEAR * tolerance.min() + _STRICT
        found = self._solve(program, Enough(below=clear, unproved_below=_STRICT))
        if found is None:
            return self._margins_in_halves(tolerance)
        margin = (program.cost * found.x)[variables:].reshape(2, count).sum(axis=0)
        largest = np.zeros(len(ease))
        np.maximum.at(largest, self._base.row, np.abs(self._base.value) * self.size.ravel()[self._base.column])
        pressure = np.abs(found.duals[: len(ease)]) * np.where(ease > 0, ease, largest)
        x = found.x[:variables].reshape(count, -1)
        return Margin(margin, x, add_by(self._fraction, pressure, len(self.fractions)))

    def _tangents(self, tolerance: Floats) -> Floats:
        """How fast each row's end moves at this tolerance. One that is not strict, or cannot move, keeps its slope."""
        slope: Floats = self.fractions.slope[self._fraction]
        moves = (slope > 0) & (self.fractions.allowance.unit > 0)[self._fraction]
        rise = self._end_values(tolerance * (1 + _RELATIVE_STEP) + _ABSOLUTE_STEP) - self._end_values(tolerance)
        step = _RELATIVE_STEP * tolerance + _ABSOLUTE_STEP
        tangent: Floats = np.maximum(rise / step[self._trial], _LEAST_OF_EXPECTED * slope)
        return np.where(moves, tangent, slope)

    def _margins_in_halves(self, tolerance: Floats) -> Margin:
        """One trial that no solver can settle must not cost the others their answers."""
        if len(self.trials) == 1:
            return Margin(np.full(1, np.nan), np.zeros(self.size.shape), np.zeros(len(self.fractions)))
        halves = [self.take(half).margins(tolerance[half]) for half in np.array_split(np.arange(len(tolerance)), 2)]
        return Margin(*map(np.concatenate, zip(*halves)))

    def least_ratios(self, tolerance: Floats, top: Sparse, base: Sparse, slack: float) -> tuple[Floats, Floats]:
        """Charnes and Cooper's transformation: fix the base's mass instead of the total."""
        count, each = len(self.trials), np.arange(len(self.trials))
        fixed, unit = self._scales(top, base, each)
        objective, divisor = self._side_by_side(top, each), self._side_by_side(base, each)
        program = self._program(
            self._ends(tolerance, slack),
            own_rows=_together([divisor, objective._replace(row=count + objective.row)]),
            own_limits=(np.append(fixed, -_UNBOUNDED * unit), np.append(fixed, np.full(count, np.inf))),
            cost=add_by(objective.column, objective.value / unit[objective.row], self.size.size),
        )
        if (found := self._solve(program, Enough())) is not None:
            x = found.x.reshape(count, -1)
            return _least(row_values(top, x, each), fixed, unit), x
        if count == 1:
            return np.full(1, np.nan), np.zeros(self.size.shape)
        halves = [
            self.take(half).least_ratios(tolerance[half], top[half], base[half], slack)
            for half in np.array_split(each, 2)
        ]
        least, x = map(np.concatenate, zip(*halves))
        return least, x

    def least_ratios_in_turn(self, tolerance: Floats, top: Sparse, base: Sparse, slack: float) -> tuple[Floats, Floats]:
        """The same for many ratios of one trial."""
        count, first = top.shape[0], np.zeros(top.shape[0], np.int64)
        (fixed, unit), free = self._scales(top, base, first), np.full(2 * count, np.inf)
        own_rows = self._side_by_side(sparse.vstack([base, top], "csr"), np.tile(first, 2))
        program = self._program(self._ends(tolerance, slack), own_rows, (-free, free), np.zeros(self.size.size))
        has_rays = self.trials.cone.carriers.nnz > 0
        floor = -_UNBOUNDED * unit if has_rays else np.full(count, -np.inf)
        x = least_in_turn(program, Ratios(top, base, len(self._sign), fixed, unit, floor))
        return _least(row_values(top, x, np.arange(count)) + 0 * x[:, TOTAL], fixed, unit), np.nan_to_num(x)

    def _scales(self, top: Sparse, base: Sparse, trial: Ints) -> tuple[Floats, Floats]:
        """For each ratio: the mass to fix its base at, and the size of its top's largest term."""
        unit, objective = np.zeros(len(trial)), self._side_by_side(top, trial)
        np.maximum.at(unit, objective.row, np.abs(objective.value) * self.size.ravel()[objective.column])
        return np.minimum(row_values(base, self.size, trial), 1), np.where(unit > 0, unit, 1)

    def least_squares(self, rows: Sparse, goal: Floats, weight: Floats) -> Floats | None:
        variables, each, products = self.size.size, np.arange(len(goal)), self.trials.cone.products
        assert products is not None
        residuals = _Entries(
            np.append(each, len(goal)), np.append(variables + each, TOTAL), np.append(-np.ones(len(goal)), 1)
        )
        own_rows = _together([self._side_by_side(rows, 0 * each), residuals])
        limits = np.append(goal, 1)
        program = self._program(self._ends(np.zeros(1)), own_rows, (limits, limits), np.zeros(variables + len(goal)))
        program.lower[variables:] = -np.inf
        found = minimise_in_cones(program, products, np.append(np.zeros(variables), weight))
        return None if found is None else found.x[:variables]

    def _end_values(self, tolerance: Floats) -> Floats:
        least, most = self.fractions.allowance.interval(tolerance[self.fractions.trial])
        return np.asarray(np.where(self._sign > 0, most[self._fraction], -least[self._fraction]))

    def _ends(self, tolerance: Floats, slack: float = 0) -> list[_Entries]:
        end = self._end_values(tolerance)
        end += slack * self.fractions.slope[self._fraction] * (self.fractions.allowance.unit > 0)[self._fraction]
        top, base = self._top, self._base
        return [top._replace(value=top.value * self._sign[top.row]), base._replace(value=-base.value * end[base.row])]

    def _program(
        self, ends: list[_Entries], own_rows: _Entries, own_limits: tuple[Floats, Floats], cost: Floats
    ) -> LinearProgram:
        """The fractions' rows, then the question's own, then the cone's for each trial."""
        count, equalities = len(self.trials), self.trials.cone.equalities
        copies = np.tile(np.arange(equalities.shape[0]), count)
        cone = self._side_by_side(equalities[copies], np.repeat(np.arange(count), equalities.shape[0]))
        first_own, first_of_cone = len(self._sign), len(self._sign) + len(own_limits[0])
        parts = [*ends, own_rows._replace(row=own_rows.row + first_own), cone._replace(row=cone.row + first_of_cone)]
        matrix = _matrix(parts, (first_of_cone + len(copies), len(cost)))
        least = np.concatenate([np.where(self._is_equality[self._fraction], 0, -np.inf), own_limits[0], 0 * copies])
        most = np.concatenate([np.zeros(first_own), own_limits[1], 0 * copies])
        size = np.append(self.size, np.ones(len(cost) - self.size.size))
        matrix.data *= size[matrix.indices] > 0
        matrix.eliminate_zeros()
        upper, unit = np.where(size > 0, np.inf, 0), np.where(size > 0, size, 1)
        return LinearProgram(cost, matrix, least, most, lower=0 * size, upper=upper, size=unit)

    def _solve(self, program: LinearProgram, enough: Enough) -> Optimum | None:
        if (unlisted := self.trials.cone.unlisted) is not None:
            return minimise_with_columns(program, *unlisted, enough)
        if (products := self.trials.cone.products) is not None:
            return minimise_in_cones(program, products)
        found = minimise(program, self._basis)
        if not isinstance(found, Optimum):
            return None
        self._basis = found.basis
        return found

    def _sizes(self, tolerance: Floats) -> Floats:
        """Bound propagation: in a row a·x ≤ 0, no positive term can outweigh all the negative ones together.

        So a rare figure's variables are measured in units of their own size, and solved as exactly as any.
        """
        given, carriers = self.trials.size, self.trials.cone.carriers
        matrix = _matrix(self._ends(tolerance), (len(self._sign), given.size)).tocoo()
        negative, positive = matrix.data < 0, matrix.data > 0
        rays = FIRST_CELL + np.flatnonzero(np.diff(carriers.indptr))
        size = given.copy()
        for _ in range(_SIZING_PASSES):
            flat = size.reshape(-1)
            against = add_by(matrix.row[negative], -matrix.data[negative] * flat[matrix.col[negative]], len(self._sign))
            bound = against[matrix.row[positive]] / matrix.data[positive]
            np.minimum.at(flat, matrix.col[positive], np.where(bound > 0, bound, np.inf))
            size[:, TOTAL] = 1
            size[:, rays] = (
                given[:, rays] * np.minimum(carriers @ size.T[: carriers.shape[1]], 1).T[:, rays - FIRST_CELL]
            )
        return size

    def _side_by_side(self, rows: Sparse, trial: Ints) -> _Entries:
        row = np.repeat(np.arange(rows.shape[0]), np.diff(rows.indptr))
        return _Entries(row, rows.indices + self.trials.size.shape[1] * trial[row], rows.data)


def _least(top: Floats, fixed: Floats, unit: Floats) -> Floats:
    return np.where(top < -_AT_BOUND * _UNBOUNDED * unit, -np.inf, ratio(top, fixed))


def _together(parts: list[_Entries]) -> _Entries:
    rows, columns, values = zip(*parts)
    return _Entries(np.concatenate(rows), np.concatenate(columns), np.concatenate(values))


def _matrix(parts: list[_Entries], shape: tuple[int, int]) -> Sparse:
    row, column, value = _together(parts)
    return sparse.csr_array((value, (row, column)), shape)
