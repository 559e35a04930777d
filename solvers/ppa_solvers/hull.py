"""The nearest mixture to a distribution, when some weights or components are unknown."""

import numpy as np

from ppa_arrays.grouping import Floats, Mask, ratio
from ppa_solvers.highs import LinearProgram, Optimum, Sparse, minimise

_PROBLEMS_AT_ONCE = 500
"""Enough to spread the cost of a call, and few enough for the simplex method."""


def nearest_mixture(goal: Floats, fixed: Floats, free: Floats, corners: Floats, usable: Mask, on_scale: Mask) -> Floats:
    """The distribution fixed + free × (any distribution) + (a convex mixture of the usable corners) nearest to `goal`.

    Arrays are over [problem], [problem, outcome] and [problem, corner, outcome]. The distance is the cost of
    transport: 1 between the ends of the scale, and 1 to or from an outcome that is not `on_scale`.
    """
    cumulative = bool(on_scale.all())
    simple = cumulative or not on_scale.any()
    nearest, count = np.empty(goal.shape), usable.sum(axis=1)
    alone, pair = simple & (count == 0), simple & (count == 2) & (free == 0)
    nearest[alone] = fixed[alone] + best_addition(goal[alone] - fixed[alone], free[alone], cumulative)
    ends = corners[pair][usable[pair]].reshape(-1, 2, goal.shape[1]) + fixed[pair, None]
    nearest[pair] = _on_segment(goal[pair], ends[:, 0], ends[:, 1], cumulative)
    rest = np.flatnonzero(~alone & ~pair)
    for first in range(0, len(rest), _PROBLEMS_AT_ONCE):
        at = rest[first : first + _PROBLEMS_AT_ONCE]
        nearest[at] = fixed[at] + _by_linear_program(goal[at] - fixed[at], free[at], corners[at], usable[at], on_scale)
    return nearest


def best_addition(wanted: Floats, mass: Floats, cumulative: bool) -> Floats:
    """The non-negative vector with this total that is nearest to `wanted`."""
    if not cumulative:
        lacking = np.maximum(wanted, 0)
        return lacking * ratio(mass, lacking.sum(axis=1), 0)[:, None]
    # Isotonic regression in absolute error: some optimum takes only values that the data or the limits have.
    sums = np.cumsum(wanted, axis=1)[:, :-1]
    levels = np.sort(np.clip(sums, 0, mass[:, None]), axis=1)
    costs = [np.zeros(levels.shape)]
    for column in sums.T:
        costs.append(np.minimum.accumulate(costs[-1], axis=1) + np.abs(levels - column[:, None]))
    path, problem = [mass], np.arange(len(mass))
    for cost in costs[:0:-1]:
        path.append(levels[problem, np.where(levels <= path[-1][:, None], cost, np.inf).argmin(axis=1)])
    return np.diff(np.column_stack(path[::-1]), axis=1, prepend=0)


def _on_segment(goal: Floats, start: Floats, end: Floats, cumulative: bool) -> Floats:
    """The best point is a weighted median of the points at which one entry fits."""
    gap, direction = (np.cumsum(each, axis=1) if cumulative else each for each in (goal - start, end - start))
    fits = np.clip(ratio(gap, direction, 0), 0, 1)
    order = np.argsort(fits, axis=1)
    weight = np.cumsum(np.take_along_axis(np.abs(direction), order, axis=1), axis=1)
    median = np.argmax(weight >= weight[:, -1:] / 2, axis=1)
    best: Floats = np.take_along_axis(np.take_along_axis(fits, order, axis=1), median[:, None], axis=1)
    return start + best * (end - start)


def _by_linear_program(wanted: Floats, free: Floats, corners: Floats, usable: Mask, on_scale: Mask) -> Floats:
    """What to add to the fixed part. NaN if no optimum was proved."""
    (count, width, outcomes), (routes, tolls) = corners.shape, transport_routes(on_scale)
    # Variables: the corners' weights, the free distribution, and the flows along each route.
    adds = np.concatenate([corners.transpose(0, 2, 1), free[:, None, None] * np.eye(outcomes)], axis=2)
    blocks = np.zeros((count, outcomes + 2, width + outcomes + len(tolls)))
    blocks[:, :outcomes, : width + outcomes] = adds
    blocks[:, :outcomes, width + outcomes :] = routes
    blocks[:, outcomes, :width] = usable
    blocks[:, outcomes + 1, width : width + outcomes] = 1
    right: Floats = np.column_stack([wanted, usable.any(axis=1), np.ones(count)]).astype(np.float64).ravel()
    cost = np.tile(np.concatenate([np.zeros(width + outcomes), tolls]), count)
    upper = np.column_stack([usable, np.full((count, blocks.shape[2] - width), np.inf)]).ravel()
    found = minimise(LinearProgram(cost, _block_diagonal(blocks), right, right, np.zeros(len(upper)), upper))
    if not isinstance(found, Optimum):
        return np.full(wanted.shape, np.nan)
    added: Floats = np.einsum("pov,pv->po", adds, found.x.reshape(count, -1)[:, : width + outcomes])
    return added


def transport_routes(on_scale: Mask) -> tuple[Floats, Floats]:
    """Over [outcome, route], what a unit of flow adds; and each route's toll. Every route comes in both directions.

    Mass moves between neighbours on the scale. If an outcome is off it, also through a hub half a unit from them all.
    """
    outcomes = np.eye(len(on_scale))
    routes = np.diff(outcomes[:, on_scale], axis=1)
    tolls = np.full(routes.shape[1], 1 / max(routes.shape[1], 1))
    if not on_scale.all():
        routes, tolls = np.hstack([routes, outcomes]), np.append(tolls, np.full(len(outcomes), 0.5))
    return np.hstack([routes, -routes]), np.tile(tolls, 2)


def _block_diagonal(blocks: Floats) -> Sparse:
    from scipy.sparse import csr_array

    (count, height, width), (block, row, column) = blocks.shape, np.nonzero(blocks)
    places = block * height + row, block * width + column
    return csr_array((blocks[block, row, column], places), (count * height, count * width))
