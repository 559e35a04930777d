"""The nearest mixture to a distribution, when some weights or components are unknown."""

from __future__ import annotations

import numpy as np

from ppa_solvers.arrays import Floats, Mask, ratio

_PROBLEMS_AT_ONCE = 500


def nearest_mixture(
    goal: Floats, fixed: Floats, free: Floats, corners: Floats, usable: Mask, cumulative: bool
) -> Floats:
    """The distribution fixed + free × (any distribution) + (a convex mixture of the usable corners) nearest to `goal`.

    Arrays are over [problem], [problem, outcome] and [problem, corner, outcome]. The distance is the sum of absolute
    differences, of the cumulative sums if `cumulative`.
    """
    nearest, count = np.empty(goal.shape), usable.sum(axis=1)
    alone, pair = count == 0, (count == 2) & (free == 0)
    nearest[alone] = fixed[alone] + _best_addition(goal[alone] - fixed[alone], free[alone], cumulative)
    ends = corners[pair][usable[pair]].reshape(-1, 2, goal.shape[1]) + fixed[pair, None]
    nearest[pair] = _on_segment(goal[pair], ends[:, 0], ends[:, 1], cumulative)
    rest = np.flatnonzero(~alone & ~pair)
    for first in range(0, len(rest), _PROBLEMS_AT_ONCE):
        at = rest[first : first + _PROBLEMS_AT_ONCE]
        nearest[at] = fixed[at] + _by_linear_program(
            goal[at] - fixed[at], free[at], corners[at], usable[at], cumulative
        )
    return nearest


def _best_addition(wanted: Floats, mass: Floats, cumulative: bool) -> Floats:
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
    return start + np.take_along_axis(np.take_along_axis(fits, order, axis=1), median[:, None], axis=1) * (end - start)


def _by_linear_program(wanted: Floats, free: Floats, corners: Floats, usable: Mask, cumulative: bool) -> Floats:
    from scipy.optimize import linprog
    from scipy.sparse import block_diag

    count, width, outcomes = corners.shape
    # Variables: the corners' weights, the free distribution, and each entry's excess and shortfall.
    adds = np.concatenate([corners.transpose(0, 2, 1), free[:, None, None] * np.eye(outcomes)], axis=2)
    measure = np.tri(outcomes) if cumulative else np.eye(outcomes)
    blocks = np.zeros((count, outcomes + 2, width + 3 * outcomes))
    blocks[:, :outcomes, : width + outcomes] = measure @ adds
    blocks[:, :outcomes, width + outcomes :] = np.hstack([np.eye(outcomes), -np.eye(outcomes)])
    blocks[:, outcomes, :width] = usable
    blocks[:, outcomes + 1, width : width + outcomes] = 1
    right = np.column_stack([wanted @ measure.T, np.ones((count, 2))])
    cost = np.tile(np.arange(width + 3 * outcomes) >= width + outcomes, count).astype(np.float64)
    upper = np.column_stack([usable, np.full((count, 3 * outcomes), np.inf)]).ravel()
    options = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}
    bounds = np.column_stack([np.zeros(len(upper)), upper])
    result = linprog(cost, A_eq=block_diag(list(blocks)), b_eq=right.ravel(), bounds=bounds, options=options)  # type: ignore[call-overload]
    if not result.success:
        return np.full(wanted.shape, np.nan)
    added: Floats = np.einsum("pov,pv->po", adds, result.x.reshape(count, -1)[:, : width + outcomes])
    return added
