"""Semismooth Newton's method on the dual of a quadratic program, for many columns at once.

For multipliers λ the best x is clip(estimate - Cᵀλ / weight), so C x(λ) = right is a piecewise linear equation in λ,
which Newton's method solves exactly once it knows which bounds are active. A variable without an estimate has no
weight to divide by, so it gets a proximal term ½ ρ (x - centre)². Each time the equation is solved, the centre moves
to x and ρ shrinks, until the term's gradient vanishes: Rockafellar's proximal method of multipliers.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask, ratio
from ppa_solvers.normal_equations import NormalEquations
from ppa_solvers.problem import columns_of, take_columns
from ppa_solvers.quadratic import FEASIBLE, STATIONARY, Iterate, Quadratic


class _Tolerances(NamedTuple):
    residual: float
    stalled_residual: float
    """Constraints that repeat each other, up to rounding, leave a floor that no step gets under."""
    proximal_gradient: float


_EXACT = _Tolerances(residual=1e-14, stalled_residual=1e-12, proximal_gradient=1e-13)
"""As near as rounding allows."""
_SUFFICIENT = _Tolerances(residual=1e-11, stalled_residual=FEASIBLE, proximal_gradient=STATIONARY / 10)
"""Good enough to be proved optimal."""
_EXACT_STEPS, _STEPS = 50, 200
_STALLED = 0.9
"""A step that leaves more than this of the residual has stalled."""
_OVERSHOT = 1e-3
"""A step is shortened if the dual's slope at its end is below minus this much of the slope at its start."""

_COLD_PENALTY, _WARM_PENALTY = 1e-2, 1e-6
"""The first ρ, against the stiffness. A large one finds the active bounds in few steps."""
_LEAST_PENALTY = 1e-8
"""A smaller ρ would cost the normal equations more than half their digits."""
_PENALTY_FACTOR = 1e-2
"""By this ρ shrinks each time. It also ends at least this far below the lightest weight, which it would drown."""


@dataclass
class _State:
    """Arrays over [variable, column], [row, column] or [1, column]."""

    column: Ints
    multipliers: Floats
    centre: Floats
    penalty: Floats
    """ρ against the stiffness."""
    proximal_weight: Floats
    unclipped: Floats
    row_scale: Floats
    last_miss: Floats


def newton(program: Quadratic, start: Iterate | None = None) -> tuple[Iterate, Mask]:
    """The answer, and whether it is optimal. `start` is nearly optimal."""
    found = _iterate(program, _first_state(program, start))
    optimal = program.is_optimal(*found)
    if not optimal.all():
        # Where constraints repeat each other, multipliers can grow huge although estimates that fit need none.
        optimal |= program.is_optimal(found.x, np.zeros_like(found.multipliers))
    return found, optimal


def _first_state(program: Quadratic, start: Iterate | None) -> _State:
    x, multipliers = start or (np.clip(program.estimate, program.lower, program.upper), np.zeros_like(program.right))
    first_penalty = _LEAST_PENALTY if program.near else _WARM_PENALTY if start else _COLD_PENALTY
    penalty = np.full((1, program.columns), first_penalty)
    proximal_weight = _proximal_weight(program, penalty)
    gradient = program.weight * (x - program.estimate) + program.pull(multipliers)
    softness = 1 / np.maximum(program.weight, program.stiffness)
    row_scale = program.pattern.by_row(program.coefficient**2 * softness[program.pattern.variable])
    return _State(
        column=np.arange(program.columns)[None],
        multipliers=multipliers.copy(),
        centre=x,
        penalty=penalty,
        proximal_weight=proximal_weight,
        unclipped=x - gradient / (program.weight + proximal_weight),
        row_scale=np.where(row_scale == 0, 1, row_scale),
        last_miss=np.full((1, program.columns), np.inf),
    )


def _iterate(program: Quadratic, state: _State) -> Iterate:
    """Columns leave the batch as they finish."""
    found = Iterate(np.empty(program.estimate.shape), np.empty(program.right.shape))
    equations = NormalEquations(program.pattern)
    for step in range(_STEPS):
        x = np.clip(state.unclipped, program.lower, program.upper)
        residual = program.residual(x)
        feasible, done = _progress(program, state, x, residual, _EXACT if step < _EXACT_STEPS else _SUFFICIENT)
        done |= step == _STEPS - 1
        if done.any():
            finished = state.column[0, done]
            found.x[:, finished], found.multipliers[:, finished] = x[:, done], state.multipliers[:, done]
            if done.all():
                break
            going = np.flatnonzero(~done)
            program, state = take_columns(program, going), take_columns(state, going)
            x, residual, feasible = columns_of(x, going), columns_of(residual, going), feasible[going]
        if feasible.any():
            _recentre(program, state, x, feasible)
            x = np.clip(state.unclipped, program.lower, program.upper)
            residual = program.residual(x)
        _step(program, state, x, residual, equations)
    return found


def _progress(program: Quadratic, state: _State, x: Floats, residual: Floats, within: _Tolerances) -> tuple[Mask, Mask]:
    """Which columns meet the constraints, and which need no further step."""
    miss = np.abs(residual).max(axis=0, initial=0)
    stalled = (miss > _STALLED * state.last_miss[0]) & (miss <= within.stalled_residual)
    feasible = (miss <= within.residual) | stalled
    state.last_miss = np.where(feasible, np.inf, miss)[None]
    proximal_gradient = (state.proximal_weight * np.abs(x - state.centre) / program.stiffness).max(axis=0, initial=0)
    stationary = proximal_gradient <= within.proximal_gradient * program.least_trust[0]
    return feasible, (feasible & stationary) | ~np.isfinite(miss)


def _proximal_weight(program: Quadratic, penalty: Floats) -> Floats:
    """ρ, which only tops up a variable's own weight."""
    return np.maximum(penalty * program.stiffness - program.weight, 0)


def _recentre(program: Quadratic, state: _State, x: Floats, columns: Mask) -> None:
    # The Lagrangian's gradient without the proximal term, from what is stored: this avoids Cᵀλ, which cancels.
    gradient = (program.weight + state.proximal_weight) * (x - state.unclipped)
    gradient -= state.proximal_weight * (x - state.centre)
    least = np.minimum(_LEAST_PENALTY, _PENALTY_FACTOR * program.least_trust)
    state.penalty = np.where(columns, np.maximum(state.penalty * _PENALTY_FACTOR, least), state.penalty)
    state.proximal_weight = _proximal_weight(program, state.penalty)
    state.centre = np.where(columns, x, state.centre)
    state.unclipped = np.where(columns, x - gradient / (program.weight + state.proximal_weight), state.unclipped)


def _step(program: Quadratic, state: _State, x: Floats, residual: Floats, equations: NormalEquations) -> None:
    softness = 1 / (program.weight + state.proximal_weight)
    free = (x == state.unclipped) & (program.lower < program.upper)
    direction = equations.solve(program.coefficient, softness * free, state.row_scale, residual)
    pull = program.pull(direction)
    velocity = pull * softness
    slope = (direction * residual).sum(axis=0)
    slope_at_end = slope + (pull * (np.clip(state.unclipped - velocity, program.lower, program.upper) - x)).sum(axis=0)
    length = np.ones(len(slope))
    # Far past every bound the slope is nearly level, so a long step is excused less.
    overshoots = np.flatnonzero(slope_at_end * np.abs(velocity).max(axis=0, initial=1) < -_OVERSHOT * slope)
    if len(overshoots):
        arrays = state.unclipped, velocity, pull, program.lower, program.upper
        length[overshoots] = _best_length(slope[overshoots], *(array[:, overshoots] for array in arrays))
    state.unclipped -= length * velocity
    state.multipliers += length * direction


def _best_length(slope: Floats, point: Floats, velocity: Floats, pull: Floats, lower: Floats, upper: Floats) -> Floats:
    """Where in [0, 1] the dual stops rising. Its slope falls linearly while a variable is between its bounds."""
    with np.errstate(over="ignore"):
        one, other = ratio(point - lower, velocity, 0), ratio(point - upper, velocity, 0)
    enters, leaves = np.clip(np.minimum(one, other), 0, 1), np.clip(np.maximum(one, other), 0, 1)
    rate = np.where(enters < leaves, pull * velocity, 0)
    times = np.concatenate([enters, leaves])
    order = np.argsort(times, axis=0)
    times = np.take_along_axis(times, order, axis=0)
    rates = np.cumsum(np.take_along_axis(np.concatenate([rate, -rate]), order, axis=0), axis=0)[:-1]
    falls = rates * np.diff(times, axis=0)
    after = slope - np.cumsum(falls, axis=0)
    piece, column = np.argmax(after <= 0, axis=0), np.arange(len(slope))
    root = times[piece, column] + ratio((after + falls)[piece, column], rates[piece, column], 0)
    length: Floats = np.where(after[piece, column] <= 0, np.clip(root, 0, 1), 1)
    return length
