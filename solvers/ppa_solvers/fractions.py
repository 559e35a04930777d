"""Linear programs about ratios of non-negative variables, many side by side.

A *claim* says |a·x| ≤ (width + t × unit) × d·x, so that a ratio lies within an interval that widens with t. A *trial*
is a set of claims on one x. All are homogeneous: "strictly feasible" keeps every d·x from vanishing, with no floor.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ppa_arrays.grouping import Floats, Ints, Mask, offsets, ratio
from ppa_arrays.progress import tracked
from ppa_solvers.linear import Linear, Sparse, minimise

PRECISION = 1e-7
UNBOUNDED = 1e6
_FLOOR = 1e-3
_STRICT = -1e-11
_ROWS_AT_ONCE = 4_000
_LARGE = 1_500


@dataclass(frozen=True)
class Cone:
    """The x ≥ 0 with `equalities` @ x = 0. Claims are combinations of `rows`, of which row 0 is the total."""

    rows: Sparse
    equalities: Sparse


@dataclass(frozen=True)
class Trials:
    """Arrays over claims, in the order of their trials."""

    cone: Cone
    count: int
    trial: Ints
    combination: Sparse
    base: Ints
    width: Floats
    unit: Floats
    one_sided: Mask
    """Only a·x ≥ -(...) is claimed."""

    @cached_property
    def numerator(self) -> Sparse:
        return sparse.csr_array(self.combination @ self.cone.rows)

    @cached_property
    def denominator(self) -> Sparse:
        return self.cone.rows[self.base]

    @cached_property
    def start(self) -> Ints:
        return offsets(np.bincount(self.trial, minlength=self.count))

    @property
    def exact(self) -> Mask:
        return np.asarray((self.width == 0) & (self.unit == 0))

    def at(self, x: Floats) -> tuple[Floats, Floats]:
        """How far each claim's a·x is on the wrong side of 0, and its d·x. `x` is over [trial, variable]."""
        top, bottom = (row_values(matrix, x, self.trial) for matrix in (self.numerator, self.denominator))
        return np.where(self.one_sided, np.maximum(-top, 0), np.abs(top)), bottom


class Margin(NamedTuple):
    """How far inside its claims the best x of each trial lies; negative if strictly.

    NaN if even the exact ones fail.
    """

    margin: Floats
    x: Floats
    pressure: Floats
    """Each claim's dual value. Those with any are enough to prove the margin."""

    @property
    def feasible(self) -> Mask:
        return self.margin < _STRICT


def row_values(matrix: Sparse, x: Floats, trial: Ints) -> Floats:
    row = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
    return np.bincount(row, matrix.data * x[trial[row], matrix.indices], matrix.shape[0]).astype(np.float64)


def margins(trials: Trials, t: Floats, scale: Floats, wanted: Mask | None = None) -> Margin:
    """`scale` is about what each claim's d·x will be."""
    program = _Program(trials, t, scale, None)
    return Margin(*program.solve(np.arange(trials.count) if wanted is None else np.flatnonzero(wanted)))


def least_ratios(trials: Trials, t: Floats, scale: Floats, top: Sparse, bottom: Ints) -> tuple[Floats, Floats]:
    """For each trial the infimum of top·x / bottom·x, and an x there (Charnes and Cooper: fix the divisor at 1)."""
    objective = sparse.csr_array(top @ trials.cone.rows), trials.cone.rows[bottom]
    value, x, _ = _Program(trials, t, scale, objective).solve(np.arange(trials.count))
    return np.where(value < -0.99 * UNBOUNDED, -np.inf, value), x


def radii(trials: Trials, scale: Floats) -> tuple[Floats, Floats]:
    """The infimum of the t at which each trial is strictly feasible, at most 1, and an x there.

    Dinkelbach's iteration: the x with the most room at t meets its claims at a smaller t, which is tried next. It ends
    when nothing is feasible `PRECISION` below the best, so both sides of the answer are proved.
    """
    high, point = np.full(trials.count, np.inf), np.zeros((trials.count, trials.cone.rows.shape[1]))
    low, t, stride = np.zeros(trials.count), np.full(trials.count, PRECISION), np.full(trials.count, PRECISION)
    going, floor, achieved = np.ones(trials.count, np.bool_), _FLOOR * scale, high.copy()
    gain = np.full(trials.count, np.inf)
    while going.any():
        found = margins(trials, t, scale, going)
        top, bottom = trials.at(found.x)
        needed = np.where(bottom > 0, ratio(ratio(top, bottom, 0) - trials.width, trials.unit, 0), np.inf)
        reached = np.zeros(trials.count)
        np.maximum.at(reached, trials.trial, np.where(trials.exact, 0, needed))
        better, feasible = going & (reached < achieved), going & found.feasible
        achieved[better], point[better] = reached[better], found.x[better]
        scale = np.where(feasible[trials.trial], np.maximum(bottom, floor), scale)
        high, low = (
            np.where(feasible, np.minimum(t, achieved), np.minimum(high, achieved)),
            np.where(going & ~feasible, t, low),
        )
        high[going & np.isnan(found.margin)] = np.nan
        going &= np.minimum(high, 1) - low > 1.5 * PRECISION
        # Where masses vanish at the infimum, an x gains little on its t. Then strides grow, and end as bisection.
        slow, gain = feasible & (t - high > gain / 4), np.where(feasible, t - high, gain)
        stride = np.where(feasible, np.where(slow | (gain < stride), 8 * np.maximum(stride, gain), PRECISION), stride)
        t = np.maximum(np.minimum(high, 1) - stride, (low + np.minimum(high, 1)) / 2)
    return np.where(high <= PRECISION, 0, np.minimum(high, 1)), point


class _Program:
    """Without an objective, it minimises s subject to a·x - (width + t × unit) d·x ≤ s × scale and a total of 1."""

    def __init__(self, trials: Trials, t: Floats, scale: Floats, objective: tuple[Sparse, Sparse] | None) -> None:
        self.trials, self.objective, self.size = trials, objective, trials.cone.rows.shape[1]
        self.room, self.scale = trials.width + t[trials.trial] * trials.unit, np.maximum(scale, 1e-9)

    def solve(self, wanted: Ints) -> tuple[Floats, Floats, Floats]:
        trials = self.trials
        value, x, pressure = (
            np.full(trials.count, np.nan),
            np.zeros((trials.count, self.size)),
            np.zeros(len(trials.trial)),
        )
        sizes = np.diff(trials.start)[wanted] + self.size
        for chunk in tracked(
            np.split(
                wanted,
                np.flatnonzero(
                    np.diff(
                        np.cumsum(np.where(2 * (sizes - self.size) > _LARGE, _ROWS_AT_ONCE, sizes)) // _ROWS_AT_ONCE
                    )
                )
                + 1,
            )
            if len(wanted)
            else []
        ):
            self._solve(chunk, value, x, pressure)
        return value, x, pressure

    def _solve(self, chunk: Ints, value: Floats, x: Floats, pressure: Floats) -> None:
        trials, local = self.trials, np.full(self.trials.count, -1)
        local[chunk] = np.arange(len(chunk))
        claims = np.concatenate([np.arange(trials.start[each], trials.start[each + 1]) for each in chunk])
        two = ~trials.one_sided[claims]
        claim, sign = (
            np.concatenate([claims, claims[two]]),
            np.concatenate([np.full(len(claims), -1.0), np.ones(int(two.sum()))]),
        )
        rows = sparse.diags_array(sign / self.scale[claim]) @ trials.numerator[claim]
        rows -= sparse.diags_array(self.room[claim] / self.scale[claim]) @ trials.denominator[claim]
        owner = local[trials.trial[claim]]
        rows = self._side_by_side(rows, owner, len(chunk))
        equal, right, cost = self._frame(chunk)
        if self.objective is None:
            eased = sparse.csr_array(
                (-1.0 * ~trials.exact[claim], (np.arange(len(claim)), owner)), (len(claim), len(chunk))
            )
            rows, limit = sparse.hstack([rows, eased], "csr"), np.zeros(len(claim))
        else:
            rows = sparse.vstack(
                [rows, -self._side_by_side(self.objective[0][chunk], np.arange(len(chunk)), len(chunk))], "csr"
            )
            limit = np.append(np.zeros(len(claim)), np.full(len(chunk), UNBOUNDED))
        lower = np.where(np.arange(len(cost)) < len(chunk) * self.size, 0.0, -1.0)

        large = len(chunk) == 1 and rows.shape[0] > _LARGE
        result = minimise(Linear(cost, rows, limit, equal, right, lower), large)
        if result is None:
            for half in np.array_split(chunk, 2) if len(chunk) > 1 else ():
                self._solve(half, value, x, pressure)
            return
        x[chunk] = np.maximum(result[0][: len(chunk) * self.size], 0).reshape(len(chunk), -1)
        terms = cost * result[0]
        value[chunk] = terms[-len(chunk) :] if self.objective is None else terms.reshape(len(chunk), -1).sum(axis=1)
        np.add.at(pressure, claim, result[1][: len(claim)])

    def _frame(self, chunk: Ints) -> tuple[Sparse, Floats, Floats]:
        """The equalities, their right-hand sides, and the cost."""
        cone, count, each = self.trials.cone, len(chunk), np.arange(len(chunk))
        fixed = cone.rows[np.zeros(count, np.int64)] if self.objective is None else self.objective[1][chunk]
        equal: Sparse = sparse.vstack(
            [self._side_by_side(fixed, each, count), sparse.kron(sparse.eye_array(count), cone.equalities)], "csr"
        )
        right = (np.arange(equal.shape[0]) < count).astype(np.float64)
        if self.objective is not None:
            return equal, right, self.objective[0][chunk].toarray().ravel()
        equal.resize((equal.shape[0], count * (self.size + 1)))
        return equal, right, np.append(np.zeros(count * self.size), np.ones(count))

    def _side_by_side(self, rows: Sparse, owner: Ints, count: int) -> Sparse:
        rows = sparse.csr_array(rows)
        columns = rows.indices + self.size * np.repeat(owner, np.diff(rows.indptr))
        return sparse.csr_array((rows.data, columns, rows.indptr), (rows.shape[0], count * self.size))
