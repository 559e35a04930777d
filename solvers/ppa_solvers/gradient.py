"""Projected gradient steps on the cells, for many columns at once.

Where only the cells are constrained, the other nodes follow from them, and a step is two passes over the partitions.
Each cell's step is scaled by its curvature, and each column's by the curvature along its last step (Barzilai and
Borwein's two lengths, alternated), which behaves much like conjugate gradients without needing the active bounds.
"""

from collections.abc import Callable

import numpy as np

from ppa_arrays.grouping import Floats, Mask
from ppa_solvers.problem import Projection, Solution
from ppa_solvers.quadratic import CANCELLATION
from ppa_solvers.summing_matrix import SummingMatrix

ERROR = 1e-8
"""A column stops once no estimated node can be further than this from the optimum."""
_UNWEIGHTED = 1e-10
"""A cell with no estimate has no curvature of its own to bound its error by. It stops at a gradient of 1e-13."""
_RARE = 1e-4
"""`ERROR` leaves a smaller figure or move fewer than four digits."""
_LEAST_TRUST = 1e-6
"""Beside weights of 1, a smaller one has a gradient that rounding hides, and would take too many steps."""
_MEMORY = 4
"""How many of the last short step lengths a cautious step takes the least of."""


def suits(problem: Projection) -> Mask:
    """The columns whose only constraints are on cells, or on the sum of all cells, and whose weights are alike."""
    partitions, columns = problem.partitions, problem.columns
    if not len(partitions) or partitions.ways.max() > 1 or problem.ties is not None:
        return np.zeros(columns, np.bool_)
    inner = partitions.parent
    if problem.total is not None:
        inner = inner[inner != problem.total]
    constrained = np.zeros(columns, np.bool_)
    for bound in (problem.lower, problem.upper):
        constrained |= np.isfinite(bound[inner] if len(bound) > 1 else bound).any(axis=(0, 1))
    if problem.sums_to_one is not None:
        constrained |= (problem.sums_to_one != (partitions.ways == 0)[:, None]).any(axis=0)
        on_simplex = (problem.lower == 0) & (problem.upper >= 1) | (problem.lower == problem.upper)
        constrained |= ~np.broadcast_to(on_simplex, problem.estimate.shape)[partitions.ways == 0].all(axis=(0, 1))
    if problem.at_least is not None:
        constrained |= problem.at_least.any(axis=0)
    return ~constrained & (problem.least_trust >= _LEAST_TRUST)


def is_fine_enough(problem: Projection, x: Floats) -> Mask:
    """False for a column with a rare figure, in which every move is so small that `ERROR` may be much of it."""
    stated = problem.weight[:, None] > 0
    fine: Mask = (np.abs(x - problem.estimate) * stated).max(axis=(0, 1)) >= _RARE
    if fine.all():
        return fine
    from_end = np.minimum(np.abs(problem.estimate), np.abs(1 - problem.estimate))
    is_rare = stated & (from_end > 0) & (from_end < _RARE)
    moved = stated & (np.abs(x - problem.estimate) > ERROR * from_end + CANCELLATION)
    in_doubt = is_rare.any(axis=(0, 1)) & moved.any(axis=(0, 1))
    return np.asarray(fine | ~in_doubt)


def descend(problem: Projection, steps: int, stragglers: float = 0) -> Solution:
    """Stops after `steps`, or once all but a fraction `stragglers` of the columns are solved."""
    partitions, (nodes, channels, columns) = problem.partitions, problem.estimate.shape
    summing = SummingMatrix(partitions, np.broadcast_to(problem.mix, (len(problem.mix), columns)), channels)
    cells = nodes - len(partitions)
    shape = cells, columns, channels
    weight, goal = summing.arranged(problem.weight[:, None]), summing.arranged(problem.estimate)
    shift: Floats | float = 0.0
    if problem.offset is not None:
        shift = summing.arranged(offsets_of(problem))
        goal = goal - shift

    curvature = _curvature(problem, summing, weight, shape)
    leverage = leverage_of(problem)[:, :, None]
    confine = _confinement(problem, summing, shape)

    def gradient(x: Floats) -> Floats:
        values = summing.up(x.reshape(-1, channels))
        values -= goal
        values *= weight
        return summing.down(values).reshape(shape)

    x = confine(goal[: summing.cells].reshape(shape).copy())
    slope, softness = gradient(x), 1 / curvature
    answer, solved = x.copy(), np.zeros(columns, np.bool_)
    length, short = np.ones((columns, 1)), np.full((_MEMORY, columns), np.inf)
    threshold = np.full(columns, 0.5)
    for step in range(steps):
        moved = confine(x - (length * softness) * slope)
        new_slope = gradient(moved)
        stride = moved - x
        turn: Floats = new_slope - slope
        x, slope = moved, new_slope
        # `turn - pushed / length` is a subgradient at x, so its norm under the cells' own weights bounds the error.
        pushed = stride * curvature
        miss = turn - pushed / length
        proved = (_dot(miss * leverage, miss) <= (ERROR * problem.roughness) ** 2) & ~solved
        if proved.any():
            np.copyto(answer, x, where=proved[:, None])
            solved |= proved
            if np.count_nonzero(~solved) <= stragglers * columns:
                break
        along = np.maximum(_dot(stride, turn), 1e-300)
        turn *= (free := stride != 0)
        if problem.sums_to_one is not None or problem.total is not None:
            turn = _along_simplex(turn, free, 2 if problem.total is None else 0)
        with np.errstate(over="ignore"):
            long = _dot(pushed, stride) / along
            short[step % _MEMORY] = along / np.maximum(_dot(turn * softness, turn), 1e-300)
        cautious = short[step % _MEMORY] < threshold * long
        threshold *= np.where(cautious, 0.9, 1.1)
        length = np.where(solved, 1, np.clip(np.where(cautious, short.min(axis=0), long), 1, 1e10))[:, None]
    np.copyto(answer, x, where=~solved[:, None])
    return Solution(summing.restored(summing.up(answer.reshape(-1, channels)) + shift), solved)


def _curvature(problem: Projection, summing: SummingMatrix, weight: Floats, shape: tuple[int, int, int]) -> Floats:
    """Over [cell, column, 1], an upper bound: with mixes ≥ 0, the row sums of AᵀWA."""
    cells, columns, channels = shape
    bounding = summing if problem.mix.min() >= 0 else SummingMatrix(problem.partitions, np.abs(problem.mix), channels)
    values = bounding.up(1.0)
    values *= weight
    curvature: Floats = bounding.down(values)[:, :1].reshape(cells, columns, 1)
    if problem.total is None:
        return np.where(curvature > 0, curvature, 1)
    # The projection onto one simplex of all the cells needs them all scaled alike.
    return np.asarray(curvature.max(axis=0, keepdims=True) + 1e-300)


def _dot(one: Floats, other: Floats) -> Floats:
    products: Floats = np.einsum("cnk,cnk->n", one, other)
    return products


def _along_simplex(turn: Floats, free: Mask, axis: int) -> Floats:
    """A change that all free entries share cannot move a point on a simplex, so it says nothing of the curvature."""
    total, count = (np.einsum("cnk->cn" if axis else "cnk->nk", each) for each in (turn, free.astype(np.float64)))
    along: Floats = turn - free * np.expand_dims(total / np.maximum(count, 1), axis)
    return along


def leverage_of(problem: Projection) -> Floats:
    """Over [cell, column]. For a subgradient g, Σ leverage × g² bounds the squared error of each estimated node."""
    own = problem.weight[problem.partitions.ways == 0]
    lightest = np.min(problem.weight, axis=0, where=problem.weight > 0, initial=1)
    leverage: Floats = 1 / (np.where(own > 0, own, _UNWEIGHTED * lightest) * lightest)
    return leverage


def offsets_of(problem: Projection) -> Floats:
    """Each node's value when every cell is 0."""
    if problem.offset is None:
        return np.zeros((problem.partitions.nodes, 1, 1))
    values = np.zeros(problem.weight.shape)
    for layer, ids, edges in reversed(problem.partitions.layers):
        values[layer.parent] = layer.sum(problem.mix[edges] * values[layer.child]) + problem.offset[ids]
    return values[:, None]


def _confinement(
    problem: Projection, summing: SummingMatrix, shape: tuple[int, int, int]
) -> Callable[[Floats], Floats]:
    """The projection of the cells, over [cell, column, channel], onto what they may be. It overwrites them."""
    lower, upper = (
        bound.transpose(0, 2, 1) if len(bound) == 1 else summing.arranged(bound, shape[0]).reshape(*shape[:2], -1)
        for bound in (problem.lower, problem.upper)
    )
    if problem.total is not None:
        return lambda x: _onto_simplex(x, 0)
    if problem.sums_to_one is None:
        return lambda x: np.minimum(np.maximum(x, lower, out=x), upper, out=x)
    if (pinned := lower == upper).any():
        return lambda x: np.where(pinned, lower, _onto_simplex(x, 2))
    return lambda x: _onto_simplex(x, 2)


def _onto_simplex(x: Floats, axis: int) -> Floats:
    """max(x - level, 0) with the level that makes it sum to 1. Raising the level drops entries until none drops."""
    entries = np.ascontiguousarray(np.moveaxis(x, axis, 0))
    level, count = (entries.sum(axis=0) - 1) / len(entries), entries.size
    while (kept := entries > level).any() and count > (count := int(np.count_nonzero(kept))):
        excess = np.maximum(entries - level, 0).sum(axis=0) - 1
        level += excess / np.maximum(kept.sum(axis=0, dtype=np.int32), 1)
    x -= np.expand_dims(level, axis)
    return np.maximum(x, 0, out=x)
