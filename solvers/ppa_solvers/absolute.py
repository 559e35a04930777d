"""Least absolute moves, by linear programs.

Many repairs are often equally short. Each further objective chooses among the optima of those before it, and none
refers to how nodes or runs are numbered:

1. The least weighted sum of absolute moves.
2. Moves of the widest subgroups.
3. The highest estimates fall and the lowest rise. This ends at a vertex, where most estimates stay.

What is left is a box of bounds. It holds more than one answer only where estimates are alike in all those respects,
and least squares then shares the move among them.
"""

from dataclasses import dataclass, replace

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask
from ppa_solvers.highs import LinearProgram, Optimum, minimise
from ppa_solvers.newton import newton
from ppa_solvers.problem import Observations, Projection, take_columns
from ppa_solvers.quadratic import FEASIBLE, Quadratic, lower

_TIE = 1e-7
"""A reduced cost this small against its terms is a tie: the shares in the constraints are no more exact."""
_UNIT = 1e-3
"""HiGHS measures figures in this, so that its tolerance of 1e-10 overlooks no move above 1e-13."""
_NO_COST = 1e-10
"""HiGHS does not tell a smaller reduced cost from 0."""


@dataclass(frozen=True)
class _Moves:
    """One for each channel of each observation that has weight: x[variable] - rise + fall = value."""

    variable: Ints
    value: Floats
    weight: Floats
    rank: Ints

    def objectives(self) -> list[Floats]:
        """The costs of the rises and then of the falls."""
        weight = np.tile(self.weight, 2)
        return [weight, weight * np.tile(self.rank, 2), weight * np.append(self.value, -self.value)]


def shortest_repairs(problem: Projection) -> tuple[Quadratic, Mask]:
    """The problem as least squares, with bounds that leave only the best repairs; the columns where that is proved."""
    program = lower(problem)
    # Kept values can miss a constraint by more than HiGHS allows, so it is eased to what least squares can meet.
    eased = _met_by(program, newton(program)[0].x)
    best, proved = _in_halves(eased, problem)
    return best, proved & (np.abs(best.right - program.right).max(axis=0, initial=0) <= FEASIBLE)


def _in_halves(program: Quadratic, problem: Projection) -> tuple[Quadratic, Mask]:
    """One column without an answer must not cost the others theirs."""
    assert problem.observations is not None
    best = _best_repairs(program, _moves(problem, problem.observations))
    if best is not None or problem.columns == 1:
        return best or program, np.full(problem.columns, best is not None)
    halves = np.array_split(np.arange(problem.columns), 2)
    parts, proved = zip(*(_in_halves(take_columns(program, half), take_columns(problem, half)) for half in halves))
    lowest, highest, right = (
        np.hstack(each) for each in zip(*((part.lower, part.upper, part.right) for part in parts))
    )
    return replace(program, lower=lowest, upper=highest, right=right), np.concatenate(proved)


def _met_by(program: Quadratic, x: Floats) -> Quadratic:
    return replace(program, right=program.right + np.nan_to_num(program.residual(x)))


def _moves(problem: Projection, seen: Observations) -> _Moves:
    _, channels, columns = problem.estimate.shape
    weight = np.broadcast_to(seen.weight * (problem.weight[seen.node] > 0), (len(seen.node), columns))
    # Tolerances on costs are absolute, so each column's weights are centred on 1.
    lightest, heaviest = weight.min(axis=0, where=weight > 0, initial=np.inf), weight.max(axis=0, initial=0)
    shape = len(seen.node), channels, columns
    question, channel, column = np.nonzero(np.broadcast_to(weight[:, None] > 0, shape))
    return _Moves(
        variable=(seen.node[question] * channels + channel) * columns + column,
        value=np.broadcast_to(seen.value, shape)[question, channel, column],
        weight=weight[question, column] / np.sqrt(lightest[column] * heaviest[column]),
        rank=problem.partitions.rank[seen.node[question]].clip(0),
    )


def _best_repairs(program: Quadratic, moves: _Moves) -> Quadratic | None:
    """The program with bounds that every optimum meets, and only those do. None if an optimum was not proved."""
    linear, basis, size = _linear_program(program, moves), None, program.estimate.size
    for cost in moves.objectives():
        linear = replace(linear, cost=np.append(np.zeros(size), cost / _UNIT))
        found = minimise(linear, basis)
        if not isinstance(found, Optimum):
            return None
        linear, basis, vertex = _optimal_face(linear, found), found.basis, found.x[:size]
    lowest, highest = (bound.reshape(program.estimate.shape) for bound in _bounds_on_x(linear, moves))
    # The vertex meets the constraints only within HiGHS's tolerance, and perhaps nothing in these bounds does better.
    vertex = np.clip(vertex.reshape(lowest.shape), lowest, highest)
    return _met_by(replace(program, lower=lowest, upper=highest), vertex)


def _bounds_on_x(linear: LinearProgram, moves: _Moves) -> tuple[Floats, Floats]:
    """An estimate that cannot rise is an upper bound, and one that cannot fall a lower one."""
    size = len(linear.cost) - 2 * len(moves.variable)
    lowest, highest = linear.lower[:size].copy(), linear.upper[:size].copy()
    cannot_rise, cannot_fall = (linear.upper[size:] == 0).reshape(2, -1)
    value = np.clip(moves.value, lowest[moves.variable], highest[moves.variable])
    np.minimum.at(highest, moves.variable[cannot_rise], value[cannot_rise])
    np.maximum.at(lowest, moves.variable[cannot_fall], value[cannot_fall])
    return np.minimum(lowest, highest), highest


def _linear_program(program: Quadratic, moves: _Moves) -> LinearProgram:
    """The variables are x, the rises and the falls. It has no cost yet."""
    from scipy import sparse

    count, size = len(moves.variable), program.estimate.size
    picked = sparse.csr_array((np.ones(count), (np.arange(count), moves.variable)), (count, size))
    each = sparse.eye_array(count, format="csr")
    constraints = program.matrix()
    constraints.resize((constraints.shape[0], size + 2 * count))
    right = np.append(program.right, moves.value)
    return LinearProgram(
        cost=np.zeros(size + 2 * count),
        matrix=sparse.vstack([constraints, sparse.hstack([picked, -each, each])], "csr"),
        least=right,
        most=right,
        lower=np.append(program.lower, np.zeros(2 * count)),
        upper=np.append(program.upper, np.full(2 * count, np.inf)),
        size=np.full(size + 2 * count, _UNIT),
    )


def _optimal_face(linear: LinearProgram, found: Optimum) -> LinearProgram:
    """By complementary slackness, the optima are the feasible points with every priced variable on its bound."""
    reduced_cost = linear.cost - linear.matrix.T @ found.duals
    tie = _NO_COST / _UNIT + _TIE * (np.abs(linear.cost) + abs(linear.matrix).T @ np.abs(found.duals))
    at_lower = (reduced_cost > tie) & np.isfinite(linear.lower)
    at_upper = (reduced_cost < -tie) & np.isfinite(linear.upper)
    lowest, highest = np.where(at_upper, linear.upper, linear.lower), np.where(at_lower, linear.lower, linear.upper)
    # The face must not be empty, although the optimum meets the rows only within a tolerance.
    right = linear.matrix @ np.clip(found.x, lowest, highest)
    return replace(linear, least=right, most=right, lower=lowest, upper=highest)
