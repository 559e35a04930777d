"""Newton's method on the dual of an entropic program, for many columns at once.

It solves C x(λ) = right, as `newton` does for squares, and treats a variable without an estimate by the same proximal
method of multipliers. Here x is exponential in λ, and figures of 0.5 stand beside figures of 1e-12. So each residual
and each proximal term is scaled to the figures around it, and `warm_start` first brings λ near the answer.
"""

from dataclasses import dataclass

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask
from ppa_solvers.entropic import NEGLIGIBLE, Entropic, Response
from ppa_solvers.normal_equations import NormalEquations
from ppa_solvers.problem import RAREST, columns_of, take_columns
from ppa_solvers.quadratic import FEASIBLE, ROUNDING, Iterate

_WARM_STEPS, _STEPS, _BISECTIONS = 30, 300, 120
_MIDDLE = 3.0
"""The first tangents are taken at natural parameters within this of 0, where they are not flat."""
_OUTWARD = 8.0
"""How far a natural parameter may move in a step, beyond its own magnitude or away from the middle."""
_OUTERMOST = 70.0
"""A tangent further out is as good as flat."""
_WARM = 1e-6
"""With its tangents this near, Newton's method has an error of about the square."""
_EXACT = 1e-12
"""The relative residual to aim for: kept values must leave the next tier's constraints consistent."""
_EXACT_STEPS, _SUFFICIENT = 30, FEASIBLE / 10
"""After this many steps, a row need only be good enough to be proved. Kept values can force a figure to 0 up to their
own error, and chasing that error would keep moving it.
"""
_STALLED = 0.9
"""A step that leaves more than this of the residual has stalled."""
_STATIONARY = 1e-2
"""The part of the allowed pull that a proximal term may keep."""
_PROXIMAL_FACTOR = 1e2
"""A proximal term starts this much weaker than its surroundings, and weakens by this whenever it holds x back."""
_WEAKEST = 1e20
"""Keeps that factor finite in a program with no answer."""
_OVERSHOT, _NEAR_TOP = 0.5, 0.5
"""Parts of the dual's first slope: what a smooth step may overshoot by, and what a line search may leave."""


@dataclass
class _State:
    """Arrays over [variable, column], [row, column] or [1, column]."""

    column: Ints
    multipliers: Floats
    natural: Floats
    rate: Floats
    """How fast the natural parameter falls with Cᵀλ: 1 / weight, or 1 / ρ for a proximal term ½ ρ (x - centre)²."""
    centre: Floats
    weakness: Floats
    """1 / ρ against the softness of the variable's surroundings."""
    last_pull: Floats
    last_miss: Floats


def entropic_newton(program: Entropic, start: Iterate | None = None) -> tuple[Iterate, Mask]:
    """The answer, and whether it is optimal."""
    found = _iterate(program, _first_state(program, start))
    found = found._replace(x=program.written(found.x))
    return found, program.is_optimal(*found)


def warm_start(program: Entropic) -> Iterate:
    """Newton's method on x and λ together, without the bounds and without a line search.

    The tangent of each x(θ) is taken at a point of its own, which follows θ only as far as the tangent's x says. So a
    rare figure that must grow does not overshoot, and does not shorten the step of all the others.
    """
    state, equations = _first_state(program, None), NormalEquations(program.pattern)
    found = Iterate(state.centre.copy(), state.multipliers.copy())
    highest = np.where(program.binary > 0, _MIDDLE, 0)
    tangent = np.where(program.curved, np.clip(program.goal, -_MIDDLE, highest), state.centre)
    for step in range(_WARM_STEPS):
        x, tangent, near = _warm_step(program, state, tangent, equations)
        done = near | (step == _WARM_STEPS - 1)
        if _worth_leaving(done):
            going = _record(found, state, x, done)
            if not len(going):
                break
            program, state, tangent = (
                take_columns(program, going),
                take_columns(state, going),
                columns_of(tangent, going),
            )
    return found


def _warm_step(
    program: Entropic, state: _State, tangent: Floats, equations: NormalEquations
) -> tuple[Floats, Floats, Mask]:
    """Returns x, where to take the next tangents, and the columns in which they hardly moved."""
    x, slope = program.response(tangent)
    if program.unweighted.any():
        _recentre(program, state, x, slope, np.ones(program.columns, np.bool_))
    softness = state.rate * slope
    residual = program.residual(x + slope * (state.natural - tangent))
    direction = equations.solve(program.coefficient, softness, NEGLIGIBLE, _above_rounding(program, x, residual))
    state.multipliers += direction
    state.natural -= state.rate * program.pull(direction)

    lag = state.natural - tangent
    inward = (lag * tangent < 0) | (lag > 0) & (program.binary == 0)
    distance: Floats = np.abs(lag)
    stride: Floats = np.where(inward, np.log1p(distance), np.minimum(distance, _OUTWARD))
    move = np.copysign(stride, lag)
    moved = np.clip(tangent + move, -_OUTERMOST, _OUTERMOST)
    near = np.asarray(~(program.curved & (np.abs(moved - tangent) > _WARM)).any(axis=0))
    return state.natural, np.where(program.curved, moved, state.natural), near


def _worth_leaving(done: Mask) -> bool:
    """Copying the batch costs about as much as a step on a quarter of it."""
    return 4 * int(np.count_nonzero(done)) >= len(done)


def _record(found: Iterate, state: _State, x: Floats, done: Mask) -> Ints:
    """Stores the columns that are done, and returns the others."""
    finished = state.column[0, done]
    found.x[:, finished], found.multipliers[:, finished] = x[:, done], state.multipliers[:, done]
    return np.flatnonzero(~done)


def _first_state(program: Entropic, start: Iterate | None) -> _State:
    x, multipliers = start or (program.estimate, np.zeros_like(program.right))
    x, pull = program.confined(x), program.pull(multipliers)
    weighted, shape = program.weight > 0, program.weight.shape
    rate = np.where(weighted, 1 / np.where(weighted, program.weight, 1), program.unweighted)
    return _State(
        column=np.arange(program.columns)[None],
        multipliers=multipliers.copy(),
        natural=np.where(weighted, program.goal, x) - rate * pull,
        rate=rate,
        centre=x,
        weakness=np.full(shape, _PROXIMAL_FACTOR) if program.unweighted.any() else np.ones((1, 1)),
        last_pull=np.full(shape, np.inf) if program.unweighted.any() else np.ones((1, 1)),
        last_miss=np.full((1, program.columns), np.inf),
    )


def _iterate(program: Entropic, state: _State) -> Iterate:
    """Columns leave the batch as they finish."""
    found = Iterate(np.empty(program.estimate.shape), np.empty(program.right.shape))
    equations = NormalEquations(program.pattern)
    smooth = np.ones(program.columns, np.bool_)
    if program.unweighted.any():
        _recentre(program, state, state.centre, program.response(state.natural).slope, smooth)
    for step in range(_STEPS):
        response = program.response(state.natural)
        x = program.confined(response.x)
        feasible, done = _progress(program, state, x)
        done |= step == _STEPS - 1
        if done.any():
            going = _record(found, state, x, done)
            if not len(going):
                break
            program, state = take_columns(program, going), take_columns(state, going)
            x, response = columns_of(x, going), Response(*(columns_of(each, going) for each in response))
            feasible, smooth = feasible[going], smooth[going]
        if step and program.unweighted.any() and (feasible | smooth).any():
            _weaken(program, state, x, feasible | smooth)
            _recentre(program, state, x, response.slope, feasible | smooth)
            response = program.response(state.natural)
        smooth = _step(program, state, response, equations, 0 if step < _EXACT_STEPS else _SUFFICIENT)
    return found


def _progress(program: Entropic, state: _State, x: Floats) -> tuple[Mask, Mask]:
    """Which columns meet the constraints, and which need no further step."""
    residual = np.abs(program.residual(x))
    aim = program.row_sizes(_EXACT * program.size(x) + ROUNDING * np.abs(x)) + NEGLIGIBLE / 10
    miss = (residual / aim).max(axis=0, initial=0)
    feasible, stalled = miss <= 1, miss > _STALLED * state.last_miss[0]
    if stalled.any():
        # Constraints that repeat each other, up to an earlier solve's error, leave a floor that no step gets under.
        feasible |= stalled & (residual <= program.allowed_residual(x) / 2).all(axis=0)
    state.last_miss = miss[None]
    stationary = ~(_proximal_pull(program, state, x) > _STATIONARY * program.allowed_pull).any(axis=0)
    return feasible, (feasible & stationary) | ~np.isfinite(miss)


def _proximal_pull(program: Entropic, state: _State, x: Floats) -> Floats:
    """What each proximal term holds against: the pull on its variable, unless a bound takes that."""
    if not program.unweighted.any():
        return np.zeros((1, 1))
    pull = program.pull(state.multipliers)
    blocked = np.where(pull > 0, x <= program.lower, x >= program.upper)
    excess = np.maximum(np.abs(pull) - program.pull_rounding(state.multipliers) / 2, 0)
    return np.where(program.unweighted & ~blocked, excess, 0)


def _weaken(program: Entropic, state: _State, x: Floats, columns: Mask) -> None:
    """Weakens each proximal term whose gradient is not falling fast."""
    pull = _proximal_pull(program, state, x)
    slow = columns & (pull * np.sqrt(_PROXIMAL_FACTOR) > state.last_pull) & (pull > _STATIONARY * program.allowed_pull)
    state.weakness = np.where(slow, np.minimum(state.weakness * _PROXIMAL_FACTOR, _WEAKEST), state.weakness)
    state.last_pull = np.where(columns, pull, state.last_pull)


def _recentre(program: Entropic, state: _State, x: Floats, slope: Floats, columns: Mask) -> None:
    """Centres the proximal terms at x, and scales them to their surroundings. The multipliers stay."""
    moving = program.unweighted & columns
    own = np.minimum(program.size(x) + np.abs(x - state.centre), 1) + RAREST * np.abs(x)
    softness = np.where(program.unweighted, own, state.rate * slope)
    rate = np.minimum(state.weakness * _surrounding_softness(program, softness), _PROXIMAL_FACTOR * state.rate)
    pull = program.pull(state.multipliers)
    state.rate = np.where(moving, rate, state.rate)
    state.centre = np.where(moving, x, state.centre)
    state.natural = np.where(moving, x - rate * pull, state.natural)


def _surrounding_softness(program: Entropic, softness: Floats) -> Floats:
    """About how far a unit of pull moves each variable, with each of its constraints holding it back."""
    pattern, squares = program.pattern, program.coefficient**2
    of_rows = pattern.by_row(squares * softness[pattern.variable]) + NEGLIGIBLE
    stiffness = pattern.by_variable(squares / of_rows[pattern.row])
    return 1 / np.where(stiffness > 0, stiffness, 1)


def _above_rounding(program: Entropic, x: Floats, residual: Floats) -> Floats:
    """The rounding error of a row of common figures would swamp the true residuals of rare ones."""
    return residual * (np.abs(residual) > ROUNDING / 2 * program.row_sizes(x))


def _step(program: Entropic, state: _State, response: Response, equations: NormalEquations, ignored: float) -> Mask:
    """Leaves relative residuals below `ignored` as they are. Returns the columns whose step was smooth."""
    x = program.confined(response.x)
    free, softness = x == response.x, state.rate * response.slope
    residual = _above_rounding(program, x, program.residual(x))
    if ignored:
        residual *= np.abs(residual) > ignored * program.row_sizes(program.size(x)) + NEGLIGIBLE / 10
    row_scale = program.pattern.by_row(program.coefficient**2 * softness[program.pattern.variable]) + NEGLIGIBLE
    direction = equations.solve(program.coefficient, softness * free, row_scale, residual)
    pull = program.pull(direction)
    line = _Line(state.natural, state.rate * pull, pull, x, (direction * residual).sum(axis=0, keepdims=True))

    length, smooth = _line_search(program, line, free)
    state.natural -= length * line.velocity
    state.multipliers += length * direction
    return smooth


@dataclass(frozen=True)
class _Line:
    """A step of the multipliers, along which the dual is concave."""

    natural: Floats
    velocity: Floats
    pull: Floats
    x: Floats
    slope: Floats
    """[1, column]. The dual's slope at the start."""

    def slope_at(self, x: Floats) -> Floats:
        slope: Floats = self.slope[0] + (self.pull * (x - self.x)).sum(axis=0)
        return slope


def _line_search(program: Entropic, line: _Line, free: Mask) -> tuple[Floats, Mask]:
    """How far to go; and whether the step is *smooth*, so short and clear of bounds that Newton's model holds."""
    speed = np.abs(line.velocity) * program.curved
    length = 1 / (speed / (np.abs(line.natural) + _OUTWARD)).max(axis=0, initial=1)
    end = program.response(line.natural - length * line.velocity).x
    x = program.confined(end)
    smooth: Mask = np.asarray(((speed <= 1) & ((x == end) == free)).all(axis=0))
    past = np.flatnonzero(line.slope_at(x) < -_OVERSHOT * smooth * line.slope[0])
    if len(past):
        length[past] = _bisect(take_columns(program, past), take_columns(line, past), length[past])
    return length, smooth


def _bisect(program: Entropic, line: _Line, too_long: Floats) -> Floats:
    """A length at which the dual still rises, but much less steeply than at the start."""
    short, long = np.zeros(len(too_long)), too_long
    searching = np.ones(len(too_long), np.bool_)
    for _ in range(_BISECTIONS):
        middle = (short + long) / 2
        slope = line.slope_at(program.confined(program.response(line.natural - middle * line.velocity).x))
        short = np.where(searching & (slope >= 0), middle, short)
        long = np.where(searching & (slope < 0), middle, long)
        searching &= (slope < 0) | (slope > _NEAR_TOP * line.slope[0])
        if not searching.any():
            break
    return np.where(searching, long, short)
