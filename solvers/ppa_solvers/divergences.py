"""Projections under other distances than the squared one."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ppa_arrays.grouping import Floats, Ints, add_by, ratio
from ppa_solvers.linear import Sparse
from ppa_solvers.problem import BINARY, SQUARED, Observations, Projection, Solution, take_columns
from ppa_solvers.quadratic import FEASIBLE, lower

_RAREST = 1e-12
_STEPS = 100


def least_absolute(problem: Projection, seen: Observations) -> Solution:
    """A linear program. Its answer is a vertex, which leaves most estimates where they are."""
    from scipy import sparse
    from scipy.optimize import linprog

    program, (nodes, channels, count) = lower(problem), problem.estimate.shape
    weight = seen.weight * (problem.weight[seen.node] > 0)
    # Of equally short moves, prefer those of wider subgroups. It also keeps the answer from depending on the batch.
    weight = weight * (
        1
        + 1e-4 * problem.partitions.rank[seen.node, None].clip(0)
        + 1e-6 * np.cos(1e3 * np.nan_to_num(seen.value).sum(axis=1))
    )
    question, channel, column = np.nonzero(np.broadcast_to(weight[:, None] > 0, seen.value.shape))
    matrix, moves = program.matrix(), len(question)
    variable = (seen.node[question] * channels + channel) * count + column
    picked = sparse.csr_array((np.ones(moves), (np.arange(moves), variable)), (moves, matrix.shape[1]))
    blocks: Sparse = [[matrix, None, None], [picked, -sparse.eye_array(moves), sparse.eye_array(moves)]]
    equalities: Sparse = sparse.block_array(blocks)
    cost = weight[question, column] * (1 + 1e-5 * channel)
    bounds = [
        np.append(bound.ravel(), np.full(2 * moves, end))
        for bound, end in ((program.lower, 0), (program.upper, np.inf))
    ]
    result = linprog(
        np.concatenate([np.zeros(matrix.shape[1]), cost, cost]),
        A_eq=equalities,
        b_eq=np.append(program.right.ravel(), seen.value[question, channel, column]),
        bounds=np.column_stack(bounds),
        options={"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10},
    )  # type: ignore[call-overload]
    if not result.success:
        alone = [
            least_absolute(take_columns(problem, each), take_columns(seen, each))
            for each in np.array_split(np.arange(count), 2)
            if count > 1
        ]
        return (
            Solution(*(np.concatenate(each, axis=-1) for each in zip(*alone)))
            if alone
            else Solution(problem.estimate, np.zeros(1, np.bool_))
        )
    x = np.clip(result.x[: matrix.shape[1]].reshape(-1, count), program.lower, program.upper)
    return Solution(
        x[: nodes * channels].reshape(problem.estimate.shape),
        np.abs(program.residual(x)).max(axis=0, initial=0) <= FEASIBLE,
    )


def least_divergence(problem: Projection, seen: Observations, project: Callable[[Projection], Solution]) -> Solution:
    """Minimises Σ weight × KL(x ‖ estimate) by Newton's method, each step a projection with weights 1 / x."""
    nodes = len(problem.estimate)
    form = np.full((nodes, 1, 1), SQUARED)
    form[seen.node, 0, 0] = seen.form
    curved = (form != SQUARED) & (problem.weight[:, None] > 0)

    def slope(x: Floats, form: Ints) -> Floats:
        x = np.clip(x, _RAREST, np.where(form == BINARY, 1 - _RAREST, np.inf))
        return np.log(x) - np.log(np.where(form == BINARY, 1 - x, 1))

    # Several estimates of one node pull as their weighted mean does, on the scale of logarithms or log-odds.
    pulls = seen.weight[:, None] * slope(np.nan_to_num(seen.value), seen.form[:, None, None])
    goal = ratio(add_by(seen.node, pulls, nodes), add_by(seen.node, seen.weight, nodes)[:, None], 0)
    centre = np.where(curved, np.clip(problem.estimate, _RAREST, 1 - _RAREST), 0.5)
    x, solved, going = problem.estimate.copy(), np.zeros(problem.columns, np.bool_), np.arange(problem.columns)
    for _ in range(_STEPS):
        softness = np.where(curved, centre * np.where(form == BINARY, 1 - centre, 1), 1)
        estimate = np.where(curved, centre - softness * (slope(centre, form) - goal), problem.estimate)
        step = replace(problem, estimate=estimate, softness=softness, observations=None)
        x[..., going], fitted = project(take_columns(step, going))
        # The model holds only near its centre, which therefore nears 0 or 1 by a limited factor a step.
        moved = np.clip(
            x,
            np.maximum(centre / 30, _RAREST),
            np.where(form == BINARY, np.minimum(1 - (1 - centre) / 30, 1 - _RAREST), 1),
        )
        settled = (curved * np.abs(moved - centre) <= 1e-7 * softness + 1e-13).all(axis=(0, 1))[going]
        solved[going], centre = fitted & settled, np.where(curved, moved, 0.5)
        if not len(going := going[~settled]):
            break
    return Solution(x, solved)
