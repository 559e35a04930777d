"""Newton's method on the dual of a quadratic program, for many columns at once.

For multipliers λ the best x is clip(estimate - Cᵀλ / weight), so C x(λ) = right is a piecewise linear equation in λ,
which Newton's method solves exactly once it knows which bounds are active. A variable without an estimate has no
weight to divide by. It is held to its last value by a spring, which is moved and slackened until it pulls no more.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask, ratio
from ppa_solvers.normal_equations import NormalEquations
from ppa_solvers.problem import columns_of, take_columns
from ppa_solvers.quadratic import FEASIBLE, STATIONARY, Quadratic

_STEPS = 200
_PATIENCE = 50
"""After this many steps, an answer need only be good enough to be proved optimal."""
_EXACT = 1e-14
_SLACKENING = 1e-2
_SLACKEST = 1e-8
_RELAXED = 1e-13


@dataclass
class _State:
    """Arrays over [variable, column], [row, column] or [1, column]."""

    column: Ints
    multipliers: Floats
    anchor: Floats
    tension: Floats
    spring: Floats
    unclipped: Floats
    floor: Floats
    last_miss: Floats


def newton(program: Quadratic, start: tuple[Floats, Floats] | None = None) -> tuple[Floats, Mask]:
    """The answer, and whether it is optimal. `start` is a nearly optimal x with its multipliers."""
    whole, count = program, program.estimate.shape[1]
    x, multipliers = start or (np.clip(program.estimate, program.lower, program.upper), np.zeros_like(program.right))
    answer, answer_multipliers = x.copy(), multipliers.copy()
    equations = NormalEquations(program.pattern)
    tension = np.full((1, count), _SLACKEST if program.near else 1e-6 if start else 1e-2)
    spring = _spring(program, tension)
    gradient = program.weight * (x - program.estimate) + program.pull(multipliers)
    softness = 1 / np.maximum(program.weight, program.stiffness)
    floor = program.pattern.by_row(program.coefficient**2 * softness[program.pattern.variable])
    unclipped = x - gradient / (program.weight + spring)
    state = _State(
        np.arange(count)[None],
        multipliers.copy(),
        x,
        tension,
        spring,
        unclipped,
        floor + (floor == 0),
        np.full((1, count), np.inf),
    )

    for step in range(_STEPS):
        x = np.clip(state.unclipped, program.lower, program.upper)
        residual = program.residual(x)
        miss = np.abs(residual).max(axis=0, initial=0)
        # Constraints that repeat each other, up to rounding, leave a floor that no step gets under.
        stalled = (miss > 0.9 * state.last_miss[0]) & (miss <= (1e-12 if step < _PATIENCE else FEASIBLE))
        balanced = (miss <= (_EXACT if step < _PATIENCE else 1e-11)) | stalled
        strain = (state.spring * np.abs(x - state.anchor) / program.stiffness).max(axis=0, initial=0)
        relaxed = strain <= (_RELAXED if step < _PATIENCE else STATIONARY / 10)
        done = (balanced & relaxed) | ~np.isfinite(miss) | (step == _STEPS - 1)
        state.last_miss = np.where(balanced, np.inf, miss)[None]
        if done.any():
            finished = state.column[0, done]
            answer[:, finished], answer_multipliers[:, finished] = x[:, done], state.multipliers[:, done]
            if done.all():
                break
            going = np.flatnonzero(~done)
            program, state = take_columns(program, going), take_columns(state, going)
            x, residual, balanced = columns_of(x, going), columns_of(residual, going), balanced[going]
        if balanced.any():
            _move_springs(program, state, x, balanced)
            x = np.clip(state.unclipped, program.lower, program.upper)
            residual = program.residual(x)
        _step(program, state, x, residual, equations)
    optimal = whole.is_optimal(answer, answer_multipliers)
    if not optimal.all():
        # Where constraints repeat each other, multipliers can grow huge although estimates that fit need none.
        optimal |= whole.is_optimal(answer, np.zeros_like(answer_multipliers))
    return answer, optimal


def _spring(program: Quadratic, tension: Floats) -> Floats:
    return np.maximum(tension * program.stiffness - program.weight, 0)


def _move_springs(program: Quadratic, state: _State, x: Floats, moved: Mask) -> None:
    # The Lagrangian's gradient at x without the spring, from what is stored: this avoids forming Cᵀλ, which cancels.
    gradient = (program.weight + state.spring) * (x - state.unclipped) - state.spring * (x - state.anchor)
    state.tension = np.where(moved, np.maximum(state.tension * _SLACKENING, _SLACKEST), state.tension)
    state.spring = _spring(program, state.tension)
    state.anchor = np.where(moved, x, state.anchor)
    state.unclipped = np.where(moved, x - gradient / (program.weight + state.spring), state.unclipped)


def _step(program: Quadratic, state: _State, x: Floats, residual: Floats, equations: NormalEquations) -> None:
    softness = 1 / (program.weight + state.spring)
    free = (x == state.unclipped) & (program.lower < program.upper)
    direction = equations.solve(program.coefficient, softness * free, state.floor, residual)
    pull = program.pull(direction)
    velocity = pull * softness
    slope = (direction * residual).sum(axis=0)
    slope_at_end = slope + (pull * (np.clip(state.unclipped - velocity, program.lower, program.upper) - x)).sum(axis=0)
    length = np.ones(len(slope))
    overshoots = np.flatnonzero(slope_at_end < -1e-3 * slope)
    if len(overshoots):
        arrays = state.unclipped, velocity, pull, program.lower, program.upper
        length[overshoots] = _best_length(slope[overshoots], *(array[:, overshoots] for array in arrays))
    state.unclipped -= length * velocity
    state.multipliers += length * direction


def _best_length(slope: Floats, point: Floats, velocity: Floats, pull: Floats, lower: Floats, upper: Floats) -> Floats:
    """Where in [0, 1] the dual stops rising. Its slope falls linearly while a variable is between its bounds."""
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
    return np.where(after[piece, column] <= 0, np.clip(root, 0, 1), 1)
