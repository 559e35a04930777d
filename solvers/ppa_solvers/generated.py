"""A projection whose cells must also be a sum of columns from a set that is too large to list.

Every other variable follows from the cells, so what is left is non-negative least squares in the columns' amounts.
Cheap columns join in until none lowers the objective, and constraints are met by the method of multipliers.
"""

from typing import Any

import numpy as np

from ppa_arrays.grouping import Floats, Ints, number, number_rows, ratio
from ppa_arrays.progress import tracked
from ppa_solvers.entropic import NEGLIGIBLE, Entropic, lower_entropic
from ppa_solvers.highs import Sparse
from ppa_solvers.problem import Generated, Projection, Solution
from ppa_solvers.quadratic import FEASIBLE, Program, lower

_PENALTIES = (1e2, 1e3, 1e4)
"""On a constraint, against the heaviest estimate. A larger one settles the multipliers sooner, but blurs the prices."""
_MOST_NOISE = 1e-5
_NO_GAIN, _MET = 1e-9, 1e-11
"""A column's price that is not worth taking, and what a constraint should miss by at most."""
_SAME, _SETTLED = 1e-10, 1e-7
"""A move that is none: of a figure, and of its log-odds from one reweighting to the next."""
_REWEIGHTINGS, _SPARE = 40, 200


def within_columns(problem: Projection, loose: Floats) -> Solution:
    """For a batch of one. `loose` is the optimum without the set, so it is the answer if the set has it."""
    assert problem.generated is not None
    squares, nodes = lower(problem), len(loose)
    fit, start = _Fit(problem, problem.generated, squares), np.resize(loose, len(squares.weight))
    weight, goal = squares.weight[:, 0], squares.estimate[:, 0] if problem.distance == "l2" else start
    x, solved = fit.nearest(weight, goal, start)
    if problem.distance != "l2" and not fit.has_reached(x, start, weight):
        solved = False
        if problem.distance == "kl" and problem.observations is not None:
            x, solved = _reweighted(fit, lower_entropic(problem, problem.observations), start)
    return Solution(x[:nodes, None, None], np.array([solved]))


def _reweighted(fit: _Fit, program: Entropic, start: Floats) -> tuple[Floats, bool]:
    """Newton's method for KL: least squares on the divergence's second-order model, again and again."""
    binary, curved = program.binary[:, 0], program.curved[:, 0]
    shift, stretch = program.shift[:, 0], program.stretch[:, 0]

    def inside(x: Floats) -> tuple[Floats, Floats]:
        """The figure as the divergence takes it, and its complement where that counts."""
        figure = (x + shift) / stretch
        return figure, 1 - binary * figure

    figure, complement = (np.maximum(each, NEGLIGIBLE) for each in inside(start))
    for _ in range(_REWEIGHTINGS):
        slope, excess = figure * complement, np.log(figure / complement) - program.goal[:, 0]
        goal = np.where(curved, (figure - slope * excess) * stretch - shift, program.estimate[:, 0])
        x, solved = fit.nearest(program.weight[:, 0] / np.where(curved, slope * stretch, 1), goal)
        before, (new, new_complement) = np.log(figure / complement), inside(x)
        figure, complement = np.maximum(new, figure / 10), np.maximum(new_complement, complement / 10)
        if not solved or (np.abs(np.log(figure / complement) - before)[curved] <= _SETTLED).all():
            return x, solved
    return x, False


class _Fit:
    """The unknowns y ≥ 0 are the cells' amounts, then the other free variables and the bounds' slacks."""

    def __init__(self, problem: Projection, generated: Generated, program: Program) -> None:
        from scipy import sparse

        self.columns, self._pool = generated.columns, generated.columns.to_start()
        follows, self._offset, is_free = _definitions(problem, program)
        size, lowest, highest = generated.size[:, 0], program.lower[:, 0], program.upper[:, 0]
        is_free[generated.variable[size > 0]] = False
        others, negative = np.flatnonzero(is_free), np.flatnonzero(is_free & (lowest < 0))
        is_implied = np.zeros(len(lowest), np.bool_)
        is_implied[generated.variable] = is_implied[others] = True
        pinned = np.flatnonzero(lowest == highest)
        floors = np.flatnonzero((lowest < highest) & np.isfinite(lowest) & ~(is_implied & (lowest == 0)))
        ceilings = np.flatnonzero((lowest < highest) & np.isfinite(highest))
        slacks = np.repeat([-1.0, 1.0], [len(floors), len(ceilings)])

        of_cells = follows[:, generated.variable] @ sparse.diags_array(ratio(1.0, size, 0))
        parts = [of_cells, follows[:, others], -follows[:, negative], sparse.csr_array((len(lowest), len(slacks)))]
        self._x: Sparse = sparse.hstack(parts, "csr")
        unknowns, bounded, matrix = (
            sparse.eye_array(self._x.shape[1], format="csr"),
            np.append(floors, ceilings),
            program.matrix(),
        )
        with_slacks = self._x[bounded] + unknowns[self._x.shape[1] - len(slacks) :] * slacks[:, None]
        rows = [matrix @ self._x, self._x[pinned], with_slacks, unknowns[np.flatnonzero(size == 0)]]
        ends = (
            np.concatenate([lowest[pinned], lowest[floors], highest[ceilings]])
            - self._offset[np.append(pinned, bounded)]
        )
        self._rows: Sparse = sparse.vstack(rows, "csr")
        self._right = np.concatenate([program.right[:, 0] - matrix @ self._offset, ends, np.zeros(np.sum(size == 0))])

    def has_reached(self, x: Floats, wanted: Floats, weight: Floats) -> bool:
        return bool((np.abs(x - wanted)[weight > 0] <= _SAME).all())

    def nearest(self, weight: Floats, goal: Floats, best: Floats | None = None) -> tuple[Floats, bool]:
        """And whether it is proved optimal. No x is better than `best`, so reaching that is a proof too."""
        stated = np.flatnonzero(weight > 0)
        root = np.sqrt(weight[stated] / weight.max(initial=NEGLIGIBLE))
        estimates = self._x[stated] * root[:, None], root * (goal - self._offset)[stated]
        multipliers, last_miss, penalties = np.zeros(len(self._right)), np.inf, list(_PENALTIES)
        squares = _LeastSquares(estimates, self._rows, penalties.pop(0), self.columns.basis)
        for _ in tracked(range(self.columns.rounds)):
            y, price = self._solve(squares, self._right - multipliers / squares.penalty**2)
            x, miss = self._x @ y + self._offset, self._rows @ y - self._right
            if (
                (worst := np.abs(miss).max(initial=0)) <= _MET
                and best is not None
                and self.has_reached(x, best, weight)
            ):
                return x, True
            # The columns in use have a price of 0, so theirs shows the noise.
            used = self.columns.of(self.columns.last_used)
            noise = _NO_GAIN + 3 * np.abs(price @ used / squares.steepness(used)).max(initial=0)
            if self._takes(*self.columns.cheap(price, self.columns.last_used), noise, squares):
                continue
            if _MET < worst < last_miss / 2 or worst > FEASIBLE:
                multipliers += squares.penalty**2 * miss
                if worst > last_miss / 30 and penalties:
                    squares = _LeastSquares(estimates, self._rows, penalties.pop(0), self.columns.basis)
                last_miss = worst
            elif (cheapest := self.columns.cheapest(price)) is None or not self._takes(*cheapest, noise, squares):
                return x, cheapest is not None and noise < _MOST_NOISE * max(np.abs(price).max(), 1)
        return x, False

    def _solve(self, squares: _LeastSquares, right: Floats) -> tuple[Floats, Floats]:
        """The unknowns, and the cells' prices. Of the columns without an amount, only the latest stay."""
        y, amounts, price = squares.solve(self.columns.of(self._pool), right)
        used = amounts > 0
        self.columns.last_used, self.columns.last_amounts = self._pool[used], amounts[used]
        self._pool = np.concatenate([self._pool[~used][-_SPARE:], self._pool[used]])
        return y, price

    def _takes(self, keys: Ints, cost: Floats, noise: float, squares: _LeastSquares) -> bool:
        """Adds the new columns that promise a gain, and says whether there are any."""
        gains = cost < -noise * squares.steepness(self.columns.of(keys))
        before, pool = len(self._pool), np.concatenate([self._pool, keys[gains]])
        self._pool = pool[number_rows(pool)[1]]
        return len(self._pool) > before


def _definitions(problem: Projection, program: Program) -> tuple[Sparse, Floats, Any]:
    """x = follows @ x + offset, where `follows` has entries only for the free variables; and which those are."""
    from scipy import sparse

    matrix, first = program.matrix(), number(problem.partitions.parent)[1]
    is_free = np.ones(matrix.shape[1], np.bool_)
    is_free[problem.partitions.parent] = False
    of_parents = sparse.eye_array(len(is_free), format="csr")[problem.partitions.parent[first]].T
    step = sparse.diags_array(1.0 * ~is_free) - of_parents @ matrix[first]
    step.eliminate_zeros()
    every = term = sparse.eye_array(len(is_free), format="csr")
    while (term := step @ term).nnz:
        every = every + term
    return every, every @ (of_parents @ program.right[first, 0]), is_free


class _LeastSquares:
    """All the columns lie in the span of `basis`, which is far smaller than the cells, so the rows reduce to that."""

    def __init__(self, estimates: tuple[Sparse, Floats], constraints: Sparse, penalty: float, basis: Floats) -> None:
        from scipy import sparse
        from scipy.linalg import qr

        self.penalty, self._goal, self._cells = penalty, estimates[1], len(basis)
        self._matrix: Sparse = sparse.vstack([estimates[0], penalty * constraints], "csr")
        # Each cell is measured in what moves the rows by 1, or a common one's float noise would swamp a rare one.
        of_cells = self._matrix[:, : len(basis)]
        scale = np.maximum(abs(of_cells).max(axis=0).toarray(), penalty)[:, None]
        self._steepness = scale / penalty
        orthonormal = qr(basis * scale, mode="economic")[0]
        self._coordinates = (orthonormal * scale).T
        reduced = np.hstack([of_cells @ (orthonormal / scale), self._matrix[:, len(basis) :].toarray()])
        self._q, triangle = qr(reduced, mode="economic")
        self._of_cells, self._of_others = np.hsplit(triangle, [basis.shape[1]])

    def steepness(self, columns: Floats) -> Floats:
        """A column in a rare cell moves the rows that much more, so its price is worth that much less."""
        return np.asarray((columns * self._steepness).max(axis=0))

    def solve(self, columns: Floats, right: Floats) -> tuple[Floats, Floats, Floats]:
        """For these right sides of the constraints: the unknowns, the columns' amounts, and the cells' prices."""
        from scipy.optimize import nnls

        goal = np.append(self._goal, self.penalty * right)
        matrix = np.hstack([self._of_cells @ (self._coordinates @ columns), self._of_others])
        norm = np.maximum(np.linalg.norm(matrix, axis=0), NEGLIGIBLE)
        found = nnls(matrix / norm, self._q.T @ goal, maxiter=50 * matrix.shape[1])[0] / norm
        amounts, others = np.split(found, [columns.shape[1]])
        y = np.append(columns @ amounts, others)
        return y, amounts, (self._matrix.T @ (self._matrix @ y - goal))[: self._cells]
