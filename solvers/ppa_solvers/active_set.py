"""The primal-dual active-set method, for many columns of a few cells each. It takes what gradient steps take.

The cells' normal equations are small enough to be written out, and their solution is the answer if it meets the
bounds. Otherwise the cells that crossed a bound are held there, those that the gradient pulls inward are freed, and
the equations are solved again. The method may cycle, so it gets only a few steps.
"""

from dataclasses import dataclass

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask
from ppa_solvers.factors import Factors
from ppa_solvers.gradient import ERROR, leverage_of, offsets_of
from ppa_solvers.problem import Projection, Solution, columns_of, take_columns
from ppa_solvers.quadratic import CANCELLATION

MOST_CELLS = 8
"""The work grows with the cube of the cells. With more, gradient steps are faster."""
_STEPS = 8
_LEAST_PIVOT = 1e-6
"""Against the largest diagonal entry. With a smaller pivot the estimates may leave some cells open."""


@dataclass(frozen=True)
class _Cells:
    """Minimise ½ xᵀ hessian x - linearᵀ x within the bounds. Arrays are over [cell, ..., channel, column]."""

    hessian: Floats
    linear: Floats
    lower: Floats
    upper: Floats
    leverage: Floats
    on_simplex: bool


def active_set(problem: Projection) -> Solution:
    cells, inner = np.flatnonzero(problem.partitions.ways == 0), problem.partitions.parent
    parts, shift = _parts(problem, cells), offsets_of(problem)[inner]
    start, own_weight = problem.estimate[cells], problem.weight[cells]
    weighted = parts * problem.weight[inner, None]
    hessian = np.einsum("nir,njr->ijr", weighted, parts)
    hessian[np.diag_indices(len(cells))] += own_weight
    linear = np.einsum("nir,nkr->ikr", weighted, problem.estimate[inner] - shift) + own_weight[:, None] * start
    lower, upper = (_of_cells(bound, cells) for bound in (problem.lower, problem.upper))
    leverage, on_simplex = leverage_of(problem)[:, None], problem.sums_to_one is not None
    equations = _Cells(hessian[:, :, None], linear, lower, upper, leverage, on_simplex)
    found, solved = _iterate(equations, start, ERROR * problem.roughness)
    x = np.empty(problem.estimate.shape)
    x[cells], x[inner] = found, _times(parts[:, :, None], found) + shift
    return Solution(x, solved)


def _of_cells(bound: Floats, cells: Ints) -> Floats:
    return bound[cells if len(bound) > 1 else np.zeros_like(cells)]


def _parts(problem: Projection, cells: Ints) -> Floats:
    """Over [partition, cell, column], how much of each cell's value goes into the parent's."""
    partitions = problem.partitions
    parts = np.zeros((len(partitions), len(cells), problem.columns))
    of_node = dict(zip(cells, np.eye(len(cells))[:, :, None])) | dict(zip(partitions.parent, parts))
    for layer, _, edges in reversed(partitions.layers):
        # Edge by edge, the products stay in the processor's cache.
        for parent, child, edge in zip(layer.spread(layer.parent), layer.child, edges):
            of_node[parent] += problem.mix[edge] * of_node[child]
    return parts


def _iterate(cells: _Cells, x: Floats, error: float) -> Solution:
    """Columns leave the batch as they finish."""
    answer, solved = np.empty(x.shape), np.zeros(x.shape[-1], np.bool_)
    going, free = np.arange(len(solved)), cells.lower < cells.upper
    x = np.clip(x, cells.lower, cells.upper)
    for _ in range(_STEPS):
        goal, level, regular = _minimum(cells, x, free)
        x = np.minimum(np.maximum(goal, cells.lower), cells.upper)
        slope = _times(cells.hessian, x) - cells.linear + level
        held = ((x == cells.lower) & (slope >= 0)) | ((x == cells.upper) & (slope <= 0))
        miss = slope * ~held
        proved = regular & (np.einsum("ikr,ikr->r", miss * cells.leverage, miss) <= error**2)
        if cells.on_simplex:
            proved &= (np.abs(x.sum(axis=1) - 1) <= CANCELLATION).all(axis=0)
        answer[..., going], solved[going] = x, proved
        if not len(left := np.flatnonzero(regular & ~proved)):
            break
        free = (free & (x == goal)) | (~free & ~held)
        going, cells, x, free = going[left], take_columns(cells, left), columns_of(x, left), columns_of(free, left)
    return Solution(answer, solved)


def _minimum(cells: _Cells, x: Floats, free: Mask) -> tuple[Floats, Floats | float, Mask]:
    """The best values of the free entries, the multipliers of the cells' sums, and where both are determined."""
    factors = Factors(cells.hessian, free, _LEAST_PIVOT)
    goal = x + factors.solve(cells.linear - _times(cells.hessian, x))
    if not cells.on_simplex:
        return goal, 0.0, factors.regular
    inverse = factors.inverse()
    response = np.broadcast_to(inverse, (len(x), *x.shape)).sum(axis=2, keepdims=True)
    of_sums = Factors(response, np.asarray(free.any(axis=1, keepdims=True)), _LEAST_PIVOT)
    level = of_sums.solve(goal.sum(axis=1, keepdims=True) - 1)
    return goal - _times(inverse, level), level, factors.regular & of_sums.regular


def _times(matrix: Floats, vectors: Floats) -> Floats:
    products: Floats = np.einsum("ijkr,jkr->ikr", matrix, vectors)
    return products
