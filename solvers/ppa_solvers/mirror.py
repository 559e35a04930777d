"""Mirror descent on the cells, for a large table of probabilities or shares under the Kullback-Leibler divergence.

Gradient steps are taken in each cell's log-odds, with Nesterov's momentum, so a rare figure settles as fast as any.
Newton's method would factorise a matrix with a row for each subgroup, which a large lattice does not allow.
"""

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask
from ppa_solvers import gradient
from ppa_solvers.entropic import NEGLIGIBLE, OPTIMAL, pooled_goal
from ppa_solvers.problem import BINARY, Observations, Projection, Solution
from ppa_solvers.summing_matrix import SummingMatrix

_STEPS = 200
"""Times the root of the condition number. About 25 are usually needed."""
_LONGEST_STRIDE, _FIRST_WIDEST, _AT_END, _WIDEST = 3, 12, 45, 150
"""In log-odds: of one step; of where a cell starts; of a stated 0 or 1 that has stayed there; of any other."""
_SHORT_STRIDE = 0.05
_BALANCING_STEPS, _BALANCED = 50, 1e-15


def suits(problem: Projection, seen: Observations) -> Mask:
    """The columns of probabilities in which every cell has an estimate, and may be anything from 0 to 1."""
    if (
        problem.estimate.shape[1] > 1
        or problem.offset is not None
        or (seen.form != BINARY)[seen.weight.any(axis=1)].any()
    ):
        return np.zeros(problem.columns, np.bool_)
    unbounded = (problem.lower <= 0) & (problem.upper >= 1) & (problem.weight[:, None] > 0)
    return np.asarray(gradient.suits(problem) & unbounded[problem.partitions.ways == 0].all(axis=(0, 1)))


def mirror_descent(problem: Projection, seen: Observations) -> Solution:
    """For one column. It ends when the pull on no cell could move its log-odds by more than `OPTIMAL`."""
    table = _Table(problem, seen)
    weight = table.weight[: table.cells]
    root_condition = np.sqrt((table.curvature / weight).max())
    momentum = (root_condition - 1) / (root_condition + 1)
    odds = last = table.balanced(np.clip(table.goal[: table.cells], -_FIRST_WIDEST, _FIRST_WIDEST))
    for _ in range(int(_STEPS * root_condition)):
        pull, curvature = table.pull(odds)
        if solved := bool((np.abs(pull) <= OPTIMAL * weight).all()):
            break
        stride = _limited(pull / curvature)
        ahead = table.confined(odds - stride)
        # Momentum is tuned to a quadratic, which a cell that takes long strides is far from.
        carried = np.where(np.abs(stride) < _SHORT_STRIDE, momentum * (ahead - last), 0)
        odds, last = table.balanced(ahead + _limited(carried)), ahead
    return Solution(table.on_nodes(odds), np.array([solved]))


def _limited(stride: Floats) -> Floats:
    return np.clip(stride, -_LONGEST_STRIDE, _LONGEST_STRIDE)


def _figures(odds: Floats) -> Floats:
    """Each beside its complement, which keeps the digits of one near 1."""
    return np.asarray(1 / (1 + np.exp(np.column_stack([-odds, odds]))))


class _Table:
    """Vectors are over nodes in the summing matrix's order, cells first."""

    def __init__(self, problem: Projection, seen: Observations) -> None:
        self._summing = summing = SummingMatrix(problem.partitions, problem.mix, 2)
        self.cells, self._has_total = summing.cells, problem.total is not None
        self.weight = summing.arranged(problem.relative_weight[:, None])[:, 0]
        self.goal = summing.arranged(pooled_goal(problem, seen))[:, 0]
        stated = summing.arranged(problem.estimate)
        at_end = np.hstack([stated <= 0, stated >= 1])
        self._shift, self._at_end = seen.rarest * at_end, np.asarray(at_end[: self.cells].any(axis=1))
        widest = np.where(at_end[: self.cells], _AT_END, _WIDEST)
        self._least: Ints = -widest[:, 0]
        self._most: Ints = widest[:, 1]
        self._ends_within = summing.up(1.0 * self._at_end[:, None])[:, 0].copy()
        # By Jensen's inequality, the divergence bends along a cell by at most the weights of the nodes that hold it.
        self.curvature = self._down(self.weight) * (1.5 if self._at_end.any() else 1)

    def confined(self, odds: Floats) -> Floats:
        return np.clip(odds, self._least, self._most)

    def balanced(self, odds: Floats) -> Floats:
        """Within the bounds, and for shares, shifted until they add up to 1."""
        for _ in range(_BALANCING_STEPS if self._has_total else 0):
            x = _figures(odds)
            if abs(excess := np.log(x[:, 0].sum())) < _BALANCED:
                break
            rate = (x.prod(axis=1) / self.curvature).sum() / x[:, 0].sum()
            odds = odds - _limited(excess / rate / self.curvature)
        return self.confined(odds)

    def pull(self, odds: Floats) -> tuple[Floats, Floats]:
        """The gradient that neither a bound nor the total takes, and the curvature to divide it by."""
        x = _figures(odds)
        figure, complement = self._summing.up(x).T
        complement = np.maximum(1 - figure, NEGLIGIBLE) if self._has_total else complement
        figure, complement = figure + self._shift[:, 0], complement + self._shift[:, 1]
        pull, curvature = self._down(self.weight * (np.log(figure / complement) - self.goal)), self.curvature
        if self._at_end.any():
            # The divergence from a stated 0 is flat in log-odds near 0, so such a cell needs longer steps.
            own = 3 * x.prod(axis=1) * self._down(self.weight * self._ends_within / (figure * complement))
            curvature = np.where(self._at_end, np.minimum(own, curvature), curvature)
        if self._has_total:
            pull -= np.average(pull, weights=x.prod(axis=1) / self.curvature)
        blocked = np.where(pull > 0, odds <= self._least, odds >= self._most)
        return np.where(blocked, 0, pull), curvature

    def on_nodes(self, odds: Floats) -> Floats:
        x = np.where((odds <= self._least)[:, None] & self._at_end[:, None], 0, _figures(odds))
        return self._summing.restored(self._summing.up(x)[:, :1])

    def _down(self, on_nodes: Floats) -> Floats:
        return self._summing.down(on_nodes[:, None].copy())[:, 0]
