"""Picks the solver for each column of a projection."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask
from ppa_arrays.progress import tracked
from ppa_solvers import mirror
from ppa_solvers.absolute import shortest_repairs
from ppa_solvers.active_set import MOST_CELLS, active_set
from ppa_solvers.conic import conic
from ppa_solvers.entropic import lower_entropic
from ppa_solvers.entropic_newton import entropic_newton, warm_start
from ppa_solvers.generated import within_columns
from ppa_solvers.gradient import descend, is_fine_enough, suits
from ppa_solvers.newton import newton
from ppa_solvers.normal_equations import DENSE_ROWS
from ppa_solvers.problem import ROUNDED_TO_ZERO, SQUARED, Projection, Solution, columns_of, take_columns
from ppa_solvers.quadratic import Iterate, Program, lower

Solver = Literal["auto", "cvxpy"]

_CHUNK = 100_000
"""Variables solved together: enough to spread the cost of a call, few enough to stay in the processor's cache."""
_TINY = 2_000
"""With fewer variables than this in all, Newton's method is done before sparse matrices would have been loaded."""
_LARGE = 5_000
"""With more variables in a column, mirror descent is faster than factorising."""
_KEPT_ERROR = 1e-9
"""The relative error of a kept value. Taken as exact, kept values can leave the next tier no answer at all."""
_RARER_STEPS = 10
_SIMPLEX_COST = 20
"""Linear programs are this much smaller than other chunks, because the simplex method slows down with size."""


def project(problem: Projection, solver: Solver = "auto") -> Solution:
    """Under `auto`, a column goes to active sets, gradient steps, Newton's method and cvxpy, until it is proved."""
    nodes, channels, columns = problem.estimate.shape
    x, solved = Solution(np.empty(problem.estimate.shape), np.zeros(columns, np.bool_))
    size, seen = nodes * channels, problem.observations
    method, cost = _least_squares, 1 + min(size, DENSE_ROWS) // 32
    if problem.distance == "l1" and seen is not None:
        method, cost = _least_absolute, _SIMPLEX_COST
    elif problem.distance == "kl" and seen is not None and (seen.form != SQUARED).any():
        method, cost = _least_divergence, 2 * cost
        for column in np.flatnonzero(mirror.suits(problem, seen)) if solver == "auto" and size > _LARGE else ():
            one = slice(column, column + 1)
            x[..., one], solved[one] = mirror.mirror_descent(take_columns(problem, one), take_columns(seen, one))
    elif solver == "auto" and x.size > _TINY:
        x, solved = _on_cells(problem)
    for chunk in tracked(chunks(~solved, size * cost)):
        answer, solved[chunk] = method(take_columns(problem, chunk), solver)
        x[..., chunk] = answer[:size].reshape(nodes, channels, -1)
    for column in tracked(np.flatnonzero(solved & (problem.generated is not None))):
        one = slice(column, column + 1)
        x[..., one], solved[one] = within_columns(take_columns(problem, one), x[..., one])
    return Solution(x, solved)


def _on_cells(problem: Projection) -> Solution:
    """Least squares for the columns that constrain only their cells."""
    nodes, channels, columns = problem.estimate.shape
    x, solved, size = np.empty(problem.estimate.shape), np.zeros(columns, np.bool_), nodes * channels
    # At a size where Newton's method is cheap, it takes over the few columns that are slow to settle.
    steps, stragglers = (60, 0.02) if size <= DENSE_ROWS else (20_000, 0)
    methods: list[tuple[Callable[[Projection], Solution], int]] = []
    if problem.total is None and (cells := nodes - len(problem.partitions)) <= MOST_CELLS:
        methods.append((active_set, size + cells**2))
    methods.append((lambda part: descend(part, steps, stragglers), size))
    left = suits(problem)
    for method, variables in methods:
        if np.count_nonzero(left) * size <= _TINY:
            break
        for chunk in tracked(chunks(left, variables)):
            part = take_columns(problem, chunk)
            answer, proved = method(part)
            x[..., chunk], solved[chunk], left[chunk] = answer, proved & is_fine_enough(part, answer), ~proved
    return Solution(x, solved)


def chunks(wanted: Mask, variables: int) -> list[Ints | slice]:
    """The wanted columns, a few at a time."""
    columns, size = np.flatnonzero(wanted), max(_CHUNK // variables, 1)
    slices = [slice(first, first + size) for first in range(0, len(columns), size)]
    return [chunk if len(columns) == len(wanted) else columns[chunk] for chunk in slices]


def project_in_tiers(problem: Projection, tier: Ints | None, solver: Solver = "auto") -> Solution:
    """Fits the nodes of the lowest tier as if no other had an estimate, keeps them there, and goes on to the next."""
    tiers: list[int] = [] if tier is None else np.unique(tier[problem.weight > 0]).tolist()
    if tier is None or len(tiers) < 2:
        return project(problem, solver)
    x, solved = problem.estimate.copy(), np.ones(problem.columns, np.bool_)
    kept = np.zeros(problem.weight.shape, np.bool_)
    for level in tiers:
        now = (problem.weight > 0) & (tier == level)
        columns = np.flatnonzero(now.any(axis=0))
        stage = replace(problem, estimate=np.where(now[:, None], problem.estimate, x), weight=problem.weight * now)
        x[..., columns], fitted = _project_keeping(take_columns(stage, columns), columns_of(kept, columns), solver)
        solved[columns] &= fitted
        kept |= now
    return Solution(x, solved)


def _project_keeping(problem: Projection, kept: Mask, solver: Solver) -> Solution:
    """The `kept` nodes stay at their estimates. Where that cannot be proved, they stay as near as they are known."""
    x, solved = project(_pinned(problem, kept, 0), solver)
    if kept.any() and not solved.all():
        failed = np.flatnonzero(~solved)
        x[..., failed], solved[failed] = project(take_columns(_pinned(problem, kept, _KEPT_ERROR), failed), solver)
    return Solution(x, solved)


def _pinned(problem: Projection, kept: Mask, error: float) -> Projection:
    value = problem.estimate
    room = error and error * np.minimum(np.abs(value), np.abs(1 - value))
    lowest = np.where(kept[:, None], np.maximum(value - room, problem.lower), problem.lower)
    highest = np.where(kept[:, None], np.minimum(value + room, problem.upper), problem.upper)
    return replace(problem, lower=lowest, upper=highest)


def _least_squares(problem: Projection, solver: Solver) -> Solution:
    program = lower(problem)
    return _until_proved(program, newton, conic(program) if solver == "cvxpy" else None)


def _least_absolute(problem: Projection, solver: Solver) -> Solution:
    program, solved = shortest_repairs(problem)
    x, columns = program.estimate.copy(), np.flatnonzero(solved)
    if len(columns):
        program = take_columns(program, columns)
        x[:, columns], solved[columns] = _until_proved(program, newton, conic(program) if solver == "cvxpy" else None)
    return Solution(x, solved)


def _least_divergence(problem: Projection, solver: Solver) -> Solution:
    assert problem.observations is not None
    program = lower_entropic(problem, problem.observations)
    x, solved = _until_proved(program, entropic_newton, conic(program) if solver == "cvxpy" else warm_start(program))
    if len(failed := np.flatnonzero(~solved)):
        x[:, failed], solved[failed] = _by_ever_rarer(take_columns(problem, failed))
    return Solution(x, solved)


def _by_ever_rarer(problem: Projection) -> Solution:
    """A stated 0 or 1 that must move is very stiff. It is first taken as rounded, and each answer starts the next."""
    assert problem.observations is not None
    found = None
    for rarest in np.geomspace(ROUNDED_TO_ZERO, problem.observations.rarest, _RARER_STEPS):
        found, solved = entropic_newton(lower_entropic(problem, replace(problem.observations, rarest=rarest)), found)
    assert found is not None
    return Solution(found.x, solved)


def _until_proved[Lowered: Program](
    program: Lowered, method: Callable[[Lowered, Iterate | None], tuple[Iterate, Mask]], start: Iterate | None
) -> Solution:
    """Runs Newton's method from `start`, and from other starts for each column that it does not prove optimal."""
    found, solved = method(program, start)
    x: Floats = found.x
    for column in np.flatnonzero(~solved):
        # Alone, no other column can disturb cvxpy's tolerances.
        one = slice(column, column + 1)
        alone = take_columns(program, one)
        answer, optimal = Iterate(x[:, one], found.multipliers[:, one]), solved[one]
        if np.isfinite(answer.multipliers).all():
            # Starting again from the answer clears the rounding errors that the steps have gathered.
            answer, optimal = method(alone, answer)
        if not optimal[0] and start is not None:
            answer, optimal = method(alone, None)
        if not optimal[0]:
            answer, optimal = method(alone, conic(alone))
        x[:, one], solved[one] = answer.x, optimal
    return Solution(x, solved)
